"""Names that Windows refuses or macOS respells, and the files that both leave about."""

import errno
import json
import os
import shutil
import sys
import unicodedata
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tifffile

import napari_nnseg as nnseg
from napari_nnseg.data.image import as_image
from napari_nnseg.io.file_names import portable
from napari_nnseg.io.images.digests import digest
from napari_nnseg.io.images.tile_folders import tiles_by_class
from napari_nnseg.pipeline.model.file import encoded
from napari_nnseg.study.adopting import as_study
from napari_nnseg.study.document import Document
from tests.study.sections import CORRECTION, IMAGES, MARKS, write_images

APPLE_DOUBLE = b"\0\5\x16\7\0\2\0\0Mac OS X\xb0\xff"


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("Müller 肝 [1].tif", "Müller 肝 [1].tif"),
        ('a<>:"/\\|?*\n', "a__________"),
        ("con", "_con"),
        ("AUX .ome.tif", "_AUX .ome.tif"),
        ("com¹.tif", "_com¹.tif"),
        ("control.tif", "control.tif"),
        (".a.", "_a_"),
        ("a ", "a_"),
        ("a\udcffb", "a_b"),
        ("é" * 20 + "_s12.tif", "ééééé~é_s12.tif"),
    ],
)
def test_a_name_is_made_legal_everywhere(name, expected):
    assert portable(name, 22) == expected


def test_a_control_gets_no_devices_name(model, tmp_path):
    tifffile.imwrite(tmp_path / "con_w1.tif", IMAGES["a.tif"])
    nnseg.predict_files(model, tmp_path, tmp_path / "out", file_pattern="_w{channel}")
    names = {each.name for each in (tmp_path / "out").rglob("*con*")}
    assert names == {"_con_labels.tif", "_con.json"}


def test_arrays_are_saved_under_names_that_windows_tells_apart(tmp_path):
    document = Document()
    for name, image in zip(["nul", "GFP: 1", "gfp: 1"], IMAGES.values(), strict=True):
        document.attach(name, lambda image=image: as_image(image))
    study, _ = as_study(document, tmp_path / "study")
    assert study.images == ["_nul.tif", "GFP_ 1.tif", "gfp_ 1 2.tif"]


def test_a_studys_paths_leave_room_within_windows_limit(tmp_path, monkeypatch):
    file, made, replace = tmp_path / f"{'x' * 110}.tif", [], os.replace
    tifffile.imwrite(file, IMAGES["a.tif"])
    monkeypatch.setattr(os, "replace", lambda *paths: made.extend(paths) or replace(*paths))
    study = nnseg.Study(tmp_path / "study", file)
    study.configure("cpn")
    study.mark(file.name, MARKS)
    study.approve(file.name)
    study.run()
    assert 64 < max(len(str(Path(each).relative_to(study.path))) for each in made) < 160


def test_a_path_past_windows_limit_is_said_to_be_too_long(model, tmp_path, monkeypatch):
    def refuse(path, _):
        raise FileNotFoundError(errno.ENOENT, "No such file or directory", str(path))

    monkeypatch.setattr(Path, "write_bytes", refuse)
    with pytest.raises(ValueError, match="too long"):
        model.save(tmp_path / ("m" * 240))
    assert not list(tmp_path.iterdir())


def respell(folder, form):
    """As a copy through a Mac's older disks, or a zip file, does."""
    for path in sorted(folder.rglob("*"), reverse=True):
        path.rename(path.with_name(unicodedata.normalize(form, path.name)))


@pytest.mark.parametrize(("first", "then"), [("NFC", "NFD"), ("NFD", "NFC")])
def test_respelled_accents_lose_no_work_and_count_nothing_twice(model, tmp_path, first, then):
    (images := write_images(tmp_path / "images") / "a.tif").rename(images.with_name("é한.tif"))
    respell(tmp_path, first)
    study = nnseg.Study(tmp_path / "study", images.parent)
    study.configure("cpn")
    study.mark("é한.tif", MARKS)
    study.correct("é한.tif", CORRECTION)
    study.approve("é한.tif")
    table = study.run()
    nnseg.predict_files(model, images.parent, tmp_path / "out")

    respell(tmp_path, then)
    study = nnseg.Study(study.path, images.parent)
    assert study.marks(unicodedata.normalize(then, "é한.tif")).shapes == MARKS.shapes
    assert (study.marked(), study.approved(), study.problems()) == (["é한.tif"], ["é한.tif"], {})
    pd.testing.assert_frame_equal(study.run(), table)
    assert len(list((study.path / "labels").glob("*_labels.tif"))) == 3
    batch = nnseg.predict_files(model, images.parent, tmp_path / "out")
    assert (len(batch.skipped), len(batch.summary)) == (3, 6)


def test_marks_and_classes_are_found_however_their_accents_are_stored(tmp_path):
    folder = write_images(tmp_path / "tiles" / "ne\u0301crose")
    assert {label.name for _, label in tiles_by_class(folder.parent)} == {"nécrose"}
    (folder / "a.tif").rename(folder / "e\u0301.tif")
    nnseg.write_annotations(tmp_path / "é.geojson", MARKS)
    assert nnseg.Study(tmp_path / "study", folder).add_marks(tmp_path) == ["é.tif"]


def test_one_file_in_another_case_is_one_image(study, model, tmp_path):
    file, shouted = study.file("a.tif"), study.file("a.tif").with_name("A.TIF")
    nnseg.predict_files(model, file, tmp_path / "out")
    if not shouted.exists():
        shouted.hardlink_to(file)
    assert study.add(shouted) == [study.name_of("A.TIF")] == ["a.tif"]
    batch = nnseg.predict_files(model, shouted, tmp_path / "out")
    assert (len(batch.skipped), len(batch.summary)) == (1, 2)


def test_two_files_that_differ_in_case_are_two_images(study):
    if (other := study.file("a.tif").with_name("A.tif")).exists():
        pytest.skip("needs a file system that tells cases apart")
    shutil.copy(study.file("b.tif"), other)
    assert study.add(other) == ["A.tif"]
    assert (study.entry("A.tif").stem, study.marked()) == ("A.tif_2", ["a.tif"])


def litter(home):
    for path in list(home.rglob("*")):
        path.with_name(f"._{path.name}").write_bytes(APPLE_DOUBLE)
        for name in (".DS_Store", "Thumbs.db", "desktop.ini"):
            (path.parent / name).write_bytes(APPLE_DOUBLE)


def test_the_files_of_finder_and_explorer_change_nothing(study, model, tmp_path):
    images, out = tmp_path / "images", tmp_path / "out"
    nnseg.write_labels(IMAGES["b.tif"], tmp_path / "store.ome.zarr")
    study.add(tmp_path / "store.ome.zarr")
    study.run()
    nnseg.predict_files(model, images, out, suffix="ome.zarr", outputs="probabilities")
    litter(tmp_path)
    write_images(images / "$RECYCLE.BIN")
    study = nnseg.Study(study.path, images, subfolders=True)
    study.correct("b.tif", CORRECTION)
    assert study.run().image.nunique() == 4 and not study.problems()
    assert not list(study.path.rglob("*kept*"))
    batch = nnseg.predict_files(model, images, out, suffix="ome.zarr", outputs="probabilities")
    assert (len(batch.skipped), batch.notes) == (3, [])


def test_a_new_folder_that_explorer_has_touched_takes_a_study(tmp_path):
    (tmp_path / "desktop.ini").touch()
    assert nnseg.Study(tmp_path).images == []


def test_a_released_batch_that_took_such_files_for_part_of_a_store_resumes(model, tmp_path):
    store, out = tmp_path / "a.ome.zarr", tmp_path / "out"
    nnseg.write_labels(IMAGES["a.tif"], store)
    nnseg.predict_files(model, store, out, suffix="ome.zarr")
    record = json.loads((file := out / ".nnseg-batch" / "a.json").read_bytes())
    for folder in (store, out / "a_labels.ome.zarr"):
        (folder / "._0").write_bytes(APPLE_DOUBLE)
    record["files"]["a_labels.ome.zarr"][0] = digest(folder, skip=lambda _: False)
    record |= {"source_digest": digest(store, skip=lambda _: False), "source_stamp": ""}
    del record["source_content"]
    file.write_text(json.dumps(record), "utf-8")
    assert nnseg.predict_files(model, store, out, suffix="ome.zarr").skipped == [store]


def test_images_on_another_drive_are_kept_by_their_whole_path(model, tmp_path, monkeypatch):
    def relpath(*_):
        raise ValueError("path is on mount 'D:', start on mount 'C:'")

    monkeypatch.chdir(images := write_images(tmp_path / "images"))
    with monkeypatch.context() as patch:
        patch.setattr(os.path, "relpath", relpath)
        study = nnseg.Study(tmp_path / "study", "a.tif")
        batch = nnseg.predict_files(model, "a.tif", tmp_path / "out")
    assert set(batch.summary.folder) == {str(images)}
    monkeypatch.chdir(tmp_path)
    np.testing.assert_array_equal(study.image("a.tif").levels[0], IMAGES["a.tif"])


def test_a_model_has_one_digest_on_every_system(model, monkeypatch):
    files = set()
    for platform in ("linux", "win32"):
        with monkeypatch.context() as patch:
            patch.setattr(sys, "platform", platform)
            files.add(encoded(model))
    assert len(files) == 1
