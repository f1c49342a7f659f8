"""Painted marks as outlines, and back, pixel for pixel."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import shapely

from ...core.blocks import Array
from ...data.annotations import Annotations
from ...data.arrays import Sliceable
from ...data.coordinates import covering
from ...data.image import Image
from ...data.marks import Marks
from ...data.raster import covered
from ...data.windows import Plane, Tile, split, whole
from ..results.outlines import outlines
from .limits import check_limit

#: Zeros take no memory until they are painted on.
MAX_CANVAS = 2**34
#: Counting the box around each patch of paint.
MAX_PAINTED = 2**29
#: Where in the array, the class id, and the area.
Patch = tuple[Plane, int, shapely.Geometry]


def patches_of(painted: Sliceable) -> list[Patch]:
    """The last two axes are taken for rows and columns; any choice comes back the same."""
    painted = getattr(painted, "data", painted) if hasattr(painted, "dims") else painted
    image = Image((painted,), "ABDEFGHTZYX"[-len(painted.shape) :])
    shape = image.plane_shape()
    marks, windows = (
        Marks(Annotations(painted=painted), image, shape),
        split(whole(shape), (512,) * 2),
    )
    tiles = (Tile(plane, window) for plane in image.planes() for window in windows)
    patches: list[Patch] = list(outlines(((t, marks.ids(t)[np.newaxis]) for t in tiles), shape))
    _check_size(image.shape, patches)
    return patches


def painted_from(shape: tuple[int, ...], dtype: str, patches: Sequence[Patch]) -> Array:
    """The array of class ids, of ``shape``, that `patches_of` took apart."""
    _check_size(shape, patches)
    if np.dtype(dtype).kind not in "buif" or len(shape) < 2 or 0 in shape:
        raise ValueError(f"its paint is {dtype} of shape {shape}")
    painted = np.zeros(shape, dtype)
    for plane, class_id, polygon in _polygons(patches):
        if not all(0 <= at < size for at, size in zip(plane, shape[:-2], strict=True)):
            raise ValueError(f"some paint is on plane {plane}, outside {shape}")
        for window in split(covering(polygon.bounds, (shape[-2], shape[-1])), (1024, 1024)):
            painted[plane][window][covered(polygon, window)] = class_id
    return painted


def _polygons(patches: Sequence[Patch]) -> Iterator[Patch]:
    for plane, class_id, area in patches:
        for polygon in shapely.get_parts(area):
            yield plane, class_id, polygon


def _check_size(shape: tuple[int, ...], patches: Sequence[Patch]) -> None:
    check_limit(math.prod(shape), MAX_CANVAS, "pixels under the paint")
    boxes = shapely.envelope([polygon for _, _, polygon in _polygons(patches)])
    check_limit(int(shapely.area(boxes).sum()), MAX_PAINTED, "painted pixels")
