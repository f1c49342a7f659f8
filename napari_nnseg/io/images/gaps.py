"""Images that were scanned in tiles, and the gaps where nothing was."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike

from ...core.blocks import Array, Window
from ...data.arrays import Sliceable
from ...data.coordinates import nearest
from .arrays import LazyArray, as_slices

# Thousands of tiles that lie on no grid are not worth the proof: they leave gaps at the border.
_MOST_CELLS = 2**24


def blank_value(dtype: np.dtype, rgb: bool) -> int:
    """What a gap reads as: bare glass in a colour picture, and darkness in any other."""
    return np.iinfo(dtype).max if rgb and dtype == np.uint8 else 0


def _among(boxes: Array, rows: ArrayLike, columns: ArrayLike) -> Iterator[tuple[int, Window]]:
    """Each box that holds some of the rising ``rows`` and ``columns``, and which of them."""
    tops, bottoms = np.searchsorted(rows, boxes[:, 0::2].T)
    lefts, rights = np.searchsorted(columns, boxes[:, 1::2].T)
    for at in np.flatnonzero((tops < bottoms) & (lefts < rights)).tolist():
        yield at, (slice(tops[at], bottoms[at]), slice(lefts[at], rights[at]))


class Gaps(LazyArray):
    """True where none of the scanned boxes lies, alike in all planes and channels.

    Parameters
    ----------
    shape : tuple of int
        Of one level of the image.
    y : int
        The axis of its rows. The columns come next.
    boxes : (n, 4) array_like
        Top, left, bottom and right, on planes of ``full_shape``.
    full_shape : (int, int)
    """

    def __init__(
        self, shape: tuple[int, ...], y: int, boxes: ArrayLike, full_shape: Sequence[int]
    ) -> None:
        self.shape, self.dtype = shape, np.dtype(bool)
        self._y, self._boxes, self._full_shape = y, np.reshape(boxes, (-1, 4)), full_shape

    def read(self, spans: Sequence[range]) -> Array:
        y = self._y
        rows, columns = (
            nearest(np.array(spans[axis]), self.shape[axis], full)
            for axis, full in zip((y, y + 1), self._full_shape, strict=True)
        )
        gaps = np.ones((len(rows), len(columns)), bool)
        for _, window in _among(self._boxes, rows, columns):
            gaps[window] = False
        trailing = (1,) * (self.ndim - y - 2)
        return np.broadcast_to(gaps.reshape(gaps.shape + trailing), tuple(map(len, spans)))


def gaps_among(
    shape: tuple[int, ...], y: int, boxes: ArrayLike, full_shape: Sequence[int]
) -> Gaps | None:
    """As `Gaps`, or None if the boxes cover the plane."""
    corners = np.reshape(boxes, (-1, 4))
    # The boxes' edges cut the plane into cells, each of which is scanned either wholly or not.
    rows, columns = (
        np.unique(np.append(corners[:, axis::2], (0, size)).clip(0, size))
        for axis, size in enumerate(full_shape)
    )
    cells = np.stack([np.searchsorted((rows, columns)[at % 2], corners[:, at]) for at in range(4)])
    grid = len(rows) - 1, len(columns) - 1
    covered = math.prod(grid) <= _MOST_CELLS and not Gaps(grid, 0, cells.T, grid)[:].any()
    return None if covered else Gaps(shape, y, corners, full_shape)


class Mosaic(LazyArray):
    """Tiles laid at their places. Where they overlap, the later one lies on top.

    Parameters
    ----------
    tiles : (n, ..., rows, columns) or (n, ..., rows, columns, 3) array
    corners : (n, 2) array
        Each tile's top and left, in pixels from 0.
    rgb : bool
        Whether the last axis holds colours.
    """

    def __init__(self, tiles: Sliceable, corners: Array, rgb: bool) -> None:
        shape = list(tiles.shape[1:])
        self._tiles, self._y, self._rgb = tiles, (y := len(shape) - 2 - rgb), rgb
        self._boxes = np.hstack([corners, corners + shape[y : y + 2]])
        shape[y : y + 2] = self._boxes[:, 2:].max(axis=0).tolist()
        self.shape, self.dtype = tuple(shape), tiles.dtype
        self.gaps = gaps_among(self.shape, y, self._boxes, shape[y : y + 2])

    def read(self, spans: Sequence[range]) -> Array:
        y, index = self._y, list(as_slices(spans))
        result = np.full(tuple(map(len, spans)), blank_value(self.dtype, self._rgb), self.dtype)
        for at, into in _among(self._boxes, *spans[y : y + 2]):
            for axis, part, start in zip((y, y + 1), into, self._boxes[at], strict=False):
                span = spans[axis][part]
                index[axis] = slice(span[0] - start, span[-1] - start + 1, span.step)
            result[(slice(None),) * y + into] = self._tiles[at, *index]
        return result
