"""The dock behind every method. All that is particular to one comes from the method itself."""

from functools import partial
from typing import ClassVar

from magicgui.widgets import CheckBox
from napari import Viewer

from ...core.options import Option
from ...core.registry import method_named
from ...pipeline.live import controller as live
from ...pipeline.prediction.prediction import PROBABILITIES, UNCERTAINTY
from ..layers.arrays import MOSAIC
from ..panels.files import Files
from ..panels.layout import Fold, button, column, plain_label, row, show_value
from ..panels.options import OptionControls
from ..panels.report import ReportPanel
from ..panels.summary import Summary
from ..panels.uncertain import UncertainPlaces
from .marking import MarkingDock

_OUTPUTS = {
    PROBABILITIES: "How likely each class is. A slider under the image picks the class.",
    UNCERTAINTY: "Bright where the two likeliest classes nearly tie.",
    MOSAIC: "A mask for each class. A slider under the image picks the class.",
}


class MethodDock(MarkingDock):
    """Its fields are ``image``, ``shapes``, the training settings and the method's options."""

    method: ClassVar[str]

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        kind, workspace, status = method_named(self.method), self.workspace, self.status
        self.controls = OptionControls(kind.options.specs(), self.field, self._on_option)
        self.run_button = button("Run", f"{kind.summary} Train, and label the image.", self.run)
        self.field("live", CheckBox(text="Live", tooltip="Run again after every edit."))
        self.live.changed.connect(self._on_live)
        self.uncertain, self.report = UncertainPlaces(workspace, status), ReportPanel()
        self.files, self.outputs = Files(workspace, status), {}
        for name, help in ({n: each.help for n, each in kind.extras.items()} | _OUTPUTS).items():
            box = self.field(f"show_{name}", CheckBox(text=name.capitalize(), tooltip=help))
            box.changed.connect(partial(self._on_output, name))
            self.outputs[name] = box
        self.loaded_note = plain_label()
        self.unload = button(
            "Train instead",
            "Learn from the marks again.",
            lambda: workspace.document.use_model(None),
        )
        self._banner = column(self.loaded_note, self.unload)
        running = row(self.run_button, self.live)
        running.layout().setStretch(0, 1)
        self.lay_out(
            *(
                self.inputs.native,
                self.recovery.native,
                self.classes.native,
                self.controls.basic,
                self._banner,
            ),
            *(running, status.native, self.uncertain.button),
            Fold("More layers", *self.outputs.values()),
            Fold("Settings", self.controls.advanced, self.inputs.more),
            *(Fold("Files", self.files.native), self.report.native),
        )
        self.listen(self.session.happened, Summary(workspace, status).show)
        self.listen(self.session.happened, self._on_event)
        self.listen(self.session.shown, self.files.refresh)
        with workspace.editing():
            self.raised()
            status.guarded(workspace.join)(self)

    def refresh(self) -> None:
        setup = self.workspace.document.setup
        super().refresh()
        self.files.refresh()
        self.controls.show(setup.options_of(self.method), enabled=setup.model is None)
        show_value(self.live, self.session.live)
        for name, box in self.outputs.items():
            show_value(box, name in self.session.extras)
        self._banner.setVisible(setup.model is not None)
        if model := setup.model:
            note = f"Using {setup.model_name} ({model.method}), with its own settings."
            self.loaded_note.setText(note)

    def run(self) -> None:
        """Start afresh, as the pixels and the marks may have been changed in place."""
        with self.workspace.editing(announce=False):
            self.raised()
            for each in self.workspace.opened:
                each.read_again()
        self.session.run()

    def raised(self) -> None:
        self.status.guarded(self.workspace.document.configure)(self.method)

    def _on_option(self, spec: Option, value: object) -> None:
        # Such an option needs no training, so it shows at once even with Live off.
        at_once = spec.adjustable and not (self.session.stale or self.session.live)
        try:
            self.workspace.document.configure(self.method, **{spec.name: value})
        except ValueError as error:
            self.session.cancel()
            return self.status.fail(error)
        if at_once:
            self.session.run()

    def _on_live(self, on: bool) -> None:
        self.session.live = on
        self.workspace.changed.emit()
        if on and self.session.stale:
            self.session.run()

    def _on_output(self, name: str, on: bool) -> None:
        (self.session.extras.add if on else self.session.extras.discard)(name)
        self.workspace.changed.emit()
        if self.session.live or not self.session.stale:
            self.session.run()

    def _on_event(self, event: object) -> None:
        if isinstance(event, live.Shown) and self.workspace.document.setup.method == self.method:
            self.report.show(self.session.model)
