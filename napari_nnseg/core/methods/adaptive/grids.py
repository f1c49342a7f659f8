"""Halving, doubling and blurring of (planes, rows, columns) stacks, clamped at their edges.

A cell of level n is 2ⁿ pixels wide. NumPy is fastest on long flat arrays that fit the cache, so
neighbours are flat slices of a strip of rows.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...blocks import Floats, Window

_STRIP_CELLS = 65_536


def aligned(planes: Floats, step: int) -> Floats:
    """Mirrored out to a whole number of cells. Only a block at the image's end needs it."""
    below, beside = (-size % step for size in planes.shape[1:])
    if not below and not beside:
        return planes
    return np.pad(planes, ((0, 0), (0, below), (0, beside)), mode="symmetric")


def strips(planes: Floats, step: int = 1) -> Iterator[slice]:
    """Runs of rows that fit the cache, each a multiple of ``step``."""
    height, width = planes.shape[1:]
    rows = max(_STRIP_CELLS // (width * step), 1) * step
    return (slice(top, min(top + rows, height)) for top in range(0, height, rows))


class Neighbours:
    """The 3×3 neighbourhoods of some rows. ``[down, right]`` is flat, with two spare columns."""

    def __init__(self, planes: Floats, rows: slice) -> None:
        count, height, width = planes.shape
        self.height, self.width = rows.stop - rows.start, width + 2
        self.size = self.height * self.width
        wide = np.empty((count, self.height + 3, self.width), np.float32)
        wide[:, 0, 1:-1] = planes[:, max(rows.start - 1, 0)]
        wide[:, 1:-2, 1:-1] = planes[:, rows]
        wide[:, -2:, 1:-1] = planes[:, min(rows.stop, height - 1), np.newaxis]
        wide[..., 0], wide[..., -1] = wide[..., 1], wide[..., -2]
        self.flat = wide.reshape(count, -1)

    def __getitem__(self, offset: tuple[int, int]) -> Floats:
        start = (offset[0] + 1) * self.width + offset[1] + 1
        return self.flat[:, start : start + self.size]

    def planes(self, flat: Floats) -> Floats:
        """Flat results as (planes, rows, columns)."""
        return flat[..., : self.size].reshape(-1, self.height, self.width)[..., :-2]


def blurred(planes: Floats, out: Floats | None = None) -> Floats:
    """By 1 2 1 both ways."""
    out = np.empty(planes.shape, np.float32) if out is None else out
    for rows in strips(planes):
        near = Neighbours(planes, rows)
        sums = near.flat
        for shift in (near.width, near.width, 1, 1):
            sums = sums[:, shift:] + sums[:, :-shift]
        sums *= 1 / 16
        out[:, rows] = near.planes(sums)
    return out


def pooled(planes: Floats, times: int = 1) -> Floats:
    """The means of squares of cells, ``times`` levels up."""
    if not times:
        return planes
    side = 1 << times
    sums = planes[:, ::side] + planes[:, 1::side]
    for row in range(2, side):
        sums += planes[:, row::side]
    if side == 2:
        means = sums[..., ::2] + sums[..., 1::2]
        means *= 0.25
        return means
    means = sums.reshape(-1, side) @ np.full(side, side**-2, np.float32)
    return means.reshape(*sums.shape[:2], -1)


def doubled(planes: Floats, times: int = 1, out: Floats | None = None) -> Floats:
    """Linear interpolation between the cells' centres, ``times`` levels down."""
    for left in reversed(range(times)):
        count, height, width = planes.shape
        wide = np.empty((count, height, 2 * width), np.float32)
        _interpolate(planes.reshape(count, -1), wide.reshape(count, -1))
        wide[..., 0], wide[..., -1] = planes[..., 0], planes[..., -1]
        shape = count, 2 * height, 2 * width
        planes = np.empty(shape, np.float32) if left or out is None else out
        _interpolate(wide, planes)
    return planes


def _interpolate(values: Floats, out: Floats) -> None:
    """Along the second axis."""
    step = values[:, 1:] - values[:, :-1]
    step *= 0.25
    np.add(values[:, :-1], step, out=out[:, 1:-1:2])
    np.subtract(values[:, 1:], step, out=out[:, 2::2])
    out[:, 0], out[:, -1] = values[:, 0], values[:, -1]


class Field(NamedTuple):
    """Planes on the grid of a level."""

    planes: Floats
    level: int

    def at(self, window: Window) -> Floats:
        """Interpolated for a window of pixels."""
        cells, pixels = [], []
        for span in window:
            first = max((span.start >> self.level) - 1, 0)
            cells.append(slice(first, (span.stop >> self.level) + 2))
            pixels.append(slice(*(end - (first << self.level) for end in (span.start, span.stop))))
        return doubled(self.planes[:, *cells], self.level)[:, *pixels]


def mixed(matrix: Floats, planes: Floats) -> Floats:
    """Weighted sums of planes."""
    if len(planes) == 1 == matrix.shape[1]:
        return matrix[..., np.newaxis] * planes
    return (matrix @ planes.reshape(len(planes), -1)).reshape(-1, *planes.shape[1:])


def length(first: Floats, second: Floats) -> Floats:
    """Overwrites both. ``np.hypot`` is not vectorised."""
    first *= first
    second *= second
    first += second
    return np.sqrt(first, out=first)
