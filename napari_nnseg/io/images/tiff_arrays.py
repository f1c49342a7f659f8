"""One level of a TIFF file as an array, decoded a tile or strip at a time.

tifffile parses and decodes. Its zarr store is slower, holds the file open and cannot be pickled.
"""

import math
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from cachetools import LRUCache, cached

from ...core.blocks import Array
from ..refusals import Refused, reading
from .arrays import LazyArray, as_slices

#: A tile or strip is decoded whole.
MAX_SEGMENT_BYTES = 2**31
# For all open files together. A whole row of windows shares its strips, so they need more room.
_TILE_CACHE_BYTES, _STRIP_CACHE_BYTES = 64 * 2**20, 384 * 2**20


@dataclass(eq=False)
class _Page:
    path: Path
    stamp: tuple[int, int]
    offsets: Sequence[int]
    counts: Sequence[int]
    tables: bytes | None


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns


class TiffArray(LazyArray):
    """It holds no open file, and is pickled as its path."""

    def __init__(self, path: Path, tiff: tifffile.TiffFile, series: int, level: int) -> None:
        stored = tiff.series[series].levels[level]
        key = stored.keyframe
        self._source = path, series, level, _stamp(path)
        self.shape, self.dtype = tuple(stored.shape), np.dtype(stored.dtype)
        self._y = len(self.shape) - (3 if key.shaped[-1] > 1 else 2)
        self._raw_dtype = self.dtype.newbyteorder(tiff.byteorder)
        self._raw_offset = stored.dataoffset if key.parent is tiff else None
        if self._raw_offset is not None:
            _check_length(self._raw_offset + stored.nbytes, path.stat().st_size)
            return
        self._segment = (
            (key.tilelength, key.tilewidth) if key.is_tiled else (key.rowsperstrip, key.imagewidth)
        )
        self._layers = key.shaped[0] * key.shaped[1]
        size = math.prod(self._segment) * key.shaped[-1] * self.dtype.itemsize
        if size > MAX_SEGMENT_BYTES:
            raise Refused(
                f"it is compressed in pieces of {size >> 20} MB, and the limit is "
                f"{MAX_SEGMENT_BYTES >> 20} MB. Save it as a tiled TIFF."
            )
        self._pages = [_located(page) for page in stored]
        self._decode = partial(key.decode, jpegheader=key.jpegheader)
        self._decoded = _cached_tile if key.is_tiled else _cached_strip

    @staticmethod
    def suits(stored: tifffile.TiffPageSeries) -> bool:
        """Whether the array's last axes are those of the file's pages, or need no decoding."""
        key = stored.keyframe
        page = key.shaped[2:] if key.shaped[-1] > 1 else key.shaped[2:4]
        usual = tuple(stored.shape[-len(page) :]) == page and key.tiledepth == 1
        return (usual and key.imagedepth == 1) or stored.dataoffset is not None

    def __reduce__(self) -> tuple[Any, ...]:
        return _reopened, self._source

    def __dask_tokenize__(self) -> tuple[Any, ...]:
        return self._source

    def read(self, spans: Sequence[range]) -> Array:
        path, _, _, stamp = self._source
        with reading(path, "a TIFF image"):
            if self._raw_offset is None:
                return self._assembled(spans)
            _check_unchanged(path, stamp)
            # Mapped afresh, so that what has been read does not stay in this process's memory.
            mapped = np.memmap(path, self._raw_dtype, "r", self._raw_offset, self.shape)
            return np.array(mapped[as_slices(spans)], self.dtype)

    def _assembled(self, spans: Sequence[range]) -> Array:
        y, (height, width) = self._y, self._segment
        down, across = -(-self.shape[y] // height), -(-self.shape[y + 1] // width)
        samples = as_slices(spans)[-1] if len(spans) > y + 2 else 0
        pieces = list(product(_pieces(spans[y], height), _pieces(spans[y + 1], width)))
        result = np.zeros([len(span) for span in spans], self.dtype)
        planes = result.reshape(-1, *result.shape[y:])
        for plane, at in zip(planes, product(*spans[:y]), strict=True):
            page, layer = divmod(int(np.ravel_multi_index(at, self.shape[:y])), self._layers)
            for (row, rows, into_rows), (column, columns, into_columns) in pieces:
                segment = (layer * down + row) * across + column
                values = self._decoded(self._pages[page], segment, self._decode)
                if values is not None:
                    plane[into_rows, into_columns] = values[0, rows, columns][:, :, samples]
        return result


def _pieces(span: range, side: int) -> Iterator[tuple[int, slice, slice]]:
    """Each segment that a span touches, the part of it to take, and where that part goes."""
    done = 0
    while done < len(span):
        segment, start = divmod(span[done], side)
        count = min(len(range(start, side, span.step)), len(span) - done)
        taken = slice(start, start + (count - 1) * span.step + 1, span.step)
        yield segment, taken, slice(done, done + count)
        done += count


def _located(page: tifffile.TiffPage | tifffile.TiffFrame | None) -> _Page:
    if page is None:
        raise Refused(
            "some of its planes are missing. If it is one of a set of files, keep them all in "
            "one folder, under their own names."
        )
    path = Path(page.parent.filehandle.path)
    stamp = _stamp(path)
    _check_length(max(map(sum, zip(page.dataoffsets, page.databytecounts, strict=True))), stamp[0])
    return _Page(path, stamp, page.dataoffsets, page.databytecounts, page.jpegtables)


def _decoded(page: _Page, segment: int, decode: Callable[..., Any]) -> Array | None:
    """(1, rows, columns, samples), or None where a scanner left the tile out."""
    if segment >= len(page.offsets) or not (page.offsets[segment] and page.counts[segment]):
        return None
    _check_unchanged(page.path, page.stamp)
    with page.path.open("rb", buffering=0) as file:
        file.seek(page.offsets[segment])
        encoded = file.read(page.counts[segment])
    return decode(encoded, segment, jpegtables=page.tables)[0]


def _cached(budget: int) -> Callable[..., Array | None]:
    """Threads that want one segment decode it once. The newest stays, however large it is."""
    cache: LRUCache = LRUCache(budget, lambda values: min(getattr(values, "nbytes", 1024), budget))
    return cached(cache, condition=threading.Condition())(_decoded)


_cached_tile, _cached_strip = _cached(_TILE_CACHE_BYTES), _cached(_STRIP_CACHE_BYTES)


def _check_length(needed: int, length: int) -> None:
    if needed > length:
        raise ValueError(f"it is cut short, at {length:,} of {needed:,} bytes")


def _check_unchanged(path: Path, stamp: tuple[int, int]) -> None:
    if _stamp(path) != stamp:
        raise Refused("it has changed since it was opened. Open it again.")


@lru_cache(16)  # A worker is sent the same levels with every tile.
def _reopened(path: Path, series: int, level: int, stamp: tuple[int, int]) -> TiffArray:
    with reading(path, "a TIFF image"), tifffile.TiffFile(path) as tiff:
        # Another machine's copy may have another date.
        _check_unchanged(path, (stamp[0], _stamp(path)[1]))
        return TiffArray(path, tiff, series, level)
