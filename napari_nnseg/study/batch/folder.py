"""The folder that a batch fills: what is finished there, what may be replaced, and the summary."""

import shutil
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from ...io.results.tables import write_table
from ...pipeline.atomic import replacing, scratch_folder
from .job import Job, Outcome
from .ledger import Ledger, Record, digest, is_unchanged, stamp

if TYPE_CHECKING:
    import pandas as pd

SUMMARY = "summary.csv"
_REMEDY = "Choose another folder, or use the option overwrite."
_FIRST = ("file", "region", "region_name")
_LAST = (
    *("class", "class_id", "pixels", "area_um2", "volume_um3", "share", "share_of_all"),
    *("error", "labels", "folder", "model", "model_id", "method", "version"),
)


class Task(NamedTuple):
    """An input that is still to do."""

    source: Path
    stem: str
    source_stamp: str
    recipe: str
    #: The files there now that may be replaced; those that are of no use then; those that stay.
    replaceable: set[str]
    outdated: set[str]
    kept: dict[str, tuple[str, str]]


class BatchFolder:
    """Refuses at once a folder whose summary this job's rows do not belong in."""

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
        try:
            self.ledger.home.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=path).close()
        except OSError as error:
            raise ValueError(
                f"Cannot write in {path}: {error.strerror}. Choose another folder."
            ) from error

    def foreign(self) -> list[str]:
        """The results that do not belong in this summary."""
        return [stem for stem, r in self.ledger.standing().items() if r.study != self.job.study]

    def task(self, source: Path, stem: str) -> Task | None:
        """None if the input is finished. Refuses one whose results would replace anything."""
        source_stamp, recipe = stamp(source), self.job.recipe(source)
        wanted, record = self.job.files(stem), self.ledger.records.get(stem)
        known = record.files if record else {}
        present = {name for name in (*wanted, *known) if (self.path / name).exists()}
        intact = {n for n in present & known.keys() if digest(self.path / n) == known[n][0]}
        same_input = record is not None and is_unchanged(source, record)
        current = same_input and record is not None and record.recipe == recipe
        good = {n for n in intact if current and known[n][1] == wanted.get(n, known[n][1])}
        if record and good >= wanted.keys():
            moved = replace(record, source=self.ledger.relative(source), source_stamp=source_stamp)
            if moved != record:
                self.ledger.keep(stem, moved)
            return None
        in_the_way = (present & wanted.keys() | intact) - good
        if in_the_way and not self.overwrite:
            name = min(in_the_way)
            reason = (
                "was not written by a batch" if name not in known
                else "has changed since it was written" if name not in intact
                else "was made with other settings" if same_input
                else f"was made before {source.name} changed"
            )  # fmt: skip
            raise ValueError(f"{name} exists, and {reason}. {_REMEDY}")
        kept = {name: known[name] for name in good - wanted.keys()}
        return Task(source, stem, source_stamp, recipe, present, in_the_way - wanted.keys(), kept)

    def drafts(self) -> AbstractContextManager[Path]:
        """A hidden folder to write in, on the same disk as the results."""
        return scratch_folder(self.ledger.home)

    def publish(self, task: Task, outcome: Outcome, drafts: Path) -> None:
        """The record goes first, so that after a stop the next run sees which files are missing."""
        wanted = self.job.files(task.stem)
        for name in wanted.keys() - task.replaceable:
            if (self.path / name).exists() and not self.overwrite:
                raise ValueError(f"{name} appeared while the batch ran. {_REMEDY}")
        files = {name: (digest(drafts / name), settings) for name, settings in wanted.items()}
        record = Record(
            self.ledger.relative(task.source),
            task.source_stamp,
            outcome.source_digest,
            self.job.study,
            task.recipe,
            files | task.kept,
            [row | self._about for row in outcome.rows],
        )
        for name in task.outdated:
            shutil.move(self.path / name, drafts / name)
        self.ledger.keep(task.stem, record)
        for name in wanted:
            with replacing(self.path / name) as draft:
                (drafts / name).rename(draft)

    def summary(self, stems: Mapping[Path, str], unfinished: Mapping[Path, str]) -> "pd.DataFrame":
        """The results of earlier runs, and then this run's inputs in order.

        ``unfinished`` has the error of each input that has no results, or "" if it was not reached.
        """
        import pandas as pd

        records = {s: r for s, r in self.ledger.standing().items() if r.study == self.job.study}
        earlier = sorted(records.keys() - set(stems.values()))
        rows = [row for stem in earlier for row in self._rows(records[stem])]
        for source, stem in stems.items():
            if unfinished.get(source):
                rows.append(_place(source.resolve()) | {"error": unfinished[source]} | self._about)
            elif source not in unfinished and stem in records:
                rows += self._rows(records[stem])
        table = pd.DataFrame(rows)
        return table.reindex(columns=_ordered([*table.columns, "file", "error"]))

    def _rows(self, record: Record) -> list[dict[str, Any]]:
        place = _place(self.ledger.source_of(record)) | {"labels": next(iter(record.files))}
        return [place | row for row in record.rows]

    def write_summary(self, table: "pd.DataFrame") -> None:
        """Replace summary.csv in one step."""
        with self.drafts() as drafts:
            write_table(table, drafts / SUMMARY)
            self.ledger.replace(self.summary_path, drafts / SUMMARY)


def _place(source: Path) -> dict[str, Any]:
    return {"file": source.name, "folder": str(source.parent)}


def _ordered(headings: Sequence[str]) -> list[str]:
    planes = [each for each in dict.fromkeys(headings) if each not in (*_FIRST, *_LAST)]
    return [each for each in (*_FIRST, *planes, *_LAST) if each in headings]
