"""The tools that a front end has for objects, and finding the object of a table's row."""

from collections.abc import Mapping

from ..data.annotations import ADD, DELETE, EXAMPLE, MERGE, SPLIT, Shape
from ..data.coordinates import from_centres
from ..data.windows import Tile
from ..pipeline.live.objects import ObjectCanvas
from ..pipeline.measuring.objects import Measured
from .document import Document
from .objects import Points, accept, add_example, added_class, fix, outline_at, outline_of

FIND, ACCEPT = "find", "accept"
#: What to do with each.
TOOLS = {
    FIND: "Click an object to find its row.",
    SPLIT: "Drag a line right across an object.",
    MERGE: "Drag from one object into the next.",
    DELETE: "Click an object that should not count.",
    ADD: "Drag around an object that was missed.",
    ACCEPT: "Click a well found object to make its outline a mark.",
    EXAMPLE: "Click a few objects of the kind that you typed.",
}
DRAGGED = SPLIT, MERGE, ADD
PREVIEW = "Only what is in view is shown. Measure all makes the table, with its own numbers."


def use_tool(
    document: Document,
    name: str,
    canvas: ObjectCanvas,
    tool: str,
    points: Points,
    plane: Mapping[str, int],
    class_id: int = 0,
    kind: str = "",
) -> tuple[int, Shape] | None:
    """Apply one of `TOOLS` to the objects that are on show.

    Parameters
    ----------
    document : Document
    name : str
        The image's.
    canvas : ObjectCanvas
    tool : str
    points : sequence of (x, y)
    plane : dict
    class_id : int
        The chosen class, for an object that is added.
    kind : str
        For an example.

    Returns
    -------
    (int, Shape) or None
        The number and the outline of an object that was found, deleted or made an example.
    """
    if tool == ACCEPT:
        accept(document, name, canvas, points[0], plane)
        return None
    if tool in DRAGGED:
        fix(document, name, tool, points, plane, added_class(canvas, class_id))
        return None
    found = outline_at(canvas, points[0], plane)
    if tool == DELETE:
        fix(document, name, DELETE, points, plane, 0)
    elif tool == EXAMPLE:
        add_example(document, name, kind, points[0], plane)
    return found


def centre_of(measured: Measured, number: int) -> tuple[dict[str, int], float, float]:
    """The plane of an object's centre, and its x and y with whole numbers at pixel corners."""
    row, axes = measured.table.iloc[number - 1], measured.objects.ids.layout.plane_axes
    ((x, y),) = from_centres([[row["y"], row["x"]]])
    return {axis: round(row.get(axis.lower(), 0)) for axis in axes}, float(x), float(y)


def outline_in(measured: Measured, number: int, plane: Mapping[str, int]) -> Shape:
    """An object's outline in one plane."""
    _, rows, columns = map(slice, *(each[number - 1].tolist() for each in measured.bounds))
    ids, tile = measured.objects.ids, Tile(tuple(plane.values()), (rows, columns))
    return outline_of(ids, tile, ids.compute(tile) == number)
