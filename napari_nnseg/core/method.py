"""The protocol that every method follows."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from .blocks import Array, Block, Context, Floats, Integers, TrainingSet
from .objects.separation import Separation
from .options import Options, Value
from .outputs import OutputKind

#: Called often with the share of the work that is done. It cancels the work by raising.
Progress = Callable[[float], None]


class NotKept(Exception):
    """Pretrained features would have to be computed, and the caller did not want to wait.

    Attributes
    ----------
    stand_in : Method or None
        Out of `Method.fit`: what was learned without them, to show in the meantime.
    """

    stand_in: "Method | None" = None


class Extra(NamedTuple):
    """A result beside labels and probabilities."""

    kind: OutputKind
    help: str


@dataclass(frozen=True)
class Report:
    """What a fitted method can show of itself.

    Attributes
    ----------
    notes : tuple of str
        Short sentences, such as why training stopped.
    errors : ndarray or None
        The training error at each step.
    table : mapping
        Columns by heading.
    pictures : ndarray or None
        (pictures, channels, rows, columns), on the blocks' scale.
    """

    notes: tuple[str, ...] = ()
    errors: Floats | None = None
    table: Mapping[str, Sequence[Value]] = field(default_factory=dict)
    pictures: Floats | None = None


class Method(ABC):
    """A way to label pixels. The class fits; an instance is what was learned.

    Each method is a frozen dataclass. Its fields are its whole recipe and are saved by their
    type hints, so each is a bool, int, float, str, NumPy array, ``tuple[X, ...]``, ``X | None``
    or another such dataclass. Prediction reads the fields and no default, so a saved model gives
    the same labels after the defaults change. An instance is used from several threads at once.

    Attributes
    ----------
    summary : str
        One sentence for tooltips and help.
    supervised : bool
        Needs marks of two classes or more.
    uses_depth : bool
        Wants neighbouring planes of a volume, as further channels.
    crisp : bool
        Its probabilities are only its labels as masks, so one can be had without the others.
    steady_scale : bool
        Wants the intensity scale kept as it is when marks change, so that cached features serve.
    outlined : bool
        Takes each mark of a class of objects for one whole object, and so always has objects.
    training_pixels : int
        The crops hold about this many pixels at most; past it, they are a sample of the marks.
    """

    title: ClassVar[str]
    summary: ClassVar[str]
    options: ClassVar[type[Options]] = Options
    supervised: ClassVar[bool] = True
    uses_depth: ClassVar[bool] = False
    crisp: ClassVar[bool] = False
    steady_scale: ClassVar[bool] = False
    outlined: ClassVar[bool] = False
    training_pixels: ClassVar[int] = 8_000_000
    extras: ClassVar[Mapping[str, Extra]] = {}

    @classmethod
    def training_context(cls, options: Any) -> Context:
        """What `fit` needs around the marks.

        Parameters
        ----------
        options : Options
            An instance of the method's own ``options``.

        Returns
        -------
        Context
            By default none, for a method that looks at each pixel alone.
        """
        return Context()

    @classmethod
    @abstractmethod
    def fit(
        cls, data: TrainingSet, options: Any, rng: np.random.Generator, progress: Progress
    ) -> Self:
        """Learn from the crops, with no other source of chance than ``rng``.

        Parameters
        ----------
        data : TrainingSet
        options : Options
            An instance of the method's own ``options``.
        rng : numpy.random.Generator
        progress : callable
            To be called often, with the share that is done. It cancels by raising.

        Returns
        -------
        Method
            What was learned.
        """

    def refit(
        self, data: TrainingSet, options: Any, rng: np.random.Generator, progress: Progress
    ) -> Self:
        """As `fit`, from some of the same marks. Override it to keep features that are cached.

        Returns
        -------
        Method
            For a held-out score. It is never saved.
        """
        return self.fit(data, options, rng, progress)

    @property
    def context(self) -> Context:
        """What a block needs around the pixels to label; by default nothing."""
        return Context()

    @property
    def needed_weights(self) -> str | None:
        """The SHA-256 of the pretrained network that it needs to label; by default none."""
        return None

    def without_weights(self) -> "Method":
        """The part of what was learned that needs no pretrained network; by default all."""
        return self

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
        """The labels of `classify`. Override it where they can be had for less.

        Returns
        -------
        ndarray of shape (rows, columns)
        """
        return self.classify(block)[0]

    def extra(self, name: str, block: Block) -> Array:
        """One of `extras`.

        Parameters
        ----------
        name : str
        block : Block

        Returns
        -------
        ndarray
            For the inner pixels, shaped as its `OutputKind` says.
        """
        raise KeyError(name)

    def separation(self, number: int) -> Separation | None:
        """How to cut the class with that number into objects, if the method has learned it.

        Returns
        -------
        Separation or None
            In the blocks' pixels. A method that gives one has `labels_and_relief`.
        """
        return None

    def labels_and_relief(self, block: Block) -> tuple[Integers, Floats]:
        """`labels`, and each pixel's depth within its object, from 0 at the edge to 1.

        Returns
        -------
        labels, relief : ndarray of shape (rows, columns)
        """
        raise NotImplementedError

    def own_classes(self) -> tuple[str, ...]:
        """Names of the classes that the method found itself; none where it uses the user's."""
        return ()

    def report(self) -> Report:
        """What it can show of itself; by default nothing."""
        return Report()
