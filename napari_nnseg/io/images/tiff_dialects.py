"""Where each maker's TIFF keeps its pixel size and the names of its channels."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from xml.etree.ElementTree import Element

from tifffile import TiffFile, TiffPage, TiffPageSeries

from ..xml_files import parse_xml
from .series import Sizes, unless_default

#: Pixel sizes, and the channels' names. Either may be empty.
Facts = tuple[Sizes, Sequence[str]]


def dialect_facts(tiff: TiffFile, stored: TiffPageSeries) -> Facts:
    """What the maker's own metadata says of a series."""
    for flag, facts in _DIALECTS.items():
        # Each version of a maker's program leaves out other entries. The pixels are sound still.
        with suppress(LookupError, TypeError, ValueError, SyntaxError, ZeroDivisionError):
            if getattr(tiff, f"is_{flag}"):
                return facts(tiff, stored)
    return {}, ()


def tagged_sizes(page: TiffPage, x_unit: str | None, y_unit: str | None) -> Sizes:
    """From the resolution tags, which count pixels to a unit."""
    sizes: Sizes = {}
    for axis, unit in (("Y", y_unit), ("X", x_unit)):
        pixels, length = page.tags.valueof(f"{axis}Resolution", (0, 0))
        sizes[axis] = length / pixels if pixels else None, unit
    return sizes


def _square(size: float | str | None, unit: str | None) -> Sizes:
    return dict.fromkeys("YX", (size, unit))


def _imagej(tiff: TiffFile, stored: TiffPageSeries) -> Facts:
    metadata, sizes = tiff.imagej_metadata or {}, {}
    if unit := metadata.get("unit"):
        sizes = tagged_sizes(stored.keyframe, unit, metadata.get("yunit", unit))
        # ImageJ leaves out a spacing of 1.
        sizes["Z"] = abs(metadata.get("spacing", 1)), metadata.get("zunit", unit)
    # Each page has a label; they name the channels only if they repeat with them.
    labels = metadata.get("Labels", [])
    names = labels[: metadata.get("channels", 1)] if isinstance(labels, list) else []
    repeated = bool(names) and labels == names * (len(labels) // len(names))
    return sizes, [name.split("\n")[0] for name in names] if repeated else ()


def _aperio(tiff: TiffFile, stored: TiffPageSeries) -> Facts:
    (size, *_) = re.findall(r"\|\s*MPP\s*=\s*([0-9]*[.,]?[0-9]+)", stored.keyframe.description)
    return _square(size.replace(",", "."), "µm"), ()


def _philips(tiff: TiffFile, stored: TiffPageSeries) -> Facts:
    spacing = "Attribute[@Name='DICOM_PIXEL_SPACING']"
    slide = ".//DataObject[@ObjectType='DPScannedImage'][Attribute='WSI']"
    root = parse_xml(tiff.pages.first.description)
    # The finest level's own spacing is exact where the slide's is nominal.
    text = root.findtext(f"{slide}//DataObject/{spacing}") or root.findtext(
        f"{slide}/{spacing}", ""
    )
    rows, columns = text.replace('"', " ").split()
    return {"Y": (rows, "mm"), "X": (columns, "mm")}, ()


def _leica_images(tiff: TiffFile, stored: TiffPageSeries) -> tuple[Element, Element]:
    """The slide's collection, and the series' image in it."""
    (collection,) = parse_xml(tiff.pages.first.description).findall("{*}collection")
    (image,) = (
        each
        for each in collection.findall("{*}image")
        if each.find(f"{{*}}pixels/{{*}}dimension[@ifd='{stored.keyframe.index}']") is not None
    )
    return collection, image


def _leica(tiff: TiffFile, stored: TiffPageSeries) -> Facts:
    _, image = _leica_images(tiff, stored)
    (view,), (pixels,) = image.findall("{*}view"), image.findall("{*}pixels")
    sizes: Sizes = {
        axis: (int(view.attrib[f"size{axis}"]) / int(pixels.attrib[f"size{axis}"]), "nm")
        for axis in "YX"
    }
    sizes["Z"] = view.get("spacingZ"), "nm"
    return sizes, [
        each.get("name", "") for each in image.iterfind(".//{*}channelSettings/{*}channel")
    ]


def is_leica_overview(tiff: TiffFile, stored: TiffPageSeries) -> bool:
    """Whether a series of an SCN file shows the whole glass slide, and so is no scan."""
    collection, image = _leica_images(tiff, stored)
    views = image.findall("{*}view")
    return any(all(v.get(k) == collection.get(k) for k in ("sizeX", "sizeY")) for v in views)


def _akoya(tiff: TiffFile, stored: TiffPageSeries) -> Facts:
    pages = [parse_xml(page.aspage().description) for page in stored if page is not None]
    names = [page.findtext("Biomarker") or page.findtext("Name", "") for page in pages]
    return {}, names


def _zeiss(tiff: TiffFile, stored: TiffPageSeries) -> Facts:
    metadata = tiff.lsm_metadata or {}
    names = (metadata.get("ChannelColors") or {}).get("ColorNames", ())
    return {axis: (metadata[f"VoxelSize{axis}"], "m") for axis in "ZYX"}, names


def _metamorph(tiff: TiffFile, stored: TiffPageSeries) -> Facts:
    metadata = tiff.stk_metadata or {}
    unit = metadata["CalibrationUnits"] if metadata["SpatialCalibration"] else None
    sizes: Sizes = {axis: (metadata[f"{axis}Calibration"], unit) for axis in "YX"}
    sizes["Z"] = abs(metadata.get("ZDistance", [0])[0]), "µm"
    return unless_default(sizes) if unit else {}, ()


def _metaseries(tiff: TiffFile, stored: TiffPageSeries) -> Facts:
    plane = (tiff.metaseries_metadata or {})["PlaneInfo"]
    unit = plane["spatial-calibration-units"]
    sizes: Sizes = {axis: (plane[f"spatial-calibration-{axis.lower()}"], unit) for axis in "YX"}
    return unless_default(sizes) if plane["spatial-calibration-state"] else {}, ()


def _micromanager(tiff: TiffFile, stored: TiffPageSeries) -> Facts:
    summary = (tiff.micromanager_metadata or {}).get("Summary", {})
    plane = stored.keyframe.tags.valueof("MicroManagerMetadata", {})
    sizes = _square(plane.get("PixelSizeUm", summary.get("PixelSize_um")), "µm")
    sizes["Z"] = abs(summary.get("z-step_um", 0)), "µm"
    return unless_default(sizes), summary.get("ChNames", ())


def _fluoview(tiff: TiffFile, stored: TiffPageSeries) -> Facts:
    dimensions = (tiff.fluoview_metadata or {})["Dimensions"]
    return unless_default(
        {name.upper(): (abs(step), unit) for name, _, _, step, unit in dimensions}
    ), ()


def _olympus(tiff: TiffFile, stored: TiffPageSeries) -> Facts:
    metadata = tiff.sis_metadata or {}
    return unless_default({a: (metadata[f"pixelsize{a.lower()}"], "m") for a in "YX"}), ()


def _fei(tiff: TiffFile, stored: TiffPageSeries) -> Facts:
    scan = (tiff.fei_metadata or {})["Scan"]
    return {"Y": (scan["PixelHeight"], "m"), "X": (scan["PixelWidth"], "m")}, ()


def _zeiss_sem(tiff: TiffFile, stored: TiffPageSeries) -> Facts:
    metadata = tiff.sem_metadata or {}
    if "ap_image_pixel_size" in metadata:
        return _square(*metadata["ap_image_pixel_size"][1:]), ()
    # The older entry is that of a picture 1,024 pixels wide.
    _, size, unit = metadata["ap_pixel_size"]
    return _square(size * 1024 / stored.keyframe.imagewidth, unit), ()


def _indica(tiff: TiffFile, stored: TiffPageSeries) -> Facts:
    return {}, [
        each.attrib["name"] for each in parse_xml(tiff.pages.first.description).iter("channel")
    ]


# By tifffile's flag. Micro-Manager also writes ImageJ's header, which says less.
_DIALECTS: dict[str, Callable[[TiffFile, TiffPageSeries], Facts]] = {
    "micromanager": _micromanager,
    "imagej": _imagej,
    "svs": _aperio,
    "philips": _philips,
    "scn": _leica,
    "qpi": _akoya,
    "lsm": _zeiss,
    "stk": _metamorph,
    "metaseries": _metaseries,
    "fluoview": _fluoview,
    "sis": _olympus,
    "fei": _fei,
    "sem": _zeiss_sem,
    "indica": _indica,
}
