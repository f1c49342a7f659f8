"""The regions that a user drew to measure in, laid on a result's pixels."""

import numpy as np
from numpy.typing import NDArray

from ...core.blocks import Integers, Window
from ...data.annotations import Annotations, AnnotationsLike, as_annotations
from ...data.marks import Marks
from ...data.windows import Tile
from ..tiling.result import Result
from .labels import blank_image, class_names

NONE_ON_THE_IMAGE = "None of the regions lies on the image. Draw one, or use none."


class DrawnRegions:
    """Shapes are numbered from 1 as they were drawn. A mask's values are counted on from there."""

    def __init__(self, regions: AnnotationsLike, result: Result) -> None:
        frame, shape = blank_image(result), result.layout.plane_shape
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

    def topmost(self, tile: Tile) -> Integers:
        """(rows, columns): the number of the uppermost region at each pixel, or 0."""
        numbers = self.painted_in(tile)
        for number, box, mask in self.shapes_in(tile):
            numbers[box][mask] = number
        return numbers

    def name(self, number: int) -> str:
        """A shape's own name, or else its class's."""
        shapes, classes = self._drawn.shapes, self._drawn.classes
        if number > len(shapes):
            return class_names(classes, [number - len(shapes)])[0]
        shape = shapes[number - 1]
        return shape.name or (class_names(classes, [shape.class_id])[0] if shape.class_id else "")
