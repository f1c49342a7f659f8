"""One image in a viewer, with its marks and its results."""

from collections.abc import Callable
from typing import Any

from napari import Viewer, layers

from ..data.annotations import Annotations
from .layers.arrays import MOSAIC
from .layers.marks import DIMS, MarkLayer
from .layers.new_marks import marks_layer, outline_width
from .layers.overlay import Overlay
from .layers.shape_marks import ShapeMarks
from .layers.source import Source


class Subject:
    def __init__(self, viewer: Viewer, layer: layers.Image, edited: Callable[[], None]) -> None:
        self.viewer, self.source, self._edited = viewer, Source(viewer, layer), edited
        self.marks: MarkLayer | None = None
        #: A Shapes or Labels layer outside which nothing is labelled.
        self.within: layers.Layer | None = None
        self.overlays: dict[str, Overlay] = {}
        #: Results that the user painted on, and that newer ones have since replaced.
        self.corrections: list[Overlay] = []
        for name in ("scale", "translate", "rotate", "shear", "affine", "units"):
            layer.events[name].connect(self._follow_image)
        layer.events.data.connect(self._on_pixels)

    def annotations(self) -> Annotations | None:
        return self.marks.annotations(self.source) if self.marks else None

    def overlay(self, output: str) -> Overlay:
        return self.overlays.setdefault(
            output, Overlay(self.source, output, self.corrections.append)
        )

    def results(self) -> list[Overlay]:
        """Those that can be saved, the newest labels first."""
        found = (*self.overlays.values(), *reversed(self.corrections))
        return [each for each in found if each.in_viewer and each.output != MOSAIC]

    def limit_to(self, layer: layers.Layer | None) -> None:
        for each, method in ((self.within, "disconnect"), (layer, "connect")):
            if each is not None:
                for name in {"data", "paint"} & set(each.events):
                    getattr(each.events[name], method)(self._on_regions)
        self.within = layer

    def new_layer(self, annotations: Annotations, strokes: bool = False) -> layers.Layer:
        return layers.Layer.create(*marks_layer(self.source, annotations, strokes))

    def fit_outline(self) -> None:
        """The shapes' outlines show at the present zoom."""
        if isinstance(self.marks, ShapeMarks) and self.marks.ours:
            self.marks.set_outlines(outline_width(self.source))

    def marks_for_new_axes(self) -> layers.Shapes | None:
        """A training layer to take the place of one that has too many or too few dimensions."""
        marks, dims = self.marks, self.source.label_dims
        if not (isinstance(marks, ShapeMarks) and marks.ours):
            return None
        if marks.layer.ndim == len(dims):
            marks.layer.metadata[DIMS] = dims
            return None
        return self.new_layer(marks.annotations(self.source))

    def companions(self) -> list[layers.Layer]:
        """The layers that were made or chosen for the image."""
        found = [self.marks and self.marks.layer, *(each.layer for each in self.overlays.values())]
        return [layer for layer in found if layer is not None]

    def _follow_image(self) -> None:
        if self.source.layer not in self.viewer.layers:
            return
        if self.marks and DIMS in (layer := self.marks.layer).metadata:
            for name, value in self.source.placement(layer.metadata[DIMS]).items():
                setattr(layer, name, value)
        for overlay in (*self.overlays.values(), *self.corrections):
            overlay.place()
        self._edited()

    def _on_pixels(self) -> None:
        self.source.forget()
        self._edited()

    def _on_regions(self, event: Any) -> None:
        if not str(getattr(event, "action", "")).endswith("ing"):
            self._edited()
