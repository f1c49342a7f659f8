"""One dock behind every method."""

import re

import numpy as np
import pytest
from qtpy.QtWidgets import QLabel

import napari_nnseg as nnseg
from napari_nnseg.core.registry import method_named
from napari_nnseg.io import samples
from napari_nnseg.widgets.demo import open_dock
from tests.scenes import EVERY_METHOD, discs
from tests.widgets import driving as user


@pytest.mark.parametrize("method", EVERY_METHOD)
def test_the_dock_gives_what_python_gives(viewer, method):
    image = discs(channels=3)[0]
    dock = user.started(viewer, method, image)
    model = nnseg.train(image, user.rectangles(), method)
    np.testing.assert_array_equal(user.labels(dock), model.predict(image))
    assert dock.workspace.document.setup.options == {}
    assert all(each.tooltip for each in dock.controls.widgets.values())

    for box in dock.outputs.values():
        box.value = True
    user.settle(dock)
    assert not dock.status.failed, dock.status.text
    for output in ("probabilities", "uncertainty", *method_named(method).extras):
        expected = model.predict(image, output=output)
        np.testing.assert_allclose(user.shown(dock, output).data, expected, atol=1e-5)
    masks = [user.labels(dock) == each.id for each in model.classes]
    np.testing.assert_array_equal(user.shown(dock, "mosaic").data, masks)

    report, panel = model.report(), dock.report
    assert len(panel.curve.errors) == (0 if report.errors is None else len(report.errors))
    assert panel.pictures.isHidden() == (report.pictures is None)
    assert list(panel.table.frame) == list(report.table)
    assert not panel.curve.grab().isNull()

    for box in dock.outputs.values():
        box.value = False
    assert len(user.settle(dock).viewer.layers) == 3 + method_named(method).outlined


@pytest.mark.parametrize("name", ["histology", "textures"])
def test_samples_open_with_their_rectangles(viewer, name):
    dock = user.dock_named(viewer)
    assert "Open an image" in dock.status.text
    viewer.open_sample("napari-nnseg", name)
    image, annotations = getattr(samples, name)()
    user.settle(dock)
    np.testing.assert_array_equal(user.labels(dock), nnseg.segment(image, annotations, "cpn"))
    assert len(viewer.layers) == 3
    for each in annotations.classes:
        assert re.search(rf"{each.name} \d+%", dock.status.text)


def test_options_reach_the_method(viewer):
    dock = user.started(viewer, "kohonen")
    dock.inputs.marks.value = "(none)"
    controls = dock.controls.widgets
    assert controls["n_classes"].native.text() == "auto"
    controls["n_classes"].value, controls["window"].value, dock.seed.value = 5, 3, 7
    expected = nnseg.segment(discs()[0], None, "kohonen", seed=7, n_classes=5, window=3)
    np.testing.assert_array_equal(user.labels(user.settle(dock)), expected)
    controls["window"].value = 4
    assert "window must be" in user.settle(dock).status.text


def test_sliders_update_the_layer_in_place(viewer):
    image = discs(channels=3)[0]
    dock = user.settle(open_dock(viewer, image, None, "svd"))
    layer = user.shown(dock)
    dock.controls.widgets["alpha"].value = 13
    np.testing.assert_array_equal(
        user.labels(user.settle(dock)), nnseg.segment(image, None, "svd", alpha=13)
    )
    dock = user.dock_named(viewer, "Segment: edges")
    job, before = dock.session.controller.job, user.labels(dock)
    dock.live.value = False
    dock.controls.widgets["threshold"].value = 0.05
    user.settle(dock)
    assert dock.session.controller.job.data is job.data
    assert np.count_nonzero(user.labels(dock)) > np.count_nonzero(before)
    assert user.shown(dock) is layer


def test_switching_method_keeps_the_marks_and_one_method_follows_them(viewer):
    first = user.started(viewer)
    second = user.dock_named(viewer, "Segment: bpn")
    user.draw(second, [(90, 40, 16, 12, 1)])
    assert (len(viewer.layers), second.session.model.method) == (3, "bpn")
    assert first.classes.table.item(0, 2).text() == "×3"
    user.click(first, first.run_button)
    assert first.session.model.method == "cpn"


def test_without_live_only_run_trains(viewer):
    dock = user.started(viewer)
    dock.live.value, model = False, dock.session.model
    user.draw(dock, [(90, 40, 16, 12, 1)])
    assert dock.session.model is model
    assert "Press Run" in dock.status.text
    viewer.layers[0].data[:, 56:] = 255 - viewer.layers[0].data[:, 56:]
    user.click(dock, dock.run_button)
    expected = nnseg.segment(viewer.layers[0].data, dock.workspace.current.annotations(), "cpn")
    np.testing.assert_array_equal(user.labels(dock), expected)


def test_the_button_goes_to_uncertain_places_in_turn(viewer):
    image = np.zeros((2, 240, 240), np.uint8)
    image[:, :, 120:] = 200
    image[1, 168:216, 24:72] = 100
    layer = viewer.add_image(image, scale=(3, 2, 2), translate=(0, 50, 0), axis_labels="TYX")
    dock = user.dock_named(viewer)
    user.draw(dock, [(10, 10, 20, 20, 1), (200, 10, 20, 20, 2)], plane=(0,))
    user.click(dock, dock.uncertain.button)
    t, y, x = layer.world_to_data((viewer.dims.point[0], *viewer.scene.camera.center[-2:]))
    assert (t, 168 < y < 216, 24 < x < 72) == (1, True, True)
    first = viewer.scene.camera.center
    user.click(dock, dock.uncertain.button)
    assert viewer.scene.camera.center != first


def test_compare_shows_each_supervised_methods_labels(viewer):
    user.started(viewer)
    dock = user.dock_named(viewer, "Compare methods")
    user.click(dock, dock.run_button)
    table = dock.table.frame
    assert list(table.method) == [m for m in EVERY_METHOD if method_named(m).supervised]
    assert table["held out %"].between(0, 100).all()
    assert {"train s", "label s", "disc %"} < set(table)
    dock.table.selectRow(1)
    expected = nnseg.segment(discs()[0], user.rectangles(), table.method[1])
    np.testing.assert_array_equal(user.labels(user.settle(dock)), expected)


def test_names_stay_text(viewer):
    names = ['<b>é, "x"</b>', "=1+1 {class} &"]
    classes = [each._replace(name=name) for each, name in zip(user.CLASSES, names, strict=True)]
    dock = user.started(viewer, annotations=user.rectangles(classes=classes))
    viewer.layers[0].name = "<img src=x>"
    assert all(name in dock.status.text for name in names)
    assert [dock.classes.table.item(at, 1).text() for at in (0, 1)] == names
    for label in dock.native.findChildren(QLabel):
        assert "<" not in label.toolTip()
        assert "<" not in label.text() or label.textFormat().name == "PlainText"


@pytest.mark.parametrize("output", ["probabilities", "mosaic"])
def test_the_slider_names_the_class_in_view(viewer, output):
    dock = user.started(viewer)
    dock.outputs[output].value = True
    user.settle(dock)
    assert viewer.dims.axis_labels[0] == user.CLASSES[viewer.dims.current_step[0]].name
    for at in (0, 1):
        viewer.dims.set_current_step(0, at)
        assert viewer.dims.axis_labels[0] == user.CLASSES[at].name
    dock.workspace.document.put_class(user.CLASSES[1]._replace(name="cell"))
    user.settle(dock)
    assert viewer.dims.axis_labels[0] == "cell"
