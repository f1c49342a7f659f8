"""The scanning lines of a tile, and their segments of even brightness.

Position along a line is the first axis throughout, so one NumPy step serves thousands of lines.
"""

from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...blocks import Array, Floats, Integers

# More at once would leave the cache; with fewer, threads wait on Python's lock.
_ENDS_AT_ONCE = 4


class Lines(NamedTuple):
    """Some chords of the disc in a square tile, by ρ and then by θ, sampled a pixel apart.

    Attributes
    ----------
    sampler : Any
        Sparse (positions × lines, pixels): bilinear interpolation. Short lines repeat their
        end.
    lengths : ndarray of shape (lines, 1)
        How many samples are each line's own.
    """

    sampler: Any
    lengths: Integers


@lru_cache(maxsize=16)
def shrinking(side: int, smaller: int) -> Any:
    """Sparse (smaller², side²): the share of each new pixel that each old one covers."""
    from scipy import sparse

    bounds = np.arange(smaller + 1)[:, None] * side / smaller
    along = sparse.csr_array(
        np.diff(np.clip(bounds - np.arange(side), 0, 1), axis=0) * smaller / side
    )
    return sparse.kron(along, along, "csr").astype(np.float32)


@lru_cache(maxsize=16)
def chords(side: int, n_offsets: int, reach: float) -> tuple[NDArray[np.float64], Integers]:
    """Each ρ, and the number of samples along its lines."""
    radius = (side - 1) / 2
    offsets = np.linspace(-reach, reach, n_offsets) * radius
    return offsets, (2 * np.sqrt(radius**2 - offsets**2) + 1e-6).astype(int) + 1


@lru_cache(maxsize=128)
def scanning_lines(
    side: int, n_angles: int, n_offsets: int, reach: float, chosen: tuple[int, ...]
) -> Lines:
    """At the ``chosen`` ρ. The disc is all that a tile has in common with itself when turned."""
    from scipy import sparse

    radius = (side - 1) / 2
    offsets, counts = chords(side, n_offsets, reach)
    offsets, counts = offsets.take(chosen), counts.take(chosen)
    positions = np.minimum(np.arange(counts.max())[:, None], counts - 1)
    along, across = (positions - (counts - 1) / 2)[..., None], offsets[:, None]
    # No line follows the pixel grid, where interpolation would smooth less than elsewhere.
    angles = (np.arange(n_angles) + 0.5) * np.pi / n_angles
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
    return Lines(sampler, counts.repeat(n_angles)[:, None])


class Segments(NamedTuple):
    """The pieces of some lines.

    Attributes
    ----------
    lengths, brightness : ndarray of shape (segments, lines, planes)
        0 past a line's last segment.
    total : ndarray of shape (lines, planes)
        The sum of each line's samples.
    """

    lengths: Integers
    brightness: Floats
    total: Floats


def segments(profiles: Floats, lengths: Integers, noise: float) -> Segments:
    """Cut (positions, lines, planes) at the extrema of the derivative that pass ``noise``.

    Overwrites the profiles.
    """
    ends = _segment_ends(_cuts(profiles, noise))
    if lengths.min() < len(profiles):
        np.minimum(ends, lengths.astype(ends.dtype).repeat(ends.shape[2], axis=1), out=ends)
    _accumulate(profiles)
    size = profiles[0].size
    last_samples = np.multiply(ends, size, dtype=np.int32)
    last_samples += np.arange(-size, 0, dtype=np.int32).reshape(ends.shape[1:])
    totals = profiles.take(last_samples, mode="wrap")
    brightness, sizes = _rises(totals), _rises(ends)
    brightness /= (sizes | (sizes == 0).view(np.uint8)).astype(np.float32)
    return Segments(sizes, brightness, totals[-1].copy())


def _cuts(profiles: Floats, noise: float) -> NDArray[np.bool_]:
    """Whether a new segment starts at each sample."""
    # The slope into each sample. None leads into a line, or out of it.
    slope = np.empty((len(profiles) + 1, *profiles.shape[1:]), np.float32)
    np.subtract(profiles[1:], profiles[:-1], out=slope[1:-1])
    slope[0] = slope[-1] = 0
    rising = slope[1:] > slope[:-1]
    cuts, falls = slope[:-1] > noise, slope[1:-1] < -noise
    # A maximum of a rise, or a minimum of a fall.
    cuts[1:] &= rising[:-1] > rising[1:]
    falls &= rising[:-1] < rising[1:]
    cuts[1:] |= falls
    return cuts


def _segment_ends(cuts: NDArray[np.bool_]) -> Integers:
    """Segment k ends after as many samples as have at most k cuts up to them."""
    numbers = cuts.astype(np.min_scalar_type(len(cuts)))
    _accumulate(numbers)
    most = numbers.reshape(len(numbers), -1).max(axis=1)
    ends = np.empty((int(most[-1]) + 1, *cuts.shape[1:]), numbers.dtype)
    ks = np.arange(len(ends), dtype=ends.dtype)
    # No line has k cuts within its first few samples, so those need no counting.
    certain = np.searchsorted(most, ks[::_ENDS_AT_ONCE], "right")
    for at, first in zip(range(0, len(ends), _ENDS_AT_ONCE), certain.tolist(), strict=True):
        some = np.s_[at : at + _ENDS_AT_ONCE]
        within = (numbers[first:] <= ks[some, None, None, None]).view(np.uint8)
        np.add.reduce(within, axis=1, dtype=ends.dtype, out=ends[some], initial=first)
    return ends


def _accumulate(values: Array) -> None:
    """In place. ``cumsum`` would go down one line at a time, which is many times slower."""
    for before, row in pairwise(values):
        row += before


def _rises(totals: Array) -> Array:
    """Undoes a running total."""
    rises = np.empty_like(totals)
    rises[0] = totals[0]
    np.subtract(totals[1:], totals[:-1], out=rises[1:])
    return rises
