"""File > Save Selected Layers: shapes as GeoJSON, with their classes and colours."""

from typing import Any

from napari.layers import Shapes

from ..io.annotations.files import write_annotations
from .layers.marks import DIMS
from .layers.shape_marks import annotations_in
from .reader import current_source


def write_shapes(path: str, data: Any, attributes: dict[str, Any]) -> list[str]:
    """In the pixels of the image that the shapes lie on."""
    layer = Shapes(data, **attributes)
    source = None if DIMS in layer.metadata else current_source()
    write_annotations(path, annotations_in(layer, source.frame() if source else None))
    return [path]
