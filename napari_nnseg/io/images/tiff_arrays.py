"""One level of a TIFF file as an array, decoded a tile or strip at a time.

tifffile parses and decodes. Its zarr store is slower, holds the file open and cannot be pickled.
"""

import math
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from cachetools import LRUCache, cached

from ...core.blocks import Array
from ...data.arrays import Sliceable
from ..refusals import Refused
from .arrays import LazyArray, Raw, as_slices, check_length
from .file_arrays import Stamp, check_unchanged, stamp_of
from .gaps import Gaps, blank_value

#: A tile or strip is decoded whole.
MAX_SEGMENT_BYTES = 2**31
# For all open files together. A whole row of windows shares its strips, so they need more room.
_TILE_CACHE_BYTES, _STRIP_CACHE_BYTES = 64 * 2**20, 384 * 2**20


@dataclass(eq=False)
class _Page:
    path: Path
    stamp: Stamp
    offsets: Sequence[int]
    counts: Sequence[int]
    tables: bytes | None


def tiff_levels(
    tiff: tifffile.TiffFile, stored: tifffile.TiffPageSeries, rgb: bool
) -> tuple[Sliceable, ...]:
    """The levels of a series, finest first. They hold no open file."""
    levels = tuple(_level(tiff, level, rgb) for level in stored.levels)
    # A scanner fills the tiles that it left out when it makes the coarser levels.
    if isinstance(finest := levels[0], _Segments) and (boxes := finest.scanned()) is not None:
        y = finest.y
        for level in (each for each in levels if isinstance(each, LazyArray)):
            level.gaps = Gaps(level.shape, y, boxes, finest.shape[y : y + 2])
    return levels


def _level(tiff: tifffile.TiffFile, stored: tifffile.TiffPageSeries, rgb: bool) -> Sliceable:
    key = stored.keyframe
    if stored.dataoffset is not None and key.parent is tiff:
        dtype = np.dtype(stored.dtype).newbyteorder(tiff.byteorder)
        return Raw(Path(tiff.filehandle.path), stored.dataoffset, stored.shape, dtype)
    page = key.shaped[2:] if key.shaped[-1] > 1 else key.shaped[2:4]
    if tuple(stored.shape[-len(page) :]) == page and key.tiledepth == key.imagedepth == 1:
        return _Segments(stored, rgb)
    if stored.nbytes > MAX_SEGMENT_BYTES:
        raise Refused("its pages are not planes, and it is too large to read whole. Save it anew.")
    return stored.asarray()


class _Segments(LazyArray):
    """Its last axes are those of the file's pages."""

    def __init__(self, stored: tifffile.TiffPageSeries, rgb: bool) -> None:
        key = stored.keyframe
        self.shape, self.dtype = tuple(stored.shape), np.dtype(stored.dtype)
        self.y = len(self.shape) - (3 if key.shaped[-1] > 1 else 2)
        self._blank = blank_value(self.dtype, rgb)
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

    def scanned(self) -> Array | None:
        """(n, 4): top, left, bottom and right of the segments that any page has; None for all."""
        (height, width), plane = self._segment, self.shape[self.y : self.y + 2]
        grid = -(-plane[0] // height), -(-plane[1] // width)
        present = np.zeros(grid, bool)
        for page in self._pages:
            stored = np.zeros(self._layers * present.size, bool)
            found = np.logical_and(page.offsets, page.counts)[: len(stored)]
            stored[: len(found)] = found
            present |= stored.reshape(-1, *grid).any(axis=0)
            if present.all():
                return None
        corners = np.argwhere(present) * self._segment
        return np.hstack([corners, corners + self._segment])

    def read(self, spans: Sequence[range]) -> Array:
        y, (height, width) = self.y, self._segment
        down, across = -(-self.shape[y] // height), -(-self.shape[y + 1] // width)
        samples = as_slices(spans)[-1] if len(spans) > y + 2 else 0
        pieces = list(product(_pieces(spans[y], height), _pieces(spans[y + 1], width)))
        result = np.full([len(span) for span in spans], self._blank, self.dtype)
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
    stamp = stamp_of(path)
    check_length(max(map(sum, zip(page.dataoffsets, page.databytecounts, strict=True))), stamp[0])
    return _Page(path, stamp, page.dataoffsets, page.databytecounts, page.jpegtables)


def _decoded(page: _Page, segment: int, decode: Callable[..., Any]) -> Array | None:
    """(1, rows, columns, samples), or None where a scanner left the tile out."""
    if segment >= len(page.offsets) or not (page.offsets[segment] and page.counts[segment]):
        return None
    check_unchanged(page.path, page.stamp)
    with page.path.open("rb", buffering=0) as file:
        file.seek(page.offsets[segment])
        encoded = file.read(page.counts[segment])
    return decode(encoded, segment, jpegtables=page.tables)[0]


def _cached(budget: int) -> Callable[..., Array | None]:
    """Threads that want one segment decode it once. The newest stays, however large it is."""
    cache: LRUCache = LRUCache(budget, lambda values: min(getattr(values, "nbytes", 1024), budget))
    return cached(cache, condition=threading.Condition())(_decoded)


_cached_tile, _cached_strip = _cached(_TILE_CACHE_BYTES), _cached(_STRIP_CACHE_BYTES)
