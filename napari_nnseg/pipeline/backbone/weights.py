"""Finding, fetching and checking pretrained weights. Nothing else in the package goes online."""

import hashlib
import io
import os
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from ...core.features.tokens import DINOV2_SMALL
from ...core.nn.transformer import VisionTransformer
from ..user_data import data_folder

#: Names a folder that holds the file. The hub is then never asked.
FOLDER_VARIABLE = "NNSEG_WEIGHTS"
_FILE = "model.safetensors"
#: Told what is being downloaded, and the share that has come. It cancels by raising.
Watcher = Callable[[str, float], None]


class Source(NamedTuple):
    """Where some weights are published."""

    title: str
    repository: str
    revision: str
    size: int
    licence: str

    @property
    def address(self) -> str:
        return f"https://huggingface.co/{self.repository}/resolve/{self.revision}/{_FILE}"

    @property
    def described(self) -> str:
        return f"{self.title} ({self.size / 1e6:.0f} MB)"


#: By the SHA-256 of the file.
SOURCES = {
    DINOV2_SMALL: Source(
        "DINOv2-small",
        "facebook/dinov2-small",
        "ed25f3a31f01632728cabb09d1542f84ab7b0056",
        88_249_960,
        "Apache-2.0",
    )
}

_networks: dict[str, VisionTransformer] = {}
_loading = threading.Lock()


def network(digest: str, watcher: Watcher | None = None) -> VisionTransformer:
    """The network whose file has this SHA-256. It is read once, and downloaded if need be."""
    while not _loading.acquire(timeout=0.1):
        if watcher:
            watcher("Fetching pretrained weights", 0)
    try:
        if digest not in _networks:
            adopt(digest, content(digest, watcher))
        return _networks[digest]
    finally:
        _loading.release()


def adopt(digest: str, checked: bytes) -> None:
    """Use what `content` gave, here or on another machine."""
    from safetensors.numpy import load

    if digest not in _networks:
        _networks[digest] = VisionTransformer.from_tensors(load(checked))


def at_hand(digest: str = DINOV2_SMALL) -> bool:
    """Whether the weights can be had with no download."""
    return digest in _networks or _local(_source(digest)) is not None


def content(digest: str, watcher: Watcher | None = None) -> bytes:
    """The file's bytes, checked.

    Parameters
    ----------
    digest : str
        Its SHA-256.
    watcher : callable, optional
        Follows a download. By default it is announced on standard error.

    Raises
    ------
    ValueError
        If the file cannot be had, or is another.
    """
    source = _source(digest)
    path = _local(source) or _downloaded(source, watcher)
    if path.stat().st_size == source.size:
        found = path.read_bytes()
        if hashlib.sha256(found).hexdigest() == digest:
            return found
    raise ValueError(
        f"{path.resolve()} is damaged, or is not {source.title}: its SHA-256 should be {digest}. "
        f"Delete it, or replace it with {source.address}"
    )


def _source(digest: str) -> Source:
    if digest not in SOURCES:
        raise ValueError(
            f"The model needs pretrained weights that this napari-nnseg does not know (SHA-256 "
            f"{digest[:64]}). Upgrade napari-nnseg."
        )
    return SOURCES[digest]


def _folder(source: Source) -> Path:
    """For a file that is brought by hand."""
    if named := os.environ.get(FOLDER_VARIABLE):
        return Path(named).expanduser()
    return data_folder() / source.title.lower()


def _local(source: Source) -> Path | None:
    if (path := _folder(source) / _FILE).is_file():
        return path
    if os.environ.get(FOLDER_VARIABLE):
        return None
    from huggingface_hub import try_to_load_from_cache

    cached = try_to_load_from_cache(source.repository, _FILE, revision=source.revision)
    return Path(cached) if isinstance(cached, str) else None


def _downloaded(source: Source, watcher: Watcher | None) -> Path:
    by_hand = (
        f"On any machine, download {source.address} and put it in {_folder(source)} as {_FILE}"
    )
    if os.environ.get(FOLDER_VARIABLE):
        raise ValueError(f"The folder that {FOLDER_VARIABLE} names has no {_FILE}. {by_hand}.")
    from huggingface_hub import hf_hub_download

    notice, bar = f"Downloading {source.described}", None
    if watcher:
        watcher(notice, 0)
        bar = _watched_bar(lambda done: watcher(notice, done / source.size))
    else:
        print(
            f"nnseg: {notice} from huggingface.co, once. Licence: {source.licence}.",
            file=sys.stderr,
        )
    try:
        # The weights are public, so the user's token stays at home.
        path = hf_hub_download(
            source.repository, _FILE, revision=source.revision, token=False, tqdm_class=bar
        )
    except Exception as error:  # The hub's client lets those of its transports through.
        raise ValueError(
            f"Cannot download {source.described}: {type(error).__name__}. {by_hand}, or in a "
            f"folder that the environment variable {FOLDER_VARIABLE} names. The method adaptive "
            "needs no download."
        ) from error
    return Path(path)


def _watched_bar(report: Callable[[float], None]) -> Any:
    """A progress bar's class that draws nothing, and reports the bytes that have come."""
    from tqdm import tqdm

    class Bar(tqdm):
        def __init__(self, *_: Any, initial: int = 0, total: int | None = None, **__: Any) -> None:
            super().__init__(initial=initial, total=total, file=io.StringIO(), disable=False)

        def update(self, n: float | None = 1) -> None:
            super().update(n)
            report(self.n)

    return Bar
