"""The method: how it fits, and its outputs."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from ...blocks import Block, Context, Floats, Integers, TrainingSet
from ...method import Method, Progress, Report
from ...options import AUTO
from ...scores import classified, winners
from . import examples, selection, skipping
from .channels import choose_planes
from .features import Triples
from .functionals import FULL, STEADY
from .options import TraceOptions
from .rules import Discriminant, NearestMean, discriminant_weights
from .sliding import Stops, interpolated

_WEIGHTS = {
    "steady": discriminant_weights,
    "statistical": selection.statistical_weights,
    "clustering": selection.clustering_weights,
    "clustering-product": selection.clustering_product_weights,
}
# With more, nuclei of half a tile's width begin to go missing. With less, fewer stops are skipped.
_EXCESS = 0.25


@dataclass(frozen=True)
class Trace(Method):
    """A decision rule on the triple features of sliding tiles.

    Attributes
    ----------
    kept : ndarray
        Which features the rule reads, best first, and their weights from 0 to 1.
    discriminant : Discriminant or None
        One of the two rules.
    excess : float or None
        How far a stop's brightness may lie outside its neighbours' for it to be skipped, in
        standard deviations of the plane. None skips no stop.
    """

    title = "Trace features"
    summary = "Classifies tiles by their texture, however they are turned."
    options = TraceOptions
    training_pixels = 120_000_000

    tile: int
    steps: int
    triples: Triples
    kept: Integers
    weights: Floats
    discriminant: Discriminant | None
    nearest_mean: NearestMean | None
    n_examples: int
    excess: float | None = None

    def __post_init__(self) -> None:
        TraceOptions(tile=self.tile, steps=self.steps)

    @classmethod
    def training_context(cls, options: TraceOptions) -> Context:
        return Context(examples.LARGEST_AUTO_TILE if options.tile == AUTO else int(options.tile))

    @classmethod
    def fit(
        cls, data: TrainingSet, options: TraceOptions, rng: np.random.Generator, progress: Progress
    ) -> Self:
        marks = examples.find_marks(data, rng)
        side = examples.tile_side(marks) if options.tile == AUTO else int(options.tile)
        tiles, labels = cut = examples.cut_examples(marks, side, rng)
        mix, planes = choose_planes(data, cut, options.grey)
        bank = STEADY if options.chosen_selection == "steady" else FULL
        triples = Triples.standard(mix, planes, side, options.scales, options.noise, bank)
        values, done = np.empty((len(tiles), math.prod(triples.shape)), np.float32), 0
        for batch in triples.batches(tiles):
            values[done : done + len(batch)] = batch
            done += len(batch)
            progress(0.8 * done / len(tiles))

        weights = selection.rescaled(_WEIGHTS[options.chosen_selection](values, labels))
        usual = len(weights) if bank is STEADY else None
        kept = selection.best(weights, usual if options.keep == AUTO else int(options.keep))
        progress(0.95)
        values, weights, published = values[:, kept], weights[kept], options.rule == "published"
        discriminant = None if published else Discriminant.fit(values, labels)
        nearest_mean = NearestMean.fit(values, labels, weights) if published else None
        rules = discriminant, nearest_mean
        return cls(side, options.steps, triples, kept, weights, *rules, len(tiles), _EXCESS)

    @property
    def context(self) -> Context:
        # A whole tile, since at the image's edge a pixel's tile is moved inwards.
        stride = self.tile // self.steps
        if self.excess is None:
            return Context(self.tile, stride)
        # Which stops come first must not depend on where a block starts.
        return Context(self.tile + skipping.REACH * stride, 2 * stride)

    def _tile_scores(self, tiles: list[Floats]) -> Floats:
        if (rule := self.discriminant or self.nearest_mean) is None:
            raise ValueError("the model has no decision rule")
        return np.hstack([rule.scores(each[:, self.kept]) for each in self.triples.batches(tiles)])

    def _scores(self, block: Block) -> Floats:
        stride, more = self.tile // self.steps, 0 if self.excess is None else skipping.REACH
        stops = Stops.around(block, self.tile, stride, more)
        score, shape = (
            partial(stops.scores, self._tile_scores),
            (len(stops.rows), len(stops.columns)),
        )
        if self.excess is None:
            scores = score(np.ones(shape, bool)).reshape(-1, *shape)
        else:
            brightness = np.tensordot(self.triples.mix, stops.middles(), 1)
            scores = skipping.coarse_to_fine(
                score, brightness, self.excess, stops.rows, stops.columns
            )
        return interpolated(scores, block.inner, stride)

    def classify(self, block: Block) -> tuple[Integers, Floats]:
        return classified(self._scores(block))

    def labels(self, block: Block) -> Integers:
        return winners(self._scores(block))

    def report(self) -> Report:
        note = (
            f"Kept {len(self.kept):,} of {math.prod(self.triples.shape):,} features, from "
            f"{self.n_examples:,} tiles of {self.tile} × {self.tile} pixels "
            f"({', '.join(self.triples.planes)})."
        )
        weights = self.weights.astype(float).round(3).tolist()
        return Report((note,), table=self.triples.described(self.kept) | {"weight": weights})
