"""Small feed-forward networks, several side by side, and their backpropagation.

Patterns are columns, (inputs, patterns), so that image planes feed a network without a copy.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np

from ..blocks import Array, Floats
from ..scores import softmax


def logistic(values: Floats) -> Floats:
    """In place. By way of tanh, which is vectorised and cannot overflow."""
    values *= 0.5
    np.tanh(values, out=values)
    values *= 0.5
    values += 0.5
    return values


def relu(values: Floats) -> Floats:
    """In place. NumPy is faster against a row of zeros than against the scalar."""
    return np.maximum(values, np.zeros(values.shape[-1], np.float32), out=values)


@dataclass(frozen=True)
class Network:
    """Networks of one shape (the members) that see the same inputs.

    Attributes
    ----------
    weights : tuple of ndarray
        Per layer, (members, units, inputs).
    biases : tuple of ndarray
        Per layer, (members, units, 1).
    hidden : str
        "logistic" or "relu".
    output : str
        "logistic", trained on squared error, or "softmax" or "sigmoid" (logistic units too),
        trained on cross-entropy.
    """

    weights: tuple[Floats, ...]
    biases: tuple[Floats, ...]
    hidden: str
    output: str

    @classmethod
    def random(
        cls, sizes: Sequence[int], members: int, hidden: str, output: str, rng: np.random.Generator
    ) -> Self:
        """Start ``members`` networks with ``sizes`` units per layer, the inputs first."""
        weights = tuple(
            rng.standard_normal((members, units, inputs), np.float32) / np.float32(inputs**0.5)
            for inputs, units in pairwise(sizes)
        )
        biases = tuple(np.zeros((members, units, 1), np.float32) for units in sizes[1:])
        return cls(weights, biases, hidden, output)

    def layers(self, inputs: Floats) -> list[Floats]:
        """Each hidden layer's activity and then `scores`, all (members, units, patterns).

        Leading axes of ``inputs`` are kept.
        """
        activate = {"logistic": logistic, "relu": relu}[self.hidden]
        members, units, width = self.weights[0].shape
        # All members' first layers are one product, which is where most of the time goes.
        values = self.weights[0].reshape(-1, width) @ inputs
        values = values.reshape(*inputs.shape[:-2], members, units, -1)
        values += self.biases[0]
        layers = [values]
        for weights, biases in zip(self.weights[1:], self.biases[1:], strict=True):
            values = weights @ activate(values)
            values += biases
            layers.append(values)
        return layers

    def scores(self, inputs: Floats) -> Floats:
        """The output units' net input, (members, outputs, patterns); it ranks as they do."""
        return self.layers(inputs)[-1]

    def activated(self, scores: Floats) -> Floats:
        """The output units' activity. May overwrite ``scores``."""
        return softmax(scores, axis=-2) if self.output == "softmax" else logistic(scores)

    def outputs(self, inputs: Floats) -> Floats:
        """The output units' activity.

        Parameters
        ----------
        inputs : ndarray of shape (inputs, patterns)

        Returns
        -------
        ndarray of shape (members, outputs, patterns)
        """
        return self.activated(self.scores(inputs))

    def on_raw_inputs(self, first: Floats, centre: Floats) -> Self:
        """Fold a standardisation of the inputs into the first layer, so that it costs nothing.

        ``first`` is that layer's weights for unscaled inputs, and ``centre`` is (inputs, 1).
        """
        biases = self.biases[0] - first @ centre, *self.biases[1:]
        return replace(self, weights=(first, *self.weights[1:]), biases=biases)


class Momentum:
    """The generalised delta rule."""

    def __init__(self, rate: float, momentum: float = 0.0) -> None:
        self.rate, self.momentum = rate, momentum
        self._change: Floats | float = 0.0

    def change(self, gradient: Floats) -> Floats:
        """What to add to the weights."""
        self._change = self.momentum * self._change - self.rate * gradient
        return self._change


class Adam:
    """Steps of about ``rate`` in every weight, whatever the size of its gradient."""

    def __init__(self, rate: float) -> None:
        self.rate = rate
        self._mean: Array | float = 0.0
        self._square: Array | float = 0.0
        self._steps = 0

    def change(self, gradient: Floats) -> Floats:
        """What to add to the weights."""
        self._steps += 1
        self._mean = 0.9 * self._mean + 0.1 * gradient
        self._square = 0.99 * self._square + 0.01 * gradient * gradient
        size = self.rate * (1 - 0.99**self._steps) ** 0.5 / (1 - 0.9**self._steps)
        return -size * self._mean / (np.sqrt(self._square) + 1e-8)


class Backpropagation:
    """Trains a copy of a network, one batch at a time; the caller decides when to stop."""

    def __init__(self, network: Network, rule: Momentum | Adam, decay: float = 0.0) -> None:
        self.rule, self.decay = rule, decay
        parts = (*network.weights, *network.biases)
        # One vector behind all the layers makes an update a few NumPy calls.
        self._parameters = np.concatenate([part.ravel() for part in parts])
        self._gradient = np.zeros_like(self._parameters)
        self._n_weights = sum(weights.size for weights in network.weights)
        self.network = _laid_over(network, self._parameters)
        self.gradient = _laid_over(network, self._gradient)

    def step(self, inputs: Floats, targets: Floats, importance: Floats | None = None) -> Floats:
        """Learn from one batch, and return the outputs as they were before the change.

        ``targets`` is (outputs, patterns). ``importance`` weighs the patterns and sums to 1 over
        them; it is (patterns,), or (members, 1, patterns) to differ between members.
        """
        *hidden, scores = self.network.layers(inputs)
        outputs = self.network.activated(scores)
        delta = outputs - targets
        if self.network.output == "logistic":
            delta *= outputs * (1 - outputs)
        delta *= 1 / inputs.shape[-1] if importance is None else importance
        for layer in range(len(hidden), 0, -1):
            below = hidden[layer - 1]
            np.matmul(delta, below.swapaxes(1, 2), out=self.gradient.weights[layer])
            delta.sum(-1, keepdims=True, out=self.gradient.biases[layer])
            delta = self.network.weights[layer].swapaxes(1, 2) @ delta
            delta *= below > 0 if self.network.hidden == "relu" else below * (1 - below)
        first = self.gradient.weights[0].reshape(-1, len(inputs))
        np.matmul(delta.reshape(len(first), -1), inputs.T, out=first)
        delta.sum(-1, keepdims=True, out=self.gradient.biases[0])
        if self.decay:
            self._gradient[: self._n_weights] += self.decay * self._parameters[: self._n_weights]
        self._parameters += self.rule.change(self._gradient)
        return outputs


def _laid_over(network: Network, vector: Floats) -> Network:
    """A network of the same shape whose arrays are views of ``vector``."""
    parts = (*network.weights, *network.biases)
    pieces = np.split(vector, np.cumsum([part.size for part in parts[:-1]]))
    views = tuple(piece.reshape(part.shape) for piece, part in zip(pieces, parts, strict=True))
    depth = len(network.weights)
    return replace(network, weights=views[:depth], biases=views[depth:])
