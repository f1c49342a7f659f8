"""Other threads and windows write and delete a study's cached files at any moment."""

import pickle
import shutil

import numpy as np
import pytest

from napari_nnseg.io.images import opening
from napari_nnseg.study import results
from napari_nnseg.study.cache import Cached
from tests.study.sections import SWAPPED


@pytest.fixture(autouse=True)
def as_for_slides(monkeypatch):
    """Files are read a tile at a time."""
    monkeypatch.setattr(opening, "_READ_WHOLE_BYTES", 0)


def test_of_two_that_make_a_file_at_once_the_first_to_finish_stands(study):
    cached = Cached(study.folder, "", "note.txt", ())

    def slowly(path):
        cached.file(lambda path: path.write_text("first"))
        path.write_text("second")

    assert cached.file(slowly).read_text() == "first"
    assert list(cached.path.parent.iterdir()) == [cached.path]


def test_an_approval_outlasts_the_labels_of_a_later_edit(study, monkeypatch):
    before, doubt = study.labels("b.tif"), results.Results.doubt

    def overtaken(*arguments):
        monkeypatch.undo()
        found = doubt(*arguments)
        study.mark("a.tif", SWAPPED)
        study.table()
        return found

    monkeypatch.setattr(results.Results, "doubt", overtaken)
    study.approve("b.tif")
    assert study.approved() == ["b.tif"]
    np.testing.assert_array_equal(study.labels("b.tif"), before)


@pytest.mark.parametrize("method", ["cpn", "edges"])
def test_lazy_labels_outlast_the_cache(study, method):
    study.configure(method)
    study.table()
    before = results.read_labels(*study.path.glob(".cache/b.tif/*.labels.tif")).array()
    lazy, result = study.labels("b.tif", lazy=True), study.result("b.tif")
    shutil.rmtree(study.path / ".cache")
    np.testing.assert_array_equal(lazy, before)
    np.testing.assert_array_equal(result.array(), before)


def test_cached_labels_can_be_sent_to_a_worker(study):
    study.table()
    result = study.result("b.tif")
    (tile, values), *_ = result.stream()
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(result.compute))(tile), values)


def test_damaged_files_are_passed_over(study):
    study.table()
    before = study.labels("b.tif")
    for kind in ("model.nnseg", "labels.tif"):
        for file in study.path.glob(f".cache/**/*.{kind}"):
            file.write_bytes(b"")
    np.testing.assert_array_equal(study.labels("b.tif"), before)
    assert study.model().digest == results.load(*study.path.glob(".cache/*.model.nnseg")).digest
