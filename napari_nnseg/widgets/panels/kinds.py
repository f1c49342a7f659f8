"""Sorting objects into kinds, from examples or by a threshold."""

import math
from collections import Counter
from functools import partial

import numpy as np
import pandas as pd
from magicgui.widgets import FloatSpinBox, LineEdit

from ...core.objects.kinds import Kinds, Threshold
from ...study.objects import Taught, examples_of, forget_kinds, kinds_from
from ..workspace import Workspace
from .histogram import Histogram
from .layout import AddField, button, form, plain_label, show_value
from .pickers import Picker
from .status import Status

_NO_MEASUREMENTS = ("object", "class_id", "region")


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
        #: The examples that the rule was last learned from, with their document.
        self._learned = workspace.document, examples_of(workspace.document)

    def fill(self, table: pd.DataFrame) -> None:
        self._table, rule = table, self._rule()
        names = [c for c in table.select_dtypes("number") if c not in _NO_MEASUREMENTS]
        usual = next((name for name in names if name.startswith("mean_")), None)
        if names:
            chosen = self.column.value or (rule.column if rule else usual)
            self.column.offer([(name, name) for name in names], chosen)
        self._draw()

    def refresh(self) -> None:
        """Learn again if the examples have changed, by a click or by undo."""
        document, model = self.workspace.document, self.workspace.session.model
        examples = examples_of(document)
        counts = Counter(shape.name for shapes in examples.values() for shape in shapes)
        listed = ", ".join(f"{count} {name}" for name, count in sorted(counts.items()))
        self.counted.setText(
            listed and f"Examples: {listed}." + " Add a second kind." * (len(counts) < 2)
        )
        if self._learned[0] is not document:
            self._learned = document, examples
        if examples == self._learned[1] or self.status.busy or not (model and model.objects):
            return
        self._learned = document, examples
        if len(counts) > 1:
            images = [Taught(document.image(n), document.corrections(n)) for n in examples]
            self.status.start(
                "Learning kinds", partial(kinds_from, model, images), document.use_kinds
            )
        elif not self._rule():
            document.use_kinds(None)

    def _rule(self) -> Threshold | None:
        kinds = self.workspace.document.setup.current_kinds()
        return kinds.threshold if kinds else None

    def _draw(self) -> None:
        rule, name = self._rule(), self.column.value
        value = rule.value if rule and rule.column == name else math.nan
        values = self._table[name].to_numpy(float) if name in self._table else np.zeros(0)
        self.histogram.fill(values, value)
        show_value(self.value, 0 if math.isnan(value) else value)

    def _set_threshold(self, value: float) -> None:
        if not self.column.value:
            raise ValueError("A threshold needs the table of objects. Tick objects on a class.")
        rule = Threshold(self.column.value, float(value))
        self.workspace.document.use_kinds(Kinds(("negative", "positive"), rule))
