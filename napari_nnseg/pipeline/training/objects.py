"""Teaching a trained model which classes are objects, and how to cut them apart."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...core.blocks import Floats, Mask, TrainingSet
from ...core.method import Progress
from ...core.objects.recipe import ObjectClass, ObjectRecipe
from ...core.objects.separation import Separation
from ...core.objects.sizing import Contrast, separation_for
from ...core.objects.trial_places import OBJECTS_ACROSS, SIDES, far_apart, middlemost, square_at
from ...data.image import Image
from ...data.windows import Plane, Tile
from ..model.model import Model
from ..prediction.prediction import LABELS, PROBABILITIES
from ..tiling.tiles import in_parallel
from .crops import RawCrop

# An object's mean doubt takes in its rim, so it lies about this far above the median pixel's.
_RIM_DOUBT = 0.06


class Place(NamedTuple):
    """The middle of some marks, as shares of the plane's height and width."""

    image: Image
    plane: Plane
    centre: tuple[float, float]


def places_of(raw_crops: Sequence[RawCrop], number: int) -> tuple[Place, ...]:
    """A few places, far apart, where the class with that number is marked."""
    places = []
    for crop in far_apart([each for each in raw_crops if number in each.samples]):
        (row, column), grid = middlemost(*crop.samples[number]), crop.reader.grid
        y = (crop.outer[0].start + row) / grid.shape[0]
        x = (crop.outer[1].start + column) / grid.shape[1]
        places.append(Place(grid.image, crop.site.tile.plane, (y, x)))
    return tuple(places)


def with_objects(
    model: Model, data: TrainingSet, places: dict[int, tuple[Place, ...]], check: Progress
) -> Model:
    """``places`` has those of each class of objects, by id. ``check`` cancels by raising."""
    classes = []
    for id, where in places.items():
        number = model.ids.index(id) + 1
        if own := model.fitted.separation(number):
            own = replace(own, diameter=own.diameter * model.preprocessing.downsample)
            classes.append(ObjectClass(id, own, None))
        else:
            contrast = Contrast.of(data, number, len(model.preprocessing.scale.offset))
            classes.append(ObjectClass(id, _sized(model, id, where, check), contrast))
    return replace(model, objects=ObjectRecipe(tuple(classes)))


def _sized(model: Model, id: int, places: Sequence[Place], check: Progress) -> Separation:
    from scipy import ndimage

    def labelled(job: tuple[Place, int]) -> tuple[Mask, Floats]:
        """The class on the method's grid, which all images share; and its pixels' probabilities."""
        (image, plane, centre), side = job
        prediction = model.on(image)
        zoom = prediction.plane_shape[0] / prediction.reader.grid.shape[0]
        middle = [int(at * size) for at, size in zip(centre, prediction.plane_shape, strict=True)]
        tile = Tile(plane, square_at(middle, round(side * zoom), prediction.plane_shape))
        labels, probabilities = prediction.compute_together(tile, [LABELS, PROBABILITIES])
        found = labels[0] == id
        mask = found if zoom == 1 else ndimage.zoom(found, 1 / zoom, order=0, mode="nearest")
        return mask, probabilities[[each.id for each in model.classes].index(id)][found]

    for side in SIDES:
        check(1.0)
        masks, sure = zip(*in_parallel(labelled, [(place, side) for place in places]), strict=True)
        separation = separation_for(masks)
        if separation.diameter * OBJECTS_ACROSS < side:
            break
    if len(pooled := np.concatenate(sure)):
        separation = replace(separation, usual_doubt=1 - float(np.median(pooled)) + _RIM_DOUBT)
    return replace(separation, diameter=separation.diameter * model.preprocessing.downsample)
