"""H = S⁻¹UᵀX, the strongest components of the centred channels, found a strip at a time."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from .blocks import Crop, Floats, Integers

Doubles = NDArray[np.float64]

#: So many values, and what is made of them, stay in the processor's cache.
STRIP_VALUES = 98_304
# Less variance than this share of the greatest is rounding, as in grey saved as RGB.
_NO_VARIANCE = 1e-11
# A hot pixel lies beyond the solid range by this share of it, and so many deviations out.
_HOT_SHARE, _HOT_DEVIATIONS = 0.5, 6.0
# One hot pixel's variance can hide a lesser one.
_HOT_ROUNDS = 4


class Strip(NamedTuple):
    """Some of the pixels to learn from, in reading order."""

    #: (channels, pixels).
    values: Floats
    marks: Integers
    #: How far apart a pixel and the one below it are; 0 if that varies.
    width: int

    def where(self, kept: NDArray[np.bool_]) -> "Strip":
        return self if kept.all() else Strip(self.values.compress(kept, 1), self.marks[kept], 0)


def marked_strips(crops: Sequence[Crop]) -> Iterator[Strip]:
    for crop in crops:
        pixels, (height, width) = crop.padded(0), crop.shape
        step = STRIP_VALUES // (len(pixels) * width) + 1
        for top in range(0, height, step):
            marks = crop.marks[top : top + step].ravel()
            if marks.any():
                values = pixels[:, top : top + step].reshape(len(pixels), -1)
                yield Strip(values, marks, width).where(marks != 0)


class Components(NamedTuple):
    """H is ``weights @ pixels + biases``, here with a standard deviation of 1 in each row."""

    weights: Doubles
    biases: Doubles
    low: float
    high: float
    #: The range of H without the pixels that stand alone.
    solid: tuple[float, float]

    @classmethod
    def of(cls, strips: Sequence[Strip], spread: Doubles, most: int) -> Self:
        """``spread`` restores the channels' own units, which decide what is strongest."""
        mean, covariance = _moments(strips)
        weights = _projection(covariance, spread / spread.max())[:most]
        biases = -weights @ mean[:, None]
        ends = np.array([_ends(projected(weights, biases, s.values), s.width) for s in strips])
        lows, highs = ends[:, 0].min(0).tolist(), ends[:, 1].max(0).tolist()
        return cls(weights, biases, lows[0], highs[0], (lows[1], highs[1]))

    def without_hot_pixels(self, strips: Sequence[Strip]) -> list[Strip] | None:
        """None if there are none."""
        reach = _HOT_SHARE * (self.solid[1] - self.solid[0])
        low = min(self.solid[0] - reach, -_HOT_DEVIATIONS)
        high = max(self.solid[1] + reach, _HOT_DEVIATIONS)
        if low <= self.low and self.high <= high:
            return None
        rows = (projected(self.weights, self.biases, strip.values) for strip in strips)
        masks = ((h.min(0) >= low) & (h.max(0) <= high) for h in rows)
        return [strip.where(mask) for strip, mask in zip(strips, masks, strict=True) if mask.any()]


def robust_components(
    strips: Sequence[Strip], spread: Doubles, most: int
) -> tuple[Components, Sequence[Strip]]:
    """The components of all but the hot pixels, and the pixels that were used."""
    found = Components.of(strips, spread, most)
    for _ in range(_HOT_ROUNDS):
        if not (rest := found.without_hot_pixels(strips)):
            break
        # Dots on a flat ground are all there is to see.
        if (calmer := Components.of(rest, spread, most)).low == calmer.high:
            break
        found, strips = calmer, rest
    return found, strips


def projected(weights: NDArray[np.floating], biases: NDArray[np.floating], x: Floats) -> Floats:
    narrow = weights.astype(np.float32)
    # A product over a single channel does not reach BLAS.
    rows = narrow * x if len(x) == 1 else narrow @ x
    rows += biases.astype(np.float32)
    return rows


def _moments(strips: Sequence[Strip]) -> tuple[Doubles, Doubles]:
    """In float64, since the weakest component is a small difference of large sums."""
    # Measured from one of the pixels, a constant channel has exactly no variance.
    origin = strips[0].values[:, :1].astype(np.float64)
    count, sums, products = 0, np.zeros(len(origin)), np.zeros((len(origin), len(origin)))
    for strip in strips:
        values = strip.values.astype(np.float64)
        values -= origin
        count += values.shape[1]
        sums += np.einsum("ij->i", values)
        # BLAS's matrix product is several times slower than dot products on so few rows.
        products += np.vecdot(values[:, None], values) if len(values) < 8 else values @ values.T
    mean = sums / count
    return origin[:, 0] + mean, products / count - np.outer(mean, mean)


def _projection(covariance: Doubles, units: Doubles) -> Doubles:
    """S⁻¹Uᵀ for scaled pixels, strongest first; one row of zeros if nothing varies."""
    variances, axes = np.linalg.eigh(covariance)
    kept = variances > max(_NO_VARIANCE * variances[-1], 0)
    if not kept.any():
        return np.zeros((1, len(units)))
    # What varies is settled before the units come in, so a faint channel is not lost to rounding.
    deviations, axes = np.sqrt(variances[kept]), axes[:, kept]
    u, _, turn = np.linalg.svd(units[:, None] * axes * deviations, full_matrices=False)
    # Each singular vector's largest entry is made positive; the first of equals decides.
    signs = np.sign(u[np.abs(u).round(9).argmax(0), np.arange(len(turn))])
    return signs[:, None] * turn @ (axes / deviations).T


def _ends(rows: Floats, width: int) -> list[list[float]]:
    """Low and high, each as it is and as far as two pixels, two steps apart, both reach."""
    ends = []
    for outer, inner in ((np.minimum, np.maximum), (np.maximum, np.minimum)):
        values = outer.reduce(rows)
        pairs = (inner(values[:-step], values[step:]) for step in (2, 2 * width) if step)
        solid = outer.reduce([outer.reduce(each, initial=0) for each in pairs])
        ends.append([outer.reduce(values), solid])
    return ends
