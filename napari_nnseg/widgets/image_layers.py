"""The layers that show one image of the document: the image, its marks and its results."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from napari import Viewer, layers
from napari.utils.events import Event

from ..core.method import Progress
from ..data.annotations import Annotations, Shape
from ..data.classes import LabelClass
from ..data.image import Image
from ..pipeline.prediction.prediction import LABELS
from ..pipeline.tiling.result import Result
from ..study.document import Document
from ..study.parts import CLASSES, CORRECTIONS, MARKS, Part
from .layers.arrays import MOSAIC
from .layers.geometry import to_world
from .layers.marks import DIMS, MarkLayer
from .layers.new_marks import marks_layer, outline_width
from .layers.overlay import Overlay
from .layers.shape_marks import ShapeMarks
from .layers.source import Source, set_visible
from .layers.stroke_marks import StrokeMarks


class _LayerState(NamedTuple):
    """Undo puts a user's own layer back whole, with the features that marks do not hold."""

    layer: layers.Layer
    content: Any
    legend: dict[Any, LabelClass]


def mark_layer(layer: layers.Layer) -> MarkLayer:
    return ShapeMarks(layer) if isinstance(layer, layers.Shapes) else StrokeMarks(layer)


class ImageLayers:
    """Keeps layers and document in step.

    ``edited`` is called when a result would be different, and ``failed`` with an edit's error.
    """

    def __init__(
        self,
        source: Source,
        document: Document,
        name: str,
        edited: Callable[[], None],
        failed: Callable[[ValueError], None],
    ) -> None:
        self.viewer: Viewer = source.viewer
        self.source, self.document, self.name, self._edited = source, document, name, edited
        self.marks: MarkLayer | None = None
        #: A Shapes or Labels layer outside which nothing is labelled.
        self.within: layers.Layer | None = None
        self.overlays: dict[str, Overlay] = {}
        self._failed = failed
        #: Those that the labels were last shown with.
        self._corrections = document.corrections(name).shapes
        self._part = Part(MARKS, name)
        self._states: WeakKeyDictionary[Annotations, _LayerState] = WeakKeyDictionary()
        #: Where the layers lay when the marks were last read; None if they have changed since.
        self._read_at: object = None
        #: The document is being told of this layer's marks, and need not be shown in it.
        self.reading = False
        for event in ("scale", "translate", "rotate", "shear", "affine", "units"):
            source.layer.events[event].connect(self._follow_image)
        source.layer.events.data.connect(self.read_again)

    def image(self) -> Image:
        return self.document.image(self.name)

    def annotations(self) -> Annotations:
        """The marks, read again first if a layer has moved. Refuses a layer that cannot be read."""
        if self.marks and self._read_at != self._placing():
            self._read_at, self.reading = None, True
            try:
                drawn = self.marks.read(self.source.frame(), self.image())
                ids = self.document.draw(self._part, drawn)
                self._read_at = self._placing()
            finally:
                self.reading = False
            self.marks.show_classes(self.document.classes, ids)
            state = _LayerState(self.marks.layer, self.marks.content(), self.marks.legend.copy())
            stored = self.document.value(self._part)
            if [s.geometry for s in stored.shapes] == [s.geometry for s in drawn.shapes]:
                self._states[stored] = state
            else:  # Another window has drawn here too.
                self.show_marks()
        return self.document.marks(self.name)

    def read_marks(self) -> None:
        """Bring the layer's marks into the document."""
        self._read_at = None
        with suppress(ValueError):  # Training says what is wrong with them.
            self.annotations()
        self._edited()

    def use_marks(self, layer: layers.Layer | None) -> None:
        """Take another layer for the marks, without reading it yet."""
        old, self.marks = self.marks, None if layer is None else mark_layer(layer)
        if self.marks:
            self.marks.edited.connect(self.read_marks)
            set_visible(self.marks.layer, True)
            self.fit_outline()
        if old:
            old.detach()
            if old.ours and old.layer is not layer and old.layer in self.viewer.layers:
                # Marks that no longer count should not look as if they do.
                set_visible(old.layer, False)
                if self.marks and isinstance(old, ShapeMarks) and not old.layer.data:
                    self.viewer.layers.remove(old.layer)

    def drop_marks(self) -> None:
        """Have no marks, and no layer for them."""
        self.use_marks(None)
        self.document.draw(self._part, Annotations())

    def lose_marks_layer(self) -> None:
        """The user has deleted it."""
        self.drop_marks()

    def close(self) -> None:
        """The image's layer is going."""
        self.use_marks(None)
        self.document.detach(self.name)

    def follow(self, parts: set[Part]) -> None:
        """Show what was changed in the document from elsewhere, as by undo."""
        if parts & {Part(CORRECTIONS, self.name)}:
            self._show_corrections()
        if self.reading:
            return
        if self._part in parts and (self.marks or self.name in self.document.marked()):
            self.show_marks()
        elif self.marks and CLASSES in parts:
            self.marks.show_classes(self.document.classes)

    def show_marks(self) -> None:
        """In the layer that they came from if it is there, and otherwise in one of ours."""
        state = self._states.get(self.document.value(self._part))
        if state is None or state.layer not in self.viewer.layers:
            new = mark_layer(self.new_layer(self.document.marks(self.name)))
            old = self.marks
            if not (
                old and old.ours and type(old) is type(new) and old.layer.ndim == new.layer.ndim
            ):
                self.viewer.layers.append(new.layer)
                old = new
            state = _LayerState(old.layer, new.content(), new.legend)
            new.detach()
        if not (self.marks and self.marks.layer is state.layer):
            self.use_marks(state.layer)
        assert self.marks
        self.marks.legend, self.marks.current = state.legend.copy(), None
        self.marks.restore(state.content)
        self.marks.show_classes(self.document.classes)
        self.fit_outline()
        self._read_at = self._placing()

    def overlay(self, output: str) -> Overlay:
        return self.overlays.setdefault(output, Overlay(self.source, output, self.take_painting))

    def results(self) -> list[Overlay]:
        """Those that can be saved."""
        return [each for each in self.overlays.values() if each.in_viewer and each.output != MOSAIC]

    def result_of(self, overlay: Overlay) -> Callable[[Progress], Result]:
        """What gives all that a result layer stands for, on any thread."""
        self.take_painting()
        return overlay.result(self.document.corrections(self.name), self.image())

    def take_painting(self) -> None:
        """Make a correction of what was painted on the labels. If that fails, it is wiped off."""
        if LABELS in self.overlays and (shapes := self.overlays[LABELS].painting()):
            try:
                self.document.correct(self.name, Annotations(tuple(shapes)))
            except ValueError as error:
                self._show_corrections(shapes)
                self._failed(error)

    def _show_corrections(self, also: Sequence[Shape] = ()) -> None:
        corrections = self.document.corrections(self.name)
        before, self._corrections = self._corrections, corrections.shapes
        same = {*map(id, before)} & {*map(id, corrections.shapes)}
        changed = [each for each in (*before, *corrections.shapes, *also) if id(each) not in same]
        if (labels := self.overlays.get(LABELS)) and labels.prediction:
            image = labels.prediction.image
            planes = {tuple(each.plane.get(a, 0) for a in image.plane_axes) for each in changed}
            labels.correct(corrections, planes & set(image.planes()))
        if (masks := self.overlays.get(MOSAIC)) and masks.in_viewer:
            masks.layer.refresh()

    def limit_to(self, layer: layers.Layer | None) -> None:
        for each, method in ((self.within, "disconnect"), (layer, "connect")):
            if each is not None:
                for name in {"data", "paint"} & set(each.events):
                    getattr(each.events[name], method)(self._on_regions)
        self.within = layer
        self._edited()

    def new_layer(self, annotations: Annotations, strokes: bool = False) -> layers.Layer:
        return layers.Layer.create(*marks_layer(self.source, annotations, strokes))

    def fit_outline(self) -> None:
        """The shapes' outlines show at the present zoom."""
        if isinstance(self.marks, ShapeMarks) and self.marks.ours:
            self.marks.set_outlines(outline_width(self.source))

    def set_axes(self, letters: str) -> None:
        """A training layer with too many or too few dimensions for them is replaced."""
        self.source.axes = letters
        marks, dims = self.marks, self.source.label_dims
        if isinstance(marks, ShapeMarks) and marks.ours:
            if marks.layer.ndim == len(dims):
                marks.layer.metadata[DIMS] = dims
            else:
                self.viewer.layers.append(layer := self.new_layer(self.annotations()))
                self.use_marks(layer)
                if marks.layer in self.viewer.layers:
                    self.viewer.layers.remove(marks.layer)
                layer.name = marks.layer.name
        self.read_marks()

    def companions(self) -> list[layers.Layer]:
        """The layers that were made or chosen for the image."""
        found = [self.marks and self.marks.layer, *(each.layer for each in self.overlays.values())]
        return [layer for layer in found if layer is not None]

    def _placing(self) -> object:
        # The sliders are left out: marks with no plane stay on the one where they were last edited.
        assert self.marks
        placed = (self.source.layer, self.marks.layer)
        return self.source.axes, [to_world(each).tobytes() for each in placed]

    def _follow_image(self) -> None:
        if self.source.layer not in self.viewer.layers:
            return
        if self.marks and self.marks.ours:
            for name, value in self.source.placement(self.marks.layer.metadata[DIMS]).items():
                setattr(self.marks.layer, name, value)
        for overlay in self.overlays.values():
            overlay.place()
        self._edited()

    def read_again(self) -> None:
        """Arrays can be changed in place without a word to napari."""
        self.source.forget()
        self.read_marks()

    def _on_regions(self, event: Event) -> None:
        if not str(getattr(event, "action", "")).endswith("ing"):
            self._edited()
