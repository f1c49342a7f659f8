import numpy as np
import pytest
from scipy import ndimage

from napari_nnseg.core.blocks import Crop
from napari_nnseg.core.features.pyramid import Level, blurred, doubled, pooled, reduced
from napari_nnseg.core.methods.adaptive.derivatives import DerivativeFeatures
from napari_nnseg.core.methods.adaptive.diffusion import Diffusion
from napari_nnseg.core.methods.adaptive.sampling import Examples, Places, drawn


def noise(*shape):
    return np.random.default_rng(0).random(shape, np.float32)


@pytest.mark.parametrize("shape", [(1, 1), (1, 5), (6, 1), (7, 9), (150, 500)])
def test_blurring_and_doubling_agree_with_scipy(shape):
    planes, kernel = noise(2, *shape), np.outer([1, 2, 1], [1, 2, 1])[np.newaxis] / 16
    assert np.allclose(blurred(planes), ndimage.convolve(planes, kernel, mode="nearest"), atol=1e-6)
    zoomed = ndimage.zoom(planes, (1, 2, 2), order=1, mode="nearest", grid_mode=True)
    assert np.allclose(doubled(planes), zoomed, atol=1e-6)


@pytest.mark.parametrize("times", [0, 1, 2, 3])
def test_pooling_takes_the_mean_of_each_square(times):
    planes, side = noise(2, 16, 24), 2**times
    squares = planes.reshape(2, 16 // side, side, 24 // side, side)
    assert np.allclose(pooled(planes, times), squares.mean((2, 4)))


@pytest.mark.parametrize("shape", [(2, 2), (2, 10), (6, 8), (300, 500)])
def test_reducing_is_blurring_and_then_pooling(shape):
    planes = noise(2, *shape)
    assert np.allclose(reduced(planes), pooled(blurred(planes)), atol=1e-6)


def test_single_points_are_interpolated_as_windows_are():
    level = Level(noise(2, 5, 7), 1)
    rows, columns = np.indices((10, 14)).reshape(2, -1)
    assert np.allclose(
        level.at_points(rows, columns), doubled(level.planes).reshape(2, -1), atol=1e-6
    )


def test_a_bowl_has_its_two_curvatures_in_any_direction():
    y, x = np.indices((16, 16)) - 8
    bowl = 1 + 0.003 * (0.6 * x + 0.8 * y) ** 2 + 0.001 * (0.8 * x - 0.6 * y) ** 2
    extractor = DerivativeFeatures(
        level=0, top_level=0, offset=np.zeros(1, "f4"), mixture=np.ones((1, 1), "f4")
    )
    _, slope, most, least, _ = extractor.features(bowl.astype("f4")[np.newaxis] ** 2)[:, 8, 8]
    assert [slope, most, least] == pytest.approx([0, 4 * 0.003, 4 * 0.001], abs=1e-5)


def test_diffusion_evens_out_each_side_of_an_edge_and_nothing_crosses_it():
    guide = np.zeros((1, 6, 8), np.float32)
    guide[..., 4:] = 10
    planes = noise(2, 6, 8) + guide
    means = planes.reshape(2, 6, 2, 4).mean((1, 3))
    smooth = Diffusion(np.ones((1, 1), np.float32), steps=200, flow=0.24).applied(planes, guide)
    assert np.allclose(smooth, means.repeat(4, 1)[:, np.newaxis], atol=1e-3)


def test_indices_are_drawn_in_proportion():
    chosen = drawn(np.array([1, 0, 3, 4]), 16, np.random.default_rng(0))
    assert np.bincount(chosen).tolist() == [2, 0, 6, 8]


def test_cells_are_counted_through_every_grid():
    grids = [np.arange(6).reshape(1, 2, 3), np.arange(6, 14).reshape(1, 4, 2)]
    cells = np.array([0, 5, 6, 9, 13])
    assert Places.of_cells(cells, grids, 3).read(grids, 3).ravel().tolist() == cells.tolist()


def test_a_small_mark_counts_for_more_than_its_area_and_a_share_of_zero_drops_a_class():
    marks = np.zeros((50, 50), np.uint8)
    marks[:40, :40], marks[45:49, :4], marks[:4, 45:], marks[45:, 45:] = 1, 1, 2, 3
    crop = Crop(noise(1, 60, 60), (slice(10, 60), slice(10, 60)), marks)
    places, targets = Examples.marked([crop], np.array([1, 0, 1]), 1000, np.random.default_rng(0))
    assert targets.sum(0).tolist() == [500, 500]
    assert np.array_equal(marks[places.rows - 10, places.columns - 10], targets @ [1, 3])
    assert np.mean(places.rows[targets[:, 0] == 1] >= 55) > 0.1
