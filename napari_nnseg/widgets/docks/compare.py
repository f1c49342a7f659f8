"""The supervised methods side by side, on the same marks."""

import time
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from napari import Viewer

from ...core.method import Progress
from ...core.progress import part_of
from ...core.registry import METHODS, PRETRAINED, method_named
from ...data.image import Image
from ...pipeline.backbone.weights import at_hand
from ...pipeline.live import controller as live
from ...pipeline.live.runner import Run
from ...pipeline.model.model import Model
from ...pipeline.training.job import NeedsMarks, prepare
from ...pipeline.training.validation import held_out_accuracy
from ..panels.layout import Fold, button
from ..panels.table import Table
from .marking import MarkingDock

# The time to label is measured on no more than this, and scaled up to the whole image.
_TIMED_PIXELS = 4_000_000
_COLUMNS = ["method", "held out %", "train s", "label s"]
Row = dict[str, str | float]


class CompareDock(MarkingDock):
    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        status = self.status
        self.run_button = button(
            "Compare", "Train each method, with its default options.", status.guarded(self.run)
        )
        self.table = Table(160)
        self.table.setToolTip(
            "Click a row to see its labels. Accuracy is on marks that were left out of training: "
            "the mean, and then each class. On a large image, the time to label is an estimate."
        )
        self.table.selectionModel().selectionChanged.connect(lambda *_: self._pick())
        self.models: list[Model] = []
        self._rows: list[Row] = []
        settings = Fold("Settings", self.inputs.more)
        self.lay_out(
            *(
                self.inputs.native,
                self.recovery.native,
                self.classes.native,
                self.run_button,
                status.native,
            ),
            *(self.table, settings),
        )
        self.listen(self.workspace.document.changed, self._on_edit)
        status.guarded(self.workspace.join)(self)

    def run(self) -> None:
        training = replace(self.workspace.training(), options={})
        image = self.workspace.required().image()
        names = [name for name in METHODS if method_named(name).supervised]
        if not at_hand():  # Only choosing that method starts a download.
            names.remove(PRETRAINED)

        def work(progress: Progress, run: Run) -> list[str]:
            failures = []
            for at, name in enumerate(names):
                part = part_of(progress, at / len(names), (at + 1) / len(names))
                try:
                    run.post(
                        partial(self._add, *_trial(replace(training, method=name), image, part))
                    )
                except NeedsMarks:
                    raise
                except ValueError as error:
                    failures.append(f"{name}: {error}")
            return failures

        self.status.start_job("Comparing", work, self._finish)
        self.session.cancel()  # Its work would be counted in the times.
        self.models, self._rows = [], []
        self.table.fill(pd.DataFrame(columns=_COLUMNS))

    def _on_edit(self) -> None:
        if self.models:
            self.status.say("The table is from before this change. Press Compare again.")

    def _add(self, model: Model, row: Row) -> None:
        self.models.append(model)
        self._rows.append(row)
        self.table.fill(pd.DataFrame(self._rows))

    def _finish(self, failures: list[str]) -> None:
        scored = any(pd.notna(row[_COLUMNS[1]]) for row in self._rows)
        hint = [] if scored else ["Draw two marks of each class to get an accuracy."]
        self.status.say("\n".join(["Click a row to see its labels.", *hint, *failures]))

    def _pick(self) -> None:
        for index in self.table.selectionModel().selectedRows():
            self.status.say(f"These are the labels of {self.models[index.row()].method}.")
            self.session.run(self.models[index.row()])


def _trial(training: live.Training, image: Image, progress: Progress) -> tuple[Model, Row]:
    start = time.perf_counter()
    job = prepare(**vars(training))
    model = job.learn(part_of(progress, 0, 0.3))
    trained = time.perf_counter()
    result = model.on(image).result()
    tiles = result.tiles()
    timed = tiles[: max(_TIMED_PIXELS // int(np.prod(result.tile_shape)), 2)]
    pixels = sum(values.size for _, values in result.stream(timed, part_of(progress, 0.3, 0.5)))
    labelling = (time.perf_counter() - trained) * np.prod(result.layout.shape) / pixels
    accuracy = held_out_accuracy(job, model, partial(progress, 0.5))
    mean = np.mean(list(accuracy.values())) if accuracy else np.nan
    figures = model.method, round(100 * mean, 1), round(trained - start, 2), round(labelling, 2)
    each = {
        f"{c.name} %": round(100 * accuracy[c.id], 1) for c in model.classes if c.id in accuracy
    }
    row = dict(zip(_COLUMNS, figures, strict=True))
    return model, row | each | row
