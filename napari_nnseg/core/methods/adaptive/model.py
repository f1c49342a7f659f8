"""The two stages together, behind the method protocol."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ...blocks import Block, Context, Floats, Integers, TrainingSet
from ...method import Method, Progress, Report
from ...scores import winners
from .choice import broad_classes
from .learning import Session, chances, likeliest
from .outlines import Outlines
from .regions import Regions

# Up to this many marks are learned in the least number of steps.
_USUAL_MARKS = 24
# Labels come from strips of this many scores, so that many classes need no more memory.
_STRIP_SCORES = 1_048_576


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
    #: As `Session.errors`.
    errors: Floats

    def __post_init__(self) -> None:
        if not (self.outlines or self.regions):
            raise ValueError("An adaptive model needs outlines or regions; this one has neither.")
        n_classes = self._stages[0].n_classes
        n_broad = self.regions.n_classes if self.regions else 0
        if len(self.broad) != n_broad or len(set(self.broad) & set(range(n_classes))) != n_broad:
            raise ValueError(f"{n_broad} of {n_classes} classes must be broad; got {self.broad}.")

    @classmethod
    def training_context(cls, options: Any) -> Context:
        # Wider than prediction needs: the unmarked pixels around the marks are learned from too.
        return Context(160, 32)

    @classmethod
    def fit(
        cls, data: TrainingSet, options: Any, rng: np.random.Generator, progress: Progress
    ) -> Self:
        n_marks = sum(int(crop.marked.groups.max()) + 1 for crop in data.crops)
        session = Session(rng, progress, float(np.clip(np.sqrt(n_marks / _USUAL_MARKS), 1, 4)))
        outlines, trial = Outlines.fit(data.crops, data.n_classes, session)
        broad = broad_classes(trial)
        regions = Regions.fit(data.crops, broad, session) if broad.any() else None
        progress(1.0)
        numbers = tuple(np.flatnonzero(broad).tolist())
        errors = np.array(session.errors, np.float32)
        return cls(None if broad.all() else outlines, regions, numbers, errors)

    @property
    def context(self) -> Context:
        margins, alignments = zip(*(stage.context for stage in self._stages), strict=True)
        return Context(max(margins), max(alignments))

    @property
    def _stages(self) -> list[Outlines | Regions]:
        return [stage for stage in (self.outlines, self.regions) if stage]

    def labels(self, block: Block) -> Integers:
        fields = [stage.odds(block.pixels) for stage in self._stages]
        (rows, columns), parts = block.inner, []
        height = max(_STRIP_SCORES // (len(fields[0].planes) * block.shape[1]), 16)
        for top in range(rows.start, rows.stop, height):
            odds = [each.at((slice(top, min(top + height, rows.stop)), columns)) for each in fields]
            parts.append(likeliest(*odds) if len(odds) == 1 else winners(self._joined(*odds)))
        return np.vstack(parts)

    def probabilities(self, block: Block) -> Floats:
        odds = [stage.odds(block.pixels).at(block.inner) for stage in self._stages]
        return chances(*odds) if len(odds) == 1 else self._joined(*odds)

    def _joined(self, outlines: Floats, regions: Floats) -> Floats:
        """What the first stage leaves to the broad classes, the second shares out among them."""
        shares, broad = chances(outlines), list(self.broad)
        shares[broad] = shares[broad].sum(0) * chances(regions)
        return shares

    def report(self) -> Report:
        notes = []
        if self.outlines:
            detail = "half" if self.outlines.shapes.level else "full"
            notes.append(f"Outlines follow colour and shape at {detail} resolution.")
        if self.regions:
            notes.append(f"{len(self.broad)} classes are broad regions, told apart by texture.")
        return Report(tuple(notes), self.errors)
