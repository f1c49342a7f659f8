"""Values, units, resolution and depth: how an image reaches a method."""

import numpy as np
import pytest
from scipy import ndimage

import napari_nnseg as nnseg
from napari_nnseg import Shape
from tests.scenes import EVERY_METHOD, Watched, differing, discs


@pytest.mark.parametrize("method", EVERY_METHOD)
def test_the_units_of_a_training_image_do_not_matter(method):
    image, marks, _ = discs()
    expected = nnseg.segment(image, marks, method)
    for other in (
        image * np.float32(1e28),
        image * 1e-11,
        image + 1e12,
        image.astype(np.int16) - 128,
        image.astype(np.uint64) + np.uint64(2**40),
    ):
        # Training amplifies a difference in the last bit, which may move a few boundary pixels.
        # Those of cells are the freest, as these rectangles show it no object's true outline.
        allowed = 0.03 if method == "cells" else 0.01
        assert differing(nnseg.segment(other, marks, method), expected) < allowed


@pytest.mark.parametrize("method", EVERY_METHOD)
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_damage_stays_at_a_missing_pixel(method, bad):
    image, marks, _ = discs()
    image = image.astype(np.float32)
    model = nnseg.train(image, marks, method)
    expected = model.predict(image)
    image[24, 28], expected[24, 28] = bad, 0
    labels = model.predict(image)
    assert labels[24, 28] == 0
    # trace scores whole tiles, so the patched value nudges a boundary along a tile's length.
    assert (labels != expected).sum() <= (32 if method == "trace" else 3)
    assert np.isfinite(nnseg.train(image, marks, method).predict_proba(image)).all()


@pytest.mark.parametrize("method", EVERY_METHOD)
def test_constant_and_boolean_images_give_finite_results(method):
    image, marks, truth = discs()
    for data, axes in [
        (np.full(marks.shape, 7.0), "YX"),
        (np.stack([image, 0 * image]), "CYX"),
        (truth == 2, "YX"),
    ]:
        model = nnseg.train(data, marks, method, axes)
        assert np.isfinite(model.predict_proba(data, axes)).all()


def test_a_hot_pixel_does_not_set_the_scale():
    image, marks, truth = discs()
    image = image.astype(np.float32)
    image[24, 28] = 1e30
    assert differing(nnseg.segment(image, marks), truth) < 0.06


def test_an_image_with_no_data_is_refused():
    with pytest.raises(ValueError, match="no finite values"):
        nnseg.train(np.full((9, 9), np.nan), method="kohonen")


def test_another_number_type_is_refused_unless_brightness_is_matched():
    image, marks, _ = discs()
    wide = image.astype(np.uint16) * 257
    model, matching = nnseg.train(wide, marks), nnseg.train(wide, marks, match=True)
    for other in (image, wide / 65535):
        with pytest.raises(ValueError, match=f"uint16.*{other.dtype}.*match"):
            model.predict(other)
        assert differing(matching.predict(other), matching.predict(wide)) < 0.001


def test_floats_on_another_scale_are_refused():
    image, marks, _ = discs()
    with pytest.raises(ValueError, match="another scale"):
        nnseg.train(image / 255, marks).predict(image * 257.0)
    with pytest.raises(ValueError, match="another scale"):
        nnseg.train(image * 257.0, marks).predict(image / 255)


def test_matching_undoes_a_drift_in_stain():
    image, marks, truth = discs(channels=3)
    faded = ((0.4 * image + 150) * [1, 0.9, 0.8]).astype(np.uint8)
    assert differing(nnseg.train(image, marks, "cpn").predict(faded), truth) > 0.3
    assert differing(nnseg.train(image, marks, "cpn", match=True).predict(faded), truth) < 0.03


def test_the_wrong_number_of_channels_is_refused():
    image, marks, _ = discs(channels=3)
    with pytest.raises(ValueError, match=r"3 channel.*has 1"):
        nnseg.train(image, marks, "cpn").predict(image[..., 0])


@pytest.mark.parametrize("method", EVERY_METHOD)
def test_sixty_channels(method):
    image, marks, _ = discs(channels=60)
    assert len(np.unique(nnseg.segment(image, marks, method, "YXC"))) > 1


@pytest.mark.parametrize("zoom", [0.5, 1.7, 3])
def test_the_pixel_size_is_matched_on_the_next_image(zoom):
    image, marks, truth = discs()
    model = nnseg.train(image, marks, "cpn", pixel_size=0.5)
    other = ndimage.zoom(image, zoom, order=1, grid_mode=True, mode="nearest")
    prediction = model.on(other, pixel_size=0.5 / zoom)
    assert np.allclose(prediction.reader.grid.shape, image.shape, atol=1)
    labels = model.predict(other, pixel_size=0.5 / zoom)
    assert (
        differing(labels, ndimage.zoom(truth, zoom, order=0, grid_mode=True, mode="nearest")) < 0.05
    )
    assert np.array_equal(model.predict(other, pixel_size=0.5 / zoom, tile_size=37), labels)


def test_a_pixel_size_far_from_the_models_is_refused():
    image, marks, _ = discs()
    with pytest.raises(ValueError, match="Correct the image's pixel size"):
        nnseg.train(image, marks, "cpn", pixel_size=0.5).predict(image, pixel_size=352)


def test_a_pyramid_is_read_at_the_working_level_only():
    image, _, truth = discs((97, 113))
    finest = Watched(np.kron(image, np.ones((4, 4), np.uint8))[:-3, :-2])
    pyramid = [finest, finest.array[::2, ::2], image]
    shapes = [Shape.rectangle(8, 8, 40, 24, 1), Shape.rectangle(80, 64, 60, 60, 2)]
    model = nnseg.train(pyramid, shapes, "cpn", downsample=4, pixel_size=0.25, window=1)
    assert np.array_equal(model.predict(pyramid), truth)
    assert model.preprocessing.pixel_size == pytest.approx(1, rel=0.01)
    assert not finest.reads


def test_thin_strokes_survive_a_coarser_resolution():
    image, _, truth = discs()
    marks = np.zeros_like(truth)
    marks[1, 4:100], marks[25, 20:36] = 1, 2
    assert differing(nnseg.segment(image, marks, "cpn", downsample=4, window=1), truth) < 0.1


def test_depth_helps_in_an_isotropic_volume_and_is_left_out_of_a_coarse_one():
    rng = np.random.default_rng(0)
    truth = (ndimage.gaussian_filter(rng.normal(size=(24, 96, 96)), 4) > 0).astype(np.uint8) + 1
    volume = truth + rng.normal(0, 2, truth.shape)
    marks = np.zeros_like(truth)
    marks[[6, 17], :48] = truth[[6, 17], :48]
    by_plane = nnseg.segment(volume, marks, axes="TYX")
    assert (
        differing(nnseg.segment(volume, marks, axes="ZYX"), truth)
        < differing(by_plane, truth) - 0.02
    )
    thick = nnseg.segment(volume, marks, axes="ZYX", spacing={"Z": 12, "Y": 1, "X": 1})
    assert np.array_equal(thick, by_plane)
