"""Saving, opening, measuring and batches."""

import imageio.v3 as iio
import numpy as np
import pandas as pd
import pytest
import tifffile
from qtpy.QtCore import Qt

import napari_nnseg as nnseg
from napari_nnseg import read_labels
from napari_nnseg.data.image import as_image
from napari_nnseg.data.marks import Marks
from napari_nnseg.data.windows import Tile, whole
from napari_nnseg.io.images import opening as images
from napari_nnseg.io.results.exports import write_result
from napari_nnseg.notebook.edits import Edits
from napari_nnseg.pipeline.live import controller as live
from napari_nnseg.study.document import Document
from napari_nnseg.widgets.demo import open_dock
from napari_nnseg.widgets.panels.inputs import NEW_STROKES
from tests.scenes import discs
from tests.widgets import driving as user

IMAGE = discs()[0]


@pytest.fixture
def press(answer):
    def press(dock, name, path):
        answer("file_to_save", path)
        answer("files_to_open", [path])
        answer("folder", path)
        user.click(dock, dock.files.buttons[name])

    return press


def test_a_loaded_model_keeps_its_own_settings(viewer, press, tmp_path):
    dock = user.started(viewer)
    dock.controls.widgets["window"].value = 15
    expected, path = user.labels(user.settle(dock)), tmp_path / "a & b.nnseg"
    press(dock, "save_model", path)
    np.testing.assert_array_equal(nnseg.load(path).predict(IMAGE), expected)
    press(dock, "open_model", path)
    dock.controls.widgets["window"].value = 1
    user.draw(dock, [(90, 40, 16, 12, 2)])
    np.testing.assert_array_equal(user.labels(dock), expected)
    user.click(dock, dock.unload)
    assert dock.session.model.options["window"] == 1
    path.write_bytes(path.read_bytes()[:100])
    press(dock, "open_model", path)
    assert (dock.status.failed, dock.workspace.document.setup.model) == (True, None)


def test_marks_are_saved_and_reopened_beside_the_present_ones(viewer, press, tmp_path):
    viewer.add_image(np.stack([IMAGE] * 5), scale=(2, 0.5, 0.5), translate=(0, 30, 40))
    dock = user.dock_named(viewer)
    user.draw(dock, plane=(3,))
    dock.classes.table.item(1, 1).setText("é, <b>")
    first, before = dock.workspace.marks, user.labels(user.settle(dock))
    classes = dock.workspace.document.classes
    press(dock, "save_marks", tmp_path / "button.geojson")
    first.layer.save(str(tmp_path / "menu.geojson"), plugin="napari-nnseg")
    assert (tmp_path / "menu.geojson").read_bytes() == (tmp_path / "button.geojson").read_bytes()
    assert nnseg.read_annotations(tmp_path / "menu.geojson").shapes[0].geometry.bounds == (
        2,
        2,
        14,
        9,
    )

    for way in (
        lambda path: press(dock, "open_marks", path),
        lambda path: viewer.open(path, plugin="napari-nnseg"),
    ):
        dock.workspace.new_marks()
        previous = dock.workspace.marks
        way(tmp_path / "menu.geojson")
        assert user.settle(dock).workspace.marks is not previous
        assert dock.workspace.document.classes == classes
        assert first.layer in viewer.layers
        np.testing.assert_array_equal(user.labels(dock), before)


def test_a_users_own_layer_is_saved_in_the_images_pixels(viewer, tmp_path):
    viewer.add_image(IMAGE, scale=(2, 2))
    layer = viewer.add_shapes([2 * user.corners(2, 3, 10, 10)], features={"class": ["gland"]})
    layer.save(str(tmp_path / "own.geojson"), plugin="napari-nnseg")
    saved = nnseg.read_annotations(tmp_path / "own.geojson")
    assert (saved.shapes[0].geometry.bounds, saved.classes[0].name) == ((2, 3, 12, 13), "gland")


def test_strokes_are_saved_and_reopened(viewer, press, tmp_path):
    dock = user.started(viewer)
    dock.inputs.marks.value = NEW_STROKES
    strokes = dock.workspace.marks.layer
    strokes.paint((46, 56), 1)
    strokes.paint((24, 28), 2)
    press(user.settle(dock), "save_marks", tmp_path / "strokes.geojson")
    press(dock, "open_marks", tmp_path / "strokes.geojson")
    assert dock.workspace.marks.layer is not strokes
    np.testing.assert_array_equal(dock.workspace.marks.layer.data, strokes.data)
    assert dock.workspace.document.classes == user.CLASSES


@pytest.mark.parametrize("lazy", [False, True])
def test_the_reader_keeps_axes_channels_and_pixel_size(viewer, tmp_path, monkeypatch, lazy):
    monkeypatch.setattr(images, "_READ_WHOLE_BYTES", 0 if lazy else 2**30)
    stack = np.array([[IMAGE * np.uint16(9), IMAGE[::-1] + z] for z in range(3)], np.uint16)
    sizes = {"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5, "PhysicalSizeZ": 2}
    metadata = {"axes": "ZCYX", "Channel": {"Name": ["DAPI", "GFP"]}, **sizes}
    tifffile.imwrite(path := tmp_path / "stack é.ome.tif", stack, metadata=metadata)
    layers = viewer.open(path, plugin="napari-nnseg")
    assert [each.name.split()[-1] for each in layers] == ["DAPI", "GFP"]
    assert isinstance(layers[0].data, np.ndarray) != lazy
    dock = user.dock_named(viewer)
    user.draw(dock, plane=(1,))
    assert dock.workspace.current.source.image().spacing == {"Z": 2, "Y": 0.5, "X": 0.5}
    expected = nnseg.segment(nnseg.read_image(path), user.rectangles(Z=1), "cpn")
    np.testing.assert_array_equal(user.labels(dock), expected)


def test_all_of_a_previewed_result_is_exported(viewer, press, tmp_path, monkeypatch):
    monkeypatch.setattr(live, "WHOLE_VALUES", 1000)
    image = discs((700, 700))[0]
    dock = user.started(viewer, image=image)
    viewer.scene.camera.center, viewer.scene.camera.zoom = (50, 50), 50
    user.click(dock, dock.run_button)
    assert not user.labels(dock).all()
    press(dock, "save_result", tmp_path / "labels.ome.tif")
    expected = nnseg.segment(image, user.rectangles(), "cpn")
    np.testing.assert_array_equal(read_labels(tmp_path / "labels.ome.tif").array(), expected)


def test_the_simplified_image_is_saved_with_its_size(viewer, press, tmp_path):
    dock = user.settle(open_dock(viewer, discs(channels=3)[0], None, "svd"))
    dock.outputs["simplified"].value = True
    user.settle(dock)
    dock.files.result.value = dock.workspace.current.overlays["simplified"]
    press(dock, "save_result", path := tmp_path / "simple.png")
    np.testing.assert_array_equal(iio.imread(path), user.shown(dock, "simplified").data)
    assert f"{path.stat().st_size:,} bytes; the original" in dock.status.text


def test_learning_from_a_folder_of_tiles(viewer, press, tmp_path):
    rng = np.random.default_rng(0)
    for name, level in (("dark", 70), ("light", 170)):
        (tmp_path / name).mkdir()
        for at in range(3):
            tile = rng.normal(level, 10, (24, 24)).astype(np.uint8)
            iio.imwrite(tmp_path / name / f"{at}.png", tile)
    viewer.add_image(IMAGE)
    dock = user.dock_named(viewer, "Segment: trace")
    press(dock, "learn_tiles", tmp_path / "dark")
    assert "folder of tiles for each" in dock.status.text
    press(dock, "learn_tiles", tmp_path)
    assert [each.name for each in dock.session.model.classes] == ["dark", "light"]
    assert user.labels(dock).all()
    assert len(dock.report.table.frame)


def test_tables_include_corrections_and_leave_out_ignored_classes(viewer, answer, tmp_path):
    viewer.add_image(IMAGE, scale=(0.5, 0.5), units="um")
    method = user.dock_named(viewer)
    user.draw(method)
    method.classes.table.item(0, 3).setCheckState(Qt.CheckState.Checked)
    layer = user.shown(user.settle(method))
    layer.brush_size = 3
    layer.paint((90, 5), 2)
    dock = user.dock_named(viewer, "Measure")
    user.click(dock, dock.areas)
    discs_row = dock.table.frame.iloc[1]
    assert (discs_row.area_um2, discs_row.share) == (np.sum(layer.data == 2) / 4, 1)
    dock.ignored.item(0).setCheckState(Qt.CheckState.Unchecked)
    user.click(dock, dock.areas)
    assert dock.table.frame.share[1] == np.mean(layer.data == 2)
    dock.ignored.item(0).setCheckState(Qt.CheckState.Checked)
    user.click(dock, dock.objects)
    assert len(dock.table.frame) == 5
    dock.table.clicked.emit(dock.table.model().index(4, 0))
    np.testing.assert_allclose(viewer.scene.camera.center[-2:], (45, 2.5))

    user.click(method, method.run_button)
    assert dock.result.value is layer is user.shown(method)
    dock.regions.value = viewer.add_shapes(
        [user.corners(0, 84, 10, 12)], scale=(0.5, 0.5), units="um"
    )
    user.click(dock, dock.areas)
    assert dock.table.frame.pixels[1] == np.sum(layer.data[84:, :10] == 2) > 0
    dock.settings.min_size.value = 20
    user.click(dock, dock.objects)
    answer("file_to_save", tmp_path / "objects.csv")
    user.click(dock, dock.save)
    assert len(pd.read_csv(tmp_path / "objects.csv")) == 4


def test_a_batch_goes_past_a_bad_file_and_skips_what_is_done(viewer, tmp_path):
    (inputs := tmp_path / "in").mkdir()
    for name in "ab":
        iio.imwrite(inputs / f"{name}.png", IMAGE)
    (inputs / "bad.png").write_text("no image")
    expected = user.labels(user.started(viewer))
    dock = user.dock_named(viewer, "Batch")
    dock.images.value, dock.folder.value = str(inputs), str(tmp_path / "out")
    user.click(dock, dock.run_button)
    assert "2 labelled, 0 skipped, 1 failed.\nbad.png" in dock.status.text
    written = next((tmp_path / "out").glob("a*.tif"))
    np.testing.assert_array_equal(read_labels(written).array(), expected)
    user.click(dock, dock.run_button)
    assert "0 labelled, 2 skipped" in dock.status.text
    assert len(dock.table.frame)


@pytest.mark.parametrize("suffix", [".tif", ".ome.tif", ".ome.zarr"])
def test_saved_labels_reopen_on_their_image_and_can_be_measured(viewer, tmp_path, suffix):
    prediction = nnseg.train(IMAGE, user.rectangles(), "cpn").on(IMAGE)
    write_result(prediction.result(), path := tmp_path / f"labels{suffix}")
    viewer.add_image(IMAGE, scale=(2, 2), translate=(9, 9), units="um")
    (layer,) = viewer.open(path, plugin="napari-nnseg")
    np.testing.assert_array_equal(layer.data, expected := prediction.array())
    assert layer.data_to_world((1, 1)) == (11, 11)
    dock = user.dock_named(viewer, "Measure")
    user.click(dock, dock.areas)
    assert list(dock.table.frame["class"]) == ["ground", "disc"]
    assert dock.table.frame.area_um2[1] == 4 * np.sum(expected == 2)
    dock.result.value = viewer.add_labels(
        discs()[2] - 1, scale=(2, 2), translate=(9, 9), units="um"
    )
    user.click(dock, dock.objects)
    assert len(dock.table.frame) == 4


def test_marks_that_are_opened_after_another_image_go_on_that_image(viewer, tmp_path):
    dock = user.started(viewer)
    first, other = dock.workspace.current, 255 - discs()[0]
    drawn = first.annotations()
    tifffile.imwrite(tmp_path / "next.tif", other)
    nnseg.write_annotations(tmp_path / "next.geojson", user.rectangles(user.BOXES[1:3]))
    (layer,) = viewer.open(tmp_path / "next.tif", plugin="napari-nnseg")
    assert user.settle(dock).workspace.current.source.layer is layer
    viewer.open(tmp_path / "next.geojson", plugin="napari-nnseg")
    dock.all_images.value = False
    expected = nnseg.segment(other, user.rectangles(user.BOXES[1:3]), "cpn")
    np.testing.assert_array_equal(user.labels(user.settle(dock)), expected)
    assert first.annotations().shapes == drawn.shapes
    viewer.add_image(other, name="from the console")
    assert user.settle(dock).workspace.current.source.layer is layer


def test_marks_go_from_the_notebook_to_napari_and_back(viewer, tmp_path, answer):
    image = discs()[0]
    document, source = Document(), as_image(image)
    document.attach("a", lambda: source)
    document.mark("a", user.rectangles())
    edits = Edits(document, "a")
    edits.put_class(7, name="<b>é, =*", colour="#123456")
    edits.put_class(300, name="empty")
    points = [(10.5, 70.5), (20.5, 75.5), (30.5, 70.5)]
    edits.add_stroke(points, 5, key="line", class_id=7, plane=())
    edits.add_stroke([(22.5, 74.5)], 8, key="dab", class_id=2, plane=())
    nnseg.write_annotations(tmp_path / "there.geojson", document.marks("a"))
    dock = user.settle(open_dock(viewer, image, method="cpn"))
    answer("files_to_open", [tmp_path / "there.geojson"])
    user.click(dock, dock.files.buttons["open_marks"])
    expected = nnseg.segment(image, document.marks("a"), "cpn")
    np.testing.assert_array_equal(user.labels(dock), expected)
    answer("file_to_save", tmp_path / "back.geojson")
    user.click(dock, dock.files.buttons["save_marks"])
    back = nnseg.read_annotations(tmp_path / "back.geojson")
    assert back.classes == document.marks("a").classes
    everything = Tile((), whole(image.shape))
    marked = (Marks(a, as_image(image), image.shape) for a in (back, document.marks("a")))
    np.testing.assert_array_equal(*(each.ids(everything) for each in marked))
