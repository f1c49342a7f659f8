"""New layers of marks, laid on an image's own pixels."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...core.outputs import OutputKind
from ...data.annotations import Annotations
from ...data.image import Image
from ...data.marks import Marks
from ...data.windows import Tile, whole
from ...pipeline.tiling.result import Layout
from .arrays import arranged
from .geometry import vertices_of
from .marks import CLASS_COLUMN, DIMS, LEGEND
from .regions import PART_OF
from .shape_marks import NAPARI_GREY
from .source import Source
from .stroke_marks import class_colormap

#: As napari's readers give a layer: its data, its keywords and its kind.
LayerData = tuple[Any, dict[str, Any], str]

# In pixels of the screen: thick enough to see and to click.
_OUTLINE_ON_SCREEN = 3.5
# A layer of strokes is held in memory, at four bytes a pixel.
_LARGEST_STROKES = 2**29


def marks_layer(source: Source, annotations: Annotations, strokes: bool = False) -> LayerData:
    dims, sizes = source.label_dims, dict(zip(source.axes, source.layer.data.shape, strict=True))
    annotations = replace(annotations, shapes=tuple(each.on(sizes) for each in annotations.shapes))
    _check_planes(source, annotations)
    if strokes or annotations.painted is not None:
        data, keywords, kind = _strokes_layer(annotations, source.image(), dims)
    else:
        data, keywords, kind = shapes_layer(annotations, dims, outline_width(source))
    name = f"{source.layer.name} {'strokes' if kind == 'labels' else 'training'}"
    return data, keywords | source.placement(dims) | {"name": name}, kind


def regions_layer(source: Source, regions: Annotations) -> LayerData:
    """Regions that name no plane lie on them all, as a layer with only Y and X does."""
    if regions.painted is not None:
        data, keywords, kind = marks_layer(source, regions)
    else:
        flat = source.dims.endswith("YX") and not any(each.plane for each in regions.shapes)
        dims = "YX" if flat else source.label_dims
        data, keywords, kind = shapes_layer(regions, dims, outline_width(source))
        keywords |= source.placement(dims)
    return data, keywords | {"name": f"{source.layer.name} regions"}, kind


def _check_planes(source: Source, annotations: Annotations) -> None:
    """A mark along an axis that the image is not known to have would fall to its first plane."""
    used = {axis for shape in annotations.shapes for axis, at in shape.plane.items() if at}
    if lacking := "".join(sorted(used - set(source.frame().plane_axes))):
        raise ValueError(
            f"The marks lie along {lacking}, and {source.layer.name} is read as {source.axes}. "
            "Correct its Axes in a method's dock, and open the marks again."
        )


def outline_width(source: Source) -> float:
    """In the image's pixels, one that shows at the present zoom."""
    pixel = source.viewer.scene.camera.zoom * source.frame().pixel_side()
    width = _OUTLINE_ON_SCREEN / pixel
    return round(width) if width >= 1 else width


def shapes_layer(annotations: Annotations, dims: str, outline: float = 3.0) -> LayerData:
    pieces = [vertices_of(shape, dims) for shape in annotations.shapes]
    parts = [(s, *part) for s, own in zip(annotations.shapes, pieces, strict=True) for part in own]
    wholes = [f"{n}/{len(own)}" * (len(own) > 1) for n, own in enumerate(pieces, 1) for _ in own]
    colours = {each.id: each.colour for each in annotations.classes}
    features = {
        CLASS_COLUMN: np.array([shape.class_id for shape, _, _ in parts], int),
        "name": np.array([shape.name for shape, _, _ in parts], object),
        PART_OF: np.array(wholes, object),
    }
    keywords = {
        "ndim": len(dims),
        "shape_type": [kind for _, _, kind in parts] or "rectangle",
        "features": features,
        "feature_defaults": {CLASS_COLUMN: 0, "name": "", PART_OF: ""},
        "edge_color": [colours.get(s.class_id, NAPARI_GREY) for s, _, _ in parts] or "white",
        "edge_width": [s.width if kind == "path" else outline for s, _, kind in parts] or outline,
        "face_color": "transparent",
        "opacity": 1.0,
        "metadata": _metadata(annotations, dims),
    }
    return [vertices for _, vertices, _ in parts], keywords, "shapes"


def _strokes_layer(annotations: Annotations, image: Image, dims: str) -> LayerData:
    if math.prod(image.label_shape()) > _LARGEST_STROKES:
        raise ValueError("This image is too large for a layer of strokes. Draw shapes on it.")
    sizes = {axis: image.sizes[axis] for axis in dims}
    keywords = {
        "colormap": class_colormap(annotations.classes),
        "metadata": _metadata(annotations, dims),
    }
    return arranged(_all_painted(annotations, image), image.label_axes, sizes), keywords, "labels"


def _metadata(annotations: Annotations, dims: str) -> dict[str, Any]:
    return {LEGEND: {each.id: each for each in annotations.classes}, DIMS: dims}


def _all_painted(annotations: Annotations, image: Image) -> NDArray[Any]:
    """Marks are one layer, so shapes that come with paint become paint."""
    marks = Marks(annotations, image, image.plane_shape())
    layout = Layout(OutputKind.LABELS, np.dtype(np.int32), 1, image.label_axes, image.label_shape())
    values = np.zeros(layout.shape, layout.dtype)
    for plane in image.planes() if annotations.painted is not None else ():
        tile = Tile(plane, whole(marks.shape))
        index, ids = layout.placed(tile, marks.ids(tile).clip(0))
        values[index] = ids
    return values
