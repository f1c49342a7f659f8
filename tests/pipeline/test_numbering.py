import pickle

import dask.array as da
import numpy as np
import pytest
from scipy import ndimage

import napari_nnseg as nnseg
from napari_nnseg.data.windows import Tile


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
