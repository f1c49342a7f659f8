"""Cutting a mask into objects, where its shape or a relief of the image gives a reason."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..blocks import Array, Floats, Integers, Mask
from .basins import Borders, Doubles, basins_of, merged


@dataclass(frozen=True)
class Separation:
    """How one class is cut. A cut stays if the weighted sum of its `Borders` reaches a threshold.

    Attributes
    ----------
    diameter : float
        Of a disc with a typical object's area, in pixels.
    valley, excess, size : float
        Weights, against 1 for the neck. Size is the logarithm of that of both parts together,
        relative to a typical object's.
    learned : bool
        The relief is a method's estimate of the depth within an object. Otherwise it is the
        image's contrast, and the depth is the distance from the mask's edge.
    least_peak : float
        An object whose relief never reaches this is left out.
    smallest, hole : float
        Shares of a typical object: the least that is kept, and the largest hole that is filled.
    smoothing : float
        The sigma of the blur of depth and relief, as a share of the diameter.
    floor, excess_limit : float
        Added to the relief before its logarithm is taken; and the most that the excess counts.
    """

    diameter: float
    threshold: float = 0.1
    valley: float = 2.0
    excess: float = 2.0
    size: float = 0.2
    learned: bool = False
    least_peak: float = 0.0
    smallest: float = 0.15
    hole: float = 0.05
    smoothing: float = 0.05
    floor: float = 0.2
    excess_limit: float = 0.15

    def __post_init__(self) -> None:
        if not (self.diameter > 0 and self.floor > 0 and 0 <= self.smoothing <= 1):
            raise ValueError("its objects' diameter, floor or smoothing is out of range")

    def irregular(self) -> Self:
        """For objects of any shape and size, such as cells between membranes."""
        return replace(
            self, threshold=0.7 if self.learned else 1.6, excess=0.0, size=0.0, smallest=0.1
        )

    def parts(
        self, mask: Mask, relief: Floats, steps: Sequence[float], free: Mask | None = None
    ) -> Integers:
        """Cut a mask.

        Parameters
        ----------
        mask : ndarray of shape (rows, columns) or (planes, rows, columns)
        relief : ndarray
            Shaped alike: about 1 within objects, and 0 between them.
        steps : sequence of float
            The distance between neighbours along each axis, in the diameter's unit.
        free : ndarray, optional
            Where holes may be filled; by default anywhere.

        Returns
        -------
        ndarray of int32
            0, or a number for each object. Not all numbers are used.
        """
        numbers = np.zeros(mask.shape, np.int32)
        if not mask.any():
            return numbers
        area = math.pi / 4 * self.diameter**2 / (steps[-1] * steps[-2])
        planes = 1.0 if mask.ndim == 2 else np.clip(self.diameter / steps[0] * 2 / 3, 1, len(mask))
        # A stack's planes often lie further apart than it says, so limits count on few of them.
        sure = area * min(planes, 3)
        holes = _holes(mask, self.hole * sure)
        mask = mask | (holes if free is None else holes & free)
        level = np.log(self._blurred(relief, steps)[mask].clip(0) + np.float32(self.floor))
        if self.learned and mask.ndim == 2:
            height = profile = level
        else:  # What was learned from planes says nothing of necks along Z.
            depth = np.log(self._blurred(depth_in(mask, steps), steps)[mask] + np.float32(0.5))
            height, profile = depth + 2 * level, depth + level * self.learned

        def cost(borders: Borders) -> Doubles:
            excess = borders.excess.clip(-self.excess_limit, self.excess_limit)
            reason = borders.neck + self.valley * borders.valley + self.excess * excess
            reason += self.size * np.log(borders.pixels / (area * planes)) - self.threshold
            return np.where(borders.smaller < self.smallest * sure, reason.clip(max=-1e-9), reason)

        parts = merged(basins_of(mask, height), profile, level, cost)
        kept = np.bincount(parts) >= self.smallest * sure
        if self.least_peak:
            kept &= np.bincount(parts, relief[mask] > self.least_peak) > 0
        numbers[mask] = (parts + 1) * kept[parts]
        return numbers

    def _blurred(self, values: Array, steps: Sequence[float]) -> Floats:
        from scipy import ndimage

        sigmas = max(self.smoothing * self.diameter, 0.7 * min(steps[-2:])) / np.array(steps)
        return ndimage.gaussian_filter(values, sigmas, output=np.float32, truncate=3)


def depth_in(mask: Mask, steps: Sequence[float] | None = None) -> Doubles:
    """The distance to the nearest pixel outside a mask. The array's own edge does not count."""
    from scipy import ndimage

    return np.ones(mask.shape) if mask.all() else ndimage.distance_transform_edt(mask, steps)


def _holes(mask: Mask, limit: float) -> Mask:
    from scipy import ndimage

    gaps = ndimage.label(~mask)[0]
    small = np.bincount(gaps.ravel()) < limit
    return small[gaps]
