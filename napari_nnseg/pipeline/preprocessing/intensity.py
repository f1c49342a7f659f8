"""From an image's own units to the scale of about 0 to 1 that methods see."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ...core.blocks import Array, Floats

#: So many pixels place a quantile well, and are sorted in well under a millisecond.
SAMPLE = 16_384
# A hot pixel is held this many spreads from the range, so it cannot swamp its surroundings.
_REACH = 8.0


@dataclass(frozen=True)
class Scale:
    """Per channel, a value is ``offset + spread * pixel``.

    Attributes
    ----------
    reach : float
        Pixels are held between ``-reach`` and ``1 + reach``.
    """

    offset: NDArray[np.float64]
    spread: NDArray[np.float64]
    reach: float

    @classmethod
    def spanning(
        cls, ranges: Sequence[NDArray[np.float64]], shared: bool, reach: float = _REACH
    ) -> Self:
        """The scale that holds all the (2, channels) ``ranges``; one for all if ``shared``."""
        bounds = np.concatenate(ranges)
        low, high = bounds.min(axis=0), bounds.max(axis=0)
        if shared:
            low, high = np.full_like(low, low.min()), np.full_like(high, high.max())
        spread = np.where(high > low, high - low, np.where(low != 0, np.abs(low), 1.0))
        return cls(low, spread, reach)

    def applied(self, values: Array, out: Floats) -> Floats:
        """Values that are not finite become 0."""
        # Wide types lose their detail in float32 unless the offset comes off first.
        precision = np.result_type(values.dtype, np.float32).type
        with np.errstate(over="ignore", invalid="ignore"):
            for channel, result, offset, spread in zip(
                values, out, self.offset, self.spread, strict=True
            ):
                if precision is np.float32 and 1e-30 < spread < 1e30:
                    np.subtract(channel, np.float32(offset), out=result)
                    result *= np.float32(1 / spread)
                else:
                    result[:] = (channel - np.float64(offset)) / spread
                # Bytes seldom can be out of reach, which saves two passes over ordinary pictures.
                safe = channel.dtype == np.uint8 and self._holds(
                    -offset / spread, (255 - offset) / spread
                )
                if not (safe or self._holds(result.min(), result.max())):
                    result[~np.isfinite(channel)] = 0
                    np.clip(result, -self.reach, 1 + self.reach, out=result)
        return out

    def _holds(self, low: float, high: float) -> bool:
        return low >= -self.reach and high <= 1 + self.reach

    def undone(self, pixels: Floats, dtype: np.dtype) -> Array:
        """(..., channels, rows, columns) back in the image's units and type."""
        count = pixels.shape[-3]
        values = pixels * self.spread[:count, None, None] + self.offset[:count, None, None]
        if dtype.kind in "ui":
            values = np.clip(np.rint(values), np.iinfo(dtype).min, np.iinfo(dtype).max)
        return values > 0.5 if dtype.kind == "b" else values.astype(dtype)


def at_limit(pixels: Floats) -> NDArray[np.bool_]:
    """Where `Scale.applied` cut off a channel."""
    return np.any((pixels <= -_REACH) | (pixels >= 1 + _REACH), axis=0)


def robust_range(
    pieces: Sequence[Array], tails: tuple[float, float], n_pixels: int = SAMPLE
) -> NDArray[np.float64]:
    """(2, channels): the quantiles ``tails`` of (channels, rows, columns) pieces."""
    total = sum(piece[0].size for piece in pieces)
    picked = []
    for piece in pieces:
        size = piece[0].size
        count = min(size, math.ceil(size * n_pixels / total))
        # Steps of the golden ratio cannot fall in with a regular pattern, as a stride would.
        flat = np.arange(size) if count == size else np.arange(count) * 0.6180339887 % 1 * size
        rows, columns = np.divmod(flat.astype(np.intp), piece.shape[2])
        picked.append(piece[:, rows, columns])
    sample = np.concatenate(picked, axis=1)
    sample = sample.astype(np.result_type(sample, np.float32), order="C")
    sample = np.sort(sample.compress(np.isfinite(sample).all(axis=0), axis=1), axis=1)
    if not sample.size:
        return np.empty((0, len(sample)))
    ends = sample[:, np.rint(np.multiply(tails, sample.shape[1] - 1)).astype(int)].T
    # Where all the signal is in the tails, as with sparse spots on zeros, the tails are the range.
    return np.where(ends[0] < ends[1], ends, sample[:, [0, -1]].T).astype(np.float64)


def white_balanced(ranges: NDArray[np.float64]) -> NDArray[np.float64]:
    """Each channel keeps its own white, and all reach as far below it as the most stained one.

    Stretching red, green and blue apart would change hues with what the picture happens to hold.
    """
    low, high = ranges
    lit = high > 0
    darkest = np.min(low[lit] / high[lit], initial=1.0)
    return np.array([np.where(lit, high * darkest, low), high])


def patched(values: Array) -> tuple[Array, NDArray[np.bool_] | None]:
    """Give each NaN or infinity the mean of its finite neighbours, and say where they were."""
    if values.dtype.kind != "f" or (finite := np.isfinite(values)).all():
        return values, None
    known = np.pad(np.where(finite, values, 0).astype(np.float64), ((0, 0), (1, 1), (1, 1)))
    counted = np.pad(finite.astype(np.uint8), ((0, 0), (1, 1), (1, 1)))
    height, width = values.shape[1:]
    around = [np.s_[:, y : y + height, x : x + width] for y, x in np.ndindex(3, 3)]
    with np.errstate(invalid="ignore"):
        means = sum(known[at] for at in around) / sum(counted[at] for at in around)
    return np.where(finite, values, means).astype(values.dtype), np.logical_not(finite.all(axis=0))
