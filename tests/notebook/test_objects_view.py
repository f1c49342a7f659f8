"""Objects in a real JupyterLab."""

import numpy as np

from .test_browser import BLUE, ORANGE, expect

# Four pairs of touching nuclei. Those on the right of the image are brighter.
SETUP = """
y, x = np.indices((120, 200))
pairs = np.any([np.hypot(y % 60 - 30, x % 100 - at) < 14 for at in (35, 60)], 0)
nuclei = np.random.default_rng(0).normal(40 + (90 + 90 * (x > 100)) * pairs, 4).astype("uint8")
marks = [Shape.rectangle(0, 0, 200, 14, 1), Shape.rectangle(78, 0, 40, 120, 1)]
inside = [Shape.rectangle(27, 22, 16, 16, 2), Shape.rectangle(127, 22, 16, 16, 2)]
table = lambda: nnseg.measure_objects(viewer.result)
"""


def opened(notebook, arguments):
    (view,) = notebook.run_all(SETUP, f"viewer = nnseg.annotate({arguments}); viewer")
    return view.wait(loaded=True)


def tool(view, name):
    view.root.locator(".nnseg-tools").get_by_role("button", name=name).click()


def test_ticking_counting_and_fixing(notebook):
    view = opened(notebook, "nuclei, marks + inside, 'bpn', window=1")
    view.control("Objects").nth(1).check()
    first, second = view.says("8 objects.").wait(fresh=True).colours((35, 90), (60, 90))
    assert abs(first - second).max() > 20
    for name, points, count in (
        ("Merge", [(35, 90), (60, 90)], 7),
        ("Delete", [(135, 90)], 6),
        ("Split", [(160, 70), (160, 110)], 7),
        ("Add", [(85, 50), (105, 50), (105, 70), (85, 70)], 8),
    ):
        tool(view, name)
        view.drag(*points)
        view.says(f"{count} objects.")
        assert notebook.value("len(table())") == count
    assert len(notebook.value("boxes(viewer)")) == 4
    view.button("Undo").click()
    view.says("7 objects.")


def test_rows_lead_to_objects_and_objects_to_rows(notebook):
    many = "np.tile(nuclei, (4, 4)), marks + inside, 'bpn', window=1, objects=2, height=300"
    view = opened(notebook, many).says("128 objects.")
    rows = view.root.locator("tbody tr")
    expect(rows).to_have_count(50)
    view.button("›").click()
    expect(view.root.locator(".nnseg-pager:visible")).to_contain_text("51–100 of 128")
    rows.nth(20).click()
    expect(rows.nth(20)).to_have_attribute("aria-selected", "true")
    centre = notebook.value("table().loc[70, ['x', 'y']].tolist()")
    np.testing.assert_allclose(view.bounds().reshape(2, 2).mean(axis=0), centre, atol=2)
    rim = [(centre[0], centre[1] - rise) for rise in np.arange(10, 17, 0.5)]
    assert [255] * 3 in view.colours(*rim).tolist()

    view.button("Fit").click()
    tool(view, "Find")
    view.drag((760, 450))
    expect(view.root.locator("tr[aria-selected=true] td").first).to_have_text("128")
    view.root.get_by_role("columnheader", name="object", exact=True).dblclick()
    expect(rows.first.locator("td").first).to_have_text("128")


def test_kinds_by_example_and_by_threshold_and_rings(notebook):
    view = opened(notebook, "nuclei, marks + inside, 'bpn', window=1, objects=2").says("8 objects.")
    view.root.get_by_text("Kinds by example").click()
    for kind, x in (("<b>bright", 100), ("dim", 0)):
        view.control("Kind").fill(kind)
        view.drag((x + 35, 30))
        view.drag((x + 60, 90))
    view.wait().says("8 objects: 4 <b>bright, 4 dim.").control("Opacity").fill("1")
    assert view.wait(fresh=True).colours((160, 30), (60, 30)).tolist() == [[*ORANGE], [*BLUE]]
    expect(view.root.locator("tbody tr").first).to_contain_text("dim")
    assert notebook.value("viewer.model.objects.kinds.names") == ["<b>bright", "dim"]

    view.button("Clear kinds").click()
    view.says("8 objects.").root.get_by_text("Kinds by threshold").click()
    expect(view.control("Histogram").locator("b")).to_have_count(48)
    view.control("Histogram").click()
    view.says("8 objects: 4 negative, 4 positive.")
    assert 160 < float(view.control("Threshold").input_value()) < 190

    view.root.get_by_text("Size and cells").click()
    view.control("ring").fill("3")
    view.control("ring").press("Enter")
    expect(view.root.locator("thead")).to_contain_text("nucleus_to_cell")


def test_cells_are_outlined_by_dragging_by_clicking_and_by_accepting(notebook):
    view = opened(notebook, "nuclei, marks, 'cells'")
    press = notebook.page.keyboard.press
    ring = np.array(
        [(21, 30), (25, 20), (35, 16), (45, 20), (48, 30), (45, 40), (35, 44), (25, 40)]
    )
    view.button("Outline").click()
    press("2")
    view.drag(*ring)
    for corner in (*(ring + np.array([100, 0])), (110, 60)):
        view.drag(corner)
    press("Backspace")
    view.drag((121, 30))
    view.wait(fresh=True).says("8 objects.")
    tool(view, "Accept")
    view.drag((60, 90))
    view.wait()
    areas = notebook.value("[each.geometry.area for each in viewer.annotations.shapes[2:]]")
    np.testing.assert_allclose(areas[:2], 550, atol=15)
    assert len(areas) == 3 and 400 < areas[2] < 700
