"""The second stage: broad classes told apart by texture, learned from around the marks too."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ...blocks import Block, Context, Crop, Floats
from ...features.pyramid import Level, doubled
from ...nn.network import Network
from .diffusion import Diffusion
from .learning import Learner, TrainingRun, probabilities
from .sampling import Examples, Places
from .self_training import breadth, propagated, pseudo_labels
from .textures import COARSE, FINE, Cells, TextureFeatures

_N_EXAMPLES = 2048
_UNITS = 24
_STEPS = 55
_NOISE = 0.8
_ROUNDS = 3
# Contrast differs between images by about this share.
_CONTRAST = 0.15
_MARKED_SHARE = 0.3
# Between these two values of `breadth`, marks come to spread for more steps and over more edges.
_BREADTHS = 0.55, 0.7
_PROPAGATION_STEPS = 25, 70
_EDGE_SENSITIVITY = 2.0, 1.4
_DIFFUSION_STEPS = 10


@dataclass(frozen=True)
class TextureStage:
    extractor: TextureFeatures
    #: Reads coarse cells and their surroundings: sure of the class, and vague about the boundary.
    wide: Network
    #: Reads fine cells alone, and places the boundary.
    local: Network
    #: The least probability that each of the two can give, and so how far it can overrule.
    floors: tuple[float, float]
    diffusion: Diffusion

    @classmethod
    def fit(
        cls, crops: Sequence[Crop], wanted: NDArray[np.bool_], run: TrainingRun, like: Self | None
    ) -> Self:
        """Learn the ``wanted`` classes; with the features of the stage ``like``, if given."""
        rng, pixels = run.rng, [crop.pixels for crop in crops]
        marked = Examples.marked(crops, wanted.astype(float), _N_EXAMPLES, rng)
        around = Places.anywhere(pixels, _N_EXAMPLES // 2, rng)
        colours = around.read(pixels), marked.places.read(pixels)
        extractor = like.extractor if like else TextureFeatures.fit(*colours, marked)
        cells = run.each(lambda crop: crop.features(extractor), crops)
        wide, found = _self_trained(cells, extractor.of_contrast, marked, around, run)

        fine = [each.fine for each in cells]
        pseudo = pseudo_labels([doubled(each) for each in found], FINE, _N_EXAMPLES, rng)
        patterns = pseudo.places.read(fine, FINE)
        learner = Learner(patterns, _UNITS, len(found[0]), run)
        local = learner.learn(patterns, pseudo.targets, _STEPS, _NOISE / 3)
        diffusion = Diffusion.fit(patterns, pseudo.targets, fine, 1.2, _DIFFUSION_STEPS)
        return cls(extractor, wide, local, (1e-4, 5e-3), diffusion)

    @property
    def n_classes(self) -> int:
        return self.local.biases[-1].size + 1

    @property
    def context(self) -> Context:
        margin, alignment = self.extractor.context
        return Context(margin + (self.diffusion.steps << self.extractor.level), alignment)

    def odds(self, block: Block) -> Level:
        fine, coarse = block.features(self.extractor)
        votes = doubled(probabilities(self.wide, coarse)), probabilities(self.local, fine)
        scores = np.log((votes[0] + self.floors[0]) * (votes[1] + self.floors[1]))
        smooth = self.diffusion.applied(scores[1:] - scores[0], fine)
        return Level(smooth, self.extractor.level)


def _self_trained(
    cells: Sequence[Cells],
    of_contrast: NDArray[np.bool_],
    marked: Examples,
    around: Places,
    run: TrainingRun,
) -> tuple[Network, list[Floats]]:
    """The wide network, and the probabilities that it last learned from."""
    coarse, own = [each.coarse for each in cells], [each.own for each in cells]
    usual, known = around.read(coarse, COARSE), marked.places.read(coarse, COARSE)
    n_own, n_classes = len(own[0]), marked.targets.shape[1]

    # A rare class may be missing from the usual cells, and must not be off their scale.
    either = np.vstack([usual, known[::8]])
    # Surroundings would tell the few marks apart by chance, so the first guess does without.
    learner = Learner(either[:, :n_own], _UNITS, n_classes, run)
    network, seen = learner.learn(known[:, :n_own], marked.targets, _STEPS, _NOISE), own
    learner = Learner(either, _UNITS, n_classes, run)
    for round_ in range(_ROUNDS):
        found = run.each(partial(probabilities, network), seen)
        if not round_:
            ranges, width = (_PROPAGATION_STEPS, _EDGE_SENSITIVITY), breadth(found)
            steps, sensitivity = (np.interp(width, _BREADTHS, each) for each in ranges)
            targets = around.read(found, COARSE)
            diffusion = Diffusion.fit(usual[:, :n_own], targets, own, sensitivity, int(steps))
            conductance = run.each(diffusion.conductance, own)
        for crop, each in enumerate(conductance):
            run.tick()
            found[crop] = propagated(found[crop], each, diffusion.steps, marked, crop)
        pseudo = pseudo_labels(found, COARSE, _N_EXAMPLES, run.rng)
        is_marked = run.rng.random((_N_EXAMPLES, 1)) < _MARKED_SHARE
        patterns = np.where(is_marked, known, pseudo.places.read(coarse, COARSE))
        contrasts = _CONTRAST * run.rng.standard_normal(is_marked.shape, np.float32)
        patterns += contrasts * of_contrast
        targets = np.where(is_marked, marked.targets, pseudo.targets)
        network, seen = learner.learn(patterns, targets, _STEPS, _NOISE), coarse
    return network, found
