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
            form(
                *(
                    (s.name.replace("_", " "), self.widgets[s.name])
                    for s in specs
                    if s.basic == basic
                )
            )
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


def _control(spec: Option) -> Any:
    if spec.kind == "choice":
        return widgets.ComboBox(choices=spec.choices, value=spec.default)
    if spec.kind == "bool":
        return widgets.CheckBox(value=spec.default)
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
    box.setRange(spec.low - step * spec.auto, spec.high)  # One step below the range is "auto".
    box.setValue(box.minimum() if spec.default == AUTO else spec.default)
    box.setSpecialValueText(AUTO if spec.auto else "")
    box.setKeyboardTracking(False)
    return control
