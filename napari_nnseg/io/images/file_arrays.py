"""What every array that stays in its file has in common, whichever reader made it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from ...core.blocks import Array
from ...data.arrays import Sliceable, gaps_of
from ..refusals import Refused, reading
from .arrays import LazyArray, as_slices
from .series import Series

#: Gives the images of a file. It is sent to workers, so it must be a module's own function.
Reader = Callable[[Path], list[Series]]
#: A file's size and date.
Stamp = tuple[int, int]


def stamp_of(path: Path) -> Stamp:
    """A folder only has to exist: other programs add their results to a Zarr store."""
    status = path.stat()
    return (0, 0) if path.is_dir() else (status.st_size, status.st_mtime_ns)


def check_unchanged(path: Path, stamp: Stamp) -> None:
    """Refuse to mix pixels from two versions of a file."""
    if stamp_of(path) != stamp:
        raise Refused("it has changed since it was opened. Open it again.")


class FileArray(LazyArray):
    """One level of one series. It names its file in errors, and is pickled as its path."""

    def __init__(self, data: Sliceable, source: tuple[Reader, Path, Stamp, int, int]) -> None:
        self._data, self._source = data, source
        self.shape, self.dtype, self.gaps = tuple(data.shape), np.dtype(data.dtype), gaps_of(data)

    def __reduce__(self) -> tuple[object, ...]:
        return _level, self._source

    def __dask_tokenize__(self) -> tuple[object, ...]:
        return self._source[1:]

    def read(self, spans: Sequence[range]) -> Array:
        _, path, stamp, _, _ = self._source
        with reading(path, "an image"):
            check_unchanged(path, stamp)
            return np.asarray(self._data[as_slices(spans)])


def opened(reader: Reader, path: Path) -> list[Series]:
    """What ``reader`` finds, with each level that is not in memory as a `FileArray`."""
    stamp, found = stamp_of(path), []
    for number, series in enumerate(reader(path)):
        levels = (
            data
            if isinstance(data, np.ndarray)
            else FileArray(data, (reader, path, stamp, number, at))
            for at, data in enumerate(series.levels)
        )
        found.append(replace(series, levels=tuple(levels)))
    return found


def _level(reader: Reader, path: Path, stamp: Stamp, series: int, level: int) -> Sliceable:
    return _reopened(reader, path, stamp)[series].levels[level]


@lru_cache(16)  # A worker is sent the same levels with every tile.
def _reopened(reader: Reader, path: Path, stamp: Stamp) -> list[Series]:
    with reading(path, "an image"):
        # Another machine's copy may have another date.
        check_unchanged(path, (stamp[0], stamp_of(path)[1]))
        return opened(reader, path)
