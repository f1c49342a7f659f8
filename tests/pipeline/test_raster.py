import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from skimage.draw import polygon2mask

from napari_nnseg import Annotations, Shape
from napari_nnseg.data.coordinates import from_centres, to_centres
from napari_nnseg.data.image import as_image
from napari_nnseg.data.marks import Marks
from napari_nnseg.data.windows import Tile, split, whole

SIZE = (40, 50)


def marks_of(*shapes):
    return Marks(Annotations(shapes), as_image(np.zeros(SIZE)), SIZE)


def drawn(*shapes):
    return marks_of(*shapes).ids(Tile((), whole(SIZE)))


def boxed(rows, columns):
    expected = np.zeros(SIZE, int)
    expected[rows, columns] = 1
    return expected


@pytest.mark.parametrize(
    ("box", "expected"),
    [
        pytest.param((5, 10, 4, 3), np.s_[10:13, 5:9], id="plain"),
        pytest.param((9, 13, -4, -3), np.s_[10:13, 5:9], id="backwards"),
        pytest.param((5.5, 10.5, 4, 3), np.s_[10:13, 5:9], id="outline on centres"),
        pytest.param((-3, -2, 6, 6), np.s_[:4, :3], id="half outside"),
        pytest.param((47, 38, 60, 60), np.s_[38:, 47:], id="past the far corner"),
        pytest.param((5.1, 10, 0.2, 6), np.s_[10:16, 5:6], id="thinner than a pixel"),
        pytest.param((5.2, 10.2, 0, 0), np.s_[10:11, 5:6], id="a click"),
    ],
)
def test_rectangles_mark_exact_pixels(box, expected):
    assert np.array_equal(drawn(Shape.rectangle(*box, 1)), boxed(*expected))


def test_the_upper_shape_wins():
    ids = drawn(Shape.rectangle(0, 0, 10, 10, 2), Shape.rectangle(5, 5, 10, 10, 1))
    assert np.bincount(ids.ravel())[1:].tolist() == [100, 75]


def test_a_hole_stays_unmarked():
    ring = shapely.box(0, 0, 10, 10) - shapely.box(2, 2, 6, 6)
    assert drawn(Shape(ring, 1)).sum() == 100 - 16


def test_a_turned_square():
    diamond = shapely.Polygon([(20.5, 15), (26, 20.5), (20.5, 26), (15, 20.5)])
    assert drawn(Shape(diamond, 1)).sum() == 61


def test_a_crossed_outline_marks_both_halves():
    ids = drawn(Shape(shapely.Polygon([(0, 0), (20, 20), (20, 0), (0, 20)]), 1))
    assert ids[10, 2] == ids[10, 17] == 1
    assert ids[2, 10] == 0


def test_lines_have_their_width_and_points_a_pixel():
    line = shapely.LineString([(5, 10.5), (25, 10.5)])
    assert drawn(Shape(line, 1, width=3))[:, 15].nonzero()[0].tolist() == [9, 10, 11]
    assert drawn(Shape(line, 1, width=0.1))[:, 15].nonzero()[0].tolist() == [10]
    assert drawn(Shape(shapely.MultiPoint([(3, 4), (8.5, 9.5)]), 1)).sum() == 2


def test_an_ellipse_has_its_area():
    ellipse = Shape.ellipse([(5, 5), (45, 5), (45, 35), (5, 35)], 1)
    assert drawn(ellipse).sum() == pytest.approx(np.pi * 20 * 15, rel=0.01)


def test_shapes_off_the_image_or_its_planes_are_named():
    inside, beside = Shape.rectangle(1, 1, 3, 3, 1), Shape.rectangle(-9, 1, 9, 3, 1)
    deeper = Shape.rectangle(1, 1, 3, 3, 1, plane={"Z": 2})
    assert marks_of(inside, beside, deeper).outside() == [1, 2]


def test_a_shape_needs_finite_coordinates():
    with pytest.raises(ValueError, match="draw it again"):
        Shape(shapely.Point(np.inf, 0), 1)


def test_napari_points_are_pixel_centres():
    assert from_centres([[2, 7]]).tolist() == [[7.5, 2.5]]
    assert to_centres([[7.5, 2.5]]).tolist() == [[2, 7]]


@given(st.integers(0, 10**6), st.integers(5, 50))
def test_polygons_agree_with_scikit_image_in_any_tiling(seed, side):
    rng = np.random.default_rng(seed)
    angles = np.linspace(0, 2 * np.pi, 9)[:-1] + rng.uniform(0, 0.7, 8)
    points = (
        rng.uniform(0, 45, 2) + rng.uniform(5, 30, (8, 1)) * np.c_[np.cos(angles), np.sin(angles)]
    )
    marks, ids = marks_of(Shape(shapely.Polygon(points), 1)), np.zeros(SIZE, int)
    for window in split(whole(SIZE), (side, side)):
        ids[window] = marks.ids(Tile((), window))
    assert np.array_equal(ids, polygon2mask(SIZE, to_centres(points)))
