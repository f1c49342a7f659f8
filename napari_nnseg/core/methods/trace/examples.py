"""From marks to the tiles that are learned from."""

import math
from typing import NamedTuple

import numpy as np

from ...blocks import Crop, Floats, Integers, TrainingSet, Window
from .sliding import inside, tile_at

SMALLEST_TILE, LARGEST_TILE = 8, 512
#: The most that "auto" chooses for marks on an image. It sets the margin read around them.
LARGEST_AUTO_TILE = 64
_TILES_PER_CLASS = 250
MAX_TILES = 5000


class Mark(NamedTuple):
    """A connected piece of one class: a rectangle, a stroke or a whole tile.

    Attributes
    ----------
    label : int
        From 0.
    box : Window
        Its bounds in the crop's marks.
    """

    crop: Crop
    label: int
    box: Window

    @property
    def shape(self) -> tuple[int, int]:
        """Of its box."""
        rows, columns = self.box
        return rows.stop - rows.start, columns.stop - columns.start

    @property
    def fills_image(self) -> bool:
        """It is a whole training tile."""
        return self.shape == self.crop.pixels.shape[1:]


def find_marks(data: TrainingSet, rng: np.random.Generator) -> list[list[Mark]]:
    """The marks of each class; a sample, where there are thousands."""
    from scipy import ndimage

    found: list[list[Mark]] = [[] for _ in range(data.n_classes)]
    for crop in data.crops:
        for label in np.flatnonzero(np.bincount(crop.marks.ravel())[1:]).tolist():
            mask = crop.marks == label + 1
            pieces = mask.view(np.uint8) if mask.all() else ndimage.label(mask, np.ones((3, 3)))[0]
            found[label] += [Mark(crop, label, box) for box in ndimage.find_objects(pieces)]
    most = MAX_TILES // data.n_classes
    return [[each[at] for at in np.sort(rng.permutation(len(each))[:most])] for each in found]


def tile_side(marks: list[list[Mark]]) -> int:
    """The size of whole tiles; otherwise a little more than the smallest class's usual mark."""
    usual = min(np.median([min(mark.shape) for mark in each]) for each in marks)
    if all(mark.fills_image for each in marks for mark in each):
        return int(np.clip(usual, SMALLEST_TILE, LARGEST_TILE))
    # Under 32 pixels a tile sees little texture, but a small image must still hold several.
    room = max(min(mark.crop.pixels.shape[1:]) for each in marks for mark in each) // 3
    return int(np.clip(min(max(1.25 * usual, 32), room) // 8 * 8, 16, LARGEST_AUTO_TILE))


class Examples(NamedTuple):
    """Tiles and their classes.

    Attributes
    ----------
    tiles : list
        Each (channels, side, side).
    labels : ndarray
        From 0.
    """

    tiles: list[Floats]
    labels: Integers


def cut_examples(marks: list[list[Mark]], side: int, rng: np.random.Generator) -> Examples:
    """Each mark gives the same number of tiles, if it has room for them to differ."""
    tiles, labels = [], []
    for each in marks:
        count = math.ceil(min(_TILES_PER_CLASS, MAX_TILES / len(marks)) / len(each))
        for mark in each:
            for top, left in _corners(mark, side, count, rng):
                tiles.append(tile_at(mark.crop.pixels, top, left, side))
                labels.append(mark.label)
    return Examples(tiles, np.array(labels))


def _corners(mark: Mark, side: int, count: int, rng: np.random.Generator) -> Integers:
    """Of tiles centred on marked pixels, and kept from the mark's very edge."""
    marked = np.flatnonzero(mark.crop.marks[mark.box] == mark.label + 1)
    centres = np.unravel_index(rng.choice(marked, count), mark.shape)
    corners = []
    for centre, length, box, inner, size in zip(
        centres, mark.shape, mark.box, mark.crop.inner, mark.crop.pixels.shape[1:], strict=True
    ):
        inset = min(side // 4, length // 4)
        centre = np.clip(centre, inset, length - 1 - inset) + box.start + inner.start
        corners.append(inside(centre - side // 2, side, size))
    return np.unique(np.transpose(corners), axis=0)
