"""Where an image holds no specimen, and what a method is shown there instead."""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from ...core.blocks import Array, Context, Mask
from ...data.windows import around_nonzero, grown

#: No lone black pixel of a specimen is in a black square this wide.
BLACK_SIDE = 16
#: Beyond this many pixels, what lies around a pixel hardly sways its label.
MIRROR_REACH = 128


@dataclass(frozen=True)
class Padding:
    """What counts as no specimen, and gets the label 0.

    Attributes
    ----------
    transparent : bool
        Wholly transparent pixels do.
    black_side : int
        Squares of this side do, where every channel is 0. If it is 0, black is specimen.
    mirror_reach : int
        The specimen is mirrored this far into them, as it is past the image's own edge.
    """

    transparent: bool
    black_side: int
    mirror_reach: int

    def __post_init__(self) -> None:
        if self.black_side not in range(0, 258, 2) or not 0 <= self.mirror_reach <= 256:
            raise ValueError(f"{self} is out of range")

    @property
    def border(self) -> int:
        """How far around a window it must be known, for the window to equal the whole image."""
        return self.black_side + 2 * self.mirror_reach


def may_be_black(values: Array, side: int) -> bool:
    """False if no black square meets (channels, rows, columns). Reads a sparse lattice only."""
    if not side:
        return False
    # A square holds 2×2 points of it. One that runs off the edge holds the edge's points twice.
    rows, columns = (np.r_[0, 0 : size : side // 2, -1, -1] for size in values.shape[1:])
    black = np.logical_not(values[:, rows[:, np.newaxis], columns].any(axis=0))
    black = black[1:] & black[:-1]
    return bool((black[:, 1:] & black[:, :-1]).any())


def black_squares(values: Array, side: int) -> Mask | None:
    """(rows, columns): the morphological opening of the black pixels; None if there is none.

    All beyond the edge counts as black, so that a thin black frame is found too.
    """
    if not may_be_black(values, side):
        return None
    black = np.pad(~values.any(axis=0), side - 1, constant_values=True)
    found = _over_squares(np.logical_or, _over_squares(np.logical_and, black, side), side)
    return found if found.any() else None


def _over_squares(operation: np.ufunc, mask: Mask, side: int) -> Mask:
    """Reduce each square that fits in the mask, by doubling the run that is covered."""
    covered = 1
    while step := min(covered, side - covered):
        mask = operation(mask[step:], mask[:-step])
        mask = operation(mask[:, step:], mask[:, :-step])
        covered += step
    return mask


def either(*masks: Mask | None) -> Mask | None:
    """The union of those that there are."""
    found = [each for each in masks if each is not None]
    return reduce(np.logical_or, found) if found else None


def mirrored_into(values: Array, absent: Mask, reach: float) -> tuple[Array, Mask]:
    """Fill the absent pixels with their mirror images across the nearest edge of the specimen.

    Parameters
    ----------
    values : ndarray of shape (channels, rows, columns)
    absent : ndarray of shape (rows, columns)
    reach : float

    Returns
    -------
    values : ndarray of shape (channels, rows, columns)
    unfilled : ndarray of shape (rows, columns)
        The absent pixels that lie further than ``reach`` from the specimen.
    """
    from scipy import ndimage

    if not (box := around_nonzero(~absent)):
        return values, absent
    # The distance transform is slow, so it keeps to where the specimen reaches.
    box = grown(box, Context(int(min(reach, sum(absent.shape)))), absent.shape)
    near, filled, unfilled = absent[box], values.copy(order="K"), absent.copy()
    distances, nearest = ndimage.distance_transform_cdt(near, "taxicab", return_indices=True)
    unfilled[box] = distances > reach
    here = np.array(np.divmod(np.flatnonzero(near & ~unfilled[box]), near.shape[1]))
    edge = nearest[:, *here]
    source = 2 * edge - here + np.sign(here - edge)
    source = source.clip(0, np.reshape(near.shape, (2, 1)) - 1)
    source = np.where(near[*source], edge, source)
    filled[:, *box][:, *here] = values[:, *box][:, *source]
    return filled, unfilled
