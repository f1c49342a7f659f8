"""The two stages together, behind the method protocol."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ...blocks import Block, Context, Floats, Integers, TrainingSet
from ...method import Method, Progress, Report
from ...options import Options
from ...scores import winners
from .choice import broad_classes
from .learning import TrainingRun, from_log_odds, likeliest
from .pixel_stage import PixelStage
from .texture_stage import TextureStage

# Up to this many marks are learned in the least number of steps.
_USUAL_MARKS = 24
# Labels come from strips of this many scores, so that many classes need no more memory.
_STRIP_SCORES = 1_048_576


@dataclass(frozen=True)
class Adaptive(Method):
    title = "Adaptive"
    summary = "Small networks on colour, shape and texture, at a scale chosen from your marks."
    uses_depth = True
    steady_scale = True
    training_pixels = 8_000_000

    #: None where every class is broad.
    pixel_stage: PixelStage | None
    #: None where none is.
    texture_stage: TextureStage | None
    #: The classes that `texture_stage` tells apart, from 0.
    broad: tuple[int, ...]
    #: As `TrainingRun.errors`.
    errors: Floats

    def __post_init__(self) -> None:
        if not (self.pixel_stage or self.texture_stage):
            raise ValueError("An adaptive model needs at least one of its two stages.")
        n_classes = self._stages[0].n_classes
        n_broad = self.texture_stage.n_classes if self.texture_stage else 0
        if len(self.broad) != n_broad or len(set(self.broad) & set(range(n_classes))) != n_broad:
            raise ValueError(f"{n_broad} of {n_classes} classes must be broad; got {self.broad}.")

    @classmethod
    def training_context(cls, options: Options) -> Context:
        # Wider than prediction needs: the unmarked pixels around the marks are learned from too.
        return Context(160, 32)

    @classmethod
    def fit(
        cls, data: TrainingSet, options: Options, rng: np.random.Generator, progress: Progress
    ) -> Self:
        run = _training_run(data, rng, progress)
        pixel_stage, first_pass = PixelStage.fit(data.crops, data.n_classes, run)
        broad = broad_classes(first_pass)
        texture_stage = TextureStage.fit(data.crops, broad, run, None) if broad.any() else None
        progress(1.0)
        numbers = tuple(np.flatnonzero(broad).tolist())
        errors = np.array(run.errors, np.float32)
        return cls(None if broad.all() else pixel_stage, texture_stage, numbers, errors)

    def refit(
        self, data: TrainingSet, options: Options, rng: np.random.Generator, progress: Progress
    ) -> Self:
        run, first, second = (
            _training_run(data, rng, progress),
            self.pixel_stage,
            self.texture_stage,
        )
        broad = np.isin(range(data.n_classes), self.broad)
        first = first and PixelStage.fit(data.crops, data.n_classes, run, first)[0]
        second = second and TextureStage.fit(data.crops, broad, run, second)
        return replace(self, pixel_stage=first, texture_stage=second)

    @property
    def context(self) -> Context:
        margins, alignments = zip(*(stage.context for stage in self._stages), strict=True)
        return Context(max(margins), max(alignments))

    @property
    def _stages(self) -> list[PixelStage | TextureStage]:
        return [stage for stage in (self.pixel_stage, self.texture_stage) if stage]

    def labels(self, block: Block) -> Integers:
        fields = [stage.odds(block) for stage in self._stages]
        (rows, columns), parts = block.inner, []
        height = max(_STRIP_SCORES // (len(fields[0].planes) * block.shape[1]), 16)
        for top in range(rows.start, rows.stop, height):
            odds = [each.at((slice(top, min(top + height, rows.stop)), columns)) for each in fields]
            parts.append(likeliest(*odds) if len(odds) == 1 else winners(self._joined(*odds)))
        return np.vstack(parts)

    def classify(self, block: Block) -> tuple[Integers, Floats]:
        odds = [stage.odds(block).at(block.inner) for stage in self._stages]
        if len(odds) == 1:
            return likeliest(*odds), from_log_odds(*odds)
        return winners(shares := self._joined(*odds)), shares

    def _joined(self, pixel_stage: Floats, texture_stage: Floats) -> Floats:
        """What the first stage leaves to the broad classes, the second shares out among them."""
        shares, broad = from_log_odds(pixel_stage), list(self.broad)
        shares[broad] = shares[broad].sum(0) * from_log_odds(texture_stage)
        return shares

    def report(self) -> Report:
        notes = []
        if self.pixel_stage:
            detail = "half" if self.pixel_stage.extractor.level else "full"
            notes.append(f"Outlines follow colour and shape at {detail} resolution.")
        if self.texture_stage:
            notes.append(f"{len(self.broad)} classes are broad areas, told apart by texture.")
        return Report(tuple(notes), self.errors)


def _training_run(data: TrainingSet, rng: np.random.Generator, progress: Progress) -> TrainingRun:
    n_marks = sum(int(crop.marked.groups.max()) + 1 for crop in data.crops)
    return TrainingRun(rng, progress, float(np.clip(np.sqrt(n_marks / _USUAL_MARKS), 1, 4)))
