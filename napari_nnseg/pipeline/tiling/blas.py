"""Holding BLAS to one thread while our own threads fill the cores."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from threadpoolctl import LibController

_lock = threading.RLock()
_users = 0
#: By path, each library that is held, and the thread count to give back to it.
_held: dict[str, tuple["LibController", int]] = {}


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Results must not depend on BLAS's thread count, either."""
    global _users
    # The limit belongs to the whole process, so the last one out restores what was found.
    with _lock:
        _users += 1
    try:
        limit_new_libraries()
        yield
    finally:
        with _lock:
            _users -= 1
            while _held and not _users:
                _set_threads(*_held.popitem()[1])


def limit_new_libraries() -> None:
    """Inside `one_blas_thread`, take in any BLAS that was loaded since, such as SciPy's own."""
    with _lock:
        for library in _libraries(len(sys.modules)) if _users else ():
            if library.filepath not in _held:
                _held[library.filepath] = library, library.num_threads
                _set_threads(library, 1)


@lru_cache(maxsize=1)
def _libraries(_module_count: int) -> list["LibController"]:
    """The search is slow, and only an import can change what it finds."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas").lib_controllers


def _set_threads(library: "LibController", count: int) -> None:
    library.set_num_threads(count)
    # Newer threadpoolctl ignores all other threads for as long as the last to set one lives.
    if release := getattr(library, "clear_controlling_thread", None):
        release()
