"""An image with its axes, pixel size and resolution levels, read a window at a time."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.blocks import Array, Window
from .arrays import Sliceable, gaps_of
from .axes import CHANNEL_AXES, axes_from_names, checked_axes, evident_axes
from .windows import Plane

#: Above any multiplexed panel. More usually means that the axes were named wrongly.
MAX_CHANNELS = 256


@dataclass(frozen=True, eq=False)
class Image:
    """An array, or a pyramid of them, that is never read whole unless it is asked for whole."""

    #: Finest first.
    levels: tuple[Sliceable, ...]
    axes: str
    #: The distance between pixels of the finest level along Z, Y and X, where it is known.
    spacing: Mapping[str, float] = field(default_factory=dict)
    #: The spacing is in micrometres. Otherwise only its ratios mean anything.
    calibrated: bool = True
    name: str = ""
    channel_names: tuple[str, ...] = ()
    #: The file that it was opened from, and which of that file's images was asked for.
    path: Path | None = None
    series: int | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "axes", checked_axes(self.axes, self.shape))
        if self.dtype.kind not in "buif":
            raise ValueError(f"An image must hold real numbers; this one holds {self.dtype}.")
        if 0 in self.shape:
            raise ValueError(f"The image is empty: its shape is {self.shape}.")
        if self.n_channels > MAX_CHANNELS:
            raise ValueError(
                f"Read as {self.axes}, the image has {self.n_channels} channels, and the limit "
                f"is {MAX_CHANNELS}. Check the axes, or pick some channels."
            )
        if not all(0 < distance < math.inf for distance in self.spacing.values()):
            raise ValueError(f"Pixel sizes must be above 0; got {dict(self.spacing)}.")

    @property
    def shape(self) -> tuple[int, ...]:
        """Of the finest level, along ``axes``."""
        return tuple(int(size) for size in self.levels[0].shape)

    @property
    def dtype(self) -> np.dtype:
        """In this machine's byte order."""
        return np.dtype(self.levels[0].dtype).newbyteorder("=")

    @property
    def sizes(self) -> dict[str, int]:
        """The finest level's length along each axis, by letter."""
        return dict(zip(self.axes, self.shape, strict=True))

    @property
    def n_channels(self) -> int:
        """Transparency is not counted."""
        return self.sizes.get("C", 1) * (3 if "S" in self.axes else 1)

    @property
    def rgb(self) -> bool:
        """Whether the channels are red, green and blue, and no others."""
        return "S" in self.axes and self.n_channels == 3

    @property
    def label_axes(self) -> str:
        """The axes of labels: the image's, in its order, without the channels."""
        return "".join(axis for axis in self.axes if axis not in CHANNEL_AXES)

    @property
    def plane_axes(self) -> str:
        """The axes that count planes, such as "TZ"."""
        return "".join(axis for axis in self.label_axes if axis not in "YX")

    @property
    def pixel_size(self) -> float | None:
        """The side in micrometres of a square as large as a pixel of the finest level."""
        if self.calibrated and {"Y", "X"} <= self.spacing.keys():
            return math.sqrt(self.spacing["Y"] * self.spacing["X"])
        return None

    def planes(self) -> Iterator[Plane]:
        """Each plane's index along `plane_axes`."""
        return np.ndindex(*(self.sizes[axis] for axis in self.plane_axes))

    def plane_shape(self, level: int = 0) -> tuple[int, int]:
        """(rows, columns) of a level."""
        shape = self.levels[level].shape
        return int(shape[self.axes.index("Y")]), int(shape[self.axes.index("X")])

    def level_for(self, plane_shape: tuple[int, int]) -> int:
        """The coarsest level whose planes are at least of that shape; else the finest."""
        fine = (at for at in range(len(self.levels)) if self.plane_shape(at) >= plane_shape)
        return max(fine, default=0)

    def label_shape(self, level: int = 0) -> tuple[int, ...]:
        """A level's shape along `label_axes`."""
        sizes = self.sizes | dict(zip("YX", self.plane_shape(level), strict=True))
        return tuple(sizes[axis] for axis in self.label_axes)

    def index(self, plane: Plane, window: Window) -> dict[str, slice]:
        """Where a window of a plane lies along each of the label axes."""
        planes = {axis: slice(at, at + 1) for axis, at in zip(self.plane_axes, plane, strict=True)}
        return planes | {"Y": window[0], "X": window[1]}

    def read(self, plane: Plane, window: Window, level: int = 0) -> Array:
        """Read a window of one plane.

        Parameters
        ----------
        plane : tuple of int
            An index along each of `plane_axes`.
        window : (slice, slice)
            Rows and columns of the level. They may have steps.
        level : int

        Returns
        -------
        (channels, rows, columns) array
            The values as they are stored.
        """
        values = read_window(self.levels[level], self.axes, self.index(plane, window))
        if "S" in self.axes:
            values = values.reshape(-1, self.sizes["S"], *values.shape[1:])[:, :3]
        return values.reshape(-1, *values.shape[-2:])

    def gaps(self, plane: Plane, window: Window, level: int = 0) -> NDArray[np.bool_] | None:
        """Where the microscope took no data, such as between the tiles of a mosaic.

        Returns
        -------
        (rows, columns) bool array, or None
            None if the window has no gap.
        """
        if (gaps := gaps_of(self.levels[level])) is None:
            return None
        found = read_window(gaps, self.axes, self.index(plane, window) | {"S": slice(1)})
        return np.asarray(found.all(axis=0)) if found.any() else None

    def transparent(self, plane: Plane, window: Window, level: int = 0) -> Array | None:
        """(rows, columns): where a window is wholly transparent; None if it is nowhere."""
        if self.sizes.get("S") != 4:
            return None
        index = self.index(plane, window) | {"S": slice(3, 4)}
        alpha = read_window(self.levels[level], self.axes, index)
        return None if alpha.all() else np.logical_not(alpha.any(axis=0))


#: What users may pass as an image: also an array, or a pyramid of them with the finest first.
ImageLike = Image | Sliceable | Sequence[Sliceable]


def read_window(data: Sliceable, axes: str, index: Mapping[str, slice]) -> Array:
    """``data`` at ``index``, with every axis but Y and X folded into the first."""
    values = np.asarray(data[tuple(index.get(axis, slice(None)) for axis in axes)])
    order = sorted(range(len(axes)), key=lambda position: "CSYX".find(axes[position]))
    values = values.transpose(order)
    return values.reshape(-1, *values.shape[-2:])


def as_image(
    data: ImageLike,
    axes: str | None = None,
    pixel_size: float | None = None,
    spacing: Mapping[str, float] | None = None,
) -> Image:
    """Wrap an array (NumPy, dask, zarr, xarray) or a pyramid of them, without reading it.

    Parameters
    ----------
    data : Image, array, or list of arrays
        A list is a pyramid, finest first.
    axes : str, optional
        Such as "CYX". This and the next two replace what the data declares.
    pixel_size : float, optional
        In micrometres.
    spacing : dict, optional
        Micrometres by axis, such as {"Z": 2}.

    Returns
    -------
    Image
    """
    given = _given_spacing(pixel_size, spacing)
    if isinstance(data, Image):
        if axes is None and not given:
            return data
        kept = data.spacing if data.calibrated or not given else _in_units_of(given, data.spacing)
        calibrated = data.calibrated or bool(given)
        return replace(
            data, axes=axes or data.axes, spacing={**kept, **given}, calibrated=calibrated
        )
    if isinstance(data, str | PathLike):
        raise ValueError(f"An image must be an array. Open {data} with read_image() first.")
    levels = _levels(data)
    axes = axes or axes_from_names(getattr(levels[0], "dims", ()))
    # An xarray's own data is the NumPy or dask array that it labels.
    levels = tuple(level.data if hasattr(level, "dims") else level for level in levels)
    return Image(levels, axes or evident_axes(levels[0]), given)


def _given_spacing(
    pixel_size: float | None, spacing: Mapping[str, float] | None
) -> dict[str, float]:
    given = dict.fromkeys("YX", pixel_size) if pixel_size is not None else {}
    if isinstance(spacing, Mapping):
        given |= {str(axis).upper(): distance for axis, distance in spacing.items()}
    if not isinstance(spacing, Mapping | None) or not all(
        len(axis) == 1 and isinstance(distance, Real) for axis, distance in given.items()
    ):
        raise ValueError(
            'pixel_size is one number, and spacing is such as {"Z": 2, "Y": 0.5, "X": 0.5}; got '
            f"{pixel_size!r} and {spacing!r}."
        )
    return {axis: float(distance) for axis, distance in given.items()}


def _in_units_of(given: Mapping[str, float], ratios: Mapping[str, float]) -> dict[str, float]:
    """A pixel size also says how far apart the planes are, where their ratio is known."""
    if "Z" in ratios and "X" in ratios.keys() & given.keys():
        return {"Z": ratios["Z"] * given["X"] / ratios["X"]}
    return {}


def _as_array(data: Any) -> Sliceable:
    """Masked pixels become missing ones."""
    if not np.ma.isMaskedArray(data):
        return data if hasattr(data, "shape") and hasattr(data, "dtype") else np.asarray(data)
    if not np.ma.is_masked(data):
        return data.data
    if data.dtype.kind != "f":
        raise ValueError(
            f"Only floats can have missing pixels, and this masked array is {data.dtype}. Convert "
            'it with astype("float32"), or pass its data and use within= for the mask.'
        )
    return data.filled(np.nan)


def _levels(data: Any) -> tuple[Any, ...]:
    pyramid = isinstance(data, Sequence) and len(data) and hasattr(data[0], "shape")
    levels = tuple(map(_as_array, data if pyramid else [data]))
    shapes = [tuple(level.shape) for level in levels]
    if len(shapes[0]) < 2:
        raise ValueError(f"An image needs rows and columns; got an array of shape {shapes[0]}.")
    if math.isnan(sum(shapes[0])):
        raise ValueError("The image's shape is not known. Call its compute_chunk_sizes() first.")
    for finer, coarser in pairwise(shapes):
        if len(finer) != len(coarser) or math.prod(coarser) >= math.prod(finer):
            raise ValueError(
                f"Here a list of arrays is a pyramid, finest first, but the shapes are {shapes}. "
                "Pass one image at a time, or stack them and pass axes."
            )
    return levels
