"""A document that lives in a folder, with its list of images."""

import threading
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
from cachetools import LRUCache

from ..core.method import Progress
from ..data.image import Image, as_image
from ..io.annotations.files import read_annotations
from ..io.file_names import composed, folded, respeller
from ..io.images.finding import ImageFiles, image_at
from ..io.images.folders import Paths
from ..io.images.formats import located
from ..io.refusals import reading
from .batch.names import annotations_for, input_images
from .class_list import Classes
from .columns import Columns, read_columns
from .document import Document
from .folder import INSIDE, Approval, StudyFolder
from .image_list import Entry, relative, with_images
from .parts import APPROVED, CLASSES, COLUMNS, CORRECTIONS, IMAGES, MARKS, Part, is_empty, rebased

# Beside those that are learned from. Going back an image or two then reads no file.
_OPEN_IMAGES = 3
_REMEDIES = {
    "missing": "is missing from {}. Its marks are kept: add the folder that it is in now",
    "changed": "has changed at {}. Its marks are kept: put the file back, or relink it as it is",
}


class SavedDocument(Document):
    """Every edit is on disk when it returns. Other threads must use a `snapshot`."""

    def __init__(self, folder: str | PathLike[str]) -> None:
        super().__init__()
        self.folder = StudyFolder(Path(folder).expanduser().resolve())
        self._values = {}
        self._frozen = False
        self._learned_from: dict[str, tuple[object, Image]] = {}
        self._opened: LRUCache[str, tuple[object, Image]] = LRUCache(_OPEN_IMAGES)
        self._opening = threading.Lock()

    @property
    def path(self) -> Path:
        """The study's folder."""
        return self.folder.path

    @property
    def title(self) -> str:
        """The folder's name; or if that was not chosen, the name of the one around it."""
        return self.path.parent.name if self.path.name == INSIDE else self.path.name

    @property
    def images(self) -> list[str]:
        """The images' names: each file's, with as much of its folder as tells it apart."""
        return [name for name, entry in self.value(IMAGES).items() if not entry.removed]

    @property
    def columns(self) -> Columns:
        """The user's own columns: by heading, the text for each image."""
        return self.value(COLUMNS)

    def value(self, part: Part) -> Any:
        if part not in self._values:
            stem = self.value(IMAGES)[part.image].stem if part.image else ""
            self._values[part] = self.folder.read(part, stem)
        return self._values[part]

    def name_of(self, image: str | PathLike[str]) -> str:
        """The name of an image that is given by its name, its path or the end of its path."""
        entries = self.value(IMAGES)
        if isinstance(image, str) and image in entries and not entries[image].removed:
            return image
        given, files = Path(image).expanduser(), {name: self.file(name) for name in self.images}
        found = [name for name, file in files.items() if file == given.resolve()]
        found = found or [
            n for n, f in files.items() if f.parts[-len(given.parts) :] == given.parts
        ]
        found = found or [
            name
            for name, file in files.items()
            if any(
                folded(each).endswith(folded(f"/{given.as_posix()}"))
                for each in (f"/{name}", file.as_posix())
            )
        ]
        if len(found) == 1:
            return found[0]
        listed = ", ".join((found or self.images)[:8]) or "none"
        if found:
            raise ValueError(f"{image} could be any of {listed}. Give one of those names.")
        raise ValueError(f"The study has no image {image}. Among its images are: {listed}.")

    def entry(self, name: str) -> Entry:
        return self.value(IMAGES)[self.name_of(name)]

    def file(self, name: str) -> Path:
        """Where an image is, or was."""
        return self.entry(name).file(self.path)

    def image(self, name: str) -> Image:
        """Open an image. One that is missing, or has changed since it was added, is refused."""
        name = self.name_of(name)
        self.check(name)
        entry = self.entry(name)
        state = entry.key, entry.path
        with self._opening:
            held = self._learned_from.pop(name, None) or self._opened.pop(name, None)
            if held is None or held[0] != state:
                held = state, replace(entry.open(self.path), name=name)
            marked = not is_empty(self.value(Part(MARKS, name)))
            (self._learned_from if marked else self._opened)[name] = held
        return held[1]

    def check(self, name: str) -> None:
        """Refuse an image that is missing or has changed."""
        if problem := self.entry(name).problem(self.path):
            raise ValueError(f"{name} {_REMEDIES[problem].format(self.file(name))}.")

    def problems(self) -> dict[str, str]:
        """By name, "missing" or "changed" for each image that cannot be used."""
        found = {name: self.entry(name).problem(self.path) for name in self.images}
        return {name: problem for name, problem in found.items() if problem}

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

    def approval(self, name: str) -> Approval | None:
        """What was frozen, if the image is approved."""
        return self.value(self._part(APPROVED, name))

    def approved(self) -> list[str]:
        """The names of the approved images."""
        return self._having(APPROVED)

    def remove_class(self, id: int) -> None:
        self.check_removable(id)
        super().remove_class(id)

    def check_removable(self, id: int) -> None:
        """Refuse a class that approved labels may hold."""
        for name in self.approved():
            if id in self.value(Part(APPROVED, name)).class_ids:
                raise ValueError(f"{name} is approved with this class. Reopen it first.")

    def refresh(self) -> None:
        """Take up what other windows have saved. Edits and results do so by themselves."""
        if not self._frozen and self.folder.changed_elsewhere():
            with self._up_to_date():
                pass

    def snapshot(self) -> Self:
        """A copy for another thread to read. Later edits of the marks and setup leave it alone."""
        for part in (CLASSES, IMAGES, *(Part(MARKS, name) for name in self.marked())):
            self.value(part)
        twin, _ = copy(self), self.setup
        twin.folder, twin._values, twin._frozen = StudyFolder(self.path), dict(self._values), True
        vars(twin).pop("changed", None)
        return twin

    def _part(self, kind: str, name: str) -> Part:
        return Part(kind, self.name_of(name))

    def _having(self, kind: str) -> list[str]:
        if self._frozen and kind == MARKS:
            drawn = ((name, self._values.get(Part(kind, name))) for name in self.images)
            return [name for name, marks in drawn if marks and not is_empty(marks)]
        if not (stems := self.folder.stems_with(kind)):
            return []
        entries = self.value(IMAGES).items()
        return [n for n, e in entries if composed(e.stem) in stems and not e.removed]

    def _kept_classes(self, part: Part, new: Classes) -> Sequence[Any]:
        kept = super()._kept_classes(part, new)
        return self.classes if len(kept) < len(self.classes) and self.approved() else kept

    def _change_entry(self, name: str, **fields: Any) -> None:
        with self._up_to_date():
            changed = {self.name_of(name): self.entry(name)._replace(**fields)}
            self._apply({IMAGES: self.value(IMAGES) | changed}, undoable=False)

    @contextmanager
    def _up_to_date(self) -> Iterator[None]:
        with self.folder.locked():
            if parts := self._reload():
                self.changed.emit(parts)
            yield

    def _reload(self) -> set[Part]:
        """Forget what others have changed, and return it."""
        elsewhere, parts = self.folder.changed_elsewhere(), self.folder.outdated()
        for part in parts:
            self._values.pop(part, None)
        if elsewhere:  # An image that was never read here may have its first marks.
            marks = {Part(MARKS, name) for name in self.marked()}
            parts |= marks - self._values.keys()
        for part in parts:
            self.value(part)
        return parts

    def _store(self, values: Mapping[Part, Any]) -> set[Part]:
        assert not self._frozen
        before = {part: self.value(part) for part in values}
        with self.folder.locked():
            parts = self._reload()
            try:
                new = {
                    p: rebased(p, before[p], value, self.value(p)) for p, value in values.items()
                }
                self._write(new)
            except ValueError:
                if parts:
                    self.changed.emit(parts)
                raise
        return parts | super()._store(new)

    def _write(self, values: dict[Part, Any]) -> None:
        for kind, name in values:
            if kind == CORRECTIONS and self.value(Part(APPROVED, name)):
                raise ValueError(f"{name} is approved, so its labels are frozen. Reopen it first.")
        for name in self.approved() if IMAGES in values else ():
            old, new = self.value(IMAGES)[name], values[IMAGES][name]
            if (old.digest, old.axes, old.series) != (new.digest, new.axes, new.series):
                raise ValueError(f"{name} is approved as it was. Reopen it first.")
        classes, files = values.get(CLASSES, self.classes), dict(values)
        # Each GeoJSON file names its classes, for other programs.
        drawn = self._drawn_parts() if set(self.classes) - set(classes) else ()
        for part in (*drawn, *values):
            if part.kind in (MARKS, CORRECTIONS):
                files[part] = replace(values.get(part) or self.value(part), classes=classes)
        stems = {part.image: self.value(IMAGES)[part.image].stem for part in files if part.image}
        self.folder.write(files, stems)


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
