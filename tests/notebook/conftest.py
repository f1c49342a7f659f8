from importlib.util import find_spec

import pytest

from tests.conftest import IN_CI

from .stand_in import StandIn

SETUP = """
import sys
# Importing any of these now fails, as on a server that has no Qt.
sys.modules |= dict.fromkeys(["PyQt5", "PyQt6", "PySide6", "qtpy", "napari", "magicgui", "superqt"])
import numpy as np, shapely
import napari_nnseg as nnseg
from napari_nnseg import Annotations, LabelClass, Shape

# Dark on the left, bright on the right.
image = np.random.default_rng(0).normal(70, 6, (120, 200)).astype("uint8")
image[:, 100:] += 110
both = [Shape.rectangle(10, 10, 30, 30, 1), Shape.rectangle(150, 70, 30, 30, 2)]
boxes = lambda viewer: [[s.class_id, *s.geometry.bounds] for s in viewer.annotations.shapes]
"""


def need(what, found):
    if not found and not IN_CI:
        pytest.skip(f"needs {what}")


def _opened(folder, firefox):
    for package in ("anywidget", "jupyterlab", "playwright"):
        need(package, find_spec(package))
    from .firefox import FIREFOX
    from .lab import CHROMIUM, open_notebook

    need(*(("Firefox on PATH", FIREFOX) if firefox else ("Chromium on PATH", CHROMIUM)))
    with open_notebook(folder, firefox=firefox) as notebook:
        notebook.run_all(SETUP)
        yield notebook


@pytest.fixture(scope="package")
def _lab(tmp_path_factory):
    yield from _opened(tmp_path_factory.mktemp("lab"), firefox=False)


@pytest.fixture
def in_firefox(tmp_path):
    """As `notebook`."""
    yield from _opened(tmp_path, firefox=True)


@pytest.fixture
def notebook(_lab):
    """A notebook in a real JupyterLab, whose kernel can import no Qt."""
    _lab.faults.clear()
    yield _lab
    assert _lab.faults == []


@pytest.fixture
def annotate(monkeypatch):
    """`nnseg.annotate`, returning the widget and a stand-in for its browser."""
    need("anywidget", find_spec("anywidget"))
    import napari_nnseg as nnseg
    from napari_nnseg.notebook.viewer import Viewer

    browsers = {}

    def send(viewer, message, buffers):
        if viewer in browsers:
            browsers[viewer].hear(message, buffers)

    def opened(*arguments, **keywords):
        viewer = nnseg.annotate(*arguments, **keywords)
        browsers[viewer] = StandIn(viewer)
        browsers[viewer].say("hello")
        return viewer, browsers[viewer]

    monkeypatch.setattr(Viewer, "send", send)
    yield opened
    for viewer in browsers:
        viewer.close()
