"""What the method learns, and how it labels a block."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ..blocks import Block, Context, Floats, Integers, TrainingSet
from ..method import Method, Progress
from ..network import Adam, Backpropagation, Network
from ..scores import one_hot, softmax, winners
from .pyramid import blurred, bordered, doubled, halved

LEVELS = 3


def _features(planes: Floats, levels: int) -> Floats:
    smooth = blurred(planes)
    wide = bordered(smooth)
    slope = np.hypot(wide[:, 2:, 1:-1] - wide[:, :-2, 1:-1], wide[:, 1:-1, 2:] - wide[:, 1:-1, :-2])
    own = np.concatenate([smooth, blurred(slope), blurred(np.abs(planes - smooth))])
    if levels == 1:
        return own
    return np.concatenate([own, doubled(_features(halved(smooth), levels - 1), own.shape[1:])])


def _inner_features(block: Block, levels: int) -> Floats:
    return _features(block.pixels, levels)[:, block.inner[0], block.inner[1]]


@dataclass(frozen=True)
class Adaptive(Method):
    title = "Adaptive"
    summary = "Small networks on multi-scale features. It needs no settings."
    uses_depth = True

    levels: int
    centre: Floats
    spread: Floats
    network: Network

    @classmethod
    def training_context(cls, options: Any) -> Context:
        return Context(6 << (LEVELS - 1), 1 << (LEVELS - 1))

    @classmethod
    def fit(
        cls, data: TrainingSet, options: Any, rng: np.random.Generator, progress: Progress
    ) -> Self:
        patterns, classes = [], []
        for crop in data.crops:
            progress(0.0)
            marked = crop.marked
            patterns.append(_inner_features(crop, LEVELS)[:, marked.rows, marked.columns])
            classes.append(marked.classes)
        inputs, known = np.concatenate(patterns, 1), np.concatenate(classes)
        share = 1 / np.bincount(known)[known]
        chosen = rng.choice(len(known), 4096, p=share / share.sum())
        inputs, targets = inputs[:, chosen], one_hot(known[chosen] + 1, data.n_classes)
        centre, spread = inputs.mean(1, keepdims=True), inputs.std(1, keepdims=True) + 1e-4
        inputs = (inputs - centre) / spread
        start = Network.random((len(inputs), 16, data.n_classes), 2, "relu", "softmax", rng)
        training = Backpropagation(start, Adam(0.02), 1e-3)
        for step in range(128):
            progress(step / 128)
            batch = slice(step % 16 * 256, (step % 16 + 1) * 256)
            training.step(inputs[:, batch], targets[:, batch])
        return cls(LEVELS, centre, spread, training.network)

    @property
    def context(self) -> Context:
        return Context(6 << (self.levels - 1), 1 << (self.levels - 1))

    def labels(self, block: Block) -> Integers:
        return winners(self._scores(block))

    def probabilities(self, block: Block) -> Floats:
        return softmax(self._scores(block))

    def _scores(self, block: Block) -> Floats:
        inputs = _inner_features(block, self.levels).reshape(len(self.centre), -1)
        scores = self.network.scores((inputs - self.centre) / self.spread)
        return scores.mean(0).reshape(-1, *block.shape)
