"""Features for outlines: colour, slope and curvature at a few scales."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ...blocks import Context, Floats
from .channels import components
from .grids import Neighbours, aligned, blurred, doubled, length, mixed, pooled, strips
from .sampling import Examples, Places

# A line one pixel wide keeps half its contrast among its neighbours, and one of two pixels 3/4.
_KEPT_CONTRAST = 0.8
_N_SHAPES = 3


@dataclass(frozen=True)
class Shapes:
    #: The level of the grid that the features lie on, and of the coarsest that they come from.
    level: int
    top: int
    #: Per channel. A pixel is read as the root of this plus its value, which lifts dim objects.
    lift: Floats
    #: (components, channels).
    mixture: Floats

    def __post_init__(self) -> None:
        if not 0 <= self.level <= self.top <= 6:
            raise ValueError(f"Levels must rise from 0 to 6; got {self.level} and {self.top}.")

    @classmethod
    def fit(cls, pixels: Sequence[Floats], examples: Examples, around: Places) -> Self:
        usual, marked = around.read(pixels), examples.places.read(pixels)
        lift = (0.3 * np.maximum(np.median(usual, axis=0), 0) + 0.02).astype(np.float32)
        mixture = components(_toned(usual.T, lift).T, _toned(marked.T, lift).T, examples)
        return cls(0 if _lost_by_halving(pixels, marked, examples) else 1, 3, lift, mixture)

    @property
    def context(self) -> Context:
        return Context(4 << self.top, 1 << self.top)

    @property
    def octaves(self) -> Floats:
        """For each feature, how many levels above the grid it comes from; -1 if it is unblurred."""
        levels = np.arange(self.top - self.level + 1, dtype=np.float32)
        return np.append(levels.repeat(len(self.mixture) + _N_SHAPES), np.float32(-1))

    def features(self, pixels: Floats) -> Floats:
        """Per level the blurred components and the first's shape; last, the first unblurred."""
        cells = pooled(aligned(pixels, 1 << self.top), self.level)
        toned = _toned(cells.reshape(len(cells), -1), self.lift).reshape(cells.shape)
        planes = mixed(self.mixture, toned)
        features = np.empty((len(self.octaves), *planes.shape[1:]), np.float32)
        features[-1] = planes[0]
        _fill(features[:-1], planes)
        return features

    def colours(self, features: Floats) -> Floats:
        """The features that are the components at the finest level."""
        return features[: len(self.mixture)]


def _toned(values: Floats, lift: Floats) -> Floats:
    lifted = values + lift[:, np.newaxis]
    return np.sqrt(np.maximum(lifted, np.zeros(lifted.shape[1], np.float32), out=lifted), lifted)


def _fill(features: Floats, planes: Floats) -> None:
    count = len(planes)
    smooth = blurred(planes, out=features[:count])
    for rows in strips(smooth):
        near = Neighbours(smooth[:1], rows)
        for at, shape in enumerate(_shapes(near), start=count):
            features[at, rows] = near.planes(shape)[0]
    if len(rest := features[count + _N_SHAPES :]):
        half = pooled(smooth)
        coarser = np.empty((len(rest), *half.shape[1:]), np.float32)
        _fill(coarser, half)
        for at in range(len(rest)):
            doubled(coarser[at : at + 1], out=rest[at : at + 1])


def _shapes(near: Neighbours) -> tuple[Floats, Floats, Floats]:
    """The size of the gradient, and the Hessian's two eigenvalues."""
    slope = length(near[1, 0] - near[-1, 0], near[0, 1] - near[0, -1])
    vertical, horizontal = near[1, 0] + near[-1, 0], near[0, 1] + near[0, -1]
    twist = near[1, 1] + near[-1, -1]
    twist -= near[1, -1]
    twist -= near[-1, 1]
    twist *= 0.5
    uneven = length(vertical - horizontal, twist)
    vertical += horizontal
    vertical -= 4 * near[0, 0]
    return slope, vertical + uneven, vertical - uneven


def _lost_by_halving(pixels: Sequence[Floats], marked: Floats, examples: Examples) -> bool:
    """Whether two classes lose much of their contrast among their neighbours, as hairlines do."""
    crops, rows, columns = examples.places
    heights, widths = np.array([each.shape[1:] for each in pixels])[crops].T
    beside = [
        Places(crops, np.clip(rows + y, 0, heights - 1), np.clip(columns + x, 0, widths - 1))
        for y, x in ((1, 0), (-1, 0), (0, 1), (0, -1))
    ]
    own = examples.means(marked)
    near = examples.means(np.mean([each.read(pixels) for each in beside], axis=0))
    before, after = own[:, np.newaxis] - own, near[:, np.newaxis] - near
    # Classes that barely differ in colour have no contrast to lose.
    slack = 0.1 * marked.var(0).sum() + 1e-9
    return bool(
        np.any((before * after).sum(-1) + slack < _KEPT_CONTRAST * ((before**2).sum(-1) + slack))
    )
