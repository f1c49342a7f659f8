"""Painted pixels as shapes, which is how corrections are kept."""

from collections.abc import Mapping

import numpy as np
import shapely

from ..core.blocks import Integers
from ..data.annotations import Annotations, Shape
from ..data.image import Image
from ..data.marks import NO_CLASS, Marks
from ..data.windows import Tile, around_nonzero, shape_of, split, whole
from ..io.results.outlines import outlines

# Paint is outlined in squares of this side, so that a slide is never read whole.
_SIDE = 2048


def outlined(
    ids: Integers,
    plane: Mapping[str, int],
    corner: tuple[int, int] = (0, 0),
    scale: tuple[float, float] = (1.0, 1.0),
) -> list[Shape]:
    """A shape for each class in a (rows, columns) array, that covers exactly its pixels.

    Parameters
    ----------
    ids : array
        0 is unpainted, and `NO_CLASS` gives a shape with no class.
    plane : dict
    corner, scale : (y, x)
        Where the array starts on its own grid, and the size of its pixels on the image's.
    """
    if (box := around_nonzero(ids)) is None:
        return []
    erased = int(ids.max(initial=0)) + 1
    values = np.where(ids[box] == NO_CLASS, erased, ids[box])[np.newaxis]
    offset = np.add(corner, (box[0].start, box[1].start))[::-1]
    found = outlines([(Tile((), whole(shape_of(box))), values)], shape_of(box))
    return [
        Shape(shapely.transform(area, lambda at: (at + offset) * scale[::-1]), id % erased, plane)
        for _, id, area in found
    ]


def as_shapes(drawn: Annotations, image: Image) -> tuple[Shape, ...]:
    """The paint as shapes, under those that there are."""
    paint, shapes = Marks(Annotations(painted=drawn.painted), image, image.plane_shape()), []
    for plane in image.planes() if drawn.painted is not None else ():
        named = dict(zip(image.plane_axes, plane, strict=True))
        for rows, columns in split(whole(paint.shape), (_SIDE, _SIDE)):
            ids = paint.ids(Tile(plane, (rows, columns)))
            shapes += outlined(ids, named, (rows.start, columns.start))
    return (*shapes, *drawn.shapes)
