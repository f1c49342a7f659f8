"""The area of each class, for a whole image or for each drawn region."""

import operator
from collections import Counter, defaultdict
from collections.abc import Iterator
from concurrent.futures import Executor
from functools import partial
from typing import TYPE_CHECKING, Unpack

import numpy as np

from ...core.blocks import Array
from ...core.method import Progress
from ...core.outputs import OutputKind
from ...core.progress import part_of
from ...data.annotations import AnnotationsLike
from ...data.image import ImageLike
from ...data.windows import Plane, Tile
from ..objects.components import runs_of
from ..tiling.mapping import mapped
from ..tiling.result import Read, Result
from ..tiling.stored import stored
from ..tiling.tiles import in_parallel
from .counts import count_columns
from .drawn_regions import NONE_ON_THE_IMAGE, DrawnRegions
from .labels import (
    ClassChoice,
    LabelFacts,
    LabelsLike,
    class_names,
    ignored_ids,
    measurable,
    physical_sizes,
)
from .objects import measured

if TYPE_CHECKING:
    import pandas as pd


def class_areas(
    result: LabelsLike,
    regions: AnnotationsLike | None = None,
    progress: Progress | None = None,
    *,
    ignore: ClassChoice = (),
    image: ImageLike | None = None,
    **source: Unpack[LabelFacts],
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
    DataFrame
        ``pixels``; ``area_um2`` and ``volume_um3`` where the pixel size is known; ``share``, of
        the pixels that have a class that is not ignored; and ``share_of_all`` pixels. For
        ``model.on(image)``, also how ``unfamiliar`` the image is to the model, and any
        ``assumed_pixel_size_um``. If the model has objects, also their ``count`` and
        ``count_per_mm2``, in all and of each kind.
    """
    result, _ = measurable(result, image, **source)
    if not result.objects:
        return area_table(result, regions, ignore, None, progress)
    result = stored(result, part_of(progress, 0, 0.4))
    found = measured(result, ignore=ignore, details=False, progress=part_of(progress, 0.4, 0.9))
    return area_table(result, regions, ignore, found.table, part_of(progress, 0.9, 1))


def area_table(
    result: Result,
    regions: AnnotationsLike | None,
    ignore: ClassChoice,
    objects: "pd.DataFrame | None",
    progress: Progress | None,
    executor: Executor | None = None,
) -> "pd.DataFrame":
    """As `class_areas`. A model's own objects are counted from their table, ``objects``."""
    import pandas as pd

    ignored, layout = ignored_ids(result.classes, ignore), result.layout
    drawn = None if regions is None else DrawnRegions(regions, result)
    counts: dict[tuple[int, Plane], Counter[int]] = defaultdict(Counter)
    counter = drawn.reached_by(executor) if drawn else executor
    for tile, in_tile in mapped(result, partial(_count_tile, drawn), progress, counter):
        for region, id, pixels in in_tile:
            counts[region, tile.plane][id] += pixels
    if not counts:
        raise ValueError(NONE_ON_THE_IMAGE)
    for region in drawn.outside if drawn else ():
        counts[region, (0,) * len(layout.plane_axes)] = Counter()

    # Numbers of objects are no classes: a row for each, in each plane, would be mostly zeros.
    listed = {each.id for each in result.classes} if layout.kind is OutputKind.LABELS else set()
    rows = []
    for region, plane in sorted(counts):
        found = counts[region, plane]
        total = found.total()
        counted = total - sum(found[id] for id in ignored | {0})
        place = (region, drawn.name(region), *plane) if drawn else plane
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
    if result.objects and objects is not None:
        table = table.assign(**count_columns(table, objects, result, drawn, executor))
    (caveats,) = in_parallel(operator.call, [result.caveats], executor)
    return table.assign(**caveats)


def _count_tile(drawn: DrawnRegions | None, read: Read, tile: Tile) -> list[tuple[int, int, int]]:
    """Region, label and pixels. A tile that no region touches is not computed."""
    if drawn is None:
        return [(0, *pair) for pair in _histogram(read(tile)[0])]
    shapes, paint = drawn.shapes_in(tile), drawn.painted_in(tile)
    if not shapes and not paint.any():
        return []
    labels = read(tile)[0]
    found = [
        (number, *pair) for number, box, mask in shapes for pair in _histogram(labels[box][mask])
    ]
    both = paint[paint != 0].astype(np.int64) << 32 | labels[paint != 0].astype(np.int64)
    return found + [(*divmod(key, 2**32), pixels) for key, pixels in _histogram(both)]


def _histogram(values: Array) -> Iterator[tuple[int, int]]:
    runs = runs_of(values)
    ids, members = np.unique(runs.values, return_inverse=True)
    pixels = np.bincount(members, runs.lengths)
    return zip(map(int, ids.tolist()), pixels.astype(np.int64).tolist(), strict=True)
