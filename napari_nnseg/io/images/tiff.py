"""TIFF in its flavours: plain, ImageJ, OME and the slide scanners'."""

import logging
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np
import tifffile
from tifffile import EXTRASAMPLE, PHOTOMETRIC

from ...data.arrays import Sliceable
from ...data.axes import CORNER
from ..xml_files import parse_xml
from .ome_xml import ome_facts, ome_text, tiff_members
from .series import UNKNOWN, Series, Sizes, described, is_side_picture, spacing_from, unless_default
from .tiff_arrays import tiff_levels
from .tiff_dialects import dialect_facts, is_leica_overview, tagged_sizes

# What scanners store beside the slide itself, as tifffile names it.
_SIDE_PICTURES = ("Thumbnail", "Label", "Macro", "Overview", "Map", "Probability")
# In micrometres. Resolution tags that are coarser than this say how large to print the picture.
_LARGEST_TAGGED_PIXEL = 20
_ALPHA = {EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA}
# tifffile's kinds of series that no maker's metadata describes.
_PLAIN = ("generic", "uniform")


def read(path: Path, indices: bool = False) -> list[Series]:
    """Each series but a slide's label and overview. With ``indices``, a palette is not applied."""
    ome, holder = ome_text(path)
    first = tiff_members(ome, holder)[0] if ome and holder.suffix.lower() == ".ome" else holder
    with tifffile.TiffFile(first, omexml=ome) as tiff, _no_false_alarm():
        if not tiff.series:
            raise ValueError("it holds no image")
        if tiff.series[0].kind in _PLAIN:
            _check_last_page(tiff)
        if not indices and _needs_rendering(tiff):
            from . import pictures

            return [described(pictures.read(path)[0], _tagged_sizes(tiff, tiff.pages.first))]
        # tifffile makes a series of each OME image that has pixels, in order.
        images = parse_xml(ome or "<none/>").findall("{*}Image")
        if len(images) != len(tiff.series):
            images = images[:1] * len(tiff.series)
        found = [
            _series(tiff, stored, images[number] if images else None)
            for number, stored in enumerate(tiff.series)
            if not _is_scanners_picture(tiff, stored) or len(tiff.series) == 1
        ]
        return [each for each in found if not is_side_picture(each)] or found


@contextmanager
def _no_false_alarm() -> Iterator[None]:
    """tifffile logs sound files of Bio-Formats' as corrupted. `_against_header` judges them."""

    def wanted(record: logging.LogRecord) -> bool:
        return "ImageJ series metadata invalid" not in record.getMessage()

    tifffile.logger().addFilter(wanted)
    try:
        yield
    finally:
        tifffile.logger().removeFilter(wanted)


def members(path: Path) -> list[Path]:
    """The files of an OME set, and last any companion file."""
    ome, holder = ome_text(path)
    return list(dict.fromkeys([*tiff_members(ome, holder), holder])) if ome else [path]


def _check_last_page(tiff: tifffile.TiffFile) -> None:
    """With no header to count its pages, a file that is cut short would just have fewer."""
    tiff.filehandle.seek(tiff.pages.next_page_offset or 0)
    if any(tiff.filehandle.read(tiff.tiff.offsetsize)):
        raise ValueError(f"it is cut short after page {len(tiff.pages)}")


def _is_scanners_picture(tiff: tifffile.TiffFile, stored: tifffile.TiffPageSeries) -> bool:
    if stored.kind == "scn":
        return is_leica_overview(tiff, stored)
    named = stored.kind not in ("ome", "shaped") and stored.name in _SIDE_PICTURES
    return stored is not tiff.series[0] and (named or stored.keyframe.is_reduced)


def _needs_rendering(tiff: tifffile.TiffFile) -> bool:
    """A picture whose stored numbers are not what a viewer shows. ImageJ's palettes are LUTs."""
    page = tiff.pages.first
    plain = tiff.series[0].kind in (*_PLAIN, "shaped") and not (tiff.is_imagej or tiff.is_ome)
    if not plain or tiff.is_metaseries or tiff.pages.is_multipage or page.bitspersample > 8:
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
    tiff: tifffile.TiffFile, stored: tifffile.TiffPageSeries, ome: Element | None
) -> Series:
    page = stored.keyframe
    levels = tiff_levels(tiff, stored, _is_rgb(page))
    series = Series(levels, _axes(stored, levels[-1]), name=stored.name)
    if page.photometric == PHOTOMETRIC.PALETTE and page.colormap is not None:
        from .pictures import palette_colours

        series = replace(series, colours=palette_colours(page.colormap.T[:256] >> 8))
    if ome is not None:
        return replace(
            described(series, *ome_facts(ome)), record=ome.findtext("{*}Description", "")
        )
    if header := tiff.imagej_metadata:
        series = replace(series, record=str(header.get("Info", "")))
        if stored.kind == "generic":
            series = _against_header(series, header)
    sizes, names = dialect_facts(tiff, stored)
    return described(series, sizes or _tagged_sizes(tiff, page), names)


def _against_header(series: Series, header: dict[str, int]) -> Series:
    """Bio-Formats counts each colour of a page as a plane, and tifffile then finds too few."""
    shape = series.levels[0].shape
    counts = {
        axis: header.get(key, 1)
        for axis, key in (("T", "frames"), ("Z", "slices"), ("C", "channels"))
    }
    planes = math.prod(
        size for axis, size in zip(series.axes, shape, strict=True) if axis not in "YX"
    )
    if planes < max(math.prod(counts.values()), header.get("images", 1)):
        raise ValueError("it has fewer planes than its header says")
    stacked = [axis for axis in "TZ" if counts[axis] > 1]
    if len(stacked) == 1 and series.axes[0] == UNKNOWN and shape[0] == counts[stacked[0]]:
        return replace(series, axes=stacked[0] + series.axes[1:])
    return series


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


def _tagged_sizes(tiff: tifffile.TiffFile, page: tifffile.TiffPage) -> Sizes:
    unit = {2: "inch", 3: "cm", 4: "mm", 5: "µm"}.get(page.resolutionunit)
    spacing, calibrated = spacing_from(tagged_sizes(page, unit, unit))
    sizes: Sizes = {axis: (size, "µm") for axis, size in spacing.items()}
    if not calibrated or max(spacing.values(), default=0) >= _LARGEST_TAGGED_PIXEL:
        return {}
    # Where it knows no size, Bio-Formats has written 1 µm.
    return unless_default(sizes) if "Bio-Formats" in tiff.pages.first.software else sizes
