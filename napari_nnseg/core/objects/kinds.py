"""Sorting whole objects into kinds: by a threshold, or from a few examples of each."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..blocks import Array, Floats, Integers
from ..nn.network import Adam, Backpropagation, Network
from ..scores import one_hot, winners

_STEPS, _RATE, _DECAY = 300, 0.05, 0.02
# So that one wild measurement cannot outvote all the others.
_LIMIT = 5.0


@dataclass(frozen=True)
class Threshold:
    """The first kind is below ``value`` in a column of the table, and the second is the rest."""

    column: str
    value: float


@dataclass(frozen=True, eq=False)
class Classifier:
    """Logistic regression on asinh(measurement / ``knee``), less ``centre``, over ``spread``.

    Attributes
    ----------
    features : tuple of str
    knee, centre, spread : ndarray of shape (features, 1)
    limit : float
        Standardised features are held within plus and minus this.
    """

    features: tuple[str, ...]
    knee: Floats
    centre: Floats
    spread: Floats
    limit: float
    network: Network

    @classmethod
    def fit(cls, features: tuple[str, ...], values: Array, kinds: Integers) -> Self:
        """Learn from some of the objects, on the scale of them all.

        Parameters
        ----------
        features : tuple of str
        values : ndarray of shape (features, objects)
        kinds : ndarray of shape (objects,)
            From 1, each of them used; 0 where the object is no example.

        Returns
        -------
        Classifier
        """
        values, count = np.nan_to_num(values), int(kinds.max())
        knee = (np.abs(values).mean(axis=1, keepdims=True) / 4 + 1e-12).astype("f4")
        bent = np.arcsinh(values / knee).astype("f4")
        centre, spread = bent.mean(1, keepdims=True), bent.std(1, keepdims=True) + 0.02
        inputs = ((bent - centre) / spread).clip(-_LIMIT, _LIMIT)[:, kinds != 0]
        given = kinds[kinds != 0]
        zeros = np.zeros((1, count, len(values)), "f4"), np.zeros((1, count, 1), "f4")
        start = Network(zeros[:1], zeros[1:], "relu", "softmax")
        trainer = Backpropagation(start, Adam(_RATE), _DECAY)
        # Each kind weighs the same, however often it was clicked.
        importance = (1 / (count * np.bincount(given)[given])).astype("f4")
        for step in range(_STEPS):
            trainer.rule.rate = _RATE * (1 - step / _STEPS)
            trainer.step(inputs, one_hot(given, count), importance)
        return cls(features, knee, centre, spread, _LIMIT, trainer.network)

    def kinds_of(self, values: Array) -> Integers:
        """(objects,) from 1, for (features, objects). What was not measured counts as typical."""
        inputs = np.nan_to_num((np.arcsinh(values / self.knee) - self.centre) / self.spread)
        if not inputs.size:
            return np.zeros(0, np.uint8)
        return winners(self.network.scores(inputs.clip(-self.limit, self.limit).astype("f4"))[0])


@dataclass(frozen=True)
class Kinds:
    """The kinds' names, and one of the two rules."""

    names: tuple[str, ...]
    threshold: Threshold | None = None
    classifier: Classifier | None = None

    def __post_init__(self) -> None:
        count = len(self.classifier.network.biases[-1][0]) if self.classifier else 2
        if bool(self.threshold) == bool(self.classifier) or len(self.names) != count:
            raise ValueError("its kinds do not match their rule")
