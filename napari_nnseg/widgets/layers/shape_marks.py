"""Classes on a Shapes layer: by a column of its features, or by its colours."""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from napari.layers import Shapes
from napari.utils.colormaps.standardize_color import transform_color
from napari.utils.events import Event
from qtpy.QtCore import QTimer

from ...data.annotations import Annotations, Shape
from ...data.classes import MAX_CLASSES, LabelClass, default_class, hex_colour, ids_for_names
from ...data.image import Image
from .geometry import Frame, shapes_of, to_world
from .marks import CLASS_COLUMN, DIMS, MarkLayer, Value
from .regions import PART_OF

COLOURS = "the shapes' colours"
_BY = "nnseg_classes_by"
_LIKELY_COLUMNS = (CLASS_COLUMN, "classification", "class_id", "label", "category", "type", "name")
NAPARI_GREY = "#777777"
# These mark the pixels under their width, so that is the user's to set.
_LINES = ("line", "path")
_LINE_MODES = ("add_line", "add_path", "add_polyline")
# In pixels of the screen. A press that strays less than this is a click.
_CLICK = 3
_ATTRIBUTES = ("shape_type", "edge_width", "edge_color", "face_color", "z_index", "features")


class ShapeMarks(MarkLayer):
    def __init__(self, layer: Shapes) -> None:
        super().__init__(layer)
        self._busy = False
        #: The button went down to draw, and the mouse has not moved since.
        self._pressed = False
        self._seen, self._legend_by = self._fingerprint(), self.by
        self._find_classes()
        for name in ("data", "features", "edge_color", "face_color", "edge_width"):
            self._on(layer.events[name], self._on_change)
        self._on(layer.events.mode, self._on_mode)
        self._on(layer.events.set_data, self._on_refresh)
        layer.mouse_drag_callbacks.append(self._on_press)

    def detach(self) -> None:
        super().detach()
        self.layer.mouse_drag_callbacks.remove(self._on_press)

    @property
    def by(self) -> str:
        """The column that says each shape's class, or `COLOURS`."""
        features = self.layer.features
        if (chosen := self.layer.metadata.get(_BY)) in (COLOURS, *features):
            return chosen
        named = {str(column).lower(): column for column in features}
        likely = [named[name] for name in _LIKELY_COLUMNS if name in named]
        # Measurements are no classes, and neither is a number for each shape.
        words = [column for column in features if features[column].dtype.kind != "f"]
        repeated = (c for c in words if 1 < features[c].astype(str).nunique() < len(features))
        return next(chain(likely, repeated, words if len(words) == 1 else ()), COLOURS)

    @by.setter
    def by(self, column: str) -> None:
        self.layer.metadata[_BY] = column
        self._find_classes()
        self.edited.emit()

    def values(self) -> list[Value]:
        """What stands for each shape's class; None for no class."""
        layer = self.layer
        if (by := self.by) == COLOURS:
            return list(zip(_hex(layer.edge_color), _hex(layer.face_color), strict=True))
        blank = ("", 0) if self.ours else ("",)
        return [None if pd.isna(v) or v in blank else v for v in layer.features[by].tolist()]

    def content(self) -> dict[str, Any]:
        content = {name: copy(getattr(self.layer, name)) for name in _ATTRIBUTES}
        return content | {"data": [each.copy() for each in self.layer.data], _BY: self.by}

    def restore(self, content: dict[str, Any]) -> None:
        layer = self.layer
        with self._changing():
            layer.selected_data, layer.data = set(), []
            if content["data"]:
                looks = {name: content[name] for name in _ATTRIBUTES if name != "features"}
                layer.add([each.copy() for each in content["data"]], **looks)
            layer.features = content["features"].copy()
        self._legend_by = layer.metadata[_BY] = content[_BY]
        self._values, self._seen, self.drawing = self.values(), self._fingerprint(), False

    def start_drawing(self) -> None:
        if not self.layer.mode.startswith("add_"):
            self.layer.mode = "add_rectangle"

    def set_outlines(self, width: float) -> None:
        """Of the shapes that mark an area, drawn and to come."""
        layer = self.layer
        kinds = zip(layer.shape_type, layer.edge_width, strict=True)
        widths = [own if kind in _LINES else width for kind, own in kinds]
        with self._changing():
            if layer.mode not in _LINE_MODES:
                with layer.block_update_properties():
                    layer.current_edge_width = width
            if widths != layer.edge_width and not self.drawing:
                layer.edge_width = widths
                layer.refresh(extent=False, thumbnail=False)

    def assign_selected(self, id: int) -> None:
        """Move the selected shapes to a class."""
        selected, value = sorted(self.layer.selected_data), self.value_of(id)
        with self._changing():
            if self.by != COLOURS:
                self._allow(value)
                features = self.layer.features.copy()
                features.loc[selected, self.by] = value
                self.layer.features = features
            self._paint(selected, value)
        self._on_change()
        self.chosen.emit(id)

    def read(self, frame: Frame, image: Image | None = None) -> Annotations:
        self._find_classes()
        if len(set(self._values) - {None}) > MAX_CLASSES:
            raise ValueError(
                f"By {self.by}, {self.layer.name!r} has over {MAX_CLASSES} classes. "
                "Choose another column under Classes by."
            )
        ids = [self.legend[v].id if v in self.legend else 0 for v in self._values]
        return Annotations(shapes_of(self.layer, frame, ids), tuple(self.legend.values()))

    def selected(self, frame: Frame) -> tuple[Shape, ...]:
        order = np.argsort(self.layer.z_index, kind="stable")
        shapes = zip(order, self.read(frame).shapes, strict=True)
        return tuple(shape for at, shape in shapes if at in self.layer.selected_data)

    def _find_classes(self) -> None:
        by, self._values = self.by, self.values()
        if by != self._legend_by:
            self.legend.clear()
        self._legend_by = by
        if by != COLOURS:  # More shapes must not make another column look likelier.
            self.layer.metadata[_BY] = by
        if by == COLOURS:  # A colour that was only tried on the way to another is no class.
            used = {*self._values, self.current}
            self.legend = {v: c for v, c in self.legend.items() if v in used or c.name[0] != "#"}
        new = [v for v in dict.fromkeys(self._values) if v is not None and v not in self.legend]
        new = new[: MAX_CLASSES - len(self.legend)]
        if not new:
            return
        colours = [_telling(*pair) for pair in zip(*map(_hex, self._colours()), strict=True)]
        shown = dict(zip(self._values, colours, strict=True))
        names = [shown[v] if by == COLOURS else _name(v) for v in new]
        names = [f"{name} ({at})" if name in names[:at] else name for at, name in enumerate(names)]
        ids = ids_for_names(names, (each.id for each in self.legend.values()))
        distinct = by == COLOURS or len(set(shown.values())) == len(shown) > 1
        labels = [default_class(ids[name], name) for name in names]
        for value, label in sorted(zip(new, labels, strict=True), key=lambda pair: pair[1]):
            self.legend[value] = label._replace(colour=shown[value][:7]) if distinct else label

    def _colours(self) -> tuple[Any, Any]:
        return self.layer.edge_color, self.layer.face_color

    def _new_value(self, label: LabelClass) -> Value:
        if self.by == COLOURS:
            return label.colour, _hex(transform_color(self.layer.current_face_color))[0]
        if self.layer.features[self.by].dtype.kind not in "iuf":
            return label.name
        return max(self.legend) + 1 if label.id in self.legend else label.id

    def _allow(self, value: Value) -> None:
        """A categorical or boolean column would turn a new value into another."""
        column = self.layer.features[self.by]
        closed = (
            isinstance(column.dtype, pd.CategoricalDtype) and value not in column.cat.categories
        )
        if closed or (column.dtype.kind == "b" and not isinstance(value, bool)):
            self.layer.features = self.layer.features.astype({self.by: object})

    def _draw_with(self, value: Any) -> None:
        layer = self.layer
        with self._changing(), layer.block_update_properties():
            if self.by == COLOURS:
                layer.current_edge_color, layer.current_face_color = value
                return
            self._allow(value)
            defaults = layer.feature_defaults.iloc[0].to_dict() | {self.by: value}
            layer.feature_defaults = defaults | {
                n: "" for n in ("name", PART_OF) if self.ours and n in defaults
            }
            layer.current_edge_color = self.legend[value].colour

    def _recolour(self, value: Any) -> None:
        members = [at for at, each in enumerate(self._values) if each == value]
        if self.by == COLOURS:
            old, value = value, (self.legend[value].colour, value[1])
            if value != old and value in self.legend:  # Colours must tell the classes apart.
                return
            self.legend = {value if key == old else key: each for key, each in self.legend.items()}
            self.current = value if self.current == old else self.current
        with self._changing():
            self._paint(members, value)
        if value == self.current:
            self._draw_with(value)
        self._values, self._seen = self.values(), self._fingerprint()

    def _paint(self, members: list[int], value: Any) -> None:
        wanted = value if self.by == COLOURS else (self.legend[value].colour,)
        for name, colour in zip(("edge_color", "face_color"), wanted, strict=False):
            colours = getattr(self.layer, name).copy()
            colours[members] = transform_color(colour)
            if not np.allclose(colours, getattr(self.layer, name)):
                setattr(self.layer, name, colours)

    def erase(self, value: Value) -> None:
        with self._changing():
            self.layer.selected_data = set()
            self.layer.remove([at for at, each in enumerate(self._values) if each == value])
        self._values, self._seen = self.values(), self._fingerprint()

    @contextmanager
    def _changing(self) -> Iterator[None]:
        before, self._busy = self._busy, True
        try:
            yield
        finally:
            self._busy = before

    def _fingerprint(self) -> dict[str, list[Any]]:
        layer = self.layer
        kinds = zip(layer.shape_type, layer.edge_width, strict=True)
        return {
            "vertices": [each.tobytes() for each in layer.data],
            "classes": self.values(),
            "widths": [width for kind, width in kinds if kind in _LINES],
            "names": [str(name) for name in layer.features.get("name", ())],
            "order": list(layer.z_index),
        }

    def _on_refresh(self) -> None:
        """Moving a shape to the front or the back announces nothing else."""
        order, before = self.layer.z_index, self._seen["order"]
        if len(order) == len(before) and order != before:
            self._on_change()

    def _on_press(self, layer: Shapes, event: Any) -> Iterator[None]:
        """napari makes a speck of a click, which would be learned from without being seen."""
        if layer.mode not in ("add_rectangle", "add_ellipse"):
            return
        start, count, self._pressed = np.array(event.pos), len(self._values), True
        yield
        while event.type == "mouse_move":
            self._pressed &= bool(np.hypot(*(event.pos - start)) < _CLICK)
            yield
        if self._pressed:  # napari may not have finished the shape yet.
            QTimer.singleShot(0, partial(self._drop_speck, count))

    def _drop_speck(self, at: int) -> None:
        if self.layer.nshapes == at + 1:
            self.layer.selected_data = set()
            self.layer.remove([at])
        self._pressed = False
        self._on_change()

    def _on_change(self, event: Event | None = None) -> None:
        """napari reports one gesture several times, and some that change nothing."""
        action = str(getattr(event, "action", ""))
        if action:
            self.drawing = action == "adding"
        if self._busy or self._pressed or self.drawing or action.endswith("ing"):
            return
        if (now := self._fingerprint()) != self._seen:
            self._find_classes()
            if self.ours:
                with self._changing():
                    for value in self.legend:
                        self._paint([at for at, v in enumerate(self._values) if v == value], value)
            self._seen = now
            self.edited.emit()

    def _on_mode(self) -> None:
        # Selecting a shape makes its colour the current one.
        self.drawing = self._pressed = False
        if self.ours and self.current in self.legend and self.layer.mode.startswith("add_"):
            self._draw_with(self.current)
        if self.ours and self.layer.mode in _LINE_MODES and self.layer.current_edge_width < 1:
            with self.layer.block_update_properties():
                self.layer.current_edge_width = 1


def annotations_in(layer: Shapes, frame: Frame | None = None) -> Annotations:
    """The shapes of a layer that is not in use, by default in its own coordinates."""
    marks = ShapeMarks(layer)
    marks.detach()
    own = Frame(layer.metadata.get(DIMS, "QPTZYX"[-layer.ndim :]), to_world(layer))
    return marks.read(frame or own)


def _hex(colours: Any) -> list[str]:
    """With the opacity where it is not full."""
    return [
        hex_colour(each).removesuffix("ff") for each in np.rint(colours * 255).astype(int).tolist()
    ]


def _telling(edge: str, face: str) -> str:
    """The colour that the user chose, of a shape's two."""
    return face if edge == NAPARI_GREY and face[:7] != "#ffffff" else edge


def _name(value: Value) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)
