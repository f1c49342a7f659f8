"""Labels as the (Z, Y, X) volumes that objects run through: one for each time point."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...core.blocks import Integers, Window
from ...core.outputs import OutputKind
from ...data.windows import Tile, split, whole
from ..tiling.result import Layout, Result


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
