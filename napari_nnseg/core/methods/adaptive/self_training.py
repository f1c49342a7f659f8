"""Self-training: pseudo-labels for unmarked cells, so that they can be learned from too."""

from collections.abc import Sequence

import numpy as np

from ...blocks import Floats
from ...features.pyramid import blurred, pooled
from ...scores import winners
from .diffusion import Conductance
from .sampling import Examples, Places, drawn
from .textures import COARSE

# At 1 every class would be drawn equally often, however little of the crops it covers.
_BALANCE = 0.8
# Probabilities to this power are nearly hard labels, except where two classes are close.
_SHARPENING = 6


def breadth(found: Sequence[Floats]) -> float:
    """The share of the classes' pattern that outlasts a wide blur: near 1 for wide areas."""
    near = [blurred(pooled(each)) for each in found]
    far = [blurred(blurred(pooled(each))) for each in near]
    before, after = (
        np.average([each.var((1, 2)).sum() for each in grids], weights=[each.size for each in near])
        for grids in (near, far)
    )
    return float(after / (before + 1e-9))


def propagated(
    found: Floats, conductance: Conductance, steps: int, marked: Examples, crop: int
) -> Floats:
    """A crop's probabilities after its marks, held fixed, have spread as far as edges let them."""
    here = marked.places.crops == crop
    cells = (marked.places.rows[here] >> COARSE) * found.shape[2]
    cells, members = np.unique(cells + (marked.places.columns[here] >> COARSE), return_inverse=True)
    votes = np.array([np.bincount(members, each) for each in marked.targets[here].T])
    found.reshape(len(found), -1)[:, cells] = votes / votes.sum(0)
    return conductance.spread(found, steps, cells)


def pseudo_labels(
    found: Sequence[Floats], level: int, count: int, rng: np.random.Generator
) -> Examples:
    """Cells to learn from: mostly the clear ones, and those of rare classes."""
    shares = np.hstack([each.reshape(len(each), -1) for each in found])
    classes = winners(shares) - 1
    weights = shares.max(0) - 1 / len(shares) + 1e-3
    weights = weights * ((np.bincount(classes, weights) + 1e-9) ** -_BALANCE)[classes]
    cells = drawn(weights, count, rng)
    targets = np.maximum(shares[:, cells].T, 1e-3) ** _SHARPENING
    return Examples(Places.of_cells(cells, found, level), targets / targets.sum(1, keepdims=True))
