"""What a user has painted on a layer of labels, as corrections."""

from collections.abc import Iterator

import numpy as np
import shapely
from napari.layers import Labels
from napari.utils.events import Event

from ...core.blocks import Array
from ...data.annotations import Shape
from ...data.coordinates import from_centres
from ...data.marks import NO_CLASS
from ...study.paint import outlined

Scale = tuple[float, float]


def changes(before: Array, after: Array, dims: str, scale: Scale) -> list[Shape]:
    """Shapes for the pixels that differ. ``scale`` is the size of one on the image's own."""
    order = sorted(range(len(dims)), key=lambda at: "YX".find(dims[at]))
    before, after = before.transpose(order), after.transpose(order)
    plane_axes, shapes = [dims[at] for at in order[:-2]], []
    for plane in np.ndindex(after.shape[:-2]):
        if (differs := before[plane] != after[plane]).any():
            ids = np.where(after[plane] > 0, after[plane].astype(np.int64), NO_CLASS) * differs
            shapes += outlined(ids, dict(zip(plane_axes, plane, strict=True)), scale=scale)
    return shapes


class BrushTrail:
    """The paths of the brush. Pixels under it that were right already are part of a correction."""

    def __init__(self, layer: Labels) -> None:
        self._strokes: list[tuple[list[Array], int, float]] = []
        layer.mouse_drag_callbacks.append(self._follow)

    def take(self, dims: str, scale: Scale) -> list[Shape]:
        """Since the last call. ``dims`` are the layer's."""
        strokes, self._strokes, shapes = self._strokes, [], []
        for points, id, width in strokes if dims.endswith("YX") else ():
            plane = {a: round(at) for a, at in zip(dims[:-2], points[0], strict=False) if a != "C"}
            path = from_centres(np.rint(points)[:, -2:]) * scale[::-1]
            line = (
                shapely.LineString(path) if np.ptp(path, axis=0).any() else shapely.Point(path[0])
            )
            shapes.append(Shape(line, id, plane, width * min(scale)))
        return shapes

    def _follow(self, layer: Labels, event: Event) -> Iterator[None]:
        displayed = list(event.dims_displayed)
        round_brush = displayed == sorted(displayed)[-2:] and np.ptp(np.abs(layer.scale[-2:])) == 0
        plain = layer.n_edit_dimensions == 2 and not layer.preserve_labels and event.button == 1
        # Two pixels narrower than napari's own, so that it marks none that the brush did not.
        if layer.mode != "paint" or not (round_brush and plain) or layer.brush_size < 4:
            return
        points: list[Array] = []
        self._strokes.append((points, int(layer.selected_label), layer.brush_size - 2.0))
        while event.type != "mouse_release":
            points.append(np.asarray(layer.world_to_data(event.position)))
            yield
