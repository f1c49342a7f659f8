"""Label images, ours or another program's, as results or as annotations."""

import json
import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path

import numpy as np

from ...core.blocks import Array
from ...core.outputs import OutputKind
from ...data.annotations import Annotations
from ...data.classes import MAX_CLASS_ID, MAX_CLASSES, LabelClass, check_classes, default_class
from ...data.image import Image
from ...data.windows import Tile
from ...pipeline.tiling.result import Layout, Result
from ..images.formats import stored_series
from ..images.opening import likely_axes, one_series
from ..images.series import RECORD_KEY, UNKNOWN, Series
from ..refusals import Refused, reading
from .hyperstack import RECORD_VERSION, Hyperstack, Json


def read_labels(path: str | PathLike[str]) -> Result:
    """Open a label image with its pixel size, class names and colours, without reading it whole.

    In another program's file, each value is a class, or an object if there are more than 255.

    Parameters
    ----------
    path : path
        A TIFF, PNG or OME-Zarr image.

    Returns
    -------
    Result
        For `class_areas`, `measure_objects` and `write_result`. ``.array()`` gives the labels.
    """
    with reading(path, "a label image"):
        series, record = _opened(path)
        return _ours(series, record) if record else _foreign(series)


def read_painted(path: str | PathLike[str]) -> Annotations:
    """A label image as marks: 0 is unmarked, and any other value is a class id."""
    with reading(path, "a label image"):
        series, record = _opened(path)
        if not record:
            described = series.colours or series.names
            return Annotations((), _foreign(series).classes if described else (), series.levels[0])
        result, painted = _ours(series, record), series.levels[0]
        in_order = result.layout.shape == painted.shape and result.layout.axes == series.axes
        return Annotations((), result.classes, painted if in_order else result.array())


def _opened(path: str | PathLike[str]) -> tuple[Series, Json | None]:
    if Path(path).suffix.lower() in (".jpg", ".jpeg"):
        raise Refused("JPEG changes pixel values, so it cannot hold labels. Use PNG or TIFF.")
    series = one_series(stored_series(path, indices=True))
    ours = series.is_our_result
    # Fiji keeps the record when a user crops or resizes the labels, so it is only a claim.
    record = json.JSONDecoder().raw_decode(series.record)[0][RECORD_KEY] if ours else None
    if record and record["version"] > RECORD_VERSION:
        raise Refused("it was written by a newer napari-nnseg. Upgrade napari-nnseg.")
    if record and not OutputKind(record["kind"]).discrete:
        raise Refused("it holds probabilities, a map or a picture. Give a file of labels.")
    if series.axes.endswith("S"):
        series = _grey(series)
    # Unless told otherwise, tifffile saves three or four planes as the colours of one.
    series = replace(series, axes=series.axes.replace("S", UNKNOWN))
    if record and not _describes(record, series):
        classes = _classes(record)
        colours, names = {c.id: c.colour for c in classes}, {c.id: c.name for c in classes}
        return replace(series, colours=colours, names=names), None
    return series, record


def _grey(series: Series) -> Series:
    """Drawing programs save even grey pictures in colour."""
    if isinstance(values := series.levels[0], np.ndarray):
        red, green, blue, *alpha = np.moveaxis(values, -1, 0)
        if (red == green).all() and (red == blue).all():
            marks = red * (alpha[0] > 0) if alpha else red
            return replace(series, levels=(marks,), axes=series.axes[:-1])
    raise Refused(
        "it is a colour picture, and labels have one whole number per pixel. Save them as a grey "
        "or indexed image. If this is the image itself, check the order of the files."
    )


def _layout(record: Json, dtype: np.dtype) -> Layout:
    kind = OutputKind(record["kind"])
    return Layout(kind, np.dtype(dtype), 1, record["axes"], tuple(record["shape"]))


def _describes(record: Json, series: Series) -> bool:
    layout = _layout(record, series.levels[0].dtype)
    frames, slices, _ = Hyperstack(layout).counts
    expected = {"T": frames, "Z": slices} | dict(zip("YX", layout.plane_shape, strict=True))
    found = {"T": 1, "Z": 1} | dict(zip(series.axes, series.levels[0].shape, strict=True))
    return found == expected


def _classes(record: Json) -> tuple[LabelClass, ...]:
    classes = tuple(LabelClass(**each) for each in record["classes"])
    check_classes(classes)
    return classes


def _ours(series: Series, record: Json) -> Result:
    spacing, calibrated = record["spacing"], record["calibrated"]
    # The record is exact where TIFF's fractions are not, but Fiji may have set another scale.
    stated = series.spacing.get("X") if series.calibrated else None
    if stated and not math.isclose(stated, spacing.get("X", 0), rel_tol=1e-4):
        spacing, calibrated = series.spacing, series.calibrated
    image = Image(series.levels, series.axes, spacing, calibrated)
    height, width = record["full_shape"]
    result = Result.of_labels(image, _classes(record), (height, width))
    layout = _layout(record, image.dtype)
    compute = partial(_unfolded, result.compute, Hyperstack(layout), image.plane_axes)
    return replace(result, layout=layout, compute=compute)


def _unfolded(
    read: Callable[[Tile], Array], stack: Hyperstack, stored_axes: str, tile: Tile
) -> Array:
    at = dict(zip("TZ", stack.position(tile.plane), strict=True))
    return read(Tile(tuple(at[axis] for axis in stored_axes), tile.window))


def _foreign(series: Series) -> Result:
    # Labels have no channels, so whatever the file calls so counts planes.
    axes = likely_axes(series)
    axes = axes.replace("C", next(letter for letter in "ZTQPRUVW" if letter not in axes))
    image = Image(series.levels, axes, series.spacing, series.calibrated)
    result, ids = Result.of_labels(image, ()), set()
    for _, values in result.stream():
        found = np.unique(values)
        if not ((found >= 0) & (found.astype(float) <= MAX_CLASS_ID) & (found % 1 == 0)).all():
            raise Refused(f"labels are whole numbers from 0, and it holds other {image.dtype}.")
        ids |= set(found.astype(int).tolist()) - {0}
        if len(ids) > MAX_CLASSES:
            return replace(result, layout=result.layout._replace(kind=OutputKind.OBJECTS))
    defaults = (default_class(id, series.names.get(id)) for id in sorted(ids))
    classes = (each._replace(colour=series.colours.get(each.id, each.colour)) for each in defaults)
    return replace(result, classes=tuple(classes))
