"""Anisotropic diffusion: smoothing that stops at the edges between classes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from ...blocks import Floats, Integers
from ...features.pyramid import mixed

# Added to the within-class covariance of standardised features, which are often collinear.
_RIDGE = 0.1
# Past a quarter, a cell would give away more than it has.
_FLOW = 0.24


class Conductance(NamedTuple):
    """The share that flows in a step between each cell and the next, on a flattened grid."""

    right: Floats
    down: Floats

    def spread(self, planes: Floats, steps: int, held: Integers | None = None) -> Floats:
        """Overwrites ``planes``. The ``held`` cells keep their values."""
        flat = planes.reshape(len(planes), -1)
        width, kept = planes.shape[2], flat[:, [] if held is None else held]
        first, second, upper, lower = flat[:, :-1], flat[:, 1:], flat[:, :-width], flat[:, width:]
        across, down = np.empty(first.shape, np.float32), np.empty(upper.shape, np.float32)
        for _ in range(steps):
            np.subtract(second, first, out=across)
            across *= self.right
            np.subtract(lower, upper, out=down)
            down *= self.down
            first += across
            second -= across
            upper += down
            lower -= down
            if held is not None:
                flat[:, held] = kept
        return flat.reshape(planes.shape)


@dataclass(frozen=True)
class Diffusion:
    #: (directions, features). Neighbours that differ by d along these are linked by exp(-d²).
    guide: Floats
    steps: int
    #: The share that flows in a step between neighbours that are alike.
    flow: float

    def __post_init__(self) -> None:
        if not (0 <= self.steps <= 256 and 0 < self.flow <= 0.25):
            raise ValueError(f"Diffusion cannot take {self.steps} steps of {self.flow}.")

    @classmethod
    def fit(
        cls,
        patterns: Floats,
        targets: Floats,
        grids: Sequence[Floats],
        sensitivity: float,
        steps: int,
    ) -> Self:
        """Guided by Fisher's discriminants, scaled to the usual difference between neighbours."""
        guide = _discriminants(patterns, targets)
        usual = np.mean([_jumps(mixed(guide, grid[:, ::4]), 1).mean() for grid in grids])
        return cls(guide * np.float32(np.sqrt(sensitivity / (usual + 1e-6))), steps, _FLOW)

    def conductance(self, features: Floats) -> Conductance:
        guides, width = mixed(self.guide, features), features.shape[2]
        right, down = (_link(_jumps(guides, shift), self.flow) for shift in (1, width))
        right[width - 1 :: width] = 0
        return Conductance(right, down)

    def applied(self, planes: Floats, features: Floats) -> Floats:
        return self.conductance(features).spread(planes, self.steps)


def _jumps(guides: Floats, shift: int) -> Floats:
    flat = guides.reshape(len(guides), -1)
    squares = flat[:, shift:] - flat[:, :-shift]
    squares *= squares
    return squares[0] if len(squares) == 1 else squares.sum(0)


def _link(jumps: Floats, flow: float) -> Floats:
    # Subnormal numbers are very slow, so no link is quite zero.
    np.minimum(jumps, np.full_like(jumps, 16), out=jumps)
    np.subtract(np.float32(np.log(flow)), jumps, out=jumps)
    return np.exp(jumps, out=jumps)


def _discriminants(patterns: Floats, targets: Floats) -> Floats:
    """The directions that part the classes, each with unit spread within a class."""
    spread = patterns.std(0) + 1e-4
    standard = (patterns - patterns.mean(0)) / spread
    counts = targets.sum(0, dtype=float) + 1e-6
    means = standard.T @ targets / counts
    between = (means * counts) @ means.T / len(patterns)
    within = standard.T @ standard / len(patterns) - between + _RIDGE * np.eye(len(spread))
    whitening = np.linalg.inv(np.linalg.cholesky(within))
    directions = np.linalg.svd(whitening @ means, full_matrices=False)[0][:, : len(counts) - 1]
    return (directions.T @ whitening / spread).astype(np.float32)
