"""The steps of cutting a mask, against their plain definitions."""

import numpy as np
import pytest
from scipy import ndimage

from napari_nnseg.core.features.pyramid import dilated
from napari_nnseg.core.objects.basins import basins_of


@pytest.mark.parametrize("shape", [(1, 9), (23, 31), (3, 12, 2)])
@pytest.mark.parametrize("radius", [0, 1, 2, 5, 40])
def test_dilation_is_scipys(shape, radius):
    values = np.random.default_rng(0).normal(size=shape).astype(np.float32)
    expected = ndimage.maximum_filter(values, 2 * radius + 1, axes=(-2, -1), mode="nearest")
    np.testing.assert_array_equal(dilated(values, radius), expected)


@pytest.mark.parametrize("shape", [(1, 9), (30, 40), (5, 12, 14)])
def test_a_basins_moments_are_the_sums_over_its_pixels(shape):
    rng = np.random.default_rng(0)
    mask = rng.random(shape) < 0.9
    basins = basins_of(mask, ndimage.gaussian_filter(rng.random(shape, np.float32), 2)[mask])
    terms = np.vstack([np.ones(mask.sum()), np.nonzero(mask)])
    for number, moments in enumerate(basins.moments):
        own = terms[:, basins.members == number]
        np.testing.assert_array_equal(moments, own @ own.T)
