"""The live controller's events as layers. A viewer has one, whichever dock drives it."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import cast

from napari import Viewer
from psygnal import Signal
from qtpy.QtCore import Qt, QTimer
from qtpy.QtWidgets import QApplication

from ..pipeline.live import controller as live
from ..pipeline.model.model import Model
from ..pipeline.prediction.prediction import LABELS
from .gui_thread import dispatcher
from .layers.arrays import MOSAIC, Masks
from .layers.overlay import Overlay
from .subject import Subject

# Slow work is shown as it goes, at this interval in milliseconds.
_PATIENCE = 300

Listener = Callable[[live.Event], None]


class Session:
    #: Result layers have been added or have new content.
    shown = Signal()

    def __init__(self, viewer: Viewer) -> None:
        self.viewer = viewer
        self.controller = live.LiveController(dispatcher(), self._on_event)
        #: The dock that follows edits, and hears what happens.
        self.owner: object = None
        self._listener: Listener = lambda _: None
        self._subject: Subject | None = None
        self._outputs: tuple[str, ...] = ()
        self._request: live.Request | None = None
        self._timer = QTimer()
        self._timer.setSingleShot(True)
        self._timer.timeout.connect(self._show)
        camera, dims = viewer.scene.camera.events, viewer.dims.events
        for moved in (camera.center, camera.zoom, dims.point, viewer.canvas.events.size):
            moved.connect(self._look)
        dims.point.connect(self._name_sliders)

    @property
    def model(self) -> Model | None:
        """Behind the labels that were shown last."""
        overlay = self._subject.overlays.get(LABELS) if self._subject else None
        return cast(Model, overlay.prediction.model) if overlay and overlay.prediction else None

    def take(self, owner: object, listener: Listener) -> None:
        if owner is not self.owner:
            self.cancel()
            self.owner, self._listener = owner, listener

    def release(self, owner: object) -> None:
        if owner is self.owner:
            self.take(None, lambda _: None)

    def start(self, subject: Subject, request: live.Request, delay: float = 0.0) -> None:
        if subject is not self._subject:
            self.cancel()
        for output in subject.overlays.keys() - set(request.outputs):
            subject.overlays.pop(output).remove()
        self._subject, self._outputs, self._request = subject, request.outputs, request
        computed = tuple(output for output in request.outputs if output != MOSAIC)
        self._timer.stop()
        self.controller.cancel()
        self._look()
        self.controller.update(replace(request, outputs=computed), delay)

    def cancel(self) -> None:
        self.controller.cancel()
        self._timer.stop()
        self._request = None
        for overlay in self._overlays():
            overlay.stop()
        self._listener(live.Idle())

    def forget(self, subject: Subject) -> None:
        if subject is self._subject:
            self._subject = None
            self.cancel()

    def _overlays(self) -> list[Overlay]:
        return list(self._subject.overlays.values()) if self._subject else []

    def _name_sliders(self) -> None:
        for overlay in self._overlays():
            overlay.name_slider()

    def _look(self) -> None:
        if self._subject and self._request:
            # While a layer comes or goes, the viewer's axes are briefly out of step with it.
            with suppress(ValueError, IndexError):
                frame = self._subject.source.frame()
                self.controller.look(frame.view(self.viewer, self._request.image))

    def _on_event(self, event: live.Event) -> None:
        assert self._subject
        overlays = self._subject.overlays
        match event:
            case live.Ready(_, canvases, whole):
                for output in self._outputs:
                    overlay = self._subject.overlay(output)
                    if output == MOSAIC:
                        overlay.begin(Masks(canvases[LABELS]), whole=False)
                    else:
                        overlay.begin(canvases[output], whole)
            case live.Painted(output, tile, values):
                overlays[output].paint(tile, values)
                if output == LABELS and MOSAIC in overlays:
                    overlays[MOSAIC].paint(tile, values)
                if not self._timer.isActive():
                    self._timer.start(_PATIENCE)
            case live.Shown():
                self._show()
            case live.Completed():
                for overlay in overlays.values():
                    overlay.complete()
                self._show()
            case live.Failed():
                self.cancel()
        self._listener(event)

    def _show(self) -> None:
        self._timer.stop()
        overlays, marks = self._overlays(), self._subject and self._subject.marks
        held = QApplication.mouseButtons() != Qt.MouseButton.NoButton
        # A new layer takes the selection for a moment, which would end a shape half drawn.
        if (held or (marks and marks.drawing)) and any(each.needs_layer for each in overlays):
            return self._timer.start(50)
        for overlay in overlays:
            overlay.show()
        self.shown.emit()
