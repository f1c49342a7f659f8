import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from napari_nnseg.data.windows import Tile, split, whole
from napari_nnseg.io.results import outlines as module


def outlined(labels, side=99):
    tiles = [
        (Tile((), w), labels[np.newaxis, *w]) for w in split(whole(labels.shape), (side, side))
    ]
    return {label: area for _, label, area in module.outlines(tiles, labels.shape)}


def test_rings_within_rings_across_tiles():
    distance = np.abs(np.mgrid[-7:8, -7:8]).max(axis=0)
    (area,) = outlined((distance // 2 % 2).astype(np.uint8), 4).values()
    frames = [
        shapely.box(*[a] * 2, *[15 - a] * 2) - shapely.box(*[a + 2] * 2, *[13 - a] * 2)
        for a in (0, 4)
    ]
    assert area.equals(shapely.MultiPolygon(frames))
    assert shapely.get_num_coordinates(area) == 4 * 5


@settings(max_examples=150)
@given(
    st.integers(0, 999), st.tuples(*[st.integers(1, 24)] * 2), st.integers(2, 25), st.floats(0, 1)
)
def test_outlines_are_valid_and_exact_for_any_tiling(seed, shape, side, share):
    rng = np.random.default_rng(seed)
    labels = np.where(rng.random(shape) < share, 300, rng.integers(0, 3, shape)).astype(np.uint16)
    areas = outlined(labels, side)
    assert set(areas) == set(np.unique(labels)) - {0}
    y, x = np.indices(shape) + 0.5
    for label, area in areas.items():
        assert area.is_valid
        assert area.area == (labels == label).sum()
        assert np.array_equal(shapely.contains_xy(area, x, y), labels == label)
        assert len(area.geoms) == ndimage.label(labels == label)[1]


def test_too_many_corners_are_refused(monkeypatch):
    monkeypatch.setattr(module, "MAX_CORNERS", 100)
    with pytest.raises(ValueError, match="Save a label image"):
        outlined(np.indices((20, 20)).sum(axis=0) % 2)
