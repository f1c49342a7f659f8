"""A control for each of a method's options."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from magicgui import widgets

from ...core.options import AUTO, Option
from .layout import AddField, form, show_value

# Past this many values a slider cannot reach each one.
_LONGEST_SLIDER = 256
# The box holds a float, and a seed must survive that.
_EXACT = 2**31 - 1


class OptionControls:
    """``basic`` has what is always on show, and ``advanced`` the rest; if ``flat``, everything."""

    def __init__(
        self,
        specs: Sequence[Option],
        add: AddField,
        changed: Callable[[Option, object], None],
        flat: bool = False,
    ) -> None:
        self._specs, self._shown = specs, {spec.name: spec.default for spec in specs}
        self.widgets = {spec.name: add(spec.name, _control(spec)) for spec in specs}
        for spec in specs:
            self.widgets[spec.name].tooltip = f"{spec.help} Default: {spec.default}."
            self.widgets[spec.name].changed.connect(partial(self._on_change, changed, spec))
        rows = [
            (s.basic and not flat, (s.name.replace("_", " "), self.widgets[s.name])) for s in specs
        ]
        self.basic = form(*(row for basic, row in rows if basic))
        self.advanced = form(*(row for basic, row in rows if not basic))

    def show(self, values: Mapping[str, Any], enabled: bool = True) -> None:
        for spec in self._specs:
            if (value := values[spec.name]) != self._shown[spec.name]:
                control, self._shown[spec.name] = self.widgets[spec.name], value
                if spec.kind == "names":
                    value = ", ".join(map(str, value))
                number = value == AUTO and spec.kind != "choice"
                show_value(control, control.native.minimum() if number else value)
        for part in (self.basic, self.advanced):
            part.setEnabled(enabled)

    def _on_change(
        self, changed: Callable[[Option, object], None], spec: Option, value: Any
    ) -> None:
        if spec.kind == "names" and self.widgets[spec.name].native.isModified():
            return
        self._shown[spec.name] = AUTO if spec.auto and value < spec.low else value
        changed(spec, self._shown[spec.name])


class _NamesEdit(widgets.LineEdit):
    """Names with commas between them. They count once the typing is done."""

    def __init__(self) -> None:
        super().__init__()
        self.native.setPlaceholderText("all")
        self.native.editingFinished.connect(self._finish)

    def _finish(self) -> None:
        if self.native.isModified():
            self.native.setModified(False)
            self.native.clearFocus()  # Keys that are meant for the classes must not land here.
            self.changed.emit(self.value)


def _control(spec: Option) -> widgets.Widget:
    if spec.kind == "choice":
        return widgets.ComboBox(choices=spec.choices, value=spec.default)
    if spec.kind == "bool":
        return widgets.CheckBox(value=spec.default)
    if spec.kind == "names":
        return _NamesEdit()
    whole = spec.kind == "int"
    step = spec.step
    if not whole and step == 1:
        step = 10.0 ** math.floor(math.log10((spec.high - spec.low) / 50))
    if spec.basic and not spec.auto and (not whole or (step == 1 and spec.high <= _LONGEST_SLIDER)):
        slider: Any = widgets.Slider if whole else widgets.FloatSlider
        return slider(value=spec.default, min=spec.low, max=spec.high, step=step)
    # Only the box for floats can show a word, so it serves for whole numbers too.
    control = widgets.FloatSpinBox(step=step)
    box = control.native
    box.setDecimals(0 if whole else 6 if 0 < min(spec.low or 1, spec.high) < 1e-3 else 3)
    box.setRange(
        spec.low - step * spec.auto, min(spec.high, _EXACT)
    )  # One step below the range is "auto".
    box.setValue(box.minimum() if spec.default == AUTO else spec.default)
    box.setSpecialValueText(AUTO if spec.auto else "")
    box.setKeyboardTracking(False)
    return control
