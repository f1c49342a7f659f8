"""Sorting objects into kinds, from examples or by a threshold."""

import math

import numpy as np
import pandas as pd
from magicgui.widgets import FloatSpinBox, LineEdit

from ...study import kinds
from ...study.objects import forget_kinds
from ..workspace import Workspace
from .histogram import Histogram
from .layout import AddField, button, form, plain_label, show_value
from .pickers import Picker
from .status import Status


class KindsPanel:
    """``examples`` and ``threshold`` hold the controls of the two ways."""

    def __init__(self, workspace: Workspace, status: Status, add: AddField) -> None:
        self.workspace, self.status, guarded = workspace, status, status.guarded
        self.name = add("kind", LineEdit(tooltip="The kind of the objects that you click next."))
        self.name.native.setPlaceholderText("such as mitotic")
        self.counted = plain_label()
        self.column = add(
            "measurement", Picker("What the threshold applies to.", lambda _: self._draw())
        )
        self.value = add(
            "threshold",
            FloatSpinBox(min=-1e12, max=1e12, step=0.001, tooltip="The least that is positive."),
        )
        self.value.native.setKeyboardTracking(False)
        self.value.changed.connect(lambda value: guarded(self._set_threshold)(value))
        self.histogram = Histogram(guarded(self._set_threshold))
        self.clear = button(
            "Clear kinds",
            "Forget the threshold and the examples.",
            guarded(lambda: forget_kinds(workspace.document)),
        )
        self.threshold = form(("Of", self.column), ("From", self.value), ("", self.histogram))
        self.examples = form(("Kind", self.name), ("", self.counted))
        self._table = pd.DataFrame()
        self._examples = kinds.ExampleWatcher(workspace.document)

    def fill(self, table: pd.DataFrame) -> None:
        self._table = table
        if names := kinds.measurements(table):
            chosen = self.column.value or kinds.first_measurement(self.workspace.document, names)
            self.column.offer([(name, name) for name in names], chosen)
        self._draw()

    def refresh(self) -> None:
        """Learn again if the examples have changed, by a click or by undo."""
        document = self.workspace.document
        self.counted.setText(kinds.examples_text(document))
        if self._examples.document is not document:
            self._examples = kinds.ExampleWatcher(document)
        if not self.status.busy and (job := self._examples.job(self.workspace.session.model)):
            self.status.start("Learning kinds", job, document.use_kinds)

    def _draw(self) -> None:
        rule, name = kinds.threshold_of(self.workspace.document), self.column.value
        value = rule.value if rule and rule.column == name else math.nan
        values = self._table[name].to_numpy(float) if name in self._table else np.zeros(0)
        self.histogram.fill(values, value)
        show_value(self.value, 0 if math.isnan(value) else value)

    def _set_threshold(self, value: float) -> None:
        kinds.set_threshold(self.workspace.document, self.column.value, value)
