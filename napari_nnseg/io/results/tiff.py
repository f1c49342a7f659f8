"""Results as TIFF: an ImageJ hyperstack if Fiji can hold it, or else a pyramidal OME-TIFF."""

import html
import math
import re
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import IO

import imagecodecs
import numpy as np
import tifffile
from numpy.typing import NDArray

from ..._version import __version__
from ...core.blocks import Array
from ...core.method import Progress
from ...core.outputs import OutputKind
from ...data.classes import LabelClass, rgb_colour
from ...pipeline.tiling.result import Result
from .hyperstack import Hyperstack, Json, channel_classes, record_text, value_classes
from .pyramids import CHUNK, chunks_of, level_shapes
from .strips import strip_rows, strips_of

_SOFTWARE = f"napari-nnseg {__version__}"
# A hyperstack's plane is held whole in Fiji.
_HYPERSTACK_PLANE_PIXELS, _HYPERSTACK_PLANE_BYTES = 8192**2, 256 * 2**20
# ImageJ reads only classic TIFF, which ends at 4 GB.
_HYPERSTACK_BYTES = 3 * 2**30
_DEFLATE_LEVEL = 2
_COLORMAP_TAG = 320
#: A tile's place in the file: (T, Z), channel, top and left.
_Order = tuple[tuple[int, int], int, int, int]


def write_tiff(
    result: Result, path: Path, progress: Progress | None, executor: Executor | None
) -> None:
    """Write an ImageJ hyperstack, or OME-TIFF if the result is too large for one."""
    layout, itemsize = result.layout, Hyperstack(result.layout).dtype.itemsize
    pixels = math.prod(layout.plane_shape)
    small = (
        pixels <= _HYPERSTACK_PLANE_PIXELS
        and pixels * layout.depth * itemsize <= _HYPERSTACK_PLANE_BYTES
        and math.prod(layout.shape) * itemsize <= _HYPERSTACK_BYTES
    )
    (_write_hyperstack if small else write_ome_tiff)(result, path, progress, executor)


def _write_hyperstack(
    result: Result, path: Path, progress: Progress | None, executor: Executor | None
) -> None:
    stack = Hyperstack(result.layout)
    encode = partial(_encoded, stack.samples)
    with closing(strips_of(result, encode, path.parent, progress, executor)) as strips:
        tifffile.imwrite(
            path,
            (each for each in strips),  # tifffile closes what it is given.
            shape=_shape(stack, result.layout.plane_shape),
            byteorder="<",
            bigtiff=False,
            ome=False,
            rowsperstrip=strip_rows(stack),
            **(_page_options(result, 1) | _imagej_options(result)),
        )
        next(strips, None)  # To the end, for the last word on progress.


def _imagej_options(result: Result) -> Json:
    """tifffile's own ImageJ mode refuses the 32-bit numbers of objects, which ImageJ opens."""
    stack, spacing = Hyperstack(result.layout), result.spacing
    header: Json = {}
    extras: Json = {"Info": record_text(result)}
    options: Json = {"extratags": []}
    if "X" in spacing:
        header["unit"] = "micron" if result.calibrated else "pixel"
        header |= {"spacing": spacing["Z"]} if "Z" in spacing else {}
    if result.layout.kind in (OutputKind.PER_CLASS, OutputKind.MAP):
        header |= {"min": 0.0, "max": 1.0}
    if classes := value_classes(result):
        # ImageJ spreads a LUT's 256 colours over the range that is shown.
        top = 255 if stack.dtype == np.uint8 else max(255, *(each.id for each in classes))
        header |= {"min": 0, "max": top}
        lut = _lut(classes, top)
        if stack.dtype == np.uint8:
            options |= {"photometric": "palette", "colormap": lut}
        else:
            options["extratags"] += [(_COLORMAP_TAG, "H", lut.size, lut.ravel().tolist(), False)]
    if classes := channel_classes(result):
        ramps = (np.outer(rgb_colour(each.colour), np.arange(256)) // 255 for each in classes)
        header["mode"] = "composite"
        extras["LUTs"] = [ramp.astype(np.uint8) for ramp in ramps]
        extras["Ranges"] = (0.0, 1.0) * len(classes)
        extras["Labels"] = [each.name for each in classes] * math.prod(stack.counts[:2])
    options["extratags"] += tifffile.imagej_metadata_tag(extras, "<")
    shape = _shape(stack, result.layout.plane_shape)
    axes, rgb = "TZCYXS"[: len(shape)], stack.samples > 1
    return options | {"description": tifffile.imagej_description(shape, axes, rgb=rgb, **header)}


def _lut(classes: Sequence[LabelClass], top: int) -> NDArray[np.uint16]:
    lut = np.zeros((3, 256), np.uint16)
    for each in classes:
        entry = min(int(each.id * 256 / (top + 1) + 0.5), 255)
        lut[:, entry] = np.multiply(rgb_colour(each.colour), 257)
    return lut


def _shape(stack: Hyperstack, plane_shape: tuple[int, int]) -> tuple[int, ...]:
    return (*stack.counts, *plane_shape) + ((3,) if stack.samples > 1 else ())


def _encoded(samples: int, values: Array) -> list[bytes]:
    """Each page's part of (depth, rows, columns)."""
    pages = [np.moveaxis(values, 0, -1)] if samples > 1 else values
    return [bytes(imagecodecs.deflate_encode(p.tobytes(), level=_DEFLATE_LEVEL)) for p in pages]


def _page_options(result: Result, per_unit: float) -> Json:
    """``per_unit`` is how many micrometres the resolution counts pixels in."""
    stack, spacing = Hyperstack(result.layout), result.spacing
    options: Json = {
        "dtype": stack.dtype,
        "photometric": "rgb" if stack.samples > 1 else "minisblack",
        "compression": "zlib",
        "software": _SOFTWARE,
        "metadata": None,
    }
    if {"Y", "X"} <= spacing.keys():
        options["resolution"] = per_unit / spacing["X"], per_unit / spacing["Y"]
        options["resolutionunit"] = "CENTIMETER" if per_unit > 1 and result.calibrated else "NONE"
    return options


def write_ome_tiff(
    result: Result, path: Path, progress: Progress | None, executor: Executor | None
) -> None:
    """TIFF wants its tiles page by page and level by level, so they wait, compressed, on disk."""
    stack, shapes = Hyperstack(result.layout), level_shapes(result.layout.plane_shape)
    with tempfile.TemporaryFile(dir=path.parent) as spool:
        places: list[list[tuple[_Order, int, int]]] = [[] for _ in shapes]
        encode = partial(_encoded, stack.samples)
        with closing(chunks_of(result, encode, path.parent, progress, executor)) as chunks:
            for level, plane, top, left, pages in chunks:
                for channel, page in enumerate(pages):
                    order = stack.position(plane), channel, top, left
                    places[level].append((order, spool.tell(), spool.write(page)))
        with tifffile.TiffWriter(path, bigtiff=True, ome=False) as tiff:
            for level, shape in enumerate(shapes):
                first = {"subifds": len(shapes) - 1, "description": _ome_xml(result)}
                options = _page_options(result, 1e4 * shape[1] / shapes[0][1])
                tiff.write(
                    _spooled(spool, places[level]),
                    shape=_shape(stack, shape),
                    tile=(CHUNK, CHUNK),
                    **(options | ({"subfiletype": 1} if level else first)),
                )


def _spooled(spool: IO[bytes], places: list[tuple[_Order, int, int]]) -> Iterator[bytes]:
    for _, offset, size in sorted(places):
        spool.seek(offset)
        yield spool.read(size)


def _ome_xml(result: Result) -> bytes:
    stack = Hyperstack(result.layout)
    metadata: Json = {
        "Description": record_text(result),
        "Name": result.layout.kind.value,
    }
    if result.calibrated:
        metadata |= {f"PhysicalSize{axis}": size for axis, size in result.spacing.items()}
    shape = _shape(stack, result.layout.plane_shape)
    stored = math.prod(stack.counts), 1, 1, *result.layout.plane_shape, stack.samples
    xml = tifffile.OmeXml(Creator=_SOFTWARE)
    xml.addimage(stack.dtype, shape, stored, axes="TZCYXS"[: len(shape)], **metadata)
    text = xml.tostring(declaration=True)
    # Not every version of tifffile escapes a channel's name, and XML has no control characters.
    for channel, (_, name, colour) in enumerate(channel_classes(result)):
        start = f'<Channel ID="Channel:0:{channel}"'
        escaped = html.escape(re.sub("[\0-\x1f]", " ", name))
        rgba = int.from_bytes([*rgb_colour(colour), 255], signed=True)
        text = text.replace(start, f'{start} Name="{escaped}" Color="{rgba}"')
    return text.encode()
