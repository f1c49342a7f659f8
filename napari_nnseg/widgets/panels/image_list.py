"""A study's images, each with a picture, its state and its shares. Only those in view are drawn."""

import html
from functools import lru_cache
from pathlib import Path

from qtpy.QtCore import QAbstractListModel, QModelIndex, QSize, Qt
from qtpy.QtGui import QColor, QIcon, QPainter, QPixmap
from qtpy.QtWidgets import QListView

from ...study.wording import UNFAMILIAR
from ..review import Review

_PICTURE = QSize(72, 54)
_APPROVED, _DOUBTFUL = QColor("#57ab5a"), QColor("#e69f00")


@lru_cache(maxsize=256)
def _icon(file: Path | None) -> QIcon:
    """A file in the cache is named for its content."""
    frame = QPixmap(_PICTURE)
    frame.fill(Qt.GlobalColor.transparent)
    if file and not (picture := QPixmap(str(file))).isNull():
        fit, smooth = Qt.AspectRatioMode.KeepAspectRatio, Qt.TransformationMode.SmoothTransformation
        picture, painter = picture.scaled(_PICTURE, fit, smooth), QPainter(frame)
        spare = frame.size() - picture.size()
        painter.drawPixmap(spare.width() // 2, spare.height() // 2, picture)
        painter.end()
    icon = QIcon(frame)
    icon.addPixmap(frame, QIcon.Mode.Selected)  # Or Qt tints it.
    return icon


class _Images(QAbstractListModel):
    def __init__(self) -> None:
        super().__init__()
        self.review: Review | None = None
        self.names: list[str] = []

    def rowCount(self, parent: QModelIndex | None = None) -> int:
        return len(self.names)

    def data(self, index: QModelIndex, role: int = Qt.ItemDataRole.DisplayRole) -> object:
        if self.review is None or not index.isValid():
            return None
        survey, name, roles = self.review.survey, self.names[index.row()], Qt.ItemDataRole
        row = survey.rows.get(name, {})
        try:
            if role == roles.DecorationRole:
                return _icon(survey.pictures.get(name))
            if role == roles.ForegroundRole:
                doubtful = "error" in row or (row.get("unfamiliar") or 0) >= UNFAMILIAR
                return _APPROVED if survey.is_approved(name) else _DOUBTFUL if doubtful else None
            if role in (roles.DisplayRole, roles.ToolTipRole):
                shares = (f"{label} {share:.0%}" for label, share in row.get("shares", {}).items())
                facts = row.get("error") or ", ".join(shares) or " "
                text = f"{name}\n{self._state(name)}\n{facts}"
                # Qt takes a tooltip for HTML.
                return text if role == roles.DisplayRole else f"<pre>{html.escape(text)}</pre>"
        except ValueError as error:  # One of its files is damaged, or it has just been removed.
            return f"{name}\n{error}\n " if role == roles.DisplayRole else None
        return None

    def _state(self, name: str) -> str:
        assert self.review
        study, survey = self.review.study, self.review.survey
        marks = study.marks(name)
        states = {
            "approving…": name in survey.approving,
            "✓ approved": study.approval(name),
            "marked": marks.shapes or marks.painted is not None,
            "corrected": study.corrections(name).shapes,
        }
        text = ", ".join(state for state, holds in states.items() if holds) or "to review"
        unfamiliar = survey.rows.get(name, {}).get("unfamiliar")
        return text if unfamiliar is None else f"{text}, {unfamiliar:.0%} unfamiliar"


class ImageList(QListView):
    def __init__(self) -> None:
        super().__init__()
        self._images = _Images()
        self.setModel(self._images)
        self.setIconSize(_PICTURE)
        self.setUniformItemSizes(True)
        self.setMinimumHeight(3 * _PICTURE.height())
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setTextElideMode(Qt.TextElideMode.ElideRight)
        # With the focus, the list would take the keys for a search of its own.
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)

    def name_at(self, index: QModelIndex) -> str:
        return self._images.names[index.row()]

    def show_review(self, review: Review | None) -> None:
        images, names = self._images, review.order if review else []
        if review is not images.review or names != images.names:
            images.beginResetModel()
            images.review, images.names = review, names
            images.endResetModel()
        if review and review.name in names:
            self.setCurrentIndex(images.index(names.index(review.name)))
        self.viewport().update()
