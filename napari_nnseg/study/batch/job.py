"""What a batch does to each file, wherever it runs."""

import hashlib
import math
import tempfile
from collections.abc import Mapping
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..._version import __version__
from ...core.method import Progress
from ...core.outputs import OutputKind
from ...core.progress import part_of
from ...data.annotations import Annotations, AnnotationsLike, as_annotations
from ...data.image import as_image
from ...io.annotations.files import read_annotations
from ...io.images.digests import WHOLE_DIGEST_BYTES, digest, digest_of
from ...io.images.finding import ImageFiles
from ...io.images.folders import is_folder
from ...io.images.formats import located
from ...io.results.label_files import read_labels
from ...io.results.outputs import OBJECT_FILES, Measuring, write_outputs
from ...io.results.tables import write_table
from ...pipeline.measuring.labels import as_result
from ...pipeline.model.model import Model
from ...pipeline.prediction.corrections import with_fixes
from ...pipeline.prediction.prediction import LABELS, OBJECTS, Prediction
from .names import annotations_for

#: Stands among the names of outputs for the table of objects.
OBJECT_TABLE = "table"
#: Annotations, a mask or their file, for all images; or a folder with a file for each.
Drawn = AnnotationsLike | Path | None


class Outcome(NamedTuple):
    """What one input gave, beside its files."""

    source_digest: str
    source_content: str
    rows: list[dict[str, Any]]
    notes: list[str]


@dataclass(frozen=True)
class Job:
    """The fields are the arguments of `predict_files`."""

    model: Model
    axes: str | None
    series: int | None
    pixel_size: float | None
    spacing: Mapping[str, float] | None
    within: Drawn
    regions: Drawn
    #: Without the regions, which may differ from image to image.
    measuring: Measuring
    outputs: tuple[str, ...]
    suffix: str
    #: By the `located` path of any file of an image.
    corrections: Mapping[Path, Annotations]

    @cached_property
    def study(self) -> str:
        """Rows of one summary must agree in this."""
        drawn = [_digest_of_marks(each) for each in (self.within, self.regions)]
        # The summary counts a model's own objects, but for the small ones.
        least = [self.measuring.min_size] if self.model.objects else []
        return digest_of([self.model.digest, self.measuring.ignore, drawn, *least])

    def recipe(self, source: ImageFiles) -> str:
        """A digest of all that an input's labels and rows depend on, but for its pixels."""
        folders = (each for each in (self.within, self.regions) if is_folder(each))
        drawn = [digest(annotations_for(source, folder)) for folder in folders]
        reading = [self.axes and self.axes.upper(), self.series, self.pixel_size, self.spacing]
        joined = (
            [source.file_set.axes, *dict(source.file_set.parts).values()] if source.file_set else []
        )
        return digest_of([self.study, reading, drawn, *joined])

    def corrections_for(self, source: ImageFiles) -> Annotations | None:
        """What was painted over an input's labels, if the caller said."""
        files = (located(file) for file in source.files if self.corrections)
        return next((self.corrections[file] for file in files if file in self.corrections), None)

    def corrections_digest(self, source: ImageFiles) -> str | None:
        """None if the caller did not say, and "" for no corrections."""
        if (given := self.corrections_for(source)) is None:
            return None
        return (
            digest_of(_digest_of_marks(given)) if given.shapes or given.painted is not None else ""
        )

    def file_name(self, stem: str, output: str) -> str:
        """What one output of the input with that stem is called."""
        if output == OBJECT_TABLE:
            return f"{stem}_objects.csv"
        if suffix := OBJECT_FILES.get(output):
            return f"{stem}_{output}{suffix}"
        extra = self.model.fitted.extras.get(output)
        # Pictures and outlines cannot hold fractions or a plane per class.
        fits = output == LABELS or (
            extra and extra.kind is OutputKind.PICTURE and self.suffix == ".png"
        )
        plain = self.suffix in (".png", ".geojson")
        return f"{stem}_{output}{'.tif' if plain and not fits else self.suffix}"

    def files(self, stem: str) -> dict[str, str]:
        """By name, the settings that only that file depends on."""
        files = {self.file_name(stem, output): "" for output in (LABELS, *self.outputs)}
        if (how := self.measuring).objects:
            settings = f"min_size={how.min_size:g} split={how.split}"
            files[self.file_name(stem, OBJECT_TABLE)] = settings + " details" * bool(how.details)
        return files

    def object_files(self, stem: str) -> set[str]:
        """The names of all the files that could be made of an input's objects."""
        return {self.file_name(stem, output) for output in (OBJECT_TABLE, *OBJECT_FILES)}

    def bound(self, source: ImageFiles) -> Prediction:
        """The model on an input."""
        image = source.open(self.axes, self.series)
        image = as_image(image, None, self.pixel_size, self.spacing)
        return self.model.on(image, within=_marks_for(source, self.within))

    def write(
        self,
        source: ImageFiles,
        stem: str,
        folder: Path,
        progress: Progress,
        executor: Executor | None,
        max_bytes: float = math.inf,
        edited: Path | None = None,
    ) -> Outcome | None:
        """Does nothing if the results would hold more than ``max_bytes`` before compression.

        ``edited`` is a file of labels to measure, in place of writing the model's.
        """
        # Taken first, so that a file that changes meanwhile is not later thought finished.
        dated = source.digest(dated=True)
        content = source.digest() if source.size() > WHOLE_DIGEST_BYTES else dated
        prediction, regions = self.bound(source), _marks_for(source, self.regions)
        layouts = (
            prediction.layout(OBJECTS if name in OBJECT_FILES else name)
            for name in (LABELS, *self.outputs)
        )
        if sum(math.prod(each.shape) * each.dtype.itemsize for each in layouts) > max_bytes:
            return None
        files = {name: folder / self.file_name(stem, name) for name in (LABELS, *self.outputs)}
        measuring = replace(self.measuring, regions=regions)
        if edited:
            del files[LABELS]
            labels, _ = as_result(read_labels(edited), prediction.image, self.model.classes)
            labels = replace(labels, caveats=prediction.caveats, objects=prediction.tiled().objects)
            # The file holds what was painted, but not how objects were fixed.
            labels = with_fixes(labels, self.corrections_for(source) or Annotations())
            tables = write_outputs(
                prediction, files, measuring, False, progress, executor, None, labels
            )
            tables.notes.append(f"{edited.name} has changes by hand, and is measured as it stands.")
        else:
            painted = self.corrections_for(source)
            tables = write_outputs(prediction, files, measuring, False, progress, executor, painted)
        if tables.objects is not None:
            tables.objects.insert(0, "file", source.name)
            write_table(
                tables.objects, folder / self.file_name(stem, OBJECT_TABLE), False, executor
            )
        assert tables.areas is not None
        rows = tables.areas.assign(version=__version__).to_dict("records")
        return Outcome(dated, content, rows, [*prediction.assumptions, *tables.notes])

    def parcel(
        self, progress: Progress | None, item: tuple[ImageFiles, str, int]
    ) -> tuple[Outcome, dict[Path, bytes]] | None:
        """A small file's results as bytes, from one thread; None for a large file.

        Only the caller writes among the results, so a worker that dies leaves nothing there.
        """
        source, stem, max_bytes = item
        needed = (
            each for each in (*source.files, self.within, self.regions) if isinstance(each, Path)
        )
        if not all(each.exists() for each in needed):  # Not on this worker: the caller must read.
            return None
        with tempfile.TemporaryDirectory(prefix="nnseg-") as name, ThreadPoolExecutor(1) as thread:
            scratch = Path(name)
            outcome = self.write(source, stem, scratch, part_of(progress, 0, 1), thread, max_bytes)
            files = (each for each in scratch.rglob("*") if each.is_file())
            return outcome and (outcome, {f.relative_to(scratch): f.read_bytes() for f in files})


def _marks_for(source: ImageFiles, given: Drawn) -> AnnotationsLike | None:
    if not isinstance(given, Path):
        return given
    return read_annotations(annotations_for(source, given) if is_folder(given) else given)


def _digest_of_marks(given: Drawn) -> object:
    if given is None or isinstance(given, Path):
        return given and ("one for each image" if is_folder(given) else digest(given))
    marks, paint = as_annotations(given, ()), hashlib.sha256()
    shapes = [{**vars(each), "geometry": each.geometry.wkb_hex} for each in marks.shapes]
    if marks.painted is not None:
        *planes, height, width = marks.painted.shape
        paint.update(str((planes, height, width, marks.painted.dtype)).encode())
        for plane, top in product(np.ndindex(*planes), range(0, height, 1024)):
            index = (*(slice(at, at + 1) for at in plane), slice(top, top + 1024), slice(None))
            paint.update(np.asarray(marks.painted[index]).tobytes())
    return [shapes, marks.classes, paint.hexdigest()]
