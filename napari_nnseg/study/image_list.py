"""How a study refers to its images: by relative path and digest, under names that last."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import count
from pathlib import Path
from typing import NamedTuple

from ..data.image import Image, as_image
from ..io.file_names import as_stored, composed, folded, portable
from ..io.images.digests import digest_of, files_in
from ..io.images.finding import ImageFiles, image_at

# Leaves about 100 of the 260 characters of a Windows path for the study's folder.
_STEM_BYTES = 64


class Entry(NamedTuple):
    """One image of a study."""

    #: Relative to the study's folder, with forward slashes.
    path: str
    digest: str
    #: How the names of its files in the study begin.
    stem: str
    #: The file's size and time when the digest was taken. While they hold, it is not read again.
    seen: str
    #: Its further files, if it is saved in several.
    others: Sequence[str] = ()
    #: These replace what the file declares.
    axes: str | None = None
    series: int | None = None
    spacing: Mapping[str, float] | None = None
    file_pattern: str | None = None
    #: Taken out of the study. Its marks are kept, in case it is added again.
    removed: bool = False

    def file(self, folder: Path) -> Path:
        return _at(folder, self.path)

    def paths(self, folder: Path) -> list[Path]:
        return [_at(folder, each) for each in (self.path, *self.others)]

    @property
    def key(self) -> str:
        """Changes when the pixels do, or the way in which they are read."""
        return digest_of([self.digest, self.axes, self.series, self.spacing, self.file_pattern])

    def problem(self, folder: Path) -> str:
        """Why the image cannot be used: "missing", "changed", or nothing."""
        files = self.paths(folder)
        if not all(each.exists() for each in files):
            return "missing"
        if (seen := _sighting(files)) == self.seen:
            return ""
        return (
            "" if _digest(self.file(folder), self.file_pattern, seen) == self.digest else "changed"
        )

    def files(self, folder: Path) -> ImageFiles:
        return image_at(self.file(folder), self.file_pattern)

    def open(self, folder: Path) -> Image:
        return as_image(self.files(folder).open(self.axes, self.series), spacing=self.spacing)

    @classmethod
    def of(cls, image: ImageFiles, folder: Path, file_pattern: str | None) -> "Entry":
        """For the files as they are now, with no stem yet."""
        path, *others = (relative(each, folder) for each in image.files)
        seen = _sighting(image.files)  # Taken first, so that a change meanwhile is noticed later.
        pattern = file_pattern if image.file_set else None
        return cls(path, image.digest(), "", seen, others or (), file_pattern=pattern)

    def moved_to(self, other: "Entry") -> "Entry":
        """With the other's files."""
        fields = ("path", "digest", "seen", "others", "file_pattern")
        return self._replace(**{name: getattr(other, name) for name in fields})


def _at(folder: Path, path: str) -> Path:
    return Path(os.path.normpath(as_stored(folder, path)))


def relative(file: Path, folder: Path) -> str:
    file = file.parent.resolve() / file.name
    with suppress(ValueError):  # On Windows, a file on another drive has no relative path.
        file = Path(os.path.relpath(file, folder))
    return file.as_posix()


def _sighting(paths: Sequence[Path]) -> str:
    """Quick to take. Unlike a batch's stamp, it holds on another machine that shares the files."""
    found = [file.stat() for path in paths for _, file in files_in(path)]
    return digest_of([(each.st_size, each.st_mtime_ns) for each in found])[:16]


@lru_cache(maxsize=100_000)
def _digest(file: Path, file_pattern: str | None, _seen: str) -> str:
    return image_at(file, file_pattern).digest()


def with_images(
    entries: Mapping[str, Entry], fresh: Mapping[ImageFiles, Entry], folder: Path
) -> dict[str, Entry]:
    """A longer list. An image with the content of a missing one is that one, found again."""
    entries, known = dict(entries), {entry.path for entry in entries.values()}
    lost: dict[str, list[str]] = {}
    for name, entry in entries.items() if fresh else ():
        if not entry.file(folder).exists():
            lost.setdefault(entry.digest, []).append(name)
    new = []
    for image, entry in fresh.items():
        if entry.path in known:  # Another window was quicker.
            continue
        if twins := lost.get(entry.digest):
            name = next((each for each in twins if Path(each).name == image.name), twins[0])
            twins.remove(name)
            entries[name] = entries[name].moved_to(entry)
        else:
            new.append(image)
    for image, (name, stem) in zip(new, _new_names(new, entries), strict=True):
        entries[name] = fresh[image]._replace(stem=stem)
    return entries


def _new_names(images: Sequence[ImageFiles], taken: Mapping[str, Entry]) -> list[tuple[str, str]]:
    """For each file a name, with as much of its folder as tells it apart, and a stem."""
    files = [Path(composed(str(image.path.parent.resolve() / image.name))) for image in images]
    endings = [["/".join(file.parts[-n:]) for n in range(1, len(file.parts))] for file in files]
    wishes = Counter(name for each in endings for name in each)
    stems, found = {folded(entry.stem) for entry in taken.values()}, []
    for file, names in zip(files, endings, strict=True):
        name = next((n for n in names if wishes[n] == 1 and n not in taken), file.as_posix())
        start = portable(name, _STEM_BYTES)
        numbered = (start + f"_{number}" * (number > 1) for number in count(1))
        stem = next(stem for stem in numbered if folded(stem) not in stems)
        stems.add(folded(stem))
        found.append((name, stem))
    return found
