"""`adaptive` and a probe of pretrained features together, behind the method protocol."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ...blocks import Block, Context, Floats, Integers, TrainingSet, Window
from ...features.pyramid import Level
from ...features.tokens import TokenFeatures
from ...method import Method, NotKept, Progress, Report
from ...options import Options
from ...progress import part_of
from ..adaptive import Adaptive
from ..adaptive.exemplars import Exemplars
from ..adaptive.log_odds import labels_at, likeliest, to_probabilities
from .probe import RIM, Probe
from .training import BROAD_LEVEL, SIDE, Answered, fit_probe, planned

# The part of the progress that the probe takes.
_PROBING = 0.1, 0.95


@dataclass(frozen=True)
class Pretrained(Method):
    """Sharp features draw the outlines, and pretrained ones say which side is which.

    Attributes
    ----------
    sharp : Adaptive
        A whole model of its own.
    probe : Probe or None
        None where pretrained features would add nothing.
    exemplars : Exemplars or None
        Of the marks that the two together get wrong. With a probe, they replace ``sharp``'s.
    """

    title = "Pretrained"
    summary = "Adaptive joined to the features of DINOv2-small, a pretrained network of 88 MB."
    uses_depth = True
    steady_scale = True
    # Crops reach out to whole windows, so the same marks take more pixels than `adaptive`'s do.
    training_pixels = 48_000_000

    sharp: Adaptive
    probe: Probe | None
    exemplars: Exemplars | None

    def __post_init__(self) -> None:
        if probe := self.probe:
            stage = self.sharp.pixel_stage
            every = tuple(range(stage.n_classes)) if stage else ()
            if probe.classes != (self.sharp.broad or every):
                raise ValueError(f"A probe of the classes {probe.classes} does not fit the rest.")

    @classmethod
    def training_context(cls, options: Options) -> Context:
        return TokenFeatures.context(BROAD_LEVEL, SIDE, RIM)

    @classmethod
    def fit(
        cls, data: TrainingSet, options: Options, rng: np.random.Generator, progress: Progress
    ) -> Self:
        return cls._fit(data, options, rng, progress, None)

    def refit(
        self, data: TrainingSet, options: Options, rng: np.random.Generator, progress: Progress
    ) -> Self:
        return self._fit(data, options, rng, progress, self)

    @classmethod
    def _fit(
        cls,
        data: TrainingSet,
        options: Options,
        rng: np.random.Generator,
        progress: Progress,
        like: Self | None,
    ) -> Self:
        context = Adaptive.training_context(options)
        crops, parts = zip(*(crop.trimmed(context) for crop in data.crops), strict=True)
        near, fit = replace(data, crops=crops), like.sharp.refit if like else Adaptive.fit
        sharp = fit(near, options, rng, part_of(progress, 0, _PROBING[0]))
        alone = cls(sharp, None, None)
        odds = list(map(replace(sharp, exemplars=None).odds, crops))
        if (like and not like.probe) or not (plan := planned(near, sharp.broad, odds, rng)):
            progress(1.0)
            return alone
        if like and like.probe:
            plan = plan._replace(features=like.probe.features)
        answers = list(map(Answered, data.crops, parts, odds))
        try:
            probe, windows = fit_probe(data, answers, plan, part_of(progress, *_PROBING))
        except NotKept as missing:
            missing.stand_in = alone
            raise
        exemplars = None
        if probe and sharp.pixel_stage and not like:
            extractor = sharp.pixel_stage.extractor
            pairs = zip(answers, windows, strict=True)
            odds = [probe.joined(a.odds, a.part, a.crop, found) for a, found in pairs]
            grids = [crop.features(extractor) for crop in crops]
            exemplars = Exemplars.fit(crops, grids, odds, extractor.coarse)
        progress(1.0)
        return cls(sharp, probe, exemplars)

    @property
    def needed_weights(self) -> str | None:
        return self.probe.features.encoder.weights if self.probe else None

    def without_weights(self) -> Self:
        return replace(self, probe=None, exemplars=None)

    @property
    def context(self) -> Context:
        if not self.probe:
            return self.sharp.context
        return Context(*map(max, self._sharp_context(self.probe), self.probe.context))

    def _sharp_context(self, probe: Probe) -> Context:
        """The probe also reads the sharp features' answers in the cells around."""
        margin, alignment = replace(self.sharp, exemplars=self.exemplars).context
        cell = 1 << probe.features.level
        return Context(margin + RIM * cell, max(alignment, cell))

    def labels(self, block: Block) -> Integers:
        return labels_at(*self._odds(block))

    def classify(self, block: Block) -> tuple[Integers, Floats]:
        level, inner = self._odds(block)
        odds = level.at(inner)
        return likeliest(odds), to_probabilities(odds)

    def _odds(self, block: Block) -> tuple[Level, Window]:
        """Log odds, and where the block's inner pixels lie on them."""
        if not self.probe:
            return self.sharp.odds(block), block.inner
        near, part = block.trimmed(self._sharp_context(self.probe))
        odds = self.probe.joined(replace(self.sharp, exemplars=None).odds(near), part, block)
        if self.exemplars and self.sharp.pixel_stage:
            self.exemplars.applied(odds.planes, near.features(self.sharp.pixel_stage.extractor))
        return odds, near.inner

    def report(self) -> Report:
        report, probe = self.sharp.report(), self.probe
        if not probe:
            note = "Pretrained features would add nothing to these marks, so they are not used."
            return replace(report, notes=(*report.notes, note))
        note = f"Pretrained features describe {1 << probe.features.level}-pixel cells."
        table = {
            "class": [number + 1 for number in probe.classes],
            "held-out skill": probe.skill.astype(float).round(2).tolist(),
            "trust": probe.trust.astype(float).round(1).tolist(),
        }
        return replace(report, notes=(*report.notes, note), table=table)
