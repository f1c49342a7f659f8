from dataclasses import replace

import numpy as np
import pytest

from napari_nnseg.core.nn.network import Adam, Backpropagation, Momentum, Network, logistic

XOR = np.array([[0, 0, 1, 1], [0, 1, 0, 1]], "f4"), np.array([[1, 0, 0, 1], [0, 1, 1, 0]], "f4")


def in_double_precision(network):
    weights, biases = (
        tuple(part.astype(float) for part in parts) for parts in (network.weights, network.biases)
    )
    return replace(network, weights=weights, biases=biases)


@pytest.mark.parametrize("hidden", ["logistic", "relu"])
@pytest.mark.parametrize("output", ["logistic", "softmax"])
def test_the_gradient_is_that_of_finite_differences(hidden, output):
    rng, decay = np.random.default_rng(0), 0.1
    start = in_double_precision(Network.random((3, 5, 4, 2), 2, hidden, output, rng))
    for biases in start.biases:
        biases += rng.normal(0, 0.3, biases.shape)
    inputs, targets = rng.normal(size=(3, 7)), rng.dirichlet((1, 1), 7).T
    importance = rng.dirichlet(np.ones(7), (2, 1))
    training = Backpropagation(start, Momentum(rate=0), decay)
    training.step(inputs, targets, importance)

    def loss():
        outputs = start.outputs(inputs)
        errors = -targets * np.log(outputs) if output == "softmax" else (outputs - targets) ** 2 / 2
        return (errors * importance).sum() + decay / 2 * sum((w**2).sum() for w in start.weights)

    found = (*training.gradient.weights, *training.gradient.biases)
    for part, gradient in zip((*start.weights, *start.biases), found, strict=True):
        for index in np.ndindex(part.shape):
            part[index] += 1e-6
            above = loss()
            part[index] -= 2e-6
            below = loss()
            part[index] += 1e-6
            assert gradient[index] == pytest.approx((above - below) / 2e-6, abs=1e-7)


@pytest.mark.parametrize(
    ("hidden", "output", "rule"),
    [("logistic", "logistic", Momentum(2, 0.9)), ("relu", "softmax", Adam(0.05))],
)
def test_every_member_learns_exclusive_or_and_the_start_is_unchanged(hidden, output, rule):
    start = Network.random((2, 12, 2), 3, hidden, output, np.random.default_rng(0))
    before, training = start.outputs(XOR[0]), Backpropagation(start, rule)
    assert np.array_equal(training.step(*XOR), before)
    for _ in range(600):
        training.step(*XOR)
    assert np.abs(training.network.outputs(XOR[0]) - XOR[1]).max() < 0.2
    assert np.array_equal(start.outputs(XOR[0]), before)


def test_leading_axes_are_kept():
    rng = np.random.default_rng(0)
    network = Network.random((3, 4, 2), 2, "relu", "softmax", rng)
    inputs = rng.random((5, 3, 6), "f4")
    assert np.allclose(network.outputs(inputs), [network.outputs(each) for each in inputs])


def test_momentum_adds_a_share_of_the_last_change():
    rule = Momentum(rate=0.5, momentum=0.4)
    assert [rule.change(gradient) for gradient in (2.0, 0.0, -2.0)] == pytest.approx(
        [-1, -0.4, 0.84]
    )


def test_adam_steps_by_its_rate_whatever_the_gradient():
    assert Adam(0.1).change(np.array([1e-3, -50])) == pytest.approx([-0.1, 0.1], rel=1e-3)


def test_the_logistic_does_not_overflow():
    assert logistic(np.array([-1e30, 0, 1e30], "f4")).tolist() == [0, 0.5, 1]
