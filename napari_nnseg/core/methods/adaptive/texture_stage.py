"""The second stage: broad classes told apart by texture, learned from around the marks too."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ...blocks import Context, Crop, Floats
from ...features.pyramid import Level, aligned, doubled, pooled
from ...nn.network import Network
from .diffusion import Diffusion
from .drift import Drift
from .learning import TrainingRun, learned, unit_gain
from .log_odds import from_probabilities, log_odds, to_probabilities, with_first
from .normalisation import Centring
from .sampling import Examples, Places
from .self_training import self_trained, with_marks
from .textures import FINE, Cells, TextureFeatures

# Units per class, steps for two classes, and noise.
_WIDE, _LOCAL = (8, 90, 0.4), (8, 40, 0.27)
_FLOORS = 1e-4, 5e-3
_DIFFUSION_STEPS, _EDGE_SENSITIVITY = 8, 1.2


@dataclass(frozen=True)
class TextureStage:
    extractor: TextureFeatures
    #: Reads coarse cells and their surroundings: sure of the class, and vague about the boundary.
    wide: Network
    #: Reads fine cells alone, and places the boundary. None where images differ too much for it.
    local: Network | None
    #: The least probability that each of the two can give, and so how far it can overrule.
    floors: tuple[float, float]
    diffusion: Diffusion
    #: Of the coarse cells, whose level counts as the centring's base.
    centring: Centring | None = None

    @classmethod
    def fit(
        cls,
        crops: Sequence[Crop],
        extractor: TextureFeatures,
        cells: Sequence[Cells],
        first_odds: Sequence[Level],
        marked: Examples,
        around: Places,
        drift: Drift,
        run: TrainingRun,
    ) -> Self:
        """For each crop, ``cells`` has its features and ``first_odds`` the first stage's answer."""
        level, rng = extractor.level, run.rng
        own = marked.places.read([each.own for each in cells], level + 1)
        centring = Centring.fit(crops, marked, own)
        fine, coarse = [each.fine for each in cells], [each.centred(centring) for each in cells]
        hints = [_scores_on(*pair, level + 1) for pair in zip(coarse, first_odds, strict=True)]
        found = self_trained(coarse, hints, level + 1, marked, around, run)

        def taught(examples: tuple[Floats, Floats], size: tuple[int, int, float]) -> Network:
            (patterns, targets), (units, steps, noise) = (
                (np.tile(e, (2, 1)) for e in examples),
                size,
            )
            drifted = extractor.drifted(patterns, drift.draw(len(patterns), rng), centring)
            steps = round(steps * min(np.sqrt(targets.shape[1] / 2), 2))
            return learned(drifted, targets, unit_gain(drifted), run, units, steps, noise)

        wide = taught(with_marks(found, coarse, level + 1, marked, rng), _WIDE)
        examples = with_marks(list(map(doubled, found)), fine, level, marked, rng)
        local = None if centring else taught(examples, _LOCAL)
        diffusion = Diffusion.fit(*examples, fine, _EDGE_SENSITIVITY, _DIFFUSION_STEPS)
        return cls(extractor, wide, local, _FLOORS, diffusion, centring)

    @property
    def n_classes(self) -> int:
        return self.wide.biases[-1].size + 1

    @property
    def context(self) -> Context:
        margin, alignment = self.extractor.context
        if self.centring:
            more, alignment = (n << (self.extractor.level - FINE) for n in self.centring.context)
            margin += more
        return Context(margin + (self.diffusion.steps << self.extractor.level), alignment)

    def odds(self, cells: Cells) -> Level:
        """The log odds among the broad classes."""
        votes = doubled(to_probabilities(log_odds(self.wide, cells.centred(self.centring))))
        votes += self.floors[0]
        if self.local:
            votes *= to_probabilities(log_odds(self.local, cells.fine)) + self.floors[1]
        smooth = self.diffusion.applied(from_probabilities(votes), cells.fine)
        return Level(smooth, self.extractor.level)


def _scores_on(grid: Floats, odds: Level, level: int) -> Floats:
    """Each class's score on a coarser grid, which may reach further past the image's end."""
    times, (height, width) = level - odds.level, grid.shape[1:]
    means = pooled(aligned(odds.planes, 1 << times), times)[:, :height, :width]
    missing = (0, 0), (0, height - means.shape[1]), (0, width - means.shape[2])
    return with_first(np.pad(means, missing, "symmetric"))
