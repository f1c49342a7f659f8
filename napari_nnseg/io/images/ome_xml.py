"""OME-XML: an image's pixel size and channels, and the files that it is spread over."""

from pathlib import Path
from xml.etree.ElementTree import Element

import tifffile

from ..refusals import Refused
from ..xml_files import parse_xml, read_bytes
from .series import Sizes


def ome_text(path: Path) -> tuple[str | None, Path]:
    """The OME-XML that describes a TIFF or companion file's image, and the file that holds it."""
    text = _own_text(path)
    if (
        text
        and "BinaryOnly" in text
        and (only := parse_xml(text).find("{*}BinaryOnly")) is not None
    ):
        path = path.parent / only.attrib["MetadataFile"]
        if not path.exists():
            raise Refused(
                f"it is one of a set of files, which {path.name} describes. Keep them all in one "
                "folder, under their own names."
            )
        text = _own_text(path)
    return text, path


def _own_text(path: Path) -> str | None:
    if path.suffix.lower() == ".ome":
        return read_bytes(path).decode("utf-8-sig")
    with tifffile.TiffFile(path) as tiff:
        return tiff.ome_metadata


def tiff_members(text: str, holder: Path) -> list[Path]:
    """The files that hold the planes, as the OME-XML of ``holder`` lists them."""
    root = parse_xml(text)
    # A file knows itself by its UUID, since it may have been renamed.
    files = (
        holder
        if each.text == root.get("UUID")
        else holder.parent / each.get("FileName", holder.name)
        for each in root.iterfind("{*}Image/{*}Pixels/{*}TiffData/{*}UUID")
    )
    return list(dict.fromkeys(files))


def ome_facts(image: Element) -> tuple[Sizes, list[str]]:
    """The pixel sizes and the channels' names that an Image element gives."""
    (pixels,) = image.findall("{*}Pixels")
    sizes: Sizes = {
        axis: (pixels.get(f"PhysicalSize{axis}"), pixels.get(f"PhysicalSize{axis}Unit", "µm"))
        for axis in "ZYX"
    }
    return sizes, [each.get("Name", "") for each in pixels.findall("{*}Channel")]
