"""The edits that a browser asks for, made on the document."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any
from uuid import uuid4

import shapely

from ..data.annotations import Shape
from ..data.classes import default_class
from ..study.document import Document
from ..study.objects import Points, enclosed, set_objects
from ..study.parts import CORRECTIONS, MARKS, Part

#: What a browser draws.
PARTS = MARKS, CORRECTIONS


class Edits:
    """An edit of a shape that is gone, as after a deletion in another view, does nothing."""

    #: The methods that a browser may call.
    ALLOWED = (
        *("add_rectangle", "add_stroke", "add_outline", "move", "resize", "reclass", "remove"),
        *("put_class", "set_objects", "remove_class", "undo", "redo"),
    )

    def __init__(self, document: Document, name: str) -> None:
        self._document, self._name = document, name
        self.remove_class, self.undo, self.redo = (
            document.remove_class,
            document.undo,
            document.redo,
        )
        #: By its part and identity, a shape and its key, which it keeps when it is moved.
        self._keys: dict[tuple[str, int], tuple[Shape, str]] = {}

    def shapes(self, part: str) -> dict[str, Shape]:
        """The marks or the corrections, by the keys that the browser knows them by."""
        shapes = self._document.value(Part(part, self._name)).shapes
        new = (each for each in shapes if (part, id(each)) not in self._keys)
        self._keys |= {(part, id(each)): (each, uuid4().hex[:12]) for each in new}
        return {self._keys[part, id(each)][1]: each for each in shapes}

    def add_rectangle(self, box: Sequence[float], **common: Any) -> None:
        self._add(shapely.box(*box), kind="rectangle", **common)

    def add_stroke(self, points: Points, width: float, **common: Any) -> None:
        line = shapely.LineString(points) if len(points) > 1 else shapely.Point(points[0])
        self._add(line, width=float(width), **common)

    def add_outline(self, points: Points, **common: Any) -> None:
        self._add(enclosed(points), **common)

    def move(self, key: str, by: Sequence[float]) -> None:
        if shape := self.shapes(self._part_with(key)).get(key):
            self._alter(key, geometry=shapely.transform(shape.geometry, lambda at: at + by))

    def resize(self, key: str, box: Sequence[float]) -> None:
        self._alter(key, geometry=shapely.box(*box))

    def reclass(self, key: str, class_id: int) -> None:
        self._alter(key, class_id=class_id)

    def remove(self, key: str) -> None:
        shapes = self.shapes(part := self._part_with(key))
        self._commit(part, {other: shape for other, shape in shapes.items() if other != key})

    def put_class(self, id: int, **fields: Any) -> None:
        """Add a class, or change its ``name`` or ``colour``."""
        label = next((c for c in self._document.classes if c.id == id), default_class(id))
        self._document.put_class(label._replace(**fields))

    def set_objects(self, id: int, on: bool) -> None:
        set_objects(self._document, id, bool(on))

    def _add(
        self,
        geometry: shapely.Geometry,
        key: str,
        class_id: int,
        plane: Sequence[int],
        part: str = MARKS,
        **fields: Any,
    ) -> None:
        named = dict(zip(self._document.image(self._name).plane_axes, plane, strict=True))
        shape, shapes = Shape(geometry, class_id, named, **fields), self.shapes(part)
        self._commit(part, shapes | {key: shape})

    def _part_with(self, key: str) -> str:
        return CORRECTIONS if key in self.shapes(CORRECTIONS) else MARKS

    def _alter(self, key: str, **fields: Any) -> None:
        if key in (shapes := self.shapes(part := self._part_with(key))):
            self._commit(part, shapes | {key: replace(shapes[key], **fields)})

    def _commit(self, kind: str, shapes: Mapping[str, Shape]) -> None:
        self._keys |= {(kind, id(shape)): (shape, key) for key, shape in shapes.items()}
        document, part = self._document, Part(kind, self._name)
        drawn = replace(
            document.value(part), shapes=tuple(shapes.values()), classes=document.classes
        )
        document.draw(part, drawn)
