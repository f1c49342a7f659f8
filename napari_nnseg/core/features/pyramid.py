"""Halving, doubling and blurring of (planes, rows, columns) stacks, clamped at their edges.

A cell of level n is 2ⁿ pixels wide. NumPy is fastest on long flat arrays that fit the cache, so
neighbours are flat slices of a strip of rows.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from ..blocks import Floats, Integers, Window
from .filters import binomial_blur

# So many cells, and what is made of them, stay in the processor's cache.
_STRIP_CELLS = 65_536


def aligned(planes: Floats, step: int) -> Floats:
    """Mirrored out to a whole number of cells. Only a block at the image's end needs it.

    Parameters
    ----------
    planes : ndarray of shape (planes, rows, columns)
    step : int

    Returns
    -------
    ndarray
        Its rows and columns are multiples of ``step``.
    """
    below, beside = (-size % step for size in planes.shape[1:])
    if not below and not beside:
        return planes
    return np.pad(planes, ((0, 0), (0, below), (0, beside)), mode="symmetric")


def strips(planes: Floats, step: int = 1) -> Iterator[slice]:
    """Runs of rows that fit the cache, each a multiple of ``step``."""
    height, width = planes.shape[1:]
    rows = max(_STRIP_CELLS // (width * step), 1) * step
    return (slice(top, min(top + rows, height)) for top in range(0, height, rows))


def filtered(
    operator: Callable[[Floats, int], Iterable[Floats]], planes: Floats, rows: slice
) -> list[Floats]:
    """Apply a 3×3 operator of `filters` to some rows, with the planes clamped at their edges.

    Parameters
    ----------
    operator : callable
        Takes flat planes and their width, and gives one or more results of shape (planes, n).
    planes : ndarray of shape (planes, height, width)
    rows : slice

    Returns
    -------
    list of ndarray of shape (planes, rows, width)
        One for each of the operator's results.
    """
    count, height, width = planes.shape
    shape = rows.stop - rows.start, width + 2
    wide = np.empty((count, shape[0] + 3, width + 2), np.float32)
    wide[:, 0, 1:-1] = planes[:, max(rows.start - 1, 0)]
    wide[:, 1:-2, 1:-1] = planes[:, rows]
    wide[:, -2:, 1:-1] = planes[:, min(rows.stop, height - 1), np.newaxis]
    wide[..., 0], wide[..., -1] = wide[..., 1], wide[..., -2]
    # Two values of the last row make each result a whole number of rows long.
    results = operator(wide.reshape(count, -1)[:, :-width], width + 2)
    return [each.reshape(-1, *shape)[..., :-2] for each in results]


def blurred(planes: Floats, out: Floats | None = None) -> Floats:
    """By the binomial kernel 1 2 1, both ways.

    Returns
    -------
    ndarray of shape (planes, rows, columns)
    """
    out = np.empty(planes.shape, np.float32) if out is None else out
    for rows in strips(planes):
        (out[:, rows],) = filtered(lambda *flat: [binomial_blur(*flat)], planes, rows)
    return out


def dilated(planes: Floats, radius: int) -> Floats:
    """The highest value in a square around each cell. SciPy's filter takes several times as long.

    Returns
    -------
    ndarray of shape (..., rows, columns)
    """
    for axis in (-2, -1):
        reach = 0
        while step := min(reach + 1, radius - reach):
            planes, before, reach = planes.copy(), planes.swapaxes(0, axis), reach + step
            after = planes.swapaxes(0, axis)
            np.maximum(after[step:], before[:-step], out=after[step:])
            np.maximum(after[:-step], before[step:], out=after[:-step])
    return planes


def pooled(planes: Floats, times: int = 1, out: Floats | None = None) -> Floats:
    """The means of squares of cells, ``times`` levels up.

    Returns
    -------
    ndarray of shape (planes, rows >> times, columns >> times)
    """
    if not times:
        return planes
    side, (count, height, width) = 1 << times, planes.shape
    out = np.empty((count, height >> times, width >> times), np.float32) if out is None else out
    for rows in strips(planes, side):
        strip, means = planes[:, rows], out[:, rows.start >> times : rows.stop >> times]
        sums = strip[:, ::side] + strip[:, 1::side]
        for row in range(2, side):
            sums += strip[:, row::side]
        if side == 2:
            sums *= 0.25
            np.add(sums[..., ::2], sums[..., 1::2], out=means)
        else:
            weights = np.full(side, side**-2, np.float32)
            means[:] = (sums.reshape(-1, side) @ weights).reshape(means.shape)
    return out


def reduced(planes: Floats) -> Floats:
    """The next level of a Gaussian pyramid: `blurred` and then `pooled`, as the kernel 1 3 3 1.

    Returns
    -------
    ndarray of shape (planes, rows / 2, columns / 2)
    """
    for axis in 1, 2:
        even, odd = (np.moveaxis(planes, axis, 0)[start::2] for start in (0, 1))
        planes = np.moveaxis(sums := even + odd, 0, axis)
        sums *= 3
        sums[1:] += odd[:-1]
        sums[:-1] += even[1:]
        sums[0] += even[0]
        sums[-1] += odd[-1]
    planes *= 1 / 64
    return np.ascontiguousarray(planes)


def doubled(planes: Floats, times: int = 1, out: Floats | None = None) -> Floats:
    """Linear interpolation between the cells' centres, ``times`` levels down.

    Returns
    -------
    ndarray of shape (planes, rows << times, columns << times)
    """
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


class Level(NamedTuple):
    """Planes on the grid of a level."""

    planes: Floats
    level: int

    def at(self, window: Window) -> Floats:
        """Interpolated for a window of pixels.

        Returns
        -------
        ndarray of shape (planes, rows, columns)
        """
        cells, pixels = [], []
        for span in window:
            first = max((span.start >> self.level) - 1, 0)
            cells.append(slice(first, (span.stop >> self.level) + 2))
            pixels.append(slice(*(end - (first << self.level) for end in (span.start, span.stop))))
        return doubled(self.planes[:, *cells], self.level)[:, *pixels]

    def at_points(self, rows: Integers, columns: Integers) -> Floats:
        """Interpolated for single pixels. On levels 0 and 1 it equals `at`; above, nearly.

        Returns
        -------
        ndarray of shape (planes, points)
        """
        from scipy import ndimage

        cells = (np.array([rows, columns]) + 0.5) / (1 << self.level) - 0.5
        return np.array(
            [ndimage.map_coordinates(each, cells, order=1, mode="nearest") for each in self.planes]
        )


def mixed(matrix: Floats, planes: Floats) -> Floats:
    """Weighted sums: (sums, ...) from a (sums, planes) matrix and (planes, ...)."""
    flat = planes.reshape(len(planes), -1)
    # A matrix product over a single plane does not reach BLAS.
    return (matrix * flat if len(flat) == 1 else matrix @ flat).reshape(-1, *planes.shape[1:])


def surroundings(planes: Floats, times: int, blurs: int = 1) -> Floats:
    """A wide mean around each cell: pooled ``times`` levels up, blurred there, and brought back.

    A cell's result reads no further than ``blurs + 2`` of those wide cells.

    Returns
    -------
    ndarray of shape (planes, rows, columns)
    """
    wide = pooled(aligned(planes, 1 << times), times)
    for _ in range(blurs):
        wide = blurred(wide)
    return doubled(wide, times)[:, : planes.shape[1], : planes.shape[2]]
