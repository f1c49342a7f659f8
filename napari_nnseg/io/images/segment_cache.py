"""Decoded tiles and strips, kept because neighbouring windows share them."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any


@dataclass
class _Entry:
    size: int
    lock: Any = field(default_factory=threading.Lock)
    value: Any = None


class SegmentCache:
    """One budget for all open files. Threads that want the same segment decode it once."""

    def __init__(self, budget: int) -> None:
        self._room, self._lock = budget, threading.Lock()
        self._entries: OrderedDict[Hashable, _Entry] = OrderedDict()

    def get(self, key: Hashable, size: int, decode: Callable[[], Any]) -> Any:
        with self._lock:
            if (entry := self._entries.get(key)) is None:
                entry = self._entries[key] = _Entry(size)
                self._room -= size
            self._entries.move_to_end(key)
            while self._room < 0 and len(self._entries) > 1:
                self._room += self._entries.popitem(last=False)[1].size
        with entry.lock:
            if entry.value is None:
                entry.value = decode()
            return entry.value
