"""Logistic networks on window patterns: what ``bpn`` and ``bpn-cpn`` share."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from .blocks import Block, Floats, Integers
from .method import Progress
from .network import Adam, Backpropagation, Momentum, Network
from .options import AUTO, Options, option
from .patterns import strips, window_option
from .scores import one_hot, winners

MAX_WEIGHTS = 2**23
_BATCH = 256


@dataclass(frozen=True)
class NetworkOptions(Options):
    window: int = window_option(7)
    hidden: int = option(32, "Hidden units in a network.", low=1, high=1000, basic=True)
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
        start = Network.random(
            (size, options.hidden, len(targets)), members, "logistic", "logistic", rng
        )
        centre = patterns.mean(1, keepdims=True)
        inputs = patterns - centre
        spread = inputs.std() + np.float32(1e-6)
        inputs /= spread
        published = options.rule == "delta"
        rule = Momentum(options.rate, options.momentum) if published else Adam(0.02)
        training, batch = Backpropagation(start, rule), 1 if published else _BATCH
        cap = 20 if options.iterations == AUTO else int(options.iterations)
        errors = []
        for done in range(cap):
            progress(done / cap)
            for chosen in np.array_split(rng.permutation(count), -(-count // batch)):
                training.step(inputs[:, chosen], targets[:, chosen])
            outputs = training.network.outputs(inputs)
            errors.append(0.5 * ((outputs - targets) ** 2).sum(1).mean())
            share = float(np.mean(winners(outputs.swapaxes(0, 1)) == classes + 1))
            if converged := bool(share == 1 and errors[-1] < options.error_bound):
                break
        network = training.network
        first = network.weights[0] / spread
        network = replace(
            network,
            weights=(first, network.weights[1]),
            biases=(network.biases[0] - first @ centre, network.biases[1]),
        )
        return cls(options.window, network, np.array(errors, np.float32), share, converged)

    def scores(self, block: Block) -> Iterator[tuple[slice, Floats]]:
        """Strip by strip, the rows and their (classes, members, rows, columns) net inputs."""
        depth = self.network.biases[0].size
        for rows, patterns in strips(block.padded(self.window // 2), self.window, depth):
            yield rows, np.array([self.network.scores(p) for p in patterns]).transpose(2, 1, 0, 3)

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
