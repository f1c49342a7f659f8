"""An image in tiles at the screen's resolution, for every power of two of zoom."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..core.blocks import Window
from ..data.coordinates import covering, rescaled
from ..data.image import Image
from ..data.windows import Plane
from ..pipeline.preprocessing.resolution import Grid, level_factor
from ..study.pictures import contrast_limits

SIDE = 512
# Far out on an image with no pyramid, tiles shrink so that none reads more than this across.
# The view then fills piece by piece, and a move never waits behind one long read.
_READ_SIDE = 2048
_QUICK_PIXELS = 32_000_000
_CACHE_BYTES = 128 * 2**20
# The first contrast is taken from this many planes of a stack in memory, or in a file.
_SAMPLED_PLANES, _SAMPLED_LAZY_PLANES = 16, 5


class Patch(NamedTuple):
    #: (channels, rows, columns).
    values: NDArray[Any]
    #: (left, top, right, bottom) on the image's finest level.
    bounds: list[float]

    def within(self, bounds: Sequence[float]) -> NDArray[Any]:
        """The values that lie in another box."""
        corner, shape = np.array(self.bounds[:2]), self.values.shape[1:]
        scale = shape[::-1] / (self.bounds[2:] - corner)
        box = (np.reshape(bounds, (2, 2)) - corner) * scale
        return self.values[:, *covering(box.ravel(), shape)]


class Tiles:
    """At zoom level z, a pixel of a tile stands for 2**z pixels of the image each way."""

    def __init__(self, image: Image) -> None:
        self.image = image
        count = max(math.ceil(math.log2(max(image.plane_shape()) / 128)), 0) + 1
        self._levels = [Grid.at(image, 2**zoom).level for zoom in range(count)]
        factors = [level_factor(image, level) for level in self._levels]
        self._strides = [max(round(2**zoom / factor), 1) for zoom, factor in enumerate(factors)]
        #: By zoom level, the side of a tile in pixels of the image's finest level.
        self.spans = [
            2**zoom * max(min(SIDE, _READ_SIDE // stride), 16)
            for zoom, stride in enumerate(self._strides)
        ]
        tile_bytes = SIDE**2 * image.n_channels * image.dtype.itemsize
        self._kept = max(_CACHE_BYTES // tile_bytes, 1)
        self.read = lru_cache(self._kept)(self._read)

    def quick_overview(self) -> bool:
        """The whole of a plane can be shown without reading much from a file."""
        pixels = math.prod(self.image.plane_shape(self._levels[-1]))
        return pixels <= _QUICK_PIXELS or not is_lazy(self.image)

    def _read(self, plane: Plane, zoom: int, row: int, column: int) -> Patch:
        image, level, stride = self.image, self._levels[zoom], self._strides[zoom]
        full, shape = image.plane_shape(), image.plane_shape(level)
        bounds = np.multiply((column, row, column + 1, row + 1), self.spans[zoom])
        window = rescaled(covering(bounds, full), full, shape)
        values = self._sample(plane, window, level, stride)
        return Patch(values, placed(window, stride, shape, full))

    def _sample(self, plane: Plane, window: Window, level: int, stride: int) -> NDArray[Any]:
        rows, columns = (slice(span.start, span.stop, stride) for span in window)
        # A copy, or the cache would keep whole chunks alive.
        return np.array(self.image.read(plane, (rows, columns), level), order="C")

    def some_planes(self) -> list[Plane]:
        """Spread evenly from the first to the last."""
        planes = list(self.image.planes())
        count = min(_SAMPLED_LAZY_PLANES if is_lazy(self.image) else _SAMPLED_PLANES, len(planes))
        return [planes[round(at)] for at in np.linspace(0, len(planes) - 1, count)]

    def contrast(
        self, planes: Sequence[Plane], addresses: Sequence[Sequence[int]], bounds: Sequence[float]
    ) -> list[list[float]]:
        """By channel, the least, dark, bright and greatest value of these tiles within ``bounds``.

        The limits take in those of each plane, so that none of them is shown white.
        """
        addresses = addresses[: max(min(self._kept, 2 * len(addresses) // len(planes)), 1)]
        limits = np.array([self._limits(plane, addresses, bounds) for plane in planes])
        return np.hstack([limits[..., :2].min(axis=0), limits[..., 2:].max(axis=0)]).tolist()

    def _limits(
        self, plane: Plane, addresses: Sequence[Sequence[int]], bounds: Sequence[float]
    ) -> list[list[float]]:
        pieces = [self.read(plane, *address).within(bounds) for address in addresses]
        if self.image.rgb:
            return [contrast_limits(pieces)] * 3
        return [contrast_limits(channel) for channel in zip(*pieces, strict=True)]


class PaintTiles(Tiles):
    """For painted marks, whose thin strokes would slip between every n-th pixel."""

    def _sample(self, plane: Plane, window: Window, level: int, stride: int) -> NDArray[Any]:
        values = self.image.read(plane, window, level)
        for axis in (1, 2):
            values = np.maximum.reduceat(values, range(0, values.shape[axis], stride), axis)
        return values


def placed(
    window: Window, stride: int, shape: tuple[int, int], full: tuple[int, int]
) -> list[float]:
    """Where every ``stride``-th pixel of a window on ``shape`` lies on the finest level."""
    (top, bottom), (left, right) = (
        np.array([span.start, span.stop + (span.start - span.stop) % stride]) * finest / size
        for span, size, finest in zip(window, shape, full, strict=True)
    )
    return [float(each) for each in (left, top, right, bottom)]


def is_lazy(image: Image) -> bool:
    return not isinstance(image.levels[0], np.ndarray)
