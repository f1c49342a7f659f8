"""The kind of each object in a table, and learning kinds from the objects that a user clicked."""

from typing import TYPE_CHECKING

import numpy as np

from ...core.blocks import Array, Integers
from ...core.objects.kinds import Classifier, Kinds
from ...data.annotations import Annotations
from ...data.coordinates import covering
from ...data.marks import Marks
from ...data.windows import Tile, area
from ..tiling.result import Result
from .labels import blank_image

if TYPE_CHECKING:
    import pandas as pd

# Features that are no columns, since they must not depend on a table's units.
_SIZE, _ELONGATION = "size", "elongation"
_LEARNED_FROM = ("circularity", "solidity", "nucleus_to_cell")
_INTENSITIES = ("mean_", "std_", "max_", "around_mean_")


def kinds_of(table: "pd.DataFrame", kinds: Kinds, zoom: float) -> Array:
    """The name of each row's kind. ``zoom`` is as in `Separable`."""
    names = np.array(["", *kinds.names], object)
    if kinds.threshold:
        values = _measurement(table, kinds.threshold.column, zoom)
        return names[np.where(np.isnan(values), 0, 1 + (values >= kinds.threshold.value))]
    assert kinds.classifier
    values = np.array([_measurement(table, name, zoom) for name in kinds.classifier.features])
    return names[kinds.classifier.kinds_of(values)]


def learned_kinds(table: "pd.DataFrame", examples: dict[int, str], zoom: float | Array) -> Kinds:
    """From the name of the kind of some objects, by their numbers."""
    names = sorted(set(examples.values()))
    if len(names) < 2:
        found = f"only of {names[0]!r}" if names else "of none"
        raise ValueError(
            f"Kinds need examples of two or more, and there are examples {found}. Put a point on "
            "a few objects of each kind."
        )
    columns = (c for c in table if c in _LEARNED_FROM or c.startswith(_INTENSITIES))
    features = (_SIZE, _ELONGATION, *columns)
    given = np.zeros(len(table), np.intp)
    given[np.subtract(list(examples), 1)] = [names.index(name) + 1 for name in examples.values()]
    values = np.array([_measurement(table, name, zoom) for name in features])
    return Kinds(tuple(names), classifier=Classifier.fit(features, values, given))


def clicked(ids: Result, examples: Annotations) -> dict[int, str]:
    """By object, the name of the class of the last shape that lies on it."""
    marks = Marks(Annotations(examples.shapes), blank_image(ids), ids.layout.plane_shape)
    names, outside, found = (
        {c.id: c.name for c in examples.classes},
        marks.outside(),
        dict[int, str](),
    )
    for at, (shape, footprint) in enumerate(zip(marks.shapes, marks.footprints, strict=True)):
        plane = tuple(shape.plane.get(axis, 0) for axis in ids.layout.plane_axes)
        tile = Tile(plane, covering(footprint.bounds, marks.shape))
        if shape.class_id and at not in outside and area(tile.window):
            numbers: Integers = ids.compute(tile)[0]
            for position, box, mask in marks.shapes_in(tile):
                if position == at:
                    found |= dict.fromkeys(numbers[box][mask].tolist(), names[shape.class_id])
    return {number: name for number, name in found.items() if number}


def _measurement(table: "pd.DataFrame", name: str, zoom: float | Array) -> Array:
    if name == _SIZE:
        return table.pixels.to_numpy() / zoom**2
    if name == _ELONGATION:
        major, minor = (table.filter(regex=f"^{a}_axis").iloc[:, 0] for a in ("major", "minor"))
        return (1 - minor / major).to_numpy()
    if name not in (numbers := table.select_dtypes(["number", "bool"]).columns):
        raise ValueError(
            f"The kinds go by {name!r}, which is not measured on this image. Check its pixel size "
            f"and its channels' names, or choose from {', '.join(numbers)}."
        )
    return table[name].to_numpy(float)
