"""Counterpropagation: one prototype window per class, and the nearest wins."""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ..blocks import Block, Context, Floats, Integers, TrainingSet
from ..features.patterns import as_pictures, pattern_size, patterns_at, window_option
from ..method import Method, Progress, Report
from ..options import Options, option
from ..scores import classified
from .competition import Competition, class_means
from .sample import Sample

# More would not move a mean.
_PATTERNS = 65_536
# Black has no direction. Raised by this share of the range, it is the darkest flat grey.
_BLACK = 1e-5


@dataclass(frozen=True)
class CpnOptions(Options):
    """The settings of ``cpn``."""

    window: int = window_option(7)
    distance: str = option(
        "euclidean",
        "How windows are compared. The inner product of unit-length windows ignores illumination.",
        choices=("euclidean", "inner-product"),
        basic=True,
    )


@dataclass(frozen=True)
class Cpn(Method):
    """A competitive layer whose neurons are the classes' mean windows.

    Attributes
    ----------
    means : ndarray of shape (classes, values)
        The mean patterns, to show.
    """

    title = "CPN"
    summary = "The nearest mean window. Fastest; for classes that differ in colour or brightness."
    options = CpnOptions

    layer: Competition
    means: Floats

    @classmethod
    def training_context(cls, options: CpnOptions) -> Context:
        return Context(options.window // 2)

    @classmethod
    def fit(
        cls, data: TrainingSet, options: CpnOptions, rng: np.random.Generator, progress: Progress
    ) -> Self:
        window = options.window
        sample = Sample.of(data.crops, _PATTERNS, pattern_size(window, data.n_channels), rng)
        progress(0.2)
        patterns = sample.collect(partial(patterns_at, window=window))
        means = class_means(patterns, sample.classes)
        if options.distance == "euclidean":
            layer = Competition.euclidean(window, means, patterns)
        else:
            lift = np.tile(np.repeat(data.offset / data.spread + _BLACK, window), window)
            directions = _mean_directions(patterns, sample.classes, lift)
            # A pattern's own length scales all its products alike, so it cannot change the winner.
            layer = Competition.linear(window, directions, directions @ lift, patterns)
        progress(1.0)
        return cls(layer, means.astype(np.float32))

    @property
    def context(self) -> Context:
        return Context(self.layer.window // 2)

    def labels(self, block: Block) -> Integers:
        return self.layer.winners(block)

    def classify(self, block: Block) -> tuple[Integers, Floats]:
        return classified(self.layer.scores(block))

    def report(self) -> Report:
        return Report(pictures=as_pictures(self.means, self.layer.window))


def _mean_directions(
    patterns: Floats, classes: Integers, lift: NDArray[np.float64]
) -> NDArray[np.float64]:
    """The unit-length mean of each class's unit-length patterns; ``lift`` puts black at 0."""
    means = [
        _unit_columns(patterns.compress(classes == index, axis=1) + lift[:, None]).mean(1)
        for index in range(classes.max() + 1)
    ]
    return _unit_columns(np.transpose(means)).T


def _unit_columns(vectors: NDArray[np.float64]) -> NDArray[np.float64]:
    """In place."""
    vectors /= np.sqrt(np.einsum("ij,ij->j", vectors, vectors)) + 1e-300
    return vectors
