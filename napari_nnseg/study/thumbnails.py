"""Small pictures of a study's images and their labels."""

from pathlib import Path

import numpy as np
import PIL.Image

from ..core.blocks import Array
from ..core.method import Progress
from ..data.image import Image
from ..data.windows import Plane, whole
from ..pipeline.tiling.result import Result
from .pictures import Channel, class_picture, composite, contrast_limits, describe_channels
from .results import Results

SIDE = 512
# How much of a class's colour covers the stain.
_OPACITY = 0.45


def plain_file(results: Results, name: str) -> Path:
    """A JPEG of an image's middle plane."""
    study = results.study
    cached = results.cached(name, "image.jpg", study.entry(name).key)
    return cached.file(lambda path: _picture(study.image(name)).save(path, quality=85))


def overlay_file(results: Results, name: str, progress: Progress | None = None) -> Path:
    """The same under its labels. Ignored classes are left clear."""
    study = results.study

    def draw(path: Path) -> None:
        results.label(name, progress)
        labels = results.labels(name)
        with PIL.Image.open(plain_file(results, name)) as plain:
            ids = _shrunk(labels, plain.size, progress)
            shown = [each for each in labels.classes if not each.ignored]
            colours = class_picture(ids * np.isin(ids, [c.id for c in shown]), shown).convert(
                "RGBA"
            )
            plain.paste(colours, mask=colours.getchannel("A").point(lambda a: a * _OPACITY))
            plain.save(path, quality=85)

    depends_on = results.labels_key(name), study.entry(name).key, study.classes
    return results.cached(name, "overlay.jpg", depends_on).file(draw)


def _middle(sizes: dict[str, int], axes: str) -> Plane:
    return tuple(sizes[axis] // 2 for axis in axes)


def overview(image: Image) -> Array:
    """(channels, rows, columns) of the middle plane, thinned to a few times `SIDE` at most."""
    levels = range(len(image.levels))
    level = max((at for at in levels if max(image.plane_shape(at)) >= SIDE), default=0)
    shape = image.plane_shape(level)
    step = max(max(shape) // (2 * SIDE), 1)  # Twice the pixels, to be averaged.
    rows, columns = (slice(span.start, span.stop, step) for span in whole(shape))
    return image.read(_middle(image.sizes, image.plane_axes), (rows, columns), level)


def _picture(image: Image) -> PIL.Image.Image:
    values = overview(image)
    if image.rgb:
        limits = [(0.0, 255.0) if values.dtype == np.uint8 else contrast_limits([values])[1:3]] * 3
    else:
        limits = [contrast_limits([channel])[1:3] for channel in values]
    colours = (each["colour"] for each in describe_channels(image))
    picture = composite(values, [Channel(at, each, *limits[at]) for at, each in enumerate(colours)])
    picture.thumbnail((SIDE, SIDE))
    return picture


def _shrunk(labels: Result, size: tuple[int, int], progress: Progress | None) -> np.ndarray:
    """The label under the middle of each pixel of a picture of this (width, height)."""
    layout = labels.layout
    plane = _middle(layout.sizes, layout.plane_axes)
    under = [
        np.floor((np.arange(small) + 0.5) * large / small).astype(int)
        for small, large in zip(size[::-1], layout.plane_shape, strict=True)
    ]
    ids = np.zeros(size[::-1], layout.dtype)
    for tile, values in labels.stream([t for t in labels.tiles() if t.plane == plane], progress):
        rows, columns = (
            np.flatnonzero((at >= span.start) & (at < span.stop))
            for at, span in zip(under, tile.window, strict=True)
        )
        taken = under[0][rows] - tile.window[0].start, under[1][columns] - tile.window[1].start
        ids[np.ix_(rows, columns)] = values[0][np.ix_(*taken)]
    return ids
