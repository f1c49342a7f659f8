"""What scripts really pass to `train`, `segment` and `predict`."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import napari_nnseg as nnseg
from napari_nnseg import Annotations, LabelClass, Shape
from napari_nnseg.data.image import Image, as_image
from tests.scenes import EVERY_METHOD, differing, discs

IMAGE, MARKS, TRUTH = discs((96, 96))
FLOATS = IMAGE.astype(np.float32)


def doubled(array):
    return np.kron(array, np.ones((2, 2), array.dtype))


@pytest.mark.parametrize(
    ("image", "marks"),
    [
        (IMAGE.tolist(), MARKS.tolist()),
        (pd.DataFrame(IMAGE), pd.DataFrame(MARKS)),
        (np.ma.array(IMAGE), np.ma.array(np.where(MARKS, MARKS, 99), mask=MARKS == 0)),
        (xr.DataArray(IMAGE, dims=("y", "x")), xr.DataArray(MARKS.T, dims=("x", "y"))),
        (IMAGE, as_image([MARKS, MARKS[::2, ::2]])),
        (IMAGE, Annotations(painted=(MARKS, MARKS[::2, ::2]))),
    ],
)
def test_other_containers_give_the_same_labels(image, marks):
    labels = nnseg.train(image, marks, "cpn").predict(image)
    assert np.array_equal(labels, nnseg.segment(IMAGE, MARKS, "cpn"))


def test_masked_pixels_are_missing():
    model, mask = nnseg.train(FLOATS, MARKS, "cpn"), TRUTH == 2
    assert np.array_equal(model.predict(np.ma.array(FLOATS, mask=mask)) == 0, mask)
    with pytest.raises(ValueError, match="masked array is uint8"):
        nnseg.train(np.ma.array(IMAGE, mask=mask), MARKS)


@pytest.mark.parametrize("method", EVERY_METHOD)
def test_missing_pixels_do_not_spread_when_resampled(method):
    image, missing = doubled(FLOATS), np.random.default_rng(0).random((192, 192)) < 0.05
    missing[150:, :21] = True
    image[missing] = np.nan
    model = nnseg.train(image, doubled(MARKS), method, downsample=2)
    labels = model.predict(image)
    assert not labels[missing].any()
    assert method == "edges" or labels[~missing].all()
    assert differing(model.predict(da.from_array(image, 50), tile_size=37), labels) < 1e-4


def test_a_level_of_another_number_type_is_not_read():
    model = nnseg.train(doubled(IMAGE), doubled(MARKS), "cpn", downsample=2)
    assert differing(model.predict([doubled(IMAGE), IMAGE / 255]), doubled(TRUTH)) < 0.03


def test_pixel_sizes_are_matched_though_the_first_image_has_none():
    images = [IMAGE, as_image(IMAGE, pixel_size=1), as_image(doubled(IMAGE), pixel_size=0.5)]
    with pytest.warns(UserWarning, match="image 1 counted as 1 µm"):
        model = nnseg.train(images, [MARKS, MARKS, doubled(MARKS)], "cpn")
    assert model.on(images[2]).reader.grid.shape == IMAGE.shape


def test_an_image_of_a_list_with_no_marks_is_reported():
    with pytest.warns(UserWarning, match="no marks: image 2"):
        nnseg.train([IMAGE, IMAGE], [MARKS, None], "cpn")


def test_training_floats_must_share_their_units():
    with pytest.raises(ValueError, match="image 2 is on another scale"):
        nnseg.train([FLOATS, FLOATS / 255], [MARKS, MARKS], "cpn")
    assert nnseg.train([FLOATS, FLOATS / 255], np.array([1, 2]), "cpn").ids == (1, 2)


@pytest.mark.parametrize(
    ("trained", "other"), [(FLOATS, FLOATS * 257), (FLOATS - 80, FLOATS / 255)]
)
def test_more_float_conventions_are_told_apart(trained, other):
    with pytest.raises(ValueError, match="another scale"):
        nnseg.train(trained, MARKS, "cpn").predict(other)


def test_a_brighter_image_within_0_to_1_is_accepted():
    model = nnseg.train(FLOATS / 10_000, MARKS, "cpn")
    assert model.predict(np.where(TRUTH == 2, 0.9, FLOATS / 10_000))[24, 28] == 2


def test_sparse_spots_on_a_dark_ground_are_not_another_scale():
    image = np.random.default_rng(0).random((600, 600)) / 2
    marks = np.zeros(image.shape, int)
    image[400:410, 400:410], marks[402:408, 402:408], marks[:60, :60] = 900, 2, 1
    assert nnseg.segment(image, marks, "cpn")[405, 405] == 2
    with pytest.warns(UserWarning, match="as bright as '2' for the option match"):
        nnseg.train(image, marks, "cpn", match=True)


def test_a_distance_between_planes_means_nothing_without_a_pixel_size():
    volume, marks = np.stack([IMAGE] * 4), np.stack([MARKS] * 4)
    with pytest.warns(UserWarning, match="count as cubes"):
        model = nnseg.train(volume, marks, axes="ZYX", spacing={"Z": 8})
    assert (
        model.preprocessing.depth_sigmas
        == nnseg.train(volume, marks, axes="ZYX").preprocessing.depth_sigmas
    )


def test_a_pixel_size_keeps_the_known_shape_of_voxels():
    image = Image((np.zeros((2, 4, 4)),), "ZYX", {"Z": 4, "Y": 1, "X": 1}, calibrated=False)
    assert as_image(image, pixel_size=0.5).spacing == {"Z": 2, "Y": 0.5, "X": 0.5}


def test_segment_takes_the_keywords_of_predict():
    shares, box = [], Shape.rectangle(0, 0, 30, 20)
    found = nnseg.segment(
        IMAGE, MARKS, "cpn", output="probabilities", within=box, progress=shares.append
    )
    assert found.sum() == pytest.approx(600)
    assert shares == sorted(shares)
    assert shares[-1] == 1


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: nnseg.train(IMAGE, MARKS, pixel_size=(1, 2)), "one number"),
        (lambda: nnseg.train(IMAGE, MARKS, spacing=(1, 2)), "spacing is such as"),
        (lambda: nnseg.train(IMAGE, MARKS, spacing={"depth": 2}), "spacing is such as"),
        (lambda: nnseg.train([], []), "empty"),
        (lambda: as_image(da.ones((4, 4))[da.ones(4) > 0]), "compute_chunk_sizes"),
        (lambda: Shape([(0, 0), (3, 3), (0, 3)]), "shapely"),
        (lambda: Shape.rectangle(0, 0, 9, 9, "gland"), "whole number"),
        (lambda: Shape.rectangle(0, 0, 9, 9, plane={"Z": 0.5}), "whole numbers"),
        (lambda: nnseg.write_result(TRUTH, "labels.tif"), "write_labels"),
        (lambda: nnseg.predict_files("a.nnseg", "in", "out"), "load"),
        (lambda: Annotations(classes=[LabelClass(1, 5, "#ff0000")]), "name is text"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(ValueError, match=message):
        mistake()


def test_the_smallest_floats_are_scaled_like_any():
    assert differing(nnseg.segment(FLOATS * np.float32(1e-42), MARKS), TRUTH) < 0.06


def test_masked_labels_have_no_class():
    assert nnseg.class_areas(np.ma.array(TRUTH, mask=TRUTH == 1)).class_id.tolist() == [2]


def test_bare_marks_can_be_saved(tmp_path):
    nnseg.write_annotations(path := tmp_path / "a.geojson", xr.DataArray(MARKS, dims=("x", "y")))
    assert np.array_equal(nnseg.read_annotations(path).painted, MARKS)
    nnseg.write_annotations(path, [Shape.rectangle(0, 0, 3, 3, 1.0, plane={"z": 2.0})])
    assert nnseg.read_annotations(path).shapes[0].plane == {"Z": 2}


def test_a_large_chunk_of_dask_paint_is_not_computed_for_every_cell():
    computed = []

    def paint(block):
        computed.append(block.shape)
        return np.pad(MARKS, (0, 4000))

    marks = da.zeros((4096, 4096), chunks=-1).map_blocks(paint, meta=MARKS[:0, :0])
    assert nnseg.train(np.pad(IMAGE, (0, 4000)), marks, "cpn").ids == (1, 2)
    assert len(computed) == 2  # To find the marks, and to cut them out.


def test_one_lazy_mask_of_a_crisp_method_needs_no_other():
    image = discs(channels=3)[0]
    model = nnseg.train(image, method="svd", alpha=12)
    expected = model.predict_proba(image)
    masks = model.predict_proba(image, lazy=True)
    assert masks.chunksize[0] < len(expected)
    assert masks.dtype == expected.dtype
    assert np.array_equal(masks.compute(), expected)
