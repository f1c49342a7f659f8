"""A layer that the user marks classes on: what shapes and brush strokes have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping
from typing import Any

from napari.layers import Layer
from napari.utils.events import EventEmitter
from psygnal import Signal

from ...data.annotations import Annotations
from ...data.classes import LabelClass
from ...data.image import Image
from ...study.class_list import Classes
from .geometry import Frame

#: In a layer's metadata: the class of each value that its marks can have.
LEGEND = "nnseg_classes"
#: In the metadata of a layer that we made: its axes. Its coordinates are the image's pixels.
DIMS = "nnseg_dims"
#: The feature that holds the class of each shape in a layer that we made.
CLASS_COLUMN = "class"
#: What stands for a class in a layer: a feature's value, a pair of colours or a painted number.
Value = Hashable


class MarkLayer(ABC):
    """Reads marks from a layer, and shows the document's classes in it."""

    #: The user has changed the marks.
    edited = Signal()
    #: The user has chosen another class in napari's own controls.
    chosen = Signal(int)

    def __init__(self, layer: Layer) -> None:
        self.layer, self.ours = layer, DIMS in layer.metadata
        self.legend: dict[Any, LabelClass] = dict(layer.metadata.get(LEGEND, {}))
        #: The value of the next mark.
        self.current: Any = None
        #: A shape is half drawn.
        self.drawing = False
        self._connections: list[tuple[EventEmitter, Callable[..., None]]] = []

    @abstractmethod
    def read(self, frame: Frame, image: Image) -> Annotations:
        """The marks on the image's pixels. Later edits of the layer leave them as they are."""

    @abstractmethod
    def content(self) -> Any:
        """A copy of what the layer holds, for `restore`."""

    @abstractmethod
    def restore(self, content: Any) -> None:
        """Put back what `content` gave. This is no edit."""

    @abstractmethod
    def erase(self, value: Value) -> None: ...

    @abstractmethod
    def start_drawing(self) -> None: ...

    @abstractmethod
    def _new_value(self, label: LabelClass) -> Value:
        """What will stand for a new class in the layer."""

    @abstractmethod
    def _draw_with(self, value: Any) -> None:
        """Give the next mark this value. No mark that exists may change."""

    @abstractmethod
    def _recolour(self, value: Any) -> None: ...

    def value_of(self, id: int) -> Value:
        return next((value for value, label in self.legend.items() if label.id == id), None)

    def choose(self, id: int) -> None:
        """Draw the next mark in this class."""
        if (value := self.value_of(id)) is not None:
            self.current = value
            self._draw_with(value)

    def show_classes(self, classes: Classes, ids: Mapping[int, int] | None = None) -> None:
        """``ids`` says what the document made of the ids that `read` gave, if it is just done."""
        before, by_id = self.legend, {each.id: each for each in classes}
        now = {v: ids[self._read_id(v)] if ids else label.id for v, label in before.items()}
        self.legend = {value: by_id[id] for value, id in now.items() if id in by_id}
        for label in [each for each in classes if each.id not in now.values()]:
            self.legend[self._new_value(label)] = label
        for value, label in list(self.legend.items()):
            if value not in before or before[value].colour != label.colour:
                self._recolour(value)
        self.layer.metadata[LEGEND] = dict(self.legend)

    def detach(self) -> None:
        for emitter, callback in self._connections:
            emitter.disconnect(callback)

    def _read_id(self, value: Any) -> int:
        return self.legend[value].id

    def _on(self, emitter: EventEmitter, callback: Callable[..., None]) -> None:
        emitter.connect(callback)
        self._connections.append((emitter, callback))
