"""Opening image files, and finding them in folders."""

import math
import re
from collections.abc import Iterable
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from ...data.axes import evident_axes, suggested_axes
from ...data.image import Image
from ..refusals import Refused, reading
from .arrays import Stacked
from .series import UNKNOWN, Series

TIFF_SUFFIXES = (".tif", ".tiff", ".btf", ".tf2", ".tf8", ".svs", ".ndpi", ".scn", ".qptiff")
PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".webp", ".jp2", ".pgm", ".ppm")
VENDOR_SUFFIXES = (".czi", ".nd2", ".lif")
IMAGE_SUFFIXES = (*TIFF_SUFFIXES, *PICTURE_SUFFIXES, *VENDOR_SUFFIXES, ".zarr")
# An image up to this size is read at once, so that damage shows before work begins.
_READ_WHOLE_BYTES = 32 * 2**20
_TIFF_HEADERS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")


def read_image(
    path: str | PathLike[str], axes: str | None = None, series: int | None = None
) -> Image:
    """Open an image with its axes, pixel size, channel names and resolution levels.

    Slides and large stacks stay in their files, and are read a window at a time.

    Parameters
    ----------
    axes : str
        Replaces what the file declares, and is needed for a stack that declares nothing.
    series : int
        Which of the file's images to open, from 0. Left out, images that are alike are stacked
        along a first axis P, and images that differ are refused with a list of them.

    Returns
    -------
    Image
        With ``levels`` (arrays, finest first), ``axes``, ``spacing`` (µm) and ``channel_names``.
    """
    found = stored_series(path)
    with reading(path, "an image"):
        chosen = one_series(found, series)
    return _image(path, chosen, axes, named=series is not None and len(found) > 1)


def read_series(path: str | PathLike[str]) -> list[Image]:
    """Every image in a file, for a viewer: axes that the file does not declare are guessed."""
    found = stored_series(path)
    return [_image(path, each, likely_axes(each), named=len(found) > 1) for each in found]


def image_files(paths: str | PathLike[str] | Iterable[str | PathLike[str]]) -> list[Path]:
    """Files as they are given, and the images directly inside folders, in order of name."""
    found = []
    for given in [paths] if isinstance(paths, str | PathLike) else paths:
        path = Path(given).expanduser()
        if not path.is_dir() or is_zarr(path):
            found.append(path)
            continue
        with reading(path, "a folder"):
            inside = [each for each in path.iterdir() if _is_image(each)]
        if not inside:
            raise ValueError(
                f"There are no images directly inside {path}. Give the folder that holds them; "
                f"their names end in {', '.join(IMAGE_SUFFIXES)}."
            )
        found += sorted(inside, key=_natural_order)
    return list({path.resolve(): path for path in found}.values())


def is_zarr(path: Path) -> bool:
    """Whether a folder is a Zarr group or array."""
    return any((path / name).is_file() for name in ("zarr.json", ".zgroup", ".zarray"))


def _is_image(path: Path) -> bool:
    # macOS leaves "._name.tif" beside each file on a shared drive.
    if path.name.startswith("."):
        return False
    return is_zarr(path) if path.is_dir() else path.suffix.lower() in IMAGE_SUFFIXES


def _natural_order(path: Path) -> list[Any]:
    parts = re.split("([0-9]+)", path.name.casefold())
    return [[int(part) if at % 2 else part for at, part in enumerate(parts)], path.name]


def stored_series(path: str | PathLike[str], indices: bool = False) -> list[Series]:
    """What a file holds, going by its content. With ``indices``, a palette is not applied."""
    file = Path(path).expanduser().resolve()
    with reading(path, "an image"):
        if is_zarr(file):
            from .ome_zarr import read_zarr

            return read_zarr(file)
        if file.is_dir():
            raise Refused("it is a folder, and not a Zarr store. Give the name of an image in it.")
        with file.open("rb") as opened:
            header = opened.read(4)
        if not header:
            raise ValueError("it is empty")
        if header in _TIFF_HEADERS:
            from .tiff import read_tiff

            return read_tiff(file, indices)
        if file.suffix.lower() in VENDOR_SUFFIXES:
            from .vendor import read_vendor

            return read_vendor(file)
        if Path(path).suffix.lower() not in IMAGE_SUFFIXES:
            raise Refused(
                f"its name ends in none of {', '.join(IMAGE_SUFFIXES)}. If it is an image, "
                "export it as OME-TIFF."
            )
        from .pictures import read_picture

        return read_picture(file, indices)


def one_series(found: list[Series], number: int | None = None) -> Series:
    """The series of that number; or the only one; or all of them, if they can be stacked."""
    first = found[0]
    if number is not None and 0 <= number < len(found):
        return _loaded(found[number])
    if number is None and len(found) == 1:
        return _loaded(first)
    if number is None and "P" not in first.axes and all(_alike(first, each) for each in found):
        levels = map(Stacked, zip(*(each.levels for each in found), strict=True))
        return _loaded(replace(first, levels=tuple(levels), axes="P" + first.axes))
    listed = [f"{at}: {each.name} {each.levels[0].shape}" for at, each in enumerate(found[:12])]
    raise Refused(
        f"it holds {len(found)} image(s), numbered from 0 ({'; '.join(listed)}"
        f"{'; …' if len(found) > 12 else ''}). Choose one of them with the option series."
    )


def _alike(*pair: Series) -> bool:
    first, second = (
        (each.axes, each.spacing, each.channel_names, [(a.shape, a.dtype) for a in each.levels])
        for each in pair
    )
    return first == second


def _loaded(series: Series) -> Series:
    finest, *coarser = series.levels
    if coarser or math.prod(finest.shape) * finest.dtype.itemsize > _READ_WHOLE_BYTES:
        return series
    return replace(series, levels=(np.asarray(finest),))


def _declared_axes(series: Series) -> str:
    """Nothing hangs on the meaning of an axis of length 1, so it needs no explaining."""
    spare = (letter for letter in "QRUVWABDEFG" if letter not in series.axes)
    sizes = zip(series.axes, series.levels[0].shape, strict=True)
    return "".join(next(spare) if (axis, size) == (UNKNOWN, 1) else axis for axis, size in sizes)


def likely_axes(series: Series) -> str:
    """The axes that the file declares, with a guess for the rest."""
    axes, shape = _declared_axes(series), series.levels[0].shape
    if UNKNOWN not in axes:
        return axes
    if re.fullmatch(r"\?+YX[SC]", axes):
        return suggested_axes(shape[:-1]).replace("C", "Q") + axes[-1]
    return suggested_axes(shape)


def _image(path: str | PathLike[str], series: Series, axes: str | None, named: bool) -> Image:
    series, name = _loaded(series), Path(path).resolve().name
    try:
        if not axes and UNKNOWN in (axes := _declared_axes(series)):
            if len(axes) > 2 and set(axes) != {UNKNOWN}:
                raise ValueError(
                    f"it does not say what the axes of its shape {series.levels[0].shape} are. "
                    "Name them with T (time), Z, C (channels), S (RGB), Y and X; for example, "
                    f'set the option axes to "{likely_axes(series)}".'
                )
            axes = evident_axes(series.levels[0])
        name += f" ({series.name})" if named and series.name else ""
        image = Image(series.levels, axes, series.spacing, series.calibrated, name)
    except ValueError as error:
        raise ValueError(f"Cannot open {path}: {error}") from error
    names = series.channel_names
    fitting = "C" in image.axes and len(names) == image.n_channels and all(names)
    return replace(image, channel_names=names) if fitting else image
