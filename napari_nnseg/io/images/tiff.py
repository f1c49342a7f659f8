"""TIFF in its flavours: plain, ImageJ, OME and the slide scanners'."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import tifffile
from tifffile import EXTRASAMPLE, PHOTOMETRIC

from ...data.arrays import Sliceable
from ...data.axes import CORNER
from ..refusals import Refused
from .series import UNKNOWN, Series, Sizes, spacing_from
from .tiff_arrays import MAX_SEGMENT_BYTES, TiffArray

# What scanners store beside the slide itself, as tifffile names it and as Bio-Formats does.
_SIDE_PICTURES = ("Thumbnail", "Label", "Macro", "Overview", "Map", "Probability")
_CONVERTED_SIDE_PICTURES = ("thumbnail image", "label image", "macro image")
# In micrometres. Resolution tags that are coarser than this say how large to print the picture.
_LARGEST_TAGGED_PIXEL = 20
_ALPHA = {EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA}


def read_tiff(path: Path, indices: bool = False) -> list[Series]:
    """With ``indices``, a palette is not applied."""
    with tifffile.TiffFile(path) as tiff:
        if not tiff.series:
            raise ValueError("it holds no image")
        if tiff.series[0].kind in ("generic", "uniform"):
            _check_last_page(tiff)
        if not indices and _needs_rendering(tiff):
            from .pictures import read_picture

            return [replace(read_picture(path)[0], spacing=_tagged_spacing(tiff.pages.first))]
        # tifffile makes a series of each OME image that has pixels, in order.
        described = ElementTree.fromstring(tiff.ome_metadata or "<none/>").findall("{*}Image")
        if len(described) != len(tiff.series):
            described = described[:1] * len(tiff.series)
        return [
            _series(path, tiff, number, described[number] if described else None)
            for number, stored in enumerate(tiff.series)
            if number == 0 or not _is_side_picture(stored)
        ]


def _check_last_page(tiff: tifffile.TiffFile) -> None:
    """With no header to count its pages, a file that is cut short would just have fewer."""
    tiff.filehandle.seek(tiff.pages.next_page_offset or 0)
    if any(tiff.filehandle.read(tiff.tiff.offsetsize)):
        raise ValueError(f"it is cut short after page {len(tiff.pages)}")


def _is_side_picture(stored: tifffile.TiffPageSeries) -> bool:
    names = _CONVERTED_SIDE_PICTURES if stored.kind in ("ome", "shaped") else _SIDE_PICTURES
    return stored.name in names or stored.keyframe.is_reduced


def _needs_rendering(tiff: tifffile.TiffFile) -> bool:
    """A picture whose stored numbers are not what a viewer shows. ImageJ's palettes are LUTs."""
    page = tiff.pages.first
    if tiff.is_imagej or tiff.is_ome or tiff.pages.is_multipage or page.bitspersample > 8:
        return False
    if page.photometric == PHOTOMETRIC.MINISBLACK:
        return page.samplesperpixel == 2 and bool(_ALPHA & set(page.extrasamples))
    return page.photometric != PHOTOMETRIC.CFA and not _is_rgb(page)


def _is_rgb(page: tifffile.TiffPage) -> bool:
    converted = page.compression in tifffile.TIFF.IMAGE_COMPRESSIONS
    return page.photometric == PHOTOMETRIC.RGB or (
        page.photometric == PHOTOMETRIC.YCBCR and converted
    )


def _series(
    path: Path, tiff: tifffile.TiffFile, number: int, ome: ElementTree.Element | None
) -> Series:
    stored = tiff.series[number]
    page = stored.keyframe
    if tiff.is_imagej and stored.kind == "generic":
        raise ValueError("it has fewer planes than its header says")
    if TiffArray.suits(stored):
        levels: list[Sliceable] = [
            TiffArray(path, tiff, number, at) for at in range(len(stored.levels))
        ]
    elif stored.nbytes > MAX_SEGMENT_BYTES:
        raise Refused("its pages are not planes, and it is too large to read whole. Save it anew.")
    else:
        levels = [stored.asarray()]
    series = Series(tuple(levels), _axes(stored, levels[-1]), name=stored.name)
    if page.photometric == PHOTOMETRIC.PALETTE and page.colormap is not None:
        from .pictures import palette_colours

        series = replace(series, colours=palette_colours(page.colormap.T[:256] >> 8))
    if ome is not None:
        return _with_ome(series, ome)
    if tiff.is_imagej:
        return _with_imagej(series, tiff.imagej_metadata or {}, page)
    if tiff.is_svs and (
        found := re.search(r"\|\s*MPP\s*=\s*([0-9]*[.,]?[0-9]+)", page.description)
    ):
        size = found[1].replace(",", "."), "µm"
        return replace(series, spacing=spacing_from({"Y": size, "X": size})[0])
    return replace(series, spacing=_tagged_spacing(page))


def _axes(stored: tifffile.TiffPageSeries, coarsest: Sliceable) -> str:
    axes = re.sub("[QI]", UNKNOWN, stored.axes.upper())
    if "S" in axes and not _samples_are_colours(stored, axes.index("S"), coarsest):
        return axes.replace("S", UNKNOWN if "C" in axes else "C")
    return axes


def _samples_are_colours(stored: tifffile.TiffPageSeries, axis: int, coarsest: Sliceable) -> bool:
    page, count = stored.keyframe, stored.shape[axis]
    if not _is_rgb(page) or count not in (3, 4):
        return False
    # tifffile, left to itself, saves any four channels as RGBA, and the fourth must not be lost.
    declared = stored.kind != "shaped" and bool(_ALPHA & set(page.extrasamples))
    if count == 3 or (declared and page.dtype == np.uint8):
        return True
    corner = [slice(CORNER) if letter in "YX" else slice(1) for letter in stored.axes]
    corner[axis] = slice(3, 4)
    fourth = coarsest[tuple(corner)]
    return bool(fourth.min() == fourth.max() != 0)


def _tagged_sizes(page: tifffile.TiffPage, x_unit: str | None, y_unit: str | None) -> Sizes:
    sizes: Sizes = {}
    for axis, unit in (("Y", y_unit), ("X", x_unit)):
        pixels, length = page.tags.valueof(f"{axis}Resolution", (0, 0))
        sizes[axis] = length / pixels if pixels else None, unit
    return sizes


def _tagged_spacing(page: tifffile.TiffPage) -> dict[str, float]:
    unit = {2: "inch", 3: "cm", 4: "mm", 5: "µm"}.get(page.resolutionunit)
    spacing, calibrated = spacing_from(_tagged_sizes(page, unit, unit))
    measured = calibrated and all(size < _LARGEST_TAGGED_PIXEL for size in spacing.values())
    return spacing if measured else {}


def _with_imagej(series: Series, metadata: dict[str, Any], page: tifffile.TiffPage) -> Series:
    unit = metadata.get("unit")
    sizes = _tagged_sizes(page, unit, metadata.get("yunit", unit))
    if "Z" in series.axes:  # ImageJ leaves out a spacing of 1.
        sizes["Z"] = abs(metadata.get("spacing", 1)), metadata.get("zunit", unit)
    spacing, calibrated = spacing_from(sizes) if unit else (_tagged_spacing(page), True)
    # Each page has a label; they name the channels only if they repeat with them.
    labels = metadata.get("Labels", [])
    names = labels[: metadata.get("channels", 1)] if isinstance(labels, list) else []
    repeated = bool(names) and labels == names * (len(labels) // len(names))
    return replace(
        series,
        spacing=spacing,
        calibrated=calibrated,
        channel_names=tuple(name.split("\n")[0] for name in names) if repeated else (),
        record=str(metadata.get("Info", "")),
    )


def _with_ome(series: Series, image: ElementTree.Element) -> Series:
    (pixels,) = image.findall("{*}Pixels")
    spacing, calibrated = spacing_from(
        {
            axis: (pixels.get(f"PhysicalSize{axis}"), pixels.get(f"PhysicalSize{axis}Unit", "µm"))
            for axis in "ZYX"
            if axis in series.axes
        }
    )
    return replace(
        series,
        spacing=spacing,
        calibrated=calibrated,
        channel_names=tuple(each.get("Name", "") for each in pixels.findall("{*}Channel")),
        record=image.findtext("{*}Description", ""),
    )
