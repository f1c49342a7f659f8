"""The files in folders that are named as images."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import TypeGuard

from ..file_names import is_hidden
from ..refusals import reading
from .formats import IMAGE_SUFFIXES, is_image, is_zarr
from .patterns import natural_order

#: A file or a folder, or several.
Paths = str | PathLike[str] | Iterable[str | PathLike[str]]


def as_paths(paths: Paths) -> list[Path]:
    """One path or several, as a list."""
    return [
        Path(each).expanduser()
        for each in ([paths] if isinstance(paths, str | PathLike) else paths)
    ]


def is_folder(path: object) -> TypeGuard[Path]:
    """Whether it is the path of a folder that is not itself an image."""
    return isinstance(path, Path) and path.is_dir() and not is_zarr(path)


def listing(folder: Path) -> tuple[list[Path], list[Path]]:
    """The images and the other folders directly inside one, each in order of name."""
    with reading(folder, "a folder"):
        inside = [each for each in folder.iterdir() if not is_hidden(each.name)]
    inside.sort(key=lambda each: natural_order(each.name))
    # An MRXS slide keeps its pixels in a folder of the same name.
    slides = {each.stem for each in inside if each.suffix.lower() == ".mrxs"}
    folders = [each for each in inside if is_folder(each) and each.name not in slides]
    return [each for each in inside if is_image(each)], folders


def image_files(paths: Paths) -> list[Path]:
    """Files as they are given, and the image files directly inside folders, each once."""
    found = []
    for path in as_paths(paths):
        if not (inside := listing(path)[0] if is_folder(path) else [path]):
            raise no_images_in(path)
        found += inside
    return list({path.resolve(): path for path in found}.values())


def no_images_in(folder: Path, remedy: str = "Give the folder that holds them") -> ValueError:
    """The refusal of a folder that gives nothing to do."""
    return ValueError(
        f"There are no images directly inside {folder}. {remedy}; their names end in "
        f"{', '.join(IMAGE_SUFFIXES)}."
    )
