"""What the method learns, and how it labels a block."""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from ...blocks import Block, Context, Floats, Integers, TrainingSet
from ...features.patterns import pattern_size, patterns_at
from ...method import Method, Progress, Report
from ...scores import softmax, winners
from ..sample import Sample
from .networks import NetworkOptions, WindowNetworks
from .training import trained_networks


@dataclass(frozen=True)
class Bpn(Method):
    """One network on windows."""

    title = "BPN"
    summary = "One backpropagation network on the window around each pixel."
    options = NetworkOptions

    networks: WindowNetworks

    @classmethod
    def training_context(cls, options: NetworkOptions) -> Context:
        return Context(options.window // 2)

    @classmethod
    def fit(
        cls,
        data: TrainingSet,
        options: NetworkOptions,
        rng: np.random.Generator,
        progress: Progress,
    ) -> Self:
        size = pattern_size(options.window, data.n_channels)
        sample = Sample.of(data.crops, options.patterns, size, rng)
        patterns = sample.collect(partial(patterns_at, window=options.window))
        return cls(trained_networks(patterns, sample.classes, 1, options, rng, progress))

    @property
    def context(self) -> Context:
        return Context(self.networks.window // 2)

    def labels(self, block: Block) -> Integers:
        return np.concatenate([winners(scores[:, 0]) for _, scores in self.networks.scores(block)])

    def classify(self, block: Block) -> tuple[Integers, Floats]:
        """The probabilities are the output units' activities, as shares of their sum."""
        scores = np.concatenate([scores[:, 0] for _, scores in self.networks.scores(block)], axis=1)
        # By logarithms, since far from all the marks every activity may round to 0.
        return winners(scores), softmax(np.minimum(scores, 0) - np.log1p(np.exp(-np.abs(scores))))

    def report(self) -> Report:
        return Report((self.networks.why_stopped(),), self.networks.errors)
