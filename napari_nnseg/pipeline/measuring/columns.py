"""The columns of a table of objects that tell their shape, intensity and surroundings."""

import math
from concurrent.futures import Executor

import numpy as np

from ...core.blocks import Array
from ...core.method import Progress
from ...data.image import Image
from ..objects.morphometry import perimeters_and_hulls
from ..objects.tally import Tally
from ..objects.volumes import Volume
from ..tiling.result import Result

Columns = dict[str, Array]
# Pixels whose sides differ by less than this share count as square.
_SQUARE = 0.01


def shape_columns(
    ids: Result,
    volume: Volume,
    axes: str,
    tally: Tally,
    pixels: Array,
    progress: Progress | None,
    executor: Executor | None,
) -> Columns:
    """Lengths in µm if the pixel's sides are known, or else in pixels of the full-size image."""
    if ids.calibrated and set(axes) <= ids.spacing.keys():
        unit, steps = "_um", np.array([ids.spacing[axis] for axis in axes])
    else:
        width = math.sqrt(math.prod(volume.full_shape) / math.prod(volume.shape[1:]))
        unit, steps = "", np.array(volume.steps[::-1][: len(axes)]) * width
    n, size = len(axes), pixels * steps.prod()
    means = np.stack([tally["sum", axis] / pixels for axis in axes], axis=1)
    products = [[tally["sum", "".join(sorted(a + b))] / pixels for a in axes] for b in axes]
    covariance = np.moveaxis(np.array(products), -1, 0) - means[:, None] * means[:, :, None]
    lengths = 2 * np.sqrt((n + 2) * np.linalg.eigvalsh(covariance * np.outer(steps, steps)).clip(0))
    columns = {
        f"diameter{unit}": (2 * n * size / math.pi) ** (1 / n),
        f"major_axis{unit}": lengths[:, -1],
        f"minor_axis{unit}": lengths[:, 0],
    }
    if n == 3:
        return columns
    perimeters, hulls = perimeters_and_hulls(ids, pixels, progress, executor)
    if math.isclose(*steps, rel_tol=_SQUARE):
        columns[f"perimeter{unit}"] = perimeters * steps.mean()
        columns["circularity"] = 4 * math.pi * pixels / _or_nan(perimeters) ** 2
    return columns | {"solidity": pixels / hulls}


def intensity_columns(image: Image, tally: Tally, pixels: Array) -> Columns:
    """With the sum and the standard deviation, if the tally has squares."""
    columns = {}
    for index, name in enumerate(channel_names(image)):
        counted = _or_nan(pixels - tally.get(("sum", ("missing", index)), 0))
        columns[f"mean_{name}"] = mean = tally["sum", index] / counted
        columns[f"min_{name}"], columns[f"max_{name}"] = tally["min", index], tally["max", index]
        if (squares := tally.get(("sum", ("squares", index)))) is not None:
            columns[f"sum_{name}"] = tally["sum", index]
            columns[f"std_{name}"] = np.sqrt((squares / counted - mean**2).clip(0))
    return columns


def cell_columns(
    image: Image | None, own: Tally, around: Tally, pixels: Array, sizes: dict[str, float]
) -> Columns:
    """Of what is around each object, and of both together. ``sizes`` are a pixel's, by heading."""
    outer = around["sum", ""].astype(np.int64)
    columns: Columns = {}
    for part, counted in (("around", outer), ("cell", outer + pixels)):
        columns |= {
            f"{part}_{name}": counted * size for name, size in ({"pixels": 1} | sizes).items()
        }
    columns["nucleus_to_cell"] = pixels / (outer + pixels)
    for index, name in enumerate(channel_names(image) if image else ()):
        inside, outside = (each.get(("sum", ("missing", index)), 0) for each in (own, around))
        total = around["sum", index]
        columns[f"around_mean_{name}"] = total / _or_nan(outer - outside)
        counted = _or_nan(outer + pixels - inside - outside)
        columns[f"cell_mean_{name}"] = (total + own["sum", index]) / counted
    return columns


def channel_names(image: Image) -> list[str]:
    """As they stand in headings."""
    names = image.channel_names
    if len(names) == len(set(names) - {""}) == image.n_channels:
        return list(names)
    if image.rgb:
        return ["red", "green", "blue"]
    if image.n_channels == 1:
        return ["intensity"]
    return [f"channel_{number}" for number in range(1, image.n_channels + 1)]


def _or_nan(divisors: Array) -> Array:
    return np.where(divisors > 0, divisors, np.nan)
