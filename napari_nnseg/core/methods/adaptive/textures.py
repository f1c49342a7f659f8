"""Features of cells: colour histograms, and the energies of derivative filters."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import NamedTuple, Self

import numpy as np

from ...blocks import Context, Floats
from ...features.filters import length, opposites, shifted
from ...features.pyramid import aligned, blurred, doubled, filtered, mixed, pooled, reduced, strips
from ...nn.network import relu
from ...scores import one_hot, winners
from .channels import components, relevance
from .drift import Changes
from .normalisation import Centring
from .sampling import Examples, Places

#: The levels of the two grids, and of the surroundings that each coarse cell is told of.
FINE, COARSE, WIDE = 2, 3, 5
# A histogram's bins, for one filtered component and for several.
_N_GREYS, _N_COLOURS = 8, 12
_N_FILTERS = 11
_ENERGY_FLOOR, _VARIANCE_FLOOR = 0.05, 0.03
# Focus changes the finest energies' logarithms by about this much, times this per level.
_DEFOCUS, _DEFOCUS_PER_LEVEL = 0.4, 0.35
# Pixels 2 and 4 times as wide lose nothing much if the variance within them is under these shares
# of that within 8 × 8 of them. The crops must still hold this many of them.
_NEGLIGIBLE, _LEAST_PIXELS = (0.06, 0.085), 192**2


class Cells(NamedTuple):
    fine: Floats
    #: The first half are the cell's own features, and the second their means far around it.
    coarse: Floats

    @property
    def own(self) -> Floats:
        return self.coarse[: len(self.coarse) // 2]

    def centred(self, centring: Centring | None) -> Floats:
        """`coarse`, less a share of each feature's wide mean."""
        if not centring:
            return self.coarse
        mean = centring.weight * centring.mean(self.own)
        return (self.coarse.reshape(2, *mean.shape) - mean).reshape(self.coarse.shape)


@dataclass(frozen=True)
class TextureFeatures:
    """Each cell's mean colour, its histogram, and its filters' energies on four levels.

    Attributes
    ----------
    mixture : ndarray of shape (components, channels)
    palette : ndarray of shape (colours, components in the histogram)
        A pixel counts for the colours within a distance of 1 / sqrt(``sharpness``).
    filters : tuple of int
        For each level, how many of the filters in `_responses` are used.
    floor : float
        Added to a mean response before its logarithm is taken.
    level, context_level : int
        Of the fine grid, whose next is the coarse one; and of each coarse cell's surroundings.
        Above `FINE` and `WIDE`, the image is first shrunk by the difference.
    n_filtered : int
        How many of the components are filtered.
    variance_floor : float or None
        If given, the histogram is of those components, less their local mean, over the root
        of this plus their variance. It then stays the same when exposure or stain change.
    """

    mixture: Floats
    palette: Floats
    sharpness: float
    filters: tuple[int, ...]
    floor: float
    level: int
    context_level: int
    n_filtered: int = 1
    variance_floor: float | None = None

    def __post_init__(self) -> None:
        if len(self.filters) != COARSE + 1 or not set(self.filters) <= {6, _N_FILTERS}:
            raise ValueError(f"Each of four levels has 6 or 11 filters; got {self.filters}.")
        if not 0 <= self.level - FINE == self.context_level - WIDE <= len(_NEGLIGIBLE):
            raise ValueError(f"There are no such levels as {self.level} and {self.context_level}.")

    @classmethod
    def fit(cls, pixels: Sequence[Floats], examples: Examples, around: Places) -> Self:
        mixture, n_strong = components(around.read(pixels), relevance(pixels, examples))
        palette = _normal_palette(n_strong, _N_COLOURS if n_strong > 1 else _N_GREYS)
        gaps = np.sort(np.square(palette[:, np.newaxis] - palette).sum(-1))[:, 1]
        times = _oversampling([mixed(mixture[:n_strong], each) for each in pixels])
        bank = (6, 11, 11, 11), _ENERGY_FLOOR, FINE + times, WIDE + times, n_strong
        return cls(mixture, palette, 1.25 / float(gaps.mean()), *bank, _VARIANCE_FLOOR)

    @property
    def context(self) -> Context:
        return Context(3 << self.context_level, 1 << self.context_level)

    def features(self, pixels: Floats) -> Cells:
        pixels = pooled(aligned(pixels, 1 << self.context_level), self.level - FINE)
        levels = [mixed(self.mixture[: self.n_filtered], pixels)]
        while len(levels) <= COARSE:
            levels.append(reduced(levels[-1]))
        if self.variance_floor:
            half = _standardised(pooled(levels[0]), self.variance_floor)
        else:
            half = mixed(self.mixture, pooled(pixels))
        # Each part is written in its place, since fresh memory costs more than the filters do.
        counts = len(self.mixture), len(self.palette), *np.multiply(self.filters, self.n_filtered)
        *starts, n_fine, n_own = np.cumsum(counts)
        # One large piece avoids a thread's heap, which would else keep growing and shrinking.
        height, width = levels[COARSE].shape[1:]
        both = np.empty((4 * n_fine + 2 * n_own, height, width), np.float32)
        fine, coarse = both[: 4 * n_fine].reshape(n_fine, 2 * height, 2 * width), both[4 * n_fine :]
        means, histograms, *energies = np.split(fine, starts)
        means[:] = mixed(self.mixture, pooled(pixels, FINE))
        self._histograms(half, histograms)
        for level, out in enumerate([*energies, coarse[n_fine:n_own]]):
            self._energies(levels[level], level, out)
        pooled(fine, out=coarse[:n_fine])
        doubled(blurred(reduced(pooled(coarse[:n_own]))), WIDE - COARSE, out=coarse[n_own:])
        return Cells(fine, coarse)

    def drifted(self, patterns: Floats, changes: Changes, centring: Centring | None) -> Floats:
        """(examples, features) of fine or coarse cells, after a change of light and focus."""
        count, n_colours = len(self.mixture), len(self.mixture) + len(self.palette)
        levels = np.arange(COARSE + 1, dtype="f4").repeat(
            np.multiply(self.filters, self.n_filtered)
        )
        if centring:  # Which has taken away what the colour was.
            colours = np.full_like(changes.gain, 0.5)
        else:
            colours = patterns[:, :count] @ np.linalg.pinv(self.mixture).T
        after = changes.applied(colours)
        slope = (changes.applied(colours + 0.1) - after).mean(1, keepdims=True) / 0.1
        shift = np.zeros((len(patterns), n_colours + len(levels)), np.float32)
        shift[:, :count] = (after - colours) @ self.mixture.T
        shift[:, n_colours:] = np.log(slope.clip(0.25, 4))
        shift[:, n_colours:] -= changes.defocus * (_DEFOCUS * _DEFOCUS_PER_LEVEL**levels)
        shift *= 1 - centring.weight if centring else 1
        return patterns + np.tile(shift, 2)[:, : patterns.shape[1]]

    def _energies(self, plane: Floats, level: int, out: Floats) -> None:
        times = max(FINE - level, 0)
        bank = partial(_responses, count=self.filters[level])
        for rows in strips(plane, 1 << times):
            means = pooled(filtered(bank, plane, rows)[0], times) + self.floor
            np.log(means, out=out[:, rows.start >> times : rows.stop >> times])

    def _histograms(self, half: Floats, out: Floats) -> None:
        """1 - sharpness * distance² is linear in a pixel, its squared length and 1."""
        scaled = self.sharpness * self.palette
        constants = 1 - (scaled * self.palette).sum(1)
        slopes = np.full_like(constants, -self.sharpness)
        matrix = np.column_stack([2 * scaled, slopes, constants])
        for rows in strips(half, 2):
            strip = half[:, rows]
            terms = np.concatenate([strip, [np.square(strip).sum(0), np.ones_like(strip[0])]])
            pooled(relu(mixed(matrix, terms)), out=out[:, rows.start // 2 : rows.stop // 2])


def _standardised(half: Floats, variance_floor: float) -> Floats:
    """Overwrites planes on level 1, by the mean and variance of the coarse cells around."""
    mean, square = (blurred(pooled(each, COARSE - 1)) for each in (half, np.square(half)))
    half -= doubled(mean, COARSE - 1)
    half *= doubled((np.maximum(square - mean**2, 0) + variance_floor) ** -0.5, COARSE - 1)
    return half


def _oversampling(grids: Sequence[Floats]) -> int:
    """How often the crops' (planes, rows, columns) can be halved, as a 40× scan can."""
    within = np.zeros((WIDE + 1, len(grids[0])))
    for planes in grids:
        planes = aligned(planes - planes.mean((1, 2), keepdims=True), 1 << WIDE)
        for level, total in enumerate(within):
            planes = pooled(planes) if level else planes
            total += np.vecdot(planes, planes).sum(1, dtype=float) * 4**level
    within, size = within[0] - within + 1e-6, sum(each[0].size for each in grids)
    for times, share in reversed(list(enumerate(_NEGLIGIBLE, start=1))):
        if size >> 2 * times >= _LEAST_PIXELS and (within[times] < share * within[times + 3]).all():
            return times
    return 0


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


@cache
def _normal_palette(n_components: int, n_colours: int) -> Floats:
    """Centres that quantise a standard normal distribution well, by k-means."""
    colours = np.random.default_rng(0).standard_normal((2048, n_components), np.float32)
    ranks = (np.arange(n_colours) + 0.5) / n_colours * len(colours)
    centres = colours[np.argsort(colours[:, 0])[ranks.astype(int)]]
    for _ in range(10):
        nearest = winners(centres @ colours.T - np.square(centres).sum(1, keepdims=True) / 2)
        members = one_hot(nearest, n_colours)
        centres = (members @ colours + centres) / (members.sum(1, keepdims=True) + 1)
    return centres
