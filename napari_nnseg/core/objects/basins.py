"""A watershed by steepest ascent, and the merging of its basins into objects.

Both work on lists of the mask's pixels, so the background costs next to nothing.
"""

import math
from collections.abc import Callable
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..blocks import Array, Floats, Integers, Mask

Doubles = NDArray[np.float64]


class Basins(NamedTuple):
    """The pixels of a mask, each (n_pixels,) in reading order, and where basins meet.

    Attributes
    ----------
    members : ndarray
        The basin of each pixel, from 0.
    contacts : ndarray of shape (2, n_contacts)
        Pixels that share a side and lie in different basins.
    moments : ndarray of shape (n_basins, 1 + axes, 1 + axes)
    """

    members: Integers
    contacts: Integers
    moments: Doubles


def basins_of(mask: Mask, height: Floats) -> Basins:
    """Send each pixel of a mask uphill. ``height`` has a value for each, in reading order."""
    framed = np.pad(mask, 1)
    at, strides = np.flatnonzero(framed), framed.strides
    heights = np.full(framed.size, -np.inf, np.float32)
    heights[at] = best = height
    # On a plateau pixels run to the first of them, never in a circle.
    moves, way = np.array([0, *strides, *(-each for each in strides)]), np.zeros(len(at), np.uint8)
    for number, move in enumerate(moves[1:], start=1):
        values = heights.take(at + move)
        higher = values > best if move > 0 else values >= best
        way, best = np.maximum(way, higher * np.uint8(number)), np.maximum(values, best)
    index = np.full(framed.size, -1, np.int32)
    index[at] = np.arange(len(at), dtype=np.int32)
    uphill = index.take(at + moves.take(way)).astype(np.intp)
    while not np.array_equal(further := uphill.take(uphill), uphill):
        uphill = further
    members = (np.cumsum(way == 0) - 1).take(uphill)
    pairs = []
    for stride in strides:
        other = index.take(at + stride)
        one = np.flatnonzero((other >= 0) & (members != members.take(other)))
        pairs.append(np.stack([one, other[one]]))
    return Basins(members, np.concatenate(pairs, axis=1), _moments(at, framed.shape, members))


class Borders(NamedTuple):
    """What speaks for a cut between two parts that touch; each is (n_borders,).

    Attributes
    ----------
    neck : ndarray
        How far the profile falls, from the lower part's peak to the border's highest point.
    valley : ndarray
        How far the relief's mean on the border lies below its mean in the lower part.
    excess : ndarray
        How much more room one ellipse takes than two do, as a share of the pixels.
    pixels, smaller : ndarray
        The size of both parts together, and of the smaller.
    """

    neck: Doubles
    valley: Doubles
    excess: Doubles
    pixels: Doubles
    smaller: Doubles


def merged(
    basins: Basins, profile: Floats, relief: Floats, cost: Callable[[Borders], Doubles]
) -> Integers:
    """Merge neighbours while that has a ``cost`` below 0, the cheapest first.

    Parameters
    ----------
    basins : Basins
    profile, relief : ndarray of shape (n_pixels,)
    cost : callable

    Returns
    -------
    ndarray of shape (n_pixels,)
        The part of each pixel, from 0. Not all numbers are used.
    """
    members, count = basins.members, int(basins.members.max()) + 1
    moments, peaks = basins.moments.copy(), _highest(members, profile, count)
    sums, owners = np.bincount(members, relief), np.arange(count)
    pairs = members[basins.contacts]
    lengths: Array = np.ones(pairs.shape[1])
    passes, along = profile[basins.contacts].mean(axis=0), relief[basins.contacts].mean(axis=0)
    while (apart := pairs[0] != pairs[1]).any():
        keys, border = np.unique((pairs.min(0) * count + pairs.max(0))[apart], return_inverse=True)
        passes = _highest(border, passes[apart], len(keys))
        lengths, along = (np.bincount(border, each[apart]) for each in (lengths, along))
        pairs = np.array(np.divmod(keys, count))
        ours, sizes = moments[pairs], moments[pairs, 0, 0]
        costs = cost(
            Borders(
                peaks[pairs].min(axis=0) - passes,
                (sums[pairs] / sizes).min(axis=0) - along / lengths,
                (_ellipsoids(ours.sum(axis=0)) - _ellipsoids(ours).sum(axis=0)) / sizes.sum(axis=0),
                sizes.sum(axis=0),
                sizes.min(axis=0),
            )
        )
        # Each round merges the pairs that are one another's best choice.
        ranks = np.argsort(np.argsort(-costs, kind="stable"))
        best = _highest(pairs.ravel(), np.tile(ranks, 2), count)
        kept, gone = pairs[:, (costs < 0) & (best[pairs] == ranks).all(axis=0)]
        if not len(kept):
            break
        moments[kept] += moments[gone]
        sums[kept] += sums[gone]
        peaks[kept] = np.maximum(peaks[kept], peaks[gone])
        heirs = np.arange(count)
        heirs[gone] = kept
        owners, pairs = heirs[owners], heirs[pairs]
    return owners[members]


def rejoined(basins: Basins, parts: Integers, misfit: float, limit: float) -> Integers:
    """Undo all cuts in a clump that is an ellipse, since they follow its texture and no neck.

    Parameters
    ----------
    basins : Basins
    parts : ndarray of shape (n_pixels,)
        As `merged` gives them.
    misfit : float
        The most room that the ellipse takes beyond the clump's pixels, as a share of them.
    limit : float
        A clump with more pixels may be a round colony, and stays cut.

    Returns
    -------
    ndarray of shape (n_pixels,)
    """
    from scipy.sparse import coo_array, csgraph

    count, (one, other) = len(basins.moments), parts[basins.contacts]
    touching = coo_array((np.ones(len(one)), (one, other)), (count, count))
    n_clumps, clumps = csgraph.connected_components(touching, directed=False)
    owners = np.zeros(count, int)
    owners[basins.members] = parts
    moments = np.zeros((n_clumps, *basins.moments.shape[1:]))
    np.add.at(moments, clumps[owners], basins.moments)
    whole = (moments[:, 0, 0] > 0) & (moments[:, 0, 0] < limit)
    whole[whole] = _ellipsoids(moments[whole]) < (1 + misfit) * moments[whole, 0, 0]
    return np.where(whole[clumps], count + clumps, np.arange(count))[parts]


def _highest(groups: Integers, values: Array, count: int) -> Doubles:
    highest = np.full(count, -np.inf)
    np.maximum.at(highest, groups, values.astype(float))
    return highest


def _moments(at: Integers, shape: tuple[int, ...], members: Integers) -> Doubles:
    """(basins, 1 + axes, 1 + axes): sums of the products of 1 and the coordinates.

    ``at`` has flat indices into an array with a frame, so that no run goes on to the next row.
    """
    starts = np.flatnonzero(np.r_[True, (np.diff(at) != 1) | (members[1:] != members[:-1])])
    lengths, members = np.diff(starts, append=len(at)), members[starts]
    # A run counts as so many pixels at its middle, and then adds its own spread.
    terms = [np.ones(len(starts)), *(each - 1.0 for each in np.unravel_index(at[starts], shape))]
    terms[-1] += (lengths - 1) / 2
    moments = np.empty((members.max() + 1, len(terms), len(terms)))
    for i, j in combinations_with_replacement(range(len(terms)), 2):
        moments[:, i, j] = moments[:, j, i] = np.bincount(members, lengths * terms[i] * terms[j])
    moments[:, -1, -1] += np.bincount(members, (lengths**3 - lengths) / 12)
    return moments


def _ellipsoids(moments: Doubles) -> Doubles:
    """The size of the ellipse, or ellipsoid, with the same moments. No shape is larger."""
    means, n = moments / moments[..., :1, :1], moments.shape[-1] - 1
    # A pixel is a square, whose own variance is 1/12.
    covariance = means[..., 1:, 1:] - means[..., 1:, :1] * means[..., :1, 1:] + np.eye(n) / 12
    return (
        np.sqrt(np.linalg.det(covariance)) * (math.pi * (n + 2)) ** (n / 2) / math.gamma(n / 2 + 1)
    )
