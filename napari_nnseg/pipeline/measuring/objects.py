"""A table with a row for each connected object."""

import math
from functools import partial
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from ...core.blocks import Integers, Window
from ...core.method import Progress
from ...core.outputs import OutputKind
from ...core.progress import part_of
from ...data.image import Image
from ...data.windows import split as split_window
from ...data.windows import whole
from ..objects.components import Joiner, Rim, pieces_of
from ..objects.splitting import split_objects
from ..tiling.tiles import in_parallel
from .drawn_regions import DrawnRegions
from .labels import (
    ClassChoice,
    as_result,
    check_measurable,
    class_names,
    ignored_ids,
    physical_sizes,
)
from .tally import Tally, chosen, grouped, stacked, tally_of
from .volumes import Volume, volumes_of

if TYPE_CHECKING:
    import pandas as pd

# Bounds the values of a tile of the image, however many channels it has.
_TILE_VALUES = 16_000_000


def measure_objects(
    result: Any,
    image: Any = None,
    min_size: int = 0,
    split: bool = False,
    progress: Progress | None = None,
    *,
    regions: Any = None,
    ignore: ClassChoice = (),
    **source: Any,
) -> "pd.DataFrame":
    """A table of objects: pixels of one class that share sides, in a plane or through Z.

    Parameters
    ----------
    result : array, or ``model.on(image)``
        The labels. They are read a tile at a time.
    image : array or Image
        For the mean, minimum and maximum of each channel. ``model.on(image)`` brings its own.
    min_size : int
        Leave out objects with fewer pixels (voxels, in a stack).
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
    A row for each object, in reading order. ``x``, ``y`` and ``z`` are its centre as an index into
    the full-size image, and ``on_edge`` says whether the image's border cuts it. With ``split``,
    ``unsplit`` marks the objects that were too large for it.
    """
    import pandas as pd

    check_min_size(min_size)
    result, image = as_result(result, image, **source)
    check_measurable(result)
    drawn = None if regions is None else DrawnRegions(regions, result)
    volumes, tables = volumes_of(result, image, ignored_ids(result.classes, ignore)), []
    for index, volume in enumerate(volumes):
        part = part_of(progress, index / len(volumes), (index + 1) / len(volumes))
        tally = _objects(volume, min_size, part_of(part, 0, 0.3 if split else 1))
        if split:
            tally = split_objects(volume, tally, part_of(part, 0.3, 1))
            tally = chosen(tally, tally["sum", "pixels"] >= min_size)
        places = _region_columns(volume, tally, drawn) if drawn else {}
        tables.append(pd.DataFrame(places | _columns(volume, tally)))
    table = pd.concat(tables, ignore_index=True)
    table.insert(0, "object", np.arange(1, len(table) + 1))
    return table


def check_min_size(min_size: Any) -> None:
    if not (isinstance(min_size, Real) and 0 <= float(min_size) < math.inf):
        raise ValueError(f"min_size must be a number of pixels, 0 or more; got {min_size!r}.")


def _objects(volume: Volume, min_size: int, progress: Progress) -> Tally:
    depth, height, width = volume.shape
    side = math.isqrt(_TILE_VALUES // (volume.image.n_channels if volume.image else 1))
    rows, columns = (min(size, side) for size in volume.result.tile_shape)
    # Z runs fastest, so that only one tile waits for its neighbour in the next plane.
    places = [
        (z, w) for w in split_window(whole((height, width)), (rows, columns)) for z in range(depth)
    ]
    joiner, tallies = Joiner(), []
    results = in_parallel(partial(_pieces, volume, min_size), places)
    for done, ((numbers, tally), (z, window)) in enumerate(zip(results, places, strict=True), 1):
        before = joiner.add(volume.tile(z, window), Rim.of(numbers), len(tally["sum", "pixels"]))
        for seam in (z, z + 1):
            if 0 < seam < depth:
                joiner.meet(("Z", seam), numbers, before)
        tallies.append(tally)
        progress(done / len(places))
    pieces = stacked(tallies)
    owners = joiner.components(pieces["min", "first"], pieces["max", "class"])
    columns_once = ((key, pieces.pop(key)) for key in list(pieces))
    objects = grouped(columns_once, owners, owners.max(initial=-1) + 1)
    return chosen(objects, objects["sum", "pixels"] >= min_size)


def _pieces(volume: Volume, min_size: int, place: tuple[int, Window]) -> tuple[Integers, Tally]:
    z, window = place
    labels = volume.labels(range(z, z + 1), window)
    numbers, count = pieces_of(labels[0])
    channels = volume.channels(range(z, z + 1), window)
    origin = z, window[0].start, window[1].start
    tally = tally_of(numbers[np.newaxis], count, labels, channels, origin, volume.shape)
    if min_size <= 1 or volume.shape[0] > 1:
        return numbers, tally
    # Specks that cannot grow past this tile go now, or a noisy slide's would fill the memory.
    kept = np.append(False, tally["sum", "pixels"] >= min_size)
    kept[np.concatenate(Rim.of(numbers))] = True
    kept[0] = False
    return (np.cumsum(kept, dtype=np.int32) * kept)[numbers], chosen(tally, kept[1:])


def _region_columns(volume: Volume, tally: Tally, drawn: DrawnRegions) -> dict[str, Any]:
    import pandas as pd

    z, y, x = ((tally["sum", axis] / tally["sum", "pixels"] + 0.5).astype(int) for axis in "ZYX")
    numbers = np.zeros(len(z), np.int64)
    for (depth, *_), near in pd.Series(z).groupby([z, y // 512, x // 512]).indices.items():
        top, left = y[near].min(), x[near].min()
        window = slice(top, y[near].max() + 1), slice(left, x[near].max() + 1)
        numbers[near] = drawn.topmost(volume.tile(depth, window))[y[near] - top, x[near] - left]
    names = {number: drawn.name(number) if number else "" for number in set(numbers.tolist())}
    return {
        "region": numbers,
        "region_name": np.array([names[n] for n in numbers.tolist()], object),
    }


def _columns(volume: Volume, tally: Tally) -> dict[str, Any]:
    result, pixels = volume.result, tally["sum", "pixels"]
    ids, sizes = tally["max", "class"].astype(np.int64), dict(zip("ZYX", volume.shape, strict=True))
    axes = "XYZ" if sizes["Z"] > 1 else "XY"
    columns: dict[str, Any] = {a.lower(): np.full(len(ids), at) for a, at in volume.at.items()}
    if result.layout.kind is OutputKind.OBJECTS:
        columns["label"] = ids
    else:
        columns |= {
            "class": np.array(class_names(result.classes, ids.tolist()), object),
            "class_id": ids,
        }
    full = sizes | dict(zip("YX", result.full_shape, strict=True))
    for axis in axes:
        columns[axis.lower()] = (tally["sum", axis] / pixels + 0.5) * full[axis] / sizes[axis] - 0.5
    for axis in axes if result.calibrated else "":
        if axis in result.spacing:
            step = result.spacing[axis] * sizes[axis] / full[axis]
            columns[f"{axis.lower()}_um"] = columns[axis.lower()] * step
    columns["pixels"] = pixels.astype(np.int64)
    heading = "volume_um3" if "Z" in axes else "area_um2"
    if size := physical_sizes(result).get(heading):
        columns[heading] = pixels * size
    columns["on_edge"] = np.any(
        [(tally["min", axis] == 0) | (tally["max", axis] == sizes[axis] - 1) for axis in axes], 0
    )
    if ("max", "unsplit") in tally:
        columns["unsplit"] = tally["max", "unsplit"] > 0
    for index, name in enumerate(_channel_names(volume.image) if volume.image else ()):
        counted = tally.get(("sum", ("finite", index)), pixels)
        counted = np.where(counted > 0, counted, np.nan)
        columns[f"mean_{name}"] = tally["sum", index] / counted
        for extreme in ("min", "max"):
            columns[f"{extreme}_{name}"] = np.where(counted > 0, tally[extreme, index], np.nan)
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
