"""What the method learns, and how it labels a block."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from ...blocks import Block, Floats, Integers, TrainingSet
from ...method import Extra, Method, Progress, Report
from ...options import Options, option
from ...outputs import OutputKind
from ...scores import one_hot
from ..naming import named_by_majority, numerals, vote_counts
from .codebook import Codebook
from .components import (
    STRIP_VALUES,
    Components,
    marked_strips,
    pixel_count,
    projected,
    robust_components,
)

#: The paper's δ, which keeps the extremes inside the first and last step.
DELTA = 0.001


@dataclass(frozen=True)
class SvdOptions(Options):
    """The settings of ``svd``."""

    alpha: int = option(
        7,
        "Steps along each component. More steps give more classes; primes are recommended.",
        low=2,
        high=128,
        basic=True,
    )
    components: int = option(
        3, "The most components to use, strongest first.", low=1, high=64, basic=True
    )
    ignore_hot_pixels: bool = option(
        True, "Keep lone, extreme pixels from squeezing all the others into a few classes."
    )


@dataclass(frozen=True)
class Quantiser:
    """The digits ⌊αF⌋, where αF is ``weights @ pixels + biases``."""

    alpha: int
    weights: Floats
    biases: Floats

    @classmethod
    def of(cls, components: Components, alpha: int) -> Self:
        """F is H mapped onto [δ, 1 − δ]."""
        weights, biases, lows, highs = components
        low, high = lows.min(), highs.max()
        slope = (1 - 2 * DELTA) / (high - low or 1)
        weights, biases = slope * weights, slope * (biases - high) + 1 - DELTA
        return cls(alpha, (alpha * weights).astype(np.float32), (alpha * biases).astype(np.float32))

    def __call__(self, values: Floats) -> Floats:
        scaled = projected(self.weights, self.biases, values)
        return np.floor(scaled.clip(0, self.alpha - 1, out=scaled), out=scaled)


@dataclass(frozen=True)
class SvdCodes(Method):
    """A quantiser of principal components, and the codes that it gave.

    Attributes
    ----------
    code_classes : ndarray or None
        Each code's class, from 1, where the marks had classes.
    colours : ndarray of shape (channels, classes)
    """

    title = "SVD codes"
    summary = "Finds classes of like colour by itself. Rectangles are optional."
    options = SvdOptions
    supervised = False
    crisp = True
    training_pixels = 52_000_000
    extras: ClassVar = {"simplified": Extra(OutputKind.PICTURE, "Each class in its mean colour.")}

    quantiser: Quantiser
    codebook: Codebook
    code_classes: Integers | None
    colours: Floats
    hot_pixels: int

    def __post_init__(self) -> None:
        count, length = self.codebook.digits.shape
        names = np.arange(1, count + 1) if self.code_classes is None else self.code_classes
        if not (
            2 <= self.quantiser.alpha == self.codebook.alpha <= 256
            and self.quantiser.weights.shape == (length, len(self.colours))
            and names.shape == (count,)
            and 1 <= names.min() <= names.max() <= self.colours.shape[1]
        ):
            raise ValueError("its codes do not match its classes")

    @classmethod
    def fit(
        cls, data: TrainingSet, options: SvdOptions, rng: np.random.Generator, progress: Progress
    ) -> Self:
        strips = list(marked_strips(data.crops))
        progress(0.1)
        if options.ignore_hot_pixels:
            components, calm = robust_components(strips, data.spread, options.components)
        else:
            components, calm = Components.of(strips, data.spread, options.components), strips
        quantiser = Quantiser.of(components, options.alpha)
        # A class that was marked on a few lone pixels still needs its codes.
        counted = strips if data.n_classes else calm

        def digits_and_values(at: int) -> tuple[Floats, Floats]:
            progress(0.4 + 0.6 * at / len(counted))
            return quantiser(counted[at].values), counted[at].values

        parts = map(digits_and_values, range(len(counted)))
        codebook, sums = Codebook.tallied(options.alpha, quantiser.weights.shape, parts)
        names = None
        if data.n_classes:
            pairs = ((codebook.labels(quantiser(s.values)) - 1, s.marks - 1) for s in strips)
            votes = vote_counts(pairs, (len(sums), data.n_classes))
            names = named_by_majority(votes, codebook.digits)
            sums = one_hot(names, data.n_classes) @ sums
        colours = (sums[:, 1:] / np.maximum(sums[:, :1], 1)).T.astype(np.float32, order="C")
        return cls(quantiser, codebook, names, colours, pixel_count(strips) - pixel_count(calm))

    def own_classes(self) -> tuple[str, ...]:
        return numerals(self.colours.shape[1]) if self.code_classes is None else ()

    def labels(self, block: Block) -> Integers:
        values = block.padded(0).reshape(len(block.pixels), -1)
        labels = np.empty(values.shape[1], np.min_scalar_type(self.colours.shape[1]))
        step, classes = STRIP_VALUES // len(values), self.code_classes
        for start in range(0, len(labels), step):
            codes = self.codebook.labels(self.quantiser(values[:, start : start + step]))
            labels[start : start + step] = codes if classes is None else classes[codes - 1]
        return labels.reshape(block.shape)

    def classify(self, block: Block) -> tuple[Integers, Floats]:
        """The probabilities are the mosaic: a mask per class."""
        return (labels := self.labels(block)), one_hot(labels, self.colours.shape[1])

    def extra(self, name: str, block: Block) -> Floats:
        return self.colours.take(self.labels(block) - 1, axis=1)

    def report(self) -> Report:
        count, length = self.codebook.digits.shape
        notes = [f"{count} code(s) occur, with {length} digit(s) in base {self.codebook.alpha}."]
        if self.hot_pixels:
            notes.append(f"{self.hot_pixels} hot pixel(s) were left out of the components.")
        return Report(tuple(notes))
