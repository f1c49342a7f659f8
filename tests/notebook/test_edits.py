"""Editing marks, and what becomes of those that were passed in."""

from uuid import uuid4

import numpy as np
import pytest
import shapely

import napari_nnseg as nnseg
from napari_nnseg import Annotations, Shape
from napari_nnseg.data.image import as_image
from napari_nnseg.data.marks import Marks
from napari_nnseg.data.windows import Tile, whole
from tests.scenes import discs

IMAGE, MARKS, _ = discs()
RING = shapely.box(60, 5, 100, 45).difference(shapely.box(70, 15, 90, 35))
FOREIGN = (
    Shape(RING, 1, name="ring"),
    Shape.ellipse([(10.3, 50), (40, 55), (37, 75), (7.3, 70)], 2),
    Shape(shapely.MultiPoint([(5, 90), (9, 92)]), 1, width=3),
    Shape(shapely.Polygon([(80, 60), (95, 70), (85, 85), (70, 75)]), 2, kind="rectangle"),
)


def pixels(annotations):
    return Marks(annotations, as_image(IMAGE), IMAGE.shape).ids(Tile((), whole(IMAGE.shape)))


def test_other_shapes_and_paint_are_shown_and_kept(annotate):
    viewer, browser = annotate(IMAGE, Annotations(FOREIGN, painted=MARKS), live=False)
    shown = list(browser.last("marks")["changed"].values())
    assert [(len(s["rings"]), len(s["lines"])) for s in shown] == [(2, 0), (1, 0), (0, 2), (1, 0)]
    assert not any(each["resizable"] for each in shown)
    paint = browser.request("paint", address=[0, 0, 0])["picture"]
    np.testing.assert_array_equal(paint[..., 3] > 0, MARKS > 0)
    browser.draw("new", 1, [0, 0, 5, 5])
    assert viewer.annotations.shapes[:4] == FOREIGN
    np.testing.assert_array_equal(viewer.annotations.painted, MARKS)


@pytest.mark.parametrize("painted", [None, MARKS])
def test_saved_annotations_come_back_pixel_for_pixel(annotate, tmp_path, painted):
    viewer, browser = annotate(IMAGE, Annotations(FOREIGN, painted=painted), live=False)
    browser.draw("box", 2, [55, 0, 75, 20])
    browser.edit("move", key="box", by=[0, -8])
    points = [[3.5, 30.5], [30.5, 41.5], [52.5, 33.5]]
    browser.edit("add_stroke", key="line", class_id=1, plane=[], points=points, width=6)
    browser.edit("add_stroke", key="dab", class_id=2, plane=[], points=[[99.5, 90.5]], width=5)
    browser.edit("put_class", id=2, name="é, <b>", colour="#123456")
    nnseg.write_annotations(tmp_path / "marks.geojson", viewer.annotations)
    again, _ = annotate(IMAGE, nnseg.read_annotations(tmp_path / "marks.geojson"), live=False)
    np.testing.assert_array_equal(pixels(again.annotations), pixels(viewer.annotations))
    assert again.annotations.classes == viewer.annotations.classes


def test_setting_annotations_is_shown_and_can_be_undone(annotate):
    viewer, browser = annotate(IMAGE, FOREIGN, live=False)
    viewer.annotations = MARKS * 4
    marks = browser.last("marks")
    assert (marks["keys"], [each["id"] for each in marks["classes"]]) == ([], [4, 8])
    with pytest.raises(ValueError, match="shaped like the image"):
        viewer.annotations = MARKS[1:]
    assert viewer.model.ids == (4, 8)
    browser.edit("undo")
    assert viewer.annotations.shapes == FOREIGN and len(browser.last("marks")["changed"]) == 4
    browser.edit("redo")
    assert viewer.annotations.shapes == ()


def test_an_array_changed_in_place_counts_once_it_is_set_again(annotate):
    marks = MARKS.copy()
    viewer, browser = annotate(IMAGE, marks)
    version = browser.last("marks")["paint"]["version"]
    marks[marks == 2] = 5
    assert viewer.model.ids == (1, 2) and viewer.annotations.painted.max() == 2
    viewer.annotations = marks
    assert viewer.model.ids == (1, 5) and browser.last("marks")["paint"]["version"] != version


def test_a_painted_class_is_removed_from_a_copy_of_the_array(annotate):
    viewer, browser = annotate(IMAGE, MARKS, live=False)
    browser.edit("remove_class", id=1)
    np.testing.assert_array_equal(viewer.annotations.painted, MARKS * (MARKS == 2))
    assert browser.last("marks")["done"] == ["one", 1] and 1 in MARKS
    browser.edit("undo")
    np.testing.assert_array_equal(viewer.annotations.painted, MARKS)


def test_editing_a_shape_that_another_view_removed_does_nothing(annotate):
    viewer, browser = annotate(IMAGE, live=False)
    browser.draw("a", 1, [0, 0, 5, 5])
    browser.edit("remove", key="a")
    before = browser.last("status")["revision"]
    browser.edit("move", key="a", by=[1, 1])
    browser.edit("resize", key="a", box=[0, 0, 9, 9])
    browser.edit("remove", key="a")
    assert (viewer.annotations.shapes, browser.last("status")["revision"]) == ((), before)
    assert "refusal" not in {m["type"] for m in browser.heard}


def test_an_edit_among_500_rectangles_sends_one_and_trains_once(annotate):
    shapes = [Shape.rectangle(at % 25 * 4, at // 25 * 4, 3, 3, 1 + at % 2) for at in range(500)]
    _, browser = annotate(IMAGE, shapes, live=False)
    key, revision = browser.last("marks")["keys"][250], browser.last("status")["revision"]
    browser.edit("move", key=key, by=[1, 0])
    assert list(browser.last("marks")["changed"]) == [key]
    assert browser.last("status")["revision"] == revision + 1


def test_commands_are_taken_once_and_in_order_however_they_arrive(annotate):
    viewer, browser = annotate(IMAGE, live=False)
    for order in (1, 3, 1, 2, 2, 3):
        fields = {"key": uuid4().hex, "class_id": 1, "plane": [], "box": [0, 0, order, 5]}
        browser.say("edit", order=order, edit="add_rectangle", **fields)
    assert [each.geometry.bounds[2] for each in viewer.annotations.shapes] == [1, 2, 3]
    browser.say("ping", sent=4)
    assert browser.last("pong", missed=True)["done"] == ["one", 3]
