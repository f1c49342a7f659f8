"""Reading the blocks of one image."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...core.blocks import Array, Context, Floats, Mask, Window
from ...data.windows import Plane, grown, relative
from .intensity import Scale, patched
from .padding import Padding, black_squares, either, may_be_black, mirrored_into
from .resolution import Grid


class Stack(NamedTuple):
    """A window of a plane, and of its neighbours along Z where they are used.

    Attributes
    ----------
    planes : list of ndarray of shape (channels, rows, columns)
        In the image's units.
    centre : int
        Which of them is the plane itself.
    missing : ndarray of shape (rows, columns), or None
        Where it has no data or no specimen, if anywhere.
    unfilled : ndarray of shape (rows, columns), or None
        Where that is too far from the specimen for it to be mirrored there.
    """

    planes: list[Array]
    centre: int
    missing: Mask | None
    unfilled: Mask | None = None

    @property
    def values(self) -> Array:
        """The plane itself."""
        return self.planes[self.centre]


@dataclass(frozen=True)
class Reader:
    """Reads windows of a grid, with the fields of `Preprocessing` as they apply to its image."""

    grid: Grid
    depth_sigmas: tuple[float, ...]
    depth_truncate: float
    padding: Padding

    def planes_around(self, plane: Plane) -> list[Plane]:
        """The planes that the blurs along Z read."""
        image = self.grid.image
        if not self.depth_sigmas or "Z" not in image.axes:
            return [plane]
        axis = image.plane_axes.index("Z")
        reach = math.ceil(self.depth_truncate * max(self.depth_sigmas))
        depths = range(max(plane[axis] - reach, 0), min(plane[axis] + reach + 1, image.sizes["Z"]))
        return [(*plane[:axis], z, *plane[axis + 1 :]) for z in depths]

    def with_border(self, window: Window) -> Window:
        """All that `read` may need: what is missing in a window is filled from beyond it."""
        return grown(window, Context(self.padding.border + 1), self.grid.shape)

    def read(self, plane: Plane, window: Window) -> Stack:
        """A window of the grid, in the image's units."""
        planes = self.planes_around(plane)
        read, centre = [self.read_plane(each, window) for each in planes], planes.index(plane)
        return read[centre]._replace(planes=[each.values for each in read], centre=centre)

    def read_plane(self, plane: Plane, window: Window) -> Stack:
        """As `read`, without the neighbours along Z."""
        wider = grown(window, Context(int(self.grid.image.dtype.kind == "f")), self.grid.shape)
        (values, missing), unfilled = patched(self.grid.read(plane, wider)), None
        black_side = self.padding.black_side
        if (
            may_be_black(values, black_side)
            or self.grid.mask(self.absent, plane, wider) is not None
        ):
            values, missing = patched(self.grid.read(plane, wider := self.with_border(window)))
            absent = either(
                black_squares(values, black_side), self.grid.mask(self.absent, plane, wider)
            )
            if absent is not None:
                values, unfilled = mirrored_into(values, absent, self.padding.mirror_reach)
                missing = either(missing, absent)
        kept = relative(window, wider)
        missing, unfilled = (None if each is None else each[kept] for each in (missing, unfilled))
        return Stack([values[:, *kept]], 0, missing, unfilled)

    def absent(self, plane: Plane, window: Window, level: int) -> Mask | None:
        """Where the image itself says that there is nothing, in a window of a level."""
        image, transparent = self.grid.image, self.padding.transparent
        clear = image.transparent(plane, window, level) if transparent else None
        return either(image.gaps(plane, window, level), clear)

    def pixels(self, stack: Stack, scale: Scale) -> Floats:
        """The scaled channels, followed by a copy for each blur along Z."""
        shape = stack.values.shape
        pixels = np.empty((1 + len(self.depth_sigmas), *shape), np.float32)
        scale.applied(stack.values, out=pixels[0])
        if self.depth_sigmas:
            distances = np.arange(len(stack.planes)) - stack.centre
            weights = np.exp(-0.5 * np.divide.outer(distances, self.depth_sigmas) ** 2)
            weights = (weights / weights.sum(axis=0)).astype(np.float32)
            pixels[1:], scaled = 0, np.empty(shape, np.float32)
            for values, shares in zip(stack.planes, weights, strict=True):
                pixels[1:] += np.multiply.outer(shares, scale.applied(values, out=scaled))
        pixels = pixels.reshape(-1, *shape[1:])
        if stack.unfilled is not None:
            np.copyto(pixels, 0.5, where=stack.unfilled)
        pixels.flags.writeable = False
        return pixels

    def specimen(self, plane: Plane, window: Window) -> Array:
        """A window's values to take statistics of, with NaN where there is no specimen."""
        values = self.grid.read(plane, window)
        absent = either(
            black_squares(values, self.padding.black_side),
            self.grid.mask(self.absent, plane, window),
        )
        return values if absent is None else np.where(absent, np.nan, values)
