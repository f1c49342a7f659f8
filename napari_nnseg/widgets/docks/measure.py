"""Tables of areas and of objects, from a result as it stands in its layer."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import pandas as pd
from napari import Viewer

from ...core.method import Progress
from ...io.tables import write_table
from ...pipeline.classes import MAX_CLASSES, LabelClass
from ...pipeline.coordinates import from_centres
from ...pipeline.measurements import class_areas
from ...pipeline.objects import measure_objects
from ...pipeline.prediction import LABELS
from ...pipeline.result import Result
from ..layers.overlay import Overlay
from ..panels import dialogs
from ..panels.layout import button, form, row
from ..panels.objects import ObjectSettings
from ..panels.pickers import Picker, Ticks, layer_choices, layer_or_none
from ..panels.table import Table
from .dock import Dock


class MeasureDock(Dock):
    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        guarded = self.status.guarded
        self.result = Picker(
            "The result to measure, with any corrections that you painted on it.",
            lambda _: self._offer_classes(),
        )
        self.ignored = Ticks("Classes to leave out of shares and objects.", lambda _: None)
        self._classes: tuple[LabelClass, ...] = ()
        self.regions = Picker("Give the areas for each of these shapes, or each value of a mask.")
        self.settings = ObjectSettings()
        self.areas = button("Areas", "The area and share of each class.", guarded(self._areas))
        self.objects = button(
            "Objects",
            "Each connected object, with its size and brightness.",
            guarded(self._objects),
        )
        self.save = button("Save as CSV…", "Save the table.", guarded(self._save))
        self.table = Table()
        self.table.setToolTip("Click an object to go to it.")
        self.table.clicked.connect(lambda index: self._go_to(index.row()))
        self._measured: tuple[Overlay, str] | None = None
        choices = form(("Labels", self.result), ("Ignore", self.ignored), ("Regions", self.regions))
        self.lay_out(
            *(choices, self.settings, row(self.areas, self.objects), self.status),
            *(self.table, self.save),
            stretch=self.table,
        )
        self.session.shown.connect(self.refresh)

    def refresh(self) -> None:
        subject = self.workspace.subject
        results = [each for each in subject.results() if each.editable] if subject else []
        self.result.offer([(each.layer.name, each) for each in results], self.result.value)
        regions = layer_choices(self.workspace.markable(), "(the whole image)")
        self.regions.offer(regions, self.regions.value)
        self._offer_classes()

    def _offer_classes(self) -> None:
        overlay = self.result.value
        classes = overlay.prediction.model.classes if overlay and overlay.output == LABELS else ()
        if classes != self._classes:
            self._classes, listed = classes, classes[:MAX_CLASSES]
            self.ignored.offer(listed, [each for each in listed if each.ignored])

    def _with_ticked_classes(self) -> Callable[[Result], Result]:
        ticked = {each.id for each in self.ignored.ticked()}
        classes = tuple(
            each._replace(name=each.name.removesuffix("*") + "*" * (each.id in ticked))
            for each in self._classes
        )
        return lambda result: replace(result, classes=classes or result.classes)

    def _areas(self) -> None:
        regions = self.workspace.required().regions(layer_or_none(self.regions.value))
        self._measure("areas", lambda result, progress: class_areas(result, regions, progress))

    def _objects(self) -> None:
        image, settings = self.workspace.required().source.image(), self.settings.values()
        self._measure(
            "objects",
            lambda result, progress: measure_objects(result, image, progress=progress, **settings),
        )

    def _measure(self, what: str, measure: Callable[[Result, Progress], pd.DataFrame]) -> None:
        if (overlay := self.result.value) is None:
            raise ValueError("There are no labels to measure. Make some in a method's dock.")
        get_result, name, ticked = overlay.result(), overlay.layer.name, self._with_ticked_classes()

        def done(table: pd.DataFrame) -> None:
            self._measured = overlay, f"{name} {what}"
            self.table.fill(table)
            self.status.say(f"{len(table):,} rows, from {name}.")

        self.status.start("Measuring", lambda p: measure(ticked(get_result(p)), p), done)

    def _save(self) -> None:
        if self._measured is None:
            raise ValueError("There is no table yet. Press Areas or Objects.")
        table, stem = self.table.frame, self._measured[1]
        if path := dialogs.file_to_save(self.native, "Save the table", {"CSV": (".csv",)}, stem):
            self.status.start(
                "Saving",
                lambda _: write_table(table, path, overwrite=True),
                lambda _: self.status.say(f"Saved {path.name}."),
            )

    def _go_to(self, at: int) -> None:
        found: Any = self.table.frame.iloc[at]
        if (
            self._measured
            and "x" in found
            and (source := self._measured[0].source).layer in self.viewer.layers
        ):
            frame = source.frame()
            plane = {a: round(found[a.lower()]) for a in frame.plane_axes if a.lower() in found}
            ((x, y),) = from_centres([[found["y"], found["x"]]])
            frame.go_to(self.viewer, plane, x, y)
