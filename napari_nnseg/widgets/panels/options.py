"""A control for each of a method's options."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from magicgui import widgets

from ...core.options import AUTO, Option
from .layout import form

_LONGEST_SLIDER = 256


class OptionControls:
    """``basic`` has what is always on show, and ``advanced`` the rest."""

    def __init__(self, specs: Sequence[Option], changed: Callable[[Option], None]) -> None:
        self._specs = specs
        self.widgets = {spec.name: _control(spec) for spec in specs}
        # A control rounds its default, and must not turn it into another setting.
        self._untouched = {name: control.value for name, control in self.widgets.items()}
        for spec in specs:
            self.widgets[spec.name].tooltip = f"{spec.help} Default: {spec.default}."
            self.widgets[spec.name].changed.connect(lambda _, spec=spec: changed(spec))
        self.basic, self.advanced = (
            form(*((_heading(s), self.widgets[s.name]) for s in specs if s.basic == basic))
            for basic in (True, False)
        )

    def values(self) -> Mapping[str, Any]:
        """Of the options that are not at their defaults."""
        values = {spec: self.widgets[spec.name].value for spec in self._specs}
        return {
            spec.name: AUTO if spec.auto and value < spec.low else value
            for spec, value in values.items()
            if value != self._untouched[spec.name]
        }


def _heading(spec: Option) -> str:
    return spec.name.replace("_", " ").capitalize()


def _control(spec: Option) -> Any:
    if spec.kind == "choice":
        return widgets.ComboBox(choices=spec.choices, value=spec.default)
    if spec.kind == "bool":
        return widgets.CheckBox(value=spec.default)
    whole = spec.kind == "int"
    step = int(spec.step) if whole else 10.0 ** math.floor(math.log10((spec.high - spec.low) / 50))
    # One step below the range stands for "auto".
    low = spec.low - step * spec.auto
    value = low if spec.default == AUTO else spec.default
    short = (spec.high - low) / step <= _LONGEST_SLIDER and step == 1
    if spec.basic and not spec.auto and (short or not whole):
        kind = widgets.Slider if whole else widgets.FloatSlider
        return kind(value=value, min=low, max=spec.high, step=step)
    if whole:
        control = widgets.SpinBox(value=value, min=int(low), max=int(spec.high), step=step)
    else:
        control = widgets.FloatSpinBox(min=low, max=spec.high, value=value, step=step)
        control.native.setDecimals(6 if 0 < min(abs(low) or 1, value or 1) < 1e-3 else 3)
        control.native.setRange(low, spec.high)
        control.value = value
    control.native.setSpecialValueText(AUTO if spec.auto else "")
    control.native.setKeyboardTracking(False)
    return control
