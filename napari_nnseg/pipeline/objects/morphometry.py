"""The perimeter and the convex area of flat objects, by scikit-image's definitions, in tiles."""

import math
from concurrent.futures import Executor
from functools import partial

import numpy as np
from numpy.typing import NDArray

from ...core.blocks import Array, Context, Integers
from ...core.method import Progress
from ...data.windows import Tile, grown, relative
from ..tiling.mapping import mapped
from ..tiling.result import Read, Result
from .components import runs_of

Doubles = NDArray[np.float64]

# A pixel's length depends on which of its neighbours are border, and that on their neighbours.
_REACH = 2
# What a border pixel adds, by how many others of the border share a side, and a corner, with it.
_LENGTHS = np.zeros((5, 5))
_LENGTHS[2:4, :3] = 1
_LENGTHS[0, 2] = _LENGTHS[1, 3] = math.sqrt(2)
_LENGTHS[1, 1:3] = (1 + math.sqrt(2)) / 2


def perimeters_and_hulls(
    ids: Result,
    pixels: Integers,
    progress: Progress | None = None,
    executor: Executor | None = None,
) -> tuple[Doubles, Doubles]:
    """Measure objects that each lie in one plane.

    Parameters
    ----------
    ids : Result
        Objects numbered from 1.
    pixels : (n_objects,) array
        Their sizes.

    Returns
    -------
    perimeters, convex_areas : (n_objects,) arrays
        In pixels.
    """
    sizes = np.append(0, pixels)
    perimeters, hulls, waiting = np.zeros(len(sizes)), np.zeros(len(sizes)), []
    work = partial(_tile, ids.layout.plane_shape, sizes)
    for _, (found, lengths, areas, crossing) in mapped(ids, work, progress, executor, None, _REACH):
        perimeters[found] += lengths
        hulls[found] += areas
        waiting.append(crossing)
    runs = np.concatenate(waiting, axis=1)
    found, members = np.unique(runs[0], return_inverse=True)
    hulls[found] = _convex_areas(members, runs[1:], len(found))
    return perimeters[1:], hulls[1:]


def _tile(
    shape: tuple[int, int], sizes: Integers, read: Read, tile: Tile
) -> tuple[Integers, Array, Array, Integers]:
    """Its objects, their outline here, the convex areas of the whole ones, and the others' runs."""
    outer = grown(tile.window, Context(_REACH), shape)
    inner, (framed,) = relative(tile.window, outer), read(Tile(tile.plane, outer))
    starts, lengths, values = runs_of(framed[inner])
    own = np.flatnonzero(values)
    found, members = np.unique(values[own], return_inverse=True)
    y, x = np.divmod(starts[own], inner[1].stop - inner[1].start)
    y, x = y + tile.window[0].start, x + tile.window[1].start
    runs = np.stack([values[own], y, x, x + lengths[own] - 1])
    whole = (np.bincount(members, lengths[own]) == sizes[found])[members]
    owners, steps = _outline(framed, inner)
    return (
        found,
        np.bincount(np.searchsorted(found, owners), steps, len(found)),
        _convex_areas(members[whole], runs[1:, whole], len(found)),
        runs[:, ~whole],
    )


def _outline(numbers: Integers, inner: tuple[slice, slice]) -> tuple[Integers, Doubles]:
    """The object of each border pixel within ``inner``, and the length that it adds."""
    framed = np.pad(numbers, 1)
    sides = framed[:-2, 1:-1], framed[2:, 1:-1], framed[1:-1, :-2], framed[1:-1, 2:]
    framed[1:-1, 1:-1] *= np.any([side != numbers for side in sides], axis=0)
    rows, columns = np.nonzero(framed[1:-1, 1:-1][inner])
    width, border = framed.shape[1], framed.ravel()
    at = (rows + inner[0].start + 1) * width + columns + inner[1].start + 1
    own = border[at]
    beside, across = (
        np.sum([border[at + sign * step] == own for step in steps for sign in (-1, 1)], axis=0)
        for steps in ((1, width), (width - 1, width + 1))
    )
    return own, _LENGTHS[beside, across]


def _convex_areas(members: Integers, runs: Integers, count: int) -> Array:
    """The pixel centres in each member's hull. ``runs`` has rows of y, first x and last x."""
    if not len(members):
        return np.zeros(count)
    y, first, last = runs
    top, bottom = np.full(count, y.max() + 1), np.full(count, -1)
    np.minimum.at(top, members, y)
    np.maximum.at(bottom, members, y)
    # All objects' rows stand on one line, with an empty row after each object.
    heights = (bottom - top + 1).clip(0)
    owners = np.repeat(np.arange(count), heights + 1)
    ends = np.cumsum(heights + 1) - 1
    rows, filled = (ends - heights - top)[members] + y, np.delete(np.arange(len(owners)), ends)
    left, right = (_envelope(rows, x, owners, filled) for x in (first, -last))
    widths = np.floor(1e-6 - right) - np.ceil(left - 1e-6) + 1
    return np.bincount(owners[filled], widths.clip(0), count)


def _envelope(rows: Integers, x: Integers, owners: Integers, wanted: Integers) -> Doubles:
    """The hull's least x on the ``wanted`` rows. It goes round the middles of the pixels' sides."""
    # In half pixels, so that all is exact. Row r lies at 2 r + 1.
    none = np.iinfo(np.int64).max
    least = np.full(2 * len(owners), none)
    for down, back in ((0, 0), (1, 1), (2, 0)):
        np.minimum.at(least, 2 * rows + down, 2 * x - back)
    along = np.flatnonzero(least != none)
    points = np.stack([along, least[along], owners[along // 2]])
    while True:
        down, right, other = np.diff(points)
        inward = (down[:-1] * right[1:] <= right[:-1] * down[1:]) & (other[:-1] + other[1:] == 0)
        if not inward.any():
            return np.interp(2 * wanted + 1, points[0], points[1]) / 2
        points = points[:, ~np.pad(inward, 1)]
