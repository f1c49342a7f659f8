"""The formats of image files: how each is recognised, and which reader opens it."""

import re
from collections.abc import Callable
from functools import partial
from importlib import import_module
from os import PathLike
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from ..refusals import Refused, reading
from .file_arrays import opened
from .series import Series


class Format(NamedTuple):
    """A format's module has ``read(path)``, and ``members(path)`` if an image can span files."""

    module: str
    suffixes: tuple[str, ...]
    #: A regular expression for the first bytes, where they tell.
    magic: bytes | None = None
    #: The extra that brings the libraries, and their names.
    extra: str = ""
    packages: str = ""


TIFF = Format(
    "tiff",
    (".tif", ".tiff", ".btf", ".tf2", ".tf8", ".svs", ".ndpi", ".scn", ".qptiff", ".lsm", ".stk"),
    rb"II[*+]\0|MM\0[*+]",
)
PICTURE = Format(
    "pictures", (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".webp", ".jp2", ".pgm", ".ppm")
)
ZARR = Format("ome_zarr", (".zarr",))
SLIDE = Format(
    "extras.slides",
    (".dcm", ".mrxs", ".bif"),
    rb".{128}DICM",
    "slides",
    "openslide-python openslide-bin pydicom",
)
# A DICOM slide may begin as a TIFF file too, so it comes first.
_FORMATS = (
    SLIDE,
    TIFF,
    Format("extras.czi", (".czi",), b"ZISRAWFILE", "vendor", "pylibCZIrw"),
    Format("extras.nd2", (".nd2",), b"\xda\xce\xbe\x0a", "vendor", "nd2"),
    Format("extras.lif", (".lif",), rb"p\0\0\0.{4}\*", "vendor", "liffile"),
    Format("extras.hdf5", (".h5", ".hdf5", ".ims"), b"\x89HDF", "volumes", "h5py hdf5plugin"),
    Format("extras.mrc", (".mrc", ".mrcs", ".rec", ".st"), rb".{208}MAP ", "volumes", "mrcfile"),
    Format("extras.nifti", (".nii", ".nii.gz"), None, "volumes", "nibabel"),
    Format("tiff", (".companion.ome",)),
    PICTURE,
    ZARR,
)
IMAGE_SUFFIXES = tuple(suffix for each in _FORMATS for suffix in each.suffixes)
# Enough for every format's magic.
_HEADER_BYTES = 256


def is_zarr(path: Path) -> bool:
    """Whether a folder is a Zarr group or array."""
    return any((path / name).is_file() for name in ("zarr.json", ".zgroup", ".zarray"))


def is_image(path: Path) -> bool:
    """Whether a file is named as an image, or a folder is one."""
    return is_zarr(path) if path.is_dir() else path.name.lower().endswith(IMAGE_SUFFIXES)


def split_name(name: str) -> tuple[str, str]:
    """A file's name as its stem and its suffix, such as ".ome.tif" or ".nii.gz"."""
    stem = re.sub(r"(\.companion|\.ome|\.nii)?\.[^.]+$", "", name, flags=re.IGNORECASE) or name
    return stem, name[len(stem) :]


def format_of(path: Path) -> Format:
    """By the file's content where that tells, or else by its name or that of what it links to."""
    if is_zarr(path):
        return ZARR
    if path.is_dir():
        raise Refused("it is a folder, and not a Zarr store. Give the name of an image in it.")
    with path.open("rb") as file:
        header = file.read(_HEADER_BYTES)
    if not header:
        raise ValueError("it is empty")
    names = path.name.lower(), path.resolve().name.lower()
    named = [each for name in names for each in _FORMATS if name.endswith(each.suffixes)]
    matching = [each for each in _FORMATS if each.magic and re.match(each.magic, header, re.DOTALL)]
    if names[0].endswith(".bif"):  # A TIFF file whose tiles must be stitched.
        return SLIDE
    # What is named as a TIFF file and does not begin as one is often another kind of picture.
    return next(iter(matching + [each for each in named if each not in (TIFF, ZARR)]), PICTURE)


def module_of(format: Format) -> ModuleType:
    """Refuses a format whose extra is not installed."""
    try:
        return import_module(f".{format.module}", __package__)
    except ImportError as error:
        if not format.extra:
            raise
        raise Refused(
            f"it needs napari-nnseg's extra [{format.extra}] ({error}). Install that, or just: "
            f"pip install {format.packages}"
        ) from error


def stored_series(path: str | PathLike[str], indices: bool = False) -> list[Series]:
    """The images that a file holds, without reading large ones.

    Parameters
    ----------
    path : path
    indices : bool
        Do not apply a palette.

    Returns
    -------
    list of Series
        At least one.
    """
    file = located(path)
    with reading(path, "an image"):
        format = format_of(file)
        read: Callable[..., list[Series]] = module_of(format).read
        found = opened(
            partial(read, indices=True) if indices and format in (TIFF, PICTURE) else read, file
        )
        if not found:
            raise Refused("it holds no image. Check that it is the right file.")
        return found


def located(path: str | PathLike[str]) -> Path:
    """One spelling of a path. A link to a file keeps its own name, which may be the only clue."""
    file = Path(path).expanduser()
    return file.resolve() if file.name in ("", "..") else file.parent.resolve() / file.name
