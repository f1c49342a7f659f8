"""Teaching a network from a sample of patterns, and running it over a grid."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

import numpy as np

from ...blocks import Floats, Integers
from ...method import Progress
from ...nn.network import Adam, Backpropagation, Network
from ...scores import softmax, winners

Item = TypeVar("Item")
Result = TypeVar("Result")

_BATCH = 256
_RATE = 0.04
_DECAY = 1e-3
_CHUNK = 16_384
_STEPS_OF_BOTH_STAGES = 430


@dataclass(frozen=True)
class TrainingRun:
    """What every step of one training shares."""

    rng: np.random.Generator
    progress: Progress
    #: 1 or more. Many marks hold more to learn, so this multiplies steps and divides noise.
    effort: float
    #: At each step of each network in turn, the share of probability that went to wrong classes.
    errors: list[float] = field(default_factory=list)

    def tick(self) -> None:
        """Report progress, which cancels by raising."""
        self.progress(min(len(self.errors) / (_STEPS_OF_BOTH_STAGES * self.effort), 0.99))

    def each(self, work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """``map``, with a chance to cancel before each item."""
        results = []
        for item in items:
            self.tick()
            results.append(work(item))
        return results


class Learner:
    """A network that sees standardised features with noise added, so it relies on many."""

    def __init__(
        self, usual: Floats, units: int, n_classes: int, run: TrainingRun, trust: Floats | float = 1
    ) -> None:
        """Features with less ``trust`` are made smaller beside the noise."""
        self.run, self.centre = run, usual.mean(0)
        self.gain = trust / (usual.std(0) + np.float32(1e-3))
        sizes = usual.shape[1], units, n_classes
        self.network = Network.random(sizes, 1, "relu", "softmax", run.rng)
        self.noise = (run.rng.random(2 * _BATCH * sizes[0], np.float32) - 0.5) * 12**0.5

    def learn(self, patterns: Floats, targets: Floats, steps: int, noise: float) -> Network:
        """Learn some more, and return the network so far in the form that `odds` takes."""
        rng, steps = self.run.rng, round(steps * self.run.effort)
        order = rng.permutation(len(patterns))
        inputs, targets = ((patterns - self.centre) * self.gain)[order], targets[order].T.copy()
        rule, size = Adam(_RATE), len(self.noise) // 2
        jitter = self.noise * (noise / self.run.effort)
        training = Backpropagation(self.network, rule, _DECAY)
        for step, offset in enumerate(rng.integers(size, size=steps).tolist()):
            self.run.tick()
            rule.rate = _RATE * min(1, 2 * (1 - step / steps))
            batch = slice(start := step * _BATCH % len(inputs), start + _BATCH)
            noisy = inputs[batch] + jitter[offset : offset + size].reshape(_BATCH, -1)
            outputs = training.step(noisy.T, targets[:, batch])
            self.run.errors.append(1 - float(np.vdot(outputs, targets[:, batch])) / _BATCH)
        self.network = training.network
        return self._for_raw_features()

    def _for_raw_features(self) -> Network:
        raw = self.network.on_raw_inputs(self.network.weights[0] * self.gain, self.centre[:, None])
        (first, last), (first_bias, last_bias) = raw.weights, raw.biases
        last, last_bias = (each[:, 1:] - each[:, :1] for each in (last, last_bias))
        return replace(raw, weights=(first, last), biases=(first_bias, last_bias))


def odds(network: Network, features: Floats) -> Floats:
    """Each class's log odds against the first. That leaves two classes just one plane."""
    flat = features.reshape(len(features), -1)
    parts = [network.scores(flat[:, at : at + _CHUNK])[0] for at in range(0, flat.shape[1], _CHUNK)]
    return np.hstack(parts).reshape(-1, *features.shape[1:])


def from_log_odds(odds: Floats) -> Floats:
    """A plane of probabilities per class."""
    scores = _with_first(odds)
    scores -= scores.max(0)
    # Subnormal numbers are very slow, so no chance is quite zero.
    return softmax(np.maximum(scores, np.full(scores.shape[-1], -40, np.float32), out=scores))


def likeliest(odds: Floats) -> Integers:
    """The number, from 1, of the class with the best odds."""
    if len(odds) == 1:
        return (odds[0] > 0).view(np.uint8) + np.uint8(1)
    return winners(_with_first(odds))


def _with_first(odds: Floats) -> Floats:
    return np.concatenate([np.zeros_like(odds[:1]), odds])


def probabilities(network: Network, features: Floats) -> Floats:
    return from_log_odds(odds(network, features))
