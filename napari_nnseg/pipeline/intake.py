"""How an image becomes the blocks that a method sees. Saved with every model."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..core.blocks import Context, Floats, Window
from .image import Image, Plane
from .intensity import Scale, patched, robust_range, white_balanced
from .resolution import Grid
from .windows import grown, relative

#: A finer image costs nothing to shrink, but enlarging past this invents the detail a model needs.
MAX_ENLARGEMENT = 4.2


@dataclass(frozen=True)
class Intake:
    n_channels: int
    rgb: bool
    #: The training image's number type, which stands for its units.
    dtype: str
    scale: Scale
    #: If there are any, each image is scaled by these two quantiles of its own, not by ``scale``.
    match_quantiles: tuple[float, ...]
    #: Used where the model's or the image's pixel size is not known.
    downsample: float
    #: In micrometres.
    pixel_size: float | None
    #: The Gaussian blurs along Z that are added as channels, in planes.
    depth_sigmas: tuple[float, ...]
    #: The distance between those planes, in micrometres.
    plane_spacing: float | None

    def check_channels(self, image: Image) -> None:
        if image.n_channels != self.n_channels:
            raise ValueError(
                f"The model works on {self.n_channels} channel(s), but {_called(image)} has "
                f"{image.n_channels} when read as {image.axes}. Check its axes, or train a model "
                "on an image with the same channels."
            )

    def check_units(self, image: Image) -> None:
        both_floats = image.dtype.kind == np.dtype(self.dtype).kind == "f"
        if image.dtype.name != self.dtype and not both_floats and not self.match_quantiles:
            raise ValueError(
                f"The model works on {self.dtype} values, but {_called(image)} is {image.dtype}, "
                f"so its brightness may be on another scale. Convert it to {self.dtype} on the "
                "training image's scale, or train with brightness matching (match)."
            )

    def grid(self, image: Image) -> Grid:
        if not (self.pixel_size and image.pixel_size):
            return Grid.at(image, self.downsample)
        downsample = self.pixel_size / image.pixel_size
        if downsample < 1 / MAX_ENLARGEMENT or (
            downsample > 16 and max(image.plane_shape()) < 8 * downsample
        ):
            raise ValueError(
                f"The model works at {self.pixel_size:.4g} µm per pixel, too far from the "
                f"{image.pixel_size:.4g} µm of {_called(image)}. Correct the image's pixel size, "
                "or train a model at that resolution."
            )
        return Grid.at(image, downsample)

    def reader(self, image: Image) -> "Reader":
        self.check_channels(image)
        self.check_units(image)
        sigmas = self.depth_sigmas
        if self.plane_spacing and image.calibrated and "Z" in image.spacing:
            sigmas = tuple(sigma * self.plane_spacing / image.spacing["Z"] for sigma in sigmas)
        return Reader(self.grid(image), sigmas)

    def scale_for(self, grid: Grid) -> Scale:
        if not self.match_quantiles:
            if grid.image.dtype.kind == "f":
                self._check_float_range(grid)
            return self.scale
        low, high = self.match_quantiles
        pieces = [grid.read(plane, window) for plane, window in grid.overview(256, 64)]
        if not len(found := robust_range(pieces, (low, high))):
            raise ValueError(f"No brightness to match: {_called(grid.image)} has no finite values.")
        return Scale.spanning([white_balanced(found) if self.rgb else found], shared=False)

    def _check_float_range(self, grid: Grid) -> None:
        """A float's type says nothing of its units. One piece that looks right is enough."""
        seen = None
        for plane, window in grid.overview(256, 64):
            found = robust_range([grid.read(plane, window)], (0.01, 0.99))
            if found.size and (low := found.min()) < (high := found.max()):
                if self.scale.suits(low, high):
                    return
                seen = f"{low:.3g} to {high:.3g}"
        if seen:
            low, high = self.scale.offset.min(), np.max(self.scale.offset + self.scale.spread)
            raise ValueError(
                f"The model learned from values of {low:.3g} to {high:.3g}, but "
                f"{_called(grid.image)} is on another scale, such as {seen}. Rescale it, or train "
                "with brightness matching (match)."
            )


def _called(image: Image) -> str:
    return image.name or "this image"


class Stack(NamedTuple):
    """A window of a plane, and of its neighbours along Z where they are used."""

    #: Each (channels, rows, columns), in the image's units.
    planes: list[NDArray[Any]]
    centre: int
    #: Where the centre plane has no data, if anywhere.
    missing: NDArray[np.bool_] | None


@dataclass(frozen=True)
class Reader:
    """Reads the blocks of one image."""

    grid: Grid
    depth_sigmas: tuple[float, ...]

    def planes_around(self, plane: Plane) -> list[Plane]:
        image = self.grid.image
        if not self.depth_sigmas or "Z" not in image.axes:
            return [plane]
        axis, reach = image.plane_axes.index("Z"), math.ceil(2 * max(self.depth_sigmas))
        depths = range(max(plane[axis] - reach, 0), min(plane[axis] + reach + 1, image.sizes["Z"]))
        return [(*plane[:axis], z, *plane[axis + 1 :]) for z in depths]

    def with_border(self, window: Window) -> Window:
        """A missing pixel at the window's edge is patched from neighbours beyond it."""
        return grown(window, Context(int(self.grid.image.dtype.kind == "f")), self.grid.shape)

    def read(self, plane: Plane, window: Window) -> Stack:
        wider, planes = self.with_border(window), self.planes_around(plane)
        kept, centre = relative(window, wider), planes.index(plane)
        read = [patched(self.grid.read(each, wider)) for each in planes]
        missing = read[centre][1]
        return Stack(
            [values[:, *kept] for values, _ in read],
            centre,
            None if missing is None else missing[kept],
        )

    def pixels(self, stack: Stack, scale: Scale) -> Floats:
        """The scaled channels, followed by a copy for each blur along Z."""
        shape = stack.planes[stack.centre].shape
        pixels = np.empty((1 + len(self.depth_sigmas), *shape), np.float32)
        scale.applied(stack.planes[stack.centre], out=pixels[0])
        if self.depth_sigmas:
            distances = np.arange(len(stack.planes)) - stack.centre
            weights = np.exp(-0.5 * np.divide.outer(distances, self.depth_sigmas) ** 2)
            weights = (weights / weights.sum(axis=0)).astype(np.float32)
            pixels[1:], scaled = 0, np.empty(shape, np.float32)
            for values, shares in zip(stack.planes, weights, strict=True):
                pixels[1:] += np.multiply.outer(shares, scale.applied(values, out=scaled))
        pixels = pixels.reshape(-1, *shape[1:])
        pixels.flags.writeable = False
        return pixels
