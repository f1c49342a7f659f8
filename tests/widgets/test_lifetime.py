"""Layers and docks that come and go, hurried users, and their own corrections."""

import numpy as np
import pytest
from qtpy.QtTest import QTest

import napari_nnseg as nnseg
from napari_nnseg.pipeline.prediction.prediction import Prediction
from tests.scenes import discs
from tests.widgets import driving as user

LARGE = discs((1024, 1024))[0]
SWAPPED = [(*box[:4], 3 - box[4]) for box in user.BOXES]


def swap_classes(dock):
    layer = dock.workspace.marks.layer
    layer.features = layer.features.assign(**{"class": 3 - layer.features["class"]})


@pytest.mark.parametrize(
    "name", ["Segment: adaptive", "Study", "Compare methods", "Measure", "Batch"]
)
def test_every_button_is_safe_with_no_layers(viewer, answer, name):
    from qtpy.QtWidgets import QPushButton

    for dialog, nothing in (("files_to_open", []), ("file_to_save", None), ("folder", None)):
        answer(dialog, nothing)
    dock = user.dock_named(viewer, name)
    for button in dock.native.findChildren(QPushButton):
        button.click()
    assert user.settle(dock).status.text
    assert not viewer.layers


def test_a_dock_takes_the_first_image_that_arrives_even_in_5d(viewer):
    dock = user.dock_named(viewer)
    viewer.add_image(np.broadcast_to(discs()[0], (2, 5, 3, 96, 112)))
    assert user.settle(dock).inputs.axes.value == "TZCYX"
    assert dock.workspace.marks.layer.mode == "add_rectangle"
    user.draw(dock, plane=(1, 2, 0))
    assert user.labels(dock).all()


@pytest.mark.parametrize("running", [False, True])
@pytest.mark.parametrize("position", [0, 1, 2])
def test_any_layer_may_be_renamed_and_deleted(viewer, gate, position, running):
    dock = user.started(viewer)
    if running:
        gate.free = 0
        dock.run()
        user.until(gate.reached.is_set)
    viewer.layers[position].name = "renamed"
    assert dock.inputs.image.value is viewer.layers[0]
    viewer.layers.pop(position)
    gate.set()
    user.click(user.settle(dock), dock.run_button)
    assert not dock.status.failed
    assert ["Open an image", "accuracy", "Draw a rectangle"][position] in dock.status.text
    assert len(viewer.layers) == (3 if position == 1 else 2)


def test_closing_and_reopening_leaves_one_callback(viewer, monkeypatch):
    dock = user.started(viewer)
    layer, edits = user.shown(dock), []
    viewer.window.remove_dock_widget(dock.native)
    model = dock.session.model
    user.draw(dock, [(90, 40, 16, 12, 1)])
    assert dock.session.model is model
    dock = user.dock_named(viewer)
    assert (user.shown(dock), len(viewer.layers)) == (layer, 3)
    monkeypatch.setattr(
        dock.session.controller, "update", lambda *request, **_: edits.append(request)
    )
    dock.workspace.marks.layer.add_rectangles(user.corners(0, 80, 8, 8))
    assert len(edits) == 1


def test_twenty_moves_and_a_cancel_land_nothing(viewer, gate):
    dock = user.started(viewer)
    before, layer, gate.free = user.labels(dock).copy(), dock.workspace.marks.layer, 0
    swap_classes(dock)
    user.until(gate.reached.is_set)
    for _ in range(20):
        layer.data = [*layer.data[:-1], layer.data[-1] + 0.1]
        QTest.qWait(1)
    user.until(lambda: dock.status.cancel_button.enabled)
    user.click(dock, dock.status.cancel_button)
    gate.set()
    dock.session.controller.wait()
    np.testing.assert_array_equal(user.labels(user.settle(dock)), before)
    assert (dock.status.text, user.shown(dock).name) == ("Cancelled.", "image labels")


@pytest.mark.parametrize("ending", ["cancel", "failure"])
def test_a_stopped_run_leaves_no_mixture(viewer, gate, monkeypatch, ending):
    dock = user.started(viewer, image=LARGE)
    old, gate.free = user.labels(dock), 2
    viewer.scene.camera.center, viewer.scene.camera.zoom = (50, 50), 50
    swap_classes(dock)
    user.until(lambda: user.labels(dock) is not old)
    if ending == "cancel":
        user.until(lambda: dock.status.cancel_button.enabled)
        user.click(dock, dock.status.cancel_button)
    with monkeypatch.context() as patch:
        patch.setattr(Prediction, "_compute", lambda *_: int("the disk is gone"))
        gate.set()
        dock.session.controller.wait()
    now = user.labels(user.settle(dock))
    assert 0 < np.mean(now > 0) < 1
    np.testing.assert_array_equal(now[now > 0], 3 - old[now > 0])
    assert user.shown(dock).name == "image labels (unfinished)"
    assert dock.status.failed == (ending == "failure")
    user.click(dock, dock.run_button)
    assert (user.shown(dock).name, user.labels(dock).all()) == ("image labels", True)


def test_painted_corrections_lie_over_every_later_result(viewer):
    dock = user.started(viewer)
    layer, before = user.shown(dock), user.labels(dock).copy()
    layer.paint((90, 5), 2)
    layer.paint((90, 50), 0)
    painted = layer.data.copy()
    dock.outputs["mosaic"].value = True
    swap_classes(user.settle(dock))
    expected = nnseg.segment(discs()[0], user.rectangles(SWAPPED), "cpn")
    expected = np.where(painted != before, painted, expected)
    np.testing.assert_array_equal(user.labels(user.settle(dock)), expected)
    np.testing.assert_array_equal(user.shown(dock, "mosaic").data[1], expected == 2)
    assert (user.shown(dock), layer.visible) == (layer, True)


def test_renaming_a_class_keeps_the_model_and_the_corrections_in_view(viewer):
    dock = user.started(viewer)
    corrected, preprocessing = user.shown(dock), dock.session.model.preprocessing
    corrected.paint((90, 5), 2)
    label = nnseg.LabelClass(2, "glass*", "#ff0000")
    dock.workspace.document.put_class(label)
    assert (user.shown(user.settle(dock)), corrected.data[90, 5]) == (corrected, 2)
    assert dock.session.model.preprocessing is preprocessing
    assert dock.session.model.classes[1] == label
    assert dock.workspace.current.overlays["labels"].classes[1] == label
    np.testing.assert_array_equal(corrected.get_color(2), (1, 0, 0, 1))


def test_a_save_that_fails_or_is_cut_short_is_not_passed_over(
    viewer, gate, answer, monkeypatch, tmp_path
):
    dock, warned = user.started(viewer), []
    monkeypatch.setattr("napari.utils.notifications.show_warning", warned.append)
    gate.free = 0
    swap_classes(dock)
    (tmp_path / "file").touch()
    answer("file_to_save", tmp_path / "file" / "marks.geojson")
    dock.files.buttons["save_marks"].native.click()
    user.until(lambda: warned)
    assert warned.pop().startswith("Saving failed. ")
    dock.status.start("Saving", lambda _: gate.wait(60), print)
    viewer.window.remove_dock_widget(dock.native)
    assert warned == ["Saving did not finish, as its dock was closed."]
    gate.set()


def test_a_change_from_the_console_is_kept_too(viewer):
    dock = user.started(viewer)
    changed = user.shown(dock)
    changed.data[0, 0] = 2
    user.click(dock, dock.run_button)
    assert user.labels(dock)[0, :2].tolist() == [2, 1]


# One cell: with PySide6, ipykernel may miss a request that arrives while Qt's loop runs.
CELL = """
import pathlib
from qtpy.QtCore import QTimer
from napari_nnseg.io import samples
from napari_nnseg.widgets import demo

viewer = demo.show(*samples.textures(), method="cpn")
timer = QTimer(interval=50)
timer.timeout.connect(lambda: len(viewer.layers) == 3 and pathlib.Path("labelled").touch())
timer.start()
"""


def test_in_a_notebook_the_cell_returns_and_the_labels_follow(qapp, tmp_path):
    from jupyter_client.manager import start_new_kernel

    kernel, client = start_new_kernel(cwd=tmp_path)
    try:
        reply = client.execute(CELL, reply=True, timeout=120)["content"]
        assert reply["status"] == "ok", reply
        user.until((tmp_path / "labelled").exists)
    finally:
        client.stop_channels()
        kernel.shutdown_kernel(now=True)
