"""The method: how it fits, and its outputs."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from ...blocks import Array, Block, Context, Floats, Integers, TrainingSet
from ...features import filters
from ...method import Extra, Method, Progress, Report
from ...nn.network import Network
from ...outputs import OutputKind
from . import training
from .features import MAX_RADIUS, Inputs
from .options import EdgeOptions

# Larger strips leave the processor's cache; in smaller ones, threads wait on Python's lock.
_STRIP_VALUES = 250_000
# What new models get as their ``support``, ``full_support`` and ``sharing``.
_SUPPORT = (1, 2, 3)
# A little under what a straight edge one pixel wide gathers.
_FULL_SUPPORT = 0.13
_SHARING = 0.75


@dataclass(frozen=True)
class Edges(Method):
    """A network that tells edge pixels from the rest.

    Attributes
    ----------
    network : Network
        Its first output is "edge", and its second, if it has one, "background".
    support : tuple of int
        The reach of each blur that gathers the answers near a pixel.
    full_support : float
        The mean of them from which an answer counts in full.
    sharing : float
        How far an answer moves towards its first blur, which mends breaks in a faint edge.
    """

    title = "Neural edges"
    summary = "Finds edges in spite of noise. Needs no rectangles."
    options = EdgeOptions
    supervised = False
    training_pixels = 4_500_000
    extras: ClassVar = {
        "strength": Extra(OutputKind.MAP, "How sure the network is of an edge."),
        "regions": Extra(OutputKind.OBJECTS, "The regions that the edges enclose."),
    }

    inputs: Inputs
    network: Network
    support: tuple[int, ...]
    full_support: float
    sharing: float
    threshold: float
    gap: int
    errors: Floats

    def __post_init__(self) -> None:
        EdgeOptions(threshold=self.threshold, gap=self.gap)
        if min(self.support, default=1) < 1 or sum(self.support) > MAX_RADIUS:
            raise ValueError(f"support cannot reach {self.support}")
        if not (self.full_support > 0 and 0 <= self.sharing <= 1):
            raise ValueError(f"support cannot be {self.full_support} and share {self.sharing}")

    @classmethod
    def training_context(cls, options: EdgeOptions) -> Context:
        return Context(training.MARGIN + sum(_SUPPORT) + options.gap)

    @classmethod
    def fit(
        cls, data: TrainingSet, options: EdgeOptions, rng: np.random.Generator, progress: Progress
    ) -> Self:
        patterns = training.make_patterns(data, options, rng)
        network, errors = training.learn(patterns, options, rng, progress)
        support = _SUPPORT if options.features == "smoothed" else ()
        gathering = support, _FULL_SUPPORT, _SHARING
        return cls(patterns.inputs, network, *gathering, options.threshold, options.gap, errors)

    @property
    def context(self) -> Context:
        return Context(self.inputs.radius + sum(self.support) + self.gap)

    def _strength(self, block: Block, beyond: int = 0) -> Floats:
        """Of the inner pixels, and ``beyond`` more on each side."""
        reach = sum(self.support)
        answers = self._answers(block.padded(self.inputs.radius + reach + beyond))
        if not reach:
            return answers
        # Edges run on, and noise does not: an answer counts as far as others nearby bear it out.
        width = answers.shape[1]
        beside = filters.binomial_blur(answers.ravel(), width, self.support[:1])
        nearby = filters.binomial_blur(beside, width, self.support[1:]) / self.full_support
        inner = filters.shifted(answers.ravel(), width, steps=reach)
        beside = filters.shifted(beside, width, steps=reach - self.support[0])
        inner += self.sharing * (beside - inner)
        inner *= nearby.clip(0, 1, out=nearby)
        return np.sqrt(answers[reach:-reach, reach:-reach])

    def _answers(self, pixels: Floats) -> Floats:
        """The edge unit's output for all but a border of the inputs' radius."""
        radius = self.inputs.radius
        n_channels, height, width = pixels.shape
        strength = np.empty((height - 2 * radius, width - 2 * radius), np.float32)
        rows = max(_STRIP_VALUES // (n_channels * width), 4 * radius)
        for top in range(0, len(strength), rows):
            values = self.inputs.of(pixels[:, top : top + rows + 2 * radius])
            scores = self.network.scores(values.reshape(len(values), -1))[0, 0]
            edge = self.network.activated(scores).reshape(-1, width)
            strength[top : top + rows] = edge[:, radius:-radius]
        return strength

    def classify(self, block: Block) -> tuple[Integers, Floats]:
        strength = self._strength(block)
        return (strength > self.threshold).view(np.uint8), strength[np.newaxis]

    def extra(self, name: str, block: Block) -> Array:
        return self._enclosed(block) if name == "regions" else self._strength(block)

    def _enclosed(self, block: Block) -> NDArray[np.bool_]:
        from scipy import ndimage

        edges = self._strength(block, self.gap) > self.threshold
        closed = ndimage.grey_closing(edges, self.gap + 1)
        return ~closed[self.gap :, self.gap :][: block.shape[0], : block.shape[1]]

    def own_classes(self) -> tuple[str, ...]:
        return ("edge",)

    def report(self) -> Report:
        sizes = [len(self.inputs.features), *(each.shape[1] for each in self.network.weights)]
        low, high = (f"{each:.0%}" for each in np.sort(self.inputs.contrast)[[0, -1]])
        note = (
            f"A {'-'.join(map(str, sizes))} network learned edges from a contrast of "
            f"{low if low == high else f'{low} to {high}'}."
        )
        return Report((note,), self.errors)
