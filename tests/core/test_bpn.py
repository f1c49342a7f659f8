import numpy as np
import pytest

import napari_nnseg as nnseg
from napari_nnseg.core.methods.bpn import Bpn
from napari_nnseg.core.methods.bpn.conditioning import Conditioning
from napari_nnseg.core.methods.bpn.networks import NetworkOptions
from napari_nnseg.core.methods.bpn.training import trained_networks
from napari_nnseg.core.nn.network import Network
from napari_nnseg.io.samples import textures, textures_truth
from tests.core.by_hand import block_of, fitted, three_bands, training_set, windows


def logistic(values):
    return 1 / (1 + np.exp(-values))


def activities(network, patterns):
    """Of the first member, for (..., values) patterns."""
    (first, second), (shifts, biases) = network.weights, network.biases
    hidden = logistic(patterns @ first[0].T + shifts[0, :, 0])
    return logistic(hidden @ second[0].T + biases[0, :, 0])


class InOrder:
    """A generator that presents the patterns as they come."""

    permutation = staticmethod(np.arange)

    def __init__(self):
        self.standard_normal = np.random.default_rng(0).standard_normal


def test_labels_and_probabilities_follow_two_logistic_layers():
    pixels, marks, truth = three_bands()
    bpn = fitted(Bpn, training_set(pixels, marks), window=3)
    outputs = activities(bpn.networks.network, windows(pixels, 3))
    labels = bpn.labels(block_of(pixels))
    assert np.array_equal(labels, outputs.argmax(-1) + 1)
    assert np.mean(labels == truth) > 0.85
    shares = np.moveaxis(outputs / outputs.sum(-1, keepdims=True), -1, 0)
    np.testing.assert_allclose(bpn.classify(block_of(pixels))[1], shares, atol=1e-4)


def test_the_delta_rule_is_steepest_descent_a_pattern_at_a_time():
    patterns, classes = np.random.default_rng(1).random((9, 5), np.float32), np.arange(5) % 2

    def after(iterations):
        options = NetworkOptions(3, 4, iterations, rule="delta", rate=0.5)
        return trained_networks(patterns, classes, 1, options, InOrder(), lambda _: None).network

    start, end = after(1), after(2)
    first, second, shifts, biases = (p[0].astype(float) for p in (*start.weights, *start.biases))
    for x, target in zip(patterns.T[..., None], np.eye(2)[classes, :, None], strict=True):
        hidden = logistic(first @ x + shifts)
        output = logistic(second @ hidden + biases)
        above = (target - output) * output * (1 - output)
        below = second.T @ above * hidden * (1 - hidden)
        second, biases = second + 0.5 * above @ hidden.T, biases + 0.5 * above
        first, shifts = first + 0.5 * below @ x.T, shifts + 0.5 * below
    for ours, own in zip((*end.weights, *end.biases), (first, second, shifts, biases), strict=True):
        np.testing.assert_allclose(ours[0], own, atol=1e-5)


@pytest.mark.parametrize("rule", ["adam", "delta"])
def test_training_ends_when_every_pattern_is_right_and_says_so(rule):
    pixels, marks, truth = three_bands()
    pixels[0] += truth == 2
    pixels[1] += truth == 3
    bpn = fitted(Bpn, training_set(pixels, marks), window=3, rule=rule, iterations=500)
    (note,), errors = bpn.report().notes, bpn.report().errors
    assert f"after {len(errors)} iterations with every pattern right" in note
    assert len(errors) < 500
    outputs = activities(bpn.networks.network, windows(pixels, 3)[marks > 0])
    assert np.array_equal(outputs.argmax(-1) + 1, marks[marks > 0])
    error = 0.5 * ((outputs - np.eye(3)[marks[marks > 0] - 1]) ** 2).sum(-1).mean()
    assert errors[-1] == pytest.approx(error, rel=0.01)
    assert error < 0.01 < errors[0]


def test_a_low_error_alone_does_not_end_training():
    pixels, marks = np.zeros((1, 1, 2), np.float32), np.array([[1, 2]])
    bpn = fitted(Bpn, training_set(pixels, marks), rule="delta", error_bound=1.0, iterations=9)
    assert "cap of 9 iterations, with 50% of patterns right" in bpn.report().notes[0]
    assert len(bpn.report().errors) == 9


def test_conditioning_folds_into_the_first_layer():
    rng = np.random.default_rng(0)
    patterns = windows(three_bands()[0], 3).reshape(-1, 18).T.astype(np.float32, order="C")
    conditioning, inputs = Conditioning.of(patterns, 3)
    network = Network.random((18, 5, 3), 2, "logistic", "logistic", rng)
    folded = conditioning.folded_into(network)
    np.testing.assert_allclose(folded.scores(patterns), network.scores(inputs), atol=1e-4)


@pytest.mark.parametrize("hidden", [64, 300])
def test_narrow_and_wide_networks_both_learn_textures(hidden):
    image, annotations = textures()
    labels = nnseg.segment(image, annotations, "bpn", hidden=hidden)
    assert np.mean(labels == textures_truth()) > 0.75


def test_tiny_marks_in_noise_generalise():
    truth = np.repeat([1, 2], 32)[None].repeat(64, 0)
    image = np.random.default_rng(0).normal(0, 0.5, (3, 64, 64))
    image[1] += truth
    marks = np.zeros_like(truth)
    marks[10:13, 10:13], marks[10:13, 50:53] = 1, 2
    assert np.mean(nnseg.segment(image, marks, "bpn", "CYX") == truth) > 0.97


def test_huge_marks_take_no_more_steps_than_small_ones():
    def steps(side):
        marks, calls = np.repeat([1, 2], side // 2)[None].repeat(side, 0), []
        image = np.random.default_rng(0).random(marks.shape, np.float32)
        nnseg.train(image, marks, "bpn", progress=calls.append)
        return len(calls)

    assert steps(1200) <= steps(100)


def test_too_many_weights_are_refused():
    pixels, marks, _ = three_bands(channels=40)
    with pytest.raises(ValueError, match="fewer hidden units"):
        nnseg.train(pixels, marks, "bpn-cpn", "CYX", hidden=400, n=16)
