"""Opening image files."""

import math
import re
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np

from ...data.arrays import gaps_of
from ...data.axes import evident_axes, suggested_axes
from ...data.image import Image
from ..refusals import Refused, reading
from .arrays import Stacked
from .folders import listing
from .formats import located, stored_series
from .patterns import FilePattern, FileSet
from .series import UNKNOWN, Series, alike

# An image up to this size is read at once, so that damage shows before work begins.
_READ_WHOLE_BYTES = 32 * 2**20


def read_image(
    path: str | PathLike[str],
    axes: str | None = None,
    series: int | None = None,
    file_pattern: str | None = None,
) -> Image:
    """Open an image with its axes, pixel size, channel names and resolution levels.

    Slides and large stacks stay in their files, and are read a window at a time.

    Parameters
    ----------
    path : path
    axes : str
        Replaces what the file declares, and is needed for a stack that declares nothing.
    series : int
        Which of the file's images to open, from 0. Left out, images that are alike are stacked
        along a first axis P, and images that differ are refused with a list of them.
    file_pattern : str
        Joins the files beside ``path`` whose names differ only in this part, such as
        "_w{channel}". ``{channel}``, ``{field}``, ``{z}`` and ``{t}`` give the axes C, P, Z and T.

    Returns
    -------
    Image
        With ``levels`` (arrays, finest first), ``axes``, ``spacing`` (µm) and ``channel_names``.
    """
    file, file_set = Path(path).expanduser(), None
    if file_pattern and file.exists():
        file_set = FilePattern(file_pattern).sets(listing(file.parent)[0]).get(file)
    return open_files(file, file_set, axes, series)


def open_files(path: Path, file_set: FileSet | None, axes: str | None, series: int | None) -> Image:
    """As `read_image`, where the files that a pattern joins are known."""
    chosen, name = [], file_set.name if file_set else located(path).name
    for file in dict(file_set.parts) if file_set else [path]:
        found = stored_series(file)
        with reading(file, "an image"):
            chosen.append(_chosen(found, series))
    with reading(path, "an image"):
        whole = file_set.joined(chosen) if file_set else chosen[0]
    if series is not None and len(found) > 1 and whole.name:
        name += f" ({whole.name})"
    return replace(_image(path, whole, axes), name=name, series=series)


def read_series(path: str | PathLike[str]) -> list[Image]:
    """Every image in a file, for a viewer: axes that the file does not declare are guessed."""
    found = stored_series(path)
    images = [_image(path, each, likely_axes(each)) for each in found]
    if len(found) == 1:
        return images
    return [
        replace(image, name=image.name + f" ({each.name})" * bool(each.name), series=number)
        for number, (image, each) in enumerate(zip(images, found, strict=True))
    ]


def one_series(found: list[Series]) -> Series:
    """A file's only series; or all of them, if they can be stacked."""
    return _loaded(_chosen(found, None))


def _chosen(found: list[Series], number: int | None) -> Series:
    first = found[0]
    if number is not None and 0 <= number < len(found):
        return found[number]
    if number is None and len(found) == 1:
        return first
    positions = (alike(first, each) and each.channel_names == first.channel_names for each in found)
    if number is None and first.stackable and "P" not in first.axes and all(positions):
        levels = map(Stacked, zip(*(each.levels for each in found), strict=True))
        return replace(first, levels=tuple(levels), axes="P" + first.axes)
    listed = [f"{at}: {each.name} {each.levels[0].shape}" for at, each in enumerate(found[:12])]
    raise Refused(
        f"it holds {len(found)} image(s), numbered from 0 ({'; '.join(listed)}"
        f"{'; …' if len(found) > 12 else ''}). Choose one of them with the option series."
    )


def _loaded(series: Series) -> Series:
    finest, *coarser = series.levels
    large = math.prod(finest.shape) * finest.dtype.itemsize > _READ_WHOLE_BYTES
    if coarser or large or gaps_of(finest) is not None:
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


def _image(path: str | PathLike[str], series: Series, axes: str | None) -> Image:
    series, file = _loaded(series), located(path)
    try:
        if not axes and UNKNOWN in (axes := _declared_axes(series)):
            if len(axes) > 2 and set(axes) != {UNKNOWN}:
                raise ValueError(
                    f"it does not say what the axes of its shape {series.levels[0].shape} are. "
                    "Name them with T (time), Z, C (channels), S (RGB), Y and X; for example, "
                    f'set the option axes to "{likely_axes(series)}".'
                )
            axes = evident_axes(series.levels[0])
        image = Image(series.levels, axes, series.spacing, series.calibrated, file.name, path=file)
    except ValueError as error:
        raise ValueError(f"Cannot open {path}: {error}") from error
    names = series.channel_names
    fitting = "C" in image.axes and len(names) == image.n_channels and all(names)
    return replace(image, channel_names=names) if fitting else image
