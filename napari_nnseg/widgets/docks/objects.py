"""A model's objects: their settings, fixes by hand, kinds, table and files."""

from collections.abc import Mapping
from functools import partial

import pandas as pd
from napari import Viewer

from ...core.method import Progress
from ...core.options import Option
from ...io.results.outputs import write_objects
from ...io.results.tables import write_table
from ...pipeline.live import controller as live
from ...pipeline.live.objects import ObjectCanvas
from ...pipeline.measuring.objects import Measured
from ...pipeline.objects.settings import ObjectSettings
from ...pipeline.prediction.prediction import OBJECTS
from ...study import objects
from ...study.object_tools import DRAGGED, FIND, PREVIEW, TOOLS, centre_of, outline_in, use_tool
from ..layers.pointer import Pointer
from ..panels import dialogs
from ..panels.kinds import KindsPanel
from ..panels.layout import Fold, button, form, plain_label, row
from ..panels.options import OptionControls
from ..panels.pickers import Picker
from ..panels.table import Table
from .dock import Dock

_FILES = {
    "Table": (".csv",),
    "Numbered mask": (".tif", ".ome.tif", ".ome.zarr"),
    "Detections for QuPath": (".geojson",),
    "ROIs for ImageJ": (".zip",),
}
_NO_OBJECTS = "There are no objects yet. In a method's dock, tick objects on a class."


class ObjectsDock(Dock):
    """Its fields are ``diameter``, ``splitting``, ``ring``, ``around``, and those of kinds."""

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        guarded, specs = self.status.guarded, {spec.name: spec for spec in ObjectSettings.specs()}
        numbers = [spec for spec in specs.values() if spec.kind == "float"]
        self.controls = OptionControls(numbers, self.field, guarded(self._on_option), flat=True)
        for name, text in (("diameter", "auto"), ("ring", "none")):
            self.controls.widgets[name].native.setSpecialValueText(text)
            self.controls.widgets[name].step = 1
        self.controls.widgets["splitting"].step = 0.05
        self.field("around", Picker(specs["around"].help, guarded(self._pick_around)))
        self.tools = {
            name: button(name.capitalize(), help, partial(guarded(self.take), name))
            for name, help in TOOLS.items()
        }
        for each in self.tools.values():
            each.native.setCheckable(True)
        self.kinds, self.total = KindsPanel(self.workspace, self.status, self.field), plain_label()
        self.table = Table(140)
        self.table.setToolTip("Click a row to go to its object.")
        self.table.clicked.connect(lambda index: guarded(self._go_to)(index.row()))
        self.measure = button(
            "Measure all", "Find all objects of the slide.", guarded(self._measure)
        )
        self.save = button(
            "Save…", "The table, a mask, or for QuPath or ImageJ.", guarded(self._save)
        )
        self._tool = FIND
        self._pointer: Pointer | None = None
        self._canvas: ObjectCanvas | None = None
        self._measured: Measured | None = None
        *fixing, example = self.tools.values()
        self.lay_out(
            *(self.total, row(*fixing[:3]), row(*fixing[3:])),
            Fold("Size and cells", self.controls.advanced, form(("around", self.around))),
            Fold("Kinds by example", self.kinds.examples, example),
            Fold("Kinds by threshold", self.kinds.threshold),
            *(self.status.native, self.table, row(self.measure, self.kinds.clear, self.save)),
            stretch=self.table,
        )
        self.status.cancelled = self.session.cancel
        self.listen(self.session.happened, self._on_event)
        self.listen(self.session.shown, self.refresh)
        self.viewer.layers.selection.events.active.connect(self._show_tool)
        guarded(self.workspace.join)(self)

    def refresh(self) -> None:
        document, current = self.workspace.document, self.workspace.current
        model = document.setup.model
        self.controls.show(
            vars(model.objects if model and model.objects else document.setup.settings)
        )
        own = objects.object_ids(document)
        others = [(each.name, each.id) for each in document.classes if each.id not in own]
        self.around.offer([("(nothing)", 0), *others], next(iter(objects.around_ids(document)), 0))
        if self._pointer and not (current and current.source is self._pointer.source):
            self._drop_pointer()
        overlay = current.overlays.get(OBJECTS) if current else None
        canvas = overlay.canvas if overlay and overlay.in_viewer else None
        if canvas is not self._canvas or canvas is None:
            self._canvas = canvas if isinstance(canvas, ObjectCanvas) else None
            self._fill(self._canvas.measured if self._canvas else None)
        self.status.guarded(self.kinds.refresh)()

    def take(self, tool: str) -> None:
        """Have clicks and drags on the image do this, until another layer is selected."""
        try:
            self._required()
            self._tool = tool
            self._pointing().take(drawing=tool in DRAGGED)
            self.status.say(TOOLS[tool])
        finally:
            self._show_tool()

    def closed(self) -> None:
        self.viewer.layers.selection.events.active.disconnect(self._show_tool)
        super().closed()
        self._drop_pointer()

    def _required(self) -> ObjectCanvas:
        if self._canvas is None:
            raise ValueError(_NO_OBJECTS)
        return self._canvas

    def _pointing(self) -> Pointer:
        source = self.workspace.required().source
        self._pointer = self._pointer or Pointer(source, self.status.guarded(self._on_gesture))
        return self._pointer

    def _drop_pointer(self) -> None:
        pointer, self._pointer = self._pointer, None
        if pointer:
            pointer.remove()

    def _show_tool(self) -> None:
        active = self.viewer.layers.selection.active
        held = self._pointer is not None and active is not None and active is self._pointer.layer
        for name, each in self.tools.items():
            each.native.setChecked(held and name == self._tool)

    def _fill(self, measured: Measured | None) -> None:
        self._measured, table = measured, measured.table if measured else pd.DataFrame()
        self.table.fill(table)
        self.kinds.fill(table)
        self.total.setText(
            objects.count_text(measured) or (PREVIEW if self._canvas else _NO_OBJECTS)
        )
        self.measure.visible = bool(self._canvas and not measured)
        if self._pointer:
            self._pointer.outline(None)

    def _on_event(self, event: live.Event) -> None:
        self.status.follow(event)
        if isinstance(event, live.Idle):
            self.status.guarded(self.kinds.refresh)()

    def _on_option(self, spec: Option, value: object) -> None:
        objects.adjust(self.workspace.document, **{spec.name: value})

    def _pick_around(self, id: int) -> None:
        objects.adjust(self.workspace.document, around=(id,) if id else ())

    def _on_gesture(self, points: objects.Points, plane: Mapping[str, int]) -> None:
        canvas, workspace, tool = self._required(), self.workspace, self._tool
        self.status.say(TOOLS[tool])
        where = workspace.document, workspace.required().name, canvas
        if found := use_tool(
            *where, tool, points, plane, workspace.class_id, self.kinds.name.value
        ):
            number, outline = found
            self._pointing().outline(outline)
            if tool == FIND and canvas.measured:
                self.table.selectRow(number - 1)

    def _go_to(self, at: int) -> None:
        assert self._measured
        plane, x, y = centre_of(self._measured, at + 1)
        self.workspace.required().source.frame().go_to(self.viewer, plane, x, y)
        self._pointing().outline(outline_in(self._measured, at + 1, plane))

    def _measure(self) -> None:
        canvas = self._required()

        def done(measured: Measured) -> None:
            if canvas is not self._canvas:
                return self.status.say("The objects changed meanwhile. Measure again.")
            self._fill(measured)

        self.status.start("Measuring", canvas.everything, done)

    def _save(self) -> None:
        canvas, measured, source = (
            self._required(),
            self._measured,
            self.workspace.required().source,
        )
        if not self.session.up_to_date:
            raise ValueError("The objects are not up to date. Press Run, or wait for them.")
        stem, beside = f"{source.layer.name} objects", source.path and source.path.parent
        if not (
            path := dialogs.file_to_save(self.native, "Save the objects", _FILES, stem, beside)
        ):
            return

        def work(progress: Progress) -> None:
            found = measured or canvas.everything(progress)
            if path.suffix.lower() == ".csv":
                write_table(found.table, path, overwrite=True)
            else:
                write_objects(found, path, True, progress)

        self.status.start("Saving", work, lambda _: self.status.say(f"Saved {path.name}."))
