"""Writing results, in the format that a file's name asks for."""

import os
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from ...core.method import Progress
from ...core.outputs import OutputKind
from ...data.classes import default_class
from ...data.image import Image
from ...data.windows import Tile
from ...pipeline.atomic import replacing
from ...pipeline.tiling.result import Layout, Result
from ..annotations.geojson import collection, feature
from ..images.opening import is_zarr
from .hyperstack import Hyperstack
from .outlines import outlines
from .pyramids import Stream

# A longer suffix stands before the one that it ends in.
_FORMATS = {
    ".ome.tif": "OME-TIFF",
    ".ome.tiff": "OME-TIFF",
    ".tif": "TIFF",
    ".tiff": "TIFF",
    ".ome.zarr": "OME-Zarr",
    ".zarr": "OME-Zarr",
    ".png": "PNG",
    ".jpg": "JPEG",
    ".jpeg": "JPEG",
    ".geojson": "GeoJSON",
}
RESULT_SUFFIXES = tuple(_FORMATS)


def write_result(
    result: Result,
    path: str | PathLike[str],
    overwrite: bool = False,
    progress: Progress | None = None,
    executor: Executor | None = None,
) -> None:
    """Compute a result and write it, in bounded memory. Only a whole file ever stands at ``path``.

    The name ends in .tif, .ome.tif, .ome.zarr, .png, .jpg (pictures) or .geojson (outlines).
    """
    if not isinstance(result, Result):
        raise ValueError(
            "write_result takes model.on(image).result(output). For an array, use write_labels."
        )
    check_target(path, overwrite, result.layout)
    stream = partial(result.stream, progress=progress, executor=executor)
    try:
        with replacing(path) as draft:
            _writer(_format(path))(result, draft, stream)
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
    target, name = Path(path).expanduser(), _format(path)
    if not os.path.isdir(target.parent):  # noqa: PTH112 (pathlib's raises on a name too long)
        raise ValueError(f"There is no folder {target.parent}. Create it, or choose another.")
    if not os.access(target.parent, os.W_OK):
        raise ValueError(f"Cannot write in {target.parent}. Choose another folder.")
    if os.path.lexists(target):
        if target.is_dir() != (name == "OME-Zarr") or (target.is_dir() and not is_zarr(target)):
            raise ValueError(f"{path} exists, and is not {name}. Choose another name.")
        if not overwrite:
            raise ValueError(f"{path} exists. Choose another name, or use the option overwrite.")
    if layout and (obstacle := _obstacle(layout, name)):
        raise ValueError(f"Cannot save this result as {name}: {obstacle}. End the name in .tif.")


def _format(path: str | PathLike[str]) -> str:
    for suffix, name in _FORMATS.items():
        if Path(path).name.lower().endswith(suffix):
            return name
    raise ValueError(
        f"The name {path} does not say which format to write. End it in .tif, .ome.tif, "
        ".ome.zarr, .png, .jpg or .geojson."
    )


def _obstacle(layout: Layout, name: str) -> str | None:
    if name == "GeoJSON" and not layout.kind.discrete:
        return "only labels have outlines"
    if name not in ("PNG", "JPEG"):
        return None
    from .pictures import picture_obstacle

    return picture_obstacle(layout, name == "JPEG")


def _writer(name: str) -> Callable[[Result, Path, Stream], None]:
    if name == "OME-Zarr":
        from .ome_zarr import write_ome_zarr

        return write_ome_zarr
    if name in ("TIFF", "OME-TIFF"):
        from .tiff import write_ome_tiff, write_tiff

        return write_tiff if name == "TIFF" else write_ome_tiff
    if name in ("PNG", "JPEG"):
        from .pictures import write_jpeg, write_png

        return write_png if name == "PNG" else write_jpeg
    return _write_outlines


def _write_outlines(result: Result, path: Path, stream: Stream) -> None:
    with path.open("wb") as file, closing(stream(result.tiles())) as tiles:
        file.writelines(collection(_features(result, tiles), {}))


def _features(result: Result, tiles: Any) -> Iterator[dict[str, Any]]:
    """As QuPath's own tools make them: an annotation per class, or a detection per region."""
    stack, shape = Hyperstack(result.layout), result.layout.plane_shape
    classes = {each.id: each for each in result.classes}
    scale = np.divide(result.full_shape, shape)[::-1]
    for index, label, area in outlines(tiles, shape):
        plane = dict(zip("TZ", stack.position(index), strict=True))
        area = shapely.transform(area, lambda points: (points * scale).round(2))
        geometry = area.geoms[0] if len(area.geoms) == 1 else area
        if result.layout.kind is OutputKind.LABELS:
            yield feature(geometry, classes.get(label, default_class(label)), plane)
        else:
            yield feature(geometry, None, plane, str(label), "detection")


def picture_sizes(picture: Result, image: Image, suffix: str = ".png") -> tuple[int, int]:
    """The bytes that a picture result takes in a format, and that its image takes in the same."""
    levels = (
        at for at in range(len(image.levels)) if image.plane_shape(at) == picture.layout.plane_shape
    )
    original = replace(picture, compute=partial(_read_level, image, next(levels)))
    return _file_size(picture, suffix), _file_size(original, suffix)


def _read_level(image: Image, level: int, tile: Tile) -> Any:
    return image.read(*tile, level)


def _file_size(result: Result, suffix: str) -> int:
    with tempfile.TemporaryDirectory(prefix="nnseg-") as folder:
        write_result(result, Path(folder, f"picture{suffix}"))
        return sum(file.stat().st_size for file in Path(folder).rglob("*") if file.is_file())
