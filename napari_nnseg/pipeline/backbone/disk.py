"""Features that are kept from one day to the next, within a size."""

import math
import os
import threading
import uuid
from contextlib import suppress
from pathlib import Path

import numpy as np
import platformdirs

from ...core.blocks import Array

FOLDER_VARIABLE, SIZE_VARIABLE = "NNSEG_FEATURE_CACHE", "NNSEG_FEATURE_CACHE_GB"
DEFAULT_GB = 2.0
# The folder is measured again once this share of its size has been written, and has room for it.
_SLACK = 0.1
# Only files that are named so are ever deleted, whatever else the folder holds.
_SUFFIX = ".nnseg-features"


class DiskCache:
    """A file for each key; the least recently used go first. Processes may share a folder.

    It only saves time, so a file that cannot be read or written is as one that was never kept.
    """

    def __init__(self, folder: Path, max_bytes: float) -> None:
        self.folder, self.max_bytes = folder, max_bytes
        self._room = 0.0
        self._lock = threading.Lock()

    def get(self, key: str) -> Array | None:
        """None if it is not kept."""
        if self.max_bytes:
            path = self.folder / f"{key}{_SUFFIX}"
            with suppress(OSError, ValueError), path.open("rb") as file:
                values = np.lib.format.read_array(file, allow_pickle=False)
                os.utime(path)
                return values
        return None

    def put(self, key: str, values: Array) -> None:
        """Keep it, unless it would take much of the whole size."""
        if values.nbytes > _SLACK * self.max_bytes:
            return
        draft = self.folder / f"{uuid.uuid4().hex}.part{_SUFFIX}"
        with suppress(OSError), self._lock:
            self.folder.mkdir(0o700, parents=True, exist_ok=True)
            if self._room < values.nbytes:
                self._make_room()
            try:
                with draft.open("wb") as file:
                    np.lib.format.write_array(file, values, allow_pickle=False)
                    self._room -= file.tell()
                draft.replace(self.folder / f"{key}{_SUFFIX}")
            finally:
                draft.unlink(missing_ok=True)

    def _make_room(self) -> None:
        self._room, total, found = _SLACK * self.max_bytes, 0, []
        for path in self.folder.glob(f"*{_SUFFIX}"):
            with suppress(FileNotFoundError):
                status = path.stat()
                found.append((status.st_mtime_ns, status.st_size, path))
        for _, size, path in sorted(found, reverse=True):
            total += size
            if total > self.max_bytes - self._room:
                with suppress(OSError):  # Windows keeps a file that another process is reading.
                    path.unlink()


_caches: dict[tuple[Path, float], DiskCache] = {}


def users_cache() -> DiskCache:
    """In the user's cache folder, or where the environment says."""
    usual = platformdirs.user_cache_path("napari-nnseg", appauthor=False) / "features"
    folder = Path(os.environ.get(FOLDER_VARIABLE) or usual).expanduser()
    given, size = os.environ.get(SIZE_VARIABLE) or DEFAULT_GB, math.nan
    with suppress(ValueError):
        size = float(given) * 1e9
    if not 0 <= size < math.inf:
        raise ValueError(f"{SIZE_VARIABLE} must be a number of gigabytes from 0; got {given!r}.")
    return _caches.setdefault((folder, size), DiskCache(folder, size))
