"""Features of pixels: colour, gradient magnitude and Hessian eigenvalues at a few scales."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ...blocks import Context, Floats
from ...features.filters import gradient_and_hessian
from ...features.pyramid import aligned, blurred, doubled, filtered, mixed, pooled, strips
from .channels import components
from .sampling import Examples, Places

# A line one pixel wide keeps half its contrast among its neighbours, and one of two pixels 3/4.
_KEPT_CONTRAST = 0.8
_N_DERIVATIVES = 3
# Cells 8 pixels wide. Wider features would tell the few marks apart by chance.
_TOP_LEVEL = 3


@dataclass(frozen=True)
class DerivativeFeatures:
    #: The level of the grid that the features lie on, and of the coarsest that they come from.
    level: int
    top_level: int
    #: Per channel. A pixel is read as the root of this plus its value, which lifts dim objects.
    root_offset: Floats
    #: (components, channels).
    mixture: Floats

    def __post_init__(self) -> None:
        if not 0 <= self.level <= self.top_level <= 6:
            raise ValueError(f"Levels run from 0 to 6; got {self.level} and {self.top_level}.")

    @classmethod
    def fit(cls, pixels: Sequence[Floats], examples: Examples, around: Places) -> Self:
        usual, marked = around.read(pixels), examples.places.read(pixels)
        root_offset = (0.3 * np.maximum(np.median(usual, axis=0), 0) + 0.02).astype(np.float32)
        mixture = components(
            _square_root(usual.T, root_offset).T, _square_root(marked.T, root_offset).T, examples
        )
        level = 0 if _lost_by_halving(pixels, marked, examples) else 1
        return cls(level, _TOP_LEVEL, root_offset, mixture)

    @property
    def context(self) -> Context:
        return Context(4 << self.top_level, 1 << self.top_level)

    @property
    def octaves(self) -> Floats:
        """For each feature, how many levels above the grid it comes from; -1 if it is unblurred."""
        levels = np.arange(self.top_level - self.level + 1, dtype=np.float32)
        return np.append(levels.repeat(len(self.mixture) + _N_DERIVATIVES), np.float32(-1))

    def features(self, pixels: Floats) -> Floats:
        """Per level the blurred components and the first's derivatives; then that unblurred."""
        cells = pooled(aligned(pixels, 1 << self.top_level), self.level)
        roots = _square_root(cells.reshape(len(cells), -1), self.root_offset).reshape(cells.shape)
        planes = mixed(self.mixture, roots)
        features = np.empty((len(self.octaves), *planes.shape[1:]), np.float32)
        features[-1] = planes[0]
        _fill(features[:-1], planes)
        return features

    def colours(self, features: Floats) -> Floats:
        """The features that are the components at the finest level."""
        return features[: len(self.mixture)]


def _square_root(values: Floats, root_offset: Floats) -> Floats:
    lifted = values + root_offset[:, np.newaxis]
    return np.sqrt(np.maximum(lifted, np.zeros(lifted.shape[1], np.float32), out=lifted), lifted)


def _fill(features: Floats, planes: Floats) -> None:
    count = len(planes)
    smooth = blurred(planes, out=features[:count])
    for rows in strips(smooth):
        for at, plane in enumerate(filtered(gradient_and_hessian, smooth[:1], rows), start=count):
            features[at, rows] = plane[0]
    if len(rest := features[count + _N_DERIVATIVES :]):
        half = pooled(smooth)
        coarser = np.empty((len(rest), *half.shape[1:]), np.float32)
        _fill(coarser, half)
        for at in range(len(rest)):
            doubled(coarser[at : at + 1], out=rest[at : at + 1])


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
