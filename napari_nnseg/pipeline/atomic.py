"""Writing so that a path holds either what it held before, or the whole of the new content."""

import errno
import shutil
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

# In seconds. Windows neither renames nor deletes an open file, and a virus scanner, a sync client
# or another of our windows opens each new one for a moment.
_PAUSES = (0.01, 0.03, 0.1, 0.3, 0.6, 1.0)
# Unless long paths are switched on, Windows makes no folder whose path has this many characters.
_LONG_PATH = 248


def move(source: Path, target: Path, name: Path | None = None) -> None:
    """Rename, in place of any file at ``target``. A refusal blames ``name``, or else ``target``."""
    _once_closed(lambda: source.replace(target), name or target)


def remove(file: Path) -> None:
    """Delete a file, if it is there."""
    _once_closed(lambda: file.unlink(missing_ok=True), file)


def _once_closed(change: Callable[[], object], path: Path) -> None:
    for pause in (*_PAUSES, None):
        try:
            change()
            return
        except PermissionError as error:
            if pause is None:
                raise ValueError(
                    f"Cannot change {path}: it is open in another program, such as Excel, or is "
                    "read-only. Close it there, and try again."
                ) from error
            time.sleep(pause)


def check_writable(folder: Path) -> None:
    """By trying, since on Windows ``os.access`` says yes to every folder."""
    with scratch_folder(folder):
        pass


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """A hidden folder that is gone afterwards, wherever a Ctrl-C falls."""
    scratch = parent / f".nnseg-{uuid.uuid4().hex[:12]}.part"
    try:
        try:
            scratch.mkdir()
        except OSError as error:
            _refuse_if_too_long(error, scratch)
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
        if isinstance(error, OSError):
            _refuse_if_too_long(error, scratch)
        raise


def _refuse_if_too_long(error: OSError, scratch: Path) -> None:
    """Windows says only that there is no such file."""
    path = max(str(error.filename), str(error.filename2), key=len)
    long = path.startswith(str(scratch)) and len(path) >= _LONG_PATH
    if long and error.errno in (errno.ENOENT, errno.ENAMETOOLONG):
        raise ValueError(
            f"Cannot write {path}: at {len(path)} characters, the path is too long for this "
            "system. Use shorter names, or a folder nearer the top of the drive."
        ) from error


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
                move(target, old, target)
            move(draft, target)
        finally:
            if old.exists() and not target.exists():
                move(old, target)
