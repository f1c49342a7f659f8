"""What a batch has finished, kept in a hidden folder among its results."""

import json
import os
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from ...io.file_names import composed
from ...io.images.digests import digest
from ...io.images.finding import ImageFiles
from ...io.images.formats import located
from ...pipeline.atomic import move, remove, replacing

LEDGER_FOLDER = ".nnseg-batch"


@dataclass(frozen=True)
class Record:
    """The results of one input."""

    #: Relative to the results' folder, so that a study can move as a whole.
    source: str
    source_stamp: str
    source_digest: str
    #: Digests of what all inputs share (the model first), and of all that this one's labels and
    #: rows depend on.
    study: str
    recipe: str
    #: By name, each file's digest and the settings that only it depends on. The labels come first.
    files: dict[str, tuple[str, str]]
    rows: list[dict[str, Any]]
    #: The input's name, and a digest that its copies share. Version 0.1 recorded neither.
    name: str = ""
    source_content: str = ""
    #: A digest of the corrections that lie over its labels, if any do.
    corrections: str = ""
    #: The user has changed the labels' file, and the rows are measured from that.
    edited: bool = False


class Ledger:
    """The records of one folder of results."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.home = folder, folder / LEDGER_FOLDER
        #: By the start of the results' names.
        self.records: dict[str, Record] = {}
        for path in self.home.glob("*.json"):
            # Results without a sound record are like the user's files: never replaced unasked.
            with suppress(ValueError, TypeError):
                record = Record(**json.loads(path.read_bytes()))
                if record.files and all(Path(name).name == name for name in record.files):
                    self.records[path.stem] = _spelled_like(path.stem, record)

    def keep(self, stem: str, record: Record) -> None:
        """Save a record, in place of any that has its stem."""
        with replacing(self.home / f"{stem}.json") as draft:
            draft.write_text(json.dumps(asdict(record)), "utf-8")
        self.records[stem] = record

    def forget(self, stem: str) -> None:
        """Drop a record. Its files stay, and are the user's from now on."""
        remove(self.home / f"{stem}.json")
        del self.records[stem]

    def standing(self) -> dict[str, Record]:
        """The records whose labels are still there."""
        return {
            stem: record
            for stem, record in self.records.items()
            if (self.folder / next(iter(record.files))).exists()
        }

    def source_of(self, record: Record) -> Path:
        """Where a record's input was."""
        return located(self.folder / record.source)

    def relative(self, source: Path) -> str:
        """An input's path as records hold it."""
        try:
            return Path(os.path.relpath(located(source), self.folder)).as_posix()
        except ValueError:  # On another drive.
            return located(source).as_posix()

    def wrote(self, path: Path) -> bool:
        """Whether a file that belongs to no one input is as a batch left it."""
        known = self.home / f"{path.name}.digests"
        return known.exists() and digest(path) in known.read_text("ascii").split()

    def replace(self, path: Path, draft: Path) -> None:
        """Both versions are noted first, so either is known if the run stops between the steps."""
        with replacing(self.home / f"{path.name}.digests") as note:
            note.write_text(" ".join(digest(each) for each in (path, draft) if each.exists()))
        move(draft, path)


def _spelled_like(stem: str, record: Record) -> Record:
    """A copy to or from macOS may have respelled the accents of all the files' names."""
    start, files = composed(stem), {}
    for name, about in record.files.items():
        own = composed(name).startswith(start)
        files[stem + composed(name).removeprefix(start) if own else name] = about
    return replace(record, files=files)


def result_files(folder: Path) -> set[str]:
    """The names of the files that batches wrote in a folder."""
    return {name for record in Ledger(folder).records.values() for name in record.files}


def has_digest(path: Path, known: str) -> bool:
    """Version 0.1 took a folder's other stray files for part of it."""
    if digest(path) == known:
        return True
    return path.is_dir() and digest(path, skip={".DS_Store", "Thumbs.db"}.__contains__) == known


def is_unchanged(image: ImageFiles, record: Record) -> bool:
    """Whether an input has the content that a record was made from."""
    if image.stamp() == record.source_stamp or image.digest(dated=True) == record.source_digest:
        return True
    # Such a record knows only one file of an OME set, and was misread if the set has a companion.
    knows_one = not record.source_content and image.files[-1].suffix.lower() != ".ome"
    read_otherwise = len(image.files) > 1 or image.path.is_dir()
    return knows_one and read_otherwise and has_digest(image.path, record.source_digest)
