"""Cutting a mask into objects, where its shape or a relief of the image gives a reason."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..blocks import Array, Floats, Integers, Mask
from ..features.pyramid import aligned, dilated, doubled, pooled
from .basins import Borders, Doubles, basins_of, merged, rejoined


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
    misfit, largest_whole : float
        A clump is not cut if it is an ellipse within that share, and under that many objects large.
    at_edge : float
        The share of ``smallest`` that holds for an object that the image's edge cuts.
    usual_doubt, doubt_weight, surely_kept : float
        Where an object's mean doubt passes the usual, ``smallest`` grows by the exponential of the
        weight times the difference; but not past the last, a share of a typical object.
    halo, halo_reach, halo_fall, spot : float
        An object ends where the relief falls below 1 and below that share of the highest within
        that many diameters, and that of the highest beside it. Spots of that radius do not count.
    cells_across : float
        Halo and depth are worked out on the coarsest level that has this many in a diameter.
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
    misfit: float = 0.01
    largest_whole: float = 3.0
    at_edge: float = 0.3
    # By default no doubt is unusual.
    usual_doubt: float = 1.0
    doubt_weight: float = 15.0
    surely_kept: float = 0.7
    halo: float = 0.5
    halo_reach: float = 0.25
    halo_fall: float = 0.8
    spot: float = 0.15
    cells_across: float = 10.0

    def __post_init__(self) -> None:
        shares = self.smoothing, self.halo_reach, self.spot
        if not (
            self.diameter > 0
            and self.floor > 0
            and self.cells_across >= 1
            and all(0 <= each <= 1 for each in shares)
        ):
            raise ValueError("its objects' diameter, floor or a share of it is out of range")

    def irregular(self) -> Self:
        """For objects of any shape and size, such as cells between membranes."""
        shapeless = replace(self, excess=0.0, size=0.0, halo=0.0, misfit=0.0)
        if self.learned:  # The small ones among them never get deep.
            return replace(shapeless, threshold=0.7, least_peak=0.7 * self.least_peak)
        return replace(shapeless, threshold=1.6, smallest=0.1)

    def parts(
        self, mask: Mask, guides: Floats, steps: Sequence[float], free: Mask | None = None
    ) -> Integers:
        """Cut a mask.

        Parameters
        ----------
        mask : ndarray of shape (rows, columns) or (planes, rows, columns)
        guides : ndarray of shape (2, rows, columns) or (planes, 2, rows, columns)
            The relief, which is about 1 within objects and 0 between them; and the doubt, which
            is the probability of the other classes.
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
        relief, doubt = np.moveaxis(guides, -3, 0)
        smooth = self._blurred(relief, steps)
        filled = _filled(mask & ~self._halo(relief, smooth), ~mask, self.hole * sure)
        mask = filled if free is None else filled & (mask | free)
        if not mask.any():
            return numbers
        level = np.log(smooth[mask].clip(0) + np.float32(self.floor))
        if self.learned and mask.ndim == 2:
            height = profile = level
        else:  # What was learned from planes says nothing of necks along Z.
            depth = np.log(self._depth(mask, steps)[mask] + np.float32(0.5))
            height, profile = depth + 2 * level, depth + level * self.learned

        def cost(borders: Borders) -> Doubles:
            excess = borders.excess.clip(-self.excess_limit, self.excess_limit)
            reason = borders.neck + self.valley * borders.valley + self.excess * excess
            reason += self.size * np.log(borders.pixels / (area * planes)) - self.threshold
            return np.where(borders.smaller < self.smallest * sure, reason.clip(max=-1e-9), reason)

        basins = basins_of(mask, height)
        parts = merged(basins, profile, level, cost)
        if self.misfit:
            parts = rejoined(basins, parts, self.misfit, self.largest_whole * area * planes)
        edge = np.ones(mask.shape, bool)
        edge[..., 1:-1, 1:-1] = False
        kept = np.bincount(parts) >= self._least_sizes(parts, doubt[mask], edge[mask]) * sure
        if self.least_peak:
            kept &= np.bincount(parts, relief[mask] > self.least_peak) > 0
        numbers[mask] = (parts + 1) * kept[parts]
        return numbers

    def _least_sizes(self, parts: Integers, doubt: Floats, on_edge: Mask) -> Doubles:
        """For each part, as a share of a typical object. Specks of stain are small and unsure."""
        unusual = np.bincount(parts, doubt) / np.bincount(parts).clip(1) - self.usual_doubt
        least = self.smallest * np.exp(self.doubt_weight * unusual.clip(0))
        cut_off = np.bincount(parts, on_edge) > 0
        return least.clip(max=self.surely_kept) * np.where(cut_off, self.at_edge, 1)

    def _halo(self, relief: Floats, smooth: Floats) -> Mask:
        """The glow around a bright object, which would enlarge it and join it to its neighbours."""
        if not self.halo:
            return np.zeros(relief.shape, bool)
        spot, reach = (
            round(share * self.diameter / 2**self._level) for share in (self.spot, self.halo_reach)
        )
        # A bright spot within an object must not make the rest of it look like a halo.
        bodies = -dilated(-(coarse := self._coarse(smooth)), spot)
        nearby = dilated(bodies, spot + reach)
        # A glow falls away. What is level is a dim neighbour.
        uphill = dilated(coarse, 1) * np.float32(self.halo_fall)
        least = np.minimum(np.float32(self.halo) * nearby, uphill.clip(max=1))
        least = self._fine(least, relief.shape)
        # Noise alone must not take a pixel, nor the blur a corner.
        return np.maximum(relief, smooth) < least

    def _depth(self, mask: Mask, steps: Sequence[float]) -> Floats:
        """The blurred distance from the mask's edge."""
        inside = self._coarse(mask.astype(np.float32)) > 0.9
        wider = [*steps[:-2], *(step * 2**self._level for step in steps[-2:])]
        depth = self._blurred(depth_in(inside, wider), wider)
        return self._fine(depth, mask.shape)

    @property
    def _level(self) -> int:
        return min(max(int(math.log2(self.diameter / self.cells_across)), 0), 4)

    def _coarse(self, values: Floats) -> Floats:
        planes = aligned(values.reshape(-1, *values.shape[-2:]), 2**self._level)
        return pooled(planes, self._level)[np.s_[:] if values.ndim == 3 else 0]

    def _fine(self, values: Floats, shape: tuple[int, ...]) -> Floats:
        planes = doubled(values.reshape(-1, *values.shape[-2:]), self._level)
        return planes[:, : shape[-2], : shape[-1]].reshape(shape)

    def _blurred(self, values: Array, steps: Sequence[float]) -> Floats:
        from scipy import ndimage

        sigmas = max(self.smoothing * self.diameter, 0.7 * min(steps[-2:])) / np.array(steps)
        return ndimage.gaussian_filter(values, sigmas, output=np.float32, truncate=3)


def depth_in(mask: Mask, steps: Sequence[float] | None = None) -> Doubles:
    """The distance to the nearest pixel outside a mask. The array's own edge does not count."""
    from scipy import ndimage

    return np.ones(mask.shape) if mask.all() else ndimage.distance_transform_edt(mask, steps)


def _filled(mask: Mask, outside: Mask, limit: float) -> Mask:
    """With each gap that holds fewer than ``limit`` pixels of ``outside``."""
    from scipy import ndimage

    gaps, count = ndimage.label(~mask)
    return (np.bincount(gaps[outside], minlength=count + 1) < limit)[gaps]
