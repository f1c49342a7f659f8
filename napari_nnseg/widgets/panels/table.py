"""A table that draws only the rows in view, so that a million objects cost nothing."""

import html

import pandas as pd
from qtpy.QtCore import QAbstractTableModel, QModelIndex, Qt
from qtpy.QtWidgets import QAbstractItemView, QTableView


class _Rows(QAbstractTableModel):
    def __init__(self) -> None:
        super().__init__()
        self.frame = pd.DataFrame()

    def rowCount(self, parent: QModelIndex | None = None) -> int:
        return len(self.frame)

    def columnCount(self, parent: QModelIndex | None = None) -> int:
        return self.frame.shape[1]

    def data(self, index: QModelIndex, role: int = Qt.ItemDataRole.DisplayRole) -> str | None:
        if role not in (Qt.ItemDataRole.DisplayRole, Qt.ItemDataRole.ToolTipRole):
            return None
        value = self.frame.iat[index.row(), index.column()]
        if role == Qt.ItemDataRole.ToolTipRole:  # Qt takes a tooltip for HTML.
            return f"<p>{html.escape(value)}</p>" if isinstance(value, str) else None
        if pd.isna(value):
            return ""
        if pd.api.types.is_float(value):
            return f"{value:.4g}" if abs(value) < 1000 else f"{value:.0f}"
        return str(value)

    def headerData(
        self, at: int, side: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole
    ) -> str | None:
        heading = role == Qt.ItemDataRole.DisplayRole and side == Qt.Orientation.Horizontal
        return str(self.frame.columns[at]) if heading and at < self.frame.shape[1] else None


class Table(QTableView):
    def __init__(self, height: int = 180) -> None:
        super().__init__()
        self._rows = _Rows()
        self.setModel(self._rows)
        self.setMinimumHeight(height)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(22)
        self.horizontalHeader().setStretchLastSection(True)
        self.horizontalHeader().setMaximumSectionSize(190)
        self.horizontalHeader().setResizeContentsPrecision(20)
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.setWordWrap(False)

    @property
    def frame(self) -> pd.DataFrame:
        return self._rows.frame

    def fill(self, frame: pd.DataFrame) -> None:
        self._rows.beginResetModel()
        self._rows.frame = frame
        self._rows.endResetModel()
        self.resizeColumnsToContents()
