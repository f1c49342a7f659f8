"""Classes on a Labels layer of brush strokes."""

from typing import Any

import numpy as np
from napari.layers import Labels
from napari.utils import DirectLabelColormap
from qtpy.QtCore import QTimer

from ...data.annotations import Annotations
from ...data.classes import MAX_CLASSES, LabelClass, default_class, hex_colour
from .geometry import PaintOnImage
from .marks import MarkLayer
from .source import Source

# In a larger layer, looking for an undone stroke at each redraw would be felt. Run finds it.
_LARGEST_WATCHED = 2**24


def class_colormap(classes: tuple[LabelClass, ...]) -> DirectLabelColormap:
    """A value that the user paints beyond the classes shows in grey."""
    colours: dict[Any, Any] = {each.id: each.colour for each in classes}
    return DirectLabelColormap(color_dict={None: "grey", 0: "transparent", **colours})


class StrokeMarks(MarkLayer):
    def __init__(self, layer: Labels) -> None:
        super().__init__(layer)
        self._find_classes()
        self._on(layer.events.paint, self._on_paint)
        self._on(layer.events.data, self._on_data)
        self._on(layer.events.set_data, self._on_refresh)
        self._on(layer.events.selected_label, self._on_selected)

    def count(self, value: Any) -> None:
        return None

    def start_drawing(self) -> None:
        if self.layer.mode not in ("paint", "polygon", "fill"):
            self.layer.mode = "paint"

    def _read(self, source: Source) -> Annotations:
        painted = PaintOnImage(self.layer, source.frame(), source.image())
        return Annotations((), self.classes, painted)

    def _fingerprint(self) -> Any:
        data = self.layer.data
        quick = isinstance(data, np.ndarray) and data.size <= _LARGEST_WATCHED
        return (np.count_nonzero(data), data.sum()) if quick else None

    def _find_classes(self) -> None:
        """A lazy layer is not searched here: training finds its values."""
        self._seen = self._fingerprint()
        if isinstance(data := self.layer.data, np.ndarray):
            for value in np.unique(data[data > 0])[:MAX_CLASSES].tolist():
                self._include(value)

    def _include(self, value: int) -> None:
        if value > 0 and value not in self.legend and len(self.legend) < MAX_CLASSES:
            label = default_class(value)
            if isinstance(self.layer.colormap, DirectLabelColormap):
                self.legend[value] = label
                if value not in self.layer.colormap.color_dict:
                    return self._recolour(value)
            rgb = np.rint(self.layer.get_color(value)[:3] * 255).astype(int).tolist()
            self.legend[value] = label._replace(colour=hex_colour(rgb))

    def _new_value(self, label: LabelClass) -> int:
        return label.id

    def _draw_with(self, value: int) -> None:
        self.layer.selected_label = value

    def _recolour(self, value: int) -> None:
        self.layer.colormap = class_colormap(self.classes)

    def _erase(self, value: int) -> None:
        """napari's undo brings the strokes back."""
        self.layer.data_setitem(np.nonzero(np.asarray(self.layer.data) == value), 0)

    def _on_paint(self) -> None:
        self._include(int(self.layer.selected_label))
        # napari may announce paint just before it is applied.
        QTimer.singleShot(0, self._on_painted)

    def _on_painted(self) -> None:
        self._seen = self._fingerprint()
        self._edit()

    def _on_data(self) -> None:
        self._find_classes()
        self._edit()

    def _on_refresh(self) -> None:
        """Undo and redo announce nothing else."""
        if self._fingerprint() != self._seen:
            self._on_data()

    def _on_selected(self) -> None:
        self.current = int(self.layer.selected_label)
        self.changed.emit()
