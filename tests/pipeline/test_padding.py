"""Where there is no specimen."""

import dask.array as da
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

import napari_nnseg as nnseg
from napari_nnseg.pipeline.preprocessing.padding import black_squares, mirrored_into
from tests.pipeline.test_released_models import FOLDER
from tests.scenes import EVERY_METHOD, SUPERVISED, differing, nuclei, tissue

IMAGE, MARKS, TRUTH = tissue()


def padded(array):
    return np.pad(array, [(96, 3), (32, 150), (0, 0)][: array.ndim])


SPECIMEN = padded(np.ones(MARKS.shape, bool))


def with_alpha(image, opaque):
    return np.dstack([image, 255 * opaque.astype(np.uint8)])


@pytest.mark.parametrize("method", SUPERVISED)
def test_black_padding_gets_no_class_and_does_not_sway_the_specimen(method):
    model = nnseg.train(IMAGE, MARKS, method)
    labels = model.predict(padded(IMAGE))
    assert np.array_equal(labels != 0, SPECIMEN)
    assert differing(labels, padded(model.predict(IMAGE))) < 0.005
    assert not model.predict_proba(padded(IMAGE))[:, ~SPECIMEN].any()


@pytest.mark.parametrize("method", EVERY_METHOD)
def test_transparent_pixels_get_no_class_whatever_their_colour(method):
    model = nnseg.train(IMAGE, MARKS, method)
    white = np.where(SPECIMEN[..., None], padded(IMAGE), 255)
    first, second = (
        model.predict(with_alpha(each, SPECIMEN), "YXS") for each in (white, padded(IMAGE))
    )
    assert not first[~SPECIMEN].any()
    assert np.array_equal(first, second)


@pytest.mark.parametrize("method", SUPERVISED)
@pytest.mark.parametrize("match", [False, True])
def test_padding_does_not_spoil_training(method, match):
    marks = padded(MARKS)
    marks[90:100, 36:62] = 1  # A rectangle strays over the edge.
    model, plain = (
        nnseg.train(*each, method, match=match) for each in [(padded(IMAGE), marks), (IMAGE, MARKS)]
    )
    labels = model.predict(padded(IMAGE))
    assert np.array_equal(labels != 0, SPECIMEN)
    assert differing(labels[96:-3, 32:-150], TRUTH) < differing(plain.predict(IMAGE), TRUTH) + 0.02


@pytest.mark.parametrize("downsample", [1, 1.7])
@pytest.mark.parametrize("output", ["labels", "uncertainty"])
@pytest.mark.parametrize("alpha", [False, True])
def test_tiles_and_chunks_equal_the_whole_around_a_slanted_edge(downsample, output, alpha):
    y, x = np.indices(MARKS.shape)
    inside = (np.abs(y - 128) + np.abs(x - 160) < 150) & (np.hypot(y - 100, x - 200) > 20)
    image = with_alpha(IMAGE, inside) if alpha else IMAGE * inside[..., None]
    model = nnseg.train(IMAGE, MARKS, "bpn", downsample=downsample)
    expected = model.predict(image, "YXS", output=output)
    assert output != "labels" or differing(expected != 0, inside) < (
        0.001 if downsample == 1 else 0.03
    )
    for source in image, da.from_array(image, (40, 50, -1)):
        found = model.predict(source, "YXS", output=output, tile_size=61)
        assert np.mean(np.abs(np.asarray(found, float) - expected) > 1e-3) < 1e-4


def test_black_or_transparency_that_is_marked_is_that_class():
    marks = padded(MARKS)
    marks[10:40, 10:40] = 3
    for image in padded(IMAGE), with_alpha(padded(IMAGE), SPECIMEN):
        labels = nnseg.segment(image, marks, "cpn", "YXS")
        assert labels.all()
        assert labels[5, 400] == 3


@pytest.mark.parametrize("offset", [-60, 130])
def test_a_background_of_true_zeros_stays_background(offset):
    model = nnseg.train(*nuclei(offset=offset)[:2])
    image, _, truth = nuclei(3)
    image[200:] = 0
    assert differing(model.predict(image), truth) < 0.002


def test_small_black_spots_and_an_alpha_of_all_zeros_are_specimen():
    model, image = nnseg.train(IMAGE, MARKS, "cpn"), IMAGE.copy()
    image[100:115, 100:200] = 0
    assert model.predict(image).all()
    clear = with_alpha(IMAGE, np.zeros(MARKS.shape))
    assert np.array_equal(model.predict(clear), model.predict(IMAGE))
    assert np.array_equal(nnseg.segment(clear, MARKS, "cpn"), model.predict(IMAGE))


@pytest.mark.parametrize("match", [False, True])
def test_an_image_of_nothing_but_padding_has_no_labels(match):
    prediction = nnseg.train(IMAGE, MARKS, "cpn", match=match).on(0 * IMAGE)
    assert not prediction.array().any()
    assert prediction.unfamiliar() == 0


def test_a_version_1_model_labels_padding_as_it_did():
    image = with_alpha(padded(IMAGE), SPECIMEN)
    assert nnseg.load(FOLDER / "adaptive.nnseg").predict(image, "YXS").all()


@given(st.integers(0, 10**6), st.integers(1, 40), st.integers(1, 40), st.sampled_from([2, 4, 6]))
def test_black_squares_are_an_opening(seed, height, width, side):
    values = np.random.default_rng(seed).random((1, height, width)) < 1 / side**2 * 3
    wide = np.pad(~values[0], side, constant_values=True)
    expected = ndimage.binary_opening(wide, np.ones((side, side)))[side:-side, side:-side]
    found = black_squares(values, side)
    assert np.array_equal(found, expected) if expected.any() else found is None


def test_the_specimen_is_mirrored_as_far_as_the_reach():
    row = np.array([[[1, 2, 3, 4, 0, 0, 0, 0]]])
    filled, unfilled = mirrored_into(row, row[0] == 0, 3)
    assert filled.ravel().tolist() == [1, 2, 3, 4, 4, 3, 2, 0]
    assert np.flatnonzero(unfilled).tolist() == [7]
