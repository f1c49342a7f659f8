"""The classes of the marks: their keys, colours, names and counts."""

from typing import Any

from qtpy.QtCore import Qt
from qtpy.QtGui import QColor, QIcon, QPixmap
from qtpy.QtWidgets import (
    QAbstractItemView,
    QHeaderView,
    QSizePolicy,
    QTableWidget,
    QTableWidgetItem,
)

from ..layers.marks import MarkLayer
from ..layers.shape_marks import ShapeMarks
from ..workspace import Workspace
from . import dialogs
from .layout import TICK_BOXES, button, column, row
from .status import Status

KEY, NAME, COUNT, IGNORED = range(4)
_ROW_HEIGHT, _MOST_ROWS = 22, 6
_HELP = (
    "Press a class's number on the image, or click it here, and draw. Double-click a name or a "
    "colour to change it. An ignored class, such as bare glass, is left out of shares and objects."
)


class ClassList:
    def __init__(self, workspace: Workspace, status: Status) -> None:
        self.workspace, guarded = workspace, status.guarded
        self.table = table = QTableWidget(0, 4)
        table.setToolTip(_HELP)
        table.horizontalHeader().hide()
        table.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        table.horizontalHeader().setSectionResizeMode(NAME, QHeaderView.ResizeMode.Stretch)
        table.verticalHeader().hide()
        table.verticalHeader().setMinimumSectionSize(_ROW_HEIGHT)
        table.verticalHeader().setDefaultSectionSize(_ROW_HEIGHT)
        table.setShowGrid(False)
        table.setStyleSheet(TICK_BOXES)
        table.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        table.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        table.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        table.setEditTriggers(QAbstractItemView.EditTrigger.DoubleClicked)
        # With the focus, the table would take the number keys for itself.
        table.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        table.cellClicked.connect(lambda at, cell: guarded(self._click)(at, cell))
        table.cellDoubleClicked.connect(lambda at, cell: guarded(self._recolour)(at, cell))
        table.itemChanged.connect(lambda item: guarded(self._rename)(item.row()))
        self.add = button(
            "Add", "Add a class; so does the next free number key.", guarded(self._add)
        )
        self.remove = button("Remove", "Remove this class and its marks.", guarded(self._remove))
        self.assign = button(
            "Assign…", "Move the selected shapes to another class.", guarded(self._assign)
        )
        self.native = column(table, row(self.add, self.remove, self.assign))

    def refresh(self) -> None:
        marks, table = self.workspace.marks, self.table
        legend = marks.legend if marks else {}
        table.blockSignals(True)
        table.setRowCount(len(legend))
        for at, (value, label) in enumerate(legend.items()):
            assert marks
            count = marks.count(value)
            key = self._cell(at, KEY, str(at + 1) if at < 9 else "")
            if key.data(Qt.ItemDataRole.UserRole) != label.colour:  # A new icon means a repaint.
                key.setData(Qt.ItemDataRole.UserRole, label.colour)
                key.setIcon(_swatch(label.colour))
            self._cell(at, NAME, label.name.removesuffix("*"))
            self._cell(at, COUNT, "" if count is None else f"{count} drawn")
            state = Qt.CheckState.Checked if label.ignored else Qt.CheckState.Unchecked
            self._cell(at, IGNORED, "ignore").setCheckState(state)
            if value == marks.current:
                table.selectRow(at)
        table.blockSignals(False)
        table.setFixedHeight(min(max(len(legend), 2), _MOST_ROWS) * _ROW_HEIGHT + 6)
        self.remove.enabled = bool(legend)
        self.assign.enabled = isinstance(marks, ShapeMarks)

    def _cell(self, at: int, cell: int, text: str) -> QTableWidgetItem:
        if (item := self.table.item(at, cell)) is None:
            self.table.setItem(at, cell, item := QTableWidgetItem())
            if cell != NAME:
                item.setFlags(Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable)
        item.setText(text)
        return item

    def _marks(self) -> MarkLayer:
        if self.workspace.marks is None:
            self.workspace.new_marks()
        assert self.workspace.marks
        return self.workspace.marks

    def _value(self, at: int) -> Any:
        return list(self._marks().legend)[at]

    def _click(self, at: int, cell: int) -> None:
        """The word beside the box ticks it too, and ticking leaves the class and tool in hand."""
        if cell != IGNORED:
            return self._choose(at)
        box, states = self.table.item(at, cell), Qt.CheckState
        box.setCheckState(
            states.Unchecked if box.checkState() == states.Checked else states.Checked
        )

    def _choose(self, at: int) -> None:
        marks = self._marks()
        marks.choose(self._value(at))
        self.workspace.viewer.layers.selection.active = marks.layer
        marks.start_drawing()

    def _add(self) -> None:
        if self.workspace.marks:
            self.workspace.marks.add()
            self._choose(len(self.workspace.marks.legend) - 1)
        else:
            self.workspace.new_marks()

    def _remove(self) -> None:
        marks = self._marks()
        if (label := marks.legend.get(marks.current)) is None:
            raise ValueError("Click the class to remove.")
        question = f"Remove the class {label.name!r} and all its marks?"
        if marks.count(marks.current) == 0 or dialogs.confirm(self.table, question):
            marks.remove(marks.current)

    def _assign(self) -> None:
        marks = self._marks()
        if not (isinstance(marks, ShapeMarks) and marks.layer.selected_data):
            raise ValueError("No shape is selected. Press S on the image, and click one.")
        names = [each.name for each in marks.classes]
        if (at := dialogs.menu(self.assign.native, names)) is not None:
            marks.assign_selected(self._value(at))

    def _rename(self, at: int) -> None:
        marks, value = self._marks(), self._value(at)
        name = self.table.item(at, NAME).text().strip()
        if name and self.table.item(at, IGNORED).checkState() == Qt.CheckState.Checked:
            name = name.removesuffix("*") + "*"
        try:
            marks.update(value, marks.legend[value]._replace(name=name))
        finally:
            self.refresh()

    def _recolour(self, at: int, cell: int) -> None:
        marks, value = self._marks(), self._value(at)
        if cell == KEY and (colour := dialogs.colour(self.table, marks.legend[value].colour)):
            marks.update(value, marks.legend[value]._replace(colour=colour))


def _swatch(colour: str) -> QIcon:
    patch = QPixmap(16, 16)
    patch.fill(QColor(colour))
    icon = QIcon(patch)
    icon.addPixmap(patch, QIcon.Mode.Selected)  # Or Qt tints it.
    return icon
