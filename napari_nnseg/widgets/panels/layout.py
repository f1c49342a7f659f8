"""Arranging magicgui's widgets and Qt's side by side."""

from collections.abc import Callable
from typing import Any, TypeAlias

from magicgui.widgets import PushButton, Widget
from magicgui.widgets.bases import ValueWidget
from qtpy.QtCore import Qt
from qtpy.QtWidgets import (
    QFormLayout,
    QHBoxLayout,
    QLabel,
    QLayout,
    QSizePolicy,
    QVBoxLayout,
    QWidget,
)
from superqt import QCollapsible

#: napari's theme draws an empty box in a list in the list's own colour.
TICK_BOXES = "QAbstractItemView::indicator:unchecked { border: 1px solid grey; }"


# Qt's own default for a widget's greatest height.
_ANY_HEIGHT = 2**24 - 1
Placed: TypeAlias = Widget | QWidget
#: Makes a control a field of its dock, under this name, and returns it.
AddField = Callable[[str, Any], Any]


def show_value(control: ValueWidget, value: object) -> None:
    """Set a control without taking that for the user's doing."""
    with control.changed.blocked():
        control.value = value


def check_state(ticked: bool) -> Qt.CheckState:
    return Qt.CheckState.Checked if ticked else Qt.CheckState.Unchecked


def native(widget: Placed) -> QWidget:
    return getattr(widget, "native", widget)


def _filled(layout: QLayout, widgets: tuple[Placed, ...]) -> QWidget:
    box = QWidget()
    box.setLayout(layout)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(4)
    for widget in widgets:
        layout.addWidget(native(widget))
    return box


def column(*widgets: Placed) -> QWidget:
    return _filled(QVBoxLayout(), widgets)


def row(*widgets: Placed) -> QWidget:
    return _filled(QHBoxLayout(), widgets)


def form(*rows: tuple[str, Placed]) -> QWidget:
    """Headings and controls. A control with no heading has the whole width."""
    layout = QFormLayout()
    layout.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
    box = _filled(layout, ())
    for heading, widget in rows:
        if heading:
            layout.addRow(heading, native(widget))
            layout.labelForField(native(widget)).setToolTip(native(widget).toolTip())
        else:
            layout.addRow(native(widget))
    return box


def show_row(widget: Placed, visible: bool) -> None:
    """Show or hide a control of a `form`, with its heading."""
    control = native(widget)
    control.setVisible(visible)
    if heading := control.parentWidget().layout().labelForField(control):
        heading.setVisible(visible)


def button(text: str, tooltip: str, action: Callable[[], object]) -> PushButton:
    widget = PushButton(text=text, tooltip=tooltip)
    widget.changed.connect(lambda: action())
    return widget


def plain_label(text: str = "") -> QLabel:
    """Names of classes, layers and files are never read as HTML."""
    label = QLabel(text)
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setWordWrap(True)
    label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    label.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    # A long path must not widen the dock.
    policy = QSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
    policy.setHeightForWidth(True)
    label.setSizePolicy(policy)
    return label


class Fold(QCollapsible):
    """A heading that shows and hides controls."""

    def __init__(self, title: str, *content: Placed) -> None:
        # superqt draws its arrows before napari's theme applies, so they are part of the text.
        super().__init__(f"▸ {title}", expandedIcon=" ", collapsedIcon=" ")
        self.toggled.connect(lambda on: self.setText(f"{'▾' if on else '▸'} {title}"))
        self.toggleButton().setStyleSheet("text-align: left; border: none; background: none;")
        self.setDuration(0)
        self.toggleButton().setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.layout().setContentsMargins(0, 0, 0, 0)
        self.layout().setSpacing(0)
        self.content().layout().addWidget(column(*content))
        # superqt would hold the content to the height that it had when it was unfolded.
        self.toggled.connect(lambda on: self.content().setMaximumHeight(_ANY_HEIGHT * on))
