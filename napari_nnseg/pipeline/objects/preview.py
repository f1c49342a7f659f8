"""A look at the objects in any window of a slide, without a pass over all of it."""

from dataclasses import replace
from functools import partial

import numpy as np
import shapely

from ...core.blocks import Array, Context
from ...core.outputs import OutputKind
from ...data.windows import Tile, grown, relative, shape_of, shifted
from ..tiling.result import Layout, Result
from .numbering import ID_TYPE, Numbering, find_objects
from .separating import margin_of

# A prime, so that neighbours' numbers, and so their colours, differ.
_NUMBERS = 65_521


def previewed(labels: Result) -> Result:
    """The objects of a model's labels, each plane alone.

    Returns
    -------
    Result
        An object's number comes from the place of its first pixel. So it is the same from window to
        window, but it is not the table's, and distant objects may share it.
    """
    layout = labels.layout._replace(kind=OutputKind.OBJECTS, dtype=ID_TYPE)
    return replace(
        labels, layout=layout, compute=partial(_window, labels), classes=(), objects=None
    )


def _window(labels: Result, tile: Tile) -> Array:
    own, layout = labels.objects, labels.layout
    assert own
    outer = grown(tile.window, Context(margin_of(own)), layout.plane_shape)
    (top, left), shape = (span.start for span in outer), shape_of(outer)
    scale = np.divide(layout.plane_shape, labels.full_shape)[::-1]
    fixes = tuple(
        replace(
            fix,
            geometry=shapely.transform(fix.geometry, lambda at: at * scale - (left, top)),
            plane={},
        )
        for fix in own.fixes
        if tuple(fix.plane.get(axis, 0) for axis in layout.plane_axes) == tile.plane
    )

    def placed(part: Tile) -> Tile:
        return Tile(tile.plane, shifted(part.window, top, left))

    piece = replace(
        labels,
        layout=Layout(layout.kind, layout.dtype, 1, "YX", shape),
        compute=lambda part: labels.compute(placed(part)),
        tile_shape=shape,
        full_shape=shape,
        objects=replace(own, guided=lambda part: own.guided(placed(part)), fixes=fixes),
    )
    ids, ((_, objects),) = find_objects(piece, Numbering())
    y, x = np.divmod(objects["first"], shape[1])
    numbers = np.append(0, ((y + top) * 257 + x + left) % _NUMBERS + 1).astype(ID_TYPE)
    return numbers[ids.compute(Tile((), relative(tile.window, outer)))]
