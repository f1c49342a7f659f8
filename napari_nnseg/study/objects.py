"""What a front end's gestures do to objects, as edits of the document."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import shapely

from ..core.blocks import Mask
from ..core.method import Progress
from ..core.objects.kinds import Kinds
from ..core.progress import part_of
from ..data.annotations import ADD, EXAMPLE, SPLIT, Annotations, Shape
from ..data.classes import default_class
from ..data.coordinates import covering
from ..data.image import Image
from ..data.raster import even_odd
from ..data.windows import Tile, shape_of, whole
from ..io.results.outlines import outlines
from ..pipeline.live.controller import SLIDE_PIXELS
from ..pipeline.live.objects import ObjectCanvas
from ..pipeline.measuring.kinds import clicked, learned_kinds
from ..pipeline.measuring.objects import Measured, measured
from ..pipeline.model.model import Model
from ..pipeline.prediction.corrections import corrected
from ..pipeline.tiling.result import Result
from .document import Document
from .parts import CORRECTIONS, MARKS, Part

#: The (x, y) points of a click or a drag, in pixels of the full-size image.
Points = Sequence[Sequence[float]]
# A click finds an object that reaches no further than this from it, in the result's pixels.
_REACH = 512


def object_ids(document: Document) -> list[int]:
    """The classes that are set to give objects."""
    if model := document.setup.model:
        return model.objects.ids if model.objects else []
    return _ids(document, document.setup.settings.objects)


def around_ids(document: Document) -> list[int]:
    """The classes that are set to make the cells around them."""
    if model := document.setup.model:
        return list(model.objects.around) if model.objects else []
    return _ids(document, document.setup.settings.around)


def _ids(document: Document, choices: Sequence[int | str]) -> list[int]:
    texts = set(map(str, choices))
    return [c.id for c in document.classes if texts & {str(c.id), c.name, c.name.removesuffix("*")}]


def set_objects(document: Document, id: int, on: bool) -> None:
    """Have a class give objects, or no longer."""
    if document.setup.model:
        raise ValueError("A model that was opened keeps its own objects. Train to change them.")
    ids = set(object_ids(document)) - {id} | ({id} if on else set())
    document.configure(objects=sorted(ids), around=sorted(set(around_ids(document)) - ids))


def adjust(document: Document, **values: object) -> None:
    """Change settings of objects that need no training, also of a model that was opened."""
    if model := document.setup.model:
        document.use_model(model.adjusted(**values), document.setup.model_name)  # type: ignore[arg-type]
    else:
        document.configure(None, **values)


def enclosed(points: Points) -> shapely.Geometry:
    """The area that a drag went around."""
    if len(points) < 3 or not (area := even_odd([points])).area:
        raise ValueError("That encloses nothing. Drag all the way around the object.")
    return area


def fix(
    document: Document,
    name: str,
    kind: str,
    points: Points,
    plane: Mapping[str, int],
    class_id: int,
) -> None:
    """Split, merge, delete or add objects. ``class_id`` is that of one that is added."""
    line = shapely.LineString(points) if len(points) > 1 else shapely.Point(points[0])
    if kind == SPLIT and not line.length:
        raise ValueError("To split an object, drag a line right across it.")
    shape = Shape(enclosed(points), class_id) if kind == ADD else Shape(line)
    document.correct(name, Annotations((replace(shape, kind=kind, plane=plane),), document.classes))


def outline_at(
    canvas: ObjectCanvas, point: Sequence[float], plane: Mapping[str, int]
) -> tuple[int, Shape]:
    """The number and the outline of the object that is on show at a point."""
    layout = canvas.layout
    scale = np.divide(layout.plane_shape, canvas.result.full_shape)[::-1]
    x, y = np.floor(np.multiply(point, scale)).astype(int).tolist()
    rows, columns = covering([x - _REACH, y - _REACH, x + _REACH, y + _REACH], layout.plane_shape)
    tile = Tile(tuple(plane.get(axis, 0) for axis in layout.plane_axes), (rows, columns))
    if not (rows.start <= y < rows.stop and columns.start <= x < columns.stop):
        raise ValueError("That is outside the image. Click on an object.")
    # Measured objects are stored already, and a quick second click comes before they are painted.
    ids = canvas.result.compute(tile) if canvas.measured else canvas.read(tile)
    if not (number := int(ids[0, y - rows.start, x - columns.start])):
        raise ValueError("There is no object there. Click on one.")
    return number, outline_of(canvas.result, tile, ids == number)


def outline_of(ids: Result, tile: Tile, mask: Mask) -> Shape:
    """That of a tile's (1, rows, columns) mask, on the full-size image."""
    layout, (rows, columns) = ids.layout, tile.window
    scale = np.divide(ids.full_shape, layout.plane_shape)[::-1]
    if not mask.any():
        raise ValueError("The object has no pixels in the plane of its centre.")
    ((_, _, parts),) = outlines(
        [(Tile((), whole(mask.shape)), mask.view("u1"))], shape_of(tile.window)
    )
    largest = shapely.Polygon(max(parts.geoms, key=lambda part: part.area).exterior)
    corner = np.array([columns.start, rows.start])
    area = shapely.transform(largest.simplify(0.75), lambda at: (at + corner) * scale)
    return Shape(area, plane=dict(zip(layout.plane_axes, tile.plane, strict=True)))


def added_class(canvas: ObjectCanvas, chosen: int) -> int:
    """The chosen class if it is one of objects, and else the first that is."""
    assert canvas.labels.objects
    ids = canvas.labels.objects.recipe.ids
    return chosen if chosen in ids else ids[0]


def accept(
    document: Document,
    name: str,
    canvas: ObjectCanvas,
    point: Sequence[float],
    plane: Mapping[str, int],
) -> None:
    """Make the outline of the object at a point a further mark."""
    number, outline = outline_at(canvas, point, plane)
    found = int(canvas.measured.table.class_id.iloc[number - 1]) if canvas.measured else 0
    marks, outline = document.marks(name), replace(outline, class_id=added_class(canvas, found))
    document.draw(Part(MARKS, name), replace(marks, shapes=(*marks.shapes, outline)))


def add_example(
    document: Document, name: str, kind: str, point: Sequence[float], plane: Mapping[str, int]
) -> None:
    """Say that the object at a point is of this kind."""
    if not kind.strip():
        raise ValueError("Type the name of a kind first, and then click objects of that kind.")
    shape = Shape(shapely.Point(point), plane=plane, kind=EXAMPLE, name=kind.strip())
    document.correct(name, Annotations((shape,), document.classes))


def examples_of(document: Document) -> dict[str, list[Shape]]:
    """By image, for those that have any."""
    drawn = ((name, document.value(Part(CORRECTIONS, name)).shapes) for name in document.images)
    found = {name: [each for each in shapes if each.kind == EXAMPLE] for name, shapes in drawn}
    return {name: shapes for name, shapes in found.items() if shapes}


def forget_kinds(document: Document) -> None:
    """Remove the rule, and the examples on every image that is open to change."""
    with document.one_step():
        for name in examples_of(document):
            drawn = document.corrections(name)
            kept = tuple(each for each in drawn.shapes if each.kind != EXAMPLE)
            document.draw(Part(CORRECTIONS, name), replace(drawn, shapes=kept))
    document.use_kinds(None)


class Taught(NamedTuple):
    """An image with examples of kinds among its corrections."""

    image: Image
    corrections: Annotations


def kinds_from(model: Model, images: Sequence[Taught], progress: Progress) -> Kinds:
    """Learn kinds from the examples on all these images."""
    import pandas as pd

    tables, examples, zooms = list[pd.DataFrame](), dict[int, str](), []
    for at, (image, corrections) in enumerate(images):
        shapes = [each for each in corrections.shapes if each.kind == EXAMPLE]
        names = sorted({each.name for each in shapes})
        given = Annotations(
            tuple(replace(each, class_id=names.index(each.name) + 1) for each in shapes),
            tuple(default_class(id, name) for id, name in enumerate(names, start=1)),
        )
        near = None
        if math.prod(image.plane_shape()) > SLIDE_PIXELS:
            reach = _REACH / 2 * model.preprocessing.downsample
            near = [Shape(each.geometry.buffer(reach).envelope) for each in shapes]
        labels = corrected(model.sorting(None).on(image, within=near).result(), corrections)
        step = part_of(progress, at / len(images), (at + 1) / len(images))
        found, before = measured(labels, image, progress=step), sum(len(each) for each in tables)
        examples |= {before + id: kind for id, kind in clicked(found.objects.ids, given).items()}
        assert labels.objects
        tables.append(found.table)
        zooms.append(np.full(len(found.table), labels.objects.zoom))
    return learned_kinds(
        pd.concat(tables, join="inner", ignore_index=True), examples, np.concatenate(zooms)
    )


def count_text(found: Measured | None) -> str:
    """Such as "212 objects: 180 dim, 32 bright."; nothing for a preview."""
    if not found:
        return ""
    table = found.table
    counts = table.kind.value_counts().sort_index().items() if "kind" in table else ()
    kinds = ", ".join(f"{count:,} {kind or 'not measured'}" for kind, count in counts)
    return f"{len(table):,} object{'s' * (len(table) != 1)}{': ' * bool(kinds)}{kinds}."
