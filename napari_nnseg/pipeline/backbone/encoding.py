"""The backbone that blocks are given: each picture goes through its network only once."""

import threading
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from weakref import WeakValueDictionary

import numpy as np
from cachetools import LRUCache

from ...core.blocks import Array, Encoder
from ...core.method import NotKept, Progress
from ..feature_cache import content_digest
from ..tiling.tiles import in_parallel, thread_count
from .disk import DiskCache, users_cache
from .weights import Watcher, network

#: For the whole process. It holds a row of a slide's tiles, whose windows the next row shares.
MAX_BYTES = 256 * 2**20
# Part of each key. Raise it whenever an encoder's arithmetic changes, so that no file is stale.
_EDITION = 1

_memory: LRUCache = LRUCache(MAX_BYTES, lambda values: values.nbytes)
_busy: WeakValueDictionary[str, threading.Lock] = WeakValueDictionary()
_lock = threading.Lock()


@dataclass(frozen=True)
class CachedBackbone:
    """Gives features from memory or disk, and computes the rest on every core.

    Attributes
    ----------
    waits : bool
        Otherwise it raises `NotKept` in place of computing.
    check : callable, optional
        Called between pictures. It cancels by raising.
    watcher : callable, optional
        Follows the download of weights.
    """

    waits: bool = True
    check: Callable[[], None] | None = None
    watcher: Watcher | None = None

    def __call__(
        self, encoder: Encoder, pictures: Sequence[Array], progress: Progress | None = None
    ) -> list[Array]:
        disk, recipe = users_cache(), np.frombuffer(f"{_EDITION} {encoder}".encode(), np.uint8)
        keys = [content_digest(recipe, picture).hex() for picture in pictures]
        found = {key: values for key in keys if (values := _kept(key, disk)) is not None}
        if missing := {key: p for key, p in zip(keys, pictures, strict=True) if key not in found}:
            if not self.waits:
                raise NotKept
            loaded = network(encoder.weights, self.watcher)

            def compute(key: str) -> Array:
                with _lock:
                    busy = _busy.setdefault(key, threading.Lock())
                with busy:  # A neighbouring tile may be at work on the same window.
                    if (values := _kept(key, disk)) is None:
                        values = _remembered(key, encoder.encoded(loaded, missing[key]))
                        disk.put(key, values)
                    return values

            with closing(in_parallel(compute, missing, ahead=thread_count() + 1)) as results:
                for done, (key, values) in enumerate(zip(missing, results, strict=True), start=1):
                    found[key] = values
                    if self.check:
                        self.check()
                    if progress:
                        progress(done / len(missing))
        return [found[key] for key in keys]


def forget() -> None:
    """Empty the memory, as in a new process."""
    with _lock:
        _memory.clear()


def _kept(key: str, disk: DiskCache) -> Array | None:
    with _lock:
        values = _memory.get(key)
    if values is None and (values := disk.get(key)) is not None:
        _remembered(key, values)
    return values


def _remembered(key: str, values: Array) -> Array:
    values.flags.writeable = False
    with _lock:
        _memory[key] = values
    return values
