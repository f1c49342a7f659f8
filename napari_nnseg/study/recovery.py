"""Work that belongs to no study, kept in the user's own data folder so that it is never lost."""

import hashlib
import json
import shutil
import time
import uuid
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from threading import Thread
from typing import NamedTuple

import numpy as np
from psygnal import Signal

from ..data.annotations import Annotations
from ..data.image import Image
from ..io.annotations.files import read_annotations, write_annotations
from ..pipeline.atomic import replacing
from ..pipeline.errors import message_for
from ..pipeline.live.runner import Dispatch
from ..pipeline.user_data import data_folder
from .document import Document
from .parts import CLASSES, CORRECTIONS, MARKS, SETUP, Part, is_empty, shape_key
from .setup import Setup

#: For each image, the work of this many sittings is kept, and that of the largest.
KEPT_SITTINGS = 10
# An image is known by a square of this side, which is quick to read even from a slide.
_SAMPLE_SIDE = 512
_KINDS = MARKS, CORRECTIONS


def recovery_folder() -> Path:
    return data_folder() / "unsaved"


def fingerprint(image: Image) -> str:
    """The same for the same pixels, whatever their name, and in napari as in a notebook."""
    shape, planes = image.plane_shape(), list(image.planes())
    rows, columns = (
        slice(max(size - _SAMPLE_SIDE, 0) // 2, min((size + _SAMPLE_SIDE) // 2, size))
        for size in shape
    )
    digest = hashlib.sha256(repr((shape, len(planes), image.dtype.name)).encode())
    digest.update(
        image.read(planes[len(planes) // 2], (rows, columns)).astype(image.dtype).tobytes()
    )
    return digest.hexdigest()[:32]


class Sitting(NamedTuple):
    """What was drawn on one image while one window or widget was open."""

    marks: Annotations
    corrections: Annotations
    setup: Setup | None
    #: Seconds since the epoch.
    saved_at: float

    def __str__(self) -> str:
        count = len(self.marks.shapes)
        drawn = f"{count} mark{'s' * (count != 1)}" if count else "brush strokes"
        found = [drawn] * (not is_empty(self.marks)) + ["corrections"] * bool(
            self.corrections.shapes
        )
        when = time.strftime("%d %b, %H:%M", time.localtime(self.saved_at))
        return f"This image had {' and '.join(found)} on {when}."


class Autosave:
    """Saves each edit of a document that has no folder. It never touches an earlier sitting's."""

    #: It is now known whether an image has an `offer`.
    recognised = Signal()

    def __init__(self, document: Document) -> None:
        self.document = document
        #: Why the last edit could not be saved, or nothing.
        self.problem = ""
        #: The edits of each image that is still being recognised.
        self._unsaved: dict[str, set[Part]] = {}
        self._folders: dict[str, Path] = {}
        self._offers: dict[str, Sitting | None] = {}
        #: The folders of each image's earlier sittings, from the one on offer round to the newer.
        self._earlier: dict[str, list[Path]] = {}
        self._rules = _rules(document.setup)
        document.changed.connect(self._save)

    def watch(self, name: str, dispatch: Dispatch, unsaved: bool = False) -> None:
        """Start to save an image's edits, and the marks that it has now if those are ``unsaved``.

        An image that is not in memory is read in the background, and ``dispatch`` leads back.
        """
        with suppress(ValueError):  # Whatever is wrong with the image, labelling says.
            image = self.document.image(name)
            self._unsaved[name] = {Part(MARKS, name)} if unsaved else set()
            self._folders.pop(name, None)  # The name may have been another image's.
            self._offers.pop(name, None)
            if isinstance(image.levels[0], np.ndarray):
                self._recognise(name, image, lambda finish: finish())
            else:
                Thread(target=self._recognise, args=(name, image, dispatch), daemon=True).start()

    def _recognise(self, name: str, image: Image, dispatch: Dispatch) -> None:
        with suppress(ValueError, OSError):
            folder = recovery_folder() / fingerprint(image)
            dispatch(partial(self._start, name, folder, *_first_readable(_sittings(folder))))

    def _start(self, name: str, folder: Path, offer: Sitting | None, earlier: list[Path]) -> None:
        self._folders[name] = folder / uuid.uuid4().hex
        self._offers[name], self._earlier[name] = offer, earlier
        self._save(self._unsaved.pop(name, set()))
        self.recognised.emit()

    def offer(self, name: str) -> Sitting | None:
        """Earlier work on an image, at first the latest; unless that is what it has now."""
        if (sitting := self._offers.get(name)) is None:
            return None
        now = self.document.marks(name), self.document.corrections(name)
        alike = not sitting.setup or _rules(sitting.setup) == _rules(self.document.setup)
        return None if alike and all(map(_same, sitting[:2], now)) else sitting

    def has_more(self, name: str) -> bool:
        """There is work of another sitting than the one on offer."""
        return len(self._earlier.get(name, ())) > 1

    def offer_older(self, name: str) -> None:
        """Offer the sitting before this one, and after the oldest the latest again."""
        for _ in self._earlier.get(name, ()):
            folders = self._earlier[name]
            self._offers[name], self._earlier[name] = _first_readable(folders[1:] + folders[:1])
            if self.offer(name):
                return

    def restore(self, name: str) -> None:
        """Take the offer, as one step that can be undone."""
        if sitting := self.offer(name):
            document = self.document
            with document.one_step():
                document.mark(name, sitting.marks)
                document.correct(name, None)
                document.correct(name, sitting.corrections)
            if sitting.setup:
                document.configure(sitting.setup.method, **sitting.setup.values())
                document.use_kinds(sitting.setup.current_kinds())
            self.decline(name)

    def decline(self, name: str) -> None:
        self._offers[name] = None

    def _save(self, parts: set[Part]) -> None:
        document, shared = self.document, bool(parts & {CLASSES, SETUP})
        # Trying another method on marks from a file is no work to keep; sorting objects is.
        tuned, self._rules = self._rules != _rules(document.setup), _rules(document.setup)
        for name, waiting in self._unsaved.items():
            waiting |= {part for part in parts if part.image == name}
        edited = {part.image for part in parts if part.kind in _KINDS}
        for name in self._folders.keys() & set(document.images):
            folder = self._folders[name]
            if not (name in edited or tuned or (shared and folder.exists())):
                continue
            drawn = {MARKS: document.marks(name), CORRECTIONS: document.corrections(name)}
            if all(map(is_empty, drawn.values())):  # Closing every layer must not erase the work.
                continue
            try:
                folder.mkdir(parents=True, exist_ok=True)
                for kind, annotations in drawn.items():
                    file = folder / f"{kind}.geojson"
                    edited_now = Part(kind, name) in parts or CLASSES in parts
                    wiped = kind == MARKS and is_empty(annotations)
                    if (edited_now and not wiped) or not file.exists():
                        write_annotations(file, annotations)
                with replacing(folder / "setup.json") as draft:
                    draft.write_text(json.dumps(replace(document.setup, model=None).as_json()))
                _thin_out(folder.parent)
                self.problem = ""
            except (ValueError, OSError) as error:
                self.problem = f"The marks are not being kept safe. {message_for(error)}"


def _sittings(folder: Path) -> list[Path]:
    """The newest first."""
    files = sorted(folder.glob(f"*/{MARKS}.geojson"), key=lambda f: -f.parent.stat().st_mtime_ns)
    return [file.parent for file in files]


def _thin_out(folder: Path) -> None:
    """Ten quick looks at an image must not push out a day's work on it."""
    if len(sittings := _sittings(folder)) > KEPT_SITTINGS:
        largest = max(sittings, key=lambda each: sum(f.stat().st_size for f in each.iterdir()))
        for older in set(sittings[KEPT_SITTINGS:]) - {largest}:
            shutil.rmtree(older, ignore_errors=True)


def _first_readable(folders: list[Path]) -> tuple[Sitting | None, list[Path]]:
    """That sitting, and the folders from its own on."""
    for at, folder in enumerate(folders):
        if sitting := _read(folder):
            return sitting, folders[at:]
    return None, []


def _rules(setup: Setup) -> object:
    """What a user works out by trial, beside the marks."""
    return setup.settings, setup.kinds


def _read(folder: Path) -> Sitting | None:
    setup, corrections = None, Annotations()
    with suppress(ValueError, OSError, KeyError):
        setup = Setup.from_json(json.loads((folder / "setup.json").read_bytes()))
    with suppress(ValueError):
        corrections = read_annotations(folder / f"{CORRECTIONS}.geojson")
    with suppress(ValueError, OSError):
        marks = read_annotations(folder / f"{MARKS}.geojson")
        return Sitting(marks, corrections, setup, folder.stat().st_mtime)
    return None


def _same(first: Annotations, second: Annotations) -> bool:
    keys = [list(map(shape_key, each.shapes)) for each in (first, second)]
    return keys[0] == keys[1] and first.painted is None and second.painted is None
