"""Labels as the (Z, Y, X) volumes that objects run through: one for each time point."""

import math
from collections.abc import Callable, Mapping
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...core.blocks import Array, Integers, Window
from ...core.outputs import OutputKind
from ...data.windows import Tile, split, whole
from ..tiling.result import Layout, Result

#: Planes, rows and columns, with explicit starts and stops.
Box = tuple[slice, ...]
# The most planes, rows and columns of a box without its margin: in a plane, and in a stack.
_FLAT_BOX, _DEEP_BOX = (1, 1024, 1024), (64, 192, 192)


class Volume(NamedTuple):
    """Where one volume lies in a result. It holds no pixels, so it is cheap to send to a worker."""

    layout: Layout
    tile_shape: tuple[int, int]
    spacing: Mapping[str, float]
    full_shape: tuple[int, int]
    #: The index along each axis that keeps objects apart.
    at: dict[str, int]

    @property
    def shape(self) -> tuple[int, int, int]:
        """Along Z, Y and X."""
        return 1 if "Z" in self.at else self.layout.sizes.get("Z", 1), *self.layout.plane_shape

    @property
    def steps(self) -> tuple[float, ...]:
        """The distance between neighbours along Z, Y and X, in widths of a pixel."""
        sizes = [self.spacing.get(axis, self.spacing.get("X", 1)) for axis in "ZYX"]
        return tuple(size / math.sqrt(sizes[1] * sizes[2]) for size in sizes)

    def reach(self, pixels: Integers, size: float) -> NDArray[np.bool_]:
        """Whether these many of its pixels cover ``size`` pixels of the full-size image."""
        return pixels * (math.prod(self.full_shape) / math.prod(self.layout.plane_shape)) >= size

    def tile(self, z: int, window: Window) -> Tile:
        """A window of one of its planes, as a tile of the result."""
        return Tile(tuple(self.at.get(axis, z) for axis in self.layout.plane_axes), window)

    def places(self) -> list[tuple[int, Window]]:
        """Each tile's z and window. Z runs fastest, so only one tile waits for the next plane."""
        windows = split(whole(self.shape), self.tile_shape)
        return [(z, window) for window in windows for z in range(self.shape[0])]

    def boxes(self, margin: float) -> list[tuple[Box, Box]]:
        """Boxes of about equal size that cover it, each without and with a margin."""
        limits = _DEEP_BOX if self.shape[0] > 1 else _FLAT_BOX
        if self.shape[0] == 1 and self.shape[2] <= limits[2]:  # Or one core would do it all.
            limits = 1, limits[1] // 2, limits[2]
        edges = (
            np.linspace(0, size, math.ceil(size / limit) + 1).astype(int).tolist()
            for size, limit in zip(self.shape, limits, strict=True)
        )
        cores = product(*([slice(*pair) for pair in pairwise(along)] for along in edges))
        return [(core, self.grown(core, margin)) for core in cores]

    def grown(self, box: Box, margin: float) -> Box:
        """With a margin in widths of a pixel, as far as the volume reaches."""
        return tuple(
            slice(max(span.start - more, 0), min(span.stop + more, size))
            for span, step, size in zip(box, self.steps, self.shape, strict=True)
            for more in [math.ceil(margin / step)]
        )

    def tiles(self, box: Box) -> list[Tile]:
        """The planes of a box."""
        return [self.tile(z, (box[1], box[2])) for z in range(box[0].start, box[0].stop)]

    def read(self, compute: Callable[[Tile], Array], box: Box) -> Array:
        """(planes, rows, columns) of a result on its pixels."""
        return np.concatenate([compute(tile) for tile in self.tiles(box)])


def within(box: Box, outer: Box) -> Box:
    """``box`` as an index into an array that holds ``outer``."""
    return tuple(
        slice(span.start - corner.start, span.stop - corner.start)
        for span, corner in zip(box, outer, strict=True)
    )


def volumes_of(result: Result) -> list[Volume]:
    """In the order of the result's axes."""
    layout = result.layout
    # A method finds objects in each plane alone. Numbers from elsewhere come with no classes.
    flat = layout.kind is OutputKind.OBJECTS and bool(result.classes)
    apart = [axis for axis in layout.plane_axes if axis != "Z" or flat]
    return [
        Volume(
            layout,
            result.tile_shape,
            result.spacing,
            result.full_shape,
            dict(zip(apart, index, strict=True)),
        )
        for index in np.ndindex(*(layout.sizes[axis] for axis in apart))
    ]
