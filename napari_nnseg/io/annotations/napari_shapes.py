"""The CSV that napari saves a Shapes layer as. It keeps no classes, so its shapes are regions."""

import csv
import io
from itertools import groupby

import numpy as np
import shapely

from ...data.annotations import Annotations, Shape
from ...data.coordinates import from_centres
from ..refusals import Refused
from .limits import MAX_SHAPES, MAX_VALUES, check_limit

_HEADINGS = ["index", "shape-type", "vertex-index"]


def parse_napari_shapes(content: bytes) -> Annotations:
    """Shapes with no class, from the content of the file."""
    check_limit(sum(map(content.count, b",;\t\n")), MAX_VALUES, "values")
    text = content.decode("utf-8-sig").lower()
    # A spreadsheet saves it again with the separator and the decimal mark of its language.
    separator = max(",;\t", key=text.lstrip().partition("\n")[0].count)
    text = text if separator == "," else text.replace(",", ".")
    lines = csv.reader(io.StringIO(text, newline=""), delimiter=separator)
    cells = filter(any, ([cell.strip() for cell in line] for line in lines))
    headings = next(cells, [])
    axes = [f"axis-{at}" for at in range(max(sum(h.startswith("axis-") for h in headings), 2))]
    if not {*_HEADINGS, *axes} <= set(headings) or len(axes) > 4:
        raise Refused(
            f"it does not begin with {','.join(_HEADINGS + axes[:2])}, as the shapes that napari "
            "saves do. Save the layer again, as GeoJSON if it has classes."
        )
    places = [headings.index(heading) for heading in _HEADINGS + axes]

    def wanted(row: list[str]) -> list[str]:
        if len(row) <= max(places) or any(row[len(headings) :]):
            raise ValueError(f"the row {separator.join(row)!r} does not fit the headings")
        return [row[at] for at in places]

    rows = map(wanted, cells)
    shapes: list[Shape] = []
    for (index, kind), vertices in groupby(rows, key=lambda row: row[:2]):
        check_limit(len(shapes) + 1, MAX_SHAPES, "shapes")
        _, _, numbers, *columns = zip(*vertices, strict=True)
        if [float(number) for number in numbers] != list(range(len(numbers))):
            raise ValueError(f"the vertices of shape {index} are not in order")
        points = np.array(columns, float).T
        if not np.isfinite(points).all():
            raise ValueError(f"shape {index} does not have a number for each axis")
        shapes.append(_shape(index, kind, points))
    return Annotations(tuple(shapes))


def _shape(index: str, kind: str, points: np.ndarray) -> Shape:
    if (points[:, :-2] != points[0, :-2]).any():
        raise Refused(f"shape {index} does not lie in one plane of the last two axes. Redraw it.")
    plane = dict(zip("ZT", map(round, points[0, :-2][::-1].tolist()), strict=False))
    outline = from_centres(points[:, -2:])
    if kind == "ellipse" and len(outline) == 4:
        return Shape.ellipse(outline, plane=plane)
    if kind in ("line", "path"):
        return Shape(shapely.LineString(outline), plane=plane)
    if kind == "polygon":
        return Shape(shapely.Polygon(outline), plane=plane)
    if kind == "rectangle" and len(outline) == 4:
        return Shape(shapely.Polygon(outline), plane=plane, kind=kind)
    raise ValueError(f"shape {index} is a {kind!r} of {len(outline)} vertices")
