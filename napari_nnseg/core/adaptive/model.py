"""The two stages together, behind the method protocol."""

from dataclasses import dataclass
from itertools import count
from typing import Any, Self

import numpy as np

from ..blocks import Block, Context, Floats, Integers, TrainingSet
from ..method import Method, Progress, Report
from ..scores import winners
from .choice import broad_classes
from .learning import Session, chances
from .outlines import Outlines
from .regions import Regions

# Up to this many marks are learned in the least number of steps, about `_USUAL_TICKS`.
_USUAL_MARKS = 24
_USUAL_TICKS = 420


@dataclass(frozen=True)
class Adaptive(Method):
    title = "Adaptive"
    summary = "Small networks on colour, shape and texture, at a scale chosen from your marks."
    uses_depth = True
    training_pixels = 8_000_000

    #: None where every class is broad.
    outlines: Outlines | None
    #: None where none is.
    regions: Regions | None
    #: The classes that `regions` tells apart, from 0.
    broad: tuple[int, ...]

    def __post_init__(self) -> None:
        if not (self.outlines or self.regions):
            raise ValueError("An adaptive model needs outlines or regions; this one has neither.")

    @classmethod
    def training_context(cls, options: Any) -> Context:
        # Wider than prediction needs: the unmarked pixels around the marks are learned from too.
        return Context(160, 32)

    @classmethod
    def fit(
        cls, data: TrainingSet, options: Any, rng: np.random.Generator, progress: Progress
    ) -> Self:
        n_marks = sum(int(crop.marked.groups.max()) + 1 for crop in data.crops)
        effort, ticks = float(np.clip(np.sqrt(n_marks / _USUAL_MARKS), 1, 4)), count()
        session = Session(
            rng, lambda: progress(min(next(ticks) / (_USUAL_TICKS * effort), 0.99)), effort
        )
        outlines, trial = Outlines.fit(data.crops, data.n_classes, session)
        broad = broad_classes(trial)
        regions = Regions.fit(data.crops, broad, session) if broad.any() else None
        progress(1.0)
        return cls(
            None if broad.all() else outlines, regions, tuple(np.flatnonzero(broad).tolist())
        )

    @property
    def context(self) -> Context:
        margins, alignments = zip(*(stage.context for stage in self._stages), strict=True)
        return Context(max(margins), max(alignments))

    @property
    def _stages(self) -> list[Outlines | Regions]:
        return [stage for stage in (self.outlines, self.regions) if stage]

    def labels(self, block: Block) -> Integers:
        if len(self._stages) > 1:
            return winners(self.probabilities(block))
        odds = self._stages[0].odds(block)
        if len(odds) == 1:
            return (odds[0] > 0).view(np.uint8) + np.uint8(1)
        return winners(np.concatenate([np.zeros_like(odds[:1]), odds]))

    def probabilities(self, block: Block) -> Floats:
        shares, *among_broad = (chances(stage.odds(block)) for stage in self._stages)
        if among_broad:
            shares[list(self.broad)] = shares[list(self.broad)].sum(0) * among_broad[0]
        return shares

    def report(self) -> Report:
        notes = []
        if self.outlines:
            detail = "half" if self.outlines.shapes.level else "full"
            notes.append(f"Outlines follow colour and shape at {detail} resolution.")
        if self.regions:
            notes.append(f"{len(self.broad)} classes are broad regions, told apart by texture.")
        return Report(tuple(notes))
