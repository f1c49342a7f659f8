"""A layer that the user marks classes on: what shapes and brush strokes have in common."""

from abc import ABC, abstractmethod
from functools import partial
from typing import Any

from napari.layers import Layer
from psygnal import Signal

from ...data.annotations import Annotations
from ...data.classes import LabelClass, check_class_count, default_class
from .geometry import to_world
from .source import Source

#: In a layer's metadata: the class of each value that its marks can have.
LEGEND = "nnseg_classes"
#: In the metadata of a layer that we made: its axes. Its coordinates are the image's pixels.
DIMS = "nnseg_dims"
_KEYS = "123456789"


class MarkLayer(ABC):
    #: What a model would learn has changed.
    edited = Signal()
    #: The classes, the current one or the number of marks has changed.
    changed = Signal()

    def __init__(self, layer: Layer) -> None:
        self.layer = layer
        #: By the value that stands for the class in the layer, in the order of the number keys.
        self.legend: dict[Any, LabelClass] = dict(layer.metadata.get(LEGEND, {}))
        self.current: Any = None
        #: A shape is half drawn.
        self.drawing = False
        self._annotations: tuple[Any, Annotations] | None = None
        self._connections: list[tuple[Any, Any]] = []

    @abstractmethod
    def _read(self, source: Source) -> Annotations: ...

    @abstractmethod
    def _new_value(self, label: LabelClass) -> Any:
        """What will stand for a new class in the layer."""

    @abstractmethod
    def _draw_with(self, value: Any) -> None:
        """Give the next mark this value. No mark that exists may change."""

    @abstractmethod
    def _recolour(self, value: Any) -> None: ...

    @abstractmethod
    def _erase(self, value: Any) -> None: ...

    @abstractmethod
    def count(self, value: Any) -> int | None:
        """The number of marks of a class, where they can be counted."""

    @abstractmethod
    def start_drawing(self) -> None: ...

    @property
    def classes(self) -> tuple[LabelClass, ...]:
        return tuple(self.legend.values())

    def annotations(self, source: Source) -> Annotations:
        """The same object until something changes, so that the live controller keeps its model."""
        # The sliders are left out: marks with no plane stay on the one where they were last edited.
        state = source.image(), [to_world(each).tobytes() for each in (source.layer, self.layer)]
        if self._annotations is None or self._annotations[0] != state:
            self._annotations = state, self._read(source)
        return self._annotations[1]

    def choose(self, value: Any) -> None:
        self.current = value
        self._draw_with(value)
        self.changed.emit()

    def add(self) -> None:
        check_class_count(len(self.legend) + 1)
        id = max((each.id for each in self.classes), default=0) + 1
        label = default_class(id, f"class {id}")
        value = self._new_value(label)
        self.legend[value] = label
        self._store()
        self._recolour(value)
        self.choose(value)

    def update(self, value: Any, label: LabelClass) -> None:
        """Rename or recolour a class."""
        others = (each.name for key, each in self.legend.items() if key != value)
        if not label.name.strip() or label.name in others:
            raise ValueError(f"Each class needs a name of its own; {label.name!r} will not do.")
        before, self.legend[value] = self.legend[value], label
        if label.colour != before.colour:
            self._recolour(value)
        self._edit()

    def remove(self, value: Any) -> None:
        """With its marks."""
        self._erase(value)
        self.legend.pop(value, None)
        if self.current not in self.legend:
            self.choose(next(iter(self.legend))) if self.legend else self.add()
        self._edit()

    def bind_keys(self, bound: bool = True) -> None:
        """All nine, whatever the number of classes: napari's own 3 deletes the selected shapes."""
        for position, key in enumerate(_KEYS):
            action = partial(self._press, position) if bound else None
            self.layer.bind_key(key, action, overwrite=True)

    def detach(self) -> None:
        self.bind_keys(False)
        for emitter, callback in self._connections:
            emitter.disconnect(callback)

    def _press(self, position: int, _layer: Layer) -> None:
        if position == len(self.legend):
            self.add()
        elif position < len(self.legend):
            self.choose(list(self.legend)[position])
        else:
            return
        self.start_drawing()

    def _on(self, emitter: Any, callback: Any) -> None:
        emitter.connect(callback)
        self._connections.append((emitter, callback))

    def _store(self) -> None:
        self.layer.metadata[LEGEND] = dict(self.legend)

    def _edit(self) -> None:
        self._annotations = None
        self._store()
        self.edited.emit()
        self.changed.emit()
