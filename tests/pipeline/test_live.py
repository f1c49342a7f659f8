import queue
import threading

import numpy as np
import pytest

import napari_nnseg as nnseg
from napari_nnseg.data.image import as_image
from napari_nnseg.data.windows import Tile, area, whole
from napari_nnseg.pipeline.live import canvas as canvases
from napari_nnseg.pipeline.live import controller as live
from napari_nnseg.pipeline.live.canvas import Canvas
from napari_nnseg.pipeline.prediction.prediction import Prediction
from tests.scenes import discs

PIXELS, MARKS, _ = discs((1100, 1300))
IMAGE = as_image(PIXELS)
CORNER, FAR = Tile((), np.s_[0:100, 0:100]), Tile((), np.s_[1000:1100, 1200:1300])


def request(marks=MARKS, method="cpn", outputs=("labels",), image=IMAGE, **options):
    annotations = None if marks is None else nnseg.Annotations(painted=marks)
    return live.Request(live.Training((image,), (annotations,), method, options), image, outputs)


class FrontEnd:
    def __init__(self):
        self.calls, self.events = queue.Queue(), []
        self.controller = live.LiveController(self.calls.put, self.events.append)

    def until(self, kind=(live.Idle, live.Failed)):
        start = len(self.events)
        while not any(isinstance(each, kind) for each in self.events[start:]):
            self.calls.get(timeout=120)()
        return self.events[-1]

    def drain(self):
        self.controller.wait()
        while not self.calls.empty():
            self.calls.get()()

    def of(self, kind):
        return [each for each in self.events if isinstance(each, kind)]

    def painted(self, shape=PIXELS.shape):
        labels = np.zeros(shape, np.uint32)
        for _, tile, values in self.of(live.Painted):
            labels[tile.window] = values[0]
        return labels


@pytest.fixture
def front():
    front = FrontEnd()
    yield front
    front.controller.cancel()
    front.controller.wait()


@pytest.fixture
def held(monkeypatch):
    """No tile is computed until it is set."""
    gate, compute = threading.Event(), Prediction.compute_together
    gate.reached = threading.Event()

    def waiting(self, tile, outputs):
        gate.reached.set()
        gate.wait(60)
        return compute(self, tile, outputs)

    monkeypatch.setattr(Prediction, "compute_together", waiting)
    yield gate
    gate.set()


def test_the_view_comes_first_and_then_everything_else(front):
    front.controller.look(FAR)
    front.controller.update(request())
    front.until(live.Shown)
    assert front.painted()[FAR.window].all()
    assert front.painted().astype(bool).mean() < 0.1
    front.until()
    np.testing.assert_array_equal(front.painted(), nnseg.segment(PIXELS, MARKS, "cpn"))
    assert sum(area(each.tile.window) for each in front.of(live.Painted)) < 1.1 * PIXELS.size
    kinds = [type(e) for e in front.events if not isinstance(e, live.Working | live.Painted)]
    assert kinds == [live.Ready, live.Shown, live.Completed, live.Compared, live.Scored, live.Idle]
    assert set(front.of(live.Scored)[0].scores.accuracy) == {1, 2}


def test_the_newest_request_wins(front, held):
    front.controller.update(request(), delay=0)
    assert held.reached.wait(60)
    swapped = np.where(MARKS, 3 - MARKS, 0)
    for _ in range(20):
        front.controller.update(request(swapped))
    held.set()
    front.until()
    assert len(front.of(live.Ready)) == 1
    np.testing.assert_array_equal(front.painted(), nnseg.segment(PIXELS, swapped, "cpn"))


def test_nothing_arrives_after_a_cancel_not_even_for_a_new_view(front, held):
    front.controller.update(request(), delay=0)
    assert held.reached.wait(60)
    front.controller.cancel()
    held.set()
    front.controller.look(FAR)
    front.drain()
    assert front.events == []


def test_a_large_result_follows_the_view_and_loses_no_tile_to_a_move(front, held, monkeypatch):
    monkeypatch.setattr(live, "WHOLE_VALUES", 1000)
    front.controller.look(CORNER)
    front.controller.update(request(), delay=0)
    assert held.reached.wait(60)
    front.controller.look(FAR)
    held.set()
    front.until()
    assert len(front.of(live.Shown)) == 1
    assert front.painted()[CORNER.window].all()
    assert front.painted()[FAR.window].all()
    assert not front.painted()[500, 500]
    front.controller.look(Tile((), np.s_[450:550, 450:550]))
    front.until()
    assert front.painted()[500, 500]
    assert (len(front.of(live.Ready)), front.of(live.Completed)) == (1, [])


def test_a_whole_result_is_completed_however_the_view_moves(front):
    front.controller.update(request(), delay=0)
    for at in range(0, 1000, 50):
        front.controller.look(Tile((), np.s_[at : at + 90, 0:90]))
        if front.controller.model is None:
            front.until(live.Ready)
    front.drain()
    assert len(front.of(live.Completed)) == 1
    assert front.painted().all()


def test_only_the_middle_of_too_large_a_view_is_computed(front, monkeypatch):
    monkeypatch.setattr(live, "WHOLE_VALUES", 1000)
    monkeypatch.setattr(live, "VIEW_VALUES", 200 * 200)
    front.controller.look(Tile((), whole(PIXELS.shape)))
    front.controller.update(request())
    front.until()
    assert front.of(live.Shown) == [live.Shown(complete=False)]
    assert front.painted()[550, 650]
    assert sum(area(each.tile.window) for each in front.of(live.Painted)) <= 384 * 384


def test_adjusting_or_adding_an_output_does_not_train_again(front):
    small = as_image(discs()[0])
    first = request(None, "edges", image=small)
    front.controller.update(first)
    front.until()
    job, front.events[:] = front.controller.job, []
    adjusted = live.Training(first.source.images, (None,), "edges", {"threshold": 0.7})
    front.controller.update(live.Request(adjusted, small, ("regions",)))
    front.until()
    assert front.controller.job.data is job.data
    expected = nnseg.train(small, None, "edges", threshold=0.7).predict(small, output="regions")
    np.testing.assert_array_equal(front.painted(small.shape), expected)
    assert expected.max() > 1


def boxes(*names, second=(20, 16, 16, 16)):
    shapes = nnseg.Shape.rectangle(2, 2, 12, 7, 1), nnseg.Shape.rectangle(*second, 2)
    classes = (nnseg.LabelClass(id, name, f"#00000{len(name)}") for id, name in enumerate(names, 1))
    return nnseg.Annotations(shapes, tuple(classes))


@pytest.mark.parametrize(
    ("first", "second", "kept"),
    [
        ([boxes("a", "b")], [boxes("b", "glass*")], True),
        ([boxes("a", "b")], [boxes("a", "b", "empty")], True),
        ([boxes("a", "b")], [boxes("a", "b", second=(21, 16, 16, 16))], False),
        ([boxes("a", "b")] * 2, [boxes("x", "y")] * 2, True),
        ([boxes("a", "b")] * 2, [boxes("a", "b"), boxes("b", "a")], False),
    ],
)
def test_names_and_colours_train_again_only_if_they_join_other_marks(front, first, second, kept):
    images, models = (as_image(discs()[0]),) * len(first), []
    for marks in (first, second):
        front.controller.update(live.Request(live.Training(images, tuple(marks), "cpn"), images[0]))
        front.until()
        models.append(front.controller.model)
    assert (models[0].preprocessing is models[1].preprocessing) == kept
    fresh = nnseg.train(list(images), second, "cpn")
    assert (models[1].classes, models[1].ids) == (fresh.classes, fresh.ids)
    np.testing.assert_array_equal(*(each.predict_proba(images[0]) for each in (models[1], fresh)))


@pytest.mark.parametrize(
    ("given", "words", "needs_marks"),
    [(request(MARKS == 1), "second class", True), (request(window=4), "window must", False)],
)
def test_bad_input_is_one_event(front, given, words, needs_marks):
    front.controller.update(given)
    failure = front.until()
    assert (words in failure.message, failure.needs_marks) == (True, needs_marks)


def test_a_canvas_reads_any_step_and_forgets_its_oldest_tiles(monkeypatch):
    prediction = nnseg.train(PIXELS, MARKS, "cpn").on(PIXELS)
    canvas, everything = Canvas(prediction, "probabilities"), Tile((), whole(PIXELS.shape))
    for tile, values in canvas.result.stream(canvas.missing(everything)):
        canvas.add(tile, values)
    assert canvas.missing(everything) == []
    expected = prediction.result("probabilities").array()[1:, 301:900:7, 5:1300:7]
    read = canvas.read(Tile((), np.s_[301:900, 5:1300]), 7, [1])
    np.testing.assert_allclose(read, expected, atol=1e-5)
    monkeypatch.setattr(canvases, "MAX_BYTES", 1)
    canvas.add(tile, values)
    assert len(canvas.tiles(())) == 1
    assert canvas.missing(everything)
