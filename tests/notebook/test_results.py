"""What the next cell gets. No event loop runs here, as under Run All."""

import sys
import threading

import dask.array as da
import numpy as np
import pytest
import xarray
import zarr

import napari_nnseg as nnseg
from napari_nnseg import Annotations, LabelClass, Shape
from napari_nnseg.pipeline.training.job import TrainingJob
from tests.scenes import EVERY_METHOD, discs

IMAGE, MARKS, TRUTH = discs()
SHAPES = (Shape.rectangle(2, 2, 12, 7, 1), Shape.rectangle(20, 16, 16, 16, 2))
EVERYWHERE = [0, 0, 112, 96]


@pytest.fixture
def gate(monkeypatch):
    """Holds training back until it is set."""
    opened, learn = threading.Event(), TrainingJob.learn

    def held(job, progress=None):
        while not opened.wait(0.005):
            if progress:
                progress(0.5)
        return learn(job, progress)

    monkeypatch.setattr(TrainingJob, "learn", held)
    yield opened
    opened.set()


@pytest.mark.parametrize("method", EVERY_METHOD)
def test_every_method_equals_segment_and_shows_every_output(annotate, method):
    viewer, browser = annotate(IMAGE, MARKS, method, seed=3)
    np.testing.assert_array_equal(viewer.labels, nnseg.segment(IMAGE, MARKS, method, seed=3))
    browser.look(EVERYWHERE)
    for output in browser.last("settings")["outputs"]:
        browser.say("settings", output=output)
        assert browser.overlay()["picture"].shape == (96, 112, 4)


def test_results_follow_each_edit_and_setting(annotate):
    viewer, browser = annotate(IMAGE, SHAPES)
    first = viewer.labels
    browser.edit("reclass", key=browser.last("marks")["keys"][0], class_id=3)
    assert set(np.unique(first)) == {1, 2} and set(np.unique(viewer.labels)) == {2, 3}
    browser.say("settings", method="cpn", values={"window": 5, "downsample": 2})
    expected = nnseg.segment(IMAGE, viewer.annotations, viewer.method, **viewer.options)
    assert (viewer.model.method, viewer.model.options["window"]) == ("cpn", 5)
    np.testing.assert_array_equal(viewer.labels, expected)


def test_results_are_fresh_with_live_off(annotate):
    viewer, browser = annotate(IMAGE, SHAPES, live=False)
    assert "Press Run" in browser.status("stale")["text"]
    old = viewer.model
    browser.draw("new", 7, [50, 40, 62, 56])
    browser.status("stale")
    assert (old.ids, viewer.model.ids) == ((1, 2), (1, 2, 7))


def test_too_few_marks_raise_and_clear_the_overlay(annotate):
    viewer, browser = annotate(IMAGE, SHAPES)
    browser.look(EVERYWHERE)
    browser.overlay()
    browser.edit("remove_class", id=2)
    with pytest.raises(ValueError, match="Mark a second class"):
        _ = viewer.labels
    assert "Mark a second class" in browser.status("waiting")["text"]
    assert "picture" not in browser.last("overlay")


def test_twenty_moves_and_a_cancel_land_nothing(annotate, gate):
    viewer, browser = annotate(IMAGE, SHAPES)
    browser.look(EVERYWHERE)
    key = browser.last("marks")["keys"][0]
    for _ in range(20):
        browser.edit("move", key=key, by=[2, 0])
    browser.last("status", share=0)
    browser.say("cancel")
    assert "Cancelled" in browser.status("stale")["text"]
    gate.set()
    assert viewer.annotations.shapes[0].geometry.bounds == (42, 2, 54, 9)
    np.testing.assert_array_equal(viewer.labels, nnseg.segment(IMAGE, viewer.annotations))
    newest = browser.overlay()["revision"]
    assert {each["revision"] for each in browser.heard if "picture" in each} == {newest}


def test_an_edit_from_another_thread_reaches_a_cell_that_waits(annotate, gate):
    viewer, browser = annotate(IMAGE, SHAPES)
    models = []
    cell = threading.Thread(target=lambda: models.append(viewer.model))
    cell.start()
    browser.draw("new", 3, [50, 40, 62, 56])
    gate.set()
    cell.join()
    assert models[0].ids == (1, 2, 3)


def test_a_users_copy_of_the_labels_and_the_model_is_theirs(annotate):
    viewer, browser = annotate(IMAGE, SHAPES, "cpn", window=3)
    model, corrected = viewer.model, viewer.labels
    corrected[:] = 9
    assert viewer.labels.max() == 2
    before = model.predict(IMAGE)
    browser.say("settings", values={"window": 7})
    assert viewer.model.options["window"] == 7 and (corrected == 9).all()
    np.testing.assert_array_equal(model.predict(IMAGE), before)


@pytest.mark.parametrize(
    ("container", "lazy"),
    [
        (lambda values: da.from_array(values, 40), True),
        (lambda values: zarr.array(values, chunks=(32, 32)), True),
        (lambda values: xarray.DataArray(values, dims=("y", "x")), False),
        (lambda values: values.astype(">u2"), False),
        (lambda values: np.broadcast_to(np.asfortranarray(values), values.shape), False),
        (lambda values: [values, values[::3, ::3]], False),
    ],
)
def test_containers(annotate, container, lazy):
    values = IMAGE.astype(np.uint16)
    viewer, browser = annotate(container(values), SHAPES)
    assert isinstance(viewer.labels, da.Array if lazy else np.ndarray)
    np.testing.assert_array_equal(viewer.labels, nnseg.segment(values, SHAPES))
    tile = browser.request("image", address=[0, 0, 0], channels=[[0, "#ffffff", 0, 255]])
    np.testing.assert_array_equal(tile["picture"][..., 0], IMAGE)


def test_marks_on_one_plane_label_the_others_and_keep_the_axes(annotate):
    film = np.broadcast_to(IMAGE, (6, 2, *IMAGE.shape))
    with pytest.raises(ValueError, match="option axes"):
        annotate(film)
    viewer, browser = annotate(film, axes="TCYX")
    browser.look(EVERYWHERE, plane=[0])
    browser.draw("a", 1, [2, 2, 14, 9], plane=[5])
    browser.draw("b", 2, [20, 16, 36, 32], plane=[5])
    assert browser.overlay(plane=[0])["picture"][..., 3].all()
    assert viewer.annotations.shapes[0].plane == {"T": 5} and viewer.labels.shape == (6, 96, 112)


def test_ids_names_and_colours_survive(annotate):
    classes = (
        LabelClass(2, "é, =1", "#102030"),
        LabelClass(7, "<b>", "#405060"),
        LabelClass(300, "c", "#708090"),
    )
    shapes = (Shape.rectangle(2, 2, 12, 7, 2), Shape.rectangle(20, 16, 16, 16, 300))
    viewer, browser = annotate(IMAGE, Annotations(shapes, classes))
    browser.look(EVERYWHERE)
    colours = np.where(viewer.labels[..., None] == 2, (16, 32, 48, 255), (112, 128, 144, 255))
    np.testing.assert_array_equal(browser.overlay()["picture"], colours)
    assert viewer.model.classes == classes


def test_a_shape_outside_is_reported(annotate):
    _, browser = annotate(IMAGE, [*SHAPES, Shape.rectangle(500, 0, 9, 9, 1)])
    assert "outside the image: shape 3" in browser.status("ready")["text"]


def test_one_pixel(annotate):
    viewer, browser = annotate(np.ones((1, 1)))
    browser.draw("a", 1, [0, 0, 1, 1])
    assert browser.request("image", address=[0, 0, 0], channels=[])["bounds"] == [0, 0, 1, 1]
    with pytest.raises(ValueError, match="second class"):
        _ = viewer.labels


def test_results_outlive_closing_in_mid_run(annotate, gate):
    viewer, _ = annotate(IMAGE, SHAPES)
    viewer.close()
    gate.set()
    np.testing.assert_array_equal(viewer.labels, nnseg.segment(IMAGE, SHAPES))


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"method": "magic"}, "Choose one of"),
        ({"windw": 3}, "no option 'windw'"),
        ({"method": "bpn", "window": -1}, "window must be"),
        ({"annotations": MARKS[1:]}, "shaped like the image"),
        ({"annotations": "marks.geojson"}, "read_annotations"),
        ({"height": 0}, "height must be"),
    ],
)
def test_bad_arguments_are_refused_at_once(annotate, keywords, message):
    with pytest.raises(ValueError, match=message):
        annotate(IMAGE, **keywords)


def test_a_missing_anywidget_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "anywidget", None)
    with pytest.raises(ModuleNotFoundError, match="pip install anywidget"):
        nnseg.annotate(IMAGE)


def test_renaming_and_recolouring_keep_the_model(annotate):
    shapes = [nnseg.Shape.rectangle(2, 2, 12, 7, 1), nnseg.Shape.rectangle(20, 16, 16, 16, 2)]
    viewer, browser = annotate(discs()[0], shapes, "cpn")
    browser.look([0, 0, 64, 64])
    before = viewer.model
    browser.edit("put_class", id=2, name="disc", colour="#ff0000")
    assert viewer.model.preprocessing is before.preprocessing
    assert viewer.model.classes[1] == (2, "disc", "#ff0000")
    assert browser.overlay()["picture"][24, 28].tolist() == [255, 0, 0, 255]


def test_scoring_can_be_cancelled_and_leaves_the_labels(annotate, monkeypatch):
    def endless(job, model, check):
        while not threading.Event().wait(0.005):
            check()

    monkeypatch.setattr("napari_nnseg.pipeline.live.controller.held_out", endless)
    _, browser = annotate(IMAGE, SHAPES)
    assert browser.status("ready")["cancellable"]
    browser.command("cancel")
    status = browser.last("status")
    assert (status["state"], status["cancellable"]) == ("ready", False)
    assert "Scoring was cancelled" in status["text"]
