"""What the method learns, and how it labels a block."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ...blocks import Block, Context, Floats, Integers, TrainingSet
from ...features.patterns import as_pictures, pattern_size, patterns_at, window_option
from ...method import Method, Progress, Report
from ...options import AUTO, Options, option
from ...scores import classified, softmax, winners
from ..competition import Competition
from ..naming import named_by_majority, numerals, vote_counts
from ..sample import Sample
from .rules import learn_batch, learn_online, map_shape, neighbourhoods

#: A neuron's number fits a byte.
MAX_NEURONS = 255


@dataclass(frozen=True)
class KohonenOptions(Options):
    """The settings of ``kohonen``."""

    n_classes: int | str = option(
        AUTO,
        "Neurons in the map. auto is 4, or 8 for each class where the marks have classes.",
        low=2,
        high=MAX_NEURONS,
        auto=True,
        basic=True,
    )
    window: int = window_option(5)
    layout: str = option(
        "line", "How the neurons neighbour one another.", choices=("line", "grid"), basic=True
    )
    rule: str = option(
        "batch",
        "online is the published rule, a pattern at a time. batch is much faster.",
        choices=("batch", "online"),
    )
    start: str = option(
        "split",
        "The first weights: the means of the windows split again and again, random windows, all "
        "0, or all 0.5.",
        choices=("split", "random", "zero", "half"),
    )
    passes: int = option(30, "The most passes over the patterns.", low=1, high=1000)
    radius: int | str = option(
        AUTO,
        "How far a winner pulls its neighbours at first. auto is 0 on a line, where it then moves "
        "alone, and half the side of a grid.",
        low=0,
        high=MAX_NEURONS,
        auto=True,
    )
    rate: float = option(0.3, "The online rule's first learning rate.", low=0.001, high=1.0)
    colour: str = option(
        "channels",
        "product is the published R·G·B / 2²⁴, to which pure red, green and blue are all black.",
        choices=("channels", "product"),
    )
    patterns: int | str = option(
        AUTO,
        "The most windows to learn from. auto is 256 × neurons², up to 65,536.",
        low=16,
        high=4_000_000,
        auto=True,
    )


@dataclass(frozen=True)
class ColourProduct:
    """The product of the channels, each measured from true black as a share of white.

    Attributes
    ----------
    base : ndarray
        Per channel, that share is ``base + gain * pixel``.
    limit : float
        The product is held within this, since a hot pixel in dozens of channels would overflow.
    """

    base: Floats
    gain: Floats
    limit: float

    @classmethod
    def of(cls, data: TrainingSet) -> Self:
        """For the intensity scale of ``data``."""
        # White is the next power of two: 256 for an 8-bit picture, as published.
        reach = np.maximum(np.abs(data.offset), np.abs(data.offset + data.spread))
        white = 2 ** np.ceil(np.log2(reach))
        base, gain = ((each / white).astype(np.float32) for each in (data.offset, data.spread))
        return cls(base, gain, limit=8.0)

    def __call__(self, pixels: Floats) -> Floats:
        product = np.ones((1, *pixels.shape[1:]), np.float32)
        for plane, base, gain in zip(pixels, self.base, self.gain, strict=True):
            product *= base + gain * plane
            np.clip(product, -self.limit, self.limit, out=product)
        return product


@dataclass(frozen=True)
class Kohonen(Method):
    """A self-organising map of windows.

    Attributes
    ----------
    map_shape : tuple of int
        The map's rows and columns.
    prototypes : ndarray of shape (neurons, values)
        Row by row of the map.
    neuron_classes : ndarray or None
        Each neuron's class, from 1, where the marks had classes.
    errors : ndarray
        At each pass, the mean squared difference between the patterns and their winners.
    """

    title = "Kohonen"
    summary = "Finds classes by itself, with a self-organising map. Rectangles are optional."
    options = KohonenOptions
    supervised = False

    layer: Competition
    product: ColourProduct | None
    map_shape: tuple[int, ...]
    prototypes: Floats
    neuron_classes: Integers | None
    n_classes: int
    errors: Floats

    def __post_init__(self) -> None:
        count = len(self.layer.weights)
        names = np.arange(1, count + 1) if self.neuron_classes is None else self.neuron_classes
        if names.shape != (count,) or not 1 <= names.min() <= names.max() <= self.n_classes <= 255:
            raise ValueError("its neurons do not match its classes")

    @classmethod
    def training_context(cls, options: KohonenOptions) -> Context:
        return Context(options.window // 2)

    @classmethod
    def fit(
        cls,
        data: TrainingSet,
        options: KohonenOptions,
        rng: np.random.Generator,
        progress: Progress,
    ) -> Self:
        window, count = options.window, options.n_classes
        if isinstance(count, str):
            count = min(max(8 * data.n_classes, 4), MAX_NEURONS)
        product = ColourProduct.of(data) if options.colour == "product" else None
        size = pattern_size(window, 1 if product else data.n_channels)
        # More neurons split off rarer windows, so each needs a larger sample.
        limit = min(256 * count**2, 65_536) if options.patterns == AUTO else int(options.patterns)
        sample = Sample.of(data.crops, limit, max(size, count), rng)
        patterns = sample.collect(
            lambda pixels, at: patterns_at(product(pixels) if product else pixels, at, window)
        )
        shape = map_shape(count, options.layout)
        weights, errors = _learned(patterns, shape, options, rng, progress)
        layer, names = Competition.euclidean(window, weights, patterns), None
        if data.n_classes:
            won = layer.winners_of(patterns) - 1
            votes = vote_counts([(won, sample.classes)], (count, data.n_classes))
            names, count = named_by_majority(votes, weights), data.n_classes
        return cls(layer, product, shape, weights, names, count, np.array(errors, np.float32))

    @property
    def context(self) -> Context:
        return Context(self.layer.window // 2)

    def own_classes(self) -> tuple[str, ...]:
        return numerals(self.n_classes) if self.neuron_classes is None else ()

    def labels(self, block: Block) -> Integers:
        won = self.layer.winners(self._seen(block))
        return won if self.neuron_classes is None else self.neuron_classes.take(won - 1)

    def classify(self, block: Block) -> tuple[Integers, Floats]:
        scores, classes = self.layer.scores(self._seen(block)), self.neuron_classes
        if classes is None:
            return classified(scores)
        best = [scores[classes == k + 1].max(0, initial=-np.inf) for k in range(self.n_classes)]
        return classes.take(winners(scores) - 1), softmax(np.array(best))

    def report(self) -> Report:
        shape = " × ".join(map(str, self.map_shape))
        note = f"A map of {shape} neurons learned in {len(self.errors)} passes."
        pictures = as_pictures(self.prototypes, self.layer.window)
        return Report((note,), self.errors, pictures=pictures)

    def _seen(self, block: Block) -> Block:
        return Block(self.product(block.pixels), block.inner) if self.product else block


def _learned(
    patterns: Floats,
    shape: tuple[int, int],
    options: KohonenOptions,
    rng: np.random.Generator,
    progress: Progress,
) -> tuple[Floats, list[float]]:
    count, radius = shape[0] * shape[1], options.radius
    if isinstance(radius, str):
        radius = (shape[1] + 1) // 2 if options.layout == "grid" else 0
    weights = np.full((count, len(patterns)), 0.5 * (options.start == "half"), np.float32)
    if options.start == "random":
        weights = patterns.T[rng.choice(patterns.shape[1], count, count > patterns.shape[1])]
    elif options.start == "split":
        learn_batch(weights, patterns, neighbourhoods(shape, 0, 1), progress)
    bells = neighbourhoods(shape, radius, options.passes)
    if options.rule == "online":
        errors = learn_online(weights, patterns, bells, options.rate, rng, progress)
    else:
        errors = learn_batch(weights, patterns, bells, progress)
    # Without neighbours the order is chance, so the classes may as well run from dark to bright.
    return weights if radius else weights[np.argsort(weights.sum(1), kind="stable")], errors
