"""Writing results, in the format that a file's name asks for."""

import os
import tempfile
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module
from os import PathLike
from pathlib import Path

from ...core.method import Progress
from ...core.outputs import OutputKind
from ...data.image import Image
from ...pipeline.atomic import check_writable, replacing
from ...pipeline.tiling.result import Layout, Result
from ..images.formats import is_zarr

# By suffix, the format's name, and its module and writer, which are imported when needed. A longer
# suffix stands before the one that it ends in.
_FORMATS = {
    **dict.fromkeys([".ome.tif", ".ome.tiff"], ("OME-TIFF", "tiff", "write_ome_tiff")),
    **dict.fromkeys([".tif", ".tiff"], ("TIFF", "tiff", "write_tiff")),
    **dict.fromkeys([".ome.zarr", ".zarr"], ("OME-Zarr", "ome_zarr", "write_ome_zarr")),
    ".png": ("PNG", "pictures", "write_png"),
    **dict.fromkeys([".jpg", ".jpeg"], ("JPEG", "pictures", "write_jpeg")),
    ".geojson": ("GeoJSON", "geojson", "write_geojson"),
    ".zip": ("ImageJ ROIs", "object_files", "write_rois"),
}


def write_result(
    result: Result,
    path: str | PathLike[str],
    overwrite: bool = False,
    progress: Progress | None = None,
    executor: Executor | None = None,
) -> None:
    """Compute a result and write it, in bounded memory. Only a whole file ever stands at ``path``.

    Parameters
    ----------
    result : Result
        Such as ``model.on(image).result(output)``.
    path : path
        Ends in .tif, .ome.tif, .ome.zarr, .png, .jpg (pictures), .geojson (outlines) or .zip
        (ImageJ ROIs of objects).
    overwrite : bool
        Replace a file that is there.
    progress : callable, optional
        Called with the share that is done. It cancels by raising.
    executor : Executor, optional
        Computes and compresses the tiles; by default, this machine's threads do.
    """
    if not isinstance(result, Result):
        raise ValueError(
            "write_result takes model.on(image).result(output). For an array, use write_labels."
        )
    check_target(path, overwrite, result.layout)
    _, module, writer = _FORMATS[result_suffix(path)]
    write = getattr(import_module(f".{module}", __package__), writer)
    with writing(path, overwrite) as draft:
        write(result, draft, progress, executor)


@contextmanager
def writing(path: str | PathLike[str], overwrite: bool) -> Iterator[Path]:
    """A draft that takes the place of ``path`` once it is whole."""
    try:
        with replacing(path) as draft:
            yield draft
            check_target(path, overwrite)  # Hours may have passed.
    except OSError as error:
        raise ValueError(
            f"Cannot write {path}: {error.strerror or error}. Check that the disk has room, and "
            "that no other program has the file open."
        ) from error


def check_target(
    path: str | PathLike[str], overwrite: bool = False, layout: Layout | None = None
) -> None:
    """Raise now what `write_result` would, for use before training."""
    target, name = Path(path).expanduser(), _FORMATS[result_suffix(path)][0]
    if not os.path.isdir(target.parent):  # noqa: PTH112 (pathlib's raises on a name too long)
        raise ValueError(f"There is no folder {target.parent}. Create it, or choose another.")
    check_writable(target.parent)
    if os.path.lexists(target):
        if target.is_dir() != (name == "OME-Zarr") or (target.is_dir() and not is_zarr(target)):
            raise ValueError(f"{path} exists, and is not {name}. Choose another name.")
        if not overwrite:
            raise ValueError(f"{path} exists. Choose another name, or use the option overwrite.")
    if layout and (obstacle := _obstacle(layout, name)):
        raise ValueError(f"Cannot save this result as {name}: {obstacle}. End the name in .tif.")


def result_suffix(path: str | PathLike[str]) -> str:
    """The end of a name that says which format to write, such as ".ome.tif"."""
    for suffix in _FORMATS:
        if Path(path).name.lower().endswith(suffix):
            return suffix
    raise ValueError(
        f"The name {path} does not say which format to write. End it in .tif, .ome.tif, "
        ".ome.zarr, .png, .jpg or .geojson."
    )


def _obstacle(layout: Layout, name: str) -> str | None:
    if name == "GeoJSON" and not layout.kind.discrete:
        return "only labels have outlines"
    if name == "ImageJ ROIs" and layout.kind is not OutputKind.OBJECTS:
        return "only objects are ROIs"
    if name not in ("PNG", "JPEG"):
        return None
    from .pictures import picture_obstacle

    return picture_obstacle(layout, name == "JPEG")


def picture_sizes(picture: Result, image: Image, suffix: str = ".png") -> tuple[int, int]:
    """How well a picture result compresses, in the format of ``suffix``.

    Returns
    -------
    picture_bytes, image_bytes : int
        The size of its file, and of its image's in the same format.
    """
    level = image.level_for(picture.layout.plane_shape)
    original = replace(picture, compute=lambda tile: image.read(*tile, level))
    return _file_size(picture, suffix), _file_size(original, suffix)


def _file_size(result: Result, suffix: str) -> int:
    with tempfile.TemporaryDirectory(prefix="nnseg-") as folder:
        write_result(result, Path(folder, f"picture{suffix}"))
        return sum(file.stat().st_size for file in Path(folder).rglob("*") if file.is_file())
