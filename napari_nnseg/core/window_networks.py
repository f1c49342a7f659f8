"""Logistic networks on window patterns: what ``bpn`` and ``bpn-cpn`` share."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from .blocks import Block, Floats, Integers
from .conditioning import Conditioning
from .method import Progress
from .network import Adam, Backpropagation, Momentum, Network
from .options import AUTO, Options, option
from .patterns import strips, window_option
from .scores import one_hot, winners

MAX_WEIGHTS = 2**23
_BATCH, _ADAM_RATE, _DECAY = 128, 0.1, 1e-4
# What "auto" iterations come to, in changes of the weights.
_ADAM_STEPS, _DELTA_STEPS = 500, 100_000
# A pattern's importance is its class's size to the minus this: small classes count nearly in full.
_BALANCE = 0.7


@dataclass(frozen=True)
class NetworkOptions(Options):
    window: int = window_option(7)
    hidden: int = option(64, "Hidden units in a network.", low=1, high=1000, basic=True)
    iterations: int | str = option(
        AUTO, "The most passes over the training patterns.", low=1, high=100_000, auto=True
    )
    error_bound: float = option(
        0.01,
        "Training ends once the mean error is under this and every pattern is classified right.",
        low=0.0,
        high=1.0,
    )
    rule: str = option(
        "adam",
        "adam learns from batches. delta is the published steepest descent, a pattern at a time.",
        choices=("adam", "delta"),
    )
    rate: float = option(0.25, "Learning rate of the delta rule.", low=0.001, high=10.0)
    momentum: float = option(0.0, "Momentum of the delta rule.", low=0.0, high=0.99)
    patterns: int = option(
        8192, "The most marked pixels to learn from, shared among the classes.", low=2, high=10**6
    )


@dataclass(frozen=True)
class WindowNetworks:
    window: int
    network: Network
    #: After each pass, the mean over patterns and members of half the squared error.
    errors: Floats
    #: The share of the training patterns that the members classify right.
    fitted_share: float
    #: The error bound was met with every pattern right, so training ended before the cap.
    converged: bool

    @classmethod
    def trained(
        cls,
        patterns: Floats,
        classes: Integers,
        members: int,
        options: NetworkOptions,
        rng: np.random.Generator,
        progress: Progress,
    ) -> Self:
        size, count = patterns.shape
        targets = one_hot(classes + 1, int(classes.max()) + 1)
        start = _random_networks((size, options.hidden, len(targets)), members, rng)
        importance = np.bincount(classes)[classes].astype(np.float32) ** -_BALANCE
        if options.rule == "delta":
            conditioning, inputs, batch, steps = None, patterns, 1, _DELTA_STEPS
            training = Backpropagation(start, Momentum(options.rate, options.momentum))
        else:
            conditioning, inputs = Conditioning.of(patterns, options.window)
            batch, steps = _BATCH, _ADAM_STEPS
            training = Backpropagation(start, Adam(_ADAM_RATE), _DECAY)
        # A batch is gathered faster as whole rows.
        rows, n_batches = inputs.T.copy(), -(-count // batch)
        cap = -(-steps // n_batches) if options.iterations == AUTO else int(options.iterations)
        errors = []
        for done in range(cap):
            error = 0.0
            batches = np.array_split(rng.permutation(count), n_batches)
            for step, chosen in enumerate(batches, start=done * n_batches):
                progress(share := step / (cap * n_batches))
                if conditioning:
                    training.rule.rate = _ADAM_RATE * min(2 - 2 * share, 1)
                weights, wanted = importance[chosen], targets.take(chosen, 1)
                outputs = training.step(rows[chosen].T, wanted, weights / weights.sum())
                error += _error(outputs, wanted)
            errors.append(error / count)
            # The running error is free. Only when it allows an end are all patterns tried afresh.
            if errors[-1] < options.error_bound or done == cap - 1:
                errors[-1], right = _standing(training.network, inputs, targets, classes)
                if converged := right == 1 and errors[-1] < options.error_bound:
                    break
        network = conditioning.folded_into(training.network) if conditioning else training.network
        return cls(options.window, network, np.array(errors, np.float32), right, converged)

    def scores(self, block: Block) -> Iterator[tuple[slice, Floats]]:
        """Strip by strip, the rows and their (classes, members, rows, columns) net inputs."""
        depth = self.network.biases[0].size
        for rows, patterns in strips(block.padded(self.window // 2), self.window, depth):
            yield rows, self.network.scores(patterns).transpose(2, 1, 0, 3)

    def why_stopped(self) -> str:
        passes, error = len(self.errors), self.errors[-1]
        if self.converged:
            return (
                f"Training ended after {passes} iterations with every pattern right and a mean "
                f"error of {error:.3g}, under the bound."
            )
        return (
            f"Training stopped at the cap of {passes} iterations, with "
            f"{int(1000 * self.fitted_share) / 10:g}% of patterns right and a mean error of "
            f"{error:.3g}."
        )


def _random_networks(
    sizes: tuple[int, int, int], members: int, rng: np.random.Generator
) -> Network:
    size, hidden, n_classes = sizes
    if (count := members * hidden * (size + n_classes)) > MAX_WEIGHTS:
        raise ValueError(
            f"The networks would have {count} weights, and the limit is {MAX_WEIGHTS}. Choose a "
            "smaller window, or fewer hidden units."
        )
    network = Network.random(sizes, members, "logistic", "logistic", rng)
    # Outputs that start at their mean are not driven into saturation by the first steps.
    network.biases[1][:] = -np.log(n_classes - 1) - network.weights[1].sum(2, keepdims=True) / 2
    return network


def _error(outputs: Floats, targets: Floats) -> float:
    """Half the squared error, summed over patterns and averaged over members."""
    gaps = (outputs - targets).ravel()
    return 0.5 * float(gaps @ gaps) / len(outputs)


def _standing(
    network: Network, inputs: Floats, targets: Floats, classes: Integers
) -> tuple[float, float]:
    """The mean error, and the share of patterns that are classified right."""
    error, right = 0.0, 0
    for start in range(0, len(classes), 1024):
        part = slice(start, start + 1024)
        outputs = network.outputs(inputs[:, part])
        error += _error(outputs, targets[:, part])
        right += int((winners(outputs.swapaxes(0, 1)) == classes[part] + 1).sum())
    return error / len(classes), right / (len(classes) * len(outputs))
