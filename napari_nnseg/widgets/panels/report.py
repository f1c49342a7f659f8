"""What a fitted method shows of itself: notes, error curve, pictures and table."""

import math

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from qtpy.QtCore import QPointF, Qt
from qtpy.QtGui import QColor, QImage, QPainter, QPaintEvent, QPen, QPixmap, QPolygonF
from qtpy.QtWidgets import QLabel, QWidget

from ...core.blocks import Floats
from ...pipeline.model.model import Model
from .layout import Fold, plain_label
from .table import Table

_SHEET_WIDTH = 240


class ErrorCurve(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.errors: NDArray[np.floating] = np.zeros(0)
        self.setFixedHeight(72)
        self.setToolTip("The training error at each step, from 0 at the bottom.")

    def paintEvent(self, event: QPaintEvent) -> None:
        errors = self.errors
        if len(errors) < 2:
            return
        painter, area = QPainter(self), self.rect().adjusted(1, self.fontMetrics().height(), -1, -2)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.drawText(
            self.rect(),
            Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignTop,
            f"error {errors[0]:.2g} → {errors[-1]:.2g} in {len(errors)} steps",
        )
        painter.setPen(QColor("grey"))
        painter.drawLine(area.bottomLeft(), area.bottomRight())
        steps = np.linspace(0, len(errors) - 1, min(len(errors), area.width())).astype(int)
        xs = area.left() + area.width() * steps / steps[-1]
        ys = area.bottom() - area.height() * errors[steps] / (errors.max() or 1)
        painter.setPen(QPen(QColor("#56b4e9"), 0))
        painter.drawPolyline(QPolygonF(list(map(QPointF, xs.tolist(), ys.tolist()))))
        painter.end()


class ReportPanel:
    def __init__(self) -> None:
        self.notes, self.curve, self.pictures = plain_label(), ErrorCurve(), QLabel()
        self.pictures.setToolTip("The prototypes that were learned, row by row.")
        self.table = Table(150)
        self.native = Fold("What it learned", self.curve, self.pictures, self.table, self.notes)
        self.native.expand(animate=False)
        self.native.hide()
        self._model: Model | None = None

    def show(self, model: Model | None) -> None:
        if model is None or model is self._model:
            return
        self._model, report = model, model.report()
        self.notes.setText(" ".join(report.notes))
        self.curve.errors = np.nan_to_num([] if report.errors is None else report.errors)
        self.curve.update()
        if report.pictures is not None:
            self.pictures.setPixmap(
                _pixmap(contact_sheet(report.pictures, model.preprocessing.rgb))
            )
        if report.table:
            self.table.fill(pd.DataFrame(report.table))
        shown = {
            self.notes: bool(report.notes),
            self.curve: len(self.curve.errors) > 1,
            self.pictures: report.pictures is not None,
            self.table: bool(report.table),
        }
        for part, visible in shown.items():
            part.setVisible(visible)
        self.native.setVisible(any(shown.values()))


def contact_sheet(pictures: Floats, rgb: bool) -> NDArray[np.uint8]:
    """(rows, columns, RGBA), enlarged. Channels other than red, green and blue are averaged."""
    count, channels, height, width = pictures.shape
    colours = pictures[:, :3] if rgb and channels >= 3 else pictures.mean(axis=1, keepdims=True)
    across = max(min(count, 6), math.ceil(math.sqrt(count)))
    zoom = max(min(_SHEET_WIDTH // across - 3, 42) // width, 1)
    cells = np.zeros(
        (-(-count // across) * across, height * zoom + 3, width * zoom + 3, 4), np.uint8
    )
    enlarged = np.moveaxis(colours, 1, -1).repeat(zoom, 1).repeat(zoom, 2)
    cells[:count, :-3, :-3, :3] = np.rint(enlarged.clip(0, 1) * 255)
    cells[:count, :-3, :-3, 3] = 255
    return np.vstack(
        [np.hstack(list(line)) for line in cells.reshape(-1, across, *cells.shape[1:])]
    )


def _pixmap(rgba: NDArray[np.uint8]) -> QPixmap:
    height, width, _ = rgba.shape
    content = rgba.tobytes()
    return QPixmap.fromImage(QImage(content, width, height, QImage.Format.Format_RGBA8888).copy())
