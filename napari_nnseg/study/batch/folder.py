"""The folder that a batch fills: what is finished there, what may be replaced, and the summary."""

import warnings
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from filelock import FileLock, Timeout

from ...core.method import Progress
from ...io.images.digests import digest
from ...io.images.finding import ImageFiles
from ...io.images.formats import located
from ...io.results.label_files import read_labels
from ...io.results.tables import write_table
from ...pipeline.atomic import check_writable, move, scratch_folder
from .job import Job, Outcome
from .ledger import LEDGER_FOLDER, Ledger, Record, has_digest, is_unchanged

if TYPE_CHECKING:
    import pandas as pd

SUMMARY = "summary.csv"
_REMEDY = "Choose another folder, or use the option overwrite."
# How often a batch that waits for another can be cancelled.
_LOCK_SECONDS = 0.2
_FIRST = ("file", "region", "region_name")
_SIZES = ("class", "class_id", "pixels", "area_um2", "volume_um3", "share", "share_of_all")
_LAST = (
    *("unfamiliar", "assumed_pixel_size_um"),
    *("error", "labels", "folder", "model", "model_id", "method", "version"),
)


class Task(NamedTuple):
    """An input that is still to do."""

    source: ImageFiles
    stem: str
    source_stamp: str
    recipe: str
    #: The files there now that may be replaced; those that are of no use then; those that stay.
    replaceable: set[str]
    outdated: set[str]
    kept: dict[str, tuple[str, str]]
    #: Labels that the user has changed, which stay and are measured.
    edited: Path | None


@contextmanager
def locked(path: Path, progress: Progress | None) -> Iterator[None]:
    """Make a folder of results, and wait until no other batch is writing in it."""
    lock = FileLock(path / LEDGER_FOLDER / "lock", thread_local=False)
    try:
        (path / LEDGER_FOLDER).mkdir(parents=True, exist_ok=True)
        check_writable(path)
        lock.acquire(0)
    except Timeout:
        warnings.warn(f"Waiting for another batch in {path} to finish.", stacklevel=4)
    except OSError as error:
        raise ValueError(
            f"Cannot write in {path}: {error.strerror}. Choose another folder."
        ) from error
    while not lock.is_locked:
        if progress:
            progress(0)  # So that the wait can be cancelled.
        with suppress(Timeout):
            lock.acquire(_LOCK_SECONDS)
    try:
        yield
    finally:
        lock.release()


class BatchFolder:
    """A `locked` folder. One whose summary this job's rows do not belong in is refused."""

    def __init__(self, path: Path, job: Job, model_name: str, overwrite: bool) -> None:
        self.path, self.job, self.overwrite = path, job, overwrite
        self.ledger, self.summary_path = Ledger(path), path / SUMMARY
        self._about = {
            "model": model_name or job.model.method,
            "model_id": job.model.digest[:12],
            "method": job.model.method,
        }
        if not overwrite and self.foreign():
            raise ValueError(
                f"{path} holds results of another model, or with other regions or ignored "
                f"classes. {_REMEDY}"
            )
        if self.summary_path.exists() and not (overwrite or self.ledger.wrote(self.summary_path)):
            raise ValueError(
                f"{self.summary_path} exists, and is not as a batch left it. {_REMEDY}"
            )

    def foreign(self) -> list[str]:
        """The results that do not belong in this summary."""
        return [stem for stem, r in self.ledger.standing().items() if r.study != self.job.study]

    def task(self, source: ImageFiles, stem: str) -> Task | None:
        """None if the input is finished. Refuses one whose results would replace anything."""
        source_stamp, recipe = source.stamp(), self.job.recipe(source)
        wanted, record = self.job.files(stem), self.ledger.records.get(stem)
        known = record.files if record else {}
        present = {name for name in (*wanted, *known) if (self.path / name).exists()}
        intact = {n for n in present & known.keys() if has_digest(self.path / n, known[n][0])}
        same_input = record is not None and is_unchanged(source, record)
        current = same_input and record is not None and record.recipe == recipe
        good = {n for n in intact if current and known[n][1] == wanted.get(n, known[n][1])}
        labels, edited = self.path / next(iter(wanted)), None
        corrections = self.job.corrections_digest(source)
        repainted = record is not None and corrections not in (None, record.corrections)
        if record and good >= wanted.keys() and not repainted:
            place = {"source": self.ledger.relative(source.path), "name": source.name}
            moved = replace(record, source_stamp=source_stamp, **place)  # type: ignore[arg-type]
            if moved != record:
                self.ledger.keep(stem, moved)
            return None
        outdated = set()
        if record and current and labels.name in present & known.keys():
            if record.corrections and corrections is None and self.job.model.objects:
                raise ValueError(
                    f"{source.name} was counted with corrections, and its labels do not hold how "
                    "objects were fixed. Give the corrections again, or empty ones to drop them."
                )
            # Such labels hold work that this run could not do again.
            by_hand = labels.name not in intact or record.edited
            if by_hand or (record.corrections and corrections is None):
                edited = labels if not repainted and _holds_labels(labels) else None
                good.discard(labels.name)
                intact.discard(labels.name)
            if by_hand or repainted:  # A table that is not asked for again would be out of date.
                outdated = good & self.job.object_files(stem) - wanted.keys()
        in_the_way = (present & wanted.keys() | intact) - good
        in_the_way -= {labels.name} if edited else set()
        if in_the_way and not self.overwrite:
            name = min(in_the_way)
            reason = (
                "was not written by a batch" if name not in known
                else "has changed since it was written" if name not in intact
                else "was made with other settings" if same_input
                else f"was made before {source.name} changed"
            )  # fmt: skip
            raise ValueError(f"{name} exists, and {reason}. {_REMEDY}")
        kept = {name: known[name] for name in good - wanted.keys() - outdated}
        outdated |= in_the_way - wanted.keys()
        return Task(source, stem, source_stamp, recipe, present, outdated, kept, edited)

    def drafts(self) -> AbstractContextManager[Path]:
        """A hidden folder to write in, on the same disk as the results."""
        return scratch_folder(self.ledger.home)

    def publish(self, task: Task, outcome: Outcome, drafts: Path) -> None:
        """Old files go, then the record comes, then new files: after a stop, some are only missing.

        An old file under a new record would be taken for one that the user has edited.
        """
        wanted = self.job.files(task.stem)
        for name in wanted.keys() - task.replaceable:
            if (self.path / name).exists() and not self.overwrite:
                raise ValueError(f"{name} appeared while the batch ran. {_REMEDY}")
        paths = {name: drafts / name for name in wanted}
        staying = {task.edited.name: task.edited} if task.edited else {}
        files = {name: (digest(path), wanted[name]) for name, path in (paths | staying).items()}
        record = Record(
            self.ledger.relative(task.source.path),
            task.source_stamp,
            outcome.source_digest,
            self.job.study,
            task.recipe,
            files | task.kept,
            [row | self._about for row in outcome.rows],
            task.source.name,
            outcome.source_content,
            self.job.corrections_digest(task.source) or "",
            bool(task.edited),
        )
        new = [name for name in wanted if name not in staying]
        with ExitStack() as undo:  # If another program holds one of them, all stay.
            for number, name in enumerate([*new, *task.outdated]):
                if (old := self.path / name).is_dir() and (drafts / name).is_file():
                    raise ValueError(f"{old} is a folder. Rename it, or choose another folder.")
                if old.exists():
                    move(old, drafts / str(number), old)
                    undo.callback(move, drafts / str(number), old)
            self.ledger.keep(task.stem, record)
            undo.pop_all()
        for name in new:
            move(drafts / name, self.path / name)

    def summary(
        self, stems: Mapping[ImageFiles, str], unfinished: Mapping[Path, str]
    ) -> "pd.DataFrame":
        """The results of earlier runs, and then this run's inputs in order.

        ``unfinished`` has the error of each input that has no results, or "" if it was not reached.
        """
        import pandas as pd

        records = self._counted()
        earlier = sorted(records.keys() - set(stems.values()))
        rows = [row for stem in earlier for row in self._rows(records[stem])]
        for source, stem in stems.items():
            if error := unfinished.get(source.path):
                rows.append(
                    _place(located(source.path), source.name) | {"error": error} | self._about
                )
            elif source.path not in unfinished and stem in records:
                rows += self._rows(records[stem])
        table = pd.DataFrame(rows)
        return table.reindex(columns=_ordered([*table.columns, "file", "error"]))

    def _counted(self) -> dict[str, Record]:
        return {s: r for s, r in self.ledger.standing().items() if r.study == self.job.study}

    def forget_parts(self, stems: Mapping[ImageFiles, str]) -> None:
        """Drop the rows of files that were taken as images, and are parts of finished ones."""
        parts = {located(file): stem for image, stem in stems.items() for file in image.files}
        own = set(stems.values())
        for stem, record in list(self.ledger.records.items()):
            if parts.get(self.ledger.source_of(record), stem) != stem and stem not in own:
                self.ledger.forget(stem)

    def copies(self) -> list[list[str]]:
        """The names of counted inputs that have the same content, in groups."""
        names = defaultdict(list)
        for _, record in sorted(self._counted().items()):
            names[record.source_content or record.source_digest].append(record.source)
        return [[Path(each).name for each in group] for group in names.values() if len(group) > 1]

    def _rows(self, record: Record) -> list[dict[str, Any]]:
        place = _place(self.ledger.source_of(record), record.name) | {
            "labels": next(iter(record.files))
        }
        return [place | row for row in record.rows]

    def write_summary(self, table: "pd.DataFrame") -> None:
        """Replace summary.csv in one step."""
        with self.drafts() as drafts:
            write_table(table, drafts / SUMMARY)
            self.ledger.replace(self.summary_path, drafts / SUMMARY)


def _holds_labels(path: Path) -> bool:
    with suppress(ValueError):
        return bool(read_labels(path))
    return False


def _place(source: Path, name: str) -> dict[str, Any]:
    return {"file": name or source.name, "folder": str(source.parent)}


def _ordered(headings: Sequence[str]) -> list[str]:
    others = [each for each in dict.fromkeys(headings) if each not in (*_FIRST, *_SIZES, *_LAST)]
    counts = [each for each in others if each.startswith("count")]
    planes = [each for each in others if each not in counts]
    return [each for each in (*_FIRST, *planes, *_SIZES, *counts, *_LAST) if each in headings]
