"""Fixed numbers of pixels from the crops, so that learning takes as long for any marks."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ...blocks import Crop, Floats, Integers
from ...scores import one_hot

# At 0 every marked pixel would count the same, and at 1 every mark.
_SIZE_POWER = 0.8
# Powers of the plastic number, whose multiples fill a square more evenly than chance does.
_PLASTIC_STEPS = 0.7548776662, 0.5698402910


def drawn(weights: NDArray[np.number], count: int, rng: np.random.Generator) -> Integers:
    """Indices in order, each about as often as its weight deserves."""
    total = np.cumsum(weights, dtype=float)
    return np.searchsorted(total, (np.arange(count) + rng.random()) * (total[-1] / count))


def thinned(grid: Floats, step: int) -> Floats:
    """One cell of each square. A plain stride could fall in step with a pattern."""
    rows, columns = (
        (step * (at + at * shift % 1)).astype(np.intp)
        for size, shift in zip(grid.shape[1:], _PLASTIC_STEPS, strict=True)
        for at in [np.arange(size // step)]
    )
    return grid.take(rows, 1).take(columns, 2)


class Places(NamedTuple):
    """Pixels of the crops, in the order of the crops."""

    crops: Integers
    rows: Integers
    columns: Integers

    @classmethod
    def evenly(cls, pixels: Sequence[Floats], count: int) -> Self:
        """All over the crops, with no part for chance, and in step with no pattern."""
        shapes = np.array([each.shape[1:] for each in pixels])
        total = np.cumsum(shapes.prod(1))
        crops = np.searchsorted(total, (np.arange(count) + 0.5) * total[-1] / count)
        shares = np.multiply.outer(_PLASTIC_STEPS, np.arange(count)) % 1
        return cls(crops, *(shares * shapes[crops].T).astype(np.intp))

    @classmethod
    def of_cells(cls, cells: Integers, grids: Sequence[Floats], level: int) -> Self:
        """``cells`` counts through all the grids, row by row."""
        heights, widths = np.array([grid.shape[1:] for grid in grids]).T
        starts = np.cumsum(heights * widths) - heights * widths
        crops = np.searchsorted(starts, cells, "right") - 1
        rows, columns = np.divmod(cells - starts[crops], widths[crops])
        return cls(crops, rows << level, columns << level)

    def moved(self, pixels: Sequence[Floats], down: int, right: int) -> Self:
        """As far as the crops' edges allow."""
        last = np.array([each.shape[1:] for each in pixels])[self.crops].T - 1
        return type(self)(self.crops, *np.clip([self.rows + down, self.columns + right], 0, last))

    def mean_around(self, pixels: Sequence[Floats]) -> Floats:
        """(places, channels): the mean of each place's four neighbours."""
        steps = (1, 0), (-1, 0), (0, 1), (0, -1)
        return np.mean([self.moved(pixels, *by).read(pixels) for by in steps], axis=0)

    def cells(self, grids: Sequence[Floats], level: int) -> list[Integers]:
        """For each crop's grid, the flat indices of the places in it."""
        widths = np.array([grid.shape[2] for grid in grids])[self.crops]
        cells = (self.rows >> level) * widths + (self.columns >> level)
        return np.split(cells, np.searchsorted(self.crops, np.arange(1, len(grids))))

    def read(self, grids: Sequence[Floats], level: int = 0) -> Floats:
        """(places, planes) from a grid per crop."""
        pairs = zip(grids, self.cells(grids, level), strict=True)
        return np.hstack([grid.reshape(len(grid), -1).take(cells, 1) for grid, cells in pairs]).T


class Examples(NamedTuple):
    """Places, and what a network should answer there."""

    places: Places
    #: (places, classes), each row summing to 1.
    targets: Floats

    @classmethod
    def marked(
        cls, crops: Sequence[Crop], shares: NDArray[np.number], count: int, rng: np.random.Generator
    ) -> Self:
        """Marked pixels of the classes in proportion to ``shares``; a share of 0 drops a class.

        Small marks count for more than their area, since they are often the ones at a boundary.
        """
        # Per crop and mark: its pixels, and its class.
        areas = [np.bincount(crop.marked.groups) for crop in crops]
        owners = [np.empty_like(each) for each in areas]
        for owner, crop in zip(owners, crops, strict=True):
            owner[crop.marked.groups] = crop.marked.classes
        totals = np.bincount(np.hstack(owners), np.hstack(areas) ** (1 - _SIZE_POWER))
        per_pixel = [
            (shares / totals)[o] * a**-_SIZE_POWER for o, a in zip(owners, areas, strict=True)
        ]
        numbers = drawn(np.array(list(map(np.dot, per_pixel, areas))), count, rng)
        parts = []
        for number, n_drawn in zip(*np.unique(numbers, return_counts=True), strict=True):
            rows, columns, classes, groups = crops[number].marked
            chosen = drawn(per_pixel[number][groups], n_drawn, rng)
            top, left = (span.start for span in crops[number].inner)
            parts.append((rows[chosen] + top, columns[chosen] + left, classes[chosen]))
        rows, columns, classes = np.hstack(parts)
        targets = one_hot(classes + 1, len(shares))[shares > 0].T
        return cls(Places(numbers, rows, columns), targets)

    def means(self, values: Floats) -> Floats:
        """(classes, planes) from (places, planes)."""
        return (self.targets.T @ values) / (self.targets.sum(0)[:, np.newaxis] + 1e-6)
