"""Menus of things that come and go."""

from collections.abc import Callable, Sequence
from typing import Any

from magicgui.widgets import ComboBox
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QComboBox, QListWidget
from superqt.utils import signals_blocked

from .layout import TICK_BOXES, check_state


class Picker(ComboBox):
    """``picked`` hears of the user's choices, and not of `offer`'s."""

    def __init__(self, tooltip: str, picked: Callable[[Any], None] = lambda _: None) -> None:
        self._offered: list[tuple[str, Any]] = []
        super().__init__(choices=lambda _: self._offered, tooltip=tooltip)
        self.native.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.changed.connect(lambda value: picked(value))

    def offer(self, choices: Sequence[tuple[str, Any]], value: Any) -> None:
        """With ``value`` chosen, or else the first."""
        with self.changed.blocked():
            if list(choices) != self._offered:
                self._offered = list(choices)
                self.native.clear()
                self.reset_choices()
            if choices:
                self.value = value if value in self.choices else self.choices[0]


#: magicgui gives None a meaning of its own.
NOTHING = "(none)"


def layer_choices(layers: Sequence[Any], nothing: str = "") -> list[tuple[str, Any]]:
    return [(nothing, NOTHING)] * bool(nothing) + [(each.name, each) for each in layers]


def layer_or_none(value: Any) -> Any:
    return None if value == NOTHING else value


class Ticks(QListWidget):
    """A list of things that have a name, such as layers or classes, to tick."""

    def __init__(self, tooltip: str, ticked: Callable[[list[Any]], None]) -> None:
        super().__init__()
        self._things: list[Any] = []
        self.setToolTip(tooltip)
        self.setFixedHeight(76)
        self.setStyleSheet(TICK_BOXES)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.itemChanged.connect(lambda _: ticked(self.ticked()))

    def ticked(self) -> list[Any]:
        states = (self.item(at).checkState() for at in range(self.count()))
        return [e for e, s in zip(self._things, states, strict=True) if s == Qt.CheckState.Checked]

    def offer(self, things: Sequence[Any], ticked: Sequence[Any]) -> None:
        with signals_blocked(self):
            if list(things) != self._things:
                self._things = list(things)
                self.clear()
                self.addItems([""] * len(things))
            for at, thing in enumerate(things):
                self.item(at).setText(thing.name)
                self.item(at).setCheckState(check_state(thing in ticked))
