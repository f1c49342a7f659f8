"""Runs the live controller in a kernel, and tells the views how far it has got."""

import threading
from collections.abc import Callable
from typing import Any

from ..pipeline.live import controller as live
from ..pipeline.live.objects import ObjectCanvas
from ..pipeline.model.model import Model
from ..pipeline.prediction.prediction import OBJECTS
from ..study.objects import count_text
from ..study.wording import held_out_text, offer_text, unfamiliar_text
from .messages import Message, Send
from .overlays import Overlays, Viewport

# A key to more classes than this would fill the page.
_LEGEND_CLASSES = 32


class Labeller:
    """Call it with ``lock`` held.

    The lock stands in for the one thread that the controller wants. A kernel's event loop would
    not do: it gets no turn while a cell waits for the model, and a front end may deliver its
    messages on another thread than the cells'.
    """

    def __init__(
        self,
        send: Send,
        ready: Callable[[Model | None, live.Ready | None], None],
        reported: Callable[[str], None],
    ) -> None:
        """``ready`` is given each new result, with its model unless it is a draft, and None when
        there is no longer one. ``reported`` is given each new state."""
        self._on_ready, self._on_report = ready, reported
        self.lock = threading.Condition()
        self.overlays = Overlays(send)
        self._send = send
        self._controller = live.LiveController(self.dispatch, self._on_event)
        #: Counts changes of the marks and the settings. Overlays say which one they are for.
        self.revision = 0
        self._request: live.Request | None = None
        self._started = self._halted = self._busy = False
        self._ready: live.Ready | None = None
        self._complete = True
        self._unserved: list[str] = []
        self._remarks: dict[str, str] = {}
        self._accuracy: dict[str, float] = {}
        self.status: Message = {}

    def change(self, request: live.Request, start: bool, view: str) -> None:
        """Its first output is shown. ``view``, where the change was made, is labelled first."""
        self._controller.cancel()
        self._request, self._started, self._busy = request, False, False
        self.revision += 1
        if viewport := self.overlays.viewports.get(view):
            self._controller.look(viewport.tile)
        if start:
            self.run()
        else:
            self._report("stale", "Press Run to update the labels.")

    def refuse(self, message: str) -> None:
        """There is nothing to ask for."""
        self._halt()
        self._request, self._started, self.revision = None, False, self.revision + 1
        self.clear()
        self._report("error", message)

    def clear(self) -> None:
        """Take the result off the views."""
        self.overlays.clear()
        self._on_ready(None, None)

    def run(self) -> None:
        if self._request is None:
            raise ValueError(self.status["text"])
        self._started, self._halted, self._ready, self._busy = True, False, None, True
        self._report("working", "Training", share=0)
        # An edit arrives whole, when the mouse button is let go, so there is nothing to merge.
        self._controller.update(self._request, delay=0)

    def cancel(self) -> None:
        if not self._busy:
            return
        self._halt()
        if self.status["state"] == "ready" and self._ready and self._ready.whole:
            self._remarks["scores"] = "Scoring was cancelled."
            self._report_result()
        else:
            self._report("stale", "Cancelled. Press Run to update the labels.")

    def close(self) -> None:
        self._halt()
        self.overlays.close()

    def look(self, view: str, viewport: Viewport) -> None:
        self.overlays.look(view, viewport)
        self._unserved = [other for other in self.overlays.viewports if other != view]
        self._controller.look(viewport.tile)

    def model(self) -> Model:
        """Of the newest request. The lock is let go while this waits."""
        tried = False
        while not (self._started and self._controller.model):
            if tried and self._started and self.status["state"] in ("error", "waiting"):
                raise ValueError(self.status["text"])
            if self._halted or not self._started:
                self.run()
            tried = True
            # With no timeout, Windows would not let the user interrupt the cell.
            self.lock.wait(0.2)
        return self._controller.model

    def _halt(self) -> None:
        self._controller.cancel()
        self._halted, self._busy = True, False

    def dispatch(self, callback: Callable[[], None]) -> None:
        with self.lock:
            callback()
            self.lock.notify_all()

    def _on_event(self, event: live.Event) -> None:
        match event:
            case live.Working(stage, share):
                self._busy = True
                self._report("working", stage, share=share)
            case live.Ready():
                self._ready, self._complete = event, True
                self._remarks, self._accuracy = {}, {}
                self._unserved = list(self.overlays.viewports)
                if isinstance(objects := event.canvases.get(OBJECTS), ObjectCanvas):
                    self._remarks["count"] = count_text(objects.measured)
                assert self._request
                self.overlays.show(event.canvases[self._request.outputs[0]], self.revision)
                self._on_ready(self._controller.model, event)
            case live.Painted():
                self.overlays.refresh()
            case live.Drafted():
                self.overlays.refresh(partial=True)
            case live.Shown(complete):
                self._complete = complete
                self.overlays.refresh(partial=True)
                self._serve_another_view()
            case live.Completed():
                self._report_result()
            case live.Compared(unfamiliar):
                self._remarks["unfamiliar"] = unfamiliar_text(unfamiliar)
                if self.status["state"] == "ready":
                    self._report_result()
            case live.Idle():
                self._busy = False
                self._report_result()
            case live.Scored(scores):
                assert self._ready
                if scores.by_image:
                    self._remarks["scores"] = held_out_text(
                        scores, self._ready.prediction.model.classes
                    )
                self._remarks["offer"] = offer_text(scores, self._ready.prediction.model.method)
                self._accuracy = {str(id): each for id, each in scores.accuracy.items()}
            case live.Failed(message, needs_marks):
                self._halt()
                self.clear()
                self._report("waiting" if needs_marks else "error", message)

    def _serve_another_view(self) -> None:
        """The controller follows one view, so on a large image they take turns."""
        assert self._ready
        if self._ready.whole:
            return
        while self._unserved:
            viewport = self.overlays.viewports.get(self._unserved.pop())
            if viewport and viewport.has not in self._ready.canvases.values():
                self._controller.look(viewport.tile)
                return
        self._report_result()

    def _report_result(self) -> None:
        assert self._ready
        model = self._ready.prediction.model
        text = "Up to date." if self._complete else "Zoom in to label the rest of the view."
        notes = [
            text,
            *filter(None, self._remarks.values()),
            *self._ready.notes,
            *model.report().notes,
        ]
        found = model.classes if model.fitted.own_classes() else ()
        legend = found if len(found) <= _LEGEND_CLASSES else ()
        offer = bool(self._remarks.get("offer"))
        self._report("ready", " ".join(notes), found=legend, offer=offer, accuracy=self._accuracy)

    def _report(self, state: str, text: str, **more: Any) -> None:
        status = {"type": "status", "state": state, "text": text, "revision": self.revision, **more}
        status["cancellable"] = self._busy
        if status != self.status:
            self.status = status
            self._send(status, [])
            self._on_report(state)
