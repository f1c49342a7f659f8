"""The live controller's events as layers. A viewer has one, which all its docks share."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from napari import Viewer
from psygnal import Signal
from qtpy.QtCore import Qt, QTimer
from qtpy.QtWidgets import QApplication

from ..pipeline.live import controller as live
from ..pipeline.model.model import Model
from ..pipeline.prediction.prediction import LABELS, OBJECTS
from ..pipeline.training.job import NeedsMarks
from ..study.document import Document
from .gui_thread import dispatcher
from .image_layers import ImageLayers
from .layers.arrays import MOSAIC, Masks
from .layers.overlay import LOOKS, Overlay

# Slow work is shown as it goes, at this interval in milliseconds.
_PATIENCE = 300
# While a shape is being drawn, a new layer waits, and tries again this often.
_RETRY = 50

#: Gives the current image, and what to ask for in order to label it, with this model if any.
Requester = Callable[[Model | None], tuple[ImageLayers, live.Request]]


class Stale(NamedTuple):
    """There was an edit, and the labels wait for Run."""


class Session:
    """Keeps the current image's result layers up to date."""

    #: Result layers have been added or have new content.
    shown = Signal()
    #: With each event of the live controller, or `Stale`.
    happened = Signal(object)

    def __init__(self, viewer: Viewer, document: Document, requester: Requester) -> None:
        self.viewer, self.document, self._requester = viewer, document, requester
        self.controller = live.LiveController(dispatcher(), self._on_event)
        #: Run after every edit.
        self.live = True
        #: The outputs to show beside the labels, where the method has them.
        self.extras: set[str] = set()
        self.stale = True
        #: The labels in view are those of the document as it is.
        self.up_to_date = False
        self.look = LOOKS[0]
        self._image: ImageLayers | None = None
        self._outputs: tuple[str, ...] = ()
        self._request: live.Request | None = None
        self._timer = QTimer(singleShot=True)
        self._timer.timeout.connect(self._show)
        camera, dims = viewer.scene.camera.events, viewer.dims.events
        for moved in (camera.center, camera.zoom, dims.point, viewer.canvas.events.size):
            moved.connect(self._look)
        dims.point.connect(self._name_sliders)
        dims.ndisplay.connect(self._restyle)

    @property
    def model(self) -> Model | None:
        """The model that was made last."""
        return self.document.latest_model

    @property
    def labelling(self) -> bool:
        """The labels in view are on their way."""
        return not (self.stale or self.up_to_date)

    def outdate(self) -> None:
        self.stale, self.up_to_date = True, False
        self.run() if self.live else self.happened.emit(Stale())

    def run(self, model: Model | None = None) -> None:
        """Label the current image, with this model or else the document's."""
        try:
            image, request = self._requester(model)
        except ValueError as error:
            return self._on_event(live.Failed(str(error), isinstance(error, NeedsMarks)))
        image.take_painting()
        if image is not self._image:
            self.cancel()
        offered, had_objects = [*request.offered, MOSAIC], OBJECTS in image.overlays
        self._outputs = tuple(name for name in offered if name in {LABELS, OBJECTS, *self.extras})
        request = replace(request, corrections=self.document.corrections(image.name))
        for output in image.overlays.keys() - set(self._outputs):
            image.overlays.pop(output).remove()
        if had_objects and OBJECTS not in self._outputs:
            _show_labels(image, True)
        self._image, self._request, self.stale = image, request, bool(model)
        self.up_to_date = False
        computed = tuple(output for output in self._outputs if output != MOSAIC)
        self._timer.stop()
        self.controller.cancel()
        self._look()
        self.controller.update(replace(request, outputs=computed), delay=0)
        stage = "Labelling" if isinstance(request.source, Model) else "Training"
        self.happened.emit(live.Working(stage, 0))

    def fail(self, error: ValueError) -> None:
        """Have the docks show an error that leaves the labels as they are."""
        self.happened.emit(live.Failed(str(error), needs_marks=False))

    def cancel(self) -> None:
        self.controller.cancel()
        self._timer.stop()
        self._request, self.stale, self.up_to_date = None, True, False
        if self._image and self._image.source.layer not in self.viewer.layers:
            self._image = None
        for overlay in self._overlays():
            overlay.stop()
        self.happened.emit(live.Idle())

    def next_look(self) -> None:
        """Step the labels through fill, outlines and none."""
        self.look = LOOKS[(LOOKS.index(self.look) + 1) % len(LOOKS)]
        self._restyle()

    def _restyle(self) -> None:
        for overlay in self._overlays():
            overlay.restyle(self.look)

    def _overlays(self) -> list[Overlay]:
        return list(self._image.overlays.values()) if self._image else []

    def _name_sliders(self) -> None:
        for overlay in self._overlays():
            overlay.name_slider()

    def _look(self) -> None:
        if self._image and self._request:
            # While a layer comes or goes, the viewer's axes are briefly out of step with it.
            with suppress(ValueError, IndexError):
                frame = self._image.source.frame()
                self.controller.look(frame.view(self.viewer, self._request.image))

    def _on_event(self, event: live.Event) -> None:
        overlays = self._image.overlays if self._image else {}
        match event:
            case live.Ready(_, canvases, whole):
                assert self._image
                self.document.latest_model = self.controller.model
                canvases[LABELS].correct(self.document.corrections(self._image.name))
                for output in self._outputs:
                    overlay = self._image.overlay(output)
                    overlay.set_look(self.look)
                    if output == MOSAIC:
                        overlay.begin(Masks(canvases[LABELS]), entire=False)
                    else:
                        overlay.begin(canvases[output], whole)
            case live.Painted(output, tile, values):
                overlays[output].paint(tile, values)
                if output == LABELS and MOSAIC in overlays:
                    overlays[MOSAIC].paint(tile, values)
                if not self._timer.isActive():
                    self._timer.start(_PATIENCE)
            case live.Drafted():
                self.up_to_date = False
                self._show()
            case live.Shown():
                self.up_to_date = not self.stale
                self._show()
            case live.Completed():
                for overlay in overlays.values():
                    overlay.complete()
                self._show()
            case live.Failed():
                self.cancel()
        self.happened.emit(event)

    def _show(self) -> None:
        self._timer.stop()
        overlays, marks = self._overlays(), self._image and self._image.marks
        held = QApplication.mouseButtons() != Qt.MouseButton.NoButton
        # A new layer takes the selection for a moment, which would end a shape half drawn.
        busy = (held or (marks and marks.drawing)) and any(each.needs_layer for each in overlays)
        # New labels would cut a stroke of the brush in two.
        if busy or (held and any(e.layer is self.viewer.layers.selection.active for e in overlays)):
            return self._timer.start(_RETRY)
        if self._image and any(each.replacing for each in overlays):
            self._image.take_painting()
        first_objects = any(each.output == OBJECTS and each.needs_layer for each in overlays)
        for overlay in overlays:
            overlay.show()
        if self._image and first_objects:  # Two fills, one over the other, would show neither.
            _show_labels(self._image, False)
        self.shown.emit()


def _show_labels(image: ImageLayers, visible: bool) -> None:
    if (labels := image.overlays.get(LABELS)) and labels.in_viewer:
        labels.layer.visible = visible
