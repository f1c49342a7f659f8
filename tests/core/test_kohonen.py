from itertools import product

import numpy as np
import pytest
from scipy.cluster.vq import kmeans2
from skimage import data

import napari_nnseg as nnseg
from napari_nnseg.core.methods.kohonen import Kohonen
from napari_nnseg.core.methods.kohonen.rules import (
    learn_batch,
    learn_online,
    map_shape,
    neighbourhoods,
)
from tests.core.by_hand import (
    block_of,
    fitted,
    nearest_prototype,
    three_bands,
    training_set,
    windows,
)

STARTS = ["split", "random", "zero", "half"]


def stripes(levels=(30, 120, 220)):
    truth = np.repeat(np.arange(len(levels)), 30)[None].repeat(30, 0)
    noise = np.random.default_rng(0).integers(-5, 6, truth.shape)
    return (np.take(levels, truth) + noise).astype(np.uint8), truth + 1


def test_a_grid_is_as_square_as_it_can_be():
    shapes = [map_shape(count, "grid") for count in (4, 7, 12)]
    assert shapes == [(2, 2), (1, 7), (3, 4)]
    assert map_shape(12, "line") == (1, 12)


def test_the_neighbourhood_ends_at_a_radius_that_shrinks_to_zero():
    bells = neighbourhoods((3, 3), 1, 4)
    near = np.exp(-2)
    np.testing.assert_allclose(bells[0][4], [0, near, 0, near, 1, near, 0, near, 0], rtol=1e-6)
    assert np.array_equal(bells[-1], np.eye(9))


def test_the_online_rule():
    rng = np.random.default_rng(0)
    patterns, weights = rng.random((4, 20), np.float32), rng.random((5, 4), np.float32)
    expected, bells, step = weights.astype(float), neighbourhoods((1, 5), 2, 3), 0
    learn_online(weights, patterns, bells, 0.5, np.random.default_rng(1), lambda _: None)
    order = np.random.default_rng(1)
    for bell in bells:
        for x in patterns.T[order.permutation(20)]:
            winner = nearest_prototype(x, expected) - 1
            for neuron in range(5):
                rate = 0.5 * (1 - step / 60)
                expected[neuron] += rate * bell[neuron, winner] * (x - expected[neuron])
            step += 1
    np.testing.assert_allclose(weights, expected, atol=1e-5)


def test_the_batch_rule():
    patterns = np.random.default_rng(0).random((4, 200), np.float32)
    weights, bells = patterns.T[:6].copy(), neighbourhoods((2, 3), 2, 4)
    expected = weights.astype(float)
    learn_batch(weights, patterns, bells, lambda _: None)
    for bell in bells:
        pulls = bell[:, nearest_prototype(patterns.T, expected) - 1]
        expected = pulls @ patterns.T / pulls.sum(1, keepdims=True)
    np.testing.assert_allclose(weights, expected, atol=1e-5)


def test_a_pixels_class_is_its_nearest_prototype():
    pixels, _, _ = three_bands()
    model = fitted(Kohonen, training_set(pixels), n_classes=5)
    expected = nearest_prototype(windows(pixels, 5), model.prototypes)
    assert np.array_equal(model.labels(block_of(pixels)), expected)
    assert model.own_classes() == ("1", "2", "3", "4", "5")
    assert model.report().pictures.shape == (5, 2, 5, 5)


@pytest.mark.parametrize(
    ("rule", "start", "layout"), list(product(["batch", "online"], STARTS, ["line", "grid"]))
)
def test_every_variant_separates_four_greys(rule, start, layout):
    image, truth = stripes((20, 90, 160, 230))
    options = {"rule": rule, "start": start, "layout": layout, "radius": 2, "patterns": 400}
    labels = nnseg.segment(image, method="kohonen", window=1, passes=10, **options)
    assert len(np.unique(labels)) == len(np.unique(10 * truth + labels)) == 4


def test_the_sources_recipe_runs_on_every_window():
    image, truth = stripes()
    recipe = {"rule": "online", "radius": 0, "start": "half", "colour": "product", "passes": 2}
    labels = nnseg.segment(image, method="kohonen", n_classes=3, patterns=image.size, **recipe)
    assert np.mean(labels == truth) > 0.95


def test_a_line_with_neighbours_orders_itself():
    ramp = np.linspace(0, 1, 400).reshape(20, 20)
    model = nnseg.train(ramp, method="kohonen", n_classes=8, window=1, radius=8, start="random")
    assert len(set(np.sign(np.diff(model.fitted.prototypes[:, 0])))) == 1


def test_the_colour_product_is_as_published():
    image = data.astronaut()[::8, ::8] // 2 + 100
    model = nnseg.train(image, method="kohonen", colour="product", window=3)
    published = windows(image.astype(float).prod(-1)[None] / 2**24, 3)
    assert np.array_equal(
        model.predict(image), nearest_prototype(published, model.fitted.prototypes)
    )


def test_only_the_product_confuses_pure_colours():
    image = np.uint8([[255, 0, 0], [0, 255, 0], [0, 0, 255], [0, 0, 0]])[None].repeat(9, 0)
    for colour, count in (("channels", 4), ("product", 1)):
        labels = nnseg.segment(image, method="kohonen", window=1, colour=colour)
        assert len(np.unique(labels)) == count


@pytest.mark.parametrize("count", [4, 8])
def test_squared_error_is_within_five_percent_of_k_means(count):
    image = data.immunohistochemistry()[::4, ::4]
    patterns = windows(np.moveaxis(image, -1, 0), 5).reshape(-1, 75)

    def error(labels):
        return sum(patterns[labels == k].var(0).sum() * np.sum(labels == k) for k in set(labels))

    ours = nnseg.segment(image, method="kohonen", n_classes=count).ravel()
    assert error(ours) < 1.05 * error(kmeans2(patterns, count, 30, minit="++", seed=0)[1])


def test_more_neurons_than_different_windows():
    image = np.uint8([[10, 200]]).repeat(50, 0).repeat(50, 1)
    labels = nnseg.segment(image, method="kohonen", n_classes=255, window=1)
    assert len(np.unique(labels[:, :50])) == len(np.unique(labels[:, 50:])) == 1
    assert labels[0, 0] < labels[0, -1]


def test_marks_of_one_class_choose_where_to_learn():
    image, truth = stripes()
    marks = (truth > 1).astype(np.uint8)
    labels = nnseg.segment(image, marks, "kohonen", n_classes=2, window=1)
    assert np.array_equal(labels, np.where(truth == 3, 2, 1))


def test_marks_with_classes_name_the_neurons():
    image, truth = stripes()
    marks = np.zeros_like(truth)
    marks[5:15, 5:15] = marks[5:15, 70:80] = 7
    marks[5:15, 40:50] = 2
    model = nnseg.train(image, marks, "kohonen", window=1)
    assert [each.id for each in model.classes] == [2, 7]
    assert np.array_equal(model.predict(image), np.where(truth == 2, 2, 7))


def test_a_class_that_no_neuron_stands_for_has_no_probability():
    image, truth = stripes()
    model = nnseg.train(image, truth, "kohonen", n_classes=2)
    probabilities = model.predict_proba(image)
    assert (probabilities.max((1, 2)) == 0).sum() == 1
    np.testing.assert_allclose(probabilities.sum(0), 1, atol=1e-6)
