"""The classes of the marks: their keys, colours, names and counts."""

from collections import Counter

from qtpy.QtCore import Qt
from qtpy.QtGui import QColor, QIcon, QPixmap
from qtpy.QtWidgets import (
    QAbstractItemView,
    QHeaderView,
    QSizePolicy,
    QTableWidget,
    QTableWidgetItem,
)
from superqt.utils import signals_blocked

from ...data.annotations import Annotations
from ...study.objects import object_ids, set_objects
from ..layers.shape_marks import ShapeMarks
from ..shortcuts import CLASS_KEYS
from ..workspace import Workspace
from . import dialogs
from .layout import TICK_BOXES, button, check_state, column, row
from .status import Status

KEY, NAME, COUNT, IGNORED, OBJECTS = range(5)
_ROW_HEIGHT, _MOST_ROWS = 22, 6
_HELP = (
    "Press a class's number on the image, or click it here, and draw. Double-click a name or a "
    "colour to change it. An ignored class, such as bare glass, is left out of shares and objects. "
    "Tick objects to have cells cut apart and counted."
)


class ClassList:
    def __init__(self, workspace: Workspace, status: Status) -> None:
        self.workspace, guarded = workspace, status.guarded
        self.table = table = QTableWidget(0, 5)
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
        table.itemChanged.connect(lambda item: guarded(self._on_item)(item))
        self.add = button(
            "Add", "Add a class; so does the next free number key.", guarded(self._add)
        )
        self.remove = button("Remove", "Remove this class and its marks.", guarded(self._remove))
        self.assign = button(
            "Assign…", "Move the selected shapes to another class.", guarded(self._assign)
        )
        self.native = column(table, row(self.add, self.remove, self.assign))

    def refresh(self) -> None:
        workspace, table = self.workspace, self.table
        classes, current = workspace.document.classes, workspace.current
        marks = workspace.document.marks(current.name) if current else Annotations()
        counts = Counter(shape.class_id for shape in marks.shapes)
        objects = object_ids(workspace.document)
        with signals_blocked(table):
            table.setRowCount(len(classes))
            for at, label in enumerate(classes):
                key = self._cell(at, KEY, CLASS_KEYS[at : at + 1])
                if key.data(Qt.ItemDataRole.UserRole) != label.colour:  # A new icon is a repaint.
                    key.setData(Qt.ItemDataRole.UserRole, label.colour)
                    key.setIcon(_swatch(label.colour))
                self._cell(at, NAME, label.name.removesuffix("*"))
                self._cell(at, COUNT, f"×{counts[label.id]}" if marks.painted is None else "")
                self._cell(at, IGNORED, "ignore").setCheckState(check_state(label.ignored))
                self._cell(at, OBJECTS, "objects").setCheckState(check_state(label.id in objects))
                if label.id == workspace.class_id:
                    table.selectRow(at)
        table.setFixedHeight(min(max(len(classes), 2), _MOST_ROWS) * _ROW_HEIGHT + 6)
        self.remove.enabled = bool(classes)
        self.assign.enabled = isinstance(workspace.marks, ShapeMarks)

    def _cell(self, at: int, cell: int, text: str) -> QTableWidgetItem:
        if (item := self.table.item(at, cell)) is None:
            self.table.setItem(at, cell, item := QTableWidgetItem())
            if cell != NAME:
                item.setFlags(Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable)
        item.setText(text)
        return item

    def _click(self, at: int, cell: int) -> None:
        """The word beside the box ticks it too, and ticking leaves the class and tool in hand."""
        if cell not in (IGNORED, OBJECTS):
            return self._choose(self.workspace.document.classes[at].id)
        box = self.table.item(at, cell)
        box.setCheckState(check_state(box.checkState() != Qt.CheckState.Checked))

    def _choose(self, id: int) -> None:
        if self.workspace.marks is None:
            with self.workspace.editing():
                self.workspace.required().show_marks()
        self.workspace.choose(id)

    def _add(self) -> None:
        self.workspace.required()
        self._choose(self.workspace.document.add_class())

    def _remove(self) -> None:
        document, id = self.workspace.document, self.workspace.class_id
        name = next(each.name for each in document.classes if each.id == id)
        question = f"Remove the class {name!r}, with its marks and corrections on every image?"
        if not document.parts_with(id) or dialogs.confirm(self.table, question):
            self.workspace.remove_class(id)

    def _assign(self) -> None:
        marks, classes = self.workspace.marks, self.workspace.document.classes
        if not (isinstance(marks, ShapeMarks) and marks.layer.selected_data):
            raise ValueError("No shape is selected. Press S on the image, and click one.")
        if (at := dialogs.menu(self.assign.native, [each.name for each in classes])) is not None:
            marks.assign_selected(classes[at].id)

    def _on_item(self, item: QTableWidgetItem) -> None:
        if item.column() != OBJECTS:
            return self._rename(item.row())
        document, ticked = self.workspace.document, item.checkState() == Qt.CheckState.Checked
        try:
            set_objects(document, document.classes[item.row()].id, ticked)
        finally:
            self.refresh()

    def _rename(self, at: int) -> None:
        document, name = self.workspace.document, self.table.item(at, NAME).text().strip()
        if name and self.table.item(at, IGNORED).checkState() == Qt.CheckState.Checked:
            name = name.removesuffix("*") + "*"
        try:
            document.put_class(document.classes[at]._replace(name=name))
        finally:
            self.refresh()

    def _recolour(self, at: int, cell: int) -> None:
        label = self.workspace.document.classes[at]
        if cell == KEY and (colour := dialogs.colour(self.table, label.colour)):
            self.workspace.document.put_class(label._replace(colour=colour))


def _swatch(colour: str) -> QIcon:
    patch = QPixmap(16, 16)
    patch.fill(QColor(colour))
    icon = QIcon(patch)
    icon.addPixmap(patch, QIcon.Mode.Selected)  # Or Qt tints it.
    return icon
