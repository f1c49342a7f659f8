"""Objects in a real JupyterLab."""

from .test_browser import expect

SETUP = """
y, x = np.indices((120, 200))
pairs = np.any([np.hypot(y % 60 - 30, x % 100 - at) < 14 for at in (35, 60)], 0)
nuclei = np.random.default_rng(0).normal(40 + 120 * pairs, 4).astype("uint8")
marks = [Shape.rectangle(0, 0, 200, 14, 1), Shape.rectangle(78, 0, 40, 120, 1)]
"""
COUNT = "len(nnseg.measure_objects(viewer.result))"


def test_ticking_counting_and_fixing(notebook):
    start = "marks + [Shape.rectangle(27, 22, 16, 16, 2)], 'bpn', window=1"
    (view,) = notebook.run_all(SETUP, f"viewer = nnseg.annotate(nuclei, {start}); viewer")
    view.wait(loaded=True).control("Objects").nth(1).check()
    expect(view.status).to_contain_text("8 objects.")
    first, second = view.wait(fresh=True).colours((35, 90), (60, 90))
    assert abs(first - second).max() > 20
    view.control("The brush will").select_option("merge")
    view.drag((35, 90), (60, 90))
    expect(view.status).to_contain_text("7 objects.")
    assert notebook.value(COUNT) == 7 and len(notebook.value("boxes(viewer)")) == 3
    view.button("Undo").click()
    expect(view.status).to_contain_text("8 objects.")


def test_the_brush_outlines_a_cell(notebook):
    (view,) = notebook.run_all(SETUP, "viewer = nnseg.annotate(nuclei, marks, 'cells'); viewer")
    view.wait(loaded=True).button("Add class").click()
    view.control("The brush will").select_option("outline")
    view.drag((21, 30), (25, 20), (35, 16), (45, 20), (48, 30), (45, 40), (35, 44), (25, 40))
    expect(view.status).to_contain_text("8 objects.")
    assert notebook.value("viewer.annotations.shapes[-1].geometry.area") > 500
