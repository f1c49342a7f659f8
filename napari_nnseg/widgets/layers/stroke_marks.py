"""Classes on a Labels layer of brush strokes."""

from collections.abc import Iterable, Sequence

import numpy as np
from napari.layers import Labels
from napari.utils import DirectLabelColormap
from numpy.typing import NDArray
from qtpy.QtCore import QTimer

from ...core.blocks import Integers
from ...data.annotations import Annotations
from ...data.classes import MAX_CLASSES, LabelClass, default_class, hex_colour
from ...data.image import Image
from ...io.images.arrays import LazyArray
from .geometry import Frame, PaintOnImage
from .marks import MarkLayer


def class_colormap(classes: Iterable[LabelClass]) -> DirectLabelColormap:
    """A value that the user paints beyond the classes shows in grey."""
    colours: dict[int | None, str] = {each.id: each.colour for each in classes}
    return DirectLabelColormap(color_dict={None: "grey", 0: "transparent", **colours})


class Strokes(LazyArray):
    """A copy of an array that is mostly 0, small enough to keep for each step of undo."""

    def __init__(self, data: Integers) -> None:
        self.shape, self.dtype = data.shape, data.dtype
        self.places = np.flatnonzero(data)
        self.values = data.flat[self.places]

    def read(self, spans: Sequence[range]) -> NDArray[np.integer]:
        first, last = np.transpose([(span[0], span[-1]) for span in spans])
        ends = np.ravel_multi_index(tuple(np.transpose([first, last])), self.shape)
        near = slice(*np.searchsorted(self.places, ends + np.arange(2)))
        at = np.transpose(np.unravel_index(self.places[near], self.shape))
        inside = ((at >= first) & (at <= last)).all(axis=1)
        box = np.zeros(last - first + 1, self.dtype)
        box[tuple((at[inside] - first).T)] = self.values[near][inside]
        return box[tuple(slice(None, None, span.step) for span in spans)]


class StrokeMarks(MarkLayer):
    """A layer that is not in memory is neither copied nor searched: training finds its values."""

    def __init__(self, layer: Labels) -> None:
        super().__init__(layer)
        # napari may announce paint just before it is applied.
        self._on(layer.events.paint, lambda: QTimer.singleShot(0, lambda: self.edited.emit()))
        self._on(layer.events.data, lambda: self.edited.emit())
        self._on(layer.events.selected_label, self._on_selected)

    def read(self, frame: Frame, image: Image) -> Annotations:
        strokes = self.content()
        for value in np.unique(strokes.values)[:MAX_CLASSES].tolist() if strokes else ():
            self._include(value)
        return Annotations(
            (), self._classes(), PaintOnImage(self.layer, frame, image, data=strokes)
        )

    def content(self) -> Strokes | None:
        return Strokes(self.layer.data) if isinstance(self.layer.data, np.ndarray) else None

    def restore(self, content: Strokes | None) -> None:
        if content and content.shape == self.layer.data.shape:
            self.layer.data[...] = 0
            self.layer.data.flat[content.places] = content.values
            self.layer.refresh()

    def erase(self, value: object) -> None:
        self.layer.data_setitem(np.nonzero(np.asarray(self.layer.data) == value), 0)

    def start_drawing(self) -> None:
        if self.layer.mode not in ("paint", "polygon", "fill"):
            self.layer.mode = "paint"

    def _classes(self) -> tuple[LabelClass, ...]:
        return tuple(label._replace(id=value) for value, label in self.legend.items())

    def _include(self, value: int) -> None:
        if value > 0 and value not in self.legend and len(self.legend) < MAX_CLASSES:
            self.legend[value] = default_class(value)
            if value not in getattr(self.layer.colormap, "color_dict", [value]):
                return self._recolour(value)
            rgb = np.rint(self.layer.get_color(value)[:3] * 255).astype(int).tolist()
            self.legend[value] = self.legend[value]._replace(colour=hex_colour(rgb))

    def _read_id(self, value: int) -> int:
        return value

    def _new_value(self, label: LabelClass) -> int:
        return max(self.legend) + 1 if label.id in self.legend else label.id

    def _draw_with(self, value: int) -> None:
        self.layer.selected_label = value

    def _recolour(self, value: int) -> None:
        self.layer.colormap = class_colormap(self._classes())

    def _on_selected(self) -> None:
        if (value := int(self.layer.selected_label)) != self.current and value in self.legend:
            self.chosen.emit(self.legend[value].id)
        self.current = value
