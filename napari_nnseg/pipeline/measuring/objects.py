"""A table with a row for each object."""

from concurrent.futures import Executor
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple, Unpack

import numpy as np

from ...core.blocks import Integers
from ...core.method import Progress
from ...core.outputs import OutputKind
from ...core.progress import part_of
from ...data.annotations import AnnotationsLike
from ...data.image import Image, ImageLike
from ..objects.components import Pieces
from ..objects.numbering import Numbering, Objects, find_objects
from ..objects.surroundings import surroundings
from ..objects.tally import Tally, tally_of
from ..tiling.result import Result
from ..tiling.stored import stored
from .columns import Columns, cell_columns, intensity_columns, shape_columns
from .drawn_regions import DrawnRegions
from .kinds import kinds_of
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


class Measured(NamedTuple):
    """Objects and their table, whose column ``object`` holds the numbers of ``objects.ids``."""

    labels: Result
    objects: Objects
    table: "pd.DataFrame"
    #: The start and the stop of each object's box within its volume, each (n_objects, 3). They are
    #: known only with the details.
    bounds: tuple[Integers, Integers]


def measure_objects(
    result: LabelsLike,
    image: ImageLike | None = None,
    min_size: int = 0,
    split: bool = False,
    progress: Progress | None = None,
    *,
    regions: AnnotationsLike | None = None,
    ignore: ClassChoice = (),
    details: bool | None = None,
    **source: Unpack[LabelFacts],
) -> "pd.DataFrame":
    """A table of objects: pixels of one class that share sides, in a plane or through Z.

    For a model that was trained with the option objects, they are the model's own, and have the
    numbers of ``predict(image, output="objects")``.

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
    details : bool
        Also measure the shape, and each channel's sum and standard deviation. By default, for a
        model's own objects.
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
    return measured(result, image, min_size, split, regions, ignore, details, progress).table


def measured(
    labels: Result,
    image: Image | None = None,
    min_size: float = 0,
    split: bool = False,
    regions: AnnotationsLike | None = None,
    ignore: ClassChoice = (),
    details: bool | None = None,
    progress: Progress | None = None,
    executor: Executor | None = None,
) -> Measured:
    """As `measure_objects`, with the numbered objects too. ``executor`` works on the tiles."""
    import pandas as pd

    drawn, own = None if regions is None else DrawnRegions(regions, labels), labels.objects
    numbering = Numbering(min_size, split, frozenset(ignored_ids(labels.classes, ignore)))
    kinds, paired = own and own.recipe.kinds, own and (own.recipe.around or own.recipe.ring)
    if own and kinds:
        image, details = own.image, True
    details = bool(own) if details is None else details
    if paired:  # The labels are read twice.
        labels, progress = (
            stored(labels, part_of(progress, 0, 0.3), executor),
            part_of(progress, 0.3, 1),
        )
    share = 0.8 if split or own else 0.6
    objects = find_objects(labels, numbering, part_of(progress, 0, share), executor)
    steps = [part_of(progress, *pair) for pair in pairwise(np.linspace(share, 1, 4).tolist())]

    volume, pieces = objects.found[0][0], np.concatenate([each for _, each in objects.found])
    axes, pixels = "XYZ" if volume.shape[0] > 1 else "XY", np.ascontiguousarray(pieces["pixels"])
    tally = tally_of(objects.ids, len(pieces), axes, image, None, steps[0], details, executor)
    columns = _places(objects, labels, pieces, axes, tally) | {"pixels": pixels}
    heading = "volume_um3" if "Z" in axes else "area_um2"
    sizes = {name: size for name, size in physical_sizes(labels).items() if name == heading}
    columns |= {name: pixels * size for name, size in sizes.items()}
    columns["on_edge"] = tally["sum", "edge"] > 0
    if split and not own:
        columns["unsplit"] = pieces["unsplit"]
    if details:
        columns |= shape_columns(objects.ids, volume, axes, tally, pixels, steps[1], executor)
    if image:
        columns |= intensity_columns(image, tally, pixels)
    if own and paired:
        grown = surroundings(objects.ids, labels, own, steps[2], executor)
        around = tally_of(grown, len(pieces), axes, image, details=True, executor=executor)
        columns |= cell_columns(image, tally, around, pixels, sizes)
        columns["cell_on_edge"] = columns["on_edge"] | (around["sum", "edge"] > 0)
    low, high = (np.zeros((len(pieces), 3), np.int32) for _ in range(2))
    for axis in axes if details else ():
        low[:, "ZYX".index(axis)], high[:, "ZYX".index(axis)] = (
            tally["min", axis],
            tally["max", axis],
        )
    table = pd.DataFrame(columns, copy=False)
    if own and kinds:
        table.insert(table.columns.get_loc("x"), "kind", kinds_of(table, kinds, own.zoom))
    if drawn:
        _insert_regions(table, drawn, executor)
    if progress:
        progress(1.0)
    return Measured(labels, objects, table, (low, high + 1))


def _places(objects: Objects, labels: Result, pieces: Pieces, axes: str, tally: Tally) -> Columns:
    """Each object's number, plane, class and centre."""
    import pandas as pd

    volumes, found = zip(*objects.found, strict=True)
    counts, sizes = list(map(len, found)), dict(zip("ZYX", volumes[0].shape, strict=True))
    columns: Columns = {"object": np.arange(1, len(pieces) + 1)}
    for axis in volumes[0].at:
        columns[axis.lower()] = np.repeat([each.at[axis] for each in volumes], counts)
    if labels.layout.kind is OutputKind.OBJECTS:
        columns["label"] = pieces["label"].copy()
    else:
        members, ids = pd.factorize(pieces["label"])
        names = pd.Series(class_names(labels.classes, ids.tolist()), dtype=str)
        columns["class"], columns["class_id"] = names.array.take(members), ids[members]
    full = sizes | dict(zip("YX", labels.full_shape, strict=True))
    for axis in axes:
        centres = tally["sum", axis] / pieces["pixels"] + 0.5
        columns[axis.lower()] = centres * full[axis] / sizes[axis] - 0.5
    for axis in axes:
        if labels.calibrated and axis in labels.spacing:
            step = labels.spacing[axis] * sizes[axis] / full[axis]
            columns[f"{axis.lower()}_um"] = columns[axis.lower()] * step
    return columns


def _insert_regions(
    table: "pd.DataFrame", regions: DrawnRegions, executor: Executor | None
) -> None:
    rows, held = regions.holding(table, executor)
    numbers = np.zeros(len(table), np.int64)
    numbers[rows] = held  # The last, which is the topmost, stays.
    names = {number: regions.name(number) if number else "" for number in set(numbers.tolist())}
    table.insert(1, "region", numbers)
    table.insert(2, "region_name", np.array([names[n] for n in numbers.tolist()], object))
