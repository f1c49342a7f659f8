"""Whether the objects around the outlines have any shape and size, as between membranes."""

from collections.abc import Sequence

import numpy as np

from ...blocks import Block, Crop
from ...method import Method
from ...objects.sizing import separation_for
from ...objects.trial_places import OBJECTS_ACROSS, SIDES, far_apart, middlemost, square_at


def is_irregular(method: Method, crops: Sequence[Crop], number: int, diameter: float) -> bool:
    """By a trial cut of what ``method`` finds of the class with that number, in a few crops."""
    side = next((each for each in SIDES if diameter * OBJECTS_ACROSS < each), SIDES[-1])
    masks = []
    for crop in far_apart([crop for crop in crops if (crop.marks == number).any()]):
        row, column = middlemost(*np.nonzero(crop.marks == number))
        centre = crop.inner[0].start + row, crop.inner[1].start + column
        block = Block(crop.pixels, square_at(centre, side, crop.pixels.shape[1:]))
        masks.append(method.labels(block.trimmed(method.context)[0]) == number)
    return not separation_for(masks).excess
