"""Pixel values and results as pictures for a browser, a list or a report."""

import io
import zlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import PIL.Image
from numpy.typing import NDArray

from ..core.outputs import OutputKind
from ..data.classes import LabelClass, default_class, rgb_colour
from ..data.image import Image
from ..pipeline.preprocessing.intensity import robust_range

_RGB = ("#ff0000", "#00ff00", "#0000ff")
_STAINS = ("#00ff00", "#ff00ff", "#00a0ff", "#ffff00", "#ff4000", "#00ffff")
# From dark to light, since any one hue would be lost on some stain.
_RAMP = ((0, 0, 30, 255), (20, 110, 190, 255), (60, 230, 120, 255), (255, 255, 80, 255))
_REGION_CLASSES = [default_class(id) for id in range(1, 32)]


class Channel(NamedTuple):
    """How one channel is shown."""

    position: int
    colour: str
    dark: float
    bright: float


def describe_channels(image: Image) -> list[dict[str, str]]:
    count = image.n_channels
    colours = _RGB if image.rgb else ("#ffffff",) if count == 1 else _STAINS
    names: Sequence[str] = "RGB" if image.rgb else image.channel_names
    if len(names) != count:
        names = [f"Channel {position}" for position in range(count)] if count > 1 else ["Grey"]
    return [{"name": name, "colour": colours[at % len(colours)]} for at, name in enumerate(names)]


def contrast_limits(pieces: Sequence[NDArray[Any]]) -> list[float]:
    """The least value, those to show as dark and as bright, and the greatest."""
    values = np.concatenate(pieces, axis=None)
    finite = values[np.isfinite(values)]
    least, greatest = (float(finite.min()), float(finite.max())) if finite.size else (0.0, 0.0)
    if least == greatest:
        # Mid-grey, unless it is 0.
        least, greatest = sorted((0.0, 2 * least or 1.0))
    tails = (
        robust_range([finite.reshape(1, 1, -1)], (0.002, 0.998)).ravel() if finite.size else (0, 0)
    )
    dark, bright = map(float, tails) if tails[0] < tails[1] else (least, greatest)
    return (
        [0, dark, min(bright, 255), 255]
        if values.dtype == np.uint8
        else [least, dark, bright, greatest]
    )


def composite(values: NDArray[Any], channels: Sequence[Channel]) -> PIL.Image.Image:
    """The channels' light added up. Missing values are black."""
    light = np.zeros((3, *values.shape[1:]), np.float32)
    precision = np.result_type(values.dtype, np.float32).type
    for position, colour, dark, bright in channels:
        with np.errstate(all="ignore"):
            level = (values[position] - precision(dark)) / precision(bright - dark)
        level = np.fmin(np.fmax(level, 0, out=level), 1, out=level)
        for band, strength in zip(light, rgb_colour(colour), strict=True):
            if strength:
                band += level * strength
    return _from_bands(light)


def class_picture(ids: NDArray[Any], classes: Sequence[LabelClass]) -> PIL.Image.Image:
    """Clear where the id is 0."""
    classes = sorted(classes)
    known = [0, *(each.id for each in classes)]
    if known[-1] != len(classes):
        ids = np.searchsorted(known, ids)
    colours = [(0, 0, 0, 0), *((*rgb_colour(each.colour), 255) for each in classes)]
    return _with_palette(ids, colours)


def result_picture(
    kind: OutputKind,
    values: NDArray[Any],
    classes: Sequence[LabelClass],
    channels: Sequence[Channel],
) -> PIL.Image.Image:
    """``values`` of any kind of output; see `Layout`."""
    if kind is OutputKind.LABELS:
        return class_picture(values[0], classes)
    if kind is OutputKind.PICTURE:
        return composite(values, channels)
    if kind is OutputKind.PER_CLASS:
        colours = np.array([rgb_colour(each.colour) for each in classes], np.float32)
        total = values.sum(axis=0)
        blend = np.tensordot(colours.T, values, 1) / np.maximum(total, 1e-6)
        return _from_bands(np.concatenate([blend, 255 * total[np.newaxis]]))
    if kind is OutputKind.OBJECTS:
        numbers = values[0].astype(np.int64)
        ids = np.where(numbers, (numbers - 1) % len(_REGION_CLASSES) + 1, 0)
        return class_picture(ids, _REGION_CLASSES)
    stops = np.linspace(0, 255, len(_RAMP))
    ramp = np.transpose([np.interp(range(256), stops, band) for band in np.transpose(_RAMP)])
    return _with_palette(np.clip(values[0], 0, 1) * 255, ramp.astype(int).tolist())


def encoded(picture: PIL.Image.Image, exact: bool = True) -> bytes:
    file = io.BytesIO()
    if exact:
        # Labels are runs of one value, so looking for nothing else is quicker and smaller.
        strategy = zlib.Z_RLE if picture.mode == "P" else zlib.Z_DEFAULT_STRATEGY
        picture.save(file, "PNG", compress_level=1, compress_type=strategy, bits=8)
    else:
        picture.save(file, "JPEG", quality=90, subsampling=0)
    return file.getvalue()


def _from_bands(bands: NDArray[np.float32]) -> PIL.Image.Image:
    rounded = np.clip(bands + 0.5, 0, 255).astype(np.uint8)
    return PIL.Image.merge("RGBA"[: len(bands)], [PIL.Image.fromarray(each) for each in rounded])


def _with_palette(indices: NDArray[Any], colours: Sequence[Sequence[int]]) -> PIL.Image.Image:
    if len(colours) > 256:
        return PIL.Image.fromarray(np.array(colours, np.uint8)[indices])
    picture = PIL.Image.fromarray(indices.astype(np.uint8, copy=False))
    picture.putpalette([part for colour in colours for part in colour], "RGBA")
    return picture
