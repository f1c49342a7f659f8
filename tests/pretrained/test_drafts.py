"""The live result, while pretrained features are still to be computed."""

import numpy as np
import pytest

from napari_nnseg.data.image import as_image
from napari_nnseg.data.windows import Tile, whole
from napari_nnseg.pipeline.backbone import encoding
from napari_nnseg.pipeline.live import controller as live
from tests.pipeline.test_live import FrontEnd, request
from tests.scenes import needs_weights, weave

pytestmark = needs_weights
PIXELS, MARKS, _ = weave(shape=(288, 1100))
IMAGE = as_image(PIXELS)


@pytest.fixture
def front(encoded):
    front = FrontEnd()
    front.controller.look(Tile((), whole(PIXELS.shape)))
    front.controller.update(request(MARKS, "pretrained", image=IMAGE))
    yield front
    front.controller.cancel()
    front.controller.wait()


def test_a_draft_comes_first_and_none_of_it_is_left(front, encoded):
    front.until(live.Drafted)
    (ready,) = front.of(live.Ready)
    assert ready.draft and not front.of(live.Shown)
    assert (draft := front.painted(PIXELS.shape)).all()
    # Once more, for the part of the image that training did not reach.
    front.until(live.Drafted)
    assert front.painted(PIXELS.shape).all() and not front.of(live.Shown)
    front.until()
    final = front.controller.model.predict(PIXELS)
    assert np.array_equal(front.painted(PIXELS.shape), final) and (final != draft).any()
    canvas = front.of(live.Ready)[-1].canvases["labels"]
    assert np.array_equal(canvas.read(Tile((), whole(PIXELS.shape)))[0], final)

    count, marks = len(encoded), MARKS.copy()
    marks[120:140, 20:50] = 1
    front.events.clear()
    front.controller.update(request(marks, "pretrained", image=IMAGE))
    front.until()
    assert front.of(live.Completed) and not front.of(live.Drafted) and len(encoded) == count


def test_cancel_stops_the_network_but_not_an_export(front, encoded):
    front.until(live.Drafted)
    front.until(live.Ready)
    front.controller.cancel()
    front.drain()
    count = len(encoded)
    assert front.of(live.Ready)[-1].prediction.array().all() and len(encoded) > count


def test_a_download_is_shown_at_once_and_its_failure_too(encoded, monkeypatch):
    def offline(digest, watcher):
        watcher("Downloading", 0)
        raise ValueError("Cannot download.")

    monkeypatch.setattr(encoding, "network", offline)
    front = FrontEnd()
    front.controller.update(request(MARKS, "pretrained", image=IMAGE))
    assert front.until().message == "Cannot download."
    assert live.Working("Downloading", 0) in front.events and front.controller.model is None
