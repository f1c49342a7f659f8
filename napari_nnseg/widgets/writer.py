"""File > Save Selected Layers: shapes as GeoJSON, with their classes and colours."""

from typing import Any

from napari.layers import Shapes

from ..io.annotations.files import write_annotations
from .layers.geometry import Frame, to_world
from .layers.marks import DIMS
from .layers.shape_marks import ShapeMarks
from .reader import current_source


def write_shapes(path: str, data: Any, attributes: dict[str, Any]) -> list[str]:
    """In the pixels of the image that the shapes lie on."""
    layer = Shapes(data, **attributes)
    if DIMS in layer.metadata or (source := current_source()) is None:
        frame = Frame(layer.metadata.get(DIMS, "QPTZYX"[-layer.ndim :]), to_world(layer))
    else:
        frame = source.frame()
    write_annotations(path, ShapeMarks(layer).read(frame))
    return [path]
