"""How many objects there are, and how dense, in each row of a table of areas."""

from concurrent.futures import Executor
from typing import TYPE_CHECKING

import numpy as np

from ..tiling.result import Result
from .drawn_regions import DrawnRegions
from .labels import physical_sizes

if TYPE_CHECKING:
    import pandas as pd


def count_columns(
    areas: "pd.DataFrame",
    objects: "pd.DataFrame",
    labels: Result,
    regions: DrawnRegions | None,
    executor: Executor | None,
) -> dict[str, "pd.Series"]:
    """An object counts in the plane of its centre, and in each region that holds the centre.

    Returns
    -------
    dict of Series
        Aligned with ``areas``, and empty for classes that are no objects. Densities are per mm²,
        or in a stack per mm³, of the pixels that ``share`` is of.
    """
    assert labels.objects
    layout, recipe = labels.layout, labels.objects.recipe
    planes = list(layout.plane_axes.lower())
    objects = objects.assign(
        **{a: (objects.get(a, 0 * objects.x) + 0.5).astype(int) for a in planes}
    )
    if regions:
        rows, numbers = regions.holding(objects, executor)
        objects = objects.iloc[rows].assign(region=numbers)
    places = [*(["region"] if regions else []), *planes]
    keys = [*places, "class_id"]
    counted = areas.pixels.where(areas.share.notna(), 0)
    pixels = counted.groupby([areas[key] for key in places] or np.zeros(len(areas))).transform(
        "sum"
    )
    sizes, deep = physical_sizes(labels), layout.sizes.get("Z", 1) > 1
    unit, size = (
        ("mm3", sizes.get("volume_um3", 0) / 1e9)
        if deep
        else ("mm2", sizes.get("area_um2", 0) / 1e6)
    )
    groups = {"count": objects}
    for name in recipe.kinds.names if recipe.kinds else ():
        groups[f"count_{name}"] = objects[objects.kind == name]
    columns = {}
    for heading, group in groups.items():
        counts = areas[keys].join(group.groupby(keys).size().rename("n"), on=keys).n.fillna(0)
        columns[heading] = counts.where(
            areas.class_id.isin(recipe.ids) & areas.share_of_all.notna()
        )
        if size:
            columns[f"{heading}_per_{unit}"] = columns[heading] / (pixels.where(pixels > 0) * size)
    return columns
