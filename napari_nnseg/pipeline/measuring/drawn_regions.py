"""The regions that a user drew to measure in, laid on a result's pixels."""

from collections.abc import Iterator
from concurrent.futures import Executor
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from ...core.blocks import Integers, Window
from ...data.annotations import Annotations, AnnotationsLike, as_annotations
from ...data.marks import Marks
from ...data.windows import Plane, Tile, shape_of
from ..tiling.result import Result
from ..tiling.tiles import in_parallel, reaching
from .labels import blank_image, class_names

if TYPE_CHECKING:
    import pandas as pd

# Regions are drawn for the centres in one square of this side at a time, to bound the memory.
_CELL = 1024
NONE_ON_THE_IMAGE = "None of the regions lies on the image. Draw one, or use none."
#: Those in one square: their plane, and their rows in the table, y and x, each (n,).
_Centres = tuple[Plane, Integers, Integers, Integers]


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

    def reached_by(self, executor: Executor | None) -> Executor | None:
        """The executor, unless the mask lies in a file that its workers cannot open."""
        mask = self._drawn.painted
        return (
            executor if mask is None or isinstance(mask, np.ndarray) else reaching(executor, mask)
        )

    def holding(
        self, objects: "pd.DataFrame", executor: Executor | None = None
    ) -> tuple[Integers, Integers]:
        """Which regions hold the centres in a table of objects.

        Returns
        -------
        rows, regions : (n,) arrays
            A pair for each region of each object. Those of an object come bottom first.
        """
        pairs = in_parallel(self._pairs, self._cells(objects), self.reached_by(executor))
        rows, regions = np.concatenate([np.zeros((2, 0), np.int64), *pairs], axis=1)
        return rows, regions

    def _cells(self, objects: "pd.DataFrame") -> Iterator[_Centres]:
        layout = self._layout
        zooms = dict(zip("yx", np.divide(layout.plane_shape, self._full_shape), strict=True))
        *planes, y, x = (
            ((objects.get(axis, 0 * objects.x).to_numpy() + 0.5) * zooms.get(axis, 1)).astype(int)
            for axis in layout.plane_axes.lower() + "yx"
        )
        for (*plane, _, _), near in objects.groupby(
            [*planes, y // _CELL, x // _CELL]
        ).indices.items():
            yield tuple(plane), near, y[near], x[near]

    def _pairs(self, centres: _Centres) -> Integers:
        plane, near, y, x = centres
        top, left = y.min(), x.min()
        tile = Tile(plane, (slice(top, y.max() + 1), slice(left, x.max() + 1)))
        rows, columns = y - top, x - left
        painted = self.painted_in(tile)[rows, columns]
        pairs = [np.stack([near, painted])[:, painted != 0]]
        for number, box, mask in self.shapes_in(tile):
            inside = np.zeros(shape_of(tile.window), bool)
            inside[box] = mask
            held = near[inside[rows, columns]]
            pairs.append(np.stack([held, np.full(len(held), number)]))
        return np.concatenate(pairs, axis=1)

    def name(self, number: int) -> str:
        """A shape's own name, or else its class's."""
        shapes, classes = self._drawn.shapes, self._drawn.classes
        if number > len(shapes):
            return class_names(classes, [number - len(shapes)])[0]
        shape = shapes[number - 1]
        return shape.name or (class_names(classes, [shape.class_id])[0] if shape.class_id else "")
