import os

import pytest

# The tests must neither follow nor change the user's own napari settings.
os.environ["NAPARI_CONFIG"] = ""


@pytest.fixture
def viewer(qtbot):
    """pytest-qt fails a test on any exception in a callback."""
    import napari

    viewer = napari.Viewer(show=False)
    yield viewer
    from tests.widgets.driving import close

    close(viewer)


@pytest.fixture
def answer(monkeypatch):
    """Have a dialog return this, in place of asking."""
    from napari_nnseg.widgets.panels import dialogs

    return lambda name, value: monkeypatch.setattr(dialogs, name, lambda *_, **__: value)


@pytest.fixture
def gate(monkeypatch):
    """Holds back every tile after the first ``free``, until it is opened."""
    import threading

    from napari_nnseg.pipeline.prediction.prediction import Prediction

    gate, compute = threading.Event(), Prediction.compute_together
    gate.free, gate.reached = float("inf"), threading.Event()

    def held(self, tile, outputs):
        gate.free -= 1
        if gate.free < 0:
            gate.reached.set()
            gate.wait(60)
        return compute(self, tile, outputs)

    monkeypatch.setattr(Prediction, "compute_together", held)
    yield gate
    gate.set()
