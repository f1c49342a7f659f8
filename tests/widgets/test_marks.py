"""What the docks read from layers: coordinates, shape types, classes and strokes."""

import numpy as np
import pandas as pd
import pytest
import shapely
from qtpy.QtCore import Qt

import napari_nnseg as nnseg
from napari_nnseg import Annotations, LabelClass, Shape
from napari_nnseg.data.image import as_image
from napari_nnseg.data.marks import Marks
from napari_nnseg.data.windows import Tile, whole
from napari_nnseg.widgets.panels.inputs import NEW_STROKES
from tests.scenes import discs
from tests.widgets import driving as user

IMAGE = discs()[0]
VERTICES = [user.corners(*box) for box in user.BOXES]


def rasterised(annotations, plane=(), image=None):
    image = image or as_image(IMAGE)
    return Marks(annotations, image, IMAGE.shape).ids(Tile(plane, whole(IMAGE.shape)))


def marked(dock, plane=()):
    current = dock.workspace.current
    return rasterised(current.annotations(), plane, current.source.image())


EXPECTED = rasterised(user.rectangles())


@pytest.mark.parametrize(
    "transform",
    [
        {"scale": (0.5, 2), "translate": (100, -30)},
        {"scale": (-1, 1), "rotate": 33, "shear": [0.2]},
        {"translate": (5, 5), "affine": [[0, 2, 7], [1, 0.1, -4], [0, 0, 1]]},
    ],
)
def test_shapes_with_no_transform_mark_the_pixels_seen_under_them(viewer, transform):
    layer = viewer.add_image(IMAGE, **transform)
    in_world = [[layer.data_to_world(vertex) for vertex in box] for box in VERTICES]
    viewer.add_shapes(np.array(in_world), shape_type="polygon", features={"class": [1, 1, 2, 2]})
    dock = user.dock_named(viewer)
    np.testing.assert_array_equal(marked(dock), EXPECTED)
    for change in ({}, {"scale": (3, 0.25)}):
        for name, value in change.items():
            dock.live.value = False
            setattr(layer, name, value)
        for pixel in ((0, 0), (95, 3), (7, 111)):
            np.testing.assert_allclose(
                user.shown(dock).data_to_world(pixel), layer.data_to_world(pixel), atol=1e-9
            )


def test_units_are_converted_and_the_training_layer_follows_its_image(viewer):
    layer = viewer.add_image(IMAGE, scale=(0.5, 0.5), units="um")
    dock = user.dock_named(viewer)
    user.draw(dock)
    layer.scale = (0.25, 0.25)
    np.testing.assert_array_equal(marked(user.settle(dock)), EXPECTED)
    assert dock.session.model.preprocessing.pixel_size == pytest.approx(0.25)
    theirs = viewer.add_shapes(
        np.array(VERTICES) * 250, units="nm", features={"kind": [1, 1, 2, 2]}
    )
    dock.inputs.marks.value = theirs
    np.testing.assert_array_equal(marked(dock), EXPECTED)


@pytest.mark.parametrize(
    ("keywords", "names"),
    [
        ({"features": {"area": [1.0, 2, 3, 4], "tissue": list("aabb")}}, ["a", "b"]),
        ({"features": {"Class": pd.Categorical(list("aabb"))}}, ["a", "b"]),
        ({"edge_color": ["red", "red", "blue", "blue"]}, ["#ff0000", "#0000ff"]),
        ({"face_color": ["red", "red", "blue", "blue"]}, ["#ff0000", "#0000ff"]),
    ],
)
def test_a_users_own_shapes_layer(viewer, keywords, names):
    viewer.add_image(IMAGE)
    layer = viewer.add_shapes(VERTICES, **keywords)
    dock = user.dock_named(viewer)
    assert [each.name for each in dock.session.model.classes] == names
    np.testing.assert_array_equal(user.labels(dock), nnseg.segment(IMAGE, EXPECTED, "cpn"))
    user.click(dock, dock.classes.add)
    layer.add_rectangles(user.corners(90, 40, 16, 12))
    assert marked(user.settle(dock))[45, 95] == 3
    assert dock.session.model.ids == (1, 2, 3)
    viewer.window.remove_dock_widget(dock.native)
    assert not layer.keymap


def test_every_shape_type_and_the_upper_one_wins(viewer):
    dock = user.started(viewer)
    layer = dock.workspace.marks.layer
    dock.workspace.choose(2)
    layer.add_ellipses(user.corners(90, 2, 20, 10))
    layer.add_polygons(np.array([[80, 0], [80, 20], [100, 0]]) - 0.5)
    layer.add_lines(np.array([[40, 70], [40, 100]]), edge_width=3)
    layer.add_paths(np.array([[60, 2], [60, 20], [70, 20]]), edge_width=1)
    layer.add_rectangles(user.corners(58, 50, -12, -4))
    ids = marked(dock)
    assert abs(np.sum(ids[:14, 88:] == 2) - np.pi * 10 * 5) < 4
    assert np.sum(ids[80:, :20] == 2) == sum(range(4, 20))
    assert ids[36:45, 85].tolist() == [0, 0, 0, 2, 2, 2, 0, 0, 0]
    assert np.sum(ids[58:72, :24] == 2) == 29
    assert ids[47, 52] == 2
    layer.selected_data = {1}
    layer.move_to_front()
    user.click(dock, dock.run_button)
    assert marked(dock)[47, 52] == 1


def test_annotations_come_back_from_a_layer_pixel_for_pixel(viewer):
    ring = shapely.box(4, 40, 44, 80).difference(
        shapely.box(14, 50, 24, 60) | shapely.box(30, 70, 35, 75)
    )
    shapes = (
        Shape(ring, 7),
        Shape(shapely.box(60, 2, 70, 9) | shapely.box(80, 2, 90, 9), 300),
        Shape.ellipse([(70, 30), (100, 45), (95, 55), (65, 40)], 300),
        Shape(shapely.LineString([(60.2, 70.1), (100.3, 90.2)]), 7, width=4),
        Shape(shapely.Point(20.5, 20.5), 300),
    )
    classes = (LabelClass(2, "empty", "#010203"), LabelClass(7, "é, <b>", "#ff0000"))
    given = Annotations(shapes, (*classes, LabelClass(300, "=x", "#00ff00")))
    dock = user.started(viewer, annotations=given)
    np.testing.assert_array_equal(marked(dock), rasterised(given))
    assert "ellipse" in dock.workspace.marks.layer.shape_type
    assert dock.session.model.classes == given.classes
    assert set(np.unique(user.labels(dock))) == {7, 300}
    np.testing.assert_allclose(user.shown(dock).get_color(300), (0, 1, 0, 1))


def test_a_shape_outside_is_reported(viewer):
    dock = user.started(viewer)
    user.draw(dock, [(500, 500, 9, 9, 1)])
    assert "shape 5" in dock.status.text


def test_the_class_list(viewer, answer):
    dock = user.started(viewer)
    table, marks = dock.classes.table, dock.workspace.marks
    table.item(1, 1).setText("nucleus")
    table.item(0, 3).setCheckState(Qt.CheckState.Checked)
    answer("colour", "#123456")
    table.cellDoubleClicked.emit(1, 0)
    classes = user.settle(dock).session.model.classes
    assert classes == (user.CLASSES[0]._replace(name="ground*"), (2, "nucleus", "#123456"))
    for colour in (marks.layer.edge_color[3], user.shown(dock).get_color(2)):
        np.testing.assert_allclose(colour[:3] * 255, (0x12, 0x34, 0x56), atol=0.01)
    table.item(1, 1).setText(" ")
    assert (dock.status.failed, table.item(1, 1).text()) == (True, "nucleus")

    user.click(dock, dock.classes.add)
    marks.layer.selected_data = {3}
    answer("menu", 2)
    user.click(dock, dock.classes.assign)
    assert marks.layer.features["class"].tolist() == [1, 1, 2, 3]
    for agreed, left in ((False, [1, 1, 2, 3]), (True, [1, 1, 2])):
        answer("confirm", agreed)
        user.click(dock, dock.classes.remove)
        assert marks.layer.features["class"].tolist() == left
    assert dock.session.model.classes == classes


def test_brush_strokes_with_undo(viewer):
    viewer.add_image(IMAGE, scale=(2, 3))
    dock = user.dock_named(viewer)
    dock.inputs.marks.value = NEW_STROKES
    layer = dock.workspace.marks.layer
    assert (layer.mode, len(viewer.layers)) == ("paint", 2)
    for value, at in ((1, (46, 56)), (2, (24, 28)), (5, (72, 84))):
        layer.selected_label = value
        layer.paint(at, value)
        user.settle(dock)
    np.testing.assert_array_equal(user.labels(dock), nnseg.segment(IMAGE, layer.data, "cpn"))
    np.testing.assert_allclose(user.shown(dock).get_color(5), layer.get_color(5), atol=0.01)
    dock.workspace.document.undo()
    assert layer.data.max() == 2
    assert user.settle(dock).session.model.ids == (1, 2)


def test_strokes_on_another_grid_mark_the_pixels_seen_under_them(viewer):
    viewer.add_image(IMAGE, scale=(2, 1), translate=(10, 0))
    finer = np.pad(EXPECTED.repeat(2, axis=0), ((10, 0), (0, 0)))
    strokes = viewer.add_labels(finer, translate=(-0.5, 0))
    dock = user.dock_named(viewer)
    dock.inputs.marks.value = strokes
    np.testing.assert_array_equal(marked(dock), EXPECTED)


def test_rolled_axes_are_refused_by_name_and_a_transposed_view_is_used(viewer):
    viewer.add_image(np.stack([IMAGE] * 6))
    dock = user.dock_named(viewer)
    viewer.dims.order = (0, 2, 1)
    user.draw(dock, plane=(2,))
    np.testing.assert_array_equal(marked(dock, (2,)), EXPECTED)
    viewer.dims.order = (1, 0, 2)
    dock.workspace.marks.layer.add_polygons([[0, 9, 0], [0, 9, 20], [4, 9, 20], [4, 9, 0]])
    assert "Shape 5" in user.settle(dock).status.text
    assert "runs along Z" in dock.status.text


def test_flat_marks_on_a_stack_count_on_the_plane_in_view(viewer):
    viewer.add_image(np.stack([IMAGE] * 6))
    viewer.dims.set_current_step(0, 4)
    viewer.add_shapes(VERTICES, features={"class": [1, 1, 2, 2]})
    dock = user.dock_named(viewer)
    assert "no Z" in dock.status.text
    np.testing.assert_array_equal(marked(dock, (4,)), EXPECTED)
    dock.inputs.marks.value = viewer.add_labels(EXPECTED)
    np.testing.assert_array_equal(marked(dock, (4,)), EXPECTED)
    assert not marked(dock, (0,)).any()


def test_labels_are_limited_to_regions_or_a_mask(viewer):
    dock = user.started(viewer)
    everything, inside = user.labels(dock), np.zeros(IMAGE.shape, np.uint8)
    inside[10:50, 20:80] = 1
    regions = viewer.add_shapes([user.corners(20, 10, 60, 40)])
    for layer in (viewer.add_labels(inside), regions):
        dock.inputs.within.value = layer
        np.testing.assert_array_equal(user.labels(user.settle(dock)), everything * inside)
    regions.add_rectangles(user.corners(0, 80, 10, 10))
    assert user.labels(user.settle(dock))[85, 5]
    viewer.layers.remove(regions)
    np.testing.assert_array_equal(user.labels(user.settle(dock)), everything)


def test_bringing_a_shape_to_the_front_counts_as_an_edit(viewer):
    boxes = [*user.BOXES, (20, 16, 16, 8, 1)]
    dock = user.started(viewer, annotations=user.rectangles(boxes))
    layer = dock.workspace.marks.layer
    layer.selected_data = {2}
    layer.move_to_front()
    marks = user.settle(dock).workspace.current.annotations()
    assert marks.shapes[-1].geometry.bounds == (20, 16, 36, 32)
    np.testing.assert_array_equal(user.labels(dock), nnseg.segment(discs()[0], marks, "cpn"))
