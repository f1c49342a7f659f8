"""The scanning lines of a tile, and their segments of even brightness."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from ..blocks import Floats, Integers

# Lines nearer the rim than this share of the radius are too short to describe.
_REACH = 0.85


class Lines(NamedTuple):
    """Chords of the disc in a square tile, by θ and then by ρ, sampled a pixel apart."""

    #: Sparse (samples, pixels): bilinear interpolation.
    sampler: Any
    #: Each line's first sample.
    starts: Integers


@lru_cache(maxsize=16)
def scanning_lines(side: int, n_angles: int, n_offsets: int) -> Lines:
    """The disc is all that a tile has in common with itself when turned."""
    from scipy import sparse

    radius = (side - 1) / 2
    offsets = np.linspace(-_REACH, _REACH, n_offsets) * radius
    counts = (2 * np.sqrt(radius**2 - offsets**2) + 1e-6).astype(int) + 1
    along = np.concatenate([np.arange(count) - (count - 1) / 2 for count in counts])
    across = offsets.repeat(counts)
    # No line follows the pixel grid, where interpolation would smooth less than elsewhere.
    angles = (np.arange(n_angles)[:, None] + 0.5) * np.pi / n_angles
    x = (radius + across * np.cos(angles) - along * np.sin(angles)).ravel()
    y = (radius + across * np.sin(angles) + along * np.cos(angles)).ravel()
    left, top = (np.clip(each.astype(int), 0, side - 2) for each in (x, y))
    x, y = x - left, y - top
    shares = np.stack([(1 - y) * (1 - x), (1 - y) * x, y * (1 - x), y * x], axis=1)
    pixels = (top * side + left)[:, None] + [0, 1, side, side + 1]
    sampler = sparse.csr_array(
        (shares.ravel().astype(np.float32), pixels.ravel(), np.arange(0, shares.size + 1, 4)),
        shape=(len(x), side * side),
    )
    counts = np.tile(counts, n_angles)
    return Lines(sampler, np.cumsum(counts) - counts)


class Segments(NamedTuple):
    """The segments of many lines, end to end."""

    lengths: Floats
    brightness: Floats
    #: Each line's first segment.
    firsts: Integers


def segments(profiles: Floats, starts: Integers, noise: float) -> Segments:
    """Cut (planes, samples) at the extrema of the derivative that pass ``noise``."""
    n_planes, n_samples = profiles.shape
    values = profiles.ravel()
    starts = (np.arange(n_planes)[:, None] * n_samples + starts).ravel()
    # The slope into each sample. None leads into a line, or out of the last.
    slope = np.empty(len(values) + 1, np.float32)
    np.subtract(values[1:], values[:-1], out=slope[1:-1])
    slope[starts], slope[-1] = 0, 0
    rising = slope[1:] > slope[:-1]
    cuts = np.abs(slope[:-1]) > noise
    # A maximum of a rise, or a minimum of a fall.
    upward = slope[1:-1] > 0
    cuts[1:] &= (rising[:-1] == upward) & (rising[1:] != upward)
    cuts[starts] = True
    begins = np.flatnonzero(cuts)
    lengths = np.diff(begins, append=len(values)).astype(np.float32)
    brightness = np.add.reduceat(values, begins)
    brightness /= lengths
    return Segments(lengths, brightness, begins.searchsorted(starts))
