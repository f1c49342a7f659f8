"""What a batch has finished, kept in a hidden folder among its results."""

import hashlib
import json
import os
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from ...pipeline.atomic import replacing

LEDGER_FOLDER = ".nnseg-batch"
# Past this, reading a file only to recognise it takes too long: sizes and times stand for it.
_DIGEST_BYTES = 2**30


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
                    self.records[path.stem] = record

    def keep(self, stem: str, record: Record) -> None:
        """Save a record, in place of any that has its stem."""
        with replacing(self.home / f"{stem}.json") as draft:
            draft.write_text(json.dumps(asdict(record)), "utf-8")
        self.records[stem] = record

    def standing(self) -> dict[str, Record]:
        """The records whose labels are still there."""
        return {
            stem: record
            for stem, record in self.records.items()
            if (self.folder / next(iter(record.files))).exists()
        }

    def source_of(self, record: Record) -> Path:
        """Where a record's input was."""
        return (self.folder / record.source).resolve()

    def relative(self, source: Path) -> str:
        """An input's path as records hold it."""
        try:
            return Path(os.path.relpath(source, self.folder)).as_posix()
        except ValueError:  # On another drive.
            return str(source)

    def wrote(self, path: Path) -> bool:
        """Whether a file that belongs to no one input is as a batch left it."""
        known = self.home / f"{path.name}.digests"
        return known.exists() and digest(path) in known.read_text("ascii").split()

    def replace(self, path: Path, draft: Path) -> None:
        """Both versions are noted first, so either is known if the run stops between the steps."""
        with replacing(self.home / f"{path.name}.digests") as note:
            note.write_text(" ".join(digest(each) for each in (path, draft) if each.exists()))
        draft.replace(path)


def result_files(folder: Path) -> set[str]:
    """The names of the files that batches wrote in a folder."""
    return {name for record in Ledger(folder).records.values() for name in record.files}


def is_unchanged(source: Path, record: Record) -> bool:
    """Whether an input has the content that its record was made from."""
    return stamp(source) == record.source_stamp or digest(source) == record.source_digest


def size_on_disk(path: Path) -> int:
    """The bytes in a file or folder."""
    return sum(file.stat().st_size for _, file in _files(path))


def stamp(path: Path) -> str:
    """Quick to take. It changes whenever the content does, and sometimes when it does not."""
    found = [(name, file.stat()) for name, file in _files(path)]
    return digest_of(
        [(name, s.st_size, s.st_mtime_ns, s.st_ctime_ns, s.st_ino) for name, s in found]
    )


def digest(path: Path) -> str:
    """Of the content of a file or folder."""
    files = _files(path)
    if size_on_disk(path) > _DIGEST_BYTES:
        return digest_of([(name, f.stat().st_size, f.stat().st_mtime_ns) for name, f in files])
    parts = []
    for name, file in files:
        with file.open("rb") as opened:
            parts.append((name, hashlib.file_digest(opened, "sha256").hexdigest()))
    return digest_of(parts) if path.is_dir() else parts[0][1]


def digest_of(value: object) -> str:
    """The SHA-256 of a value as JSON."""
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()


def _files(path: Path) -> list[tuple[str, Path]]:
    if not path.is_dir():
        return [("", path)]
    # Finder and Explorer leave files of their own in any folder that is looked at.
    inside = (each for each in path.rglob("*") if each.name not in (".DS_Store", "Thumbs.db"))
    return sorted((each.relative_to(path).as_posix(), each) for each in inside if each.is_file())
