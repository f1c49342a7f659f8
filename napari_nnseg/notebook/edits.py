"""The edits that a browser asks for, made on the document."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any
from uuid import uuid4

import shapely

from ..data.annotations import OBJECT_FIXES, Shape
from ..data.classes import default_class
from ..study.document import Document
from ..study.objects import enclosed, fix, object_ids, set_objects
from ..study.parts import MARKS, Part

MARK, OUTLINE = "mark", "outline"
STROKES = (MARK, OUTLINE, *OBJECT_FIXES)


class Edits:
    """An edit of a shape that is gone, as after a deletion in another view, does nothing."""

    #: The methods that a browser may call.
    ALLOWED = (
        *("add_rectangle", "add_stroke", "move", "resize", "reclass", "remove"),
        *("put_class", "set_objects", "remove_class", "undo", "redo"),
    )

    def __init__(self, document: Document, name: str) -> None:
        self._document, self._name = document, name
        self.remove_class, self.undo, self.redo = (
            document.remove_class,
            document.undo,
            document.redo,
        )
        #: What a stroke does: one of `STROKES`.
        self.stroke = MARK
        #: By the identity of a shape, itself and its key, which it keeps when it is moved.
        self._keys: dict[int, tuple[Shape, str]] = {}

    @property
    def shapes(self) -> dict[str, Shape]:
        """By the keys that the browser knows them by."""
        shapes = self._document.marks(self._name).shapes
        return {self._keys.setdefault(id(s), (s, uuid4().hex[:12]))[1]: s for s in shapes}

    def add_rectangle(
        self, key: str, class_id: int, plane: Sequence[int], box: Sequence[float]
    ) -> None:
        shape = Shape(shapely.box(*box), class_id, self._named(plane), kind="rectangle")
        self._commit(self.shapes | {key: shape})

    def add_stroke(
        self, key: str, class_id: int, plane: Sequence[int], points: Sequence[Any], width: float
    ) -> None:
        if self.stroke == OUTLINE:
            self._commit(self.shapes | {key: Shape(enclosed(points), class_id, self._named(plane))})
        elif self.stroke in OBJECT_FIXES:
            ids = object_ids(self._document) or [class_id]
            added = class_id if class_id in ids else ids[0]
            fix(self._document, self._name, self.stroke, points, self._named(plane), added)
        else:
            line = shapely.LineString(points) if len(points) > 1 else shapely.Point(points[0])
            self._commit(
                self.shapes | {key: Shape(line, class_id, self._named(plane), float(width))}
            )

    def set_objects(self, id: int, on: bool) -> None:
        set_objects(self._document, id, bool(on))

    def move(self, key: str, by: Sequence[float]) -> None:
        if shape := self.shapes.get(key):
            self._alter(key, geometry=shapely.transform(shape.geometry, lambda at: at + by))

    def resize(self, key: str, box: Sequence[float]) -> None:
        self._alter(key, geometry=shapely.box(*box))

    def reclass(self, key: str, class_id: int) -> None:
        self._alter(key, class_id=class_id)

    def remove(self, key: str) -> None:
        self._commit({other: shape for other, shape in self.shapes.items() if other != key})

    def put_class(self, id: int, **fields: Any) -> None:
        """Add a class, or change its ``name`` or ``colour``."""
        label = next((c for c in self._document.classes if c.id == id), default_class(id))
        self._document.put_class(label._replace(**fields))

    def _named(self, plane: Sequence[int]) -> dict[str, int]:
        return dict(zip(self._document.image(self._name).plane_axes, plane, strict=True))

    def _alter(self, key: str, **fields: Any) -> None:
        if key in (shapes := self.shapes):
            self._commit(shapes | {key: replace(shapes[key], **fields)})

    def _commit(self, shapes: Mapping[str, Shape]) -> None:
        self._keys |= {id(shape): (shape, key) for key, shape in shapes.items()}
        marks = replace(self._document.marks(self._name), shapes=tuple(shapes.values()))
        self._document.draw(Part(MARKS, self._name), marks)
