"""The annotations while they are edited, with undo."""

from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple
from uuid import uuid4

import numpy as np
import shapely

from ..data.annotations import Annotations, Shape, as_annotations
from ..data.classes import LabelClass, check_class_count, default_class
from ..data.image import Image
from ..data.marks import Marks

UNDO_STEPS = 200


class _Version(NamedTuple):
    annotations: Annotations
    #: A name for each shape, which it keeps when it is moved or others are deleted.
    keys: tuple[str, ...]
    painted_ids: frozenset[int]


class Sketch:
    """An edit of a shape that is gone, as after a deletion in another view, does nothing."""

    #: The methods that a browser may call.
    EDITS = (
        *("add_rectangle", "add_stroke", "move", "resize", "reclass", "remove"),
        *("put_class", "remove_class", "undo", "redo"),
    )

    def __init__(self, image: Image, marks: Any) -> None:
        self._image = image
        self._now = self._opened(marks)
        self.past: deque[_Version] = deque(maxlen=UNDO_STEPS)
        self.future: list[_Version] = []

    @property
    def annotations(self) -> Annotations:
        return self._now.annotations

    @property
    def shapes(self) -> dict[str, Shape]:
        return dict(zip(self._now.keys, self.annotations.shapes, strict=True))

    def replace(self, marks: Any) -> None:
        self._advance(self._opened(marks))

    def add_rectangle(
        self, key: str, class_id: int, plane: Sequence[int], box: Sequence[float]
    ) -> None:
        shape = Shape(shapely.box(*box), class_id, self._named(plane), kind="rectangle")
        self._commit(self.shapes | {key: shape})

    def add_stroke(
        self, key: str, class_id: int, plane: Sequence[int], points: Sequence[Any], width: float
    ) -> None:
        line = shapely.LineString(points) if len(points) > 1 else shapely.Point(points[0])
        self._commit(self.shapes | {key: Shape(line, class_id, self._named(plane), float(width))})

    def move(self, key: str, by: Sequence[float]) -> None:
        if shape := self.shapes.get(key):
            self._alter(key, geometry=shapely.transform(shape.geometry, lambda at: at + by))

    def resize(self, key: str, box: Sequence[float]) -> None:
        self._alter(key, geometry=shapely.box(*box))

    def reclass(self, key: str, class_id: int) -> None:
        self._alter(key, class_id=class_id)

    def remove(self, key: str) -> None:
        if (shapes := self.shapes).pop(key, None):
            self._commit(shapes)

    def put_class(self, id: int, **fields: str) -> None:
        """Add a class, or change its ``name`` or ``colour``."""
        classes = {each.id: each for each in self.annotations.classes}
        classes[id] = classes.get(id, default_class(id))._replace(**fields)  # type: ignore[arg-type]
        self._commit(self.shapes, classes.values())

    def remove_class(self, id: int) -> None:
        """With its shapes."""
        if id in self._now.painted_ids:
            raise ValueError(
                "This class is in the painted array, which the widget does not change. "
                "Clear it there, and set .annotations again."
            )
        shapes = {key: shape for key, shape in self.shapes.items() if shape.class_id != id}
        self._commit(shapes, (each for each in self.annotations.classes if each.id != id))

    def undo(self) -> None:
        if self.past:
            self.future.append(self._now)
            self._now = self.past.pop()

    def redo(self) -> None:
        if self.future:
            self.past.append(self._now)
            self._now = self.future.pop()

    def _named(self, plane: Sequence[int]) -> dict[str, int]:
        return dict(zip(self._image.plane_axes, plane, strict=True))

    def _alter(self, key: str, **fields: Any) -> None:
        if key in (shapes := self.shapes):
            self._commit(shapes | {key: replace(shapes[key], **fields)})

    def _commit(
        self, shapes: Mapping[str, Shape], classes: Iterable[LabelClass] | None = None
    ) -> None:
        classes = self.annotations.classes if classes is None else classes
        marks = replace(self.annotations, shapes=tuple(shapes.values()), classes=tuple(classes))
        self._advance(_Version(marks, tuple(shapes), self._now.painted_ids))

    def _advance(self, version: _Version) -> None:
        self.past.append(self._now)
        self.future.clear()
        self._now = version

    def _opened(self, marks: Any) -> _Version:
        image = self._image
        given = as_annotations(() if marks is None else marks, image.label_shape())
        painted = given.painted
        if isinstance(painted, np.ndarray):
            # Changed in place, it would no longer be what is shown and what the model learned.
            painted = np.array(painted)
            painted.flags.writeable = False
        paint = Marks(Annotations(painted=painted), image, image.plane_shape())
        painted_ids = frozenset[int]().union(*paint.cells(2048).values())
        check_class_count(len(painted_ids))
        unlisted = sorted(painted_ids - {each.id for each in given.classes})
        added = map(default_class, unlisted if given.classes or unlisted else (1, 2))
        opened = replace(given, classes=(*given.classes, *added), painted=painted)
        return _Version(opened, tuple(uuid4().hex[:12] for _ in given.shapes), painted_ids)
