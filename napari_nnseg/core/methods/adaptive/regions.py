"""The second stage: broad classes told apart by texture, learned from around the marks too."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ...blocks import Context, Crop, Floats
from ...nn.network import Network
from .diffusion import Diffusion
from .grids import Field, doubled
from .guessing import breadth, confident, grown
from .learning import Learner, Session, probabilities
from .sampling import Examples, Places
from .textures import COARSE, FINE, Cells, Textures

_N_EXAMPLES = 2048
_UNITS = 24
_STEPS = 55
_NOISE = 0.8
_ROUNDS = 3
# Contrast differs between images by about this share.
_CONTRAST = 0.15
_MARKED_SHARE = 0.3
# By `breadth`: among wide regions the marks spread for more steps, and across stronger edges.
_REACH = (0.55, 0.7), (25, 70)
_FIRMNESS = (0.55, 0.7), (2.0, 1.4)
_DIFFUSION_STEPS = 10


@dataclass(frozen=True)
class Regions:
    textures: Textures
    #: Reads coarse cells and their surroundings: sure of the class, and vague about the boundary.
    wide: Network
    #: Reads fine cells alone, and places the boundary.
    local: Network
    #: The least probability that each of the two can give, and so how far it can overrule.
    floors: tuple[float, float]
    diffusion: Diffusion

    @classmethod
    def fit(cls, crops: Sequence[Crop], wanted: NDArray[np.bool_], session: Session) -> Self:
        """Learn the ``wanted`` classes."""
        rng, pixels = session.rng, [crop.pixels for crop in crops]
        marked = Examples.marked(crops, wanted.astype(float), _N_EXAMPLES, rng)
        around = Places.anywhere(pixels, _N_EXAMPLES // 2, rng)
        textures = Textures.fit(around.read(pixels), marked.places.read(pixels), marked)
        cells = session.each(textures.features, pixels)
        wide, found = _self_taught(cells, textures.of_contrast, marked, around, session)

        fine = [each.fine for each in cells]
        guessed = confident([doubled(each) for each in found], FINE, _N_EXAMPLES, rng)
        patterns = guessed.places.read(fine, FINE)
        learner = Learner(patterns, _UNITS, len(found[0]), session)
        local = learner.learn(patterns, guessed.targets, _STEPS, _NOISE / 3)
        diffusion = Diffusion.fit(patterns, guessed.targets, fine, 1.2, _DIFFUSION_STEPS)
        return cls(textures, wide, local, (1e-4, 5e-3), diffusion)

    @property
    def n_classes(self) -> int:
        return self.local.biases[-1].size + 1

    @property
    def context(self) -> Context:
        margin, alignment = self.textures.context
        return Context(margin + (self.diffusion.steps << FINE), alignment)

    def odds(self, pixels: Floats) -> Field:
        fine, coarse = self.textures.features(pixels)
        votes = doubled(probabilities(self.wide, coarse)), probabilities(self.local, fine)
        scores = np.log((votes[0] + self.floors[0]) * (votes[1] + self.floors[1]))
        smooth = self.diffusion.applied(scores[1:] - scores[0], fine)
        return Field(smooth, FINE)


def _self_taught(
    cells: Sequence[Cells],
    of_contrast: NDArray[np.bool_],
    marked: Examples,
    around: Places,
    session: Session,
) -> tuple[Network, list[Floats]]:
    """The wide network, and the probabilities that it last learned from."""
    coarse, own = [each.coarse for each in cells], [each.own for each in cells]
    usual, known = around.read(coarse, COARSE), marked.places.read(coarse, COARSE)
    n_own, n_classes = len(own[0]), marked.targets.shape[1]

    # A rare class may be missing from the usual cells, and must not be off their scale.
    either = np.vstack([usual, known[::8]])
    # Surroundings would tell the few marks apart by chance, so the first guess does without.
    learner = Learner(either[:, :n_own], _UNITS, n_classes, session)
    network, seen = learner.learn(known[:, :n_own], marked.targets, _STEPS, _NOISE), own
    learner = Learner(either, _UNITS, n_classes, session)
    for round_ in range(_ROUNDS):
        found = session.each(partial(probabilities, network), seen)
        if not round_:
            steps, firmness = (np.interp(breadth(found), *each) for each in (_REACH, _FIRMNESS))
            targets = around.read(found, COARSE)
            diffusion = Diffusion.fit(usual[:, :n_own], targets, own, firmness, int(steps))
            links = session.each(diffusion.links, own)
        for crop, each in enumerate(links):
            session.tick()
            found[crop] = grown(found[crop], each, diffusion.steps, marked, crop)
        guessed = confident(found, COARSE, _N_EXAMPLES, session.rng)
        is_marked = session.rng.random((_N_EXAMPLES, 1)) < _MARKED_SHARE
        patterns = np.where(is_marked, known, guessed.places.read(coarse, COARSE))
        contrasts = _CONTRAST * session.rng.standard_normal(is_marked.shape, np.float32)
        patterns += contrasts * of_contrast
        targets = np.where(is_marked, marked.targets, guessed.targets)
        network, seen = learner.learn(patterns, targets, _STEPS, _NOISE), coarse
    return network, found
