"""Writing so that a path holds either what it held before, or the whole of the new content."""

import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """A hidden folder that is gone afterwards, wherever a Ctrl-C falls."""
    scratch = parent / f".nnseg-{uuid.uuid4().hex[:12]}.part"
    try:
        try:
            scratch.mkdir()
        except OSError as error:
            raise ValueError(
                f"Cannot write in {parent}: {error.strerror}. Choose another folder."
            ) from error
        yield scratch
        shutil.rmtree(scratch, ignore_errors=True)
    except BaseException as error:
        shutil.rmtree(scratch, ignore_errors=True)
        # Interrupted at the wrong moment, rmtree raises an error of its own in place of Ctrl-C.
        if isinstance(error.__context__, KeyboardInterrupt):
            raise error.__context__ from None
        raise


@contextmanager
def replacing(path: str | PathLike[str]) -> Iterator[Path]:
    """Give a path with the same name to write a file or folder to, and then move it to ``path``."""
    target = Path(path).expanduser().resolve()
    with scratch_folder(target.parent) as scratch:
        draft = scratch / target.name
        yield draft
        if target.is_dir() and not draft.is_dir():
            raise ValueError(f"{path} is a folder. Give the name of a file.")
        old = scratch / f"{target.name}.old"
        try:
            if target.is_dir():  # A folder cannot be renamed onto another.
                target.rename(old)
            draft.replace(target)
        finally:
            if old.exists() and not target.exists():
                old.rename(target)
