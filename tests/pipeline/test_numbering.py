import pickle
from dataclasses import replace

import dask.array as da
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage
from skimage.measure import label

import napari_nnseg as nnseg
from napari_nnseg.data.image import as_image
from napari_nnseg.data.windows import Tile
from napari_nnseg.pipeline.objects import splitting
from napari_nnseg.pipeline.objects.components import components_of
from napari_nnseg.pipeline.objects.lazy import lazy_objects
from napari_nnseg.pipeline.objects.numbering import Numbering, find_objects
from napari_nnseg.pipeline.tiling.result import Result


@pytest.fixture(scope="module")
def scene():
    blobs = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(2, 150, 170)), (0, 6, 6))
    stack = np.where(blobs > 0, 200, 40).astype(np.uint8)
    model = nnseg.train(stack[0], method="edges")
    masks = model.on(stack, "TYX").tiled("regions").array()
    expected = np.stack([ndimage.label(mask)[0] for mask in masks])
    assert expected.max() > 5
    return model, stack, expected


@pytest.mark.parametrize("tile_size", [None, 33, 64])
@pytest.mark.parametrize("lazy", [False, True])
def test_regions_have_the_whole_planes_numbers(scene, tile_size, lazy):
    model, stack, expected = scene
    image = da.from_array(stack, (1, 50, 70)) if lazy else stack
    regions = model.predict(image, "TYX", output="regions", tile_size=tile_size)
    assert regions.dtype == np.uint32 and isinstance(regions, da.Array) == lazy
    np.testing.assert_array_equal(regions, expected)


def test_lazy_regions_keep_the_order_of_the_axes(scene):
    model, stack, expected = scene
    regions = model.predict(stack.T, "XYT", output="regions", tile_size=64, lazy=True)
    np.testing.assert_array_equal(regions, expected.T)


def test_any_window_can_be_read_here_or_in_another_process(scene):
    model, stack, expected = scene
    result = model.on(stack, "TYX", tile_size=64).result("regions")
    window = np.s_[50:140, 3:129]
    for compute in (result.compute, pickle.loads(pickle.dumps(result.compute))):
        np.testing.assert_array_equal(compute(Tile((1,), window))[0], expected[1][window])


def test_regions_are_measured_plane_by_plane(scene):
    model, stack, expected = scene
    table = nnseg.measure_objects(model.on(stack, "ZYX").result("regions"))
    assert table.query("z == 1").pixels.tolist() == np.bincount(expected[1].ravel())[1:].tolist()


def tiled(labels, axes, side):
    return replace(Result.of_labels(as_image(labels, axes), ()), tile_shape=(side, side))


def blobs(shape, seed=0):
    smooth = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), 2)
    return np.digitize(smooth / smooth.std(), [0.3, 1.5]).astype(np.uint8)


@given(st.integers(0, 999), st.lists(st.integers(1, 9), min_size=1, max_size=3))
def test_components_are_those_of_scikit_image(seed, shape):
    labels = np.random.default_rng(seed).integers(0, 3, shape)
    expected = label(labels.squeeze() if labels.size > 1 else labels, connectivity=1)
    np.testing.assert_array_equal(components_of(labels), expected.reshape(shape))


@settings(max_examples=15)
@given(st.integers(0, 99), st.sampled_from([1, 5]), st.integers(9, 40), st.booleans())
def test_ids_are_those_of_the_table_for_any_tiling(seed, depth, side, split):
    labels, numbering = blobs((2, depth, 40, 50), seed), Numbering(4, split)
    result = tiled(labels, "TZYX", side)
    ids = find_objects(result, numbering).ids.array()
    table = nnseg.measure_objects(labels, min_size=4, split=split, axes="TZYX")
    assert table.object.tolist() == np.unique(ids[ids != 0]).tolist()
    assert table.pixels.tolist() == np.bincount(ids.ravel())[1:].tolist()
    centres = np.reshape(ndimage.center_of_mass(ids != 0, ids, table.object), (-1, 4))
    np.testing.assert_allclose(table[["t", "y", "x"]], centres[:, [0, 2, 3]], atol=1e-9)
    np.testing.assert_array_equal(np.append(0, table.class_id)[ids], labels * (ids != 0))
    chunked = da.from_array(labels, (1, 1, side, side))
    np.testing.assert_array_equal(lazy_objects(chunked, result, numbering), ids)


def test_split_and_unsplit_objects_are_written_with_their_ids(tmp_path, monkeypatch):
    monkeypatch.setattr(splitting, "MAX_SPLIT_PIXELS", 900)
    monkeypatch.setattr(splitting, "_GROUP_PIXELS", 500)
    labels = blobs((120, 130))
    objects = find_objects(tiled(labels, "YX", 32), Numbering(split=True))
    nnseg.write_result(objects.ids, tmp_path / "objects.tif")
    ids = nnseg.read_labels(tmp_path / "objects.tif").array()
    table = nnseg.measure_objects(labels, split=True)
    assert 0 < table.unsplit.sum() < label(labels, connectivity=1).max() < len(table)
    assert table.pixels.tolist() == np.bincount(ids.ravel())[1:].tolist()
    np.testing.assert_array_equal(ids != 0, labels != 0)
