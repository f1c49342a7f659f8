"""A study's model, labels and areas, each computed only when what it depends on has changed."""

import json
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property, partial
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from .._version import __version__
from ..core.method import Progress
from ..core.progress import part_of
from ..core.registry import method_named
from ..data.annotations import Annotations
from ..io.annotations.paint import patches_of
from ..io.file_names import as_stored
from ..io.images.digests import digest, digest_of
from ..io.results.exports import write_result
from ..io.results.label_files import read_labels
from ..pipeline.atomic import move, remove
from ..pipeline.live.requests import Training
from ..pipeline.measuring.areas import class_areas
from ..pipeline.measuring.labels import as_result
from ..pipeline.model.model import Model, load
from ..pipeline.prediction.corrections import corrected, with_fixes
from ..pipeline.tiling.result import Result
from ..pipeline.tiling.tiles import in_parallel
from ..pipeline.training.job import NeedsMarks, prepare
from .cache import Cached
from .folder import Approval, plain_name
from .labelling import Doubt, doubt_of, kept_labels, label, label_on_worker
from .parts import CORRECTIONS, IMAGES, MARKS, REGIONS, Part, shape_key
from .saved import SavedDocument

Row = dict[str, Any]
# With no marks, a method that needs none learns from this many images, spread over the study.
_UNMARKED_IMAGES = 8
_digests: WeakKeyDictionary[Annotations, str] = WeakKeyDictionary()


def training_of(study: SavedDocument) -> Training:
    """What the study's model learns from: every marked image."""
    return study.training(_teachers(study))


def _teachers(study: SavedDocument) -> list[str]:
    if marked := study.marked():
        return marked
    if method_named(study.setup.method).supervised or not (names := study.images):
        raise NeedsMarks("No image has marks yet. Draw a rectangle on one for each class.")
    return names[:: -(-len(names) // _UNMARKED_IMAGES)]


class Results:
    """For the study as it is now. Make another after an edit."""

    def __init__(self, study: SavedDocument, checking: Progress | None = None) -> None:
        """``checking`` is called often during training, and cancels by raising."""
        study.refresh()
        self.study, self.checking = study, checking
        self._model: Model | None = None

    @cached_property
    def model_key(self) -> str:
        """Of all that the labels depend on. The classes' names and colours are not among it."""
        study, setup = self.study, self.study.setup
        if setup.model:
            return setup.model.digest
        marks = [(study.entry(n).key, self._digest(MARKS, n)) for n in _teachers(study)]
        return digest_of([__version__, setup.method, setup.values(), marks])

    @property
    def model(self) -> Model:
        # In Python 3.11 a cached_property has one lock for all instances, so a training that
        # waits in the background would block every other thread that needs a model.
        self._model = self._model or self._current_model()
        return self._model

    def _current_model(self) -> Model:
        if self.study.setup.model:
            return self.study.setup.model
        cached = Cached(self.study.folder, "", "model.nnseg", self.model_key)
        try:
            model = load(cached.path)
        except ValueError:
            model = None
        if model is None:
            remove(cached.path)
            model = prepare(**vars(training_of(self.study))).learn(self.checking)
            cached.file(model.save)
        if model.objects:  # The labels do not depend on the kinds, so the file's may be older.
            model = model.sorting(self.study.setup.current_kinds())
        if model.fitted.own_classes():
            return model
        classes = {c.id: c for c in model.classes if c.id in model.ids}
        classes |= {c.id: c for c in self.study.classes}
        return replace(model, classes=tuple(sorted(classes.values())))

    def cached(self, name: str, kind: str, *depends_on: object) -> Cached:
        return Cached(self.study.folder, self.study.entry(name).stem, kind, depends_on)

    def labels_key(self, name: str) -> str:
        """Changes with the labels, corrections included."""
        if approval := self.study.approval(name):
            return approval.labels
        return digest_of([self._raw(name).key, self._digest(CORRECTIONS, name)])

    def labels(self, name: str) -> Result:
        """With the corrections, or as approved. What is not on disk is computed as it is read."""
        study = self.study
        if approval := study.approval(name):
            frozen = read_labels(study.folder.labels_file(approval))
            classes = {c.id: c for c in frozen.classes if c.id in approval.class_ids}
            classes |= {c.id: c for c in study.classes}
            if approval.class_ids:
                frozen = replace(frozen, classes=tuple(sorted(classes.values())))
            frozen = self._with_spacing(name, frozen)
            return with_fixes(self._with_objects(name, frozen), study.corrections(name))
        image, model = study.image(name), self.model
        kept = kept_labels(self._raw(name).path, model, image)
        labels = self._with_objects(name, kept) if kept else model.on(image).result()
        return corrected(labels, study.corrections(name))

    def is_labelled(self, name: str) -> bool:
        return bool(self.study.approval(name)) or self._raw(name).path.exists()

    def label(
        self, name: str, progress: Progress | None = None, executor: Executor | None = None
    ) -> None:
        """Have an image's labels on disk."""
        if not self.is_labelled(name):
            image = self.study.image(name)
            self._keep(name, *label(self.model, image, progress, executor))

    def label_small_ones(
        self, names: Sequence[str], cluster: Executor | None, progress: Progress
    ) -> None:
        """Give each worker whole images. A slide is left for `label` to share out by tiles."""
        sent: list[str] = []

        def images() -> Any:
            for name in names:
                try:
                    image = None if self.is_labelled(name) else self.study.image(name)
                except (ValueError, OSError):  # It is reported when its turn comes.
                    continue
                if image and isinstance(image.levels[0], np.ndarray):
                    sent.append(name)
                    yield image

        if all(map(self.is_labelled, names)):
            return
        work = partial(label_on_worker, self.model)
        for at, found in enumerate(in_parallel(work, images(), cluster)):
            if found:
                self._keep(sent[at], *found)
            progress(at / len(names))

    def doubt(self, name: str) -> Doubt:
        if approval := self.study.approval(name):
            return Doubt(approval.unfamiliar, approval.uncertainty, approval.assumed_pixel_size)
        self.label(name)
        return Doubt(
            *self._doubt(name).value(lambda: doubt_of(self.model.on(self.study.image(name))))
        )

    def areas(
        self, name: str, in_regions: bool = True, progress: Progress | None = None
    ) -> list[Row]:
        """The rows of `class_areas`, for the image's regions if it has any."""
        study = self.study
        if not study.approval(name):
            study.check(name)
        regions = study.regions(name) if in_regions else None
        drawn = regions and [
            self._digest(REGIONS, name),
            regions.classes,
            [s.plane for s in regions.shapes],
        ]
        names = [each[:2] for each in study.classes]
        kind = "regions.json" if regions else "areas.json"
        depends_on = self.labels_key(name), study.entry(name).key, drawn, names
        approval = study.approval(name)
        sorted_by = approval.model if approval else study.setup.kinds

        def measure() -> object:
            self.label(name, part_of(progress, 0, 0.9))
            return class_areas(self.labels(name), regions, part_of(progress, 0.9, 1)).to_dict(
                "records"
            )

        return self.cached(name, kind, depends_on, sorted_by).value(measure)

    def export(self, name: str, progress: Progress | None = None) -> None:
        """Have an image's labels in the folder ``labels``."""
        study, file = self.study, self._exported(name)
        depends_on = self.labels_key(name), study.entry(name).key, study.classes
        record = self.cached(name, "export.json", depends_on)
        if not (file.exists() and record.known() == digest(file)):
            self.withdraw(name)
            with study.folder.writing():
                file.parent.mkdir(exist_ok=True)
            write_result(self.labels(name), file, overwrite=True, progress=progress)
            remove(record.path)
            record.value(partial(digest, file))

    def withdraw(self, name: str) -> None:
        """Delete an image's exported labels. If they were edited, they only get another name."""
        if (file := self._exported(name)).exists():
            home = Cached(
                self.study.folder, self.study.value(IMAGES)[name].stem, "", ()
            ).path.parent
            written = [each.read_bytes() for each in home.glob("*.export.json")]
            with self.study.folder.writing():
                if json.dumps(content := digest(file)).encode() in written:
                    remove(file)
                else:
                    move(file, file.with_suffix(f".kept-{content[:8]}.tif"), file)

    def _exported(self, name: str) -> Path:
        stem = self.study.value(IMAGES)[name].stem
        return as_stored(self.study.path / "labels", plain_name(f"{stem}_labels.tif"))

    def freeze(self, name: str, progress: Progress | None = None) -> Approval:
        """Write the files of an approval: the labels as they are, and their model."""
        study, model = self.study, self.model
        self.label(name, part_of(progress, 0, 0.8))
        labels, ids = self.labels(name), {s.class_id for s in study.corrections(name).shapes}
        shared = not (study.setup.model or model.fitted.own_classes())
        approval = Approval(
            labels=f"{study.entry(name).stem}.{self.labels_key(name)[:12]}.tif",
            model=model.digest,
            class_ids=sorted({*model.ids, *ids} - {0}) if shared else [],
            **self.doubt(name)._asdict(),
            settings={} if study.setup.model else vars(study.setup.settings),
            version=__version__,
            time=datetime.now(UTC).isoformat(timespec="seconds"),
        )
        study.folder.keep_model(model)
        file = study.folder.labels_file(approval)
        with study.folder.writing():
            file.parent.mkdir(exist_ok=True)
        write_result(labels, file, overwrite=True, progress=part_of(progress, 0.8, 1))
        return approval

    def _with_objects(self, name: str, labels: Result) -> Result:
        """A file holds only the labels. Its model says how they make objects."""
        approval = self.study.approval(name)
        model = load(self.study.folder.model_file(approval.model)) if approval else self.model
        if not model.objects:
            return labels
        return replace(labels, objects=model.on(self.study.image(name)).tiled().objects)

    def _with_spacing(self, name: str, labels: Result) -> Result:
        """A pixel size that was corrected after the approval counts."""
        if not (given := self.study.entry(name).spacing):
            return labels
        return as_result(labels, spacing=given)[0]

    def _raw(self, name: str) -> Cached:
        return self.cached(name, "labels.tif", self.model_key, self.study.entry(name).key)

    def _doubt(self, name: str) -> Cached:
        return self._raw(name)._replace(kind="doubt.json")

    def _keep(self, name: str, labels: Result, doubt: Doubt) -> None:
        self._raw(name).file(partial(write_result, labels))
        self._doubt(name).value(lambda: doubt)

    def _digest(self, kind: str, name: str) -> str:
        drawn = self.study.value(Part(kind, self.study.name_of(name)))
        if drawn not in _digests:
            paint = () if drawn.painted is None else patches_of(drawn.painted)
            outlines = [(plane, id, area.wkb_hex) for plane, id, area in paint]
            _digests[drawn] = digest_of([list(map(shape_key, drawn.shapes)), outlines])
        return _digests[drawn]
