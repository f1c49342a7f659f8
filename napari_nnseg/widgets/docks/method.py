"""The dock behind every method. All that is particular to one comes from the method itself."""

from typing import ClassVar

from magicgui.widgets import CheckBox
from napari import Viewer

from ...core.options import Option
from ...core.registry import method_named
from ...pipeline.live import controller as live
from ...pipeline.model.model import Model
from ...pipeline.prediction.prediction import LABELS, PROBABILITIES, UNCERTAINTY
from ..layers.arrays import MOSAIC
from ..panels.class_list import ClassList
from ..panels.files import Files
from ..panels.inputs import Inputs
from ..panels.layout import Fold, button, column, plain_label, row
from ..panels.options import OptionControls
from ..panels.report import ReportPanel
from ..panels.summary import Summary
from ..panels.uncertain import UncertainPlaces
from .dock import Dock

_OUTPUTS = {
    PROBABILITIES: "How likely each class is. A slider under the image picks the class.",
    UNCERTAINTY: "Bright where the two likeliest classes nearly tie.",
    MOSAIC: "A mask for each class. A slider under the image picks the class.",
}


class MethodDock(Dock):
    method: ClassVar[str]

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        kind, workspace, status = method_named(self.method), self.workspace, self.status
        #: A model to use as it is, in place of training.
        self.loaded: Model | None = None
        self._summary = Summary(workspace)
        self._stale = True

        self.inputs, self.classes = Inputs(workspace, status), ClassList(workspace, status)
        self.controls = OptionControls(kind.options.specs(), self._on_option)
        self.run_button = button("Run", f"{kind.summary} Train, and label the image.", self.run)
        self.live = CheckBox(text="Live", value=True, tooltip="Run again after every edit.")
        self.live.changed.connect(self._on_live)
        self.uncertain, self.report = UncertainPlaces(workspace, status), ReportPanel()
        self.files = Files(workspace, status, self.method, self.controls.values, self.use_model)
        self.outputs = {}
        for name, help in ({n: each.help for n, each in kind.extras.items()} | _OUTPUTS).items():
            self.outputs[name] = CheckBox(text=name.capitalize(), tooltip=help)
            self.outputs[name].changed.connect(self._on_output)
        self.loaded_note = plain_label()
        self.unload = button("Train instead", "Learn from the marks again.", self.use_model)
        self._banner = column(self.loaded_note, self.unload)
        self._banner.hide()
        running = row(self.run_button, self.live)
        running.layout().setStretch(0, 1)
        self.folds = {
            "layers": Fold("More layers", column(*self.outputs.values())),
            "settings": Fold("Settings", column(self.controls.advanced, self.inputs.more)),
            "files": Fold("Files", self.files),
        }
        self.lay_out(
            *(self.inputs, self.classes, self.controls.basic, self._banner, running, status),
            *(self.uncertain, *self.folds.values(), self.report),
        )
        status.guarded(workspace.join)(self)
        self.listen(workspace.edited, self._on_edit)
        self.listen(self.session.shown, self.files.refresh)
        self.raised()

    def refresh(self) -> None:
        self.inputs.refresh()
        self.classes.refresh()
        self.files.refresh()

    def run(self) -> None:
        """Start afresh, as the pixels may have been changed in place."""
        for subject in self.workspace.subjects:
            subject.source.forget()
        self._start()

    def use_model(self, model: Model | None = None, name: str = "") -> None:
        self.loaded = model
        self._banner.setVisible(model is not None)
        for part in (self.controls.basic, self.controls.advanced):
            part.setEnabled(model is None)
        if model:
            self.loaded_note.setText(f"Using {name} ({model.method}), with its own settings.")
        self._start()

    def raised(self) -> None:
        if self.session.owner is not self:
            self.session.take(self, self._on_event)
            self._on_edit()

    def stop(self) -> None:
        if self.session.owner is self:
            self._stale = True
            self.session.cancel()

    def _start(self, delay: float = 0.0) -> None:
        self.session.take(self, self._on_event)
        try:
            subject = self.workspace.required()
            source = self.loaded or self.workspace.training(self.method, self.controls.values())
            offered = {*method_named(source.method).extras, *_OUTPUTS}
            ticked = [name for name, box in self.outputs.items() if box.value and name in offered]
            regions = subject.source.regions(subject.within)
            request = live.Request(source, subject.source.image(), (LABELS, *ticked), regions)
        except ValueError as error:
            self.stop()
            return self.status.fail(error)
        self._stale = False
        self.session.start(subject, request, delay)
        self.status.working("Labelling" if self.loaded else "Training")

    def _on_edit(self, delay: float = 0.0) -> None:
        self._stale = True
        if self.session.owner is not self:
            hidden = self.native.visibleRegion().isEmpty()
            if hidden or isinstance(self.session.owner, MethodDock):
                return
        if self.live.value:
            self._start(delay)
        else:
            self.status.say("Press Run to bring the labels up to date.")

    def _on_option(self, spec: Option) -> None:
        if spec.adjustable and not self._stale:
            return self._start(live.DEBOUNCE)
        self.session.take(self, self._on_event)
        self._on_edit(live.DEBOUNCE)

    def _on_live(self, on: bool) -> None:
        if on and self._stale:
            self._start()

    def _on_output(self) -> None:
        if self.live.value or not self._stale:
            self._start()

    def _on_event(self, event: live.Event) -> None:
        if text := self._summary.after(event):
            self.status.say(text)
        match event:
            case live.Working(stage, share):
                self.status.working(stage, share)
            case live.Shown():
                self.report.show(self.session.controller.model)
            case live.Idle():
                self.status.rest()
            case live.Failed(message, needs_marks):
                self._stale = True
                self.status.say(message, failed=not needs_marks)
