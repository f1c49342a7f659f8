"""Training logistic networks until they fit their patterns, or reach the cap."""

from dataclasses import replace

import numpy as np

from ...blocks import Floats, Integers
from ...method import Progress
from ...nn.network import Adam, Backpropagation, Momentum, Network, logistic
from ...scores import one_hot, winners
from .conditioning import Conditioning
from .networks import NetworkOptions, WindowNetworks

#: Of all members together, so that a model stays well within the limit of its file.
MAX_WEIGHTS = 2**23
# A pattern's importance is its class's size to the minus this: small classes count nearly in full.
_BALANCE = 0.7
# A hidden unit is idle if it sways the outputs by less than this share of what the strongest does.
_IDLE = 0.03


class _Delta:
    """The published rule: steepest descent on plain windows, a pattern at a time."""

    batch = 1
    #: What "auto" iterations come to, in changes of the weights.
    steps = 100_000
    #: Training does not end sooner, unless the cap says so.
    least_steps = 0

    def __init__(self, start: Network, patterns: Floats, options: NetworkOptions) -> None:
        self.inputs = patterns
        self.training = Backpropagation(start, Momentum(options.rate, options.momentum))

    def pace(self, step: int, steps: int) -> None:
        pass

    def learned(self) -> Network:
        return self.training.network

    def on_windows(self, network: Network) -> Network:
        return network


class _Adam:
    """Batches of conditioned windows, with weight decay."""

    batch = 128
    steps = 400
    # Small marks are fitted within a few steps, but only decay then makes the fit a general one.
    least_steps = 320

    def __init__(self, start: Network, patterns: Floats, options: NetworkOptions) -> None:
        self.conditioning, self.inputs = Conditioning.of(patterns, options.window)
        # Adam moves all of a unit's weights by about the rate, and at first all the same way. Too
        # much of that saturates the unit for good, so units with more weights get a lower rate.
        self.peak = 0.1 * min(120 / options.hidden, (200 / len(patterns)) ** 0.5, 1)
        self.training = Backpropagation(start, Adam(self.peak), decay=1e-4)

    def pace(self, step: int, steps: int) -> None:
        """The rate rises, holds, and falls to 0 over the second half."""
        rise = (step + 1) / min(100, steps / 4)
        self.training.rule.rate = self.peak * min(rise, 1, 2 - 2 * step / steps)

    def learned(self) -> Network:
        return _without_idle_units(self.training.network)

    def on_windows(self, network: Network) -> Network:
        return self.conditioning.folded_into(network)


def trained_networks(
    patterns: Floats,
    classes: Integers,
    members: int,
    options: NetworkOptions,
    rng: np.random.Generator,
    progress: Progress,
) -> WindowNetworks:
    """Train several networks side by side on the same patterns.

    Parameters
    ----------
    patterns : ndarray of shape (values, patterns)
    classes : ndarray of shape (patterns,)
        From 0.
    members : int
    options, rng, progress
        As for `Method.fit`.

    Returns
    -------
    WindowNetworks
    """
    size, count = patterns.shape
    targets = one_hot(classes + 1, int(classes.max()) + 1)
    importance = np.bincount(classes)[classes].astype(np.float32) ** -_BALANCE
    start = _random_networks((size, options.hidden, len(targets)), members, rng)
    rule = (_Delta if options.rule == "delta" else _Adam)(start, patterns, options)
    # A batch is gathered faster as whole rows.
    rows, n_batches = rule.inputs.T.copy(), -(-count // rule.batch)
    cap = options.iterations if isinstance(options.iterations, int) else -(-rule.steps // n_batches)
    errors = []
    for done in range(cap):
        error = 0.0
        batches = np.array_split(rng.permutation(count), n_batches)
        for step, chosen in enumerate(batches, start=done * n_batches):
            progress(step / (cap * n_batches))
            rule.pace(step, cap * n_batches)
            weights, wanted = importance[chosen], targets.take(chosen, 1)
            outputs = rule.training.step(rows[chosen].T, wanted, weights / weights.sum())
            error += _error(outputs, wanted)
        errors.append(error / count)
        # The running error is free. Only when it allows an end are all patterns tried afresh.
        if (errors[-1] < options.error_bound and step >= rule.least_steps) or done == cap - 1:
            network = rule.learned()
            errors[-1], right = _standing(network, rule.inputs, targets, classes)
            if converged := right == 1 and errors[-1] < options.error_bound:
                break
    curve = np.array(errors, np.float32)
    return WindowNetworks(options.window, rule.on_windows(network), curve, right, converged)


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


def _without_idle_units(network: Network) -> Network:
    """Weight decay silences the hidden units that are not needed; prediction need not pay for them.

    Every member keeps as many as the one that needs most.
    """
    (first, second), (shifts, biases) = network.weights, network.biases
    sway = np.linalg.norm(first, axis=2) * np.linalg.norm(second, axis=1)
    needed = max((sway > _IDLE * sway.max(1, keepdims=True)).sum(1).max(), 1)
    order = np.argsort(-sway, axis=1, kind="stable")[..., None]
    first, shifts = (np.take_along_axis(each, order, 1) for each in (first, shifts))
    second = np.take_along_axis(second, order.swapaxes(1, 2), 2)
    return replace(
        network,
        weights=(first[:, :needed].copy(), second[..., :needed].copy()),
        biases=(
            shifts[:, :needed].copy(),
            biases + second[..., needed:] @ logistic(shifts[:, needed:]),
        ),
    )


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
