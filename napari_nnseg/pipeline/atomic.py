"""Writing so that a path holds either what it held before, or the whole of the new content."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path


@contextmanager
def replacing(path: str | PathLike[str]) -> Iterator[Path]:
    """Give a path with the same name to write a file or folder to, and then move it to ``path``."""
    target = Path(path).expanduser().resolve()
    try:
        scratch = Path(tempfile.mkdtemp(prefix=".nnseg-", suffix=".part", dir=target.parent))
    except OSError as error:
        raise ValueError(
            f"Cannot write in {target.parent}: {error.strerror}. Choose another folder."
        ) from error
    try:
        draft = scratch / target.name
        yield draft
        if target.is_dir() and not draft.is_dir():
            raise ValueError(f"{path} is a folder. Give the name of a file.")
        if target.is_dir():  # A folder cannot be renamed onto another.
            target.rename(scratch / f"{target.name}.old")
        draft.replace(target)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
