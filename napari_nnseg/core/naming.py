"""Giving the user's classes to clusters that a method found by itself."""

import numpy as np
from numpy.typing import NDArray

from .blocks import Integers


def named_by_majority(votes: NDArray[np.number], centres: NDArray[np.floating]) -> Integers:
    """Each cluster's class, from 1, given its (clusters, classes) counts of marked pixels.

    A cluster that no mark hits takes the class of the named one with the nearest centre.
    """
    names = (votes.argmax(1) + 1).astype(np.uint8)
    hit = votes.any(1)
    named = centres[hit]
    for cluster in np.flatnonzero(~hit):
        names[cluster] = names[hit][((named - centres[cluster]) ** 2).sum(1).argmin()]
    return names


def vote_counts(clusters: Integers, classes: Integers, shape: tuple[int, int]) -> Integers:
    """How many pixels of each class fall in each cluster; both count from 0."""
    pairs = np.ravel_multi_index((clusters, classes), shape)
    return np.bincount(pairs, minlength=shape[0] * shape[1]).reshape(shape)
