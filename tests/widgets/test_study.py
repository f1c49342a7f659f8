"""The Study dock."""

import errno
import os
import subprocess
import sys

import numpy as np
import pytest
import tifffile
from qtpy.QtCore import QMimeData, QPoint, QPointF, Qt, QUrl
from qtpy.QtGui import QDragEnterEvent, QDropEvent
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication

import napari_nnseg as nnseg
from napari_nnseg.pipeline.live import controller as live
from tests.study.sections import CORRECTION, IMAGES, MARKS, SWAPPED, make_study, write_images
from tests.widgets import driving as user

CONTROL = Qt.KeyboardModifier.ControlModifier


@pytest.fixture
def study(tmp_path):
    """Another window on the study that the dock shows."""
    return make_study(tmp_path)


@pytest.fixture
def dock(viewer, study):
    dock = user.dock_named(viewer, "Study")
    dock.ranking.value = False
    dock.open(study.path)
    return user.settle(dock)


def surveyed(dock):
    survey = dock.review.survey
    user.until(lambda: not (survey.busy or survey.approving))
    return user.settle(dock)


def listed(dock):
    model = dock.list.model()
    return [model.index(at).data() for at in range(model.rowCount())]


def drop(dock, path):
    data, how = QMimeData(), (Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier)
    data.setUrls([QUrl.fromLocalFile(str(path))])
    copy = Qt.DropAction.CopyAction
    QApplication.sendEvent(dock.native, QDragEnterEvent(QPoint(9, 9), copy, data, *how))
    QApplication.sendEvent(dock.native, QDropEvent(QPointF(9, 9), copy, data, *how))
    user.settle(dock)


def test_from_a_dropped_folder_to_the_table_with_one_key_for_each_image(viewer, tmp_path, answer):
    dock, folder = user.dock_named(viewer, "Study"), write_images(tmp_path / "images")
    dock.ranking.value = False
    canvas = user.on_screen(viewer, dock)
    drop(dock, folder)
    dock.method.value = "cpn"
    QTest.keyClick(canvas, "y")
    assert "not on show" in dock.status.text
    user.draw(dock)
    study = nnseg.Study(folder / "nnseg study")
    assert [each.class_id for each in study.marks("a.tif").shapes] == [1, 1, 2, 2]

    QTest.keyClick(canvas, "n")
    user.settle(dock)
    assert [each.name for each in viewer.layers] == ["b.tif", "b.tif labels", "b.tif training"]
    assert viewer.layers.selection.active.mode == "add_rectangle"
    np.testing.assert_array_equal(user.labels(dock), study.labels("b.tif"))
    share = f"class 2 {np.mean(study.labels('c.tif') == 2):.0%}"
    assert share in listed(surveyed(dock))[2] and "marked" in listed(dock)[0]
    assert len(dock.review.survey.pictures) == 3 and dock.lead.text().startswith("Mark ")

    for following in ("c.tif", "a.tif", "a.tif"):
        QTest.keyClick(canvas, "y")
        assert user.settle(dock).review.name == following
    assert "3 of 3 approved" in surveyed(dock).heading.text()
    (tmp_path / "own.csv").write_text("image,group\na,x\nb,y\nc,y\n")
    drop(dock, tmp_path / "own.csv")
    for what, name in (("table", "dock.csv"), ("report", "report.html")):
        answer("file_to_save", tmp_path / name)
        user.click(dock, dock.buttons[what])
    nnseg.write_table(study.table(), tmp_path / "python.csv")
    assert (tmp_path / "dock.csv").read_bytes() == (tmp_path / "python.csv").read_bytes()
    assert "group: y" in (tmp_path / "report.html").read_text("utf-8")

    dock.close_study()
    assert not viewer.layers
    drop(dock, folder)
    assert dock.study.approved() == list(IMAGES)


def test_painting_is_a_correction_that_outlasts_training_and_is_undone(viewer, dock, study):
    canvas = user.on_screen(viewer, dock)
    dock.go_to("b.tif")
    result, before = user.shown(user.settle(dock)), user.labels(dock).copy()
    QTest.keyClick(canvas, "c")
    QTest.keyClick(canvas, "2")
    user.drag(canvas, *(user.screen_point(viewer, result, at) for at in ((24, 3), (24, 28))))
    user.settle(dock)
    np.testing.assert_array_equal(study.labels("b.tif"), user.labels(dock))
    assert (before[24, 5], before[24, 25]) == (1, 2)

    dock.study.mark("a.tif", SWAPPED)
    # The part of the stroke that changed nothing at first holds too.
    assert user.labels(user.settle(dock))[[24, 24, 35], [5, 25, 28]].tolist() == [2, 2, 1]
    np.testing.assert_array_equal(study.labels("b.tif"), user.labels(dock))
    for name in ("a.tif", "b.tif"):
        QTest.keyClick(canvas, "z", CONTROL)
        assert user.settle(dock).review.name == name
    np.testing.assert_array_equal(user.labels(dock), before)
    np.testing.assert_array_equal(study.labels("b.tif"), before)


def test_an_approved_image_shows_its_frozen_labels_until_it_is_reopened(dock, study):
    before = user.labels(dock).copy()
    dock.approve()
    dock.study.mark("a.tif", SWAPPED)
    surveyed(dock).go_to("a.tif")
    assert "frozen" in user.settle(dock).status.text
    user.shown(dock).paint((90, 5), 2)
    assert "Reopen it first" in user.settle(dock).status.text
    np.testing.assert_array_equal(user.labels(dock), before)
    user.click(dock, dock.buttons["reopen"])
    assert np.mean(user.labels(dock) != before) > 0.9


QUITTER = """
import sys, threading, time, napari
from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QApplication
from napari_nnseg.study.results import Results
from tests.widgets import driving as user

viewer, quitting, freeze = napari.Viewer(), threading.Event(), Results.freeze
Results.freeze = lambda *arguments: quitting.wait(60) and freeze(*arguments)
QApplication.instance().aboutToQuit.connect(quitting.set)
dock = user.dock_named(viewer, "Study")
dock.ranking.value = False
dock.open(sys.argv[1])
for _ in range(2):
    user.settle(dock).approve()
assert len(dock.review.survey.approving) == 2
if sys.argv[2] == "closed":
    dock.close_study()
QTimer.singleShot(0, lambda: dock.native.window().close(quit_app=True))
napari.run()
"""


@pytest.mark.parametrize("state", ["open", "closed"])
def test_approvals_that_are_under_way_when_napari_quits_are_recorded(study, state, pytestconfig):
    command = [sys.executable, "-c", QUITTER, study.path, state]
    subprocess.run(command, check=True, cwd=pytestconfig.rootpath, env=os.environ, timeout=240)
    assert nnseg.Study(study.path).approved() == ["a.tif", "b.tif"]


def test_every_methods_dock_works_on_the_study(viewer, dock, study):
    dock.step(1)
    method = user.dock_named(viewer, "Segment: bpn")
    method.update(window=3, downsample=1.0, seed=2)
    user.draw(method)
    assert (study.model().method, study.marked()) == ("bpn", ["a.tif", "b.tif"])
    assert "on images left out" in method.status.text and "Unfamiliar" in method.status.text
    np.testing.assert_array_equal(user.labels(method), study.labels("b.tif"))


def test_another_windows_edits_appear_and_are_not_overwritten(dock, study):
    study.mark("a.tif", [*MARKS.shapes, nnseg.Shape.rectangle(0, 80, 5, 5, 1)])
    dock.shapes.value.add_rectangles(user.corners(90, 40, 16, 12))
    study.refresh()
    assert len(study.marks("a.tif").shapes) == dock.shapes.value.nshapes == 6
    study.correct("a.tif", CORRECTION)
    user.until(lambda: user.labels(dock)[90, 5] == 2)


def test_deleting_layers_deletes_nothing(viewer, dock, study):
    viewer.layers.remove(dock.shapes.value)
    assert user.settle(dock).shapes.value.nshapes == 4
    viewer.layers.clear()
    user.settle(dock)
    assert len(nnseg.Study(study.path).marks("a.tif").shapes) == 4
    assert not viewer.layers


def test_a_full_disk_is_said_and_the_marks_stay_in_view_until_they_are_saved(dock, monkeypatch):
    def fsync(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fsync)
        user.draw(dock, [(90, 40, 16, 12, 1)])
        assert "No space left" in dock.status.text
        user.click(dock, dock.buttons["next"])
        assert (dock.review.name, dock.shapes.value.nshapes) == ("a.tif", 5)
    user.click(dock, dock.buttons["next"])
    assert len(nnseg.Study(dock.study.path).marks("a.tif").shapes) == 5


def test_a_missing_image_is_named_and_dropping_its_folder_finds_it(dock, study, tmp_path):
    (tmp_path / "archive").mkdir()
    study.file("b.tif").rename(tmp_path / "archive" / "b.tif")
    user.click(dock, dock.buttons["next"])
    assert "b.tif is missing" in dock.status.text
    drop(dock, tmp_path / "archive")
    user.until(lambda: dock.review.layers)
    assert dock.study.images == list(IMAGES) and user.labels(user.settle(dock)).all()


def test_regions_and_the_pixel_size_are_saved_with_the_image(viewer, dock, study):
    dock.regions.value = "New layer of regions"
    dock.regions.value.add_rectangles(user.corners(0, 0, 10, 20))
    user.settle(dock)
    viewer.layers["a.tif"].units = ("um", "um")
    viewer.layers["a.tif"].scale = (0.5, 0.5)
    for by in (1, -1):
        user.settle(dock).step(by)
    assert viewer.layers["a.tif regions"].nshapes == 1
    assert study.table().query("image == 'a.tif'").area_um2.sum() == 50
    assert [s.geometry.bounds for s in study.marks("a.tif").shapes] == [
        s.geometry.bounds for s in MARKS.shapes
    ]


def test_a_file_of_regions_opened_on_an_unmarked_image_teaches_nothing(viewer, dock, tmp_path):
    dock.step(1)
    tumour = nnseg.Annotations(MARKS.shapes[:1], [nnseg.LabelClass(1, "Tumor", "#ff0000")])
    nnseg.write_annotations(tmp_path / "parts.geojson", tumour)
    (layer,) = viewer.open(tmp_path / "parts.geojson", plugin="napari-nnseg")
    user.settle(dock).regions.value = layer
    assert (dock.study.marked(), dock.study.regions("b.tif").classes) == (["a.tif"], tumour.classes)


def test_typed_axes_are_saved_with_the_image(viewer, tmp_path):
    tifffile.imwrite(
        tmp_path / "film.tif", np.stack([*IMAGES.values()] * 2), metadata={"axes": "ZYX"}
    )
    dock = user.dock_named(viewer, "Study")
    drop(dock, tmp_path)
    dock.update(method="cpn", axes="TYX")
    user.draw(dock, plane=(2,))
    study = nnseg.Study(dock.study.path)
    assert (study.image("film.tif").axes, study.marks("film.tif").shapes[0].plane) == (
        "TYX",
        {"T": 2},
    )
    np.testing.assert_array_equal(user.labels(dock), study.labels("film.tif"))


def test_a_preview_is_corrected_with_shapes(dock, study, monkeypatch):
    monkeypatch.setattr(live, "WHOLE_VALUES", 1000)
    dock.step(1)
    user.draw(dock, [(0, 88, 10, 8, 2)])
    dock.shapes.value.selected_data = {0}
    user.click(dock, dock.buttons["shapes"])
    assert "preview" in user.shown(dock).name and user.labels(dock)[90, 5] == 2
    np.testing.assert_array_equal(user.labels(dock), study.labels("b.tif"))
    assert study.marked() == ["a.tif"]


def test_unsaved_work_is_offered_back_and_one_click_makes_it_a_study(viewer, tmp_path):
    file = write_images(tmp_path / "images") / "a.tif"
    viewer.open(file, plugin="napari-nnseg")
    dock = user.dock_named(viewer)
    user.draw(dock)
    user.shown(dock).paint((90, 5), 2)
    expected = user.labels(user.settle(dock)).copy()
    assert dock.recovery.native.isHidden()
    viewer.layers.clear()
    QTest.qWait(50)
    viewer.open(file, plugin="napari-nnseg")
    assert "4 marks and corrections" in user.settle(dock).recovery.label.text()
    user.click(dock, dock.recovery.restore)
    np.testing.assert_array_equal(user.labels(dock), expected)
    user.click(dock, dock.files.buttons["make_study"])
    study = nnseg.Study(file.parent / "nnseg study")
    assert study.file("a.tif") == file
    np.testing.assert_array_equal(study.labels("a.tif"), expected)
    np.testing.assert_array_equal(user.labels(user.settle(dock)), expected)
    assert [each.name for each in viewer.layers] == ["a.tif", "a.tif labels", "a.tif training"]


def test_undo_takes_back_an_approval_and_goes_to_its_image(viewer, dock, study):
    canvas = user.on_screen(viewer, dock)
    QTest.keyClick(canvas, "y")
    assert (surveyed(dock).review.name, study.approved()) == ("b.tif", ["a.tif"])
    QTest.keyClick(canvas, "z", CONTROL)
    assert (user.settle(dock).review.name, study.approved()) == ("a.tif", [])
    QTest.keyClick(canvas, "c")
    QTest.keyClick(canvas, "o")
    assert (user.shown(dock).mode, user.shown(dock).contour) == ("paint", 2)
