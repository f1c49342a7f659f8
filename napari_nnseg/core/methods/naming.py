"""Giving the user's classes to clusters that a method found by itself."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from ..blocks import Integers


def vote_counts(parts: Iterable[tuple[Integers, Integers]], shape: tuple[int, int]) -> Integers:
    """Pixels by cluster and class. A part is some pixels' clusters and classes, both from 0."""
    votes = np.zeros(shape[0] * shape[1], np.intp)
    for part in parts:
        np.add.at(votes, np.ravel_multi_index(part, shape), 1)
    return votes.reshape(shape)


def named_by_majority(votes: Integers, centres: NDArray[np.number]) -> Integers:
    """Each cluster's class, from 1, given its `vote_counts`.

    A cluster that no mark hits takes the class of the named one with the nearest centre.
    """
    names, hit = (votes.argmax(1) + 1).astype(np.uint8), votes.any(1)
    names[~hit] = names[hit][nearest(centres[~hit], centres[hit])]
    return names


def nearest(points: NDArray[np.number], centres: NDArray[np.number]) -> Integers:
    """For each row of ``points``, the nearest row of ``centres``; the first wins a tie."""
    wide = centres.astype(np.float64)
    halves, found = 0.5 * np.vecdot(wide, wide), np.empty(len(points), np.intp)
    step = 2**17 // len(wide) + 1
    for start in range(0, len(points), step):
        found[start : start + step] = (points[start : start + step] @ wide.T - halves).argmax(1)
    return found


def numerals(count: int) -> tuple[str, ...]:
    """Names for clusters that the user's marks did not name."""
    return tuple(map(str, range(1, count + 1)))
