"""Fitting annotations, which number their classes as they like, to one list of classes."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from ..data.annotations import Annotations
from ..data.classes import LabelClass, check_class_count, default_class
from ..data.image import Image
from ..data.marks import Marks

Classes = tuple[LabelClass, ...]
# Paint is searched for its ids in squares of this side, so that a slide is never read whole.
_SEARCH_SIDE = 2048


def is_unnamed(label: LabelClass) -> bool:
    """Whether the class still has the name that it was given for its id or its colour."""
    return bool(re.fullmatch(rf"(class )?{label.id}|#[0-9a-f]{{6}}", label.name))


def joined(known: Sequence[LabelClass], new: Classes) -> tuple[Classes, dict[int, int]]:
    """Add classes to a list, whose own classes keep their ids.

    A name means the same class wherever it stands, ignored or not. A class that is named only by
    its id joins the class of that id.

    Returns
    -------
    classes : tuple of LabelClass
        In order of id.
    ids : dict
        From the id of each new class to its id in the list.
    """
    classes, ids = {each.id: each for each in known}, {}
    named = {each.name.removesuffix("*"): each.id for each in known}
    for each in new:
        id = each.id if each in known else named.get(each.name.removesuffix("*"), 0)
        if not id and each.id in classes and each.name == str(each.id):
            id = each.id
        elif not id:
            free = each.id not in classes or classes[each.id].name == str(each.id)
            id = each.id if free else max(*classes, *(other.id for other in new)) + 1
            clash = not free and each.colour in (other.colour for other in classes.values())
            classes[id] = default_class(id, each.name) if clash else each._replace(id=id)
        ids[each.id] = id
    check_class_count(len(classes))
    return tuple(sorted(classes.values())), ids


def renumbered(annotations: Annotations, ids: Mapping[int, int], classes: Classes) -> Annotations:
    """With other class ids. What gets the id 0 is removed."""
    ids = {old: new for old, new in ids.items() if old != new}
    shapes = (
        replace(shape, class_id=ids[shape.class_id]) if shape.class_id in ids else shape
        for shape in annotations.shapes
        if ids.get(shape.class_id) != 0
    )
    painted = annotations.painted
    if painted is not None and ids:
        values = np.asarray(painted[(slice(None),) * len(painted.shape)])
        painted = values.astype(np.result_type(values, np.min_scalar_type(max(ids.values()))))
        for old, new in ids.items():
            painted[values == old] = new
    return Annotations(tuple(shapes), classes, painted)


def painted_ids(annotations: Annotations, image: Image) -> set[int]:
    """The class ids in the paint, which must be shaped like the image."""
    paint = Marks(Annotations(painted=annotations.painted), image, image.plane_shape())
    return set[int]().union(*paint.cells(_SEARCH_SIDE).values())
