"""Sums and extremes over each numbered object, added up a tile at a time."""

import math
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from functools import partial
from itertools import combinations_with_replacement

import numpy as np
from numpy.typing import NDArray

from ...core.blocks import Array, Integers
from ...core.method import Progress
from ...data.image import Image
from ...data.windows import Tile, split
from ..preprocessing.resolution import Grid
from ..tiling.mapping import mapped
from ..tiling.result import Layout, Read, Result
from .components import runs_of

#: How a column combines ("sum", "min" or "max"), and what it is of: an axis, the product of two
#: ("XY"), "" for the pixels themselves, "edge" for whether they lie at an end of an axis, a
#: channel's index, ("squares", that index), or ("missing", that index) for values not finite.
Key = tuple[str, str | int | tuple[str, int]]
#: Each column is (n_objects,), with the object numbered 1 first.
Tally = dict[Key, NDArray[np.float64]]

# Bounds the values of a tile of the image, however many channels it has.
_TILE_VALUES = 16_000_000
# fmin and fmax pass over a NaN.
_COMBINED = {"sum": (np.add, 0), "min": (np.fmin, np.nan), "max": (np.fmax, np.nan)}


def tally_of(
    ids: Result,
    count: int,
    axes: str,
    image: Image | None = None,
    tiles: Sequence[Tile] | None = None,
    progress: Progress | None = None,
    details: bool = False,
    executor: Executor | None = None,
) -> Tally:
    """Add up the positions and the intensities of each object's pixels.

    Parameters
    ----------
    ids : Result
        Objects numbered from 1 to ``count``.
    axes : str
        Those to tally positions along, such as "ZYX".
    image : Image, optional
        For the intensities.
    tiles : sequence of Tile, optional
        Where to look; by default, everywhere.
    details : bool
        Also count the pixels, find their bounds, and add up the products of their positions and
        the squares of their intensities.
    executor : Executor, optional
        Adds up each tile.

    Returns
    -------
    Tally
    """
    side = math.isqrt(_TILE_VALUES // (image.n_channels if image else 1))
    parts = [Tile(at, w) for at, whole in tiles or ids.tiles() for w in split(whole, (side, side))]
    tally: Tally = {}
    work = partial(_tile, ids.layout, axes, image, details)
    for _, (found, columns) in mapped(ids, work, progress, executor, parts):
        _add(tally, count + 1, found, columns)
    return {key: values[1:] for key, values in tally.items()}


def _add(tally: Tally, count: int, members: Integers, columns: Tally) -> None:
    """Combine each row of ``columns`` into its member's row of ``tally``, which has ``count``."""
    for key, values in columns.items():
        combine, start = _COMBINED[key[0]]
        if key not in tally:
            tally[key] = np.full(count, start, np.float64)
        combine.at(tally[key], members, values)


def _tile(
    layout: Layout, axes: str, image: Image | None, details: bool, read: Read, tile: Tile
) -> tuple[Integers, Tally]:
    """The ids in a tile, and the columns of their pixels there."""
    ids, by_run = _runs(layout, axes, image, details, read(tile)[0], tile)
    found, members = np.unique(ids, return_inverse=True)
    tally: Tally = {}
    _add(tally, len(found), members, by_run)
    return found, tally


def _runs(
    layout: Layout, axes: str, image: Image | None, details: bool, numbers: Integers, tile: Tile
) -> tuple[Integers, Tally]:
    """The id of each run of an object in a tile, and the columns for those runs."""
    starts, lengths, values = runs_of(numbers)
    inside = np.s_[:] if values.all() else np.flatnonzero(values)
    at, lengths = dict(zip(layout.plane_axes, tile.plane, strict=True)), lengths[inside]
    y = starts[inside] // numbers.shape[1]
    x = starts[inside] - y * numbers.shape[1] + float(tile.window[1].start)
    firsts = {"X": x, "Y": y + float(tile.window[0].start), "Z": np.full(1, at.get("Z", 0), float)}
    tally: Tally = {}
    edge, sizes = np.zeros(len(x), bool), lengths.astype(float)
    for axis in axes:
        first = last = middle = firsts[axis]
        if axis == "X":
            last = first + (sizes - 1)
            middle = (first + last) / 2
        edge |= (first == 0) | (last == layout.sizes.get(axis, 1) - 1)
        tally["sum", axis] = middle * sizes
        if details:
            tally["min", axis], tally["max", axis] = np.broadcast_arrays(first, last, x)[:2]
    tally["sum", "edge"] = edge.astype(float)
    if details:
        tally["sum", ""] = sizes
        for a, b in combinations_with_replacement(sorted(axes), 2):
            # Along a run only x varies, as evenly spaced points do.
            spread = (lengths**3 - lengths) / 12 if a == b == "X" else 0
            tally["sum", a + b] = tally["sum", a] * (tally["sum", b] / sizes) + spread
    if image:
        shape = layout.plane_shape
        plane = tuple(at.get(axis, 0) for axis in image.plane_axes)
        channels = Grid(image, image.level_for(shape), shape).read(plane, tile.window)
        for key, by_run in _intensities(channels, starts, details):
            tally[key] = by_run[inside].astype(float, copy=False)
    return values[inside].astype(np.intp), tally


def _intensities(channels: Array, starts: Integers, squares: bool) -> Iterator[tuple[Key, Array]]:
    """The columns of each run."""
    for index, channel in enumerate(channels):
        values = addends = channel.ravel()
        if values.dtype.kind == "f" and not (finite := np.isfinite(values)).all():
            yield ("sum", ("missing", index)), np.add.reduceat(~finite, starts, dtype=np.int64)
            values, addends = np.where(finite, values, np.nan), np.where(finite, values, 0)
        yield ("sum", index), np.add.reduceat(addends, starts, dtype=np.float64)
        if squares:
            yield (
                ("sum", ("squares", index)),
                np.add.reduceat(np.square(addends, dtype=float), starts),
            )
        yield ("min", index), np.fmin.reduceat(values, starts)
        yield ("max", index), np.fmax.reduceat(values, starts)
