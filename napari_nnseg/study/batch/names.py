"""Which files a batch takes, and what their results are called."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import count
from pathlib import Path

from ...io.annotations.files import SHAPE_SUFFIXES
from ...io.file_names import as_stored, folded, portable, respeller
from ...io.images.digests import digest, digest_of
from ...io.images.finding import Found, ImageFiles, find_images
from ...io.images.folders import Paths
from ...io.images.formats import IMAGE_SUFFIXES, located, split_name
from .ledger import Ledger, is_unchanged, result_files

# Leaves room for the rest of a name within the 255 bytes of most file systems.
_STEM_BYTES = 180


def input_images(
    paths: Paths,
    subfolders: bool = False,
    file_pattern: str | None = None,
    leave_out: Collection[Path] = (),
) -> Found:
    """As `find_images`, but without a batch's results even where they are named."""
    images, notes = find_images(paths, subfolders, file_pattern, leave_out)
    written = cache(result_files)
    fresh = (each for each in images if each.path.name not in written(each.path.absolute().parent))
    return Found([each for each in fresh if each.path.resolve() not in leave_out], notes)


def annotations_for(image: Path | ImageFiles, folder: Path) -> Path:
    """The file in ``folder`` that is named like the image, or like any of its files."""
    files = image.files if isinstance(image, ImageFiles) else (image,)
    names = [image.name, *(each.name for each in files if each.is_file())]
    stems = dict.fromkeys(s for name in names for s in (name, Path(name).stem, split_name(name)[0]))
    suffixes = (*SHAPE_SUFFIXES, *IMAGE_SUFFIXES, ".ome.tif", ".ome.tiff", ".ome.zarr")
    named = (
        as_stored(folder, f"{stem}{case(s)}")
        for s in suffixes
        for stem in stems
        for case in (str, str.upper)
    )
    found = (path for path in named if path.exists() and not any(map(path.samefile, files)))
    if (path := next(found, None)) is None:
        raise ValueError(
            f"{folder} has nothing for {image.name}. Save it there as "
            f"{split_name(image.name)[0]}.geojson."
        )
    return path


def result_stems(
    images: Sequence[ImageFiles], ledger: Ledger, names: Callable[[str], Iterable[str]]
) -> dict[ImageFiles, str]:
    """How each input's results start: as on earlier runs, and unlike any other input's."""
    stems = _earlier_stems(images, ledger)
    new = [image for image in images if image not in stems]
    files = (located(file) for image in images for file in image.files)
    inputs = {folded(each.name) for each in files if each.parent == ledger.folder}
    taken = set(map(folded, ledger.records))
    wishes = Counter(folded(stem) for image in new for stem in set(_telling_stems(image)))
    for image in new:
        stems[image] = next(
            stem
            for stem in _stems(image, wishes)
            if folded(stem) not in taken and inputs.isdisjoint(map(folded, names(stem)))
        )
        taken.add(folded(stems[image]))
    return {image: stems[image] for image in images}


def _earlier_stems(images: Sequence[ImageFiles], ledger: Ledger) -> dict[ImageFiles, str]:
    """An input that was renamed or moved keeps its results, or it would be counted twice."""
    by_path = {ledger.source_of(record): stem for stem, record in ledger.records.items()}
    respelled = respeller(by_path)
    at_path = {e: stem for e in images if (stem := by_path.get(respelled(located(e.path))))}
    stems, readable = {}, []
    for image in images:
        with suppress(OSError):  # It is reported when its turn comes.
            if image in at_path and is_unchanged(image, ledger.records[at_path[image]]):
                stems[image] = at_path[image]
            else:
                readable.append(image)

    # The records whose input is no longer where it was, by its content.
    replaced, lost = {at_path.get(image) for image in readable}, defaultdict(list)
    for source, stem in by_path.items():
        if stem in replaced or not source.exists():
            record = ledger.records[stem]
            lost[record.source_content or record.source_digest].append(stem)
    for image in readable if lost else ():
        with suppress(OSError):
            if found := lost.get(image.digest()) or lost.get(digest(image.path)):
                # Of several with one content, each keeps the results that have its name.
                found.sort(
                    key=lambda stem: Path(ledger.records[stem].source).name == image.path.name
                )
                stems[image] = found.pop()
    claimed = set(stems.values())
    return {image: stem for image, stem in at_path.items() if stem not in claimed} | stems


def _telling_stems(image: ImageFiles) -> list[str]:
    stem, kind, folder = image.stem, Path(image.name).suffix[1:], image.path.absolute().parent
    near = f"{folder.name}_{stem}"
    stems = stem, near, f"{stem}_{kind}", f"{folder.parent.name}_{near}", f"{near}_{kind}"
    return [portable(each, _STEM_BYTES) for each in stems]


def _stems(image: ImageFiles, wishes: Counter[str]) -> Iterator[str]:
    telling = _telling_stems(image)
    yield from (stem for stem in telling if wishes[folded(stem)] == 1)
    yield from (f"{telling[0]}_{digest_of([image.path.absolute(), n])[:6]}" for n in count())
