"""The images that folders hold, each once, however many files it is saved in."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from ...data.image import Image
from .digests import digest, digest_of, size_on_disk, stamp
from .folders import Paths, as_paths, is_folder, listing, no_images_in
from .formats import (
    PICTURE,
    TIFF,
    ZARR,
    format_of,
    is_zarr,
    module_of,
    split_name,
    stored_series,
)
from .opening import open_files
from .patterns import USUAL_PATTERNS, FilePattern, FileSet
from .series import RECORD_KEY

# How many names a note lists.
_LISTED = 5


@dataclass(frozen=True)
class ImageFiles:
    """One image on disk.

    Attributes
    ----------
    path : Path
        The file that stands for it. `image_at` finds the others again from this one.
    name : str
        The file's name, less any part that a pattern matched. For a well, the plate's and its own.
    files : tuple of Path
        All the files and folders that hold it, with ``path`` first.
    file_set : FileSet or None
        How a pattern joins them.
    """

    path: Path
    name: str
    files: tuple[Path, ...]
    file_set: FileSet | None = None

    @property
    def stem(self) -> str:
        """The name without its suffix."""
        return split_name(self.name)[0]

    def open(self, axes: str | None = None, series: int | None = None) -> Image:
        """As `read_image`."""
        image = open_files(self.path, self.file_set, axes, series)
        return replace(image, name=self.name) if series is None else image

    def absolute(self) -> "ImageFiles":
        """The same image, for a process that may have another working folder."""
        file_set = self.file_set
        if file_set:
            parts = tuple((file.absolute(), place) for file, place in file_set.parts)
            file_set = file_set._replace(parts=parts)
        files = tuple(file.absolute() for file in self.files)
        return ImageFiles(files[0], self.name, files, file_set)

    def size(self) -> int:
        """Its bytes on disk."""
        return sum(map(size_on_disk, self.files))

    def stamp(self) -> str:
        """Quick to take. It changes whenever the content does, and sometimes when it does not."""
        return _combined(list(map(stamp, self.files)))

    def digest(self, dated: bool = False) -> str:
        """Of its content, under any name and in any place. See `digests.digest`."""
        return _combined([digest(file, dated) for file in self.files])


def _combined(digests: list[str]) -> str:
    return digests[0] if len(digests) == 1 else digest_of(digests)


class Found(NamedTuple):
    """Images, and sentences about what the user may have meant to be taken otherwise."""

    images: list[ImageFiles]
    notes: list[str]


def find_images(
    paths: Paths,
    subfolders: bool = False,
    file_pattern: str | None = None,
    leave_out: Collection[Path] = (),
) -> Found:
    """List images without reading their pixels. One that is damaged is refused when it is opened.

    Parameters
    ----------
    paths : path, or several
        Files, and folders of them. A folder's hidden files and this package's results are left
        out. An OME-Zarr plate gives its wells.
    subfolders : bool
        Also take the images below those folders. Otherwise a note names the folders that have any.
    file_pattern : str, optional
        Joins the files of one image, as for `read_image`.
    leave_out : collection of Path
        Files and folders that are not taken, or named, where a folder holds them.

    Returns
    -------
    Found
        The images in the order given, and within a folder in order of name.
    """
    given, left_out = as_paths(paths), {each.resolve() for each in leave_out}
    seen = left_out | {each.resolve() for each in given if is_folder(each)}
    files, skipped = list[Path](), list[Path]()
    for path in given:
        if not is_folder(path):
            files.append(path)
            continue
        inside, folders = listing(path)
        if subfolders:
            inside += [file for folder in folders for file in _below(folder, seen)]
        else:
            taken = (f for f in folders if any(not _is_result(each) for each in _below(f, seen)))
            skipped += taken
        if not inside:
            raise no_images_in(path, "Use the option subfolders") if skipped else no_images_in(path)
        files += [each for each in inside if each.resolve() not in left_out]

    named = set(given)
    images = [
        image
        for image in _grouped([well for file in files for well in _wells(file)], file_pattern)
        if image.path in named or not _is_result(image.path)
    ]
    notes = [] if file_pattern else _pattern_note([each.path for each in images])
    if skipped:
        names = ", ".join(each.name for each in skipped[:_LISTED]) + ", …" * (
            len(skipped) > _LISTED
        )
        notes.append(
            f"The images in {len(skipped)} subfolder(s) were left out: {names}. To take them too, "
            "use the option subfolders."
        )
    return Found(images, notes)


def image_at(path: str | PathLike[str], file_pattern: str | None = None) -> ImageFiles:
    """The image that a file belongs to, as `find_images` gives it."""
    (image,) = _grouped([Path(path).expanduser()], file_pattern)
    return image


def _below(folder: Path, seen: set[Path]) -> Iterator[Path]:
    """Links can lead in a circle, so each folder is entered once."""
    if folder.resolve() not in seen:
        seen.add(folder.resolve())
        with suppress(ValueError):  # Such as a drive's own folders, which no user may read.
            files, folders = listing(folder)
            yield from files
            for each in folders:
                yield from _below(each, seen)


def _wells(file: Path) -> list[Path]:
    with suppress(Exception):  # Whatever is wrong with a file is reported when it is opened.
        if is_zarr(file):
            return module_of(ZARR).wells(file) or [file]
    return [file]


def _grouped(files: Sequence[Path], file_pattern: str | None) -> list[ImageFiles]:
    pattern = FilePattern(file_pattern) if file_pattern else None
    sets_in = cache(lambda folder: pattern.sets(listing(folder)[0]) if pattern else {})
    images, taken = [], set()
    for file in files:
        if file.resolve() in taken:
            continue
        if file.exists() and (file_set := sets_in(file.parent).get(file)):
            members, name = [each for each, _ in file_set.parts], file_set.name
        else:
            members, file_set = _members(file), None
            name = module_of(ZARR).store_name(file) if is_zarr(file) else members[0].name
        taken |= {each.resolve() for each in (file, *members)}
        images.append(ImageFiles(members[0], name, tuple(members), file_set))
    return images


def _members(file: Path) -> list[Path]:
    """The files that the format itself ties to this one."""
    with suppress(Exception):
        members = [each for each in module_of(format_of(file)).members(file) if each.exists()]
        # A copy of one file of a set, under another name, stands for the set as well.
        if len(members) > 1:
            return members
    return [file]


def _is_result(file: Path) -> bool:
    import PIL.Image

    with suppress(Exception):
        if (format := format_of(file)) is PICTURE:
            with PIL.Image.open(file) as picture:  # The header alone.
                return RECORD_KEY in picture.info
        return format in (TIFF, ZARR) and stored_series(file)[0].is_our_result
    return False


def _pattern_note(files: Sequence[Path]) -> list[str]:
    for text in USUAL_PATTERNS:
        sets = FilePattern(text).sets(files)
        numbered = (each.parts for each in sets.values() if len(each.parts) > 1)
        # One letter before a number proves little, unless the count starts as a channel's does.
        first = ("w1", "ch0", "ch00", "ch1", "ch01", "d0", "C1")
        if parts := next((p for p in numbered if p[0][1][0] in first), None):
            return [
                f"{parts[0][0].name} and {parts[1][0].name} were taken as separate images. If they "
                f'are channels of one, set the option file_pattern to "{text}".'
            ]
    return []
