"""Bringing images, and files about them, into a saved document."""

import warnings
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from ..core.method import Progress
from ..data.image import as_image
from ..io.annotations.files import read_annotations
from ..io.file_names import respeller
from ..io.images.finding import ImageFiles, image_at
from ..io.images.folders import Paths
from ..io.images.formats import located
from ..io.refusals import reading
from .batch.names import annotations_for, input_images
from .columns import read_columns
from .image_list import Entry, relative, with_images
from .parts import COLUMNS, IMAGES
from .saved import SavedDocument


class ImageCollection(SavedDocument):
    """A saved document whose images can be added, removed, relinked and described."""

    def add(
        self,
        images: Paths,
        *,
        axes: str | None = None,
        series: int | None = None,
        pixel_size: float | None = None,
        spacing: Mapping[str, float] | None = None,
        file_pattern: str | None = None,
        subfolders: bool = False,
        progress: Progress | None = None,
    ) -> list[str]:
        """Add images, which stay where they are. A missing one is found again by its content.

        Parameters
        ----------
        images : files, or folders of them
        axes, series, pixel_size, spacing
            Replace what these files declare.
        file_pattern, subfolders
            As for `predict_files`.
        progress : callable

        Returns
        -------
        list of str
            The names of these images, whether or not they are new.
        """
        found, notes = input_images(images, subfolders, file_pattern, [self.path])
        for note in notes:
            warnings.warn(note, stacklevel=2)
        names = self.add_found(found, file_pattern, progress)
        with self._up_to_date():
            entries = self.value(IMAGES)
            read = {n: _described(entries[n], axes, series, pixel_size, spacing) for n in names}
            self._apply({IMAGES: entries | read}, undoable=False)
        return names

    def add_found(
        self,
        images: Sequence[ImageFiles],
        file_pattern: str | None = None,
        progress: Progress | None = None,
    ) -> list[str]:
        """As `add`, for what `find_images` gave."""
        if absent := next((each.path for each in images if not each.path.exists()), None):
            raise ValueError(f"There is no file {absent}. Check the path.")
        known = {
            file: path
            for entry in self.value(IMAGES).values()
            for file, path in zip(entry.paths(self.path), (entry.path, *entry.others), strict=True)
        }
        respelled, paths, fresh = respeller(known), [], {}
        for at, image in enumerate(images):
            path = known.get(respelled(located(image.path)))
            paths.append(path or relative(image.path, self.path))
            if path is None:  # Digests take time, so they are taken before the lock.
                with reading(image.path, "an image"):
                    fresh[image] = Entry.of(image, self.path, file_pattern)
            if progress:
                progress(at / len(images))
        with self._up_to_date():
            entries = with_images(self.value(IMAGES), fresh, self.path)
            names = {each: name for name, e in entries.items() for each in (e.path, *e.others)}
            added = list(dict.fromkeys(names[path] for path in paths))
            entries |= {name: entries[name]._replace(removed=False) for name in added}
            self._apply({IMAGES: entries}, undoable=False)
        return added

    def add_marks(
        self,
        folder: str | PathLike[str],
        names: Sequence[str] | None = None,
        overwrite: bool = False,
    ) -> list[str]:
        """Mark each image with the file in ``folder`` that is named like it, if there is one.

        An image that has marks keeps them, unless ``overwrite`` is set.

        Returns
        -------
        list of str
            The names of the images that were marked.
        """
        files, kept = self.files_in(folder, names), set(() if overwrite else self.marked())
        marks = {name: read_annotations(file) for name, file in files.items() if name not in kept}
        with self.one_step():
            for name, each in marks.items():
                self.mark(name, each)
        return list(marks)

    def files_in(
        self, folder: str | PathLike[str], names: Sequence[str] | None = None
    ) -> dict[str, Path]:
        """By name, the file of annotations in ``folder`` for each image that has one."""
        if not (folder := Path(folder).expanduser()).is_dir():
            raise ValueError(f"There is no folder {folder}. Check the path.")
        owners: dict[Path, str] = {}
        for name in self.images if names is None else names:
            try:
                file = annotations_for(self.entry(name).files(self.path), folder)
            except ValueError:
                continue
            if (twin := owners.setdefault(file, name)) != name:
                raise ValueError(f"{file} could belong to {name} or {twin}. Add them one by one.")
        if not owners:
            raise ValueError(f"No file in {folder} is named like an image, as a.geojson for a.svs.")
        return {name: file for file, name in owners.items()}

    def remove(self, name: str) -> None:
        """Take an image out of the study. Its file stays, and adding it again restores its work."""
        self._change_entry(name, removed=True)

    def relink(self, name: str, path: str | PathLike[str] | None = None) -> None:
        """Take this file for an image, whatever it holds; by default the one at its old place."""
        file = self.file(name) if path is None else Path(path).expanduser().resolve()
        if not file.exists():
            raise ValueError(f"There is no file {file}. Check the path.")
        entry, place = self.entry(name), relative(file, self.path)
        for other in self.images:
            if other != self.name_of(name) and self.entry(other).path == place:
                raise ValueError(f"{file} is in the study already, as {other}. Remove that first.")
        found = Entry.of(image_at(file, entry.file_pattern), self.path, entry.file_pattern)
        self._change_entry(name, **entry.moved_to(found)._asdict())

    def describe(
        self,
        name: str,
        axes: str | None = None,
        pixel_size: float | None = None,
        spacing: Mapping[str, float] | None = None,
    ) -> None:
        """Replace the axes or the pixel size that an image's file declares."""
        entry = _described(self.entry(name), axes, None, pixel_size, spacing)
        entry.open(self.path)  # Axes that do not fit are refused now.
        self._change_entry(name, axes=entry.axes, spacing=entry.spacing)

    def add_columns(self, path: str | PathLike[str]) -> list[str]:
        """Give the images columns of your own, such as group or animal, from a CSV file.

        One of its columns names the images. A column that the study has already is replaced.

        Returns
        -------
        list of str
            Notes on the rows that match no image, and on the images that have no row.
        """
        with self._up_to_date():
            columns, notes = read_columns(path, {name: self.file(name) for name in self.images})
            self._apply({COLUMNS: self.columns | columns}, undoable=False)
        return notes

    def _change_entry(self, name: str, **fields: Any) -> None:
        with self._up_to_date():
            changed = {self.name_of(name): self.entry(name)._replace(**fields)}
            self._apply({IMAGES: self.value(IMAGES) | changed}, undoable=False)


def _described(
    entry: Entry,
    axes: str | None,
    series: int | None,
    pixel_size: float | None,
    spacing: Mapping[str, float] | None,
) -> Entry:
    given = (
        as_image(np.zeros((1, 1)), None, pixel_size, spacing).spacing
        if pixel_size or spacing
        else {}
    )
    return entry._replace(
        axes=axes.upper() if axes else entry.axes,
        series=entry.series if series is None else series,
        spacing={**(entry.spacing or {}), **given} or None,
    )
