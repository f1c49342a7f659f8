"""Windows neither renames nor deletes a file that is open."""

import errno
import math
import os
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest
import tifffile

import napari_nnseg as nnseg
from napari_nnseg.io.images import opening
from napari_nnseg.pipeline import atomic
from napari_nnseg.study.adopting import home_for
from tests.study.sections import IMAGES, MARKS, SWAPPED, write_images


@pytest.fixture
def held(monkeypatch):
    """By a file's name, how often it will still refuse to be renamed, replaced or deleted."""
    held = {}

    def refusing(change):
        def changed(*paths, **keywords):
            for path in map(Path, paths):
                if held.get(path.name) and path.exists() and ".part" not in path.parent.name:
                    held[path.name] -= 1
                    raise PermissionError(errno.EACCES, "Access is denied", str(path))
            return change(*paths, **keywords)

        return changed

    for name in ("replace", "rename", "unlink"):
        monkeypatch.setattr(os, name, refusing(getattr(os, name)))
    monkeypatch.setattr(atomic, "_PAUSES", [0] * len(atomic._PAUSES))
    return held


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def test_a_virus_scanner_is_waited_for(study, held):
    for marks, expected in ((SWAPPED, SWAPPED.shapes), (None, ())):
        held |= {"a.tif.geojson": 3, ".revision": 3}
        study.mark("a.tif", marks)
        assert nnseg.Study(study.path).marks("a.tif").shapes == expected
        assert not any(held.values())


def test_a_table_that_is_open_in_excel_is_named_and_stays(study, held):
    study.run()
    before, held["table.csv"] = (study.path / "table.csv").read_bytes(), math.inf
    study.mark("a.tif", SWAPPED)
    with pytest.raises(ValueError, match=r"study.table\.csv: it is open in another program"):
        study.run()
    assert (study.path / "table.csv").read_bytes() == before
    assert not list(study.path.rglob("*.part"))


def test_after_half_an_edit_the_study_shows_what_is_on_disk(study, held):
    study.mark("b.tif", MARKS)
    held["b.tif.geojson"] = math.inf
    with pytest.raises(ValueError, match=r"b\.tif\.geojson"):
        study.remove_class(2)
    study.refresh()
    again = nnseg.Study(study.path)
    for name in ("a.tif", "b.tif"):
        assert study.marks(name).shapes == again.marks(name).shapes
    assert study.classes == again.classes


def test_a_batch_whose_summary_is_open_loses_nothing(model, tmp_path, held):
    images, out = write_images(tmp_path / "images"), tmp_path / "out"
    nnseg.predict_files(model, images / "a.tif", out)
    held["summary.csv"] = math.inf
    with pytest.raises(ValueError, match=r"summary\.csv: it is open"):
        nnseg.predict_files(model, images, out)
    held.clear()
    assert len(nnseg.predict_files(model, images, out).skipped) == 3
    assert pd.read_csv(out / "summary.csv").file.nunique() == 3


@pytest.mark.parametrize("name", ["a_labels.tif", "a_objects.csv"])
def test_results_that_were_open_are_never_passed_off_as_new(model, tmp_path, held, name):
    image, out = write_images(tmp_path / "images") / "a.tif", tmp_path / "out"
    other = nnseg.train(IMAGES["a.tif"], SWAPPED, "cpn")
    nnseg.predict_files(model, image, out, objects=True)
    before, held[name] = {each: each.read_bytes() for each in out.glob("a_*")}, math.inf
    batch = nnseg.predict_files(other, image, out, objects=True, overwrite=True)
    assert f"{name}: it is open" in batch.failed[image]
    assert {each: each.read_bytes() for each in out.glob("a_*")} == before
    held.clear()
    nnseg.predict_files(other, image, out, objects=True, overwrite=True)
    np.testing.assert_array_equal(
        tifffile.imread(out / "a_labels.tif"), other.predict(IMAGES["a.tif"])
    )


def test_a_folder_in_the_place_of_a_result_is_not_replaced(model, tmp_path):
    image, out = write_images(tmp_path / "images") / "a.tif", tmp_path / "out"
    before = contents(mine := write_images(out / "a_labels.tif"))
    assert "is a folder" in nnseg.predict_files(model, image, out, overwrite=True).failed[image]
    assert contents(mine) == before


@pytest.mark.parametrize("suffix", [".tif", ".ome.tif", ".ome.zarr", ".png"])
def test_labels_that_are_being_read_hold_no_file_open(model, tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(opening, "_READ_WHOLE_BYTES", 0)
    nnseg.write_result(model.on(IMAGES["a.tif"]).result(), path := tmp_path / f"a{suffix}")
    labels = nnseg.read_labels(path)
    assert labels.array().all()
    assert not [each for each in psutil.Process().open_files() if tmp_path.name in each.path]


def test_a_folder_that_only_seems_writable_gets_no_study(tmp_path, monkeypatch, user_data):
    images, mkdir = write_images(tmp_path / "share"), os.mkdir

    def refusing(path, *rest):
        if Path(path).parent == images:
            raise PermissionError(errno.EACCES, "Access is denied")
        mkdir(path, *rest)

    monkeypatch.setattr(os, "mkdir", refusing)
    assert home_for(images).is_relative_to(user_data)
