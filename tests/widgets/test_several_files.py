"""Marks, regions, tables and batches that must stay with the right image."""

from pathlib import Path

import imageio.v3 as iio
import numpy as np
import pandas as pd
import pytest
import shapely
import tifffile
from qtpy.QtCore import Qt
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QFileDialog

import napari_nnseg as nnseg
from napari_nnseg import Annotations, LabelClass, Shape
from napari_nnseg.cli import main
from tests.scenes import discs
from tests.study.sections import IMAGES, write_images
from tests.widgets import driving as user

IMAGE = discs()[0]
TWO_PARTS = shapely.box(0, 0, 50, 48) | shapely.box(60, 50, 112, 96)
REGIONS = Annotations(
    [Shape(TWO_PARTS, 1), Shape.rectangle(56, 0, 56, 48, 2)],
    [LabelClass(1, "Tumor", "#ff0000"), LabelClass(2, "Stroma", "#00ff00")],
)


def opened(viewer, *paths):
    return viewer.open(list(map(str, paths)), plugin="napari-nnseg")


@pytest.mark.parametrize("dock_first", [False, True])
def test_images_opened_with_their_saved_marks_each_get_their_own(viewer, tmp_path, dock_first):
    folder, boxes = write_images(tmp_path / "images"), user.BOXES
    marks = [user.rectangles(each) for each in (boxes[:1], boxes[1:3], boxes[2:] + boxes[:1])]
    for name, each in zip(("a", "b.tif", "c marks"), marks, strict=True):
        nnseg.write_annotations(folder / f"{name}.geojson", each)
    dock = user.dock_named(viewer) if dock_first else None
    opened(viewer, *sorted(folder.iterdir()))
    dock = user.settle(dock or user.dock_named(viewer))
    document = dock.workspace.document
    assert [len(document.marks(name).shapes) for name in IMAGES] == [1, 2, 3]
    model = nnseg.train(list(IMAGES.values()), marks, "cpn")
    np.testing.assert_array_equal(user.labels(dock), model.predict(IMAGES["c.tif"]))
    showing = [each for each in viewer.layers if each.visible]
    assert showing == [dock.image.value, user.shown(dock), dock.shapes.value]


def test_opened_regions_leave_the_marks_and_measure_as_in_python(viewer, tmp_path):
    method = user.started(viewer)
    before, marks = user.labels(method), method.shapes.value
    nnseg.write_annotations(tmp_path / "parts.geojson", REGIONS)
    (layer,) = opened(viewer, tmp_path / "parts.geojson")
    assert (user.settle(method).shapes.value, method.workspace.document.classes) == (
        marks,
        user.CLASSES,
    )
    dock = user.dock_named(viewer, "Measure")
    dock.regions.value = layer
    known = {"regions": REGIONS, "classes": user.CLASSES}
    for button, expected in (
        (dock.areas, nnseg.class_areas(before, **known)),
        (dock.objects, nnseg.measure_objects(before, IMAGE, **known)),
    ):
        user.click(dock, button)
        pd.testing.assert_frame_equal(dock.table.frame[expected.columns], expected)
        assert {"Tumor", "Stroma"} <= set(expected.region_name)


def test_a_table_names_its_image_and_is_never_stale(viewer, tmp_path):
    folder = write_images(tmp_path / "images")
    opened(viewer, folder / "a.tif")
    method = user.dock_named(viewer)
    user.draw(method)
    dock = user.dock_named(viewer, "Measure")
    for change in (
        lambda: user.shown(method).paint((90, 5), 2),
        lambda: user.draw(method, [(90, 40, 16, 12, 2)]),
        lambda: opened(viewer, folder / "b.tif"),
    ):
        user.click(dock, dock.areas)
        assert set(dock.table.frame.image) == {"a.tif"} and "unfamiliar" in dock.table.frame
        change()
        user.settle(method)
        assert dock.table.frame.empty
    user.click(dock, dock.save)
    assert "no table" in dock.status.text


def test_a_new_scale_counts_in_tables_and_files_with_live_off(viewer, tmp_path, answer):
    layer = viewer.add_image(IMAGE, scale=(1, 1), units="um")
    method = user.dock_named(viewer)
    user.draw(method)
    user.shown(method).paint((90, 5), 2)
    method.live.value, layer.scale = False, (0.5, 0.5)
    dock = user.dock_named(viewer, "Measure")
    user.click(dock, dock.areas)
    assert dock.table.frame.area_um2.sum() == IMAGE.size / 4
    answer("file_to_save", tmp_path / "labels.tif")
    user.click(method, method.files.buttons["save_result"])
    saved = nnseg.read_labels(tmp_path / "labels.tif")
    assert (saved.spacing["X"], saved.array()[90, 5]) == (0.5, 2)


def test_a_correction_counts_in_a_batch_and_in_the_next(viewer, tmp_path):
    folder = write_images(tmp_path / "images")
    opened(viewer, folder / "a.tif")
    method = user.dock_named(viewer)
    user.draw(method)
    dock = user.dock_named(viewer, "Batch")
    dock.update(images=f'"{folder}"', folder=str(tmp_path / "out"))  # As Explorer copies a path.
    for at in ((90, 5), (48, 100)):
        user.shown(method).paint(at, 2)
        user.click(dock, dock.run_button)
        assert not dock.status.failed, dock.status.text
        counted = dock.table.frame.query("file == 'a.tif'").pixels.tolist()
        assert counted == np.bincount(user.labels(method).ravel())[1:].tolist()


@pytest.mark.parametrize("frames", [3, 6])
def test_marks_on_a_frame_never_fall_to_the_first(viewer, tmp_path, answer, frames):
    nnseg.write_annotations(file := tmp_path / "film.geojson", user.rectangles(T=2))
    viewer.add_image(np.stack([IMAGE] * frames))
    dock = user.dock_named(viewer)
    answer("files_to_open", [file])
    user.click(dock, dock.files.buttons["open_marks"])
    if frames == 3:  # So few are taken for channels.
        assert "lie along T" in dock.status.text and not dock.workspace.document.marked()
        dock.axes.value = "TYX"
        user.click(dock, dock.files.buttons["open_marks"])
    assert {vertices[0, 0] for vertices in dock.shapes.value.data} == {2}


def test_a_model_from_a_dock_knows_the_files_channels_and_can_choose_among_them(viewer, tmp_path):
    stains = {"DAPI": IMAGE, "GFP": IMAGE[::-1, ::-1] // 3}
    for name, order in (("first", ["DAPI", "GFP"]), ("second", ["GFP", "DAPI"])):
        about = {"axes": "CYX", "Channel": {"Name": order}}
        tifffile.imwrite(tmp_path / f"{name}.ome.tif", [stains[n] for n in order], metadata=about)
    opened(viewer, tmp_path / "first.ome.tif")
    dock = user.dock_named(viewer)
    user.draw(dock)
    swapped = nnseg.read_image(tmp_path / "second.ome.tif")
    np.testing.assert_array_equal(dock.session.model.predict(swapped), user.labels(dock))
    dock.channels.value = "DAPI"
    expected = nnseg.segment(IMAGE, user.rectangles(), "cpn")
    np.testing.assert_array_equal(user.labels(user.settle(dock)), expected)
    dock.channels.value = "Cy5"
    assert user.settle(dock).status.failed and "DAPI" in dock.status.text


def test_tiles_are_learned_at_the_chosen_resolution(viewer, tmp_path, answer):
    for name, level in (("dark", 70), ("light", 170)):
        (tmp_path / name).mkdir()
        iio.imwrite(tmp_path / name / "tile.png", np.full((32, 32), level, np.uint8))
    dock = user.started(viewer, image=discs((256, 256))[0])
    dock.downsample.value = 2
    answer("folder", tmp_path)
    user.click(dock, dock.files.buttons["learn_tiles"])
    assert dock.workspace.document.setup.model.preprocessing.downsample == 2


def test_marks_are_saved_beside_their_image_where_train_pairs_them(viewer, tmp_path, monkeypatch):
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda _, __, start, kinds: (start, kinds))
    dock = user.dock_named(viewer)
    for name in ("ko.1_z3", "ko.2_z3"):
        tifffile.imwrite(tmp_path / f"{name}.tif", IMAGE)
        opened(viewer, tmp_path / f"{name}.tif")
        user.draw(user.settle(dock))
        user.click(dock, dock.files.buttons["save_marks"])
        assert Path(tmp_path, f"{name}.geojson").exists()
    assert main(["train", tmp_path, tmp_path, "-m", "cpn", "-o", tmp_path / "m.nnseg"]) == 0


def test_only_what_matters_shows(viewer):
    dock = user.started(viewer, image=discs((300, 300))[0])
    large = dock.image.value
    dock.image.value = viewer.add_image(np.stack([IMAGE] * 6))
    assert not large.visible
    dock.classes.table.item(0, 3).setCheckState(Qt.CheckState.Checked)
    layer = user.shown(user.settle(dock))
    for ndisplay, opacity in ((3, 0), (2, 1)):
        viewer.dims.ndisplay = ndisplay
        assert (layer.get_color(1)[3], layer.get_color(2)[3]) == (opacity, 1)


def test_one_key_steps_through_fill_outlines_and_none(viewer):
    dock = user.started(viewer)
    canvas, layer, seen = user.on_screen(viewer, dock), user.shown(dock), []
    for _ in range(3):
        QTest.keyClick(canvas, "o")
        seen.append((layer.visible, layer.contour > 0))
    assert seen == [(True, True), (False, False), (True, False)]


def test_new_labels_leave_every_row_of_the_layer_list_valid(viewer):
    """Or Qt warns of an "invalid range in dataChanged()" if napari redraws meanwhile."""
    inserted = []
    viewer.layers.events.inserting.connect(lambda e: inserted.append(len(viewer.layers) - e.index))
    dock = user.started(viewer)
    assert inserted == [0, 0, 0] and viewer.layers.index(user.shown(dock)) == 1
