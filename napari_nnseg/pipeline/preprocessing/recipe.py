"""How an image becomes the blocks that a method sees. Saved with every model."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ...data.image import MAX_CHANNELS, Image
from .channels import called, chosen, located
from .intensity import SAMPLE, Scale
from .matching import Matching
from .padding import Padding
from .reader import Reader
from .resolution import TOLERANCE, Grid
from .units import check_range

#: A finer image costs nothing to shrink, but enlarging past this invents the detail a model needs.
MAX_ENLARGEMENT = 4.2
# In pixels across. A blur under half a plane adds nothing, so thick sections get none.
_DEPTH_SIGMAS = (1.0, 2.5)
# A blur along Z reads planes up to this many sigmas away.
_DEPTH_TRUNCATE = 2.0


@dataclass(frozen=True)
class Preprocessing:
    """What the training images were like, and how another is brought to match.

    Attributes
    ----------
    n_channels, channel_names
        Of the training images, whether or not the model learned from them all.
    channels : tuple of int
        The positions of those that it learned from; empty for all.
    rgb : bool
        Those are red, green and blue.
    padding : Padding
        What counts as no specimen; by default nothing.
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
    channels: tuple[int, ...] = ()
    padding: Padding = Padding(transparent=False, black_side=0, mirror_reach=0)  # noqa: RUF009

    def __post_init__(self) -> None:
        scale, sizes = self.scale, (self.pixel_size, self.plane_spacing)
        sound = (
            1 <= self.n_channels <= MAX_CHANNELS
            and np.dtype(self.dtype).kind in "buif"
            and set(self.channels) <= set(range(self.n_channels))
            and scale.offset.shape == scale.spread.shape == (len(self.used_channels),)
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
        cls,
        images: Sequence[Image],
        uses_depth: bool,
        downsample: float,
        match: bool,
        channels: Sequence[int | str],
    ) -> Self:
        """All but the intensity scale and the padding, which need the crops."""
        image = reference_image(images)
        downsample = Grid.at(image, downsample).downsample
        sigmas: tuple[float, ...] = ()
        if uses_depth and image.sizes.get("Z", 1) > 1:
            per_plane = (_plane_distance(image) or 1) / downsample
            sigmas = tuple(min(s / per_plane, 2 * s) for s in _DEPTH_SIGMAS if s / per_plane >= 0.5)
        named = _usual_channels(images)
        positions = chosen(channels, named)
        return cls(
            n_channels=named.n_channels,
            channel_names=named.channel_names,
            channels=positions,
            rgb=named.rgb and not positions,
            dtype=image.dtype.name,
            scale=Scale.spanning([np.zeros((2, len(positions) or named.n_channels))], False),
            matching=Matching((0.01, 0.99), SAMPLE, 64, 256) if match else None,
            downsample=downsample,
            pixel_size=image.pixel_size and image.pixel_size * downsample,
            resample_tolerance=TOLERANCE,
            depth_sigmas=sigmas,
            depth_truncate=_DEPTH_TRUNCATE,
            plane_spacing=image.spacing.get("Z") if image.calibrated and sigmas else None,
        )

    @property
    def used_channels(self) -> tuple[int, ...]:
        """The positions of the channels that the model learned from."""
        return self.channels or tuple(range(self.n_channels))

    @property
    def block_channels(self) -> int:
        """What a method sees: those channels, and a copy of them for each blur along Z."""
        return len(self.used_channels) * (1 + len(self.depth_sigmas))

    def assumed_pixel_size(self, image: Image) -> float | None:
        """In micrometres, if the model has a pixel size and the image has none."""
        return (
            self.pixel_size / self.downsample if self.pixel_size and not image.pixel_size else None
        )

    def assumptions(self, images: Sequence[Image]) -> list[str]:
        """Sentences on what has to be guessed about the images' spacing and channels."""
        notes = []
        if unknown := [each for each in images if self.assumed_pixel_size(each)]:
            others = f" and {len(unknown) - 1} more" if len(unknown) > 1 else ""
            notes.append(
                f"With no pixel size, {called(unknown[0])}{others} counted as "
                f"{self.assumed_pixel_size(unknown[0]):.4g} µm per pixel."
            )
        if self.plane_spacing and not self.pixel_size:
            notes.append("With a distance between planes but no pixel size, voxels count as cubes.")
        renamed = (self._located(each)[1] for each in images)
        return notes + list(dict.fromkeys(filter(None, renamed)))

    def _located(self, image: Image) -> tuple[tuple[int, ...], str]:
        return located(self.used_channels, self.n_channels, self.channel_names, image)

    def check_units(self, image: Image) -> None:
        """Refuse an image of another number type."""
        both_floats = image.dtype.kind == np.dtype(self.dtype).kind == "f"
        if image.dtype.name != self.dtype and not both_floats and not self.matching:
            raise ValueError(
                f"The model works on {self.dtype} values, but {called(image)} is {image.dtype}, "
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
                f"{image.pixel_size:.4g} µm of {called(image)}. Correct the image's pixel size, "
                "or train a model at that resolution."
            )
        return Grid.at(image, downsample, self.resample_tolerance)

    def reader(self, image: Image) -> Reader:
        """Check an image, and prepare to read it."""
        channels, _ = self._located(image)
        self.check_units(image)
        sigmas = self.depth_sigmas
        if self.plane_spacing and image.calibrated and "Z" in image.spacing:
            sigmas = tuple(sigma * self.plane_spacing / image.spacing["Z"] for sigma in sigmas)
        grid, padding = self.grid(image), self.padding
        if channels != tuple(range(image.n_channels)):
            grid = replace(grid, channels=channels)
        if padding.transparent and not has_transparency(grid):
            padding = replace(padding, transparent=False)
        return Reader(grid, sigmas, self.depth_truncate, padding)

    def scale_for(self, reader: Reader) -> Scale:
        """The intensity scale to read an image with. One on another scale is refused."""
        if self.matching:
            return self.matching.scale(reader, self.rgb, self.scale.reach)
        check_range(reader, self.scale)
        return self.scale


def reference_image(images: Sequence[Image]) -> Image:
    """The one whose resolution the other training images are brought to.

    It has the median pixel size, of those that have one. Their order makes no difference.
    """
    ranked = sorted(
        [each for each in images if each.pixel_size] or images,
        key=lambda each: (
            each.pixel_size or 0,
            each.sizes.get("Z", 1),
            _plane_distance(each) or 0,
            each.spacing.get("Z", 0),
            each.plane_shape(),
            len(each.levels),
            each.dtype.name,
        ),
    )
    return ranked[len(ranked) // 2]


def has_transparency(grid: Grid) -> bool:
    """False too for a picture that is transparent all over, as some programs write them."""
    if grid.image.sizes.get("S") != 4:
        return False
    holds_picture = False
    for at in grid.overview(256, 64, in_order=False):
        if (clear := grid.mask(grid.image.transparent, *at)) is None or not clear.all():
            return True
        holds_picture = holds_picture or bool(np.ptp(grid.read(*at), axis=(1, 2)).any())
    return not holds_picture


def _usual_channels(images: Sequence[Image]) -> Image:
    """An image whose channels are as most of them have theirs; with names, if any has them."""
    kinds = {(each.channel_names, each.n_channels, each.rgb): each for each in images}
    counts = Counter((each.channel_names, each.n_channels, each.rgb) for each in images)
    return kinds[min(kinds, key=lambda kind: (not kind[0], -counts[kind], kind))]


def _plane_distance(image: Image) -> float | None:
    """In pixels across, if it is known."""
    if "Z" not in image.spacing or (image.calibrated and not image.pixel_size):
        return None
    return image.spacing["Z"] / math.sqrt(image.spacing.get("Y", 1) * image.spacing.get("X", 1))
