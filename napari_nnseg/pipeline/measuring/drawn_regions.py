"""The regions that a user drew to measure in, laid on a result's pixels."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from ...core.blocks import Integers, Window
from ...data.annotations import Annotations, AnnotationsLike, as_annotations
from ...data.marks import Marks
from ...data.windows import Tile, shape_of
from ..tiling.result import Result
from .labels import blank_image, class_names

if TYPE_CHECKING:
    import pandas as pd

# Regions are drawn for the centres in one square of this side at a time, to bound the memory.
_CELL = 512
NONE_ON_THE_IMAGE = "None of the regions lies on the image. Draw one, or use none."


class DrawnRegions:
    """Shapes are numbered from 1 as they were drawn. A mask's values are counted on from there."""

    def __init__(self, regions: AnnotationsLike, result: Result) -> None:
        frame, shape = blank_image(result), result.layout.plane_shape
        self._layout, self._full_shape = result.layout, result.full_shape
        self._drawn = drawn = as_annotations(regions, frame.label_shape())
        self._shapes = Marks(Annotations(drawn.shapes), frame, shape, regions=True)
        self._mask = Marks(Annotations(painted=drawn.painted), frame, shape, regions=True)
        self.outside = [position + 1 for position in self._shapes.outside()]
        if drawn.painted is None and len(self.outside) == len(drawn.shapes):
            raise ValueError(NONE_ON_THE_IMAGE)

    def shapes_in(self, tile: Tile) -> list[tuple[int, Window, NDArray[np.bool_]]]:
        """Bottom first, each shape's number, its box within the tile, and its mask there."""
        return [(at + 1, box, mask) for at, box, mask in self._shapes.shapes_in(tile) if mask.any()]

    def painted_in(self, tile: Tile) -> Integers:
        """The number of the mask's region at each pixel, or 0."""
        values = self._mask.ids(tile)
        return np.add(values, len(self._drawn.shapes), out=values, where=values != 0)

    def holding(self, objects: "pd.DataFrame") -> tuple[Integers, Integers]:
        """Which regions hold the centres in a table of objects.

        Returns
        -------
        rows, regions : (n,) arrays
            A pair for each region of each object. Those of an object come bottom first.
        """
        pairs = [np.zeros((2, 0), np.int64), *self._pairs(objects)]
        rows, regions = np.concatenate(pairs, axis=1)
        return rows, regions

    def _pairs(self, objects: "pd.DataFrame") -> Iterator[Integers]:
        layout = self._layout
        zooms = dict(zip("yx", np.divide(layout.plane_shape, self._full_shape), strict=True))
        *planes, y, x = (
            ((objects.get(axis, 0 * objects.x).to_numpy() + 0.5) * zooms.get(axis, 1)).astype(int)
            for axis in layout.plane_axes.lower() + "yx"
        )
        for (*plane, _, _), near in objects.groupby(
            [*planes, y // _CELL, x // _CELL]
        ).indices.items():
            top, left = y[near].min(), x[near].min()
            tile = Tile(
                tuple(plane), (slice(top, y[near].max() + 1), slice(left, x[near].max() + 1))
            )
            rows, columns = y[near] - top, x[near] - left
            painted = self.painted_in(tile)[rows, columns]
            yield np.stack([near, painted])[:, painted != 0]
            for number, box, mask in self.shapes_in(tile):
                inside = np.zeros(shape_of(tile.window), bool)
                inside[box] = mask
                held = near[inside[rows, columns]]
                yield np.stack([held, np.full(len(held), number)])

    def name(self, number: int) -> str:
        """A shape's own name, or else its class's."""
        shapes, classes = self._drawn.shapes, self._drawn.classes
        if number > len(shapes):
            return class_names(classes, [number - len(shapes)])[0]
        shape = shapes[number - 1]
        return shape.name or (class_names(classes, [shape.class_id])[0] if shape.class_id else "")
