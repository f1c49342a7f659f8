"""Results of one plane as PNG or JPEG."""

import math
from concurrent.futures import Executor
from pathlib import Path

import numpy as np
import PIL.Image
from PIL.PngImagePlugin import PngInfo

from ...core.method import Progress
from ...core.outputs import OutputKind
from ...data.classes import rgb_colour
from ...pipeline.tiling.result import Layout, Result
from ..images.pictures import MAX_PIXELS
from ..images.series import RECORD_KEY
from .hyperstack import Hyperstack, record_text, value_classes
from .pixels import tiles_of

JPEG_QUALITY = 90
_JPEG_SIDE = 65500


def picture_obstacle(layout: Layout, jpeg: bool) -> str | None:
    """Why the format cannot hold a result, if it cannot."""
    stack = Hyperstack(layout)
    if jpeg and layout.kind.discrete:
        return "JPEG would change the labels"
    if math.prod(stack.counts[:2]) > 1:
        return "it has several planes"
    if layout.kind is OutputKind.PER_CLASS or (layout.depth > 1 and stack.samples == 1):
        return "it has channels that are not 8-bit RGB"
    if layout.kind is OutputKind.PICTURE and stack.dtype.name not in (
        "uint8",
        "uint8" if jpeg else "uint16",
    ):
        return f"it holds {layout.dtype} values"
    if math.prod(layout.plane_shape) > MAX_PIXELS or (jpeg and max(layout.shape) > _JPEG_SIDE):
        return "it is too large"
    return None


def write_png(
    result: Result, path: Path, progress: Progress | None, executor: Executor | None
) -> None:
    """Write one plane. Labels are indexed in their classes' colours."""
    picture, text = _picture(result, progress, executor), PngInfo()
    text.add_text(RECORD_KEY, record_text(result))
    if picture.mode == "L" and (classes := value_classes(result)):
        colours = {each.id: rgb_colour(each.colour) for each in classes}
        picture.putpalette([part for id in range(256) for part in colours.get(id, (0, 0, 0))])
    picture.save(path, "PNG", pnginfo=text)


def write_jpeg(
    result: Result, path: Path, progress: Progress | None, executor: Executor | None
) -> None:
    """Write one plane of a picture or map."""
    _picture(result, progress, executor).save(path, "JPEG", quality=JPEG_QUALITY)


def _picture(
    result: Result, progress: Progress | None, executor: Executor | None
) -> PIL.Image.Image:
    layout = result.layout
    plane = np.empty((layout.depth, *layout.plane_shape), Hyperstack(layout).dtype)
    for tile, values in tiles_of(result, progress, executor):
        plane[:, *tile.window] = values
    if result.layout.kind is OutputKind.MAP:
        plane = np.rint(255 * plane.clip(0, 1)).astype(np.uint8)
    elif plane.dtype not in (np.uint8, np.uint16):
        if plane.max() > 65535:
            raise ValueError(f"PNG holds values up to 65,535, not {plane.max():,}. Save as .tif.")
        plane = plane.astype(np.uint16)
    return PIL.Image.fromarray(np.moveaxis(plane, 0, -1) if len(plane) > 1 else plane[0])
