"""A histogram on which a click sets a threshold."""

from collections.abc import Callable

import numpy as np
from qtpy.QtCore import QRectF, Qt
from qtpy.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent
from qtpy.QtWidgets import QWidget

from ...core.blocks import Array
from ...data.classes import default_class
from ...study.kinds import histogram

_TEXT_HEIGHT = 16


class Histogram(QWidget):
    def __init__(self, chosen: Callable[[float], None]) -> None:
        super().__init__()
        self._chosen, self._threshold = chosen, np.nan
        self._counts, self._edges = histogram(np.zeros(0))
        self.setFixedHeight(84)
        self.setToolTip("Click or drag to set the threshold.")

    def fill(self, values: Array, threshold: float) -> None:
        """``threshold`` is NaN for none."""
        self._counts, self._edges = histogram(values)
        self._threshold = threshold
        self.update()

    def paintEvent(self, _event: QPaintEvent) -> None:
        if not self._counts.any():
            return
        painter, floor = QPainter(self), self.height() - _TEXT_HEIGHT
        width = self.width() / len(self._counts)
        middles = (self._edges[:-1] + self._edges[1:]) / 2
        for at, height in enumerate(floor * self._counts / self._counts.max()):
            kind = default_class(1 + int(middles[at] >= self._threshold))
            colour = "grey" if np.isnan(self._threshold) else kind.colour
            painter.fillRect(QRectF(at * width, floor - height, width - 1, height), QColor(colour))
        low, high, flags = self._edges[0], self._edges[-1], Qt.AlignmentFlag
        for value, side in ((low, flags.AlignLeft), (high, flags.AlignRight)):
            painter.drawText(self.rect(), flags.AlignBottom | side, f"{value:.4g}")
        if low <= self._threshold <= high:
            x = round((self._threshold - low) / (high - low) * self.width())
            painter.drawLine(x, 0, x, floor)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        share = np.clip(event.position().x() / self.width(), 0, 1)
        self._threshold = float(f"{self._edges[0] + share * np.ptp(self._edges):.4g}")
        self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self._counts.any():
            self.mouseMoveEvent(event)
            self._chosen(self._threshold)
