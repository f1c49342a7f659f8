"""A study in a real JupyterLab."""

from tests.scenes import needs_weights
from tests.study.sections import poor_study

from .test_browser import LEFT, expect, show


def test_a_study_is_made_corrected_approved_and_tabulated(notebook):
    view = show(notebook, "image[:, ::-1] + 1")
    press = notebook.page.keyboard.press
    view.drag((10, 10), (40, 40))
    view.button("Make a study").click()
    view.wait(image="image.tif")
    assert notebook.value("boxes(viewer)") == [[1, 10, 10, 40, 40]]

    more = "import tifffile; tifffile.imwrite('b.tif', image); viewer.study.add('b.tif')"
    view = notebook.run_all(more, "viewer = nnseg.annotate(viewer.study); viewer")[0]
    view.wait(loaded=True).drag(LEFT)
    press("2")
    view.drag((150, 70), (180, 100))
    view.wait(fresh=True, state="ready").button("Correct").click()
    view.drag((50, 80), (70, 100))
    view.wait(fresh=True)
    press("x")
    red, _, blue = view.colours(LEFT)[0]
    assert blue > red and notebook.value("int(viewer.labels[90, 60]), len(boxes(viewer))") == [2, 2]

    press("y")
    view.wait(image="b.tif", fresh=True, loaded=True)
    assert view.colours(LEFT)[0, 2] > view.colours(LEFT)[0, 0]
    cards = view.root.locator(".nnseg-cards button")
    expect(cards.first).to_contain_text("✓ approved, marked, corrected")
    expect(cards.last).to_contain_text("1 50%, 2 50%")
    expect(cards.last.locator("img")).not_to_have_js_property("naturalWidth", 0)
    view.button("Study table").click()
    pixels = notebook.value("int(viewer.study.table().pixels[0])")
    expect(view.root.locator("tbody tr").first.locator("td").nth(3)).to_have_text(str(pixels))

    view.button("Images").click()
    cards.first.click()
    view.wait(image="image.tif")
    assert notebook.value("nnseg.Study('nnseg study').approved()") == ["image.tif"]
    view.button("Reopen").click()
    expect(view.button("Approve")).to_be_visible()
    press("n")
    view.wait(image="b.tif")
    assert notebook.value("viewer.study.approved()") == []


@needs_weights
def test_a_poor_study_offers_pretrained_and_then_shows_both_scores(notebook, tmp_path):
    view = show(notebook, f"nnseg.Study({str(poor_study(tmp_path).path)!r})")
    view.button("Try pretrained").click()
    view.says("With adaptive alone")
    expect(view.button("Try pretrained")).to_be_hidden()
    assert notebook.value("viewer.model.method") == "pretrained"
