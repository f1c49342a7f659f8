"""Jupyter's everyday accidents, in a real JupyterLab. None may lose a mark, or mislead."""

import json
from pathlib import Path

from .conftest import SETUP
from .test_browser import LEFT, expect, show

EXAMPLE = Path(__file__).parents[2] / "docs/example.ipynb"
FIRST, SECOND = [1, 10, 10, 40, 40], [2, 150, 70, 180, 100]


def run_again(notebook, view):
    """With Jupyter's own button. Drawing has made the widget's cell the active one."""
    view.root.evaluate("root => root.dataset.loaded = root.dataset.saved = 'old'")
    old = notebook.value("id(viewer)")
    notebook.page.locator("[data-command='notebook:run-cell-and-select-next']:visible").click()
    notebook.page.wait_for_function("panel.content.widgets[0].model.executionState === 'idle'")
    assert notebook.value("id(viewer)") != old
    return view.wait(loaded=True)


def test_running_the_cell_again_offers_the_marks_and_the_method(notebook):
    view = show(notebook, "image + 1")
    view.control("Method").select_option("cpn")
    view.drag((10, 10), (40, 40))
    run_again(notebook, view.wait())
    expect(view.root.locator(".nnseg-offer")).to_contain_text("This image had 1 mark")
    view.button("Restore").click()
    expect(view.control("Method")).to_have_value("cpn")
    assert notebook.value("boxes(viewer)") == [FIRST]


def test_a_reload_shows_the_current_marks_or_says_that_it_cannot(notebook):
    view = show(notebook, "image + 2, both")
    notebook.command("docmanager:save")
    view.drag((50, 50), (70, 80))
    view.wait(fresh=True)
    notebook.reload()
    view.wait(loaded=True, fresh=True).button("Undo").click()
    view.wait(fresh=True)
    assert notebook.value("viewer.annotations.shapes == tuple(both)")

    view.drag(LEFT)
    run_again(notebook, view)
    notebook.reload()
    expect(view.root).to_contain_text("This output is from an earlier run of its cell")
    assert view.canvas.count() == 0
    notebook.run_all("viewer")[0].wait(loaded=True, fresh=True)


def test_what_is_drawn_as_the_connection_stalls_and_drops_is_sent_again(notebook):
    view = show(notebook, "image + 3")
    with notebook.stalled():
        view.drag((10, 10), (40, 40))
        notebook.page.keyboard.press("2")
        view.drag((150, 70), (180, 100))
        view.says("Waiting for the kernel")
    view.drag((120, 10), (140, 30))
    view.wait(fresh=True, state="ready")
    assert notebook.value("boxes(viewer)") == [FIRST, SECOND, [2, 120, 10, 140, 30]]

    # Here Jupyter notices nothing, and the kernel's news is lost as well as an edit.
    with notebook.stalled(drop=False):
        notebook.page.keyboard.press("Control+z")
        notebook.value("viewer._backend.document.configure('cpn')")
    expect(view.wait(fresh=True).control("Method")).to_have_value("cpn")
    assert notebook.value("boxes(viewer)") == [FIRST, SECOND]


def test_two_classes_added_while_a_cell_runs_each_get_their_mark(notebook):
    view = show(notebook, "image, live=False")
    with notebook.busy():
        view.button("Add class").click()
        view.drag((10, 10), (40, 40))
        notebook.page.keyboard.press("4")
        view.drag((150, 70), (180, 100))
        expect(view.control("Class name")).to_have_count(4)
    view.wait()
    assert notebook.value("boxes(viewer)") == [[3, *FIRST[1:]], [4, *SECOND[1:]]]


def test_a_restarted_kernel_is_named_and_all_marks_come_back(notebook):
    stack = "np.stack([image + 4, image[::-1]]), axes='ZYX'"
    view = show(notebook, stack)
    view.drag((10, 10), (40, 40))
    view.wait()
    with notebook.busy():
        notebook.page.keyboard.press("2")
        view.drag((150, 70), (180, 100))
        notebook.page.evaluate("network.stalled = true")
        view.drag((120, 10), (140, 30))
        notebook.page.evaluate("network.stalled = false")
        notebook.restart()
    view.says("The kernel is gone")
    assert view.control("Z").evaluate("slider => slider.closest('[inert]') !== null")

    notebook.run_all(SETUP)
    view = show(notebook, stack)
    view.button("Restore").click()
    expect(view.root.locator(".nnseg-offer")).to_contain_text("had not reached the kernel")
    view.button("Restore").click()
    view.wait(fresh=True)
    assert notebook.value("boxes(viewer)") == [FIRST, SECOND, [2, 120, 10, 140, 30]]


def test_the_example_carries_on_when_it_is_run_again(notebook):
    code = [each for each in json.loads(EXAMPLE.read_text())["cells"] if "outputs" in each]
    assert not any(cell["outputs"] for cell in code)
    sources = ["".join(cell["source"]) for cell in code]
    view = notebook.run_all(*sources)[0].wait(fresh=True)
    # Under Run All, `labels` was read before the widget had heard from its browser.
    assert notebook.value("bool((labels == nnseg.segment(*samples.histology())).all())")
    view.drag((300, 200), (330, 230))
    view.control("Method").select_option("cpn")
    view.wait()
    drawn = notebook.value("boxes(viewer)")

    notebook.value("globals().pop('viewer').close()")
    notebook.run_all(*sources)[0].wait(fresh=True)
    assert notebook.value("boxes(viewer)") == drawn and len(drawn) == 11
    assert notebook.value("viewer.method, nnseg.load('example.nnseg').method") == ["cpn", "cpn"]
