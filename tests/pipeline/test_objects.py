from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage.measure import label, regionprops_table

from napari_nnseg import LabelClass, Shape
from napari_nnseg.data.image import Image, as_image
from napari_nnseg.pipeline.measuring.objects import measure_objects
from napari_nnseg.pipeline.objects import splitting, tally
from napari_nnseg.pipeline.tiling.result import Result
from tests.scenes import Watched

CLASSES = (LabelClass(1, "cell", "#ff0000"), LabelClass(2, "glass*", "#ffffff"))


def tiled(labels, side, axes="YX", classes=(), **spacing):
    result = Result.of_labels(as_image(labels, axes, spacing=spacing), classes)
    return replace(result, tile_shape=(side, side))


def balls(shape, centres, radius, steps=1):
    grid = np.moveaxis(np.indices(shape), 0, -1)
    inside = [np.linalg.norm((grid - at) * steps, axis=-1) <= radius for at in centres]
    return np.any(inside, axis=0).astype(np.uint8)


@given(st.integers(0, 999), st.integers(1, 3), st.integers(3, 24), st.integers(0, 4))
def test_objects_agree_with_scikit_image_for_any_tiling(seed, depth, side, min_size):
    rng = np.random.default_rng(seed)
    labels = rng.choice(np.array([0, 2, 300, 300], np.uint16), (depth, 13, 21))
    image = rng.integers(-99, 999, labels.shape).astype(np.int16)
    table = measure_objects(tiled(labels, side, "ZYX"), image, min_size, axes="ZYX")
    names = "num_pixels", "centroid", "intensity_mean", "intensity_min", "intensity_max"
    expected = pd.DataFrame(regionprops_table(label(labels, connectivity=1), image, names))
    expected = expected[expected.num_pixels >= min_size].drop(columns="centroid-0")
    ours = table[["pixels", "y", "x", "mean_intensity", "min_intensity", "max_intensity"]]
    np.testing.assert_allclose(ours, expected, atol=1e-9)


def test_a_disc_across_four_tiles_is_one_object():
    labels = 2 - balls((128, 128), [(64, 60)], 20)
    table = measure_objects(tiled(labels, 64, classes=CLASSES, Y=0.5, X=2))
    area = (labels == 1).sum()
    assert table.to_dict("records") == [
        {"object": 1, "class": "cell", "class_id": 1, "x": 60, "y": 64, "x_um": 120, "y_um": 32}
        | {"pixels": area, "area_um2": area, "on_edge": False}
    ]


@pytest.mark.parametrize("axes", ["TZYX", "ZTYX", "XZYT"])
def test_objects_run_through_z_but_not_through_time(axes):
    labels = np.stack([balls((9, 30, 30), [(4, 15, 10)], 3)] * 2)
    moved = labels.transpose(["TZYX".index(axis) for axis in axes])
    table = measure_objects(moved, axes=axes, spacing={"Z": 3, "Y": 0.5, "X": 0.5})
    assert table[["t", "z", "y", "x"]].to_numpy().tolist() == [[0, 4, 15, 10], [1, 4, 15, 10]]
    assert table.volume_um3.tolist() == [labels[0].sum() * 0.75] * 2


def test_channels_keep_their_names_and_a_nan_costs_one_pixel():
    pixels = np.array([[[1, np.nan, 3, 9, np.inf]], [[2, 2, 8, 9, 4]]])
    image = Image((pixels,), "CYX", channel_names=("DAPI", "GFP"))
    table = measure_objects(np.array([[1, 1, 1, 0, 1]]), image)
    np.testing.assert_equal(table.mean_DAPI.to_numpy(), [2, np.nan])
    np.testing.assert_equal(table.max_DAPI.to_numpy(), [3, np.nan])
    assert table.mean_GFP.tolist() == [4, 4]


def test_labels_of_a_coarser_level_are_placed_on_the_full_image():
    pyramid = [np.zeros((40, 40), np.uint8), np.full((10, 10), 7, np.uint8)]
    labels = np.zeros((10, 10), np.uint8)
    labels[2:4, 5] = 1
    (row,) = measure_objects(labels, pyramid, pixel_size=0.5).itertuples()
    assert (row.y, row.x, row.x_um, row.area_um2, row.mean_intensity) == (11.5, 21.5, 10.75, 8, 7)


@pytest.mark.parametrize("split", [False, True])
def test_no_objects_give_an_empty_table_with_its_columns(split):
    table = measure_objects(np.zeros((5, 5), np.uint8), np.zeros((5, 5)), split=split)
    assert table.empty and "mean_intensity" in table


def test_splitting_parts_touching_discs_for_any_tiling():
    labels = balls((100, 150), [(30, 30), (40, 48), (58, 58), (70, 120)], 12)
    y, x = np.indices(labels.shape)
    labels[np.hypot((x + y - 135) / 30, (x - y - 85) / 12) < 1] = 1
    assert len(measure_objects(labels)) == 3
    tables = [measure_objects(tiled(labels, side), x, split=True) for side in (17, 64, 200)]
    assert len(tables[0]) == 5 and tables[0].pixels.sum() == labels.sum()
    np.testing.assert_allclose(tables[0].mean_intensity, tables[0].x)
    for table in tables[1:]:
        pd.testing.assert_frame_equal(table, tables[0])


def test_splitting_follows_the_spacing_and_keeps_classes_apart():
    labels = balls((24, 40, 40), [(8, 20, 20), (15, 20, 20)], 12, steps=(3, 1, 1))
    table = measure_objects(2 - labels, split=True, axes="ZYX", spacing={"Z": 3, "Y": 1, "X": 1})
    np.testing.assert_allclose(table.z[table.class_id == 1], [8, 15], atol=0.2)
    assert table.pixels[table.class_id == 1].sum() == labels.sum()


@pytest.mark.parametrize("shape", [(1, 40, 60), (30, 40, 60)])
def test_a_nucleolus_does_not_split_its_nucleus(shape):
    centre = [(shape[0] // 2, 20, 30)]
    labels = balls(shape, centre, 12, steps=(1, 1, 0.5)) - balls(shape, centre, 2)
    assert measure_objects(labels, split=True, axes="ZYX").pixels.tolist() == [labels.sum()]


def test_a_sheet_of_cells_is_split_along_its_gaps():
    labels = balls((100, 100), 20 * np.indices((4, 4)).reshape(2, -1).T + 20, 11)
    assert [len(measure_objects(labels, split=split)) for split in (False, True)] == [1, 16]


def test_objects_are_placed_in_regions():
    labels = balls((600, 60), [(10, 10), (10, 30), (300, 10), (550, 10)], 4)
    regions = [
        Shape.rectangle(0, 0, 60, 400, name="all"),
        Shape.rectangle(25, 0, 9, 20, name="top"),
    ]
    table = measure_objects(labels, regions=regions)
    assert table.region.tolist() == [1, 2, 1, 0]
    assert table.region_name.tolist() == ["all", "top", "all", ""]
    assert measure_objects(0 * labels, regions=regions).empty


def test_splitting_in_many_groups_loses_and_repeats_nothing(monkeypatch):
    labels = np.tile(balls((40, 50), [(20, 15), (20, 32)], 10), (6, 6))
    monkeypatch.setattr(splitting, "_GROUP_PIXELS", 2000)
    table = measure_objects(labels, split=True)
    assert len(table) == 72 and table.pixels.sum() == labels.sum()


def test_an_object_too_large_to_split_stays_whole(monkeypatch):
    monkeypatch.setattr(splitting, "MAX_SPLIT_PIXELS", 100)
    labels = balls((40, 50), [(20, 15), (20, 32)], 10)
    labels[0, 0] = 1
    assert measure_objects(labels, split=True).unsplit.tolist() == [False, True]


@pytest.mark.parametrize(
    ("labels", "arguments", "message"),
    [
        (np.ones((4, 4), int), {"image": np.ones((5, 4))}, "image that was labelled"),
        (np.ones((4, 4), int), {"min_size": -1}, "min_size"),
        (np.ones((4, 4), int), {"classes": CLASSES, "ignore": "cel"}, "'cell'"),
        (np.ones((4, 4, 3), int), {}, "Name the axes"),
        (np.full((4, 4), 0.5), {}, "whole numbers"),
    ],
)
def test_bad_input_is_named(labels, arguments, message):
    with pytest.raises(ValueError, match=message):
        measure_objects(labels, **arguments)


def test_sixty_channels_are_read_a_bounded_piece_at_a_time(monkeypatch):
    monkeypatch.setattr(tally, "_TILE_VALUES", 60 * 16 * 16)
    image = Watched(np.broadcast_to(np.arange(60)[:, None, None], (60, 40, 40)))
    table = measure_objects(np.ones((40, 40), int), image, axes="CYX")
    assert table.mean_channel_60.tolist() == [59] and max(image.reads) == 60 * 16 * 16
