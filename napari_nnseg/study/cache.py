"""What a study has computed. Each file is named for all that it depends on, so none is stale.

A file can go at any moment, since a thread or window with other marks deletes it.
"""

import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from ..io.images.digests import digest_of
from ..pipeline.atomic import move, remove, scratch_folder
from .folder import StudyFolder, plain_name


class Cached(NamedTuple):
    """One file of the cache, which may not have been made yet."""

    folder: StudyFolder
    #: The stem of its image, or "" for what belongs to the whole study.
    owner: str
    #: Such as "labels.tif". Making a file deletes the older ones of its owner and kind.
    kind: str
    depends_on: object

    @property
    def key(self) -> str:
        return digest_of(self.depends_on)[:16]

    @property
    def path(self) -> Path:
        return (
            self.folder.path
            / ".cache"
            / (self.owner and plain_name(self.owner))
            / f"{self.key}.{self.kind}"
        )

    def file(self, make: Callable[[Path], object]) -> Path:
        """``make`` is called with the path to write to, if there is no such file."""
        if not (path := self.path).exists():
            with self.folder.writing():
                path.parent.mkdir(parents=True, exist_ok=True)
                with scratch_folder(path.parent) as scratch:
                    make(draft := scratch / path.name)
                    if not path.exists():  # Another thread may be reading its own by now.
                        move(draft, path)
            for older in set(path.parent.glob(f"*.{self.kind}")) - {path}:
                with suppress(OSError):  # Windows keeps a file that another window has open.
                    older.unlink()
        return path

    def value(self, make: Callable[[], object]) -> Any:
        """As `file`, for what JSON can hold."""
        if (known := self.known()) is not None:
            return known
        remove(self.path)
        text = json.dumps(make())
        self.file(lambda path: path.write_text(text, "ascii"))
        return json.loads(text)

    def known(self) -> Any:
        """The value, or None if it is still to be computed."""
        with suppress(OSError, ValueError):
            return json.loads(self.path.read_bytes())
        return None
