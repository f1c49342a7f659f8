"""The protocol that every method follows."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from .blocks import Block, Context, Floats, Integers, TrainingSet
from .options import Options
from .outputs import OutputKind

#: Called often with the share of the work that is done. It cancels the work by raising.
Progress = Callable[[float], None]


class Extra(NamedTuple):
    """A result beside labels and probabilities."""

    kind: OutputKind
    help: str


@dataclass(frozen=True)
class Report:
    """What a fitted method can show of itself."""

    #: Short sentences, such as why training stopped.
    notes: tuple[str, ...] = ()
    #: The training error at each step.
    errors: Floats | None = None
    #: Columns by heading.
    table: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    #: (pictures, channels, rows, columns), on the blocks' scale.
    pictures: Floats | None = None


class Method(ABC):
    """A way to label pixels. The class fits; an instance is what was learned.

    Each method is a frozen dataclass. Its fields are its whole recipe and are saved by their
    type hints, so each is a bool, int, float, str, NumPy array, ``tuple[X, ...]``, ``X | None``
    or another such dataclass. Prediction reads the fields and no default, so a saved model gives
    the same labels after the defaults change. An instance is used from several threads at once.
    """

    title: ClassVar[str]
    #: One sentence for tooltips and help.
    summary: ClassVar[str]
    options: ClassVar[type[Options]] = Options
    #: Needs marks of two classes or more.
    supervised: ClassVar[bool] = True
    #: Wants neighbouring planes of a volume, as further channels.
    uses_depth: ClassVar[bool] = False
    #: Its probabilities are only its labels as masks, so one can be had without the others.
    crisp: ClassVar[bool] = False
    #: The crops hold about this many pixels at most; past it, they are a sample of the marks.
    training_pixels: ClassVar[int] = 24_000_000
    extras: ClassVar[Mapping[str, Extra]] = {}

    @classmethod
    @abstractmethod
    def training_context(cls, options: Any) -> Context:
        """What `fit` needs around the marks. No less than the fitted `context`."""

    @classmethod
    @abstractmethod
    def fit(
        cls, data: TrainingSet, options: Any, rng: np.random.Generator, progress: Progress
    ) -> Self:
        """Learn from the crops, with no other source of chance than ``rng``."""

    def refit(
        self, data: TrainingSet, options: Any, rng: np.random.Generator, progress: Progress
    ) -> Self:
        """As `fit`, from some of the same marks. Override it to keep features that are cached."""
        return self.fit(data, options, rng, progress)

    @property
    @abstractmethod
    def context(self) -> Context:
        """What a block needs around the pixels to label."""

    @abstractmethod
    def classify(self, block: Block) -> tuple[Integers, Floats]:
        """Label a block's inner pixels, in one pass.

        Returns
        -------
        labels : ndarray of shape (rows, columns)
            Unsigned: k for the k-th class, 0 for none.
        probabilities : ndarray of shape (classes, rows, columns)
            From 0 to 1.
        """

    def labels(self, block: Block) -> Integers:
        """The labels of `classify`. Override it where they can be had for less."""
        return self.classify(block)[0]

    def extra(self, name: str, block: Block) -> NDArray[Any]:
        """One of `extras`."""
        raise KeyError(name)

    def own_classes(self) -> tuple[str, ...]:
        """Names of the classes that the method found itself; none where it uses the user's."""
        return ()

    def report(self) -> Report:
        return Report()
