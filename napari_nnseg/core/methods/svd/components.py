"""H = S⁻¹UᵀX, the strongest components of the centred channels, found a strip at a time."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ...blocks import Crop, Floats, Integers
from ...features.pyramid import mixed

Doubles = NDArray[np.float64]

#: So many values, and what is made of them, stay in the processor's cache.
STRIP_VALUES = 98_304
# On pixels that span about 1, less variance per channel is rounding, as in grey saved as RGB.
_NO_VARIANCE = 1e-12
# A hot pixel lies beyond the solid range by this share of it, and so many deviations out.
_HOT_SHARE, _HOT_DEVIATIONS = 0.5, 6.0
# More lone pixels than this share, and than this number, are the picture's content.
_HOT_MOST_SHARE, _HOT_ALWAYS = 0.001, 16
# One hot pixel's variance can hide a lesser one.
_HOT_ROUNDS = 4


class Strip(NamedTuple):
    """Some of the pixels to learn from, in reading order.

    Attributes
    ----------
    values : ndarray of shape (channels, pixels)
    width : int
        How far apart a pixel and the one below it are; 0 if that varies.
    """

    values: Floats
    marks: Integers
    width: int

    def where(self, kept: NDArray[np.bool_]) -> "Strip":
        """Only the ``kept`` pixels."""
        return self if kept.all() else Strip(self.values.compress(kept, 1), self.marks[kept], 0)


def marked_strips(crops: Sequence[Crop]) -> Iterator[Strip]:
    """The marked pixels of the crops."""
    for crop in crops:
        pixels, (height, width) = crop.padded(0), crop.shape
        step = STRIP_VALUES // (len(pixels) * width) + 1
        for top in range(0, height, step):
            marks = crop.marks[top : top + step].ravel()
            if marks.any():
                values = pixels[:, top : top + step].reshape(len(pixels), -1)
                yield Strip(values, marks, width).where(marks != 0)


def pixel_count(strips: Sequence[Strip]) -> int:
    """In all the strips."""
    return sum(len(strip.marks) for strip in strips)


class Components(NamedTuple):
    """H is ``weights @ pixels + biases``, here with a standard deviation of 1 in each row.

    Attributes
    ----------
    lows : ndarray
        The least and the greatest H in each strip.
    """

    weights: Doubles
    biases: Doubles
    lows: Doubles
    highs: Doubles

    @classmethod
    def of(cls, strips: Sequence[Strip], spread: Doubles, most: int) -> Self:
        """``spread`` restores the channels' own units, which decide what is strongest."""
        mean, covariance = _moments(strips)
        weights = _projection(covariance, spread / spread.max())[:most]
        biases = -weights @ mean
        products = (mixed(weights.astype(np.float32), strip.values) for strip in strips)
        ends = np.array([(rows.min(1), rows.max(1)) for rows in products]) + biases
        return cls(weights, biases[:, None], ends[:, 0].min(1), ends[:, 1].max(1))

    def without_hot_pixels(self, strips: Sequence[Strip]) -> list[Strip] | None:
        """None if there are none."""
        # Mostly the two strips that hold the extremes are enough to clear them.
        for some in ([strips[int(self.lows.argmin())], strips[int(self.highs.argmax())]], strips):
            ends = np.array([_solid_range(self._rows(strip), strip.width) for strip in some])
            low, high = ends.min(), ends.max()
            reach = _HOT_SHARE * (high - low)
            low, high = min(low - reach, -_HOT_DEVIATIONS), max(high + reach, _HOT_DEVIATIONS)
            if low <= self.lows.min() and self.highs.max() <= high:
                return None
        masks = ((h.min(0) >= low) & (h.max(0) <= high) for h in map(self._rows, strips))
        return [strip.where(mask) for strip, mask in zip(strips, masks, strict=True) if mask.any()]

    def _rows(self, strip: Strip) -> Floats:
        weights, biases = self.weights.astype(np.float32), self.biases.astype(np.float32)
        return projected(weights, biases, strip.values)


def robust_components(
    strips: Sequence[Strip], spread: Doubles, most: int
) -> tuple[Components, Sequence[Strip]]:
    """The components of all but the hot pixels, and the pixels that were used."""
    found = Components.of(strips, spread, most)
    least = pixel_count(strips) - max(_HOT_MOST_SHARE * pixel_count(strips), _HOT_ALWAYS)
    for _ in range(_HOT_ROUNDS):
        if not (rest := found.without_hot_pixels(strips)) or pixel_count(rest) < least:
            break
        # Dots on a flat ground are all there is to see.
        if not (calmer := Components.of(rest, spread, most)).weights.any():
            break
        found, strips = calmer, rest
    return found, strips


def projected(weights: Floats, biases: Floats, values: Floats) -> Floats:
    """(components, pixels) from (channels, pixels)."""
    rows = mixed(weights, values)
    rows += biases
    return rows


def _moments(strips: Sequence[Strip]) -> tuple[Doubles, Doubles]:
    """In float64, since the weakest component is a small difference of large sums."""
    size = len(strips[0].values)
    count, sums, products = 0, np.zeros(size), np.zeros((size, size))
    ones = np.ones(max(len(strip.marks) for strip in strips))
    for strip in strips:
        values = strip.values.astype(np.float64)
        count += len(strip.marks)
        sums += np.vecdot(values, ones[: len(strip.marks)])
        # BLAS's matrix product is several times slower than dot products on so few rows.
        products += np.vecdot(values[:, None], values) if size < 8 else values @ values.T
    mean = sums / count
    return mean, products / count - np.outer(mean, mean)


def _projection(covariance: Doubles, units: Doubles) -> Doubles:
    """S⁻¹Uᵀ for scaled pixels, strongest first; one row of zeros if nothing varies."""
    variances, axes = np.linalg.eigh(covariance)
    kept = variances > _NO_VARIANCE * len(units)
    if not kept.any():
        return np.zeros((1, len(units)))
    # What varies is settled before the units come in, so a faint channel is not lost to rounding.
    deviations, axes = np.sqrt(variances[kept]), axes[:, kept]
    u, _, turn = np.linalg.svd(units[:, None] * axes * deviations, full_matrices=False)
    # Each singular vector's largest entry is made positive; the first of equals decides.
    signs = np.sign(u[np.abs(u).round(9).argmax(0), np.arange(len(turn))])
    return signs[:, None] * turn @ (axes / deviations).T


def _solid_range(rows: Floats, width: int) -> list[float]:
    """How low and how high H goes in two pixels at once that are two steps apart."""
    ends = []
    for outer, inner in ((np.minimum, np.maximum), (np.maximum, np.minimum)):
        values = outer.reduce(rows)
        pairs = (inner(values[:-step], values[step:]) for step in (2, 2 * width) if step)
        ends.append(outer.reduce([outer.reduce(each, initial=0) for each in pairs]))
    return ends
