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

    browser.command("study", action="approve")
    assert (viewer.image_name, viewer._scene["image"]) == ("c.tif", "c.tif")
    assert browser.last("study")["approved"] == ["a.tif", "b.tif"]
    pd.testing.assert_frame_equal(viewer.study.table(), study.table())

    study.mark("a.tif", SWAPPED)
    study.mark("b.tif", None)
    browser.command("study", action="go", by=-1)
    browser.look(EVERYWHERE)
    assert browser.overlay()["picture"][24, 28].tolist() == BLUE


def test_what_is_drawn_as_the_next_image_comes_stays_with_its_own(annotate, tmp_path):
    viewer, browser = annotate(make_study(tmp_path))
    browser.command("study", action="go", by=1)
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
    browser.command("study", action="restore")
    assert (viewer.annotations.shapes, viewer.method) == (first.annotations.shapes, "cpn")
    browser.command("study", action="keep")
    np.testing.assert_array_equal(nnseg.Study("nnseg study").labels("image.tif"), first.labels)
    browser.say("hello")
    browser.draw("more", 1, [0, 80, 5, 85])
    assert len(nnseg.Study("nnseg study").marks("image.tif").shapes) == 6


def test_late_edits_of_every_kind_count_but_a_late_approval_does_not(annotate, tmp_path):
    viewer, browser = annotate(make_study(tmp_path))
    key = browser.last("marks")["keys"][0]
    browser.command("study", action="go", by=1)
    browser.status("ready")
    browser.edit("remove", image="a.tif", key=key)
    browser.edit("put_class", image="a.tif", id=3)
    browser.command("study", image="a.tif", action="approve")
    study = viewer.study
    assert (len(study.marks("a.tif").shapes), len(study.classes), study.approved()) == (3, 3, [])


def test_a_correction_is_shown_without_training_and_refused_once_approved(annotate, tmp_path):
    viewer, browser = annotate(study := make_study(tmp_path))
    browser.look(EVERYWHERE)
    revision = browser.overlay()["revision"]
    browser.draw("fix", 2, [0, 88, 10, 96], part="corrections")
    assert browser.overlay()["picture"][90, 5].tolist() == BLUE
    assert browser.overlay()["revision"] == revision
    assert (study.corrections("a.tif").shapes, viewer.labels[90, 5]) == ((CORRECTION,), 2)
    study.approve("a.tif")
    browser.edit("remove", key="fix")
    assert "Reopen it first" in browser.last("refusal")["text"]
    browser.command("study", action="reopen")
    browser.edit("remove", key="fix")
    assert viewer.labels[90, 5] == 1 and study.marks("a.tif").shapes == MARKS.shapes


def test_the_lists_follow_the_study_and_are_never_stale(annotate, tmp_path):
    _, browser = annotate(study := make_study(tmp_path))

    def once(what, ready):
        while True:
            versions = browser.last("study")["versions"]
            if ready(answer := browser.ask(what)):
                return answer
            browser.until(lambda seen=versions: browser.last("study")["versions"] != seen)

    cards = once("images", lambda page: all(card["facts"] for card in page["cards"]))["cards"]
    assert [card["state"].partition(",")[0] for card in cards] == ["marked", *["to review"] * 2]
    browser.last("study", surveying=False)
    browser.command("study", action="rank", on=True)
    assert browser.last("study")["names"] == list(study.review().image)

    for _ in range(2):
        page = once("areas", lambda page: "rows" in page)
        pixels = [int(row[page["columns"].index("pixels")]) for row in page["rows"]]
        assert pixels == list(study.table().pixels)
        study.correct("b.tif", CORRECTION)
        assert "rows" not in browser.ask("areas")
