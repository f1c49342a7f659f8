"""The first stage: classes told apart by colour and local shape, with sharp outlines."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from ..blocks import Block, Context, Crop, Floats
from ..network import Network
from .diffusion import Diffusion
from .grids import doubled
from .learning import Learner, Session, odds, probabilities
from .sampling import Examples, Places
from .shapes import Shapes

_N_EXAMPLES = 4096
_STEPS = 100
_NOISE = 0.45
# Marks are few, so wide features can tell them apart by chance. Each octave is trusted less.
_TRUST_PER_OCTAVE = 0.7
# This share of the examples is made brighter or dimmer by about this much, as other images are.
_RELIT, _RELIGHTING = 0.3, 0.2
_DIFFUSION_STEPS = 8


class Trial(NamedTuple):
    """How the first stage's network sees the crops."""

    #: Per crop, its probabilities before any smoothing.
    chances: list[Floats]
    level: int
    examples: Examples
    around: Places


@dataclass(frozen=True)
class Outlines:
    shapes: Shapes
    network: Network
    diffusion: Diffusion

    @classmethod
    def fit(cls, crops: Sequence[Crop], n_classes: int, session: Session) -> tuple[Self, Trial]:
        rng, pixels = session.rng, [crop.pixels for crop in crops]
        areas = sum(np.bincount(crop.marked.classes, minlength=n_classes) for crop in crops)
        shares = np.maximum((areas / np.max(areas)) ** 0.5, 0.2)
        examples = Examples.marked(crops, shares, _N_EXAMPLES, rng)
        around = Places.anywhere(pixels, _N_EXAMPLES // 2, rng)
        shapes = Shapes.fit(pixels, examples, around)
        grids = session.each(shapes.features, pixels)
        patterns, usual = (each.read(grids, shapes.level) for each in (examples.places, around))

        units, trust = min(8 * n_classes, 48), _TRUST_PER_OCTAVE**shapes.octaves
        learner = Learner(np.vstack([usual, patterns[::2]]), units, n_classes, session, trust)
        relit = rng.random(_N_EXAMPLES) < _RELIT
        gains = 1 + _RELIGHTING * rng.standard_normal(_N_EXAMPLES, np.float32) * relit
        network = learner.learn(patterns * gains[:, np.newaxis], examples.targets, _STEPS, _NOISE)

        found = session.each(partial(probabilities, network), grids)
        network = _with_prior(network, around.read(found, shapes.level), examples.targets)
        colours = [shapes.colours(grid) for grid in grids]
        guides = shapes.colours(patterns.T).T
        diffusion = Diffusion.fit(guides, examples.targets, colours, 1, _DIFFUSION_STEPS)
        return cls(shapes, network, diffusion), Trial(found, shapes.level, examples, around)

    @property
    def context(self) -> Context:
        margin, alignment = self.shapes.context
        return Context(margin + (self.diffusion.steps << self.shapes.level), alignment)

    def odds(self, block: Block) -> Floats:
        features = self.shapes.features(block.pixels)
        smooth = self.diffusion.applied(odds(self.network, features), self.shapes.colours(features))
        return doubled(smooth, self.shapes.level)[:, *block.inner]


def _with_prior(network: Network, found: Floats, targets: Floats) -> Network:
    """Lean a little from the classes' shares of the marks to their shares of the crops."""
    lean = 0.3 * np.log((found.mean(0) + 1e-3) / (targets.mean(0) + 1e-3))
    first, last = network.biases
    return replace(network, biases=(first, last + (lean[1:] - lean[0])[:, np.newaxis]))
