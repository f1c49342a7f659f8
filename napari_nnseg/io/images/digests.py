"""Recognising files by their content."""

import hashlib
import json
from collections.abc import Callable
from pathlib import Path

from ..file_names import is_stray

#: Past this, reading all of a file or folder only to recognise it takes too long.
WHOLE_DIGEST_BYTES = 2**30
# What is read of a larger one: this many pieces of this size, spread evenly.
_PIECES, _PIECE_BYTES = 256, 2**16


def files_in(path: Path, skip: Callable[[str], bool] = is_stray) -> list[tuple[str, Path]]:
    """Each file below a folder, by its path from there; or a file itself, with no name."""
    if not path.is_dir():
        return [("", path)]
    inside = (each for each in path.rglob("*") if not skip(each.name))
    return sorted((each.relative_to(path).as_posix(), each) for each in inside if each.is_file())


def size_on_disk(path: Path) -> int:
    """The bytes in a file or folder."""
    return sum(file.stat().st_size for _, file in files_in(path))


def stamp(path: Path) -> str:
    """Quick to take. It changes whenever the content does, and sometimes when it does not."""
    found = [(name, file.stat()) for name, file in files_in(path)]
    return digest_of(
        [(name, s.st_size, s.st_mtime_ns, s.st_ctime_ns, s.st_ino) for name, s in found]
    )


def digest(path: Path, dated: bool = True, skip: Callable[[str], bool] = is_stray) -> str:
    """Recognise a file or folder, under any name.

    Parameters
    ----------
    path : Path
    dated : bool
        Past `WHOLE_DIGEST_BYTES`, go by sizes and dates, which no edit escapes but which a copy
        may change. Otherwise go by sizes and a sample of the content, which a copy keeps.
    skip : callable
        Whether a folder's file of this name is no part of it.

    Returns
    -------
    str
        For a file that is not that large, its SHA-256.
    """
    files = [(name, file, file.stat()) for name, file in files_in(path, skip)]
    if sum(status.st_size for _, _, status in files) <= WHOLE_DIGEST_BYTES:
        parts = [(name, _whole(file)) for name, file, _ in files]
        return digest_of(parts) if path.is_dir() else parts[0][1]
    if dated:
        return digest_of([(name, s.st_size, s.st_mtime_ns) for name, _, s in files])
    chosen = files[:: -(-len(files) // _PIECES)]
    samples = [_sampled(file, s.st_size, _PIECES // len(chosen)) for _, file, s in chosen]
    return digest_of([[(name, s.st_size) for name, _, s in files], samples])


def _whole(file: Path) -> str:
    with file.open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").hexdigest()


def _sampled(file: Path, size: int, count: int) -> str:
    found = hashlib.sha256()
    with file.open("rb") as opened:
        for piece in range(count + 1):
            opened.seek(max(size - _PIECE_BYTES, 0) * piece // count)
            found.update(opened.read(_PIECE_BYTES))
    return found.hexdigest()


def digest_of(value: object) -> str:
    """The SHA-256 of a value as JSON."""
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()
