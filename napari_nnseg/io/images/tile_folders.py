"""Tiles in a folder per class: learning from them, and giving each tile one class."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..._version import __version__
from ...core.method import Progress
from ...data.classes import LabelClass, default_class, ids_for_names
from ...data.image import Image
from ...pipeline.errors import message_for
from ...pipeline.measuring.areas import class_areas
from ...pipeline.model.model import Model
from ...pipeline.tiling.tiles import in_parallel
from ..file_names import composed
from .finding import find_images
from .folders import Paths, image_files, is_folder, listing

if TYPE_CHECKING:
    import pandas as pd

_CAVEATS = ("unfamiliar", "assumed_pixel_size_um")


def class_folders(folder: Path) -> list[Path]:
    """The folders directly inside one, in order of name."""
    return sorted(listing(folder)[1], key=lambda each: each.name) if is_folder(folder) else []


def tiles_by_class(folder: Path, file_pattern: str | None = None) -> list[tuple[Path, LabelClass]]:
    """Each subfolder's name is the class of the images in it."""
    names = {each: composed(each.name) for each in class_folders(folder)}
    ids = ids_for_names(names.values())
    return [
        (file, default_class(ids[name], name))
        for each, name in names.items()
        for file in _tiles_in(each, file_pattern)
    ]


def tile_files(paths: Sequence[Path], file_pattern: str | None = None) -> list[Path]:
    """As `image_files`, but a folder with no images of its own stands for its subfolders."""
    return [
        file
        for path in paths
        for file in _tiles_in(class_folders(path) if has_only_folders(path) else path, file_pattern)
    ]


def _tiles_in(paths: Paths, file_pattern: str | None) -> list[Path]:
    """Tiles come in thousands, so their headers are not read unless files must be joined."""
    if not file_pattern:
        return image_files(paths)
    return [each.path for each in find_images(paths, file_pattern=file_pattern).images]


def has_only_folders(path: Path) -> bool:
    """Whether a folder has subfolders, and no images of its own."""
    return bool(class_folders(path)) and not listing(path)[0]


def classify_files(
    model: Model,
    files: Sequence[Path],
    read: Callable[[Path], Image],
    progress: Progress | None = None,
) -> "pd.DataFrame":
    """A row for each file, with the class that covers most of it; or with why it has none."""
    import pandas as pd

    rows = []
    for row in in_parallel(partial(_classified, model, read), files):
        rows.append(row)
        if progress:
            progress(len(rows) / len(files))
    caveats = [heading for heading in _CAVEATS if any(heading in row for row in rows)]
    columns = ["file", "class", "class_id", "share", *caveats, "error", "folder"]
    return pd.DataFrame(rows, columns=columns).assign(method=model.method, version=__version__)


def _classified(model: Model, read: Callable[[Path], Image], file: Path) -> dict[str, Any]:
    row: dict[str, Any] = {"file": file.name, "folder": str(file.absolute().parent)}
    try:
        areas = class_areas(model.on(read(file)))
    except Exception as error:
        return row | {"error": message_for(error)}
    pixels = areas.groupby(["class_id", "class"]).pixels.sum()
    if not pixels.any():
        return row | {"error": "No pixel has a class."}
    row |= areas.filter(_CAVEATS).iloc[0].to_dict()
    id, name = pixels.idxmax()
    return row | {"class": name, "class_id": id, "share": pixels.max() / pixels.sum()}
