"""Tables of areas and of objects, from a result as it stands in its layer."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import pandas as pd
from napari import Viewer
from napari.layers import Labels

from ...core.method import Progress
from ...data.annotations import Annotations
from ...data.classes import MAX_CLASSES, LabelClass
from ...data.coordinates import from_centres
from ...io.results.tables import write_table
from ...pipeline.measuring.areas import class_areas
from ...pipeline.measuring.objects import measure_objects
from ...pipeline.prediction.prediction import OBJECTS
from ...pipeline.tiling.result import Result
from ..layers.labelling import Labelling
from ..layers.source import Source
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
        about = "The result to measure, with any corrections that you painted on it."
        self.field("result", Picker(about, lambda _: self.refresh()))
        self.ignored = Ticks("Classes to leave out of shares and objects.", lambda _: None)
        self._classes: tuple[LabelClass, ...] = ()
        self.field(
            "regions",
            Picker(
                "Measure in each of these shapes, or each value of a mask.",
                lambda _: self._drop_stale(),
            ),
        )
        self.settings = ObjectSettings(self.field)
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
        self._measured: tuple[Source, str] | None = None
        self._measured_in: tuple[object, ...] = ()
        choices = form(("Labels", self.result), ("Ignore", self.ignored), ("Regions", self.regions))
        self.lay_out(
            *(choices, self.settings.native, row(self.areas, self.objects), self.status.native),
            *(self.table, self.save),
            stretch=self.table,
        )
        self.listen(self.session.shown, self.refresh)

    def refresh(self) -> None:
        current, marks = self.workspace.current, self.workspace.marks
        # A model's objects are measured from its labels.
        results = current.results() if current else []
        ours = [each.layer for each in results if each.discrete and each.output != OBJECTS]
        others = [each for each in self.workspace.markable() if not (marks and each is marks.layer)]
        labels = ours + [each for each in others if isinstance(each, Labels)]
        self.result.offer(layer_choices(labels), self.result.value)
        self.regions.offer(layer_choices(others, "(the whole image)"), self.regions.value)
        self._offer_classes()
        self._drop_stale()

    def _state(self) -> tuple[object, ...]:
        """What a table is of."""
        with suppress(ValueError):
            if labelling := self._labelling():
                prediction = labelling.overlay and labelling.overlay.prediction
                model = prediction and (
                    id(prediction.model.preprocessing),
                    prediction.model.options,
                    id(prediction.model.objects),
                    prediction.regions,
                )
                image, shapes = labelling.image, labelling.corrections.shapes
                pixels = labelling.source.layer, image.axes, image.spacing, image.calibrated
                return labelling.layer, pixels, model, labelling.classes, shapes, self.regions.value
        return ()

    def _drop_stale(self) -> None:
        if self._measured and self._measured_in != self._state():
            self._measured = None
            self.table.fill(pd.DataFrame())
            self.status.say("Press Areas or Objects to measure the labels as they are now.")

    def _labelling(self) -> Labelling | None:
        current, layer, source = self.workspace.current, self.result.value, self.workspace.source()
        if layer is None or source is None:
            return None
        if current is None:
            return Labelling(layer, source, source.image(), Annotations(), None)
        overlay = next((each for each in current.results() if each.layer is layer), None)
        corrections = self.workspace.document.corrections(current.name)
        return Labelling(layer, source, current.image(), corrections, overlay)

    def _required(self) -> Labelling:
        if self.workspace.current:
            self.workspace.current.take_painting()
        if (labelling := self._labelling()) is None:
            raise ValueError("Measuring needs an image and its labels. Open them, or make labels.")
        return labelling

    def _offer_classes(self) -> None:
        labelling = None
        with suppress(ValueError):  # Pressing a button says what is wrong with the image.
            labelling = self._labelling()
        if (classes := labelling.classes[:MAX_CLASSES] if labelling else ()) != self._classes:
            self._classes = classes
            self.ignored.offer(classes, [each for each in classes if each.ignored])

    def _areas(self) -> None:
        regions = self._required().source.regions(layer_or_none(self.regions.value))
        self._measure("areas", lambda result, progress: class_areas(result, regions, progress))

    def _objects(self) -> None:
        labelling = self._required()
        image, regions = (
            labelling.image,
            labelling.source.regions(layer_or_none(self.regions.value)),
        )
        settings: dict[str, Any] = {**self.settings.values(), "regions": regions}
        self._measure(
            "objects",
            lambda result, progress: measure_objects(result, image, progress=progress, **settings),
        )

    def _measure(self, what: str, measure: Callable[[Result, Progress], pd.DataFrame]) -> None:
        labelling = self._required()
        get_result = labelling.result({each.id for each in self.ignored.ticked()})
        name, source, state = labelling.layer.name, labelling.source, self._state()
        prediction = labelling.overlay.prediction if labelling.overlay else None

        def work(progress: Progress) -> pd.DataFrame:
            table = measure(get_result(progress), progress)
            table.insert(0, "image", source.path.name if source.path else source.layer.name)
            if what == "areas" and prediction and (share := prediction.unfamiliar()) is not None:
                table["unfamiliar"] = share
            return table

        def done(table: pd.DataFrame) -> None:
            if state != self._state():
                return self.status.say("The labels changed meanwhile. Measure again.")
            self._measured, self._measured_in = (source, f"{name} {what}"), state
            self.table.fill(table)
            self.status.say(f"{len(table):,} rows, from {name}.")

        self.status.start("Measuring", work, done)

    def _save(self) -> None:
        self._drop_stale()
        if self._measured is None:
            raise ValueError("There is no table yet. Press Areas or Objects.")
        table, stem = self.table.frame, self._measured[1]
        beside = self._measured[0].path and self._measured[0].path.parent
        if path := dialogs.file_to_save(
            self.native, "Save the table", {"CSV": (".csv",)}, stem, beside
        ):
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
            and (source := self._measured[0]).layer in self.viewer.layers
        ):
            frame = source.frame()
            plane = {a: round(found[a.lower()]) for a in frame.plane_axes if a.lower() in found}
            ((x, y),) = from_centres([[found["y"], found["x"]]])
            frame.go_to(self.viewer, plane, x, y)
