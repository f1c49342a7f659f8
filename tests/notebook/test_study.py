"""A study in the widget, and work that belongs to none."""

import numpy as np
import pandas as pd
import pytest

import napari_nnseg as nnseg
from tests.study.sections import CORRECTION, IMAGES, MARKS, SWAPPED, make_study

EVERYWHERE = [0, 0, 112, 96]
BLUE = [86, 180, 233, 255]


def test_it_shows_and_edits_the_study_and_gives_its_table(annotate, tmp_path):
    study = make_study(tmp_path)
    study.approve("a.tif")
    study.correct("b.tif", CORRECTION)
    viewer, browser = annotate(nnseg.Study(study.path))
    assert (viewer.image_name, viewer.method) == ("b.tif", "cpn")
    browser.look(EVERYWHERE)
    assert browser.overlay()["picture"][90, 5].tolist() == BLUE
    browser.draw("one", 1, [90, 40, 106, 52])
    browser.draw("two", 2, [20, 16, 36, 32])
    np.testing.assert_array_equal(viewer.labels, study.labels("b.tif"))
    assert study.marked() == ["a.tif", "b.tif"] and viewer.model.digest == study.model().digest
    scored = browser.last("status", accuracy={"1": 1.0, "2": 1.0})
    assert "Unfamiliar" in scored["text"] and "on images left out" in scored["text"]

    browser.say("approve")
    assert (viewer.image_name, viewer._scene["image"]) == ("c.tif", "c.tif")
    assert browser.last("study")["approved"] == ["a.tif", "b.tif"]
    pd.testing.assert_frame_equal(viewer.study.table(), study.table())

    study.mark("a.tif", SWAPPED)
    study.mark("b.tif", None)
    browser.say("go", by=-1)
    browser.look(EVERYWHERE)
    assert browser.overlay()["picture"][24, 28].tolist() == BLUE


def test_what_is_drawn_as_the_next_image_comes_stays_with_its_own(annotate, tmp_path):
    viewer, browser = annotate(make_study(tmp_path))
    browser.say("go", by=1)
    browser.edit("add_rectangle", image="a.tif", key="late", class_id=1, plane=[], box=[0, 0, 4, 4])
    assert [len(viewer.study.marks(name).shapes) for name in IMAGES] == [5, 0, 0]


def test_a_missing_image_that_has_marks_is_named(annotate, tmp_path):
    study = make_study(tmp_path)
    study.file("a.tif").unlink()
    viewer, browser = annotate(study)
    assert "a.tif is missing" in browser.status("error")["text"]
    with pytest.raises(ValueError, match="missing"):
        _ = viewer.model


def test_marks_are_offered_back_when_the_cell_runs_again(annotate, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    first, browser = annotate(IMAGES["a.tif"], MARKS, "cpn")
    browser.draw("new", 1, [90, 40, 106, 52])
    viewer, browser = annotate(IMAGES["a.tif"], MARKS)
    assert "5 marks" in browser.last("study", offer=True)["note"]
    browser.say("restore")
    assert (viewer.annotations.shapes, viewer.method) == (first.annotations.shapes, "cpn")
    browser.say("keep")
    np.testing.assert_array_equal(nnseg.Study("nnseg study").labels("image.tif"), first.labels)
    browser.say("hello")
    browser.draw("more", 1, [0, 80, 5, 85])
    assert len(nnseg.Study("nnseg study").marks("image.tif").shapes) == 6
