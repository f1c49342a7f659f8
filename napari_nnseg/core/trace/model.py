"""The method: its options, how it fits, and its outputs."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from ..blocks import Block, Context, Floats, Integers, TrainingSet
from ..method import Method, Progress, Report
from ..options import AUTO, Options, option
from ..scores import softmax, winners
from . import examples
from .features import Scan, Triples
from .sliding import slide


@dataclass(frozen=True)
class TraceOptions(Options):
    tile: int | str = option(
        AUTO,
        "The side of a tile, in pixels.",
        low=examples.SMALLEST_TILE,
        high=examples.LARGEST_TILE,
        auto=True,
        basic=True,
    )


def _features(triples: Triples, tiles: list[Floats]) -> Floats:
    batches = (np.array(tiles[at : at + 32]) for at in range(0, len(tiles), 32))
    return np.vstack([triples.of(batch.mean(1, keepdims=True)) for batch in batches])


@dataclass(frozen=True)
class Trace(Method):
    title: ClassVar[str] = "Trace features"
    summary: ClassVar[str] = "Classifies tiles by their texture, however they are turned."
    options: ClassVar[type[Options]] = TraceOptions
    training_pixels: ClassVar[int] = 50_000_000

    tile: int
    triples: Triples
    kept: Integers
    weights: Floats
    spread: Floats
    means: Floats

    @classmethod
    def training_context(cls, options: TraceOptions) -> Context:
        return Context(examples.LARGEST_AUTO_TILE if options.tile == AUTO else int(options.tile))

    @classmethod
    def fit(
        cls, data: TrainingSet, options: TraceOptions, rng: np.random.Generator, progress: Progress
    ) -> Self:
        marks = examples.find_marks(data, rng)
        side = examples.tile_side(marks) if options.tile == AUTO else int(options.tile)
        tiles, labels = examples.cut_examples(marks, side, rng)
        triples = Triples((Scan(side, 8, 9),), np.full(1, 0.01, np.float32))
        values = _features(triples, tiles)
        means = np.array([values[labels == each].mean(0) for each in range(data.n_classes)])
        spread = values.std(0) + 1e-6
        weights = 1 - ((values - means[labels]).std(0) + 1e-6) / spread
        kept = np.argsort(-weights)[:100]
        return cls(side, triples, kept, weights[kept], spread[kept], means[:, kept])

    @property
    def context(self) -> Context:
        return Context(self.tile, self.tile // 2)

    def _scores(self, tiles: list[Floats]) -> Floats:
        values = _features(self.triples, tiles)[:, self.kept]
        return -np.abs(values - self.means[:, None]) @ (self.weights / self.spread)

    def labels(self, block: Block) -> Integers:
        return winners(slide(block, self.tile, self.tile // 2, self._scores))

    def probabilities(self, block: Block) -> Floats:
        return softmax(slide(block, self.tile, self.tile // 2, self._scores))

    def report(self) -> Report:
        names = self.triples.names(("brightness",))
        table = {"feature": [names[at] for at in self.kept], "weight": self.weights.tolist()}
        return Report(table=table)
