"""Teaching a network from a sample of patterns."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import TypeVar

import numpy as np

from ...blocks import Floats
from ...method import Progress
from ...nn.network import Adam, Backpropagation, Network

Item = TypeVar("Item")
Result = TypeVar("Result")

_BATCH = 256
_RATE = 0.03
_DECAY = 1e-3
_MAX_UNITS = 48
# Added to the variance within classes, which is 0 for flat colours.
_LEAST_VARIANCE = 1e-3
_STEPS_OF_BOTH_STAGES = 260


@dataclass(frozen=True)
class TrainingRun:
    """What every step of one training shares."""

    rng: np.random.Generator
    progress: Progress
    #: 1 or more. Many marks hold more to learn, so this multiplies steps and examples.
    effort: float
    #: At each step of each network in turn, the share of probability that went to wrong classes.
    errors: list[float] = field(default_factory=list)

    def tick(self) -> None:
        """Report progress, which cancels by raising."""
        self.progress(min(len(self.errors) / (_STEPS_OF_BOTH_STAGES * self.effort), 0.99))

    def each(self, work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """``map``, with a chance to cancel before each item."""
        results = []
        for item in items:
            self.tick()
            results.append(work(item))
        return results


def learned(
    patterns: Floats,
    targets: Floats,
    gain: Floats,
    run: TrainingRun,
    units: int,
    steps: int,
    noise: float,
) -> Network:
    """A network that gives log odds. It learns with noise added, so it relies on many features.

    Parameters
    ----------
    patterns : ndarray of shape (examples, features)
    targets : ndarray of shape (examples, classes)
    gain : ndarray of shape (features,)
        Scales the features beside the noise. One with a lower gain is trusted less.
    units : int
        Hidden units per class.
    """
    rng, steps, centre = run.rng, round(steps * run.effort), patterns.mean(0)
    order = rng.permutation(len(patterns) // _BATCH * _BATCH)
    inputs, targets = (patterns[order] - centre) * gain, targets[order].T.copy()
    size = _BATCH * len(gain)
    jitter = (rng.random(2 * size, np.float32) - 0.5) * (12**0.5 * noise / run.effort)
    rule, sizes = Adam(_RATE), (len(gain), min(units * len(targets), _MAX_UNITS), len(targets))
    training = Backpropagation(Network.random(sizes, 1, "relu", "softmax", rng), rule, _DECAY)
    for step, offset in enumerate(rng.integers(size, size=steps).tolist()):
        run.tick()
        rule.rate = _RATE * min(1, 2 * (1 - step / steps))
        batch = slice(start := step * _BATCH % len(inputs), start + _BATCH)
        noisy = inputs[batch] + jitter[offset : offset + size].reshape(_BATCH, -1)
        outputs = training.step(noisy.T, targets[:, batch])
        run.errors.append(1 - float(np.vdot(outputs, targets[:, batch])) / _BATCH)
    network = training.network
    raw = network.on_raw_inputs(network.weights[0] * gain, centre[:, np.newaxis])
    (first, last), (first_bias, last_bias) = raw.weights, raw.biases
    last, last_bias = (each[:, 1:] - each[:, :1] for each in (last, last_bias))
    return replace(raw, weights=(first, last), biases=(first_bias, last_bias))


def unit_gain(usual: Floats) -> Floats:
    """What gives each feature of (examples, features) a spread of 1."""
    return 1 / (usual.std(0) + np.float32(1e-3))


def linear_discriminant(patterns: Floats, targets: Floats) -> Network:
    """A network of one layer, whose boundaries lie halfway between the classes' means."""
    means = (targets.T @ patterns.astype(float)) / targets.sum(0)[:, np.newaxis]
    within = np.atleast_2d(np.cov((patterns - targets @ means).T, bias=True))
    weights = np.linalg.solve(within + _LEAST_VARIANCE * np.eye(len(within)), means.T).T
    biases = -0.5 * np.vecdot(weights, means)[:, np.newaxis]
    weights, biases = (
        (each[1:] - each[0]).astype(np.float32)[np.newaxis] for each in (weights, biases)
    )
    return Network((weights,), (biases,), "relu", "softmax")


def least_squares(
    patterns: Floats, targets: Floats, gain: Floats, ridge: float
) -> tuple[Floats, Floats]:
    """Ridge regression, in which chance has no part. ``ridge`` is per standardised feature.

    Returns
    -------
    matrix : ndarray of shape (classes, features)
    biases : ndarray of shape (classes,)
    """
    centre = patterns.mean(0)
    standard = (patterns - centre) * gain
    covariance = (standard.T @ standard).astype(float) / len(standard)
    covariance[np.diag_indices(len(gain))] += ridge * len(gain)
    matrix = np.linalg.solve(covariance, standard.T @ targets / len(standard)).T * gain
    return matrix.astype(np.float32), (targets.mean(0) - matrix @ centre).astype(np.float32)
