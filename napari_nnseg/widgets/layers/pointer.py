"""A layer that takes clicks and drags on objects, and outlines the one that is chosen."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
from napari.layers import Shapes

from ...data.annotations import Shape
from .geometry import vertices_of
from .source import OUTPUT, Source

#: Is given the (x, y) points of a gesture, and its plane.
Gesture = Callable[[list[list[float]], Mapping[str, int]], None]
# In pixels of the screen: the width of a line, and the least move that is more than a click.
_WIDTH, _TREMOR = 3, 4


class Pointer:
    """It is in the viewer only once it is needed. It hears the mouse while it is selected."""

    def __init__(self, source: Source, gesture: Gesture) -> None:
        self.source, self._gesture, self._viewer = source, gesture, source.viewer
        self.layer: Shapes | None = None
        self._drawing = False

    def take(self, drawing: bool) -> None:
        """Select the layer. While ``drawing`` a drag is a gesture, and otherwise it pans."""
        layer, self._drawing = self._layer(), drawing
        self._viewer.layers.selection.active = layer
        layer.mouse_pan = self._viewer.scene.camera.mouse_pan = not drawing

    def outline(self, shape: Shape | None) -> None:
        """Show this outline alone, or none."""
        if shape:
            self._show(vertices_of(shape, self.source.label_dims)[0][0], "polygon")
        elif self.layer is not None and self.layer.data:
            self.layer.data = []

    def remove(self) -> None:
        if self.layer is not None and self.layer in self._viewer.layers:
            self._viewer.layers.remove(self.layer)

    def _layer(self) -> Shapes:
        layers, dims = self._viewer.layers, self.source.label_dims
        if self.layer is None or self.layer not in layers:
            look = {"name": "chosen object", "metadata": {OUTPUT: "pointer"}, "opacity": 1}
            self.layer = Shapes(ndim=len(dims), **look, **self.source.placement(dims))
            self.layer.mouse_drag_callbacks.append(self._on_drag)
            selected = list(layers.selection)
            layers.append(self.layer)
            layers.selection = selected
        return self.layer

    def _show(self, vertices: np.ndarray, kind: str) -> None:
        layer = self._layer()
        layer.data, layer.visible = [], True
        look = {"edge_color": "white", "face_color": "transparent"}
        layer.add([vertices], shape_type=kind, edge_width=_WIDTH * self._screen_pixel(), **look)

    def _screen_pixel(self) -> float:
        return 1 / self._viewer.scene.camera.zoom / self.source.frame().pixel_side()

    def _on_drag(self, layer: Shapes, event: Any) -> Iterator[None]:
        if event.button != 1 or "Space" in event.modifiers or self._viewer.dims.ndisplay == 3:
            return
        start, moved = np.array(event.pos), False
        path = [layer.world_to_data(event.position)]
        yield
        while event.type == "mouse_move":
            moved |= np.abs(event.pos - start).max() > _TREMOR
            if (
                moved
                and self._drawing
                and (point := layer.world_to_data(event.position)).tolist() != path[-1].tolist()
            ):
                path.append(point)
                self._show(np.array(path), "path")
            yield
        if self._drawing or not moved:
            self.outline(None)
            frame = self.source.frame()
            matrix = frame.from_layer(layer)
            plane, points = frame.plane_and_points(path @ matrix[:-1, :-1].T + matrix[:-1, -1])
            self._gesture(points.tolist(), plane)
