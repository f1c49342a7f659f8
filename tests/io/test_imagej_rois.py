import numpy as np
import pytest
from roifile import ROI_OPTIONS, ROI_TYPE, ImagejRoi

from napari_nnseg.data.image import as_image
from napari_nnseg.data.marks import Marks
from napari_nnseg.data.windows import Tile
from napari_nnseg.io.annotations.imagej_rois import parse_rois

RED, BLUE = b"\xff\xff\0\0", b"\xff\0\0\xff"


def box(**fields):
    usual = {"roitype": ROI_TYPE.RECT, "left": 2, "top": 3, "right": 12, "bottom": 9}
    return ImagejRoi(**({"version": 228, "name": "0006-0007"} | usual | fields))


def parsed(*rois):
    return parse_rois({f"{at}.roi": roi.tobytes() for at, roi in enumerate(rois)})


def marked(roi):
    marks = Marks(parsed(roi), as_image(np.zeros((20, 20))), (20, 20))
    return marks.ids(Tile((), np.s_[0:20, 0:20])) != 0


def test_areas():
    assert np.argwhere(marked(box()))[[0, -1]].tolist() == [[3, 2], [8, 11]]
    assert marked(box(roitype=ROI_TYPE.OVAL)).sum() == 48
    assert 48 < marked(box(rounded_rect_arc_size=5)).sum() < 60
    exact = {"xd": 2.6, "yd": 3, "widthd": 2, "heightd": 1}
    fine = box(options=ROI_OPTIONS.SUB_PIXEL_RESOLUTION, **exact)
    assert np.argwhere(marked(fine)).tolist() == [[3, 3], [3, 4]]
    polygon = ImagejRoi.frompoints([[1, 1], [5, 1], [5, 3], [3, 3], [3, 7], [1, 7]])
    assert marked(polygon).sum() == 16


def test_a_composite_has_holes_and_islands():
    path = []
    for a, b in [(4, 12), (0, 16), (6, 8)]:
        path += [0, a, a, 1, b, a, 1, b, b, 1, a, b, 4]
    composite = box(shape_roi_size=len(path), multi_coordinates=np.array(path, "f4"))
    assert marked(composite).sum() == 16**2 - 8**2 + 2**2


def test_lines_and_points_lie_on_pixel_centres():
    line = box(roitype=ROI_TYPE.LINE, x1=2, y1=5, x2=12, y2=5, stroke_width=3)
    assert np.flatnonzero(marked(line)[:, 7]).tolist() == [4, 5, 6]
    points = ImagejRoi.frompoints([[1, 2], [7, 4]])
    points.roitype = ROI_TYPE.POINT
    assert np.argwhere(marked(points)).tolist() == [[2, 1], [4, 7]]
    fine = ImagejRoi.frompoints([[1.7, 2.2], [7.1, 4.1]])
    fine.roitype = ROI_TYPE.POINT
    for version, column in [(227, 1), (228, 2)]:
        fine.version = version
        assert np.argwhere(marked(fine)).tolist() == [[2, column], [4, 7]]


@pytest.mark.parametrize(
    ("fields", "plane"),
    [
        ({}, {}),
        ({"position": 3}, {"Z": 2}),
        ({"name": "0004-0006-0007"}, {"Z": 3}),
        ({"name": "0006-0007-1"}, {}),
        ({"c_position": 2, "z_position": 1, "t_position": 5}, {"Z": 0, "T": 4}),
        ({"c_position": 2, "name": "0002-0006-0007"}, {}),
    ],
)
def test_positions(fields, plane):
    assert parsed(box(**fields)).shapes[0].plane == plane


@pytest.mark.parametrize(
    ("fields", "names"),
    [
        ({"group": [3, 1, 3]}, ["3", "1", "3"]),
        ({"group": [3, 1], "name": ["fat", "bone 2"]}, ["fat", "bone"]),
        ({"name": ["fat", "bone_1", "fat-1", "bone2"]}, ["fat", "bone", "fat", "bone"]),
        ({"name": ["class 1", "class 2", "class 1-1"]}, ["class 1", "class 2", "class 1"]),
        ({"name": ["CD4", "CD8", "CD4-1", "fat"]}, ["CD4", "CD8", "CD4", "fat"]),
        ({"name": ["grade 1", "grade 2", "stroma"]}, ["grade 1", "grade 2", "stroma"]),
        ({"name": ["grade 3", "fat", "grade 3-1"]}, ["grade 3", "fat", "grade 3"]),
        ({"name": ["GP 3", "GP 4", "fat", "fat 2"]}, ["GP 3", "GP 4", "fat", "fat"]),
        ({"name": ["fat 1", "bone 1", "fat 2"]}, ["fat", "bone", "fat"]),
        ({"name": ["fat", "fat 2", "bone"]}, ["fat", "fat", "bone"]),
        ({"name": ["bone", *(f"fat {n}" for n in range(1, 7))]}, ["bone", *["fat"] * 6]),
        ({"name": ["2", "1", "2-1"]}, ["2", "1", "2"]),
        ({"name": ["fat", "fat-1"]}, ["fat", "fat"]),
        ({"name": ["roi_1", "roi_2"]}, [None, None]),
        ({"name": ["0010-0020", "0030-0040"]}, [None, None]),
        ({"stroke_color": [RED, BLUE, bytes(4)]}, ["#ff0000", "#0000ff", "#ffff00"]),
        ({"name": ["cell 1", "cell 2"], "stroke_color": [RED, BLUE]}, ["#ff0000", "#0000ff"]),
    ],
)
def test_classes(fields, names):
    rows = zip(*fields.values(), strict=True)
    loaded = parsed(*(box(**dict(zip(fields, row, strict=True))) for row in rows))
    by_id = {each.id: each.name for each in loaded.classes}
    assert [by_id.get(shape.class_id) for shape in loaded.shapes] == names


def test_groups_are_ids_and_colours_are_kept():
    loaded = parsed(box(group=5, stroke_color=RED), box(group=2, stroke_color=BLUE))
    assert loaded.classes == ((2, "2", "#0000ff"), (5, "5", "#ff0000"))


@pytest.mark.parametrize("axes", ["TYX", "ZYX", "TCYX"])
@pytest.mark.parametrize("fields", [{"position": 3}, {"z_position": 1, "t_position": 3}])
def test_a_position_is_along_whichever_axis_the_stack_has(axes, fields):
    image = as_image(np.zeros((*(4, 2)[: len(axes) - 2], 20, 20)), axes)
    marks = Marks(parsed(box(**fields)), image, (20, 20))
    assert [marks.ids(Tile((at,), np.s_[0:20, 0:20])).any() for at in range(4)] == [0, 0, 1, 0]
    assert Marks(parsed(box(position=5)), image, (20, 20)).outside() == [0]


@pytest.mark.parametrize("seed", range(20))
def test_a_polygon_that_crosses_itself_is_filled_even_odd(seed):
    corners = np.random.default_rng(seed).integers(0, 20, (9, 2))
    y, x = np.mgrid[:20, :20] + np.reshape([0.5000007, 0.5000013], (2, 1, 1))
    crossings = sum(
        ((ay < y) != (by < y)) & (x < ax + (y - ay) * (bx - ax) / ((by - ay) or 1))
        for (ax, ay), (bx, by) in zip(corners, np.roll(corners, 1, axis=0), strict=True)
    )
    np.testing.assert_array_equal(marked(ImagejRoi.frompoints(corners)), crossings % 2)
