"""Features of cells: colour histograms, and the energies of derivative filters."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ...blocks import Context, Floats
from ...features.filters import length, opposites, shifted
from ...features.pyramid import aligned, blurred, doubled, filtered, mixed, pooled, strips
from ...nn.network import relu
from ...scores import one_hot, winners
from .channels import components
from .sampling import Examples

#: The levels of the two grids, and of the surroundings that each coarse cell is told of.
FINE, COARSE, WIDE = 2, 3, 5
_N_COLOURS = 12
_N_FILTERS = 11


class Cells(NamedTuple):
    fine: Floats
    #: The first half are the cell's own features, and the second their means far around it.
    coarse: Floats

    @property
    def own(self) -> Floats:
        return self.coarse[: len(self.coarse) // 2]


@dataclass(frozen=True)
class TextureFeatures:
    #: (components, channels).
    mixture: Floats
    #: (colours, components). A pixel counts for those within a distance of 1 / sqrt(sharpness).
    palette: Floats
    sharpness: float
    #: For each level up to the coarse grid's, how many of the filters in `_responses` are used.
    filters: tuple[int, ...]
    #: Added to a mean response before its logarithm is taken.
    floor: float
    #: The level of the fine grid; the coarse grid is the next.
    level: int
    #: The level on which each coarse cell's surroundings are averaged.
    context_level: int

    def __post_init__(self) -> None:
        if len(self.filters) != self.level + 2 or not set(self.filters) <= {6, _N_FILTERS}:
            raise ValueError(f"Each level has 6 or 11 filters; got {self.filters}.")
        if not 2 <= self.level == self.context_level - 3 <= 4:
            raise ValueError(f"There are no such levels as {self.level} and {self.context_level}.")

    @classmethod
    def fit(cls, usual: Floats, marked: Floats, examples: Examples) -> Self:
        mixture = components(usual, marked, examples)
        palette = _common_colours(usual @ mixture.T)
        gaps = np.sort(np.square(palette[:, np.newaxis] - palette).sum(-1))[:, 1]
        sharpness = 1.25 / float(gaps.mean() + 0.01)
        return cls(mixture, palette, sharpness, (6, 11, 11, 11), 0.05, FINE, WIDE)

    @property
    def context(self) -> Context:
        return Context(3 << self.context_level, 1 << self.context_level)

    @property
    def of_contrast(self) -> NDArray[np.bool_]:
        """Which coarse features are logarithms of filter responses."""
        counts = len(self.mixture) + len(self.palette), sum(self.filters)
        return np.tile(np.repeat([False, True], counts), 2)

    def features(self, pixels: Floats) -> Cells:
        pixels = aligned(pixels, 1 << self.context_level)
        half, levels = mixed(self.mixture, pooled(pixels)), [mixed(self.mixture[:1], pixels)]
        while len(levels) <= self.level + 1:
            levels.append(pooled(blurred(levels[-1])))
        energies = [self._energies(plane, level) for level, plane in enumerate(levels)]
        colours = pooled(half, self.level - 1), self._histograms(half)
        fine = np.concatenate([*colours, *energies[:-1]])
        own = np.concatenate([pooled(fine), energies[-1]])
        wide = doubled(blurred(pooled(blurred(pooled(own)))), 2)
        return Cells(fine, np.concatenate([own, wide]))

    def _energies(self, plane: Floats, level: int) -> Floats:
        times = max(self.level - level, 0)
        bank = partial(_responses, count=self.filters[level])
        parts = [pooled(filtered(bank, plane, at)[0], times) for at in strips(plane, 1 << times)]
        energies = np.concatenate(parts, axis=1)
        energies += self.floor
        return np.log(energies, out=energies)

    def _histograms(self, half: Floats) -> Floats:
        """1 - sharpness * distance² is linear in a pixel, its squared length and 1."""
        scaled = self.sharpness * self.palette
        constants = 1 - (scaled * self.palette).sum(1)
        slopes = np.full_like(constants, -self.sharpness)
        matrix, parts = np.column_stack([2 * scaled, slopes, constants]), []
        for rows in strips(half, 1 << (self.level - 1)):
            strip = half[:, rows]
            terms = np.concatenate([strip, [np.square(strip).sum(0), np.ones_like(strip[0])]])
            parts.append(pooled(relu(mixed(matrix, terms)), self.level - 1))
        return np.concatenate(parts, axis=1)


def _responses(values: Floats, width: int, count: int) -> list[Floats]:
    """The magnitudes of four second derivatives, and of two first derivatives.

    Then two more first derivatives, the gradient, and the Laplacian's positive and negative parts.
    """
    pairs, twice = opposites(values, width), 2 * shifted(values, width)
    out = np.empty((count, *twice.shape), np.float32)
    for second, pair in zip(out, pairs, strict=False):
        np.add(*pair, out=second)
        second -= twice
    for first, pair in zip(out[4:], pairs, strict=False):
        np.subtract(*pair, out=first)
    if count == _N_FILTERS:
        out[8] = length(out[4].copy(), out[5].copy())
        np.negative(np.add(out[0], out[1], out=out[9]), out=out[10])
        relu(out[9:])
    np.abs(out[:8], out=out[:8])
    return [out]


def _common_colours(colours: Floats) -> Floats:
    """A few rounds of k-means, started evenly from dark to light."""
    ranks = (np.arange(_N_COLOURS) + 0.5) / _N_COLOURS * len(colours)
    centres = colours[np.argsort(colours[:, 0])[ranks.astype(int)]]
    for _ in range(5):
        nearest = winners(centres @ colours.T - np.square(centres).sum(1, keepdims=True) / 2)
        members = one_hot(nearest, _N_COLOURS)
        centres = (members @ colours + centres) / (members.sum(1, keepdims=True) + 1)
    return centres
