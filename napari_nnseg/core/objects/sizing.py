"""Working out from a model's own labels how large its objects are, and how to cut them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ..blocks import Array, Floats, Mask, TrainingSet
from .basins import basins_of, merged
from .separation import Separation, depth_in

# The trial cuts where a mask narrows by about this share.
_TRIAL_NECK = 0.15
# Parts below this share of the one that a typical pixel lies in are specks.
_SPECK = 0.05
# Cells between membranes: the widest tenth is this many times as wide as the narrowest, and the
# gaps are thinner than this share of a typical one.
_WIDE_SPREAD, _THIN_GAPS = 2.8, 0.7
# With nothing to go by.
_DEFAULT_DIAMETER = 16.0
# A contrast is used if it puts this share of the marks on the right side.
_TELLING = 0.7


@dataclass(frozen=True)
class Contrast:
    """A mixture of channels that is about 1 in a class, and 0 in the others.

    Attributes
    ----------
    weights : ndarray of shape (channels,)
    """

    weights: Floats
    offset: float

    @classmethod
    def of(cls, data: TrainingSet, number: int, n_channels: int) -> Self:
        """For the class with that number, from 1. It is flat if only texture tells the class."""
        planes = [(crop.padded(0)[:n_channels], crop.marks) for crop in data.crops]
        own = np.hstack([_sample(pixels, marks == number) for pixels, marks in planes])
        rest = np.hstack([_sample(p, (marks != number) & (marks != 0)) for p, marks in planes])
        origin = np.median(rest, axis=1)
        direction = np.median(own, axis=1) - origin
        weights = direction / max(float(direction @ direction), 1e-12)
        offset = -float(weights @ origin)
        right = np.mean(weights @ own + offset > 0.5) + np.mean(weights @ rest + offset < 0.5)
        return cls(weights, offset) if right / 2 >= _TELLING else cls(0 * weights, 1.0)

    def relief(self, pixels: Floats) -> Floats:
        """(rows, columns), from (channels, rows, columns)."""
        return np.tensordot(self.weights, pixels[: len(self.weights)], 1) + np.float32(self.offset)


def _sample(pixels: Floats, marked: Mask) -> Floats:
    rows, columns = np.nonzero(marked)
    step = len(rows) // 20_000 + 1
    return pixels[:, rows[::step], columns[::step]]


def separation_for(masks: Sequence[Mask]) -> Separation:
    """From a trial cut of some (rows, columns) pieces of a class.

    Returns
    -------
    Separation
        In the masks' pixels.
    """
    trials = [_trial(mask) for mask in masks if mask.any() and not mask.all()]
    if not trials:
        return Separation(_DEFAULT_DIAMETER)
    areas, radii = (np.concatenate(each) for each in zip(*trials, strict=True))
    ranked = np.sort(areas)
    real = areas > _SPECK * ranked[np.searchsorted(np.cumsum(ranked), ranked.sum() / 2)]
    separation = Separation(2 * math.sqrt(np.median(areas[real]) / math.pi))
    narrow, typical, wide = np.percentile(radii[real], [10, 50, 90])
    if wide > _WIDE_SPREAD * narrow:
        gaps = np.concatenate([depth_in(~mask)[~mask] for mask in masks])
        if np.percentile(gaps, 75) < _THIN_GAPS * typical:
            return separation.irregular()
    return separation


def _trial(mask: Mask) -> tuple[Array, Array]:
    """The area and the inner radius of each part."""
    from scipy import ndimage

    depth = depth_in(mask)
    height = np.log(ndimage.gaussian_filter(depth, 1, output=np.float32)[mask])
    parts = merged(basins_of(mask, height), height, height, lambda at: at.neck - _TRIAL_NECK)
    areas = np.bincount(parts)
    radii = np.zeros(len(areas))
    np.maximum.at(radii, parts, depth[mask])
    return areas[areas > 0], radii[areas > 0]
