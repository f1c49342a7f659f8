"""A study's folder of plain files. docs/studies.md describes the format."""

import json
import os
import shutil
import time
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock, Timeout

from ..data.classes import LabelClass, check_classes
from ..io.annotations.files import read_annotations
from ..io.annotations.geojson import format_geojson
from ..io.file_names import as_stored, composed, is_hidden
from ..io.refusals import Refused, reading
from ..pipeline.atomic import move, remove, scratch_folder
from ..pipeline.model.model import Model, load
from .image_list import Entry
from .parts import (
    APPROVED,
    CLASSES,
    COLUMNS,
    DRAWN,
    IMAGES,
    NOTHING_DRAWN,
    SETUP,
    Part,
    is_empty,
)
from .setup import Setup

FORMAT, VERSION = "napari-nnseg study", 1
HEADER = "study.json"
#: The name of a study's folder among its images, where nobody chose another.
INSIDE = "nnseg study"
#: Of one JSON file. A list of 100,000 images takes a third of this.
MAX_JSON_BYTES = 100 * 2**20
# In seconds. The lock is only ever held while files are renamed, and dies with its process.
_LOCK_WAIT = 30
# In seconds. A draft that is older than this was left by a process that was killed.
_STALE_DRAFT = 7 * 24 * 3600
_DEFAULTS = {CLASSES: (), SETUP: Setup(), IMAGES: {}, COLUMNS: {}}


class Approval(NamedTuple):
    """What was frozen when an image was approved."""

    #: The name of the labels' file, in the folder of approvals.
    labels: str
    #: The digest of the model that made them, which names its file.
    model: str
    #: The classes that the labels may hold; empty where the method found classes of its own.
    class_ids: list[int]
    unfamiliar: float | None
    uncertainty: float
    assumed_pixel_size: float | None
    #: The training settings, where the model was trained in the study.
    settings: dict[str, Any]
    #: Of napari-nnseg.
    version: str
    #: In ISO 8601.
    time: str


def is_study(path: Path) -> bool:
    return (path / HEADER).is_file()


class StudyFolder:
    """Reads and writes the parts of a study. Any number of processes may have it open."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = FileLock(path / ".lock", timeout=_LOCK_WAIT)
        self._revision = self._read_revision()
        #: Each file that was read or written, and how it was then.
        self._seen: dict[Part, tuple[Path, object]] = {}
        self._open() if is_study(path) else self._create()

    def read(self, part: Part, stem: str = "") -> Any:
        """``stem`` is that of the part's image, if it has one."""
        file = self._file(part, stem)
        self._seen[part] = file, (stamp := _stamp(file))
        if stamp is None:
            return NOTHING_DRAWN if part.kind in DRAWN else _DEFAULTS.get(part)
        if part.kind in DRAWN:
            return read_annotations(file)
        with reading(file, "a file of a study"):
            return self._decoded(part, _json(file))

    def write(self, values: Mapping[Part, Any], stems: Mapping[str, str]) -> None:
        """Call it with the lock held. A disk that is full leaves every file as it was."""
        with self.writing(), scratch_folder(self.path) as scratch:
            moves = []
            for at, (part, value) in enumerate(values.items()):
                file = self._file(part, stems.get(part.image, ""))
                if (content := self._encoded(part, value)) is not None:
                    file.parent.mkdir(exist_ok=True)
                    _write(scratch / str(at), content)
                moves.append((part, file, None if content is None else scratch / str(at)))
            # First, so that other windows look again even if this one is killed part-way.
            (scratch / "revision").write_text(revision := uuid.uuid4().hex, "ascii")
            move(scratch / "revision", self.path / ".revision")
            for _, file, draft in moves:
                remove(file) if draft is None else move(draft, file)
            # Last, so that this window looks again too if a file was held open.
            self._revision = revision
            self._seen |= {part: (file, _stamp(file)) for part, file, _ in moves}

    def changed_elsewhere(self) -> bool:
        return self._read_revision() != self._revision

    def outdated(self) -> set[Part]:
        """The parts that others have written since they were read. Call it with the lock held."""
        if not self.changed_elsewhere():
            return set()
        self._revision = self._read_revision()
        return {part for part, (file, stamp) in self._seen.items() if _stamp(file) != stamp}

    def stems_with(self, kind: str) -> set[str]:
        """Those of the images that have a file of this kind, `composed`."""
        suffix = self._file(Part(kind, "an image"), "stem").suffix
        return {composed(each.stem) for each in (self.path / kind).glob(f"*{suffix}")}

    def model_file(self, digest: str) -> Path:
        return self.path / "models" / f"{plain_name(digest)[:12]}.nnseg"

    def labels_file(self, approval: Approval) -> Path:
        return as_stored(self.path / APPROVED, plain_name(approval.labels))

    def keep_model(self, model: Model) -> None:
        if not (file := self.model_file(model.digest)).exists():
            with self.writing():
                file.parent.mkdir(exist_ok=True)
                model.save(file)

    @contextmanager
    def locked(self) -> Iterator[None]:
        try:
            with self.writing():
                self._lock.acquire()
        except Timeout:
            raise ValueError(f"Another program is holding {self.path}. Close it.") from None
        try:
            yield
        finally:
            self._lock.release()

    @contextmanager
    def writing(self) -> Iterator[None]:
        try:
            yield
        except Timeout:
            raise
        except OSError as error:
            raise ValueError(
                f"Cannot save in the study {self.path}: {error.strerror or error}. What was saved "
                "before is whole. Check that the disk has room, and that you may write there."
            ) from error

    def _open(self) -> None:
        with reading(self.path / HEADER, "a study's header"):
            header = _json(self.path / HEADER)
            if header["format"] != FORMAT:
                raise Refused("it belongs to another program. Choose another folder.")
            if header["version"] > VERSION:
                raise Refused(
                    f"the study has format version {header['version']}, and this napari-nnseg "
                    f"reads up to {VERSION}. Upgrade napari-nnseg."
                )
        for draft in self.path.glob(".nnseg-*.part"):
            with suppress(OSError):
                if time.time() - draft.stat().st_mtime > _STALE_DRAFT:
                    shutil.rmtree(draft)

    def _create(self) -> None:
        with self.writing():
            self.path.mkdir(parents=True, exist_ok=True)
            others = any(not is_hidden(each.name) for each in self.path.iterdir())
        if others and not is_study(self.path):
            raise ValueError(
                f"{self.path} holds other files, and is no study. Name a new folder for the "
                "study, and add the images to that."
            )
        with self.locked(), self.writing():
            if is_study(self.path):  # Another process was quicker.
                return self._open()
            with scratch_folder(self.path) as scratch:
                _write(scratch / HEADER, _dumped({"format": FORMAT, "version": VERSION}))
                move(scratch / HEADER, self.path / HEADER)

    def _read_revision(self) -> str:
        with suppress(OSError):
            return (self.path / ".revision").read_text("ascii", "replace")
        return ""

    def _file(self, part: Part, stem: str) -> Path:
        if not part.image:
            return self.path / f"{part.kind}.json"
        suffix = ".geojson" if part.kind in DRAWN else ".json"
        return as_stored(self.path / part.kind, plain_name(stem) + suffix)

    def _decoded(self, part: Part, content: Any) -> Any:
        if part == CLASSES:
            check_classes(classes := tuple(LabelClass(**each) for each in content))
            return classes
        if part == IMAGES:
            return {name: Entry(**each) for name, each in content.items()}
        if part == SETUP:
            model = load(self.model_file(content["model"])) if content["model"] else None
            return Setup.from_json(content, model)
        return Approval(**content) if part.kind == APPROVED else dict(content)

    def _encoded(self, part: Part, value: Any) -> bytes | None:
        """None where there is to be no file."""
        if part.kind in DRAWN:
            return None if is_empty(value) else format_geojson(value)
        if part == CLASSES:
            return _dumped([each._replace(id=int(each.id))._asdict() for each in value])
        if part == IMAGES:
            return _dumped({name: _given(entry) for name, entry in value.items()})
        if part == SETUP:
            if value.model:
                self.keep_model(value.model)
            return _dumped(value.as_json())
        return _dumped(value) if part == COLUMNS else value and _dumped(value._asdict())


def _given(entry: Entry) -> dict[str, object]:
    defaults = Entry._field_defaults
    return {k: v for k, v in entry._asdict().items() if k not in defaults or v != defaults[k]}


def plain_name(name: str) -> str:
    """A study from elsewhere must not lead outside its folder."""
    if not name or name.startswith(".") or set(name) & set("/\\:"):
        raise ValueError(f"The study is damaged: {name!r} is not the name of a file.")
    return name


def _json(file: Path) -> Any:
    if file.stat().st_size > MAX_JSON_BYTES:
        raise Refused(f"it is larger than {MAX_JSON_BYTES:,} bytes. Check the file.")
    return json.loads(file.read_bytes())


def _dumped(content: object) -> bytes:
    return json.dumps(content, indent=1).encode() + b"\n"


def _write(file: Path, content: bytes) -> None:
    with file.open("wb") as opened:
        opened.write(content)
        opened.flush()
        os.fsync(opened.fileno())  # Or a power cut could leave the new name on an empty file.


def _stamp(file: Path) -> object:
    try:
        found = file.stat()
    except FileNotFoundError:
        return None
    return found.st_mtime_ns, found.st_ctime_ns, found.st_size, found.st_ino
