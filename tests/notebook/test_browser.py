"""The widget in a real JupyterLab, used with the mouse and the keyboard."""

import numpy as np
import pytest

ORANGE, BLUE = (230, 159, 0), (86, 180, 233)
LEFT, RIGHT = (60, 90), (130, 30)
SAME = "bool((viewer.labels == nnseg.segment(image, {})).all())"


def expect(locator):
    from playwright.sync_api import expect

    from .lab import PATIENCE

    expect.set_options(timeout=PATIENCE * 1000)
    return expect(locator)


def show(notebook, arguments, *more_cells):
    views = notebook.run_all(f"viewer = nnseg.annotate({arguments}); viewer", *more_cells)
    return views[0].wait(loaded=True)


@pytest.mark.parametrize("browser", ["notebook", "in_firefox"])
def test_drawing_two_classes_gives_the_labels_of_segment(request, browser):
    notebook = request.getfixturevalue(browser)
    view = show(notebook, "image", "print(viewer.annotations.shapes)")
    view.says("Draw a rectangle")
    bare = view.colours(LEFT, RIGHT)
    view.drag((10, 10), (40, 40))
    notebook.page.keyboard.press("2")
    view.drag((180, 100), (150, 70))
    view.wait(fresh=True)

    tinted = 0.55 * bare + 0.45 * np.array([ORANGE, BLUE])
    np.testing.assert_allclose(view.colours(LEFT, RIGHT), tinted, atol=3)
    assert notebook.value("boxes(viewer)") == [[1, 10, 10, 40, 40], [2, 150, 70, 180, 100]]
    assert notebook.value(SAME.format("both"))
    assert notebook.value("viewer.labels[60, [50, 150]].tolist()") == [1, 2]

    notebook.page.keyboard.press("Control+z")
    view.says("Mark a second class")
    assert (view.wait().colours(LEFT, RIGHT) == bare).all()

    # In the notebook, these would turn the cell into a heading or text, or cut, delete or run it.
    before = notebook.cells()
    view.drag(LEFT)
    notebook.page.keyboard.type("21mxddar")
    notebook.page.keyboard.press("Shift+Enter")
    view.wait()
    assert notebook.cells() == before


def test_moving_resizing_brushing_deleting_and_undoing(notebook):
    view = show(notebook, "image, both")
    press = notebook.page.keyboard.press

    def boxes():
        view.wait()
        return notebook.value("boxes(viewer)")

    view.drag((25, 25))
    view.drag((25, 25), (35, 30))
    assert boxes()[0] == [1, 20, 15, 50, 45]
    view.drag((50, 45), (60, 70))
    view.drag((20, 40), (5, 50))
    assert boxes()[0] == [1, 5, 15, 60, 70]
    press("2")
    assert boxes()[0][0] == 1
    view.button("Set class").click()
    assert boxes()[0][0] == 2
    press("Delete")
    assert boxes() == [[2, 150, 70, 180, 100]]
    press("Control+z")
    press("Meta+z")
    press("Meta+Shift+z")
    view.button("Undo").click()
    assert boxes()[0] == [1, 5, 15, 60, 70]

    view.control("Brush width").fill("5")
    view.button("Brush").click()
    view.drag((120.5, 20.5), (160.5, 20.5))
    assert boxes()[2] == [2, 120.5, 20.5, 160.5, 20.5]
    assert notebook.value("viewer.annotations.shapes[2].width") == 5
    press("m")
    view.drag((140, 21), (140, 41))
    assert boxes()[2] == [2, 120.5, 40.5, 160.5, 40.5]

    # Zoomed and panned, a rectangle still lands on the pixels under the mouse.
    zoom = view.root.locator(".nnseg-zoom")
    fitted = zoom.text_content()
    notebook.page.mouse.wheel(0, -300)
    expect(zoom).not_to_have_text(fitted)
    start = view.bounds()
    view.drag((110, 30), (130, 35))
    np.testing.assert_allclose(view.bounds() - start, (-20, -5, -20, -5), atol=0.5)
    press("r")
    view.drag((104, 22), (113, 33))
    assert boxes()[3] == [2, 104, 22, 113, 33]
    assert notebook.value(SAME.format("viewer.annotations"))


def test_classes_methods_options_and_errors(notebook):
    name = "<img src=x onerror=alert(1)> $x$ é"
    view = show(notebook, f"image, Annotations(both, [LabelClass(1, {name!r}, '#ff0000')])")
    expect(view.control("Class name").first).to_have_value(name)
    view.button("×").last.click()
    expect(view.status).to_contain_text(f"Only class {name!r} is marked")
    assert view.root.locator("img, mjx-container").count() == 0

    view.button("Add class").click()
    view.control("Class name").nth(1).fill("")
    notebook.page.keyboard.type("bright 1\n")
    view.control("Class colour").nth(1).fill("#00ff00")
    view.drag((150, 70), (180, 100))
    view.wait(fresh=True)
    assert notebook.value("viewer.model.classes[1][1:]") == ["bright 1", "#00ff00"]

    with view.changing():
        view.control("Method").select_option("cpn")
    view.root.get_by_text("More options").click()
    view.control("window").fill("-4")
    view.control("window").press("Enter")
    expect(view.status).to_contain_text("window must be")
    with view.changing():
        view.control("window").fill("5")
        view.control("window").press("Enter")
    view.wait(fresh=True, state="ready")
    assert notebook.value(SAME.format("viewer.annotations, 'cpn', window=5"))


def test_planes_channels_contrast_and_paint(notebook):
    view = notebook.run_all(
        "stack = np.zeros((3, 4, 2, 120, 200), 'uint16'); stack[:, :, 0, :, 100:] = 1000\n"
        "stack[2, 3, 1, 60:] = 1; paint = np.zeros((3, 4, 120, 200), int)\n"
        "paint[2, 3, :20, :20] = 2\n"
        "viewer = nnseg.annotate(stack, paint, axes='TZCYX', live=False); viewer"
    )[0].wait(loaded=True)
    assert view.colours(LEFT, RIGHT).tolist() == [[0, 0, 0], [0, 255, 0]]
    view.control("T").fill("2")
    view.control("Z").fill("3")
    assert view.wait(loaded=True).colours(LEFT).tolist() == [[255, 0, 255]]
    np.testing.assert_allclose(view.colours((10, 10))[0], 0.85 * np.array(BLUE), atol=3)
    view.control("Channel 1").uncheck()
    assert view.wait(loaded=True).colours(LEFT).tolist() == [[0, 0, 0]]
    view.control("Black point").first.fill("500")
    expect(view.control("Black value").first).to_have_value("500")

    view.drag((150, 70), (180, 100))
    view.wait().control("T").fill("0")
    assert notebook.value("viewer.annotations.shapes[0].plane") == {"T": 2, "Z": 3}
    view.button("1 shape on other planes ›").click()
    expect(view.control("T")).to_have_value("2")


def test_two_widgets_and_two_views_of_one(notebook):
    first, twin, other = notebook.run_all(
        "viewer = nnseg.annotate(image, both[:1], height=150); viewer",
        "viewer",
        "other = nnseg.annotate(image, height=150); other",
    )
    start = twin.wait(loaded=True).bounds()
    first.wait(loaded=True).button("+").click()
    notebook.page.keyboard.press("2")
    first.drag((120, 40), (140, 70))
    first.wait(fresh=True)
    red, _, blue = twin.wait(fresh=True).colours(LEFT)[0]
    assert red > blue + 50 and (twin.bounds() == start).all()
    other.wait(loaded=True).drag((10, 10), (30, 30))
    other.wait()
    assert notebook.value("boxes(other)") == [[1, 10, 10, 30, 30]]
    assert notebook.value("boxes(viewer)") == [[1, 10, 10, 40, 40], [2, 120, 40, 140, 70]]


def test_the_kernel_answers_while_it_trains_and_cancel_stops_it(notebook):
    view = notebook.run_all(
        "import threading, dask.array as da\n"
        "disk = threading.Event()\n"
        "slow = da.from_array(image).map_blocks(lambda a: disk.wait() and a, meta=image[:0, :0])\n"
        "viewer = nnseg.annotate(slow, both); viewer"
    )[0].wait(state="working")
    assert notebook.value("1 + 1") == 2
    view.button("Cancel").click()
    expect(view.status).to_contain_text("Cancelled")
    notebook.value("disk.set()")
    view.wait(loaded=True, fresh=False, state="stale").button("Run").click()
    view.wait(fresh=True)


def test_edits_made_while_a_cell_runs_are_shown_and_kept(notebook):
    view = show(notebook, "image")
    with notebook.busy():
        view.drag((10, 10), (40, 40))
        view.drag((25, 25))
        view.drag((25, 25), (65, 75))
        expect(view.status).to_have_text("Waiting for the kernel…")
        red, _, blue = view.colours((65, 75))[0]
    view.wait()
    assert red > blue + 20 and notebook.value("boxes(viewer)") == [[1, 50, 60, 80, 90]]


def test_a_huge_lazy_image_opens_on_its_marks_and_is_labelled_where_it_is_seen(notebook):
    view = notebook.run_all(
        "import dask.array as da\n"
        "huge = da.tile(da.from_array(np.tile(image, (10, 5))), (17, 20))[:20_000]\n"
        "viewer = nnseg.annotate(huge, both); viewer"
    )[0].wait(loaded=True, fresh=True)
    assert view.bounds()[2] < 1000
    view.canvas.focus()
    for _ in range(12):
        notebook.page.keyboard.press("ArrowRight")
    view.wait(loaded=True, fresh=True).control("Opacity").fill("1")
    assert view.colours((850, 60), (950, 60)).tolist() == [list(ORANGE), list(BLUE)]
    assert notebook.value("viewer.labels[-1, -200::150].compute().tolist()") == [1, 2]


def test_it_follows_the_theme(notebook):
    view = show(notebook, "image")
    notebook.theme("Dark")
    expect(view.root).to_have_css("background-color", "rgb(33, 33, 33)")
    expect(view.root).to_have_css("color-scheme", "dark")


def test_one_key_steps_through_fill_outlines_and_none(notebook):
    view = show(notebook, "image, both").wait(fresh=True)
    view.drag(LEFT)
    edge = [(x, 60) for x in np.arange(92, 108, 0.1)]
    filled, seen = view.colours(LEFT)[0], []
    for _ in range(3):
        notebook.page.keyboard.press("o")
        inside = view.colours(LEFT)[0]
        seen.append((len(set(inside)) > 1, list(ORANGE) in view.colours(*edge).tolist()))
    assert seen == [(False, True), (False, False), (True, False)]
    assert (inside == filled).all()


def test_channels_to_learn_from_are_ticked(notebook):
    view = show(notebook, "np.stack([image, image[::-1, ::-1]]), both, 'cpn', 'CYX'")
    view.root.get_by_text("More options").click()
    with view.changing():
        view.control("Learn from 1").uncheck()
    assert notebook.value("viewer.options['channels']") == [0]
