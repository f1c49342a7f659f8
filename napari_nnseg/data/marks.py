"""Annotations laid on an image's pixels, a window at a time."""

import math
from collections.abc import Iterator

import numpy as np
import shapely
from numpy.typing import NDArray

from ..core.blocks import Array, Integers, Window
from .annotations import Annotations, Shape
from .arrays import Sliceable
from .axes import axes_from_names
from .classes import MAX_CLASS_ID
from .coordinates import bounds_of, covering, nearest, rescaled
from .image import Image, read_window
from .raster import covered, footprint
from .windows import Plane, Tile, area, overlap, relative, shape_of, split, whole

#: Stands for a shape that has no class, since 0 means unmarked.
NO_CLASS = -1
# Along one side. Paint in larger dask chunks is read in parts, to bound the memory.
_LARGEST_CHUNK = 8192


class Marks:
    """``annotations`` on planes of ``shape``, which may be coarser than the image's own.

    As ``regions``, whatever does not say which plane it is on lies on them all.
    """

    def __init__(
        self, annotations: Annotations, image: Image, shape: tuple[int, int], regions: bool = False
    ) -> None:
        self.image, self.shape, self.regions = image, shape, regions
        self.shapes = tuple(shape.on(image.sizes) for shape in annotations.shapes)
        self.painted = annotations.painted
        self._painted_axes = image.label_axes
        if self.painted is not None:
            self._check_painted(self.painted)
        height, width = image.plane_shape()
        scale = shape[0] / height, shape[1] / width
        self.footprints = np.array([footprint(each, scale) for each in self.shapes], object)
        self._bounds = shapely.bounds(self.footprints).reshape(-1, 4)

    def _check_painted(self, painted: Sliceable) -> None:
        image = self.image
        if self.regions and len(painted.shape) == 2:
            self._painted_axes = "YX" if image.plane_axes else image.label_axes
        # An xarray says in which order its own axes stand.
        named = axes_from_names(getattr(painted, "dims", ())) or ""
        if sorted(named) == sorted(self._painted_axes):
            self._painted_axes = named
        shape, wanted = tuple(painted.shape), tuple(map(image.sizes.get, self._painted_axes))
        if shape != wanted:
            raise ValueError(
                f"The marks have shape {shape}, but must be shaped like the image without its "
                f"channels: {wanted}, for axes {self._painted_axes}."
            )

    def outside(self) -> list[int]:
        """The positions of the shapes that mark no pixel of the image."""
        sizes = {axis: self.image.sizes[axis] for axis in self.image.plane_axes}
        frame = shapely.box(*bounds_of(whole(self.shape)))
        inside = shapely.area(shapely.intersection(self.footprints, frame)) > 0
        return [
            position
            for position, shape in enumerate(self.shapes)
            if not inside[position]
            or not all(0 <= at < sizes.get(axis, 1) for axis, at in shape.plane.items())
        ]

    def _plane_of(self, shape: Shape) -> Plane:
        return tuple(shape.plane.get(axis, 0) for axis in self.image.plane_axes)

    def _is_on(self, shape: Shape, plane: Plane) -> bool:
        here = dict(zip(self.image.plane_axes, plane, strict=True))
        named = all(here.get(axis, 0) == at for axis, at in shape.plane.items())
        return named and (self.regions or self._plane_of(shape) == plane)

    def shapes_in(self, tile: Tile) -> Iterator[tuple[int, Window, NDArray[np.bool_]]]:
        """Bottom first, each shape's position, its box within the tile, and its mask there."""
        left, top, right, bottom = bounds_of(tile.window)
        near = (self._bounds[:, :2] < (right, bottom)) & (self._bounds[:, 2:] > (left, top))
        for position in np.flatnonzero(near.all(axis=1)).tolist():
            box = overlap(covering(self._bounds[position], self.shape), tile.window)
            if area(box) and self._is_on(self.shapes[position], tile.plane):
                yield position, relative(box, tile.window), covered(self.footprints[position], box)

    def ids(self, tile: Tile) -> Integers:
        """The class id at each pixel of a tile.

        Returns
        -------
        (rows, columns) int32 array
            0 where unmarked, and `NO_CLASS` under a shape that has none.
        """
        ids = np.zeros(shape_of(tile.window), np.int32)
        if self.painted is not None:
            ids[:] = self._paint(self.painted, tile)
        for position, box, mask in self.shapes_in(tile):
            ids[box][mask] = self.shapes[position].class_id or NO_CLASS
        return ids

    def _paint(self, painted: Sliceable, tile: Tile) -> Array:
        full = self.image.plane_shape()
        source = rescaled(tile.window, self.shape, full)
        index = self.image.index(tile.plane, source)
        (values,) = read_window(painted, self._painted_axes, index)
        if not values.any():
            return np.zeros(shape_of(tile.window), np.uint8)
        _check_ids(values)
        if full == self.shape:
            return values
        if area(source) < area(tile.window):
            under = (
                nearest(np.arange(span.start, span.stop), size, fine) - read.start
                for span, size, fine, read in zip(
                    tile.window, self.shape, full, source, strict=True
                )
            )
            return values[np.ix_(*under)]
        # Each marked pixel moves to the coarser grid; sampling that grid would miss thin strokes.
        found = np.nonzero(values)
        rows, columns = (
            nearest(at + read.start, fine, size) - span.start
            for at, read, fine, size, span in zip(
                found, source, full, self.shape, tile.window, strict=True
            )
        )
        height, width = shape_of(tile.window)
        kept = (rows >= 0) & (rows < height) & (columns >= 0) & (columns < width)
        coarse = np.zeros((height, width), values.dtype)
        coarse[rows[kept], columns[kept]] = values[found][kept]
        return coarse

    def cells(self, side: int) -> dict[tuple[Plane, int, int], set[int]]:
        """The ids marked in each square cell that has any, by plane, top and left."""
        windows = split(whole(self.shape), (side, side))
        found: dict[tuple[Plane, int, int], set[int]] = {}

        def note(plane: Plane, window: Window, ids: list[int]) -> None:
            found.setdefault((plane, window[0].start, window[1].start), set()).update(ids)

        if self.painted is not None:
            for plane in self.image.planes():
                for block in split(whole(self.shape), self._block_shape(side)):
                    values = self._paint(self.painted, Tile(plane, block))
                    for window in split(block, (side, side)) if values.any() else ():
                        if ids := ids_among(values[relative(window, block)]):
                            note(plane, window, ids)
        if self.shapes:
            boxes = shapely.STRtree(shapely.box(*np.transpose([bounds_of(w) for w in windows])))
            for position, cell in boxes.query(self.footprints, predicate="intersects").T:
                shape = self.shapes[position]
                if self._is_on(shape, plane := self._plane_of(shape)) and self._has(plane):
                    note(plane, windows[cell], [shape.class_id or NO_CLASS])
        return found

    def _block_shape(self, side: int) -> tuple[int, int]:
        """Whole cells that span a chunk of dask paint, which is computed anew for every read."""
        chunk = dict(zip(self._painted_axes, getattr(self.painted, "chunksize", ()), strict=False))
        rows, columns = (
            side * math.ceil(min(chunk.get(axis, 1), _LARGEST_CHUNK) * size / full / side)
            for axis, size, full in zip("YX", self.shape, self.image.plane_shape(), strict=True)
        )
        return rows, columns

    def _has(self, plane: Plane) -> bool:
        sizes = (self.image.sizes[axis] for axis in self.image.plane_axes)
        return all(0 <= at < size for at, size in zip(plane, sizes, strict=True))


def ids_among(values: Array) -> list[int]:
    """The ids other than 0. Marks come in runs, so only the first pixel of each is looked at."""
    if not values.any():
        return []
    starts = np.append(values[:, 0], values[:, 1:][values[:, 1:] != values[:, :-1]])
    return np.unique(starts[starts != 0]).astype(int).tolist()


def _check_ids(values: Array) -> None:
    whole_numbers = values.dtype.kind in "bui" or (
        values.dtype.kind == "f" and (values == np.floor(values)).all()
    )
    if not whole_numbers or values.min() < 0 or int(min(values.max().item(), 2**32)) > MAX_CLASS_ID:
        raise ValueError(
            f"Marks must be whole numbers: 0 for unmarked, and class ids from 1 to {MAX_CLASS_ID}. "
            f"These are {values.dtype}, with other values."
        )
