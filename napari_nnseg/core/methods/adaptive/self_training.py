"""Self-training: pseudo-labels for unmarked cells, so that they can be learned from too."""

from collections.abc import Sequence

import numpy as np

from ...blocks import Floats
from ...features.pyramid import blurred, mixed, pooled
from ...scores import softmax, winners
from .diffusion import Conductance, Diffusion
from .learning import TrainingRun, least_squares, unit_gain
from .sampling import Examples, Places, drawn

# At 1 every class would be drawn equally often, however little of the crops it covers.
_BALANCE = 0.8
# Probabilities to this power are nearly hard labels, except where two classes are close.
_SHARPENING = 6
_ROUNDS = 3
# This share of the examples are marked pixels.
_MARKED_SHARE = 0.3
# The ridge per standardised feature, on the marks alone and then with pseudo-labels.
_RIDGES = 2e-3, 1e-4
# From least squares' answers, which run from 0 to 1, to scores.
_TEMPERATURE = 8.0
# How much the first stage's scores count in the first round, and in the later ones.
_HINT_WEIGHTS = 0.7, 0.3
# Between these two values of `_breadth`, marks come to spread for more steps and over more edges.
_BREADTHS = 0.55, 0.7
_PROPAGATION_STEPS = 25, 100
_EDGE_SENSITIVITY = 2.0, 1.4


def self_trained(
    coarse: Sequence[Floats],
    hints: Sequence[Floats],
    level: int,
    marked: Examples,
    around: Places,
    run: TrainingRun,
) -> list[Floats]:
    """Each crop's probabilities, after least squares and diffusion have taught each other.

    Parameters
    ----------
    coarse : list of ndarray of shape (features, rows, columns)
        Per crop, on ``level``. The first half are a cell's own, and the rest its surroundings'.
    hints : list of ndarray of shape (classes, rows, columns)
        The first stage's scores: a second view, from other features.
    """
    n_own = len(coarse[0]) // 2
    own = [each[:n_own] for each in coarse]
    usual, known = around.read(coarse, level), marked.places.read(coarse, level)
    gain = unit_gain(np.vstack([usual, known[::8]]))

    def guessed(
        patterns: Floats, targets: Floats, grids: Sequence[Floats], at: int
    ) -> list[Floats]:
        matrix, biases = least_squares(patterns, targets, gain[: len(grids[0])], _RIDGES[at])
        scores = (_TEMPERATURE * (mixed(matrix, each) + biases[:, None, None]) for each in grids)
        pairs = zip(scores, hints, strict=True)
        return run.each(lambda p: softmax((p[0] + _HINT_WEIGHTS[at] * p[1]).clip(-20, 20)), pairs)

    # Surroundings would tell the few marks apart by chance, so the first guess does without.
    found = guessed(known[:, :n_own], marked.targets, own, 0)
    ranges, width = (_PROPAGATION_STEPS, _EDGE_SENSITIVITY), _breadth(found)
    steps, sensitivity = (np.interp(width, _BREADTHS, each) for each in ranges)
    targets = around.read(found, level)
    diffusion = Diffusion.fit(usual[:, :n_own], targets, own, sensitivity, int(steps))
    conductance = run.each(diffusion.conductance, own)
    for round_ in range(_ROUNDS):
        if round_:
            found = guessed(*with_marks(found, coarse, level, marked, run.rng), coarse, 1)
        for crop, each in enumerate(conductance):
            run.tick()
            found[crop] = _propagated(found[crop], each, diffusion.steps, marked, crop, level)
    return found


def with_marks(
    found: Sequence[Floats],
    grids: Sequence[Floats],
    level: int,
    marked: Examples,
    rng: np.random.Generator,
) -> tuple[Floats, Floats]:
    """Patterns and targets, as many as ``marked`` has: some of its own, and pseudo-labels."""
    count = len(marked.targets)
    chosen = drawn(np.ones(count), int(_MARKED_SHARE * count), rng)
    known = Examples(Places(*(each[chosen] for each in marked.places)), marked.targets[chosen])
    parts = known, _pseudo_labels(found, level, count - len(chosen), rng)
    return np.vstack([each.places.read(grids, level) for each in parts]), np.vstack(
        [each.targets for each in parts]
    )


def _breadth(found: Sequence[Floats]) -> float:
    """The share of the classes' pattern that outlasts a wide blur: near 1 for wide areas."""
    near = [blurred(pooled(each)) for each in found]
    far = [blurred(blurred(pooled(each))) for each in near]
    before, after = (
        np.average([each.var((1, 2)).sum() for each in grids], weights=[each.size for each in near])
        for grids in (near, far)
    )
    return float(after / (before + 1e-9))


def _propagated(
    found: Floats, conductance: Conductance, steps: int, marked: Examples, crop: int, level: int
) -> Floats:
    """A crop's probabilities after its marks, held fixed, have spread as far as edges let them."""
    here = marked.places.crops == crop
    cells = (marked.places.rows[here] >> level) * found.shape[2]
    cells, members = np.unique(cells + (marked.places.columns[here] >> level), return_inverse=True)
    votes = np.array([np.bincount(members, each) for each in marked.targets[here].T])
    found.reshape(len(found), -1)[:, cells] = votes / votes.sum(0)
    return conductance.spread(found, steps, cells)


def _pseudo_labels(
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
