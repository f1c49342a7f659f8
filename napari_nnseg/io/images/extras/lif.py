"""Leica LIF. liffile finds the images, whose pixels lie uncompressed in the file."""

from pathlib import Path
from xml.etree.ElementTree import Element

import liffile
import numpy as np
import shapely

from ....core.blocks import Array
from ....data.arrays import Sliceable
from ..arrays import Raw, Stacked, View
from ..gaps import Mosaic
from ..series import Series, Sizes, described

_DESCRIPTION = "Data/Image/ImageDescription"
# By Leica's number. M counts tiles or positions; E and L are emission and excitation wavelengths.
_AXES = dict(enumerate("XYZTEAUVLMO", start=1))
_RED_GREEN_BLUE = ["1", "2", "3"]


def read(path: Path) -> list[Series]:
    """Each image. Raw lifetime data, which has no pixels, is left out."""
    with liffile.LifFile(path) as file:
        stored = (each for each in file.images if isinstance(each, liffile.LifImage))
        return [
            series for each in stored if each.memory_block.size and (series := _series(path, each))
        ]


def _series(path: Path, image: liffile.LifImage) -> Series | None:
    described_axes = image.xml_element.findall(f"{_DESCRIPTION}/Dimensions/DimensionDescription")
    dimensions = {
        _AXES.get(int(each.attrib["DimID"]), "Q"): each.attrib
        for each in sorted(described_axes, key=lambda each: int(each.attrib["BytesInc"]))
        if int(each.attrib["NumberOfElements"]) > 1
    }
    if "X" not in dimensions or len(dimensions) < 2:  # A spectrum, or a single line.
        return None
    if "Y" not in dimensions:  # The rows of an XZ section or a kymograph.
        dimensions["Y"] = dimensions.pop(next(axis for axis in dimensions if axis != "X"))
    counts = {axis: int(each["NumberOfElements"]) for axis, each in dimensions.items()}
    # A length runs from the first pixel's centre to the last one's.
    sizes: Sizes = {
        axis: (abs(float(each["Length"])) / (counts[axis] - 1), "m")
        for axis, each in dimensions.items()
        if each["Unit"] == "m"
    }

    channels = image.xml_element.findall(f"{_DESCRIPTION}/Channels/ChannelDescription")
    by_tag = sorted(channels, key=lambda each: each.attrib["ChannelTag"])
    rgb = [each.attrib["ChannelTag"] for each in by_tag] == _RED_GREEN_BLUE
    channels = by_tag if rgb else sorted(channels, key=lambda each: int(each.attrib["BytesInc"]))
    strides = [int(each["BytesInc"]) for each in dimensions.values()]
    starts = (image.memory_block.offset + int(each.attrib["BytesInc"]) for each in channels)
    stack = Stacked([Raw(path, at, list(counts.values()), image.dtype, strides) for at in starts])
    stored = "CS"[rgb] + "".join(counts)
    axes = sorted(stored[len(channels) == 1 :], key=lambda axis: (axis != "M", "TCZYXS".find(axis)))
    data: Sliceable = View(stack, [stored.index(axis) for axis in axes])
    if "M" in axes and (corners := _corners(image, sizes, counts)) is not None:
        data, axes = Mosaic(data, corners, rgb), axes[1:]
    names = [_channel_name(image.xml_element, each) for each in channels]
    return described(Series((data,), "".join(axes), name=image.path), sizes, names)


def _corners(image: liffile.LifImage, sizes: Sizes, counts: dict[str, int]) -> Array | None:
    """(tiles, 2): each one's top and left in pixels. None where they do not make one picture."""
    scan, steps = image.tilescan, [float(sizes.get(axis, (0,))[0] or 0) for axis in "YX"]
    if scan is None or len(scan) != counts["M"] or not all(steps):
        return None
    places = np.stack([scan.tiles["pos_y"], scan.tiles["pos_x"]], axis=1)
    # From the stage's directions to the camera's.
    places = places[:, ::-1] if scan.swap_xy else places
    places = places * np.where([scan.flip_y, scan.flip_x], -1, 1) / steps
    corners = np.rint(places - places.min(axis=0)).astype(np.int64)
    # Rounding can leave a pixel between tiles that were meant to abut.
    boxes = shapely.box(*corners.T, *np.add(corners, (counts["Y"] + 1, counts["X"] + 1)).T)
    touching = shapely.STRtree(boxes).query(boxes).shape[1] > len(boxes)
    return corners if touching and len(np.unique(corners, axis=0)) == len(corners) else None


def _channel_name(image: Element, channel: Element) -> str:
    """Its display colour; for a camera, with the contrast method and the filter cube."""
    colour = channel.get("LUTName", "")
    for camera in image.iter("WideFieldChannelInfo"):
        if camera.get("LUT") == colour:
            return "--".join(
                camera.get(key, "") for key in ("LUT", "ContrastingMethodName", "FluoCubeName")
            )
    return colour
