"""The main job, with mouse and key events in a window."""

import numpy as np
from qtpy.QtCore import QPoint, QPointF, Qt
from qtpy.QtGui import QWheelEvent
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication

import napari_nnseg as nnseg
from tests.scenes import discs
from tests.widgets import driving as user


def drag_box(viewer, canvas, layer, box):
    first, _, last, _ = user.corners(*box)
    user.drag(canvas, *(user.screen_point(viewer, layer, each) for each in (first, last)))


def test_draw_press_a_key_draw_on_a_scaled_and_shifted_image(viewer):
    image, _, truth = discs()
    layer = viewer.add_image(image, scale=(1.5, 2), translate=(100, -30))
    dock = user.dock_named(viewer, "Segment: adaptive")
    canvas = user.on_screen(viewer, dock)
    drag_box(viewer, canvas, layer, user.BOXES[1])
    assert "second class" in user.settle(dock).status.text
    assert not dock.status.failed
    QTest.keyClick(canvas, "2")
    drag_box(viewer, canvas, layer, user.BOXES[2])
    user.settle(dock)

    drawn = dock.workspace.current.annotations()
    assert [shape.class_id for shape in drawn.shapes] == [1, 2]
    np.testing.assert_allclose(drawn.shapes[1].geometry.bounds, (20, 16, 36, 32), atol=0.5)
    np.testing.assert_array_equal(user.labels(dock), nnseg.segment(image, drawn))
    assert np.mean(user.labels(dock) == truth) > 0.7
    marks, result = dock.workspace.marks.layer, user.shown(dock)
    assert viewer.layers.selection.active is marks
    assert marks.mode == "add_rectangle"

    QTest.keyClick(canvas, "3")
    drag_box(viewer, canvas, layer, user.BOXES[3])
    user.settle(dock)
    assert user.shown(dock) is result
    assert dock.session.model.ids == (1, 2, 3)
    drawn = dock.workspace.current.annotations()
    np.testing.assert_array_equal(user.labels(dock), nnseg.segment(image, drawn))


def test_no_number_key_changes_a_shape(viewer):
    dock = user.started(viewer)
    canvas, layer = user.on_screen(viewer, dock), dock.workspace.marks.layer
    before = layer.data, layer.features.copy(), layer.edge_color.copy()
    for mode in ("select", "direct", "add_rectangle", "pan_zoom"):
        for key in "9312":
            layer.mode, layer.selected_data = mode, {0, 3}
            QTest.keyClick(canvas, key)
    np.testing.assert_array_equal(layer.data, before[0])
    assert layer.features.equals(before[1])
    np.testing.assert_array_equal(layer.edge_color, before[2])
    assert dock.workspace.marks.current == 2


def test_a_click_with_a_drawing_tool_marks_nothing(viewer):
    dock = user.started(viewer)
    canvas, marks, model = user.on_screen(viewer, dock), dock.workspace.marks, dock.session.model
    point = user.screen_point(viewer, viewer.layers[0], (60, 30))
    for mode in ("add_rectangle", "add_ellipse"):
        marks.layer.mode = mode
        user.drag(canvas, point, point + QPoint(1, 0))
        user.mouse(canvas, "press", point)
        user.mouse(canvas, "release", point)
    assert (marks.layer.nshapes, user.settle(dock).session.model) == (len(user.BOXES), model)
    user.drag(canvas, point, point + QPoint(30, 30))
    assert marks.layer.nshapes == len(user.BOXES) + 1
    assert user.settle(dock).session.model is not model


def test_ticking_ignore_by_its_box_or_its_word_leaves_the_class_and_tool(viewer):
    dock = user.started(viewer)
    user.on_screen(viewer, dock)
    marks, table = dock.workspace.marks, dock.classes.table
    marks.layer.mode, cell = "select", table.visualItemRect(table.item(1, 3))
    for x, name in ((cell.right() - 8, "disc*"), (cell.left() + 10, "disc")):
        at = QPoint(x, cell.center().y())
        QTest.mouseClick(table.viewport(), Qt.MouseButton.LeftButton, pos=at)
        assert (marks.legend[2].name, marks.current, marks.layer.mode) == (name, 1, "select")
        assert table.currentRow() == 0


def test_outlines_show_at_any_zoom_and_lines_keep_their_width(viewer):
    dock = user.started(viewer)
    layer = dock.workspace.marks.layer
    layer.add_paths([[60, 2], [60, 20]], edge_width=2)
    model = user.settle(dock).session.model
    for zoom, width in ((0.035, 100), (14, 0.25)):
        viewer.scene.camera.zoom = zoom
        user.until(lambda: layer.edge_width == [width] * len(user.BOXES) + [2])  # noqa: B023
        assert layer.current_edge_width == width
    assert user.settle(dock).session.model is model
    layer.mode = "add_path"
    assert layer.current_edge_width == 1


def test_one_gesture_trains_once(viewer, monkeypatch):
    dock = user.started(viewer)
    canvas, edits = user.on_screen(viewer, dock), []
    monkeypatch.setattr(
        dock.session.controller, "update", lambda *request, **_: edits.append(request)
    )
    image = viewer.layers[0]
    drag_box(viewer, canvas, image, (90, 40, 16, 12))
    assert len(edits) == 1
    QTest.keyClick(canvas, "s")
    user.drag(canvas, *(user.screen_point(viewer, image, at) for at in ((24, 28), (26, 84))))
    assert len(edits) == 2
    assert dock.workspace.current.annotations().shapes[2].geometry.bounds[0] > 70


def test_a_first_result_does_not_end_the_shape_being_drawn(viewer, gate):
    layer = viewer.add_image(discs()[0])
    dock = user.dock_named(viewer)
    canvas, gate.free = user.on_screen(viewer, dock), 0
    drag_box(viewer, canvas, layer, user.BOXES[1])
    QTest.keyClick(canvas, "2")
    drag_box(viewer, canvas, layer, user.BOXES[2])
    start, middle, stop = (user.screen_point(viewer, layer, (at, at + 8)) for at in (64, 70, 80))
    user.mouse(canvas, "press", start)
    user.mouse(canvas, "move", middle)
    gate.set()
    user.settle(dock)
    user.mouse(canvas, "move", stop)
    user.mouse(canvas, "release", stop)
    user.settle(dock)
    last = dock.workspace.current.annotations().shapes[-1]
    np.testing.assert_allclose(last.geometry.bounds, (72.5, 64.5, 88.5, 80.5), atol=0.5)
    assert user.labels(dock).all()


def test_the_overlay_is_drawn_on_the_images_pixels_in_the_classes_colours(viewer):
    image = np.zeros((40, 48), np.uint8)
    image[10:30, 20:] = 255
    viewer.add_image(image, scale=(0.5, 2), translate=(100, -30), rotate=20)
    dock = user.dock_named(viewer)
    dock.controls.widgets["window"].value = 1
    user.draw(dock, [(2, 2, 6, 6, 1), (30, 14, 6, 6, 2)])
    user.on_screen(viewer, dock)
    dock.workspace.marks.layer.visible, user.shown(dock).opacity = False, 1
    over = viewer.screenshot(flash=False)[..., :3]
    user.shown(dock).visible = False
    bright = viewer.screenshot(flash=False)[..., 0] > 127
    blue = (np.abs(over.astype(int) - (0x56, 0xB4, 0xE9)) <= 1).all(axis=-1)
    assert bright.sum() > 5000
    np.testing.assert_array_equal(blue, bright)


def test_the_wheel_changes_no_control(viewer):
    dock = user.started(viewer)
    user.on_screen(viewer, dock)
    for control in (dock.inputs.marks, dock.controls.widgets["window"]):
        before, nowhere = control.value, (QPointF(5, 5), QPointF(5, 5), QPoint(), QPoint(0, -120))
        keys = Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier
        wheel = QWheelEvent(*nowhere, *keys, Qt.ScrollPhase.NoScrollPhase, False)
        QApplication.sendEvent(control.native, wheel)
        assert control.value == before


def test_the_method_in_the_front_tab_follows_the_marks(viewer):
    first = user.started(viewer)
    user.on_screen(viewer, first)
    second = user.dock_named(viewer, "Segment: kohonen")
    assert second.session.model.method == "kohonen"
    first.native.parent().raise_()
    user.until(lambda: first.session.model.method == "cpn")
    measure = user.dock_named(viewer, "Measure")
    user.draw(first, [(90, 40, 16, 12, 1)])
    assert measure.session.model.method == "cpn"


def test_a_brush_stroke_on_the_result_is_kept(viewer):
    dock = user.started(viewer)
    canvas, result = user.on_screen(viewer, dock), user.shown(dock)
    viewer.layers.selection.active, result.selected_label = result, 2
    QTest.keyClick(canvas, "p")
    user.drag(canvas, *(user.screen_point(viewer, result, at) for at in ((48, 4), (48, 40))))
    user.click(dock, dock.run_button)
    assert (user.shown(dock), result.data[48, 20]) == (result, 2)
    assert dock.session.model.predict(discs()[0])[48, 20] == 1
