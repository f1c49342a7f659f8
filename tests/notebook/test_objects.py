"""The kernel's half of the panel of objects."""

from dataclasses import replace

import numpy as np
import pandas as pd
import shapely

import napari_nnseg as nnseg
from napari_nnseg import Shape
from napari_nnseg.notebook.pages import page_of
from napari_nnseg.pipeline.live import controller
from tests.nuclei import BRIGHT, CENTRES, MARKS, field


def use(browser, tool, centre, kind=""):
    point = [float(each) for each in centre[::-1]]
    browser.command(
        "objects", action="use", tool=tool, points=[point], plane=[], class_id=1, kind=kind
    )


def test_kinds_are_in_the_next_cells_model_and_outlast_a_rerun(annotate, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    viewer, browser = annotate(field(), MARKS, "bpn", objects=2)
    browser.status("ready")
    for kind, which in (("bright", BRIGHT), ("dim", ~BRIGHT)):
        for centre in CENTRES[which][:2]:
            use(browser, "example", centre, kind)
    counts = {"dim": 16, "bright": 8}
    assert nnseg.measure_objects(viewer.result).kind.value_counts().to_dict() == counts

    first = browser
    again, browser = annotate(field())
    browser.command("study", action="restore")
    browser.command("study", action="keep")
    assert again.study.table()[["count_dim", "count_bright"]].max().tolist() == [16, 8]

    first.command("objects", action="set_threshold", column="mean_intensity", value=140)
    last, browser = annotate(field())
    browser.command("study", action="restore")
    assert last.model.objects.kinds.names == ("negative", "positive")


def test_the_table_is_there_whatever_the_overlay_shows(annotate):
    cytoplasm = Shape.rectangle(0, 0, 3, 3, 3)
    _, browser = annotate(field(), [*MARKS.shapes, cytoplasm], "bpn", objects=2)
    browser.command("settings", output="uncertainty")
    browser.command("objects", action="adjust", around=[3])
    browser.status("ready")
    assert "nucleus_to_cell" in browser.ask("rows")["columns"]
    assert "Click the row again" in browser.ask("locate", position=0, version="old")["error"]
    use(browser, "delete", np.zeros(2))
    assert "no object there" in browser.last("refusal")["text"]


def test_a_row_of_a_stack_leads_to_the_plane_of_its_object(annotate):
    empty = np.random.default_rng(0).normal(20, 3, field().shape).astype("u1")
    shapes = [replace(each, plane={"Z": 3}) for each in MARKS.shapes]
    stack = np.stack([empty, empty, field(), field(), field()])
    _, browser = annotate(stack, shapes, "bpn", "ZYX", objects=2, window=1)
    browser.status("ready")
    found = browser.ask("find", point=CENTRES[9, ::-1].tolist(), plane=[4])
    row = browser.ask(
        "locate", position=found["position"], version=browser.last("objects")["version"]
    )
    assert (found["outline"]["plane"], row["outline"]["plane"]) == ([4], [3])
    for each in (found, row):
        assert shapely.Polygon(each["outline"]["rings"][0]).contains(
            shapely.Point(CENTRES[9, ::-1])
        )


def test_a_slide_is_measured_on_request(annotate, monkeypatch):
    monkeypatch.setattr(controller, "WHOLE_VALUES", 100)
    _, browser = annotate(field(), MARKS, "bpn", objects=2)
    browser.last("objects", unmeasured=True)
    assert "rows" not in browser.ask("rows")
    browser.command("objects", action="measure")
    browser.last("objects", text="24 objects.")
    assert browser.ask("rows")["total"] == 24


def test_a_page_is_bounded_sorted_and_found():
    table = pd.DataFrame({"object": range(1, 121), "area": [np.nan, *np.arange(119) / 3]})
    assert page_of(table)["rows"][:3] == [["1", ""], ["2", "0"], ["3", "0.3333"]]
    assert page_of(table, start=500)["positions"] == list(range(100, 120))
    page = page_of(table, sort="area", descending=True, find=0)
    assert (page["start"], page["positions"][-2:], page["total"]) == (100, [1, 0], 120)
    assert page_of(table[:0])["rows"] == []
