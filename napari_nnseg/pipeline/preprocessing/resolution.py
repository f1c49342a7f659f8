"""Reading an image at the resolution that a model works at."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ...core.blocks import Array, Context, Mask, Window
from ...data.coordinates import nearest, rescaled
from ...data.image import Image
from ...data.windows import Plane, grown, shape_of, split, whole

#: Scanners' "20×" differ by a few percent, which is not worth the blur of resampling.
TOLERANCE = 1.05
# Resampling reads this many values at a time, however far it shrinks.
_STRIP_VALUES = 8_000_000


def level_factor(image: Image, level: int) -> float:
    """How many pixels of the finest level lie across one of this level's."""
    return math.sqrt(math.prod(image.plane_shape()) / math.prod(image.plane_shape(level)))


@dataclass(frozen=True)
class Grid:
    """The pixels that a method sees: one level of an image, resampled if need be."""

    image: Image
    level: int
    shape: tuple[int, int]
    #: The positions of the channels to read, in the order to give them; empty for all.
    channels: tuple[int, ...] = ()

    @classmethod
    def at(cls, image: Image, downsample: float, tolerance: float = TOLERANCE) -> Self:
        """Pixels ``downsample`` times as wide as the finest, from the coarsest level that does."""
        usable = (
            level
            for level in range(len(image.levels))
            if level_factor(image, level) <= downsample * tolerance
            # A level with fewer planes than the finest would shift the marks along Z.
            and _other_sizes(image, level) == _other_sizes(image, 0)
            # One of another number type may be in other units.
            and np.dtype(image.levels[level].dtype).name == image.dtype.name
        )
        level = max(usable, default=0)
        height, width = image.plane_shape(level)
        step = downsample / level_factor(image, level)
        if 1 / tolerance <= step <= tolerance:
            step = 1
        return cls(image, level, (max(round(height / step), 1), max(round(width / step), 1)))

    @property
    def level_shape(self) -> tuple[int, int]:
        """The rows and columns of the level, before resampling."""
        return self.image.plane_shape(self.level)

    @property
    def downsample(self) -> float:
        """How many of the finest pixels lie across one of the grid's."""
        return math.sqrt(math.prod(self.image.plane_shape()) / math.prod(self.shape))

    def source(self, window: Window) -> Window:
        """The pixels of the level that `read` needs."""
        if self.shape == self.level_shape:
            return window
        wider = rescaled(grown(window, Context(1), self.shape), self.shape, self.level_shape)
        return grown(wider, Context(1), self.level_shape)

    def read(self, plane: Plane, window: Window) -> Array:
        """(channels, rows, columns), in the image's own units."""
        if self.shape == self.level_shape:
            return self.read_level(plane, window)
        height, width = shape_of(window)
        per_row = self.image.n_channels * math.prod(shape_of(self.source(window))) / height
        strips = split(window, (max(int(_STRIP_VALUES / per_row), 16), width))
        return np.concatenate([self._resampled(plane, strip) for strip in strips], axis=1)

    def read_level(self, plane: Plane, window: Window) -> Array:
        """As `read`, for a window of the level's own pixels."""
        values = self.image.read(plane, window, self.level)
        return values[list(self.channels)] if self.channels else values

    def mask(
        self, read: Callable[[Plane, Window, int], Mask | None], plane: Plane, window: Window
    ) -> Mask | None:
        """A mask of the image's, such as `Image.transparent`, on a window of the grid."""
        mask = read(plane, source := self.source(window), self.level)
        if mask is None or self.shape == self.level_shape:
            return mask
        return under(mask, window, self.shape, source, self.level_shape)

    def _resampled(self, plane: Plane, window: Window) -> Array:
        source = self.source(window)
        values = self.read_level(plane, source)
        dtype = np.result_type(values.dtype, np.float32)
        rows, columns = (
            _tent_filter(*axis).astype(dtype)
            for axis in zip(window, self.shape, source, self.level_shape, strict=True)
        )

        def filtered(channel: Array) -> Array:
            return (columns @ (rows @ channel.astype(dtype)).T).T

        result = np.stack([filtered(channel) for channel in values])
        if values.dtype.kind == "f" and not np.isfinite(result).all():
            # Average what is there, so that a missing pixel does not take its neighbours with it.
            for plain, channel, known in zip(result, values, np.isfinite(values), strict=True):
                with np.errstate(invalid="ignore"):
                    means = filtered(np.where(known, channel, 0)) / filtered(known)
                np.copyto(plain, means, where=~np.isfinite(plain))
        return result

    def overview(self, side: int, count: int, in_order: bool = True) -> list[tuple[Plane, Window]]:
        """All the square pieces of the image, or ``count`` of them from all over it."""
        planes, windows = list(self.image.planes()), split(whole(self.shape), (side, side))
        total = len(planes) * len(windows)
        chosen = np.random.default_rng(0).choice(total, min(count, total), replace=False)
        if in_order:
            chosen.sort()
        return [(planes[at // len(windows)], windows[at % len(windows)]) for at in chosen]


def under(
    values: Array, window: Window, shape: tuple[int, int], held: Window, other: tuple[int, int]
) -> Array:
    """The nearest of ``values``, which cover ``held`` of a plane of the ``other`` shape.

    Returns
    -------
    ndarray of shape (..., rows, columns)
        For ``window`` of the same plane at ``shape``.
    """
    rows, columns = (
        nearest(np.arange(span.start, span.stop), size, other_size) - read.start
        for span, size, other_size, read in zip(window, shape, other, held, strict=True)
    )
    return values.take(rows, -2).take(columns, -1)


def _other_sizes(image: Image, level: int) -> list[int]:
    shape = image.levels[level].shape
    return [size for axis, size in zip(image.axes, shape, strict=True) if axis not in "YX"]


def _tent_filter(span: slice, size: int, source: slice, source_size: int) -> Any:
    """A sparse (span, source) matrix: interpolation when enlarging, an average when shrinking."""
    from scipy import sparse

    step = source_size / size
    radius = max(step, 1.0)
    centres = (np.arange(span.start, span.stop)[:, np.newaxis] + 0.5) * step - 0.5
    taps = np.ceil(centres - radius).astype(int) + np.arange(math.ceil(2 * radius) + 1)
    weights = np.maximum(1 - np.abs(taps - centres) / radius, 0)
    weights *= (taps >= source.start) & (taps < source.stop)
    weights /= weights.sum(axis=1, keepdims=True)
    used = np.nonzero(weights)
    shape = len(centres), source.stop - source.start
    return sparse.csr_array((weights[used], (used[0], taps[used] - source.start)), shape=shape)
