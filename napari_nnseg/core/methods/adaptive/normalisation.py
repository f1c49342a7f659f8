"""Reading a place relative to what lies far around it, which drifts along with it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ...blocks import Context, Crop, Floats
from ...features.pyramid import aligned, blurred, dilated, doubled, mixed, pooled, surroundings
from .learning import least_squares, unit_gain
from .sampling import Examples

#: Both start from means on this level. The brightest of smaller cells would be noise.
BASE_LEVEL = 3
# At 1 nothing would be left of a large area of one class, whose surroundings are just like it.
_MAX_WEIGHT = 0.75
# The usual drift of the logarithm of a white.
_WHITE_DRIFT = 0.1
# The variance of a class's share among the images of a study: a spread of 15 points.
_SHARE_VARIANCE = 0.0225
# So many images are left out in turn, and the ridge is that of a fit to few marks.
_MAX_TRIED, _RIDGE = 12, 2e-3


def _weight(share: float) -> float:
    """In quarters, so that one more mark seldom changes it, and cached features stay of use."""
    return round(4 * _MAX_WEIGHT * share) / 4


@dataclass(frozen=True)
class WhiteBalance:
    """Takes off a share of the brightest colour nearby: in a bright field, that of the lamp."""

    weight: float
    #: Each channel's maximum is taken over 3 × 3 cells of this level, and then blurred.
    level: int

    def __post_init__(self) -> None:
        if not BASE_LEVEL < self.level <= 7:
            raise ValueError(f"A white cannot be taken on level {self.level}.")

    @classmethod
    def fit(cls, grids: Sequence[Floats]) -> Self | None:
        """From each crop's logarithms on `BASE_LEVEL`. It counts as far as their white holds."""
        whole = cls(1.0, 5)
        variance = np.mean([whole._white(each).var((1, 2)).max() for each in grids])
        weight = _weight(1 / (1 + (variance / _WHITE_DRIFT**2) ** 2))
        return cls(weight, whole.level) if weight else None

    @property
    def context(self) -> Context:
        return Context(3 << self.level, 1 << self.level)

    def offsets(self, planes: Floats, level: int, mixture: Floats) -> Floats:
        """What to take from each mixture of (channels, rows, columns) planes on ``level``."""
        white = mixed(self.weight * mixture, self._white(pooled(planes, BASE_LEVEL - level)))
        return doubled(white, self.level - level)[:, : planes.shape[1], : planes.shape[2]]

    def _white(self, planes: Floats) -> Floats:
        planes = aligned(planes, side := 1 << (self.level - BASE_LEVEL))
        peaks = planes.reshape(len(planes), -1, side, planes.shape[2]).max(2)
        peaks = peaks.reshape(*peaks.shape[:2], -1, side).max(3)
        return blurred(dilated(peaks, 1))


@dataclass(frozen=True)
class Centring:
    """Takes off a share of each feature's wide mean, where the images of a study differ."""

    weight: float
    #: The mean is that of cells of this level, blurred so many times.
    level: int = 6
    blurs: int = 2
    #: Added to a wide variance, so that the noise of an empty field is not stretched.
    variance_floor: float = 0.02

    def __post_init__(self) -> None:
        if not (BASE_LEVEL < self.level <= 7 and 1 <= self.blurs <= 8):
            raise ValueError(f"A wide mean cannot take {self.blurs} blurs on level {self.level}.")

    @classmethod
    def fit(cls, crops: Sequence[Crop], examples: Examples, patterns: Floats) -> Self | None:
        """By Wiener's rule: a wide mean varies with drift, and with what the image holds.

        Each image is left out in turn. The further its (examples, features) patterns are then
        taken for other classes, the more of a wide mean is put down to drift. Only images with
        marks of several classes tell the two apart.
        """
        images = np.array([crop.image for crop in crops])[examples.places.crops]
        if len(numbers := np.unique(images)) == 1:
            return None
        gain, errors, contrasts = unit_gain(patterns), [], []
        for own in (images == number for number in numbers[:: len(numbers) // _MAX_TRIED + 1]):
            targets = examples.targets[own]
            if (present := targets.any(0) & examples.targets[~own].any(0)).sum() < 2:
                continue
            others = examples.targets[~own]
            matrix, _ = least_squares(patterns[~own], others, gain, _RIDGE)
            ours, theirs = (
                each[:, present].T @ (values @ matrix[present].T) / each.sum(0)[present, np.newaxis]
                for each, values in ((targets, patterns[own]), (others, patterns[~own]))
            )
            errors.append(np.square((ours - theirs).mean(0)).sum())
            contrasts.append(4 * theirs.var(0).sum())
        if 2 * len(errors) < min(len(numbers), _MAX_TRIED):
            return None
        drift = np.mean(errors) / (np.mean(contrasts) + 1e-9)
        weight = _weight(drift / (drift + _SHARE_VARIANCE))
        return cls(weight) if weight else None

    @property
    def context(self) -> Context:
        return Context((self.blurs + 1) << self.level, 1 << self.level)

    def mean(self, planes: Floats) -> Floats:
        """The wide mean of planes on `BASE_LEVEL`, shaped like them."""
        return surroundings(planes, self.level - BASE_LEVEL, self.blurs)

    def standardise(self, planes: Floats, level: int) -> None:
        """In place: take off the wide mean, and divide by the first plane's wide spread."""
        times = BASE_LEVEL - level
        mean, square = (self.mean(pooled(each, times)) for each in (planes, np.square(planes[:1])))
        variance = np.maximum(square - mean[:1] ** 2, 0) + self.variance_floor
        planes -= doubled(self.weight * mean, times)
        planes *= doubled(variance ** (-self.weight / 2), times)


def in_series(*contexts: Context) -> Context:
    """What steps need when each reads the result of the one before."""
    alignment = max(each.alignment for each in contexts)
    return Context(sum(-(-each.margin // alignment) for each in contexts) * alignment, alignment)
