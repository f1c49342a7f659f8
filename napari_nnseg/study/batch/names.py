"""Which files a batch takes, and what their results are called."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import count
from os import PathLike
from pathlib import Path
from typing import TypeGuard

from ...io.annotations.files import SHAPE_SUFFIXES
from ...io.images.opening import (
    IMAGE_SUFFIXES,
    PICTURE_SUFFIXES,
    VENDOR_SUFFIXES,
    image_files,
    is_zarr,
    stored_series,
)
from ...io.images.series import RECORD_KEY
from .ledger import Ledger, digest_of, is_unchanged, result_files

# Leaves room for the rest of a name within the 255 bytes of most file systems.
_STEM_BYTES = 180

Paths = str | PathLike[str] | Iterable[str | PathLike[str]]


def stem_of(path: Path) -> str:
    """A file's name without its suffix, or its ".ome"."""
    return re.sub(r"\.ome$", "", path.stem, flags=re.IGNORECASE)


def is_folder(path: object) -> TypeGuard[Path]:
    """Whether it is the path of a folder that is not itself an image."""
    return isinstance(path, Path) and path.is_dir() and not is_zarr(path)


def input_files(paths: Paths) -> list[Path]:
    """As `image_files`, without a batch's results, or any other of ours that a folder holds."""
    given = [
        Path(each).expanduser()
        for each in ([paths] if isinstance(paths, str | PathLike) else paths)
    ]
    named, written = set(given), cache(result_files)
    return [
        each
        for each in image_files(given)
        if each.name not in written(each.absolute().parent)
        and (each in named or not _is_result(each))
    ]


def _is_result(file: Path) -> bool:
    import PIL.Image

    try:
        if file.suffix.lower() in PICTURE_SUFFIXES:
            with PIL.Image.open(file) as picture:  # The header alone.
                return RECORD_KEY in picture.info
        return file.suffix.lower() not in VENDOR_SUFFIXES and stored_series(file)[0].is_our_result
    except Exception:  # Whatever is wrong with it is reported when its turn comes.
        return False


def annotations_for(image: Path, folder: Path) -> Path:
    """The file in ``folder`` that is named like the image."""
    stems = dict.fromkeys((image.name, image.stem, stem_of(image)))
    suffixes = (*SHAPE_SUFFIXES, *IMAGE_SUFFIXES, ".ome.tif", ".ome.tiff", ".ome.zarr")
    named = [
        folder / f"{stem}{case(s)}" for s in suffixes for stem in stems for case in (str, str.upper)
    ]
    found = (path for path in named if path.exists() and not path.samefile(image))
    if (path := next(found, None)) is None:
        raise ValueError(
            f"{folder} has nothing for {image.name}. Save it there as {stem_of(image)}.geojson."
        )
    return path


def result_stems(
    sources: Sequence[Path], ledger: Ledger, names: Callable[[str], Iterable[str]]
) -> dict[Path, str]:
    """How each input's results start: as on earlier runs, and unlike any other input's."""
    earlier = {ledger.source_of(record): stem for stem, record in ledger.records.items()}
    lost: dict[str, list[str]] = {}
    for source, stem in earlier.items():
        if not source.exists():
            lost.setdefault(source.name, []).append(stem)
    stems = {}
    for source in sources:
        if source.resolve() in earlier:
            stems[source] = earlier[source.resolve()]
        elif source.exists():
            # An input that has moved keeps its results; it would otherwise be counted twice.
            for stem in lost.get(source.resolve().name, []):
                if is_unchanged(source, ledger.records[stem]):
                    stems[source] = stem
                    lost[source.resolve().name].remove(stem)
                    break

    new = [source for source in sources if source not in stems]
    inputs = {_folded(each.name) for each in sources if each.resolve().parent == ledger.folder}
    taken = set(map(_folded, ledger.records))
    wishes = Counter(_folded(stem) for source in new for stem in set(_telling_stems(source)))
    for source in new:
        stems[source] = next(
            stem
            for stem in _stems(source, wishes)
            if _folded(stem) not in taken and inputs.isdisjoint(map(_folded, names(stem)))
        )
        taken.add(_folded(stems[source]))
    return stems


def _telling_stems(source: Path) -> list[str]:
    stem, kind, folder = stem_of(source), source.suffix[1:], source.absolute().parent
    near = f"{folder.name}_{stem}"
    stems = stem, near, f"{stem}_{kind}", f"{folder.parent.name}_{near}", f"{near}_{kind}"
    return [each.encode(errors="replace")[:_STEM_BYTES].decode(errors="ignore") for each in stems]


def _stems(source: Path, wishes: Counter[str]) -> Iterator[str]:
    telling = _telling_stems(source)
    yield from (stem for stem in telling if wishes[_folded(stem)] == 1)
    yield from (f"{telling[0]}_{digest_of([source.absolute(), n])[:6]}" for n in count())


def _folded(name: str) -> str:
    """Windows and macOS take names that differ only in case for the same file."""
    return unicodedata.normalize("NFC", name).casefold()
