"""Finding classes whose marks cannot be told apart."""

from collections.abc import Sequence

import numpy as np

from ...core.blocks import Crop, Floats, Integers

# Differences over these steps, down and right, show a texture's grain and direction.
_STEPS = np.array(
    [(0, 0), (0, 1), (1, 0), (1, 1), (1, -1), (0, 3), (3, 0), (3, 3), (3, -3), (0, 9), (9, 0)]
).T[..., np.newaxis]
# Two samples of a few hundred pixels of one noise differ by less than this share.
_TOLERANCE = 0.15
# Per class, so many pixels from each of so many crops are plenty.
_PIXELS, _CROPS = 1024, 16


def alike_classes(
    crops: Sequence[Crop], samples: Sequence[dict[int, tuple[Integers, Integers]]]
) -> list[tuple[int, int]]:
    """The pairs of class numbers that differ in no channel's mean, spread or grain.

    ``samples`` has each crop's `RawCrop.samples`.
    """
    numbers, summaries = sorted(set[int]().union(*samples)), []
    for number in numbers:
        owners = [pair for pair in zip(crops, samples, strict=True) if number in pair[1]]
        some = owners[:: len(owners) // _CROPS + 1]
        values = np.concatenate([_around(crop, *at[number]) for crop, at in some], axis=2)
        own, steps = values[:, 0], np.abs(values[:, 1:] - values[:, :1])
        summaries.append(np.column_stack([own.std(1), own.mean(1), steps.mean(2)]))
    found, pairs = np.array(summaries), []
    for at, first in enumerate(found[:-1]):
        later = found[at + 1 :]
        sizes = np.maximum(first, later)
        # Means are compared in deviations, and are the less certain.
        sizes[..., 1] = sizes[..., 0] * 1.5
        same = (np.abs(later - first) <= _TOLERANCE * sizes + 1e-6).all((1, 2))
        pairs += [(numbers[at], numbers[at + 1 + other]) for other in np.flatnonzero(same)]
    return pairs


def _around(crop: Crop, rows: Integers, columns: Integers) -> Floats:
    """(channels, steps, pixels)."""
    some, (_, height, width) = np.s_[:: len(rows) // _PIXELS + 1], crop.pixels.shape
    here, last = (
        np.array([rows[some], columns[some]])[:, np.newaxis],
        [[[height - 1]], [[width - 1]]],
    )
    # A step that would leave the crop is taken backwards.
    leaves = ((here + _STEPS < 0) | (here + _STEPS > last)).any(axis=0)
    rows, columns = np.clip(here + np.where(leaves, -_STEPS, _STEPS), 0, last)
    flat = rows * width + columns
    return crop.pixels.reshape(len(crop.pixels), -1).take(flat, 1)
