"""Work that belongs to no study."""

import numpy as np
import tifffile

import napari_nnseg as nnseg
from napari_nnseg.data.image import as_image
from napari_nnseg.study.adopting import as_study
from napari_nnseg.study.document import Document
from napari_nnseg.study.recovery import Autosave
from tests.study.sections import CLASSES, CORRECTION, IMAGES, MARKS, SWAPPED


def sitting(pixels=IMAGES["a.tif"], name="a"):
    document, image = Document(), as_image(pixels)
    document.attach(name, lambda: image)
    autosave = Autosave(document)
    autosave.watch(name, lambda finish: finish())
    return document, autosave


def test_work_is_offered_back_for_the_same_pixels_only():
    document, autosave = sitting()
    document.mark("a", MARKS)
    document.correct("a", CORRECTION)
    document.configure("cpn", window=5)
    assert autosave.offer("a") is None and sitting(IMAGES["b.tif"])[1].offer("a") is None
    later, autosave = sitting(IMAGES["a.tif"].copy(), "renamed")
    assert "4 marks and corrections" in str(autosave.offer("renamed"))
    autosave.restore("renamed")
    assert (later.marks("renamed").shapes, later.classes) == (MARKS.shapes, CLASSES)
    assert (later.corrections("renamed").shapes, later.setup) == ((CORRECTION,), document.setup)
    later.undo()
    assert later.marked() == []


def test_neither_new_marks_nor_deleting_all_erase_earlier_work(user_data):
    for marks in (MARKS, SWAPPED):
        document, autosave = sitting()
        document.mark("a", marks)
        document.mark("a", None)
    assert autosave.offer("a").marks.shapes == MARKS.shapes
    assert sitting()[1].offer("a").marks.shapes == SWAPPED.shapes
    assert len(list(user_data.rglob("marks.geojson"))) == 2


def test_a_folder_that_cannot_be_written_is_reported_and_stops_nothing(user_data):
    user_data.parent.mkdir(exist_ok=True)
    user_data.touch()
    document, autosave = sitting()
    document.mark("a", MARKS)
    assert "not being kept safe" in autosave.problem and document.marked() == ["a"]


def test_a_study_refers_to_files_and_saves_arrays(tmp_path):
    tifffile.imwrite(tmp_path / "b.tif", IMAGES["b.tif"])
    document, opened = sitting()[0], nnseg.read_image(tmp_path / "b.tif")
    document.attach("b", lambda: opened)
    document.mark("a", MARKS)
    document.correct("b", CORRECTION)
    document.configure("cpn")
    study, names = as_study(document, tmp_path / "study")
    assert (names, study.file("b.tif")) == ({"a": "a.tif", "b": "b.tif"}, tmp_path / "b.tif")
    expected = nnseg.train(IMAGES["a.tif"], MARKS, "cpn").predict(opened)
    expected[88:, :10] = 2
    np.testing.assert_array_equal(nnseg.Study(study.path).labels("b.tif"), expected)
