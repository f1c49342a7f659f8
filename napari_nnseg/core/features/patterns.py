"""A pixel's pattern: the odd square window around it, mirrored past the image's edge.

A pattern's values run by window row, then channel, then window column. In that order, successive
rows of an image share all but one window row, so their patterns can share memory.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided, sliding_window_view

from ..blocks import Floats, Integers
from ..options import option

#: The most values in a pattern, which bounds the memory of a sample of them.
MAX_INPUTS = 16_384
# A strip's working arrays stay near the processor's cache, and its NumPy calls are not too short.
_STRIP_VALUES = 500_000


def window_option(default: int) -> Any:
    """The ``window`` field of a method's options."""
    return option(
        default,
        "Side of the square around each pixel that is looked at. Larger sees coarser texture.",
        low=1,
        high=63,
        step=2,
        basic=True,
    )


def pattern_size(window: int, n_planes: int) -> int:
    """The number of values in a pattern. Past `MAX_INPUTS`, it raises ValueError."""
    size = window * window * n_planes
    if size > MAX_INPUTS:
        raise ValueError(
            f"A window of {window} on {n_planes} channels or classes holds {size} values, and the "
            f"limit is {MAX_INPUTS}. Choose a smaller window."
        )
    return size


def check_window(window: int, size: int) -> None:
    """For a window and a count of inputs that came from a file."""
    if window < 1 or window % 2 == 0 or size % window**2 or not 0 < size <= MAX_INPUTS:
        raise ValueError("its window does not match its weights")


def window_positions(shape: tuple[int, ...], centres: Integers, window: int) -> Integers:
    """(window, window, centres): flat positions in a plane, as ``centres`` are."""
    along = []
    for size, centre in zip(shape, np.divmod(centres, shape[1]), strict=True):
        mirrored = np.pad(np.arange(size), window // 2, mode="symmetric")
        along.append(mirrored[np.arange(window)[:, None] + centre])
    return (along[0] * shape[1])[:, None] + along[1]


def gathered(planes: Floats, positions: Integers) -> Floats:
    """(values, patterns), from `window_positions`."""
    window, _, count = positions.shape
    patterns = np.empty((window, len(planes), window, count), np.float32)
    for channel, plane in enumerate(planes):
        patterns[:, channel] = plane.take(positions)
    return patterns.reshape(-1, count)


def patterns_at(planes: Floats, centres: Integers, window: int) -> Floats:
    """The patterns around some pixels.

    Parameters
    ----------
    planes : ndarray of shape (channels, rows, columns)
    centres : ndarray of shape (patterns,)
        Flat positions in a plane.
    window : int

    Returns
    -------
    ndarray of shape (window * channels * window, patterns)
    """
    return gathered(planes, window_positions(planes.shape[1:], centres, window))


def strips(padded: Floats, window: int, depth: int) -> Iterator[tuple[slice, Floats]]:
    """Every pattern of `Block.padded`, as some rows and a (rows, values, columns) view of theirs.

    ``depth`` is how many values the caller makes of each pixel. A view lasts until the next.
    """
    shifts = sliding_window_view(padded, padded.shape[2] - window + 1, axis=2).swapaxes(0, 1)
    _, n_channels, _, width = shifts.shape
    height, overlap = len(shifts) - window + 1, window - 1
    step = max(_STRIP_VALUES // (width * (depth + n_channels * window)), 1)
    # Copies come several strips at a time, so that few rows are copied twice.
    band = min(step * -(-2 * overlap // step) or step, height)
    # Lines start an odd number of cache lines apart, or they would evict one another.
    pitch = (-(-width // 16) | 1) * 16
    lines = np.empty((band + overlap, n_channels, window, pitch), np.float32)[..., :width]
    patterns = as_strided(
        lines,
        (band, window * n_channels * window, width),
        (lines.strides[0], *lines.strides[2:]),
        writeable=False,
    )
    for top in range(0, height, band):
        count = min(band, height - top)
        lines[: count + overlap] = shifts[top : top + count + overlap]
        for start in range(0, count, step):
            stop = min(start + step, count)
            yield slice(top + start, top + stop), patterns[start:stop]


def as_pictures(patterns: Floats, window: int) -> Floats:
    """(patterns, values) as (patterns, channels, rows, columns)."""
    return patterns.reshape(len(patterns), window, -1, window).swapaxes(1, 2)
