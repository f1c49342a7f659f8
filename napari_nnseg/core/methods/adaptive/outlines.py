"""The first stage: classes told apart by colour and local shape, with sharp outlines."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from ...blocks import Context, Crop, Floats
from ...nn.network import Network
from .diffusion import Diffusion
from .grids import Field
from .learning import Learner, Session, odds, probabilities
from .sampling import Examples, Places, thinned
from .shapes import Shapes
from .textures import COARSE

_N_EXAMPLES = 4096
_STEPS = 150
_NOISE = 0.4
# Marks are few, so wide features can tell them apart by chance. Each octave is trusted less.
_TRUST_PER_OCTAVE = 0.7
_VARIED_SHARE = 0.3
_RELIGHTING = 0.2
_DIFFUSION_STEPS = 8


class Trial(NamedTuple):
    """The probabilities that the first stage's network gives, before any smoothing."""

    examples: Examples
    #: (places, classes) at the examples.
    at_marks: Floats
    #: Places all over the crops, with the probabilities there as their targets.
    found: Examples
    #: Per crop, at one place in each coarse cell.
    grids: list[Floats]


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

        units, trust = min(8 * n_classes, 48), _TRUST_PER_OCTAVE ** shapes.octaves.clip(0)
        learner = Learner(np.vstack([usual, patterns[::2]]), units, n_classes, session, trust)
        varied = _varied(patterns, shapes.octaves, rng)
        network = learner.learn(varied, examples.targets, _STEPS, _NOISE)

        step = 1 << (COARSE - shapes.level)
        trial = Trial(
            examples,
            probabilities(network, patterns.T).T,
            Examples(around, probabilities(network, usual.T).T),
            session.each(lambda grid: probabilities(network, thinned(grid, step, rng)), grids),
        )
        colours = [shapes.colours(grid) for grid in grids]
        guides = shapes.colours(patterns.T).T
        diffusion = Diffusion.fit(guides, examples.targets, colours, 1, _DIFFUSION_STEPS)
        return cls(shapes, _with_prior(network, trial), diffusion), trial

    @property
    def n_classes(self) -> int:
        return self.network.biases[-1].size + 1

    @property
    def context(self) -> Context:
        margin, alignment = self.shapes.context
        return Context(margin + (self.diffusion.steps << self.shapes.level), alignment)

    def odds(self, pixels: Floats) -> Field:
        features = self.shapes.features(pixels)
        smooth = self.diffusion.applied(odds(self.network, features), self.shapes.colours(features))
        return Field(smooth, self.shapes.level)


def _varied(patterns: Floats, octaves: Floats, rng: np.random.Generator) -> Floats:
    """Examples of what the marks seldom show, as (patterns, features).

    Some are brighter or dimmer, as other images are. Some keep their fine features and take their
    coarser ones partly from another example, as pixels beside a boundary do.
    """
    column = len(patterns), 1
    relit, moved = rng.random((2, *column)) < _VARIED_SHARE
    patterns = patterns * (1 + _RELIGHTING * rng.standard_normal(column, np.float32) * relit)
    borrowed = rng.random(column, np.float32) * (moved & (octaves >= rng.integers(3, size=column)))
    return patterns + borrowed * (patterns[rng.permutation(len(patterns))] - patterns)


def _with_prior(network: Network, trial: Trial) -> Network:
    """Lean a little from the classes' shares of the marks to their shares of the crops."""
    found, marked = (each.targets.mean(0) + 1e-3 for each in (trial.found, trial.examples))
    lean = 0.3 * np.log(found / marked)
    first, last = network.biases
    return replace(network, biases=(first, last + (lean[1:] - lean[0])[:, np.newaxis]))
