import numpy as np
import pytest
import xarray as xr

import napari_nnseg as nnseg
from napari_nnseg.data.axes import checked_axes, suggested_axes
from napari_nnseg.data.image import as_image
from tests.scenes import EVERY_METHOD, discs


@pytest.mark.parametrize("shape", [(3, 8, 64, 64), (3, 64, 64), (1, 1, 64, 64), (2, 64, 64)])
def test_an_unclear_shape_is_refused_with_an_example(shape):
    with pytest.raises(ValueError, match=f'axes to "{suggested_axes(shape)}"'):
        as_image(np.zeros(shape))


@pytest.mark.parametrize(
    "shape",
    [(9, 9), (3, 64, 64), (20, 64, 64), (3, 9, 64, 64, 3), (5, 6, 7, 64, 64), (2, 2, 2, 2, 9, 9)],
)
def test_suggested_axes_are_valid(shape):
    assert checked_axes(suggested_axes(shape), shape) == suggested_axes(shape)


@pytest.mark.parametrize(
    ("axes", "cause"),
    [("YX", "one letter per axis"), ("CCX", "different"), ("TZC", "Y and X"), ("SYX", "RGB")],
)
def test_wrong_axes_are_explained(axes, cause):
    with pytest.raises(ValueError, match=cause):
        as_image(np.zeros((5, 8, 8)), axes)


def test_a_varying_fourth_channel_is_a_question():
    with pytest.raises(ValueError, match=r"YXC.*YXS"):
        as_image(np.random.default_rng(0).random((8, 8, 4)))


def test_xarray_names_its_axes():
    assert (
        as_image(xr.DataArray(np.zeros((2, 5, 8, 8)), dims=("time", "c", "y", "x"))).axes == "TCYX"
    )


@pytest.mark.parametrize("method", EVERY_METHOD)
def test_alpha_is_not_data(method):
    image, marks, _ = discs(channels=3)
    model = nnseg.train(image, marks, method)
    with_alpha = np.dstack([image, np.full(marks.shape, 255, np.uint8)])
    assert np.array_equal(model.predict(with_alpha), model.predict(image))


@pytest.mark.parametrize("axes", ["TCYX", "CTYX", "TYXC", "YXTC", "XCYT"])
def test_results_keep_the_order_of_the_axes(axes):
    image, marks, truth = discs(channels=2)
    movie = np.stack([image[::-1, ::-1], np.roll(image, 28, axis=1), image])
    all_marks = np.stack([0 * marks, 0 * marks, marks])
    label_axes = axes.replace("C", "")

    def arranged(array, have, want):
        return array.transpose([have.index(axis) for axis in want])

    movie = arranged(movie, "TYXC", axes)
    model = nnseg.train(movie, arranged(all_marks, "TYX", label_axes), "cpn", axes, window=1)
    labels = model.predict(movie, axes)
    assert np.array_equal(model.predict_proba(movie, axes).argmax(0) + 1, labels)
    assert np.array_equal(model.predict(movie, axes, lazy=True).compute(), labels)
    labels = arranged(labels, label_axes, "TYX")
    assert np.array_equal(labels, [truth[::-1, ::-1], np.roll(truth, 28, axis=1), truth])


def test_axes_of_length_one_are_kept():
    image, marks, _ = discs()
    assert nnseg.segment(image[None, None], marks[None, None], axes="TZYX").shape == (1, 1, 96, 112)


def test_a_fourth_channel_that_is_clear_or_opaque_is_transparency():
    picture = np.full((8, 9, 4), 255, np.uint8)
    picture[:3] = 0
    assert as_image(picture).axes == "YXS"
    picture[0, 0, 3] = 7
    with pytest.raises(ValueError, match="varies"):
        as_image(picture)
