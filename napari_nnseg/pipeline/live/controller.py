"""The live controller behind the docks and the notebook: edits in, fresh tiles out."""

import math
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, partial
from itertools import takewhile
from typing import Any, NamedTuple

from numpy.typing import NDArray

from ...core.blocks import Window
from ...core.method import NotKept, Progress
from ...data.coordinates import rescaled
from ...data.windows import Tile, area, overlap, whole
from ..backbone.encoding import CachedBackbone
from ..errors import message_for
from ..feature_cache import FeatureCache
from ..model.model import Model
from ..prediction.prediction import LABELS, OBJECTS, ONE_PASS, Prediction
from ..tiling.tiles import in_parallel, thread_count
from ..training.job import NeedsMarks, TrainingJob, prepare
from ..training.validation import HeldOut, held_out
from .canvas import Canvas
from .drafts import IMPATIENT, at_once, using
from .objects import ObjectCanvas
from .requests import Request, Training, reused
from .runner import Dispatch, Run, Runner

#: Long enough to merge the events of one gesture, and too short to notice.
DEBOUNCE = 0.01
#: Scoring waits this long, so that the front end has the processor to draw the labels first.
SCORING_DELAY = 0.06
#: Results of up to this many values are computed whole; of larger ones, only what is in view.
WHOLE_VALUES = 128_000_000
#: A plane of a pyramid is computed whole only up to this many pixels.
SLIDE_PIXELS = 4096**2
#: A view is filled from its middle, up to this many values.
VIEW_VALUES = 96_000_000
_PROGRESS_EVERY = 0.1
_ENCODING = "Pretrained features"


class Working(NamedTuple):
    stage: str
    share: float


class Ready(NamedTuple):
    """There is a new prediction. Its canvases are empty, and `Painted` events follow."""

    prediction: Prediction
    canvases: Mapping[str, Canvas]
    #: All of it will be computed, and not only what is in view.
    whole: bool
    notes: tuple[str, ...]
    #: It is a stand-in's, for the view only. The model is not trained yet; another `Ready` follows.
    draft: bool = False


class Painted(NamedTuple):
    output: str
    #: On the prediction's pixels.
    tile: Tile
    values: NDArray[Any]


class Shown(NamedTuple):
    """The view is up to date."""

    #: False where the view holds too much, and only its middle was computed.
    complete: bool


class Drafted(NamedTuple):
    """The view shows a stand-in's result, wholly or in part. `Shown` is still to come."""


class Completed(NamedTuple):
    """The whole result has been painted."""


class Scored(NamedTuple):
    """See `held_out`."""

    scores: HeldOut


class Compared(NamedTuple):
    """The image has been held against what the model learned from."""

    #: See `Prediction.unfamiliar`.
    unfamiliar: float | None


class Idle(NamedTuple):
    """The last event of a request, or of a move of the view, that did not fail."""


class Failed(NamedTuple):
    message: str
    #: The user has only not drawn enough yet.
    needs_marks: bool


Event = Working | Ready | Painted | Drafted | Shown | Completed | Compared | Scored | Idle | Failed


@dataclass
class _State:
    """How far a request has got."""

    request: Request
    job: TrainingJob | None = None
    model: Model | None = None
    ready: Ready | None = None
    compared: Compared | None = None
    scores: HeldOut | None = None
    completed: bool = False
    #: A job is at work on tiles, and will notice if the view moves.
    painting: bool = False


class LiveController:
    """Call it from one thread; ``listener`` is called on that thread too, through ``dispatch``.

    After `update` or `cancel`, no event of an earlier request arrives.
    """

    def __init__(self, dispatch: Dispatch, listener: Callable[[Event], None]) -> None:
        self._listener = listener
        self._runner = Runner(dispatch)
        self._state: _State | None = None
        #: The last that got as far as a model. A look at an approved image does not lose it.
        self._trained: _State | None = None
        self._view: Tile | None = None
        self._active = False
        self._cache = FeatureCache()

    @property
    def model(self) -> Model | None:
        """The model of the newest request, once it is trained."""
        return self._state.model if self._state else None

    @property
    def job(self) -> TrainingJob | None:
        return self._state.job if self._state else None

    def update(self, request: Request, delay: float = DEBOUNCE) -> None:
        """Show this instead. The last model is kept where training would give the same."""
        if self._state and self._state.job and self._state.model:
            self._trained = self._state
        self._state, self._active = _carried_over(self._trained, request), True
        self._start(self._state, delay)

    def look(self, view: Tile) -> None:
        """Say what is on screen, in pixels of the image's finest level."""
        moved, self._view = view != self._view, view
        state = self._state
        waiting = state and state.ready and not (state.completed or state.painting)
        if moved and self._active and state and waiting:
            state.painting = True
            self._start(state, DEBOUNCE)

    def cancel(self) -> None:
        self._active = False
        self._runner.cancel()

    def wait(self, timeout: float | None = None) -> None:
        self._runner.wait(timeout)

    def _start(self, state: _State, delay: float) -> None:
        self._runner.start(partial(self._work, state), self._fail, delay)

    def _fail(self, error: Exception) -> None:
        self._active = False
        self._listener(Failed(message_for(error), isinstance(error, NeedsMarks)))

    def _work(self, state: _State, run: Run) -> None:
        """Each step is skipped if it is done, so a job can resume where a cancelled one stopped."""
        request = state.request
        if state.model is None:
            assert isinstance(request.source, Training)
            state.job = prepare(**vars(request.source), cache=self._cache)
            state.model = self._learned(state, state.job, run)
        if state.ready is None:
            prediction = state.model.on(request.image, within=request.within, cache=self._cache)
            fits, progress = _fits(prediction, request.outputs), self._progress(run, "Labelling")
            # Regions get their numbers from a pass over everything; without it they stay a mask.
            canvases = {
                name: Canvas(prediction, name, prediction.result(name, progress) if fits else None)
                for name in request.outputs
                if name != OBJECTS
            }
            if OBJECTS in request.outputs:
                canvases[OBJECTS] = ObjectCanvas(prediction, request, fits, progress)
            if request.frozen and LABELS in canvases:
                canvases[LABELS] = Canvas(prediction, LABELS, request.frozen, frozen=True)
            notes = (*(state.job.notes if state.job else ()), *prediction.assumptions)
            notes = tuple(dict.fromkeys(notes))
            state.ready = Ready(prediction, canvases, fits, notes)
            self._post(state, run, state.ready)
        self._follow_view(state, state.ready, run)
        if state.compared is None:
            run.stopped.wait(SCORING_DELAY)
            run.check()
            state.compared = Compared(state.ready.prediction.unfamiliar())
        self._post(state, run, state.compared)
        if state.job:
            state.scores = state.scores or held_out(state.job, state.model, run.check)
            self._post(state, run, Scored(state.scores))
        run.post(partial(self._listener, Idle()))

    def _learned(self, state: _State, job: TrainingJob, run: Run) -> Model:
        try:
            return job.using(IMPATIENT).learn(self._progress(run, "Training"))
        except NotKept as missing:
            assert missing.stand_in
            self._show_stand_in(state, job.model_of(missing.stand_in, lambda _: run.check()), run)
        return job.using(self._backbone(run)).learn(self._progress(run, _ENCODING))

    def _show_stand_in(self, state: _State, model: Model, run: Run) -> None:
        request, view = state.request, self._view
        if request.frozen or not view:
            return
        prediction = model.on(request.image, within=request.within, cache=self._cache)
        canvases = {name: Canvas(prediction, name) for name in request.outputs}
        if OBJECTS in canvases:
            canvases[OBJECTS] = ObjectCanvas(prediction, request, False, lambda _: run.check())
        ready = Ready(prediction, canvases, _fits(prediction, request.outputs), (), draft=True)
        self._post(state, run, ready)
        for canvas, part, _ in _in_view(ready, view):
            if canvas.output in (*ONE_PASS, OBJECTS):
                self._paint(state, ready, canvas, [part], view, run)
        self._announce_draft(run)

    def _announce_draft(self, run: Run) -> None:
        run.post(partial(self._listener, Drafted()))
        run.post(partial(self._listener, Working(_ENCODING, 0)))

    def _backbone(self, run: Run) -> CachedBackbone:
        """One that this run can cancel, and that tells of a download."""

        @cache
        def progress(stage: str) -> Progress:
            run.post(partial(self._listener, Working(stage, 0)))  # The first byte may take long.
            return self._progress(run, stage)

        return CachedBackbone(True, run.check, lambda stage, share: progress(stage)(share))

    def _post(self, state: _State, run: Run, event: Event) -> None:
        """For results. They outlive a job that a move of the view restarts, but not the request."""

        def deliver() -> None:
            if state is self._state and self._active:
                self._listener(event)

        run.dispatch(deliver)

    def _follow_view(self, state: _State, ready: Ready, run: Run) -> None:
        """Paint the view, and then the rest. A move of the view loses no tile that was begun."""
        image, everything = ready.prediction.image, whole(ready.prediction.plane_shape)
        while True:
            state.painting, view = True, self._view
            parts = _in_view(ready, view)
            if ready.prediction.model.fitted.needed_weights:
                for canvas, part, _ in parts:
                    self._paint(state, ready, canvas, [part], view, run, drafting=True)
                if self._view == view and any(canvas.missing(part) for canvas, part, _ in parts):
                    self._announce_draft(run)
            for canvas, part, _ in parts:
                self._paint(state, ready, canvas, [part], view, run)
            if self._view == view:
                run.post(partial(self._listener, Shown(all(entire for *_, entire in parts))))
            if ready.whole and not state.completed:
                planes = [Tile(plane, everything) for plane in image.planes()]
                canvases = ready.canvases.values()
                if all(self._paint(state, ready, each, planes, view, run) for each in canvases):
                    state.completed = True
                    self._post(state, run, Completed())
            # In this order, either `look` starts a job or this one sees the move.
            state.painting = False
            if self._view == view:
                return

    def _paint(
        self,
        state: _State,
        ready: Ready,
        canvas: Canvas,
        parts: list[Tile],
        view: Tile | None,
        run: Run,
        drafting: bool = False,
    ) -> bool:
        """Fill these parts, and say whether that was done before the view moved.

        Other canvases that lack the same tiles are filled from the same pass. While
        ``drafting``, a tile whose pretrained features are not kept gets a draft.
        """

        def missing(each: Canvas) -> list[Tile]:
            return [tile for part in parts if self._view == view for tile in each.missing(part)]

        tiles, together = missing(canvas), [canvas]
        if (one_pass := canvas.output in ONE_PASS and not canvas.frozen) and tiles:
            others = (c for c in ready.canvases.values() if c is not canvas and not c.frozen)
            together += [c for c in others if c.output in ONE_PASS and missing(c) == tiles]
        outputs = [each.output for each in together]
        prediction = using(canvas.prediction, self._backbone(run))

        def compute(tile: Tile) -> tuple[list[NDArray[Any]], bool]:
            if not one_pass:
                return [canvas.result.compute(tile)], False
            if drafting:
                return at_once(prediction, outputs, tile)
            return prediction.compute_together(tile, outputs), False

        wanted = takewhile(lambda _: self._view == view, tiles)
        waiting = prediction.model.fitted.needed_weights and not drafting
        progress = self._progress(run, _ENCODING if waiting else "Labelling")
        results = in_parallel(compute, wanted, ahead=thread_count() + 1)
        for at, (found, draft) in enumerate(results):
            for each, values in zip(together, found, strict=True):
                each.add(tiles[at], values, draft)
                self._post(state, run, Painted(each.output, tiles[at], values))
            progress((at + 1) / len(tiles))
        return self._view == view

    def _progress(self, run: Run, stage: str) -> Progress:
        return throttled(run, lambda share: self._listener(Working(stage, share)))


def throttled(run: Run, show: Progress) -> Progress:
    """A progress callback that cancels at once, but troubles the front end ten times a second."""
    due = time.monotonic() + _PROGRESS_EVERY

    def progress(share: float) -> None:
        nonlocal due
        run.check()
        if time.monotonic() >= due:
            due = time.monotonic() + _PROGRESS_EVERY
            run.post(partial(show, share))

    return progress


def _in_view(ready: Ready, view: Tile | None) -> list[tuple[Canvas, Tile, bool]]:
    """Each canvas, the part of the view to fill, and whether that is all of the view."""
    image, parts = ready.prediction.image, []
    if view and view.plane in set(image.planes()):
        window = overlap(view.window, whole(image.plane_shape()))
        window = rescaled(window, image.plane_shape(), ready.prediction.plane_shape)
        for canvas in ready.canvases.values():
            room = area(window) if ready.whole else VIEW_VALUES // canvas.layout.depth
            parts.append((canvas, Tile(view.plane, _middle(window, room)), area(window) <= room))
    return parts


def _middle(window: Window, room: int) -> Window:
    """With the same centre and proportions, and at most about ``room`` pixels."""
    cut = 1 - math.sqrt(min(room / max(area(window), 1), 1))
    rows, columns = (
        slice(span.start + margin, span.stop - margin)
        for span in window
        for margin in [int(cut * (span.stop - span.start - 1) / 2)]
    )
    return rows, columns


def _fits(prediction: Prediction, outputs: tuple[str, ...]) -> bool:
    slide = len(prediction.image.levels) > 1 and math.prod(prediction.plane_shape) > SLIDE_PIXELS
    values = sum(math.prod(prediction.layout(output).shape) for output in outputs)
    return values <= WHOLE_VALUES and not slide


def _carried_over(old: _State | None, request: Request) -> _State:
    new = request.source
    if isinstance(new, Model):
        return _State(request, model=new)
    if not (old and old.model and old.job and isinstance(old.request.source, Training)):
        return _State(request)
    kept = reused(old.job, old.model, old.request.source, new)
    return _State(request, *kept, scores=old.scores) if kept else _State(request)
