from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

import napari_nnseg as nnseg
from napari_nnseg.core.methods.edges import teacher
from napari_nnseg.core.methods.edges.features import FORMS, SPECKS, Feature, Inputs
from tests.scenes import differing, discs

RING = [(0, 0), (0, 1), (0, 2), (1, 2), (2, 2), (2, 1), (2, 0), (1, 0)]


def kirsch(plane):
    responses = []
    for turn in range(8):
        mask = np.zeros((3, 3))
        mask[tuple(np.transpose(RING))] = np.roll([5, 5, 5, -3, -3, -3, -3, -3], turn)
        responses.append(ndimage.correlate(plane, mask))
    return np.max(responses, axis=0) / 12


def blurred(plane, reaches):
    for reach in reaches:
        weights = np.zeros(2 * reach + 1)
        weights[[0, reach, -1]] = 0.25, 0.5, 0.25
        plane = ndimage.correlate(plane, np.outer(weights, weights))
    return plane


def by_equations(feature, pixels, contrast):
    pixels = pixels.astype(float)
    medians = ndimage.median_filter(pixels, (1, 3, 3))
    specks = abs(pixels - medians) > np.where((pixels < 0.02) | (pixels > 0.98), 0.15, 0.4)
    sources = {"raw": pixels, "median": medians, "despeckled": np.where(specks, medians, pixels)}
    gains = contrast[0] / contrast[:, None, None]
    planes = sources[feature.source] * gains
    if feature.operator == "deviation":
        return abs(planes - medians * gains).max(axis=0)
    if feature.operator == "kirsch":
        return np.max([kirsch(each) for each in planes], axis=0)
    if feature.operator == "sobel":
        planes = [blurred(each, feature.blurs) for each in planes]
    gradients = np.array([ndimage.sobel(each, 1) + 1j * ndimage.sobel(each, 0) for each in planes])
    if feature.operator == "sobel":
        return abs(gradients).max(axis=0)
    return abs(blurred((gradients**2).sum(axis=0), feature.blurs)) ** 0.5


def f1(edges, truth):
    outline = ndimage.morphological_gradient(truth, footprint=[[0, 1, 0], [1, 1, 1], [0, 1, 0]]) > 0
    precision = ndimage.maximum_filter(outline, 3)[edges > 0].mean()
    recall = ndimage.maximum_filter(edges > 0, 3)[outline].mean()
    return 2 * precision * recall / (precision + recall)


def speckled(image, seed=0):
    draws = np.random.default_rng(seed).random(image.shape)
    return np.where(draws < 0.05, 0, np.where(draws > 0.95, 255, image)).astype(np.uint8)


@pytest.fixture(scope="module")
def model():
    from skimage import data

    return nnseg.train(data.camera(), method="edges")


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("contrast", [[0.1], [0.1, 0.2, 0.05]])
def test_features_follow_their_equations(form, contrast):
    contrast = np.float32(contrast)
    pixels = np.random.default_rng(0).random((len(contrast), 19, 23), np.float32)
    inputs = Inputs(FORMS[form], contrast, *SPECKS)
    inner = slice(inputs.radius, -inputs.radius)
    for feature, found in zip(inputs.features, inputs.of(pixels), strict=True):
        expected = by_equations(feature, pixels, contrast)[inner, inner]
        np.testing.assert_allclose(found[:, inner] ** 2, expected, atol=1e-4)


def test_strength_is_the_four_layer_network_on_the_three_features():
    image = discs()[0]
    model = nnseg.train(image, method="edges", features="median")
    fitted, scale = model.fitted, model.preprocessing.scale
    assert [each.shape[1:] for each in fitted.network.weights] == [(6, 3), (8, 6), (2, 8)]
    pixels = (image[None] - scale.offset) / scale.spread
    values = [by_equations(each, pixels, np.ones(1)).ravel() for each in fitted.inputs.features]
    values = np.sqrt(np.abs(values))
    for weights, biases in zip(fitted.network.weights, fitted.network.biases, strict=True):
        values = 1 / (1 + np.exp(-weights[0] @ values - biases[0]))
    strength = model.predict(image, output="strength")
    np.testing.assert_allclose(strength, values[0].reshape(image.shape), atol=2e-3)


def test_answers_are_shared_with_neighbours_and_count_as_far_as_they_are_borne_out(model):
    image, fitted = discs(noise=25)[0], model.fitted
    alone = replace(model, fitted=replace(fitted, support=()))
    answers = alone.predict(image, output="strength")
    shared = (1 - fitted.sharing) * answers + fitted.sharing * blurred(answers, (1,))
    borne_out = np.minimum(blurred(answers, fitted.support) / fitted.full_support, 1)
    strength = model.predict(image, output="strength")
    np.testing.assert_allclose(strength**2, shared * borne_out, atol=1e-3)


def test_the_teacher_is_kirsch_without_small_pieces():
    picture = np.zeros((24, 24), np.float32)
    picture[:, 16:] = 0.5
    picture[5, 5:7] = 0.15
    raw = kirsch(picture) > 0.1
    taught = teacher.kirsch_edges(picture[None, None], np.float32([0.1]))[0]
    assert raw[:, :12].any()
    assert not taught[:, :12].any()
    assert np.array_equal(taught[1:-1, 12:-1], raw[1:-1, 12:-1])


def test_the_noise_level_is_measured_past_the_edges():
    image = discs(noise=12)[0].astype(np.float32)
    assert teacher.noise_level(image[None, None])[0] == pytest.approx(12, rel=0.15)


@pytest.mark.parametrize("kind", ["salt-and-pepper", "gaussian"])
def test_noise_is_not_taken_for_edges(model, kind):
    image, _, truth = discs(noise=20 if kind == "gaussian" else 0)
    image = image if kind == "gaussian" else speckled(image)
    assert f1(model.predict(image), truth) > 0.95
    assert f1(nnseg.segment(image, method="edges"), truth) > 0.95


@pytest.mark.parametrize(
    ("options", "layers"),
    [
        ({"features": "median", "first_layer": 7, "momentum": 0.5, "noise": "gaussian"}, "3-7-8-2"),
        ({"features": "raw", "noise": "none"}, "3-6-8-2"),
        ({"features": "raw", "first_layer": 3, "second_layer": 0, "output_units": 1}, "3-3-1"),
        ({"noise": "salt-and-pepper"}, "5-6-8-2"),
    ],
)
def test_each_published_variant_learns(options, layers):
    image, _, truth = discs(noise=1)
    model = nnseg.train(image, method="edges", **options)
    report = model.report()
    assert layers in report.notes[0]
    assert len(report.errors) == 1000
    assert report.errors[-100:].mean() < report.errors[0] / 2
    assert f1(model.predict(image), truth) > 0.9


@pytest.mark.parametrize("n_channels", [2, 60])
def test_an_edge_in_one_channel_counts_among_channels_of_noise(n_channels):
    image, _, truth = discs(noise=4)
    stack = np.random.default_rng(1).normal(100, 10, (n_channels, *image.shape))
    stack[-1] = image
    assert f1(nnseg.segment(stack, method="edges", axes="CYX"), truth) > 0.9


def test_an_edge_between_colours_of_equal_brightness_counts():
    truth = discs()[2]
    image = np.uint8([[0, 0, 0], [160, 100, 40], [40, 100, 160]])[truth]
    assert f1(nnseg.segment(image, method="edges"), truth) > 0.95


def test_contrast_sets_the_faintest_edge():
    image = np.repeat(np.uint8([0, 100, 120, 250]), 30)[None].repeat(40, axis=0)
    for contrast, faint in ((4, True), (20, False)):
        labels = nnseg.segment(image, method="edges", contrast=contrast)
        assert labels[:, 28:32].any(axis=1).all()
        assert labels[:, 58:62].any() == faint


def test_marks_choose_where_to_learn_whatever_their_classes():
    image = discs((96, 224), noise=2)[0]
    marks = np.zeros(image.shape, np.uint8)
    marks[:, :80] = 3
    spoiled = image.copy()
    spoiled[:, 112:] = speckled(image[:, 112:])
    first = nnseg.train(image, marks, "edges")
    assert [each.name for each in first.classes] == ["edge"]
    marks[:40, :80] = 5
    second = nnseg.train(spoiled, marks, "edges")
    assert differing(first.predict(image), second.predict(image)) < 0.01


def test_the_threshold_changes_labels_without_training(model):
    image = discs(noise=25)[0]
    strength = model.predict(image, output="strength")
    assert np.array_equal(model.predict_proba(image), strength[None])
    for threshold in (0.1, 0.9):
        labels = model.adjusted(threshold=threshold).predict(image)
        assert np.array_equal(labels, strength > threshold)


def test_edges_enclose_regions(model):
    regions = model.predict(discs()[0], output="regions")
    assert regions.max() == 5
    assert len({*regions[[24, 24, 72, 72, 0], [28, 84, 28, 84, 0]]} - {0}) == 5


@pytest.mark.parametrize("gap", [0, 2, 8])
def test_regions_are_the_same_in_tiles(model, gap):
    image, model = discs(noise=30)[0], model.adjusted(gap=gap)
    whole, tiled = (model.predict(image, output="regions", tile_size=n) > 0 for n in (None, 23))
    edges = np.pad(model.predict(image), gap, "symmetric")
    closed = ndimage.binary_closing(edges, np.ones((gap + 1, gap + 1)))
    assert np.array_equal(whole, tiled)
    assert np.array_equal(whole, ~closed[gap : gap + 96, gap : gap + 112])


@pytest.mark.parametrize("shape", [(1, 1), (2, 50), (40, 40)])
def test_a_constant_image_has_no_edges(shape):
    assert not nnseg.segment(np.full(shape, 7, np.uint8), method="edges").any()


def test_absurd_recipes_are_refused(model):
    with pytest.raises(ValueError, match="no such feature"):
        Feature("sobel", "raw", (10**6,))
    with pytest.raises(ValueError, match="support"):
        replace(model.fitted, support=(10**6,))
    with pytest.raises(ValueError, match="gap"):
        replace(model.fitted, gap=10**6)


@pytest.mark.parametrize("n_channels", [1, 20])
def test_photon_noise_alone_has_no_edges(n_channels):
    counts = np.random.default_rng(0).poisson(2, (n_channels, 96, 96))
    assert nnseg.segment(counts, method="edges", axes="CYX").mean() < 0.002
