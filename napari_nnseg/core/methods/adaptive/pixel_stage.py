"""The first stage: classes told apart by colour and its derivatives, with sharp boundaries."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from ...blocks import Block, Context, Crop, Floats
from ...features.pyramid import Level
from ...nn.network import Network
from .derivatives import DerivativeFeatures
from .diffusion import Diffusion
from .learning import Learner, TrainingRun, odds, probabilities
from .sampling import Examples, Places, thinned
from .textures import COARSE

_N_EXAMPLES = 4096
_STEPS = 150
_NOISE = 0.4
# Marks are few, so wide features can tell them apart by chance. Each octave is trusted less.
_TRUST_PER_OCTAVE = 0.7
_AUGMENTED_SHARE = 0.3
_RELIGHTING = 0.2
_DIFFUSION_STEPS = 8


class FirstPass(NamedTuple):
    """The probabilities that the first stage's network gives, before any smoothing."""

    examples: Examples
    #: (places, classes) at the examples.
    at_marks: Floats
    #: Places all over the crops, with the probabilities there as their targets.
    found: Examples
    #: Per crop, at one place in each coarse cell.
    grids: list[Floats]


@dataclass(frozen=True)
class PixelStage:
    extractor: DerivativeFeatures
    network: Network
    diffusion: Diffusion

    @classmethod
    def fit(
        cls, crops: Sequence[Crop], n_classes: int, run: TrainingRun, like: Self | None = None
    ) -> tuple[Self, FirstPass]:
        """With the features of the stage ``like``, if one is given."""
        rng, pixels = run.rng, [crop.pixels for crop in crops]
        areas = sum(np.bincount(crop.marked.classes, minlength=n_classes) for crop in crops)
        shares = np.maximum((areas / np.max(areas)) ** 0.5, 0.2)
        examples = Examples.marked(crops, shares, _N_EXAMPLES, rng)
        around = Places.anywhere(pixels, _N_EXAMPLES // 2, rng)
        extractor = like.extractor if like else DerivativeFeatures.fit(pixels, examples, around)
        grids = run.each(lambda crop: crop.features(extractor), crops)
        patterns, usual = (each.read(grids, extractor.level) for each in (examples.places, around))

        units, trust = min(8 * n_classes, 48), _TRUST_PER_OCTAVE ** extractor.octaves.clip(0)
        learner = Learner(np.vstack([usual, patterns[::2]]), units, n_classes, run, trust)
        augmented = _augmented(patterns, extractor.octaves, rng)
        network = learner.learn(augmented, examples.targets, _STEPS, _NOISE)

        step = 1 << (COARSE - extractor.level)
        first_pass = FirstPass(
            examples,
            probabilities(network, patterns.T).T,
            Examples(around, probabilities(network, usual.T).T),
            run.each(lambda grid: probabilities(network, thinned(grid, step, rng)), grids),
        )
        colours = [extractor.colours(grid) for grid in grids]
        guides = extractor.colours(patterns.T).T
        diffusion = Diffusion.fit(guides, examples.targets, colours, 1, _DIFFUSION_STEPS)
        return cls(extractor, _with_prior(network, first_pass), diffusion), first_pass

    @property
    def n_classes(self) -> int:
        return self.network.biases[-1].size + 1

    @property
    def context(self) -> Context:
        margin, alignment = self.extractor.context
        return Context(margin + (self.diffusion.steps << self.extractor.level), alignment)

    def odds(self, block: Block) -> Level:
        features = block.features(self.extractor)
        rough, colours = odds(self.network, features), self.extractor.colours(features)
        return Level(self.diffusion.applied(rough, colours), self.extractor.level)


def _augmented(patterns: Floats, octaves: Floats, rng: np.random.Generator) -> Floats:
    """Examples of what the marks seldom show, as (patterns, features).

    Some are brighter or dimmer, as other images are. Some keep their fine features and take their
    coarser ones partly from another example, as pixels beside a boundary do.
    """
    column = len(patterns), 1
    relit, moved = rng.random((2, *column)) < _AUGMENTED_SHARE
    patterns = patterns * (1 + _RELIGHTING * rng.standard_normal(column, np.float32) * relit)
    borrowed = rng.random(column, np.float32) * (moved & (octaves >= rng.integers(3, size=column)))
    return patterns + borrowed * (patterns[rng.permutation(len(patterns))] - patterns)


def _with_prior(network: Network, first_pass: FirstPass) -> Network:
    """Lean a little from the classes' shares of the marks to their shares of the crops."""
    found, marked = (
        each.targets.mean(0) + 1e-3 for each in (first_pass.found, first_pass.examples)
    )
    lean = 0.3 * np.log(found / marked)
    first, last = network.biases
    return replace(network, biases=(first, last + (lean[1:] - lean[0])[:, np.newaxis]))
