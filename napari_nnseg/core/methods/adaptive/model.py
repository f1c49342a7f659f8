"""The default method, behind the method protocol."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ...blocks import Block, Context, Floats, Integers, TrainingSet
from ...method import Method, Progress, Report
from ...options import Options
from .log_odds import labels_at, likeliest, to_probabilities
from .stages import Stages
from .training import trained


@dataclass(frozen=True)
class Adaptive(Stages, Method):
    title = "Adaptive"
    summary = "Small networks on colour, shape and texture, at a scale chosen from your marks."
    uses_depth = True
    steady_scale = True

    @classmethod
    def training_context(cls, options: Options) -> Context:
        # The unmarked pixels this far around the marks are learned from too. Only wide means reach
        # further, and they are much the same without the rest.
        return Context(160, 32)

    @classmethod
    def fit(
        cls, data: TrainingSet, options: Options, rng: np.random.Generator, progress: Progress
    ) -> Self:
        return cls(**vars(trained(data, rng, progress)))

    def refit(
        self, data: TrainingSet, options: Options, rng: np.random.Generator, progress: Progress
    ) -> Self:
        return type(self)(**vars(trained(data, rng, progress, like=self)))

    def labels(self, block: Block) -> Integers:
        return labels_at(self.odds(block), block.inner)

    def classify(self, block: Block) -> tuple[Integers, Floats]:
        odds = self.odds(block).at(block.inner)
        return likeliest(odds), to_probabilities(odds)

    def report(self) -> Report:
        first, second, notes = self.pixel_stage, self.texture_stage, []
        if first and not first.extractor.filtered:
            notes.append("Colour alone tells the classes apart.")
        elif first:
            detail = ("full", "half", "a quarter of full")[min(first.extractor.level, 2)]
            notes.append(f"Outlines follow colour and shape at {detail} resolution.")
        if second:
            side = 1 << second.extractor.level
            notes.append(
                f"{len(self.broad)} classes are broad areas, told apart by the texture of "
                f"{side}-pixel cells."
            )
        if (first and first.extractor.centring) or (second and second.centring):
            notes.append(
                "The marked images differ, so each place is read against its surroundings."
            )
        return Report(tuple(notes), self.errors if len(self.errors) else None)
