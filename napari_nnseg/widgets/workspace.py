"""What all the docks of one viewer share, so that changing method keeps the work."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar
from weakref import WeakValueDictionary

import numpy as np
from napari import Viewer, layers
from psygnal import Signal
from qtpy.QtCore import QTimer

from ..data.annotations import Annotations
from ..data.classes import default_class
from ..pipeline.live.requests import Training
from ..pipeline.training.job import NeedsMarks
from ..pipeline.training.settings import TrainingSettings
from .layers.marks import DIMS, LEGEND, MarkLayer
from .layers.shape_marks import ShapeMarks
from .layers.source import OUTPUT, Source
from .layers.stroke_marks import StrokeMarks
from .session import Session
from .subject import Subject

# In milliseconds. Outlines are redrawn once the wheel rests, since hundreds take a moment.
_ZOOM_PAUSE = 80


@dataclass
class Settings:
    """Those that belong to no method."""

    seed: int = 0
    downsample: float = 1.0
    match: bool = False
    all_images: bool = False


class Workspace:
    #: The layers, or the choice among them, have changed.
    changed = Signal()
    #: A result would now be different.
    edited = Signal()

    _by_viewer: ClassVar[WeakValueDictionary[int, "Workspace"]] = WeakValueDictionary()

    @classmethod
    def of(cls, viewer: Viewer) -> "Workspace":
        # napari hands plugins a proxy, whose layers are never identical to one another.
        viewer = inspect.unwrap(viewer)
        return cls._by_viewer.get(id(viewer)) or cls._by_viewer.setdefault(id(viewer), cls(viewer))

    def __init__(self, viewer: Viewer) -> None:
        self.viewer, self.settings, self.session = viewer, Settings(), Session(viewer)
        self.subjects: list[Subject] = []
        self.subject: Subject | None = None
        #: The open docks that have a class list.
        self.drawers: set[object] = set()
        self._arrived: list[layers.Layer] = []
        events = viewer.layers.events
        # napari holds a lambda strongly and a method weakly: this lives as long as the viewer.
        events.inserted.connect(lambda event: self._on_inserted(event.value))
        events.removed.connect(self._on_removed)
        events.renamed.connect(self._announce)
        self._zoom_timer = QTimer(singleShot=True, interval=_ZOOM_PAUSE)
        self._zoom_timer.timeout.connect(self._after_zoom)
        viewer.scene.camera.events.zoom.connect(lambda: self._zoom_timer.start())

    @property
    def marks(self) -> MarkLayer | None:
        return self.subject.marks if self.subject else None

    def images(self) -> list[layers.Layer]:
        return self._layers(layers.Image)

    def likely_image(self) -> layers.Image | None:
        """The selected image, or else the top one that shows."""
        images, active = self.images(), self.viewer.layers.selection.active
        visible = [each for each in images if each.visible] or images or [None]
        return active if active in images else visible[-1]

    def source(self) -> Source | None:
        """The image that the user is working on, even if no dock has chosen one."""
        if self.subject:
            return self.subject.source
        return None if (layer := self.likely_image()) is None else Source(self.viewer, layer)

    def markable(self) -> list[layers.Layer]:
        taken = [s.marks.layer for s in self.subjects if s.marks and s is not self.subject]
        return [each for each in self._layers(layers.Shapes, layers.Labels) if each not in taken]

    def required(self) -> Subject:
        if self.subject is None:
            raise NeedsMarks("Open an image, or one of File > Open Sample > nnseg.")
        return self.subject

    def training(self, method: str, options: Mapping[str, Any]) -> Training:
        current, settings = self.required(), self.settings
        subjects = [current]
        if settings.all_images:  # In a fixed order, so that the model is the same from each.
            subjects = [s for s in self.subjects if _has_marks(s.annotations())] or subjects
        return Training(
            tuple(each.source.image() for each in subjects),
            tuple(each.annotations() for each in subjects),
            method,
            options,
            TrainingSettings(settings.downsample, settings.match, settings.seed),
        )

    def join(self, dock: object) -> None:
        """Have an image and a layer to draw on, if that can be."""
        self.drawers.add(dock)
        if self.subject is None:
            self._select_likely()
        elif self.marks is None:
            found = self._likely_marks(self.subject)
            self.new_marks() if found is None else self.use_marks(found)
        for subject in self.subjects:
            if subject.marks:
                subject.marks.bind_keys()

    def leave(self, dock: object) -> None:
        self.drawers.discard(dock)
        for subject in self.subjects:
            if subject.marks and not self.drawers and DIMS not in subject.marks.layer.metadata:
                subject.marks.bind_keys(False)

    def select(self, layer: layers.Image, annotations: Annotations | None = None) -> None:
        """``annotations`` are for an image that is new to the docks."""
        previous = self.subject
        known = next((s for s in self.subjects if layer in s.source.channels), None)
        self.subject = subject = known or Subject(self.viewer, layer, self.edit)
        if subject is not previous:
            self.session.cancel()
        if previous and subject is not previous:
            self._bring_forward(subject)
        if known is None:
            self.subjects.append(subject)
            if annotations is not None:
                return self.new_marks(annotations)
            if (found := self._likely_marks(subject)) is not None:
                return self.use_marks(found)
            alike = previous and _kind(previous) == _kind(subject) and previous.marks
            return self.new_marks(Annotations((), alike.classes) if alike else None)
        if subject.marks:
            self.viewer.layers.selection.active = subject.marks.layer
        self.edit()

    def new_marks(self, annotations: Annotations | None = None, strokes: bool = False) -> None:
        subject = self.required()
        annotations = annotations or Annotations((), self.marks.classes if self.marks else ())
        if not annotations.classes and annotations.painted is None:
            classes = tuple(default_class(id, f"class {id}") for id in (1, 2))
            annotations = Annotations(annotations.shapes, classes, annotations.painted)
        layer = subject.new_layer(annotations, strokes)
        self.viewer.layers.append(layer)
        self.use_marks(layer)

    def use_marks(self, layer: layers.Layer | None) -> None:
        subject = self.required()
        if old := subject.marks:
            old.detach()
            # Marks that no longer count should not look as if they do.
            if DIMS in old.layer.metadata:
                old.layer.visible = False
        subject.marks = None
        if layer is not None:
            marks = ShapeMarks(layer) if isinstance(layer, layers.Shapes) else StrokeMarks(layer)
            subject.marks = marks
            marks.choose(next(iter(marks.legend))) if marks.legend else marks.add()
            marks.bind_keys()
            marks.changed.connect(self._announce)
            marks.edited.connect(self._on_marks)
            self.viewer.layers.selection.active, layer.visible = layer, True
            subject.fit_outline()
            marks.start_drawing()
            unused = isinstance(old, ShapeMarks) and old.ours and not old.layer.data
            if old and unused and old.layer is not layer and old.layer in self.viewer.layers:
                self.viewer.layers.remove(old.layer)
        self.edit()

    def set_axes(self, letters: str) -> None:
        subject = self.required()
        subject.source.axes = letters
        if subject.marks and (layer := subject.marks_for_new_axes()) is not None:
            old = subject.marks.layer
            self.viewer.layers.append(layer)
            self.use_marks(layer)
            if old in self.viewer.layers:
                self.viewer.layers.remove(old)
            layer.name = old.name
        self.edit()

    def edit(self) -> None:
        self.changed.emit()
        self.edited.emit()

    def _announce(self) -> None:
        self.changed.emit()

    def _on_marks(self) -> None:
        self.edited.emit()

    def _layers(self, *kinds: Any) -> list[layers.Layer]:
        return [e for e in self.viewer.layers if isinstance(e, kinds) and OUTPUT not in e.metadata]

    def _select_likely(self) -> None:
        if (layer := self.likely_image()) is not None:
            self.select(layer)

    def _likely_marks(self, subject: Subject) -> layers.Layer | None:
        """The top Shapes layer with classes between this image and the next."""
        found, free = None, self.markable()
        for layer in self.viewer.layers[self.viewer.layers.index(subject.source.layer) :]:
            if layer in self.images() and layer not in subject.source.channels:
                break
            if layer in free and isinstance(layer, layers.Shapes):
                marks = ShapeMarks(layer)
                found = layer if marks.ours or len(marks.legend) > 1 else found
                marks.detach()
        return found

    def _bring_forward(self, subject: Subject) -> None:
        """Hide what would be mistaken for part of this image."""
        order, own = self.viewer.layers, subject.source
        low, high = own.layer.extent.world[:, -2:]
        for layer in self.images():
            other = layer.extent.world[:, -2:]
            overlaps = np.all((other[0] < high) & (other[1] > low))
            if layer in own.channels:
                layer.visible = True
            elif overlaps and order.index(layer) > order.index(own.layer):
                layer.visible = False
        for each in self.subjects:
            for layer in each.companions():
                layer.visible = each is subject

    def _on_inserted(self, layer: layers.Layer) -> None:
        # A file or a sample may bring several layers, one after the other.
        if self.drawers and OUTPUT not in layer.metadata:
            self._arrived.append(layer)
            QTimer.singleShot(0, self._take_arrivals)
        self.changed.emit()

    def _take_arrivals(self) -> None:
        arrived, self._arrived = self._arrived, []
        current = self.marks and self.marks.layer
        # A file of shapes with no classes holds regions, and not marks.
        classed = [e for e in self.markable() if e in arrived and e.metadata.get(LEGEND)]
        marks = [each for each in classed if DIMS in each.metadata and each is not current]
        images = [each for each in self.images() if each in arrived]
        # Follow a file that is opened, or marks would go on the image that it covers.
        opened = [each for each in images if each.visible and (marks or each.source.path)]
        if opened:
            self.select(opened[-1])
        elif self.subject is None and arrived:
            self._select_likely()
        elif marks:
            self.use_marks(marks[-1])

    def _on_removed(self, event: Any) -> None:
        layer, matters = event.value, False
        for subject in list(self.subjects):
            source = subject.source
            if subject.marks and layer in (subject.marks.layer, source.layer):
                subject.marks.detach()
                subject.marks, matters = None, True
            if layer is subject.within:
                subject.limit_to(None)
                matters = True
            if layer is source.layer:
                self.subjects.remove(subject)
                self.subject = None if subject is self.subject else self.subject
                self.session.forget(subject)
            if layer in source.channels:
                source.channels.remove(layer)
                matters = True
        self.edit() if matters else self.changed.emit()

    def _after_zoom(self) -> None:
        if self.subject:
            self.subject.fit_outline()


def _has_marks(annotations: Annotations | None) -> bool:
    return annotations is not None and (bool(annotations.shapes) or annotations.painted is not None)


def _kind(subject: Subject) -> tuple[Any, ...]:
    """Images of one kind are likely to be of one study, with the same classes."""
    layer = subject.source.layer
    return layer.rgb, layer.dtype, layer.ndim, len(subject.source.channels)
