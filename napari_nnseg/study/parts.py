"""The values that a document is made of, and how two edits of one value are joined."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..data.annotations import OBJECT_FIXES, Annotations, Shape
from .class_list import Classes, is_unnamed


class Part(NamedTuple):
    """Names one value of a document. Values are never changed, only replaced."""

    kind: str
    #: Empty for what all images share.
    image: str = ""


#: The kinds that each image has as `Annotations`.
MARKS, CORRECTIONS, REGIONS = DRAWN = "marks", "corrections", "regions"
#: An image's `Approval`, or None.
APPROVED = "approved"
CLASSES, SETUP, IMAGES, COLUMNS = map(Part, ("classes", "setup", "images", "columns"))
NOTHING_DRAWN = Annotations()


def is_empty(drawn: Annotations) -> bool:
    return not drawn.shapes and drawn.painted is None


def shape_key(shape: Shape) -> tuple[object, ...]:
    """Equal for shapes that mark the same, however they were read."""
    planes = sorted((axis, at) for axis, at in shape.plane.items() if at)
    key = shape.geometry.wkb_hex, shape.class_id, tuple(planes), float(shape.width), shape.name
    return (*key, shape.kind) if shape.kind in OBJECT_FIXES else key


def rebased(part: Part, before: Any, after: Any, now: Any) -> Any:
    """The edit from ``before`` to ``after``, made on a value that has since become ``now``.

    So two windows that draw on one image both keep their shapes, and undo takes back only its own.
    """
    if now == before:
        return after
    if part == CLASSES:
        return _rebased_classes(before, after, now)
    return _rebased_drawing(before, after, now) if part.kind in DRAWN else after


def _rebased_classes(before: Classes, after: Classes, now: Classes) -> Classes:
    known, kept = {each.id for each in before}, {each.id for each in after}
    classes = {each.id: each for each in now if each.id in kept or each.id not in known}
    for each in set(after) - set(before):
        other = None if each.id in known else classes.get(each.id)
        if other is None or is_unnamed(other):
            classes[each.id] = each
        elif other.name != each.name and not is_unnamed(each):
            raise ValueError(f"Another window has just added {other.name!r}. Try again.")
    return tuple(sorted(classes.values()))


def _rebased_drawing(before: Annotations, after: Annotations, now: Annotations) -> Annotations:
    old, new, present = ({shape_key(s): s for s in each.shapes} for each in (before, after, now))
    shapes = {key: shape for key, shape in present.items() if key in new or key not in old}
    shapes |= {key: shape for key, shape in new.items() if key not in old}
    painted = now.painted if after.painted is before.painted else after.painted
    if painted is not now.painted and painted is not None and now.painted is not None:
        first, ours, theirs = (
            0 if each is None else np.asarray(each[(slice(None),) * len(each.shape)])
            for each in (before.painted, painted, now.painted)
        )
        painted = np.where(ours != first, ours, theirs)
    return replace(after, shapes=tuple(shapes.values()), painted=painted)
