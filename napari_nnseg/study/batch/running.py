"""Applying a model to many files, on this machine or on a cluster."""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import (
    FIRST_COMPLETED,
    CancelledError,
    Executor,
    Future,
    ThreadPoolExecutor,
    wait,
)
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...core.method import Progress
from ...core.outputs import OutputKind
from ...data.annotations import Annotations
from ...io.annotations.files import read_annotations
from ...io.images.finding import ImageFiles
from ...io.images.folders import Paths, is_folder
from ...io.images.formats import located
from ...io.results.outputs import OBJECT_FILES, Measuring
from ...pipeline.errors import message_for
from ...pipeline.measuring.labels import ClassChoice, ignored_ids
from ...pipeline.model.model import Model
from ...pipeline.objects.numbering import Numbering
from ...pipeline.prediction.prediction import OBJECTS, output_kind
from ...pipeline.tiling.blas import one_blas_thread
from ...pipeline.tiling.tiles import thread_count
from .cluster import Cluster, active_cluster
from .folder import BatchFolder, Task, locked
from .job import Drawn, Job, Outcome
from .names import input_images, result_stems

if TYPE_CHECKING:
    import pandas as pd

SUFFIXES = (".tif", ".ome.tif", ".ome.zarr", ".png", ".geojson")
# Results up to the first size are one thread's work. So are those up to the second, where there
# are files enough for all threads. Larger ones are shared out tile by tile.
_SMALL_BYTES, _MEDIUM_BYTES = 2**22, 2**27


@dataclass
class Batch:
    """How a batch went."""

    summary_path: Path
    summary: "pd.DataFrame" = field(init=False, repr=False)
    done: list[Path] = field(default_factory=list)
    #: Finished by an earlier run.
    skipped: list[Path] = field(default_factory=list)
    #: Why, for each file that has no results.
    failed: dict[Path, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def predict_files(
    model: Model,
    paths: Paths,
    folder: str | PathLike[str],
    *,
    model_name: str = "",
    subfolders: bool = False,
    file_pattern: str | None = None,
    axes: str | None = None,
    series: int | None = None,
    pixel_size: float | None = None,
    spacing: Mapping[str, float] | None = None,
    within: Drawn | str = None,
    regions: Drawn | str = None,
    corrections: Mapping[str | PathLike[str], Annotations] | None = None,
    ignore: ClassChoice = (),
    objects: bool = False,
    min_size: int = 0,
    split: bool = False,
    details: bool = False,
    outputs: str | Sequence[str] = (),
    suffix: str | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
    on_failure: Callable[[Path, str], None] | None = None,
) -> Batch:
    """Write each image's labels to ``folder``, with one table of areas, summary.csv.

    What an earlier run finished is skipped. A file that fails does not stop the rest: look at
    ``failed`` in what is returned. An active ``distributed.Client`` does the work, if any.

    Parameters
    ----------
    paths : files, or folders of them
    model_name : str
        For the summary, which also has a digest of the model.
    subfolders : bool
        Also take the images below the folders.
    file_pattern : str
        Joins files into one image, as for `read_image`: "_w{channel}", say.
    axes, series, pixel_size, spacing
        Replace what the files declare.
    within, regions : Annotations, a mask, a file, or a folder with a file named like each image
        Label only ``within`` these; give areas for each of these ``regions``.
    corrections : dict
        By an image's path, what was painted over its labels. Results with other corrections are
        made again; those of an image that is not listed keep what they have.
    ignore, min_size, split, details
        As for `measure_objects`, whose table is written for each image if ``objects`` is set.
    outputs : names
        To write beside the labels, such as "probabilities"; or a model's "objects" (a numbered
        mask), "detections" (for QuPath) and "rois" (for ImageJ).
    suffix : str
        ".tif" (the default), ".ome.tif", ".ome.zarr", ".png" or ".geojson".
    overwrite : bool
        Replace results of another model, other settings or an input that has changed since.
    progress : callable
        Called often with the share that is done. It cancels the batch by raising.
    on_failure : callable
        Called with the file and the reason, as soon as one fails.

    Returns
    -------
    Batch
        The summary table, and which files were done, skipped or failed.
    """
    if isinstance(model, str | PathLike):
        raise ValueError(f"Open {model} with load() first.")
    suffix = "." + (suffix or SUFFIXES[0]).lower().lstrip(".")
    if suffix not in SUFFIXES:
        raise ValueError(f"Labels are written as one of {', '.join(SUFFIXES)}; got {suffix}.")
    Numbering(min_size)  # Refused once now, rather than for each image.
    names = sorted({outputs} if isinstance(outputs, str) else set(outputs))
    method, counts = type(model.fitted), bool(model.objects)
    kinds = {n: output_kind(method, OBJECTS if n in OBJECT_FILES else n, counts) for n in names}
    extra = tuple(name for name, kind in kinds.items() if kind is not OutputKind.LABELS)
    ignored = tuple(sorted(ignored_ids(model.classes, ignore)))
    objects = objects or split or details or min_size > 0
    measuring = Measuring(True, objects, None, ignored, min_size, bool(split), details or None)
    painted = {located(path): each for path, each in (corrections or {}).items()}
    reading = axes, series, pixel_size, spacing
    job = Job(model, *reading, _drawn(within), _drawn(regions), measuring, extra, suffix, painted)
    target = Path(folder).expanduser().resolve()
    drawn = [each for each in (job.within, job.regions) if isinstance(each, Path)]
    sources, notes = input_images(paths, subfolders, file_pattern, [*drawn, target])
    if not sources:
        raise ValueError("There are no images to label, other than results of earlier batches.")
    with active_cluster(model) as cluster, locked(target, progress):
        results = BatchFolder(target, job, model_name, overwrite)
        batch = _Run(results, sources, cluster, progress, on_failure).finished()
    batch.notes[:0] = notes
    return batch


def _drawn(given: Drawn | str) -> Drawn:
    if not isinstance(given, str | PathLike):
        return given
    if not is_folder(path := Path(given).expanduser().resolve()):
        read_annotations(given)  # Refused once now, rather than for each image.
    return path


class _Run:
    def __init__(
        self,
        folder: BatchFolder,
        sources: Sequence[ImageFiles],
        cluster: Cluster | None,
        progress: Progress | None,
        on_failure: Callable[[Path, str], None] | None,
    ) -> None:
        self.folder, self.job, self.cluster = folder, folder.job, cluster
        self.stems = result_stems(sources, folder.ledger, self.job.files)
        self.batch = Batch(folder.summary_path)
        self._progress, self._on_failure = progress, on_failure
        self._stopped = threading.Event()
        #: The size on disk of each file that is still to do, and that of all there were to do.
        self._sizes: dict[Path, int] = {}
        self._total = self._behind = 0

    def finished(self) -> Batch:
        batch, tasks = self.batch, []
        for source, stem in self.stems.items():
            with self._alone(source.path):
                self._report(0)
                if task := self.folder.task(source, stem):
                    self._sizes[source.path] = 1 + source.size()
                    tasks.append(task)
                else:
                    batch.skipped.append(source.path)
        self._total = sum(self._sizes.values())
        try:
            for task in self._small_ones(tasks):
                with self._alone(task.source.path), self.folder.drafts() as drafts:
                    report = partial(self._report, size=self._sizes[task.source.path])
                    source = task.source.absolute()
                    outcome = self.job.write(
                        source, task.stem, drafts, report, self.cluster, edited=task.edited
                    )
                    assert outcome is not None
                    self._publish(task, outcome, drafts)
        finally:
            unfinished = dict.fromkeys(self._sizes, "") | batch.failed
            self.folder.forget_parts(
                {s: stem for s, stem in self.stems.items() if s.path not in unfinished}
            )
            batch.summary = self.folder.summary(self.stems, unfinished)
            if len(batch.summary):
                self.folder.write_summary(batch.summary)
        if foreign := self.folder.foreign():
            batch.notes.append(
                f"{len(foreign)} older result(s), such as {foreign[0]}, are of another model or "
                "other settings. They are still in the folder, and not in the summary."
            )
        if copies := self.folder.copies():
            batch.notes.append(
                f"{len(copies)} image(s) are in the summary more than once, as files with the same "
                f"content, such as {' and '.join(copies[0][:2])}. If that is a copy, delete it and "
                "its labels."
            )
        if self._progress:
            self._progress(1.0)
        return batch

    def _small_ones(self, tasks: list[Task]) -> list[Task]:
        """Give each thread whole files, and return those that are too large for that."""
        threads = self.cluster.threads if self.cluster else thread_count()
        if len(tasks) < (2 if self.cluster else max(threads, 2)):
            return tasks
        waiting = deque(task for task in tasks if not task.edited)
        large = [task for task in tasks if task.edited]
        running: dict[Future[Any], Task] = {}
        with self._executor() as executor:
            work = partial(self.job.parcel, None if self.cluster else self._check)
            while waiting or running:
                threads = self.cluster.threads if self.cluster else threads
                while waiting and len(running) < 2 * threads + 2:
                    task = waiting.popleft()
                    plenty = 2 * threads * self._sizes[task.source.path] <= self._total
                    limit = _MEDIUM_BYTES if plenty else _SMALL_BYTES
                    running[executor.submit(work, (task.source.absolute(), task.stem, limit))] = (
                        task
                    )
                for future in wait(running, 0.1, FIRST_COMPLETED).done:
                    task = running.pop(future)
                    with self._alone(task.source.path):
                        if parcel := future.result():
                            self._unpack(task, *parcel)
                        else:
                            large.append(task)
                self._report(0)
        return large

    @contextmanager
    def _executor(self) -> Iterator[Executor]:
        if self.cluster:
            yield self.cluster
            return
        with one_blas_thread(), ThreadPoolExecutor(thread_count(), "nnseg-file") as threads:
            try:
                yield threads
            except BaseException:
                self._stopped.set()
                threads.shutdown(cancel_futures=True)
                raise

    def _unpack(self, task: Task, outcome: Outcome, files: Mapping[Path, bytes]) -> None:
        with self.folder.drafts() as drafts:
            for name, content in files.items():
                (drafts / name).parent.mkdir(parents=True, exist_ok=True)
                (drafts / name).write_bytes(content)
            self._publish(task, outcome, drafts)

    def _publish(self, task: Task, outcome: Outcome, drafts: Path) -> None:
        self.folder.publish(task, outcome, drafts)
        self._behind += self._sizes.pop(task.source.path)
        self.batch.done.append(task.source.path)
        self.batch.notes += [f"{task.source.name}: {note}" for note in outcome.notes]

    @contextmanager
    def _alone(self, source: Path) -> Iterator[None]:
        """A failure inside concerns this file only, unless it is the caller who cancels."""
        try:
            yield
        except Exception as error:
            if self._stopped.is_set():
                raise
            self._behind += self._sizes.pop(source, 0) * bool(self._total)
            self.batch.failed[source] = reason = message_for(error)
            if self._on_failure:
                self._on_failure(source, reason)

    def _report(self, share: float, size: int = 0) -> None:
        try:
            if self._progress:
                self._progress((self._behind + share * size) / max(self._total, 1))
        except BaseException:
            self._stopped.set()
            raise

    def _check(self, _share: float) -> None:
        if self._stopped.is_set():
            raise CancelledError
