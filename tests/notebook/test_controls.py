"""The widget's keys, lists, sliders and status, in a real JupyterLab."""

import re

import numpy as np

from .test_browser import BLUE, LEFT, RIGHT, expect, show


def click_on(notebook, locator):
    """With the mouse alone, whether or not the thing takes clicks."""
    locator.scroll_into_view_if_needed()
    box = locator.bounding_box()
    notebook.page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)


def test_keys_stay_in_the_widget_wherever_it_was_clicked(notebook):
    view = show(notebook, "image, both + [Shape.rectangle(50, 50, 9, 9, 1)], 'cpn'")
    cells, press = notebook.cells(), notebook.page.keyboard.press
    view.control("Method").focus()
    press("b")
    expect(view.button("Brush")).to_have_attribute("aria-pressed", "true")
    for place in (
        view.root.locator(".nnseg-class small", has_text="%").first,
        view.root.get_by_text("Display", exact=True),
        view.button("Redo"),
        view.root.locator(".nnseg-name").first,
        view.status,
    ):
        notebook.page.evaluate("panel.content.activeCell.node.focus()")
        click_on(notebook, place)
        for key, tool in (("m", "Move"), ("b", "Brush")):
            press(key)
            expect(view.button(tool)).to_have_attribute("aria-pressed", "true")

    # This button is disabled by its own action, while it has the focus.
    view.drag((120, 20))
    view.wait().button("Undo").focus()
    press("Enter")
    expect(view.button("Undo")).to_be_disabled()
    press("r")
    expect(view.button("Rectangle")).to_have_attribute("aria-pressed", "true")
    assert notebook.cells() == cells
    assert notebook.value("viewer.method, viewer.annotations.classes[0].name") == ["cpn", "1"]


def test_renaming_and_a_long_list_of_classes(notebook):
    name = "f'a very long name of a tissue, grade {k}'"
    names = f"[LabelClass(k, {name}, '#808080') for k in range(1, 11)]"
    view = show(notebook, f"image, Annotations((), {names}), live=False")
    keyboard, rows = notebook.page.keyboard, view.root.locator(".nnseg-class")

    def listed():
        view.wait()
        return notebook.value("[each.name for each in viewer.annotations.classes]")

    for text, key in (("gland", "Enter"), ("oops", "Escape")):
        rows.first.locator(".nnseg-name").dblclick()
        keyboard.type(text)
        keyboard.press(key)
    assert listed()[0] == "gland"
    keyboard.press("0")
    expect(rows.last).to_be_in_viewport(ratio=0.9)
    assert rows.last.locator(".nnseg-name").evaluate("e => e.scrollWidth <= e.clientWidth")

    view.button("×").first.dblclick(delay=100)
    assert len(listed()) == 9
    for left in range(8, -1, -1):
        view.button("×").first.click()
        expect(rows).to_have_count(left)
    view.wait().drag((10, 10), (40, 40))
    assert listed() == ["1"] and notebook.value("boxes(viewer)") == [[1, 10, 10, 40, 40]]


def test_a_stack_has_a_steady_slider_and_a_contrast_within_reach(notebook):
    view = notebook.run_all(
        "stack = np.stack([image // 40, *[image.astype('u2') * 4] * 11]); stack[:, 0, 0] = 65535\n"
        "viewer = nnseg.annotate(stack, both, axes='ZYX', live=False); viewer"
    )[0].wait(loaded=True)
    before = view.control("Z").bounding_box()
    view.control("Z").fill("11")
    expect(view.button("2 shapes on other planes ›")).to_be_visible()
    assert view.control("Z").bounding_box() == before
    dark, bright = view.wait(loaded=True).colours(LEFT, RIGHT)[:, 0]
    assert 60 < dark < 130 and 200 < bright < 255
    assert int(view.control("White point").input_value()) > 200

    view.control("White value").fill("7200")
    view.control("White value").press("Enter")
    assert abs(view.wait(loaded=True).colours(RIGHT)[0, 0] - 25) < 4

    notebook.page.mouse.move(*view.on_page((30, 60))[0])
    notebook.page.mouse.wheel(0, -900)
    expect(view.root.locator(".nnseg-zoom")).to_have_text(re.compile(r"\d{4}%"))
    view.button("Auto contrast").click()
    expect(view.control("White value")).to_have_value(re.compile(r"^3\d\d"))


def test_a_tile_that_fails_once_is_read_again(notebook):
    view = notebook.run_all(
        "class Flaky:\n"
        "    shape, dtype, ndim, failing = (120, 200, 3), image.dtype, 3, True\n"
        "    def __getitem__(self, index):\n"
        "        if self.failing: raise OSError('The share is away')\n"
        "        return np.dstack([image] * 3)[index]\n"
        "viewer = nnseg.annotate(source := Flaky()); viewer"
    )[0].says("The share is away")
    notebook.value("setattr(source, 'failing', False)")
    assert view.wait(loaded=True).colours(RIGHT).min() > 150
    expect(view.status).not_to_contain_text("away")


def test_the_status_and_the_overlay_stay_true(notebook):
    view = show(notebook, "image, both, 'cpn'").wait(fresh=True)
    view.control("window").fill("-4")
    view.control("window").press("Enter")
    view.says("window must be")
    notebook.value("setattr(viewer, 'annotations', both[:1])")
    view.says("Mark a second class").button("Undo").click()
    expect(view.wait(fresh=True).status).not_to_contain_text("window must be")

    with notebook.busy():
        view.control("Output").select_option("uncertainty")
        assert len(set(view.colours(LEFT)[0])) == 1
    expect(view.wait(fresh=True).control("The colours from 0 to 1")).to_be_visible()
    view.control("Output").select_option("labels")
    view.wait(fresh=True).control("Opacity").fill("1")
    view.control("Class to show").select_option("2")
    left, right = view.wait(fresh=True).colours(LEFT, RIGHT)
    assert len(set(left)) == 1 and tuple(right) == BLUE


def test_a_shape_outside_the_image_is_pointed_at(notebook):
    view = show(notebook, "image, both + [Shape.rectangle(500, 0, 40, 40, 1)]")
    view.says("shape 3").button("Show shape 3").click()
    assert view.bounds()[2] > 540 and np.ptp(view.colours((520, 20))) > 50
    notebook.page.keyboard.press("Delete")
    expect(view.button("Show shape 3")).to_be_hidden()
    view.drag((300, 10), (340, 50))
    view.says("That rectangle holds no pixel of the image")
    assert len(notebook.value("boxes(viewer)")) == 2
