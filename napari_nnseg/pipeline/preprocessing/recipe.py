"""How an image becomes the blocks that a method sees. Saved with every model."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ...core.blocks import Array, Context, Floats, Window
from ...data.image import MAX_CHANNELS, Image
from ...data.windows import Plane, grown, relative
from .intensity import SAMPLE, Scale, patched, robust_range, white_balanced
from .resolution import TOLERANCE, Grid

#: A finer image costs nothing to shrink, but enlarging past this invents the detail a model needs.
MAX_ENLARGEMENT = 4.2
# In pixels across. A blur under half a plane adds nothing, so thick sections get none.
_DEPTH_SIGMAS = (1.0, 2.5)
# A blur along Z reads planes up to this many sigmas away.
_DEPTH_TRUNCATE = 2.0


@dataclass(frozen=True)
class Matching:
    """How an image's own intensity scale is found, where brightness is matched.

    Attributes
    ----------
    quantiles : tuple
        These two quantiles become 0 and 1.
    n_pixels : int
        They are taken of ``n_pixels`` from ``n_pieces`` squares of side ``piece_side``.
    """

    quantiles: tuple[float, float]
    n_pixels: int
    n_pieces: int
    piece_side: int

    def __post_init__(self) -> None:
        counts = self.n_pixels >> 10, self.n_pieces, self.piece_side >> 4
        if not (
            0 <= self.quantiles[0] < self.quantiles[1] <= 1 <= min(counts) <= max(counts) <= 256
        ):
            raise ValueError(f"{self} is out of range")

    def scale(self, grid: Grid, rgb: bool, reach: float) -> Scale:
        """The image's own scale."""
        pieces = [grid.read(*each) for each in grid.overview(self.piece_side, self.n_pieces)]
        if not len(found := robust_range(pieces, self.quantiles, self.n_pixels)):
            raise ValueError(f"No brightness to match: {_called(grid.image)} has no finite values.")
        return Scale.spanning([white_balanced(found) if rgb else found], False, reach)


@dataclass(frozen=True)
class Preprocessing:
    """What the training images were like, and how another is brought to match.

    Attributes
    ----------
    channel_names : tuple of str
        As the training images name them, if they do.
    dtype : str
        The training image's number type, which stands for its units.
    matching : Matching or None
        If there is one, each image is scaled by its own values, and not by ``scale``.
    downsample : float
        Used where the model's or the image's pixel size is not known.
    pixel_size : float or None
        In micrometres.
    resample_tolerance : float
        An image is resampled only if its pixels differ in size by more than this factor.
    depth_sigmas : tuple of float
        The Gaussian blurs along Z that are added as channels, in planes.
    depth_truncate : float
        Each reads planes up to this many sigmas away.
    plane_spacing : float or None
        The distance between those planes, in micrometres.
    """

    n_channels: int
    channel_names: tuple[str, ...]
    rgb: bool
    dtype: str
    scale: Scale
    matching: Matching | None
    downsample: float
    pixel_size: float | None
    resample_tolerance: float
    depth_sigmas: tuple[float, ...]
    depth_truncate: float
    plane_spacing: float | None

    def __post_init__(self) -> None:
        scale, sizes = self.scale, (self.pixel_size, self.plane_spacing)
        sound = (
            1 <= self.n_channels <= MAX_CHANNELS
            and np.dtype(self.dtype).kind in "buif"
            and scale.offset.shape == scale.spread.shape == (self.n_channels,)
            and (scale.spread > 0).all()
            and 0 < scale.reach <= 1000
            and 0.5 <= self.downsample <= 2048
            and 1 <= self.resample_tolerance <= 2
            and all(size is None or size > 0 for size in sizes)
            and len(self.depth_sigmas) <= 8
            and all(0 < each <= 64 for each in (*self.depth_sigmas, self.depth_truncate))
        )
        if not sound:
            raise ValueError("a setting is out of range")

    @classmethod
    def for_training(
        cls, images: Sequence[Image], uses_depth: bool, downsample: float, match: bool
    ) -> Self:
        """All but the intensity scale, which needs the crops."""
        image = reference_image(images)
        downsample = Grid.at(image, downsample).downsample
        sigmas: tuple[float, ...] = ()
        if uses_depth and image.sizes.get("Z", 1) > 1:
            per_plane = (_plane_distance(image) or 1) / downsample
            sigmas = tuple(min(s / per_plane, 2 * s) for s in _DEPTH_SIGMAS if s / per_plane >= 0.5)
        return cls(
            n_channels=image.n_channels,
            channel_names=next((i.channel_names for i in images if i.channel_names), ()),
            rgb=image.rgb,
            dtype=image.dtype.name,
            scale=Scale.spanning([np.zeros((2, image.n_channels))], False),
            matching=Matching((0.01, 0.99), SAMPLE, 64, 256) if match else None,
            downsample=downsample,
            pixel_size=image.pixel_size and image.pixel_size * downsample,
            resample_tolerance=TOLERANCE,
            depth_sigmas=sigmas,
            depth_truncate=_DEPTH_TRUNCATE,
            plane_spacing=image.spacing.get("Z") if image.calibrated and sigmas else None,
        )

    @property
    def block_channels(self) -> int:
        """What a method sees: the image's channels, and a copy of them for each blur along Z."""
        return self.n_channels * (1 + len(self.depth_sigmas))

    def assumptions(self, images: Sequence[Image]) -> list[str]:
        """What training had to guess, where the images say only part of their spacing."""
        notes = []
        if self.pixel_size and (unknown := [each for each in images if not each.pixel_size]):
            others = f" and {len(unknown) - 1} more" if len(unknown) > 1 else ""
            notes.append(
                f"With no pixel size, {_called(unknown[0])}{others} counted as "
                f"{self.pixel_size / self.downsample:.4g} µm per pixel."
            )
        if self.plane_spacing and not self.pixel_size:
            notes.append("With a distance between planes but no pixel size, voxels count as cubes.")
        return notes

    def check_channels(self, image: Image) -> None:
        """Refuse an image with other channels."""
        if image.n_channels != self.n_channels:
            raise ValueError(
                f"The model works on {self.n_channels} channel(s), but {_called(image)} has "
                f"{image.n_channels} when read as {image.axes}. Check the option axes, or train "
                "a model on an image with the same channels."
            )
        # Other names may only be another spelling, but the same names leave no doubt.
        theirs, ours = image.channel_names, self.channel_names
        if theirs != ours and sorted(theirs) == sorted(ours):
            raise ValueError(
                f"The model works on the channels {', '.join(ours)}, but those of {_called(image)} "
                f"are {', '.join(theirs)}. Put them in one order."
            )

    def check_units(self, image: Image) -> None:
        """Refuse an image of another number type."""
        both_floats = image.dtype.kind == np.dtype(self.dtype).kind == "f"
        if image.dtype.name != self.dtype and not both_floats and not self.matching:
            raise ValueError(
                f"The model works on {self.dtype} values, but {_called(image)} is {image.dtype}, "
                f"so its brightness may be on another scale. Convert it to {self.dtype} on the "
                "training image's scale, or train with the option match."
            )

    def grid(self, image: Image) -> Grid:
        """The image at the model's resolution."""
        if not (self.pixel_size and image.pixel_size):
            return Grid.at(image, self.downsample, self.resample_tolerance)
        downsample = self.pixel_size / image.pixel_size
        if downsample < 1 / MAX_ENLARGEMENT or (
            downsample > 16 and max(image.plane_shape()) < 8 * downsample
        ):
            raise ValueError(
                f"The model works at {self.pixel_size:.4g} µm per pixel, too far from the "
                f"{image.pixel_size:.4g} µm of {_called(image)}. Correct the image's pixel size, "
                "or train a model at that resolution."
            )
        return Grid.at(image, downsample, self.resample_tolerance)

    def reader(self, image: Image) -> "Reader":
        """Check an image, and prepare to read it."""
        self.check_channels(image)
        self.check_units(image)
        sigmas = self.depth_sigmas
        if self.plane_spacing and image.calibrated and "Z" in image.spacing:
            sigmas = tuple(sigma * self.plane_spacing / image.spacing["Z"] for sigma in sigmas)
        return Reader(self.grid(image), sigmas, self.depth_truncate)

    def scale_for(self, grid: Grid) -> Scale:
        """The intensity scale to read an image with."""
        if self.matching:
            return self.matching.scale(grid, self.rgb, self.scale.reach)
        self.check_range(grid)
        return self.scale

    def check_range(self, grid: Grid) -> None:
        """A float's type says nothing of its units. One piece that looks right is enough."""
        if grid.image.dtype.kind != "f":
            return
        seen = None
        for count, (plane, window) in enumerate(grid.overview(256, 1024, in_order=False)):
            if count == 256 and not seen:  # Only a refusal is worth a longer search.
                return
            found = robust_range([values := grid.read(plane, window)], (0.01, 0.99))
            if found.size and (low := found.min()) < (high := found.max()):
                if self.scale.suits(values, low, high):
                    return
                seen = f"{low:.3g} to {high:.3g}"
        if seen:
            low, high = self.scale.offset.min(), np.max(self.scale.offset + self.scale.spread)
            raise ValueError(
                f"The model learned from values of {low:.3g} to {high:.3g}, but "
                f"{_called(grid.image)} is on another scale, such as {seen}. Rescale it, or train "
                "with the option match."
            )


def reference_image(images: Sequence[Image]) -> Image:
    """The one whose resolution the other training images are brought to."""
    return next((each for each in images if each.pixel_size), images[0])


def _plane_distance(image: Image) -> float | None:
    """In pixels across, if it is known."""
    if "Z" not in image.spacing or (image.calibrated and not image.pixel_size):
        return None
    return image.spacing["Z"] / math.sqrt(image.spacing.get("Y", 1) * image.spacing.get("X", 1))


def _called(image: Image) -> str:
    return image.name or "this image"


class Stack(NamedTuple):
    """A window of a plane, and of its neighbours along Z where they are used.

    Attributes
    ----------
    planes : list
        Each (channels, rows, columns), in the image's units.
    missing : ndarray or None
        Where the centre plane has no data, if anywhere.
    """

    planes: list[Array]
    centre: int
    missing: NDArray[np.bool_] | None


@dataclass(frozen=True)
class Reader:
    """Reads the blocks of one image."""

    grid: Grid
    depth_sigmas: tuple[float, ...]
    depth_truncate: float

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
        """A missing pixel at the window's edge is patched from neighbours beyond it."""
        return grown(window, Context(int(self.grid.image.dtype.kind == "f")), self.grid.shape)

    def read(self, plane: Plane, window: Window) -> Stack:
        """A window of the grid, in the image's units."""
        wider, planes = self.with_border(window), self.planes_around(plane)
        kept, centre = relative(window, wider), planes.index(plane)
        read = [patched(self.grid.read(each, wider)) for each in planes]
        missing = read[centre][1]
        if (gaps := self.grid.gaps(plane, wider)) is not None:
            missing = gaps if missing is None else missing | gaps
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
