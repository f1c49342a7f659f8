"""A Shapes layer as regions to measure in."""

from dataclasses import replace

import shapely
from napari.layers import Shapes

from ...data.annotations import Annotations, Shape
from .geometry import Frame, shapes_of
from .marks import CLASS_COLUMN, LEGEND

#: A feature. napari has no shape of several parts, so each has the same text here: "number/parts".
PART_OF = "part of"


def regions_of(layer: Shapes, frame: Frame) -> Annotations:
    """Numbered and named as in the file that they came from."""
    count, legend = len(layer.data), layer.metadata.get(LEGEND, {})
    ids = [
        legend[v].id if v in legend else 0 for v in layer.features.get(CLASS_COLUMN, [0] * count)
    ]
    wholes = list(layer.features.get(PART_OF, [""] * count))
    order = sorted(range(count), key=layer.z_index.__getitem__)
    regions: list[list[Shape]] = []
    parts: dict[str, list[Shape]] = {}
    for at, shape in zip(order, shapes_of(layer, frame, ids, regions=True), strict=True):
        whole = wholes[at] if isinstance(wholes[at], str) else ""
        # A new shape inherits the features of the last that was selected, and is no part of it.
        if whole in parts and len(parts[whole]) < int(whole.partition("/")[2]):
            parts[whole].append(shape)
            continue
        regions.append([shape])
        if whole:
            parts.setdefault(whole, regions[-1])
    return Annotations(tuple(map(_joined, regions)), tuple(legend.values()))


def _joined(parts: list[Shape]) -> Shape:
    if len(parts) == 1:
        return parts[0]
    geometry = shapely.union_all(shapely.make_valid([each.geometry for each in parts]))
    return replace(parts[0], geometry=geometry, kind="")
