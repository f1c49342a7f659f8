import numpy as np
import pandas as pd
import pytest
import roifile
from qtpy.QtCore import QPoint, Qt
from qtpy.QtTest import QTest

import napari_nnseg as nnseg
from napari_nnseg.pipeline.live import controller
from napari_nnseg.widgets.panels.class_list import OBJECTS
from tests.nuclei import BRIGHT, CENTRES, MARKS, OUTLINES, field
from tests.widgets.driving import (
    click,
    dock_named,
    mouse,
    on_screen,
    screen_point,
    settle,
    shown,
    started,
    until,
)


def tick(dock, row=1):
    dock.classes.table.cellClicked.emit(row, OBJECTS)
    settle(dock)


def ids(dock):
    return np.asarray(shown(settle(dock), "objects").data)


@pytest.fixture
def docks(viewer):
    method = started(viewer, "bpn", field(), MARKS)
    tick(method)
    return method, dock_named(viewer, "Objects")


def gesture(viewer, canvas, dock, tool, *pixels):
    click(dock, dock.tools[tool])
    points = [screen_point(viewer, viewer.layers[0], pixel) for pixel in pixels]
    mouse(canvas, "press", points[0])
    for point in points[1:]:
        mouse(canvas, "move", point)
    mouse(canvas, "release", points[-1])
    settle(dock)
    assert not dock.status.failed, dock.status.text


def test_a_tick_gives_the_objects_of_a_script(docks):
    method, dock = docks
    expected = nnseg.train(field(), MARKS, "bpn", objects=2)
    np.testing.assert_array_equal(ids(dock), expected.predict(field(), output="objects"))
    pd.testing.assert_frame_equal(dock.table.frame, nnseg.measure_objects(expected.on(field())))
    assert dock.total.text() == "24 objects." and "24 objects." in method.status.text
    fitted = dock.session.model.fitted
    dock.splitting.value = 0
    assert ids(dock).max() == 12 and dock.session.model.fitted is fitted
    tick(method)
    assert "objects" not in dock.workspace.current.overlays and shown(dock).visible
    assert dock.table.frame.empty


def test_fixes_with_the_mouse_are_undone_and_outlast_training(viewer, docks):
    _, dock = docks
    canvas, (a, b, c) = on_screen(viewer, dock), map(tuple, CENTRES[:3])
    gesture(viewer, canvas, dock, "merge", a, b)
    assert ids(dock)[a] == ids(dock)[b]
    gesture(viewer, canvas, dock, "split", (c[0] - 13, c[1]), (c[0] + 13, c[1]))
    assert ids(dock)[c[0], c[1] - 4] != ids(dock)[c[0], c[1] + 4]
    gesture(viewer, canvas, dock, "add", (146, 180), (146, 192), (157, 192), (157, 180))
    gesture(viewer, canvas, dock, "delete", a)
    assert ids(dock)[151, 186] and not ids(dock)[b] and len(dock.table.frame) == 24
    dock.workspace.document.configure(seed=1)
    assert not ids(dock)[b]
    dock.workspace.document.undo()
    assert ids(dock)[b] and len(dock.table.frame) == 25
    gesture(viewer, canvas, dock, "find", tuple(CENTRES[9]))
    assert dock.table.currentIndex().row() + 1 == ids(dock)[tuple(CENTRES[9])]


def test_kinds_from_clicks_or_the_histogram_are_in_the_model(viewer, docks):
    _, dock = docks
    canvas = on_screen(viewer, dock)
    for name, which in (("bright", BRIGHT), ("dim", ~BRIGHT)):
        dock.kind.value = name
        for centre in CENTRES[which][:2]:
            gesture(viewer, canvas, dock, "example", tuple(centre))
    until(lambda: settle(dock).total.text() == "24 objects: 8 bright, 16 dim.")
    assert dock.session.model.objects.kinds.names == ("bright", "dim")
    colours = shown(dock, "objects").colormap.map(ids(dock)[tuple(CENTRES.T)])
    assert len(np.unique(colours[BRIGHT], axis=0)) == 1 and len(np.unique(colours, axis=0)) == 2
    click(dock, dock.kinds.clear)
    assert dock.total.text() == "24 objects."
    histogram = dock.kinds.histogram
    QTest.mouseClick(histogram, Qt.MouseButton.LeftButton, pos=QPoint(histogram.width() // 2, 9))
    assert settle(dock).total.text() == "24 objects: 16 negative, 8 positive."


def test_a_row_outlines_its_object_and_files_are_saved(viewer, docks, answer, tmp_path):
    _, dock = docks
    dock.table.clicked.emit(dock.table.model().index(5, 0))
    row = dock.table.frame.iloc[5]
    (outline,) = viewer.layers["chosen object"].data
    np.testing.assert_allclose((outline.min(0) + outline.max(0)) / 2, [row.y, row.x], atol=1.5)
    for name in ("a.csv", "a.zip"):
        answer("file_to_save", tmp_path / name)
        click(dock, dock.save)
    assert len(pd.read_csv(tmp_path / "a.csv")) == len(roifile.roiread(tmp_path / "a.zip")) == 24


def test_cells_accepts_a_found_object_as_an_outline(viewer):
    method = started(viewer, "cells", field(), OUTLINES)
    dock = dock_named(viewer, "Objects")
    gesture(viewer, on_screen(viewer, dock), dock, "accept", tuple(CENTRES[2]))
    assert dock.session.model.fitted.n_outlines == 7 and ids(dock).max() == 24
    assert len(method.workspace.marks.layer.data) == len(OUTLINES.shapes) + 1


def test_a_slide_shows_a_preview_and_is_measured_on_request(viewer, monkeypatch):
    monkeypatch.setattr(controller, "WHOLE_VALUES", 100)
    tick(started(viewer, "bpn", field(), MARKS))
    dock = dock_named(viewer, "Objects")
    assert len(np.unique(ids(dock)[tuple(CENTRES.T)])) == 24 and dock.table.frame.empty
    click(dock, dock.measure)
    assert dock.total.text() == "24 objects."
