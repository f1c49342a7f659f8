"""The docks as views of one document: scripts, undo, and one list of classes."""

import numpy as np
import pytest
from app_model.types import OperatingSystem
from qtpy.QtCore import Qt
from qtpy.QtTest import QTest

import napari_nnseg as nnseg
from napari_nnseg.widgets.undoing import undo
from tests.scenes import discs
from tests.widgets import driving as user

IMAGE = discs()[0]
CONTROL, SHIFT = Qt.KeyboardModifier.ControlModifier, Qt.KeyboardModifier.ShiftModifier
VERTICES = [user.corners(*box) for box in user.BOXES]


def assert_same_boxes(layer, vertices):
    np.testing.assert_array_equal(np.sort(layer.data, axis=1), np.sort(vertices, axis=1))


def test_a_script_sets_the_image_the_shapes_and_the_options(viewer):
    dock = user.started(viewer, image=255 - IMAGE)
    image = viewer.add_image(IMAGE)
    shapes = viewer.add_shapes(VERTICES, features={"class": [2, 2, 1, 1]})
    dock.update(image=image, shapes=shapes, window=3, seed=5, all_images=False)
    assert dock.asdict().items() >= {"image": image, "shapes": shapes, "window": 3}.items()
    swapped = user.rectangles([(*box[:4], 3 - box[4]) for box in user.BOXES])
    expected = nnseg.segment(IMAGE, swapped, "cpn", seed=5, window=3)
    np.testing.assert_array_equal(user.labels(user.settle(dock)), expected)
    dock.workspace.document.configure(window=7, match=True)
    assert (dock["window"].value, dock.match.value) == (7, True)


@pytest.mark.parametrize("system", ["LINUX", "MACOS"])
def test_deleted_shapes_come_back_with_the_undo_key(viewer, monkeypatch, system):
    """On macOS, Qt gives Cmd as its Control modifier, and napari turns that into Meta."""
    monkeypatch.setattr("app_model.types._constants._CURRENT", OperatingSystem[system])
    dock = user.started(viewer)
    canvas, layer, before = user.on_screen(viewer, dock), dock.shapes.value, user.labels(dock)
    layer.selected_data = {2, 3}
    layer.remove_selected()
    assert "second class" in user.settle(dock).status.text
    QTest.keyClick(canvas, "z", CONTROL)
    assert_same_boxes(layer, VERTICES)
    assert (dock.shapes.value, layer.features["class"].tolist()) == (layer, [1, 1, 2, 2])
    assert "accuracy" in user.settle(dock).status.text
    np.testing.assert_array_equal(user.labels(dock), before)
    QTest.keyClick(canvas, "z", CONTROL | SHIFT)
    assert layer.nshapes == 2


def test_undo_gives_a_users_own_layer_its_features_back(viewer):
    viewer.add_image(IMAGE)
    features = {"class": list("aabb"), "area": [1.0, 2, 3, 4]}
    layer = viewer.add_shapes(VERTICES, features=features)
    dock = user.dock_named(viewer)
    dock.workspace.remove_class(1)
    assert layer.nshapes == 2
    dock.workspace.document.undo()
    assert (dock.shapes.value, layer.features.to_dict("list")) == (layer, features)
    assert [each.name for each in user.settle(dock).session.model.classes] == ["a", "b"]


def test_a_class_renamed_on_one_image_is_renamed_on_all(viewer):
    dock = user.started(viewer)
    dock.image.value = viewer.add_image(discs(seed=1)[0])
    dock.all_images.value = True
    user.draw(dock)
    dock.classes.table.item(1, 1).setText("cell")
    dock.classes.table.item(0, 3).setCheckState(Qt.CheckState.Checked)
    assert [each.name for each in user.settle(dock).session.model.classes] == ["ground*", "cell"]
    dock.workspace.document.undo()
    assert [each.name for each in user.settle(dock).session.model.classes] == ["ground", "cell"]


def test_marks_set_on_the_document_are_shown(viewer):
    dock = user.started(viewer)
    document, layer = dock.workspace.document, dock.shapes.value
    document.mark("image", user.rectangles(user.BOXES[1:3]))
    assert_same_boxes(layer, VERTICES[1:3])
    document.mark("image", discs()[1])
    np.testing.assert_array_equal(dock.shapes.value.data, discs()[1])
    document.undo()
    assert_same_boxes(dock.shapes.value, VERTICES[1:3])


def test_shapes_drawn_before_the_dock_was_opened_are_saved_at_once(viewer, user_data):
    viewer.add_image(IMAGE)
    viewer.add_shapes(VERTICES, features={"class": list("aabb")})
    dock = user.dock_named(viewer)
    (file,) = user_data.rglob("marks.geojson")
    assert len(nnseg.read_annotations(file).shapes) == 4
    undo(dock.workspace)
    assert dock.shapes.value.nshapes == 4
