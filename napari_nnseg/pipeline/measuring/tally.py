"""Sums and extremes for each piece of an object, which add up to the object's own."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...core.blocks import Integers
from ..objects.components import Runs, runs_of

#: Columns by how they combine ("sum", "min" or "max") and what they are of. That is "pixels",
#: "class", "first" (pixel), "unsplit", an axis, a channel's index, or ("finite", that index).
Tally = dict[tuple[str, Any], NDArray[np.float64]]

_COMBINED: dict[str, tuple[np.ufunc, float]] = {
    "sum": (np.add, 0),
    "min": (np.minimum, np.inf),
    "max": (np.maximum, -np.inf),
}


def tally_of(
    numbers: Integers,
    count: int,
    classes: NDArray[Any],
    channels: NDArray[Any] | None,
    origin: Sequence[int],
    shape: tuple[int, ...],
) -> Tally:
    """Of pieces 1 to ``count`` in a (Z, Y, X) box that starts at ``origin`` within ``shape``."""
    runs = runs_of(numbers)
    columns = _columns_by_run(runs, classes, channels, origin, shape)
    return {key: values[1:] for key, values in grouped(columns, runs.values, count + 1).items()}


def _columns_by_run(
    runs: Runs,
    classes: NDArray[Any],
    channels: NDArray[Any] | None,
    origin: Sequence[int],
    shape: tuple[int, ...],
) -> Iterator[tuple[tuple[str, Any], NDArray[Any]]]:
    starts, lengths, _ = runs
    place = np.add(np.unravel_index(starts, classes.shape), np.reshape(origin, (3, 1)))
    yield ("sum", "pixels"), lengths
    yield ("max", "class"), classes.ravel()[starts]
    yield ("min", "first"), np.ravel_multi_index(tuple(place), shape)
    for axis, first in zip("ZYX", place, strict=True):
        last = first + lengths - 1 if axis == "X" else first
        yield ("min", axis), first
        yield ("max", axis), last
        yield ("sum", axis), (first + last) * lengths / 2
    for index, channel in enumerate(() if channels is None else channels):
        values = addends = channel.ravel()
        if values.dtype.kind == "f":
            finite = np.isfinite(values)
            yield ("sum", ("finite", index)), np.add.reduceat(finite, starts, dtype=np.int64)
            if not finite.all():
                values, addends = np.where(finite, values, np.nan), np.where(finite, values, 0)
        yield ("sum", index), np.add.reduceat(addends, starts, dtype=np.float64)
        yield ("min", index), np.fmin.reduceat(values, starts)
        yield ("max", index), np.fmax.reduceat(values, starts)


def grouped(columns: Iterable[tuple[Any, NDArray[Any]]], groups: Integers, count: int) -> Tally:
    """Combine the rows of each group. A NaN does not count."""
    tally, groups = {}, groups.astype(np.intp, copy=False)
    for key, values in columns:
        combine, start = _COMBINED[key[0]]
        if values.dtype.kind == "f":
            values = np.where(np.isnan(values), start, values)
        tally[key] = np.full(count, start, np.float64)
        combine.at(tally[key], groups, values.astype(np.float64, copy=False))
    return tally


def chosen(tally: Tally, rows: NDArray[Any]) -> Tally:
    return {key: values[rows] for key, values in tally.items()}


def stacked(tallies: Sequence[Tally]) -> Tally:
    """Empties the tallies as it goes, so that the rows are not held twice."""
    return {key: np.concatenate([each.pop(key) for each in tallies]) for key in list(tallies[0])}
