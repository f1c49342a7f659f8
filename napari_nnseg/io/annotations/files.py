"""Opening and saving annotations."""

import gzip
import zipfile
from contextlib import suppress
from os import PathLike
from pathlib import Path

from ...data.annotations import Annotations, AnnotationsLike, as_annotations
from ...pipeline.atomic import replacing
from ..images.formats import is_image
from ..refusals import Refused, reading
from ..results.label_files import read_painted
from .geojson import format_geojson, parse_geojson
from .imagej_rois import parse_rois
from .limits import MAX_BYTES, bounded_read, check_limit, unpacked
from .napari_shapes import parse_napari_shapes
from .slide_xml import parse_slide_xml

GEOJSON_SUFFIXES = (".geojson", ".json")
SHAPE_SUFFIXES = (*GEOJSON_SUFFIXES, ".gz", ".roi", ".zip", ".xml", ".csv")


def read_annotations(path: str | PathLike[str]) -> Annotations:
    """Open marks or regions.

    Parameters
    ----------
    path : path
        GeoJSON, ImageJ's ROIs (.roi, .zip), ImageScope's or ASAP's XML, napari's shapes (.csv)
        or a label image.

    Returns
    -------
    Annotations
    """
    file = Path(path).expanduser()
    suffix = file.suffix.lower()
    if is_image(file):
        return read_painted(path)
    with reading(path, "an annotation file"), file.open("rb") as opened:
        if suffix not in SHAPE_SUFFIXES:
            raise Refused(
                "annotations are GeoJSON (.geojson), ImageJ's ROIs (.roi, .zip), ImageScope's or "
                "ASAP's (.xml), napari's shapes (.csv) or a label image (.png, .tif). In QuPath, "
                "use File > Export objects as GeoJSON."
            )
        check_limit(file.stat().st_size, MAX_BYTES, "bytes")
        if suffix == ".zip":
            return _from_zip(zipfile.ZipFile(opened))
        content = bounded_read(gzip.GzipFile(fileobj=opened)) if suffix == ".gz" else opened.read()
        if suffix == ".xml":
            return parse_slide_xml(content)
        if suffix == ".roi":
            return parse_rois({file.name: content})
        return parse_napari_shapes(content) if suffix == ".csv" else parse_geojson(content)


def holds_annotations(file: Path) -> bool:
    """Whether a file is worth opening. Of zip and XML files, most are something else."""
    suffix = file.suffix.lower()
    with suppress(OSError, zipfile.BadZipFile), file.open("rb") as opened:
        if suffix == ".zip":
            names = zipfile.ZipFile(opened).namelist()
            return any(name.lower().endswith((".roi", ".geojson")) for name in names)
        # Without its zeros, UTF-16 reads as ASCII.
        return suffix != ".xml" or b"Annotations" in opened.read(4096).replace(b"\0", b"")
    return False


def _from_zip(archive: zipfile.ZipFile) -> Annotations:
    if rois := unpacked(archive, (".roi",)):
        return parse_rois(rois)
    if len(documents := unpacked(archive, GEOJSON_SUFFIXES)) != 1:
        raise Refused("it holds neither ImageJ's ROIs nor one GeoJSON file. Unpack it to see.")
    return parse_geojson(*documents.values())


def write_annotations(path: str | PathLike[str], annotations: AnnotationsLike) -> None:
    """Save as GeoJSON that QuPath opens too. A failed save leaves the old file whole.

    Parameters
    ----------
    path : path
        Ends in .geojson.
    annotations : Annotations, shapes, or an array of class ids
    """
    if Path(path).suffix.lower() not in GEOJSON_SUFFIXES:
        raise ValueError(f"Annotations are saved as GeoJSON: end the name {path} in .geojson.")
    try:
        content = format_geojson(as_annotations(annotations, ()))
    except Refused as error:
        raise ValueError(f"Cannot save {path}: {error}") from None
    with replacing(path) as draft:
        draft.write_bytes(content)
