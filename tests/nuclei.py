"""A field of nuclei in touching pairs, a few of them brighter."""

from dataclasses import replace

import numpy as np
import shapely

import napari_nnseg as nnseg
from napari_nnseg import Annotations, LabelClass, Shape
from napari_nnseg.data.image import as_image
from napari_nnseg.pipeline.tiling.result import Result

SHAPE, RADIUS = (160, 200), 10
CENTRES = np.array(
    [(y, x + at) for y in (25, 62, 99, 132) for x in (25, 85, 145) for at in (0, 18)]
)
BRIGHT = np.arange(len(CENTRES)) // 2 % 3 == 2
CLASSES = LabelClass(1, "background", "#0000ff"), LabelClass(2, "nucleus", "#ffff00")
BACKGROUND = [Shape.rectangle(0, 0, 200, 14, 1), Shape.rectangle(55, 10, 19, 140, 1)]
_MARKED = CENTRES[[0, 5, 8, 11, 15, 22]]
MARKS = Annotations(
    [*BACKGROUND, *(Shape.rectangle(x - 6, y - 6, 13, 13, 2) for y, x in _MARKED)], CLASSES
)
OUTLINES = Annotations(
    [*BACKGROUND, *(Shape(shapely.Point(x + 0.5, y + 0.5).buffer(9.7), 2) for y, x in _MARKED)],
    CLASSES,
)


def discs(shape, centres, radius, steps=1):
    grid = np.moveaxis(np.indices(shape), 0, -1)
    return np.any([np.linalg.norm((grid - at) * steps, axis=-1) <= radius for at in centres], 0)


def field(seed=0):
    image = 20 + 100.0 * discs(SHAPE, CENTRES, RADIUS) + 50 * discs(SHAPE, CENTRES[BRIGHT], RADIUS)
    return (image + np.random.default_rng(seed).normal(0, 3, SHAPE)).astype(np.uint8)


def nucleus_model(**options):
    return nnseg.train(field(), MARKS, "bpn", objects="nucleus", window=1, **options)


def tiled(labels, side):
    return replace(Result.of_labels(as_image(labels), ()), tile_shape=(side, side))
