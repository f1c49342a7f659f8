"""Arranging magicgui's widgets and Qt's side by side."""

from collections.abc import Callable
from typing import Any

from magicgui.widgets import PushButton
from qtpy.QtCore import Qt
from qtpy.QtWidgets import (
    QFormLayout,
    QHBoxLayout,
    QLabel,
    QSizePolicy,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

#: napari's theme draws an empty box in a list in the list's own colour.
TICK_BOXES = "QAbstractItemView::indicator:unchecked { border: 1px solid grey; }"


def native(widget: Any) -> QWidget:
    return getattr(widget, "native", widget)


def _filled(layout: Any, widgets: tuple[Any, ...]) -> QWidget:
    box = QWidget()
    box.setLayout(layout)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(4)
    for widget in widgets:
        layout.addWidget(native(widget))
    return box


def column(*widgets: Any) -> QWidget:
    return _filled(QVBoxLayout(), widgets)


def row(*widgets: Any) -> QWidget:
    return _filled(QHBoxLayout(), widgets)


def form(*rows: tuple[str, Any]) -> QWidget:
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


def show_row(widget: Any, visible: bool) -> None:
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


class Fold(QWidget):
    """A heading that shows and hides its content, whose size may change meanwhile."""

    def __init__(self, title: str, content: Any, opened: bool = False) -> None:
        super().__init__()
        self.content, self.heading = native(content), QToolButton()
        self.heading.setText(title)
        self.heading.setCheckable(True)
        self.heading.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.heading.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.heading.setStyleSheet("QToolButton { border: none; background: transparent; }")
        self.heading.toggled.connect(self.open)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(2)
        layout.addWidget(self.heading)
        layout.addWidget(self.content)
        self.open(opened)

    def open(self, opened: bool = True) -> None:
        self.heading.setChecked(opened)
        self.heading.setArrowType(Qt.ArrowType.DownArrow if opened else Qt.ArrowType.RightArrow)
        self.content.setVisible(opened)
