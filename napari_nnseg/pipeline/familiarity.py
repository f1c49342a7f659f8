"""What a model has seen, as prototypes of the colour and contrast of coarse cells."""

from dataclasses import dataclass

import numpy as np

from ..core.blocks import Context, Floats, Window
from ..core.features.pyramid import Level, aligned, pooled

#: Cells 16 pixels wide hold enough pixels for a steady contrast.
LEVEL = 4
# The distances of so many pairs of cells and prototypes stay in the processor's cache.
_PAIRS = 100_000


@dataclass(frozen=True)
class CellFeatures:
    """Logarithms of each cell's colour and contrast, in which a change of exposure is a shift.

    Attributes
    ----------
    level : int
        A cell is 2 to this power pixels wide.
    black : ndarray of shape (channels,)
        Added to a channel's mean, so that it is measured from about true black.
    contrast_floor : float
        Added to a relative contrast before its logarithm is taken.
    tolerances : (float, float, float, float)
        The units of brightness, of tint, and of the contrast between and within squares of 4
        pixels. Each is wider than the drift between images that should pass for the same.
    """

    level: int
    black: Floats
    contrast_floor: float
    tolerances: tuple[float, float, float, float]

    def __post_init__(self) -> None:
        if not (2 < self.level <= 6 and min(*self.tolerances, self.contrast_floor) > 0):
            raise ValueError("its measure of familiarity is out of range")

    def features(self, pixels: Floats) -> Floats:
        """(channels + 3, cell rows, cell columns): the tints, brightness and two contrasts."""
        pixels, up = aligned(pixels, 1 << self.level), self.level - 2
        squares = pooled(pixels, 2)
        means, between = pooled(squares, up), pooled(squares * squares, up)
        within = pooled(pixels * pixels, self.level) - between
        between -= means * means
        colours = np.maximum(means + self.black[:, np.newaxis, np.newaxis], self.contrast_floor)
        logs = np.log(colours)
        brightness = logs.mean(axis=0)
        contrasts = (np.sqrt(np.abs(each / colours**2).mean(axis=0)) for each in (between, within))
        rest = [brightness, *(np.log(each + self.contrast_floor) for each in contrasts)]
        light, tint, *grain = self.tolerances
        units = np.array([*[tint] * len(logs), light, *grain], np.float32)
        return np.concatenate([logs - brightness, rest]) / units[:, np.newaxis, np.newaxis]


@dataclass(frozen=True)
class Familiarity:
    """A cell is unfamiliar if no prototype lies within ``radius`` of its features.

    Attributes
    ----------
    extractor : CellFeatures
    prototypes : ndarray of shape (features, prototypes)
    radius : float
    softness : float
        Uncertainty rises from 0 to 1 over this share of the radius, around it.
    """

    extractor: CellFeatures
    prototypes: Floats
    radius: float
    softness: float

    @property
    def context(self) -> Context:
        """What `novelty` needs around a window."""
        return Context(2 << self.extractor.level, 1 << self.extractor.level)

    def distances(self, pixels: Floats) -> Floats:
        """(cell rows, cell columns): each cell's distance from the nearest prototype, in radii."""
        cells = self.extractor.features(pixels)
        found = nearest_distances(cells.reshape(len(cells), -1), self.prototypes)
        return found.reshape(cells.shape[1:]) / np.float32(self.radius)

    def novelty(self, pixels: Floats, inner: Window) -> Floats:
        """(rows, columns) of ``inner``: 0 where it is familiar, and 1 where it is not."""
        cells = np.clip((self.distances(pixels) - 1) / np.float32(self.softness) + 0.5, 0, 1)
        return Level(cells[np.newaxis], self.extractor.level).at(inner)[0]


def nearest_distances(points: Floats, prototypes: Floats, rank: int = 0) -> Floats:
    """(points,): the distance to the nearest prototype, or to the next if ``rank`` is 1.

    Both arrays have their features along the first axis.
    """
    halves, step = np.square(prototypes).sum(axis=0) / 2, _PAIRS // prototypes.shape[1] + 1
    found = np.square(points).sum(axis=0)
    for start in range(0, len(found), step):
        gaps = halves - points[:, start : start + step].T @ prototypes
        if rank:
            gaps[np.arange(len(gaps)), gaps.argmin(axis=1)] = np.inf
        found[start : start + step] += 2 * gaps.min(axis=1)
    return np.sqrt(np.maximum(found, 0))
