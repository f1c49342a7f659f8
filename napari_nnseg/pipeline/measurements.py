"""The area of each class, for a whole image or for each drawn region."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ..core.method import Progress
from .annotations import Annotations, as_annotations
from .components import runs_of
from .image import Plane
from .labels import (
    ClassChoice,
    as_result,
    blank_image,
    check_measurable,
    class_names,
    ignored_ids,
    physical_sizes,
)
from .marks import Marks
from .result import Result
from .stored import mapped
from .tiles import Tile

if TYPE_CHECKING:
    import pandas as pd


def class_areas(
    result: Any,
    regions: Any = None,
    progress: Progress | None = None,
    *,
    ignore: ClassChoice = (),
    **source: Any,
) -> "pd.DataFrame":
    """A table with a row for each class, in each region and plane.

    Parameters
    ----------
    result : array, or ``model.on(image)``
        The labels. They are read a tile at a time.
    regions : Annotations or array
        Each shape is a region, and so is each value of a mask. Regions may overlap.
    ignore : names or ids
        Classes to leave out of ``share``, beside those whose name ends in ``*``.
    classes, image, axes, pixel_size, spacing
        For an array: ``model.classes`` gives the names, and the image its axes and pixel size.

    Returns
    -------
    ``pixels``; ``area_um2`` and ``volume_um3`` where the pixel size is known; ``share``, of the
    pixels that have a class that is not ignored; and ``share_of_all`` pixels.
    """
    import pandas as pd

    result, _ = as_result(result, **source)
    check_measurable(result)
    ignored, layout = ignored_ids(result.classes, ignore), result.layout
    marks = drawn = None
    if regions is not None:
        frame = blank_image(result)
        drawn = as_annotations(regions, frame.label_shape())
        marks = Marks(drawn, frame, layout.plane_shape, regions=True)
    counts = _counts(result, marks, progress)
    if marks and not counts:
        raise ValueError("None of the regions lies on the image. Draw one, or use none.")
    for position in marks.outside() if marks else ():
        counts[-1 - position, (0,) * len(layout.plane_axes)] = Counter()

    # Numbers of regions are no classes: a row for each, in each plane, would be mostly zeros.
    listed = {each.id for each in result.classes} if layout.kind == "labels" else set()
    rows = []
    for region, plane in sorted(counts, key=lambda key: (key[0] > 0, abs(key[0]), key[1])):
        found = counts[region, plane]
        total = found.total()
        counted = total - sum(found[id] for id in ignored | {0})
        place = (*(_region_columns(drawn, region) if drawn else ()), *plane)
        for id in sorted((listed | found.keys()) - {0}):
            share = found[id] / counted if counted and id not in ignored else np.nan
            rows.append((*place, id, found[id], share, found[id] / total if total else np.nan))
    places = [*(("region", "region_name") if drawn else ()), *layout.plane_axes.lower()]
    table = pd.DataFrame(rows, columns=[*places, "class_id", "pixels", "share", "share_of_all"])
    table.insert(
        len(places), "class", class_names(result.classes if listed else (), table.class_id)
    )
    for heading, size in physical_sizes(result).items():
        table.insert(table.columns.get_loc("share"), heading, table.pixels * size)
    return table


def _counts(
    result: Result, marks: Marks | None, progress: Progress | None
) -> dict[tuple[int, Plane], Counter[int]]:
    """Pixels by label, for each region and plane.

    Region 0 is the image, -1 the first shape, -2 the second, and 1 or more a value of the mask.
    """
    counts: dict[tuple[int, Plane], Counter[int]] = defaultdict(Counter)
    for tile, found in mapped(result, partial(_count_tile, result, marks), progress):
        for region, id, pixels in found:
            counts[region, tile.plane][id] += pixels
    return counts


def _count_tile(result: Result, marks: Marks | None, tile: Tile) -> list[tuple[int, int, int]]:
    if marks is None:
        return [(0, *pair) for pair in _histogram(result.compute(tile)[0])]
    shapes = [each for each in marks.shapes_in(tile) if each[2].any()]
    paint: NDArray[Any] = np.zeros(0)
    if marks.painted is not None:
        paint = Marks(Annotations(painted=marks.painted), marks.image, marks.shape, True).ids(tile)
    if not shapes and not paint.any():
        return []
    labels = result.compute(tile)[0]
    found = [
        (-1 - position, *pair)
        for position, box, mask in shapes
        for pair in _histogram(labels[box][mask])
    ]
    if paint.any():
        both = paint[paint != 0].astype(np.int64) << 32 | labels[paint != 0].astype(np.int64)
        found += [(*divmod(key, 2**32), pixels) for key, pixels in _histogram(both)]
    return found


def _histogram(values: NDArray[Any]) -> Iterator[tuple[int, int]]:
    runs = runs_of(values)
    ids, members = np.unique(runs.values, return_inverse=True)
    pixels = np.bincount(members, runs.lengths)
    return zip(map(int, ids.tolist()), pixels.astype(np.int64).tolist(), strict=True)


def _region_columns(drawn: Annotations, region: int) -> tuple[int, str]:
    """Shapes are numbered from 1 as they were drawn, and a mask's values come after them."""
    if region > 0:
        return len(drawn.shapes) + region, class_names(drawn.classes, [region])[0]
    shape = drawn.shapes[-1 - region]
    by_class = class_names(drawn.classes, [shape.class_id])[0] if shape.class_id else ""
    return -region, shape.name or by_class
