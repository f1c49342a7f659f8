"""The first stage: classes told apart by colour and its derivatives, with sharp boundaries."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ...blocks import Context, Floats, TrainingSet
from ...features.pyramid import Level
from ...nn.network import Network
from ...scores import one_hot, winners
from .augmentation import augmented
from .derivatives import DerivativeFeatures
from .diffusion import Diffusion
from .drift import Drift
from .learning import TrainingRun, learned, least_squares, linear_discriminant, unit_gain
from .log_odds import bounded, log_odds, to_probabilities
from .sampling import Examples, Places

# Units per class and steps. Fewer do where a linear rule has under this share of each class wrong.
_SIZE, _EASY_SIZE, _EASY_ERROR = (8, 130), (4, 80), 0.06
_NOISE = 0.3
# Marks are few, so wide features can tell them apart by chance. Each octave is trusted less.
_TRUST_PER_OCTAVE = 0.7
_DIFFUSION_STEPS, _EDGE_SENSITIVITY = 8, 2.5
# Log odds are kept within this of the likeliest class's.
_LIMIT = 5.0
# Priors lean by this power towards the classes' shares of the crops, taken as at least this much
# of the commonest's.
_LEAN, _LEAST_FOUND = 0.4, 0.2


@dataclass(frozen=True)
class PixelStage:
    extractor: DerivativeFeatures
    network: Network
    diffusion: Diffusion
    #: No class's log odds are further than this behind the likeliest's.
    limit: float | None = None

    @classmethod
    def fit(
        cls,
        data: TrainingSet,
        extractor: DerivativeFeatures,
        grids: list[Floats],
        halves: list[Floats],
        examples: Examples,
        around: Places,
        drift: Drift,
        run: TrainingRun,
    ) -> Self:
        """``grids`` has each crop's features, and ``halves`` any of it at half its size."""
        patterns, usual = (each.read(grids, extractor.level) for each in (examples.places, around))
        if extractor.filtered:
            pixels = [crop.pixels for crop in data.crops]
            varied, targets = augmented(
                patterns, examples, pixels, halves, extractor, drift, run.rng
            )
            # A rare class may be missing from the usual places, and must not be off their scale.
            gain = unit_gain(np.vstack([usual, varied[::2]]))
            gain *= _TRUST_PER_OCTAVE ** extractor.octaves.clip(0)
            size = _EASY_SIZE if _is_easy(varied, targets, gain) else _SIZE
            network = learned(varied, targets, gain, run, *size, _NOISE * drift.strength)
            network = _with_prior(network, usual)
        else:
            network = linear_discriminant(patterns, examples.targets)
        guides, colours = extractor.colours(patterns.T).T, list(map(extractor.colours, grids))
        diffusion = Diffusion.fit(
            guides, examples.targets, colours, _EDGE_SENSITIVITY, _DIFFUSION_STEPS
        )
        return cls(extractor, network, diffusion, _LIMIT)

    def halved(self) -> Self:
        """At half the resolution, which the network has learned too, for a quarter of the work."""
        diffusion = replace(self.diffusion, steps=self.diffusion.steps // 2)
        return replace(self, extractor=self.extractor.halved(), diffusion=diffusion)

    @property
    def n_classes(self) -> int:
        return self.network.biases[-1].size + 1

    @property
    def context(self) -> Context:
        margin, alignment = self.extractor.context
        return Context(margin + (self.diffusion.steps << self.extractor.level), alignment)

    def odds(self, features: Floats, rough: Floats | None = None) -> Level:
        """The network's log odds, diffused. If they are given as ``rough``, that is overwritten."""
        rough = log_odds(self.network, features) if rough is None else rough
        smooth = self.diffusion.applied(rough, self.extractor.colours(features))
        return Level(bounded(smooth, self.limit) if self.limit else smooth, self.extractor.level)


def _is_easy(patterns: Floats, targets: Floats, gain: Floats) -> bool:
    matrix, biases = least_squares(patterns, targets, gain, 1e-3)
    found = one_hot(winners(matrix @ patterns.T + biases[:, np.newaxis]), len(biases))
    return bool(np.all(np.vecdot(found, targets.T) > (1 - _EASY_ERROR) * targets.sum(0)))


def _with_prior(network: Network, usual: Floats) -> Network:
    found = to_probabilities(log_odds(network, usual.T)).mean(1)
    lean = _LEAN * np.log(np.maximum(found / found.max(), _LEAST_FOUND))
    first, last = network.biases
    return replace(network, biases=(first, last + (lean[1:] - lean[0])[:, np.newaxis]))
