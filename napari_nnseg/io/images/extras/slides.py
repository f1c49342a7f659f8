"""DICOM, MRXS and Ventana slides, through OpenSlide."""

from functools import lru_cache, partial
from pathlib import Path

import numpy as np
import openslide
import pydicom
from pydicom.errors import InvalidDicomError

from ....core.blocks import Array, Window
from ....data.windows import Plane, shifted
from ...refusals import Refused
from ..arrays import Planes
from ..file_arrays import Stamp, stamp_of
from ..series import Series, Sizes, described

# OpenSlide interpolates where a level's pixels do not start on the finest level's. Reading on a
# fixed grid makes a pixel's value the same in every window.
_BLOCK = 256
# A window's colours and its gaps are asked for one after the other.
_KEPT_BLOCKS = 128
_WHITE = 255


def read(path: Path) -> list[Series]:
    """The scanned part of the slide, as QuPath shows it."""
    try:
        slide = openslide.OpenSlide(path)
    except openslide.OpenSlideUnsupportedFormatError:
        raise Refused(
            "OpenSlide does not know it as a slide. An MRXS file needs the folder of the same name "
            "beside it. Convert DICOM images other than slides to NIfTI or OME-TIFF."
        ) from None
    whole = dict(zip(("width", "height"), slide.dimensions, strict=True))
    left, top, width, height = (
        int(slide.properties.get(f"openslide.bounds-{key}", whole.get(key, 0)))
        for key in ("x", "y", "width", "height")
    )

    @lru_cache(_KEPT_BLOCKS)
    def read_block(level: int, row: int, column: int) -> Array:
        factor = slide.level_downsamples[level]
        corner = left + round(column * factor), top + round(row * factor)
        return np.asarray(slide.read_region(corner, level, (_BLOCK, _BLOCK)))

    def read_rgba(level: int, window: Window) -> Array:
        rows, columns = (range(at.start // _BLOCK * _BLOCK, at.stop, _BLOCK) for at in window)
        bands = [np.hstack([read_block(level, row, column) for column in columns]) for row in rows]
        return np.vstack(bands)[shifted(window, -rows[0], -columns[0])]

    def colours(level: int, _: Plane, window: Window) -> Array:
        values = read_rgba(level, window)
        values[values[..., 3] == 0] = _WHITE
        return values[..., :3]

    def gaps(level: int, _: Plane, window: Window) -> Array:
        return (read_rgba(level, window)[..., 3:] == 0).repeat(3, axis=2)

    levels = []
    for level, (columns, rows) in enumerate(slide.level_dimensions):
        shape = rows * height // whole["height"], columns * width // whole["width"]
        if min(shape):
            levels.append(Planes((*shape, 3), np.uint8, 0, partial(colours, level)))
            levels[-1].gaps = Planes((*shape, 3), bool, 0, partial(gaps, level))
    sizes: Sizes = {a: (slide.properties.get(f"openslide.mpp-{a.lower()}"), "µm") for a in "YX"}
    return [described(Series(tuple(levels), "YXS"), sizes)]


def members(path: Path) -> list[Path]:
    """The files of one slide: a DICOM series, or an MRXS file and its folder."""
    if path.suffix.lower() == ".mrxs":
        return [path, path.with_suffix("")]
    if not (series := _dicom_series(path, stamp_of(path))):
        return [path]
    beside = (
        each for each in path.parent.iterdir() if each.suffix == path.suffix and each.is_file()
    )
    # By name, since paths sort otherwise on Windows, and the order enters a digest.
    found = (each for each in beside if _dicom_series(each, stamp_of(each)) == series)
    return sorted(found, key=lambda each: each.name)


@lru_cache(2**14)  # Each slide of a folder asks about all its files.
def _dicom_series(path: Path, _: Stamp) -> str:
    try:
        header = pydicom.dcmread(path, stop_before_pixels=True, specific_tags=["SeriesInstanceUID"])
    except InvalidDicomError:
        return ""
    return str(header.get("SeriesInstanceUID", ""))
