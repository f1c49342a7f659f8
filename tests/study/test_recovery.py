"""Work that belongs to no study."""

import numpy as np
import tifffile

import napari_nnseg as nnseg
from napari_nnseg.data.image import as_image
from napari_nnseg.study.adopting import as_study
from napari_nnseg.study.document import Document
from napari_nnseg.study.recovery import KEPT_SITTINGS, Autosave
from tests import nuclei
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


def test_older_work_is_within_reach_and_the_largest_outlasts_many_small_sittings():
    small = ([nnseg.Shape.rectangle(at, 0, 5, 5, 1)] for at in range(KEPT_SITTINGS + 2))
    for marks in (MARKS, *small):
        document, autosave = sitting()
        document.mark("a", marks)
    document, autosave = sitting()
    latest = autosave.offer("a")
    assert autosave.has_more("a") and len(latest.marks.shapes) == 1
    for _ in range(KEPT_SITTINGS):
        autosave.offer_older("a")
    assert autosave.offer("a").marks.shapes == MARKS.shapes
    autosave.offer_older("a")
    assert autosave.offer("a").saved_at == latest.saved_at
    assert document.marked() == []


def test_kinds_are_restored_and_go_into_a_study(tmp_path):
    def with_marks():
        document, image = Document(), as_image(nuclei.field())
        document.attach("a", lambda: image)
        document.mark("a", nuclei.MARKS)
        autosave = Autosave(document)
        autosave.watch("a", lambda finish: finish())
        return document, autosave

    kinds = nuclei.nucleus_model().with_threshold("mean_intensity", 140).objects.kinds
    document, autosave = with_marks()
    document.configure(objects=2)
    document.use_kinds(kinds)
    later, autosave = with_marks()
    autosave.restore("a")
    assert later.setup == document.setup
    assert as_study(later, tmp_path / "study")[0].setup.kinds == document.setup.kinds != ""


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
