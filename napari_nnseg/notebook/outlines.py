"""Shapes as a browser draws them. They never come back from it, so they lose nothing there."""

from collections.abc import Iterator
from typing import Any

import shapely

from ..data.annotations import Shape
from ..data.image import Image


def outline(shape: Shape, image: Image) -> dict[str, Any]:
    geometry = shape.geometry
    parts = list(_simple_parts(geometry))
    rings = (ring for part in parts for ring in shapely.get_rings(part))
    shape = shape.on(image.sizes)
    on_image = all(axis in image.plane_axes or at == 0 for axis, at in shape.plane.items())
    return {
        "classId": int(shape.class_id),
        "plane": [int(shape.plane.get(axis, 0)) for axis in image.plane_axes] if on_image else [-1],
        "name": shape.name,
        "box": list(geometry.bounds),
        "resizable": geometry.area > 0 and geometry.is_valid and geometry.equals(geometry.envelope),
        "rings": [_points(ring) for ring in rings],
        "lines": [_points(part) for part in parts if part.geom_type != "Polygon"],
        "width": max(float(shape.width), 1.0),
    }


def _simple_parts(geometry: shapely.Geometry) -> Iterator[shapely.Geometry]:
    if hasattr(geometry, "geoms"):
        for part in geometry.geoms:
            yield from _simple_parts(part)
    elif not geometry.is_empty:
        yield geometry


def _points(line: shapely.Geometry) -> list[list[float]]:
    return shapely.get_coordinates(line).round(2).tolist()
