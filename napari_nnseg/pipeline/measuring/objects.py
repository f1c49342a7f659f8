"""A table with a row for each connected object."""

from typing import TYPE_CHECKING, Unpack

import numpy as np

from ...core.blocks import Array
from ...core.method import Progress
from ...core.outputs import OutputKind
from ...core.progress import part_of
from ...data.annotations import AnnotationsLike
from ...data.image import Image, ImageLike
from ...data.windows import Tile
from ..objects.numbering import Numbering, Objects, find_objects
from ..objects.tally import Tally, tally_of
from ..tiling.result import Result
from .drawn_regions import DrawnRegions
from .labels import (
    ClassChoice,
    LabelFacts,
    LabelsLike,
    class_names,
    ignored_ids,
    measurable,
    physical_sizes,
)

if TYPE_CHECKING:
    import pandas as pd

# Regions are drawn for the centres in one square of this side at a time, to bound the memory.
_CELL = 512


def measure_objects(
    result: LabelsLike,
    image: ImageLike | None = None,
    min_size: int = 0,
    split: bool = False,
    progress: Progress | None = None,
    *,
    regions: AnnotationsLike | None = None,
    ignore: ClassChoice = (),
    **source: Unpack[LabelFacts],
) -> "pd.DataFrame":
    """A table of objects: pixels of one class that share sides, in a plane or through Z.

    Parameters
    ----------
    result : array, or ``model.on(image)``
        The labels. They are read a tile at a time.
    image : array or Image
        For the mean, minimum and maximum of each channel. ``model.on(image)`` brings its own.
    min_size : int
        Leave out objects with fewer pixels (voxels, in a stack) of the full-size image.
    split : bool
        Cut objects at their narrow necks, so that nuclei that touch count separately.
    regions : Annotations or array
        Adds the region that holds each object's centre: the topmost, or 0 for none.
    ignore : names or ids
        Classes to leave out, beside those whose name ends in ``*``.
    classes, axes, pixel_size, spacing
        For an array: ``model.classes`` gives the names. The rest are as for `train`.

    Returns
    -------
    DataFrame
        A row for each object, in reading order. ``x``, ``y`` and ``z`` are its centre as an index
        into the full-size image, and ``on_edge`` says whether the image's border cuts it. With
        ``split``, ``unsplit`` marks the objects that were too large for it.
    """
    result, image = measurable(result, image, **source)
    drawn = None if regions is None else DrawnRegions(regions, result)
    numbering = Numbering(min_size, split, frozenset(ignored_ids(result.classes, ignore)))
    share = 0.9 if split else 0.6
    objects = find_objects(result, numbering, part_of(progress, 0, share))
    table = object_table(objects, result, image, drawn, part_of(progress, share, 1))
    return table if split else table.drop(columns="unsplit")


def object_table(
    objects: Objects,
    labels: Result,
    image: Image | None = None,
    regions: DrawnRegions | None = None,
    progress: Progress | None = None,
) -> "pd.DataFrame":
    """Measure the objects that were found in ``labels``, with numbers that run on.

    Returns
    -------
    DataFrame
        As `measure_objects` gives. The column ``object`` holds the numbers of ``objects.ids``.
    """
    import pandas as pd

    volumes, found = zip(*objects.found, strict=True)
    counts, pieces = [len(each) for each in found], np.concatenate(found)
    pixels, sizes = pieces["pixels"], dict(zip("ZYX", volumes[0].shape, strict=True))
    axes = "XYZ" if sizes["Z"] > 1 else "XY"
    tally = tally_of(objects.ids, len(pieces), axes, image, progress=progress)
    at = {axis: np.repeat([each.at[axis] for each in volumes], counts) for axis in volumes[0].at}
    centres = {axis: tally.pop(("sum", axis)) / pixels + 0.5 for axis in axes}

    columns: dict[str, Array] = {"object": np.arange(1, len(pieces) + 1)}
    if regions:
        columns |= _region_columns(regions, labels.layout.plane_axes, at | centres)
    columns |= {axis.lower(): index for axis, index in at.items()}
    if labels.layout.kind is OutputKind.OBJECTS:
        columns["label"] = pieces["label"]
    else:
        columns["class"] = np.array(class_names(labels.classes, pieces["label"].tolist()), object)
        columns["class_id"] = pieces["label"]
    full = sizes | dict(zip("YX", labels.full_shape, strict=True))
    for axis in axes:
        columns[axis.lower()] = centres[axis] * full[axis] / sizes[axis] - 0.5
    for axis in axes:
        if labels.calibrated and axis in labels.spacing:
            step = labels.spacing[axis] * sizes[axis] / full[axis]
            columns[f"{axis.lower()}_um"] = columns[axis.lower()] * step
    columns["pixels"] = pixels
    heading = "volume_um3" if "Z" in axes else "area_um2"
    if size := physical_sizes(labels).get(heading):
        columns[heading] = pixels * size
    columns["on_edge"] = np.any(
        [(tally["min", axis] == 0) | (tally["max", axis] == sizes[axis] - 1) for axis in axes], 0
    )
    columns["unsplit"] = pieces["unsplit"]
    return pd.DataFrame(columns | (_intensity_columns(image, tally, pixels) if image else {}))


def _region_columns(
    regions: DrawnRegions, plane_axes: str, centres: dict[str, Array]
) -> dict[str, Array]:
    import pandas as pd

    y, x = centres["Y"].astype(int), centres["X"].astype(int)
    planes = [centres.get(axis, 0 * y).astype(int) for axis in plane_axes]
    numbers, cells = np.zeros(len(y), np.int64), [*planes, y // _CELL, x // _CELL]
    for (*plane, _, _), near in pd.Series(y).groupby(cells).indices.items():
        top, left = y[near].min(), x[near].min()
        window = slice(top, y[near].max() + 1), slice(left, x[near].max() + 1)
        numbers[near] = regions.topmost(Tile(tuple(plane), window))[y[near] - top, x[near] - left]
    names = {number: regions.name(number) if number else "" for number in set(numbers.tolist())}
    return {
        "region": numbers,
        "region_name": np.array([names[n] for n in numbers.tolist()], object),
    }


def _intensity_columns(image: Image, tally: Tally, pixels: Array) -> dict[str, Array]:
    columns = {}
    for index, name in enumerate(_channel_names(image)):
        counted = pixels - tally.get(("sum", ("missing", index)), 0)
        columns[f"mean_{name}"] = tally["sum", index] / np.where(counted > 0, counted, np.nan)
        columns[f"min_{name}"], columns[f"max_{name}"] = tally["min", index], tally["max", index]
    return columns


def _channel_names(image: Image) -> list[str]:
    names = image.channel_names
    if len(names) == len(set(names) - {""}) == image.n_channels:
        return list(names)
    if image.rgb:
        return ["red", "green", "blue"]
    if image.n_channels == 1:
        return ["intensity"]
    return [f"channel_{number}" for number in range(1, image.n_channels + 1)]
