"""Zeiss CZI, through Zeiss's own pylibCZIrw."""

import threading
from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element

import numpy as np
from pylibCZIrw import czi

from ....core.blocks import Array, Window
from ....data.windows import Plane, shape_of
from ...refusals import Refused
from ...xml_files import parse_xml
from ..arrays import Planes
from ..gaps import blank_value, gaps_among
from ..series import Series, described, unless_default

# The axes that count planes, in the order that they are given.
_PLANE_AXES = "BVHIRTCZ"
# A narrower tile, at the edge of a pyramid, is too rounded to tell its level.
_LEAST_WIDTH = 64
_DTYPES = {
    "Gray8": "u1",
    "Gray16": "u2",
    "Gray32Float": "f4",
    "Bgr24": "u1",
    "Bgr48": "u2",
    "Bgr96Float": "f4",
}


class _Block(NamedTuple):
    """One stored tile of one plane."""

    plane: dict[str, int]
    #: Top, left, bottom and right, in the finest pixels of the stage.
    box: tuple[int, int, int, int]
    #: How many of those lie across one of its own.
    factor: int
    pixel_type: str


def read(path: Path) -> list[Series]:
    """Each scene, with its tiles in place and the levels of its pyramid."""
    file, scenes = czi.CziReader(str(path)), defaultdict(list)

    def note(_: int, block: Any) -> bool:
        plane, at = block.coordinate.to_dict(), block.logicalRect
        box, factor = (at.y, at.x, at.y + at.h, at.x + at.w), round(at.w / block.physicalSize.w)
        if factor <= 1 or block.physicalSize.w >= _LEAST_WIDTH:
            scenes[plane.get("S")].append(_Block(plane, box, max(factor, 1), block.pixelType.name))
        return True

    file.enumerate_subblocks(note)
    metadata, lock = parse_xml(file.raw_metadata or "<none/>"), threading.Lock()
    return [
        _scene(file, lock, metadata, at, scenes[at])
        for at in sorted(scenes, key=lambda at: at or 0)
    ]


def _scene(
    file: czi.CziReader,
    lock: threading.Lock,
    metadata: Element,
    scene: int | None,
    blocks: list[_Block],
) -> Series:
    types = {each.pixel_type for each in blocks}
    if len({each[:3] for each in types}) > 1 or types - _DTYPES.keys():
        raise Refused(
            f"its channels are of types that do not go together ({', '.join(sorted(types))}). "
            "In ZEN, save a subset of the channels."
        )
    pixel_type = max(types, key=lambda name: np.dtype(_DTYPES[name]).itemsize)
    dtype, rgb = np.dtype(_DTYPES[pixel_type]), pixel_type.startswith("Bgr")
    factors = sorted({each.factor for each in blocks})
    boxes = np.unique([each.box for each in blocks if each.factor == factors[0]], axis=0)
    top, left = corner = boxes[:, :2].min(axis=0).tolist()
    extent = (boxes[:, 2:].max(axis=0) - corner).tolist()
    indices = {axis: sorted({each.plane.get(axis, 0) for each in blocks}) for axis in _PLANE_AXES}
    counted = [axis for axis in _PLANE_AXES if len(indices[axis]) > 1]
    blank = (float(blank_value(dtype, rgb) > 0),) * 3

    def read_plane(factor: int, index: Plane, window: Window) -> Array:
        at, (height, width) = dict(zip(counted, index, strict=True)), shape_of(window)
        plane = {axis: found[at.get(axis, 0)] for axis, found in indices.items()}
        area = (
            left + window[1].start * factor,
            top + window[0].start * factor,
            width * factor,
            height * factor,
        )
        with lock:  # The library does not promise to be safe in threads.
            values = file.read(area, plane, scene, 1 / factor, None, blank)
        # Rounding in the library can cost a coarse level its last row or column.
        values = np.pad(
            values, [(0, height - len(values)), (0, width - values.shape[1]), (0, 0)], "edge"
        )
        return values[..., ::-1] if rgb else values[..., 0]  # Zeiss stores blue first.

    levels, leading = [], [len(indices[axis]) for axis in counted]
    for factor in (each for each in factors if each == factors[0] or each <= min(extent)):
        shape = (*leading, *(size // factor for size in extent), *(3,) * rgb)
        levels.append(Planes(shape, dtype, len(counted), partial(read_plane, factor)))
        levels[-1].gaps = gaps_among(shape, len(counted), boxes - corner * 2, extent)

    scaling = "Metadata/Scaling/Items/Distance[@Id='{}']/Value"
    steps = {axis: float(metadata.findtext(scaling.format(axis)) or 0) for axis in "ZYX"}
    sizes = unless_default({axis: (step, "m") for axis, step in steps.items()})
    sizes |= {axis: (steps[axis] * factors[0], "m") for axis in "YX" if sizes}
    named = metadata.find(f".//Dimensions/S/Scenes/Scene[@Index='{scene}']")
    series = Series(
        tuple(levels),
        "".join(counted) + "YX" + "S" * rgb,
        name="" if named is None else named.get("Name", ""),
    )
    return described(series, sizes, _channel_names(metadata))


def _channel_names(metadata: Element) -> list[str]:
    for place in ("Information/Image/Dimensions", "DisplaySetting"):
        names = [
            each.get("Name", "") for each in metadata.iterfind(f"Metadata/{place}/Channels/Channel")
        ]
        if names and all(names):
            return names
    return []
