"""The supervised methods side by side, on the same marks."""

import time
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from napari import Viewer

from ...core.method import Progress
from ...core.progress import part_of
from ...core.registry import DEFAULT_METHOD, METHODS, method_named
from ...pipeline.live import controller as live
from ...pipeline.live.runner import Run
from ...pipeline.model.model import Model
from ...pipeline.training.job import NeedsMarks, prepare
from ...pipeline.training.validation import held_out_accuracy
from ..panels.class_list import ClassList
from ..panels.inputs import Inputs
from ..panels.layout import Fold, button
from ..panels.table import Table
from .dock import Dock

# The time to label is measured on no more than this, and scaled up to the whole image.
_TIMED_PIXELS = 4_000_000
_COLUMNS = ["method", "held out %", "train s", "label s"]


class CompareDock(Dock):
    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        status = self.status
        self.inputs, self.classes = (
            Inputs(self.workspace, status),
            ClassList(self.workspace, status),
        )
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
        self._rows: list[dict[str, Any]] = []
        settings = Fold("Settings", self.inputs.more)
        self.lay_out(self.inputs, self.classes, self.run_button, status, self.table, settings)
        status.guarded(self.workspace.join)(self)
        self.listen(self.workspace.edited, self._on_edit)

    def refresh(self) -> None:
        self.inputs.refresh()
        self.classes.refresh()

    def run(self) -> None:
        training = self.workspace.training(DEFAULT_METHOD, {})
        image = self.workspace.required().source.image()
        names = [name for name in METHODS if method_named(name).supervised]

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
        # Another dock's work would be counted in the times.
        self.session.take(self, self._on_event)
        self.models, self._rows = [], []
        self.table.fill(pd.DataFrame(columns=_COLUMNS))

    def stop(self) -> None:
        if self.session.owner is self:
            self.session.cancel()

    def _on_edit(self) -> None:
        if self.models:
            self.status.say("The table is from before this change. Press Compare again.")

    def _add(self, model: Model, row: dict[str, Any]) -> None:
        self.models.append(model)
        self._rows.append(row)
        self.table.fill(pd.DataFrame(self._rows))

    def _finish(self, failures: list[str]) -> None:
        scored = any(np.isfinite(row[_COLUMNS[1]]) for row in self._rows)
        hint = [] if scored else ["Draw two marks of each class to get an accuracy."]
        self.status.say("\n".join(["Click a row to see its labels.", *hint, *failures]))

    def _pick(self) -> None:
        for index in self.table.selectionModel().selectedRows():
            self.status.guarded(self._show)(self.models[index.row()])

    def _show(self, model: Model) -> None:
        subject = self.workspace.required()
        request = live.Request(
            model, subject.source.image(), within=subject.source.regions(subject.within)
        )
        self.session.take(self, self._on_event)
        self.session.start(subject, request)
        self.status.working("Labelling")
        self.status.say(f"These are the labels of {model.method}.")

    def _on_event(self, event: live.Event) -> None:
        match event:
            case live.Working(stage, share):
                self.status.working(stage, share)
            case live.Idle():
                self.status.rest()
            case live.Failed(message):
                self.status.say(message, failed=True)


def _trial(training: live.Training, image: Any, progress: Progress) -> tuple[Model, dict[str, Any]]:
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
