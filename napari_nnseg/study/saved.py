"""A document that lives in a folder, and stays in step with it."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, Self

from cachetools import LRUCache

from ..data.image import Image
from ..io.file_names import composed, folded
from .class_list import Classes
from .columns import Columns
from .document import Document
from .folder import INSIDE, Approval, StudyFolder
from .image_list import Entry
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
