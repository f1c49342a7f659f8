"""An `Image` as new layers."""

from typing import Any

import numpy as np

from ...data.arrays import Sliceable
from ...data.image import Image
from ...io.images.arrays import View
from .new_marks import LayerData
from .source import AXES, CHANNELS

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
    names = image.channel_names
    for channel in range(image.sizes["C"] if split else 1):
        levels = [_level(level, image.axes, axes, channel) for level in image.levels]
        keywords: dict[str, Any] = common | {
            "name": image.name or "image",
            "metadata": {AXES: axes, CHANNELS: names[channel : channel + 1] if split else names},
        }
        if image.dtype != np.uint8 and not isinstance(levels[0], np.ndarray):
            keywords["contrast_limits"] = _limits(levels[-1], axes)
        if split:
            keywords["name"] += f" {(image.channel_names or range(1, 9))[channel]}"
            keywords["colormap"] = _COLOURS[channel % len(_COLOURS)]
            keywords["blending"] = "additive" if channel else "translucent_no_depth"
        layers.append((levels if len(levels) > 1 else levels[0], keywords, "image"))
    return layers


def _level(data: Sliceable, stored: str, axes: str, channel: int) -> Sliceable:
    """With its axes in napari's order; one channel of it, if ``axes`` has no C."""
    view = _Chunked(data, [stored.index(axis) for axis in axes], channel)
    view.chunks = tuple(_CHUNK if axis in "YX" else 1 for axis in axes)
    return view[...] if isinstance(data, np.ndarray) else view


class _Chunked(View):
    #: napari reads out to the edges of chunks, and so less often during a pan.
    chunks: tuple[int, ...]


def _limits(level: Sliceable, axes: str) -> tuple[float, float]:
    """From the middle of the middle plane."""
    reach = {"Y": 1024, "X": 1024, "S": 3}
    middle = [(n // 2, reach.get(axis, 0)) for axis, n in zip(axes, level.shape, strict=True)]
    values = np.asarray(level[tuple(slice(max(at - r, 0), at + r + 1) for at, r in middle)], float)
    values = np.append(values[np.isfinite(values)], [] if np.isfinite(values).any() else 0)
    return values.min(), values.max() if np.ptp(values) else values.min() + 1
