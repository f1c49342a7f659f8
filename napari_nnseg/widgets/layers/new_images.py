"""An `Image` as new layers."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...data.image import Image
from ...io.images.arrays import LazyArray, as_slices
from .new_marks import LayerData
from .source import AXES

_COLOURS = ("green", "magenta", "cyan", "yellow", "red", "blue")
# More channels than this stay in one layer, with a slider.
_MOST_LAYERS = 8
_CHUNK = 512


def image_layers(image: Image) -> list[LayerData]:
    """A layer for each channel, which stays in its file if the image does."""
    split = 1 < image.sizes.get("C", 1) <= _MOST_LAYERS and "S" not in image.axes
    rest = [a for a in image.axes if a not in "YXS" and not (split and a == "C")]
    dims = "".join(a for a in rest if image.sizes[a] > 1 or a != "C") + "YX"
    axes = dims + "S" * ("S" in image.axes)
    units = ["micrometer" if image.calibrated and a in image.spacing else "pixel" for a in dims]
    common: dict[str, Any] = {
        "rgb": "S" in axes,
        "scale": [image.spacing.get(axis, 1.0) for axis in dims],
        "units": units,
        "axis_labels": list(dims),
        "multiscale": len(image.levels) > 1,
    }
    layers: list[LayerData] = []
    for channel in range(image.sizes["C"] if split else 1):
        levels = [_level(level, image.axes, axes, channel) for level in image.levels]
        keywords: dict[str, Any] = common | {
            "name": image.name or "image",
            "metadata": {AXES: axes},
        }
        if image.dtype != np.uint8 and not isinstance(levels[0], np.ndarray):
            keywords["contrast_limits"] = _limits(levels[-1], axes)
        if split:
            keywords["name"] += f" {(image.channel_names or range(1, 9))[channel]}"
            keywords["colormap"] = _COLOURS[channel % len(_COLOURS)]
            keywords["blending"] = "additive" if channel else "translucent_no_depth"
        layers.append((levels if len(levels) > 1 else levels[0], keywords, "image"))
    return layers


def _level(data: Any, stored: str, axes: str, channel: int) -> Any:
    if not isinstance(data, np.ndarray):
        return _Reordered(data, stored, axes, channel)
    kept = [axis for axis in stored if axis in axes]
    values = data[tuple(slice(None) if axis in axes else channel for axis in stored)]
    return values.transpose([kept.index(axis) for axis in axes])


def _limits(level: Any, axes: str) -> tuple[float, float]:
    """From the middle of the middle plane."""
    reach = {"Y": 1024, "X": 1024, "S": 3}
    middle = [(n // 2, reach.get(axis, 0)) for axis, n in zip(axes, level.shape, strict=True)]
    values = np.asarray(level[tuple(slice(max(at - r, 0), at + r + 1) for at, r in middle)], float)
    values = np.append(values[np.isfinite(values)], [] if np.isfinite(values).any() else 0)
    return values.min(), values.max() if np.ptp(values) else values.min() + 1


class _Reordered(LazyArray):
    """A lazy array with its axes in napari's order; one channel of it, if ``axes`` has no C."""

    def __init__(self, data: Any, stored: str, axes: str, channel: int) -> None:
        self._data, self._stored, self._axes, self._channel = data, stored, axes, channel
        self.shape = tuple(data.shape[stored.index(axis)] for axis in axes)
        self.dtype = np.dtype(data.dtype)
        # napari reads out to the edges of chunks, and so less often during a pan.
        self.chunks = tuple(_CHUNK if axis in "YX" else 1 for axis in axes)

    def read(self, spans: Sequence[range]) -> NDArray[Any]:
        index = dict(zip(self._axes, as_slices(spans), strict=True))
        one = slice(self._channel, self._channel + 1)
        values = np.asarray(self._data[tuple(index.get(axis, one) for axis in self._stored)])
        return _level(values, self._stored, self._axes, 0)
