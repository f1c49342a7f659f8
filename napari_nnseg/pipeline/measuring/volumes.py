"""Labels and their image, read as (Z, Y, X) volumes: one for each time point."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...core.blocks import Window
from ...core.outputs import OutputKind
from ...data.image import Image
from ...data.windows import Plane, Tile
from ..preprocessing.resolution import Grid
from ..tiling.result import Result


@dataclass(frozen=True)
class Volume:
    result: Result
    image: Image | None
    #: The index along each axis that keeps objects apart.
    at: dict[str, int]
    ignored: frozenset[int]

    @property
    def shape(self) -> tuple[int, int, int]:
        layout = self.result.layout
        return 1 if "Z" in self.at else layout.sizes.get("Z", 1), *layout.plane_shape

    def tile(self, depth: int, window: Window) -> Tile:
        return Tile(self._plane(self.result.layout.plane_axes, depth), window)

    def _plane(self, axes: str, depth: int) -> Plane:
        return tuple(self.at.get(axis, depth if axis == "Z" else 0) for axis in axes)

    def labels(self, depths: range, window: Window) -> NDArray[Any]:
        """(Z, Y, X), with 0 for the ignored classes."""
        labels = np.concatenate([self.result.compute(self.tile(z, window)) for z in depths])
        for id in self.ignored:
            labels *= labels != id
        return labels

    def channels(self, depths: range, window: Window) -> NDArray[Any] | None:
        """(channels, Z, Y, X), on the labels' pixels."""
        if (image := self.image) is None:
            return None
        shape = self.result.layout.plane_shape
        fine = (at for at in range(len(image.levels)) if image.plane_shape(at) >= shape)
        grid = Grid(image, max(fine, default=0), shape)
        return np.stack([grid.read(self._plane(image.plane_axes, z), window) for z in depths], 1)


def volumes_of(result: Result, image: Image | None, ignored: set[int]) -> list[Volume]:
    layout = result.layout
    # A model numbers regions in each plane alone. Other programs' numbers come with no classes.
    flat = layout.kind is OutputKind.OBJECTS and bool(result.classes)
    apart = [axis for axis in layout.plane_axes if axis != "Z" or flat]
    return [
        Volume(result, image, dict(zip(apart, index, strict=True)), frozenset(ignored))
        for index in np.ndindex(*(layout.sizes[axis] for axis in apart))
    ]
