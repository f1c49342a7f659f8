"""Which pixels a shape marks: those whose centres it covers."""

from collections.abc import Sequence

import numpy as np
import shapely
from numpy.typing import ArrayLike, NDArray

from ..core.blocks import Window
from .annotations import Shape
from .coordinates import bounds_of
from .windows import area, shape_of

# Just off centre, so that a centre on an outline belongs to exactly one of two abutting shapes.
_CENTRE_X, _CENTRE_Y = 0.5 + 1.3e-6, 0.5 + 0.7e-6


def footprint(shape: Shape, scale: tuple[float, float] = (1.0, 1.0)) -> shapely.Geometry:
    """The area that a shape marks, on a grid with ``scale`` (y, x) times as many pixels.

    A shape that slips between the pixel centres is widened to the pixels that it touches.
    """
    geometry = shape.geometry
    if scale != (1.0, 1.0):
        geometry = shapely.transform(geometry, lambda points: points * scale[::-1])
    if not geometry.is_valid:
        geometry = shapely.make_valid(geometry, method="structure", keep_collapsed=True)
    parts = shapely.get_parts(geometry)
    thin = shapely.get_dimensions(parts) < 2
    if thin.any():
        width = max(shape.width * (scale[0] * scale[1]) ** 0.5, 1.0)
        cap = "square" if width == 1 and not geometry.length else "round"
        parts[thin] = shapely.buffer(parts[thin], width / 2, cap_style=cap)
        return shapely.union_all(parts)
    # Area over perimeter is about half the thickness, so most shapes need no closer look.
    if geometry.area < 0.75 * geometry.length and not _covers_a_centre(geometry):
        return geometry.buffer(0.4999, join_style="mitre", mitre_limit=1.5)
    return geometry


def even_odd(rings: Sequence[ArrayLike]) -> shapely.Geometry:
    """The area that closed outlines go around an odd number of times, as drawing programs fill it.

    Parameters
    ----------
    rings : sequence of (n, 2) array_like
        They may cross themselves and one another.
    """
    areas = np.array(
        [_inside(shapely.Polygon(ring)) for ring in rings] or [shapely.Polygon()], object
    )
    while len(areas) > 1:  # In pairs, since one by one takes quadratic time.
        half = len(areas) // 2
        merged = shapely.symmetric_difference(areas[: 2 * half : 2], areas[1 : 2 * half : 2])
        areas = np.concatenate([merged, areas[2 * half :]])
    return areas[0]


def _inside(polygon: shapely.Polygon) -> shapely.Geometry:
    if polygon.is_valid:
        return polygon
    faces = shapely.get_parts(shapely.polygonize([shapely.node(polygon.exterior)]))
    # The test of a point counts the crossings of a ray from it.
    odd = shapely.contains_xy(polygon, shapely.get_coordinates(shapely.point_on_surface(faces)))
    return shapely.union_all(faces[odd]) if odd.any() else shapely.Polygon()


def _covers_a_centre(geometry: shapely.Geometry) -> bool:
    left, top, right, bottom = (int(bound // 1) for bound in geometry.bounds)
    window = slice(top, bottom + 1), slice(left, right + 1)
    # A sliver with a larger box than this is slanted, and crosses centres on its way.
    return area(window) > 1_000_000 or bool(covered(geometry, window).any())


def covered(geometry: shapely.Geometry, window: Window) -> NDArray[np.bool_]:
    """Which pixel centres of a window an area covers.

    Returns
    -------
    (rows, columns) bool array
    """
    # Clipping also makes a geometry of our own: a prepared one cannot be shared by threads.
    inside = shapely.intersection(geometry, shapely.box(*bounds_of(window)))
    if inside.area == 0 or inside.area >= area(window):
        return np.full(shape_of(window), inside.area > 0)
    if inside.geom_type == "GeometryCollection":
        inside = inside.buffer(0)
    rows, columns = np.ogrid[window]
    return shapely.contains_xy(inside, columns + _CENTRE_X, rows + _CENTRE_Y)
