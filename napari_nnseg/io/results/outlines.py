"""Exact outlines of labelled pixels, as polygons with holes, whatever the tiling.

Only the corners of outlines are kept from each tile. Along any row or column, the corners of one
label pair off into straight edges, so outlines join across tiles with no stitching.
"""

from collections.abc import Iterable, Iterator
from itertools import groupby

import numpy as np
import shapely
from numpy.typing import NDArray

from ...core.blocks import Array, Integers, Window
from ...data.windows import Plane, Tile

#: In one plane. More would not fit in memory as polygons, here or in QuPath.
MAX_CORNERS = 5_000_000


def outlines(
    tiles: Iterable[tuple[Tile, Array]], shape: tuple[int, int]
) -> Iterator[tuple[Plane, int, shapely.MultiPolygon]]:
    """The area of each label but 0 in each plane, from (1, rows, columns) tiles in reading order.

    Pixels that meet only at a corner are in different polygons.
    """
    for plane, pieces in groupby(tiles, key=lambda piece: piece[0].plane):
        corners = _plane_corners(((tile.window, values[0]) for tile, values in pieces), shape)
        if corners.size:
            for label, area in _areas(*corners):
                yield plane, label, area


def _plane_corners(tiles: Iterable[tuple[Window, Array]], shape: tuple[int, int]) -> Integers:
    found, count = [], 0
    above = np.zeros(shape[1], np.int64)
    for (rows, columns), values in tiles:
        if columns.start == 0:
            beside = np.zeros(len(values) + 1, values.dtype)
        # With the row above and the column before, and zeros past the plane's far edges.
        framed = np.pad(
            values, [(1, int(rows.stop == shape[0])), (1, int(columns.stop == shape[1]))]
        )
        height, width = values.shape
        framed[0, 1 : width + 1], framed[: height + 1, 0] = above[columns], beside
        above[columns], beside = values[-1], framed[: height + 1, width]
        found.append(_corners(framed, rows.start, columns.start))
        if (count := count + found[-1].shape[1]) > MAX_CORNERS:
            raise ValueError(
                f"The outlines of one plane have more than {MAX_CORNERS:,} corners, which is the "
                "limit. Save a label image (.ome.tif), or work at a coarser resolution."
            )
    return np.concatenate(found, axis=1)


def _corners(framed: Array, top: int, left: int) -> NDArray[np.int64]:
    """Rows of label, y, x, whether the corner's edges go down and go right, and if it is convex."""
    across, down = framed[:, 1:] != framed[:, :-1], framed[1:] != framed[:-1]
    y, x = np.nonzero((across[1:] | across[:-1]) & (down[:, 1:] | down[:, :-1]))
    found = []
    for below, right in np.ndindex(2, 2):
        own, opposite = framed[y + below, x + right], framed[y + 1 - below, x + 1 - right]
        beside, over = framed[y + below, x + 1 - right], framed[y + 1 - below, x + right]
        # Either way, the outline runs along this pixel's two sides.
        convex = (own != beside) & (own != over) & (own != 0)
        concave = (own != beside) & (beside == over) & (beside == opposite) & (beside != 0)
        for chosen, label, is_convex in ((convex, own, 1), (concave, beside, 0)):
            parts = label[chosen], y[chosen] + top, x[chosen] + left, below, right, is_convex
            found.append(np.array(np.broadcast_arrays(*parts), np.int64))
    return np.concatenate(found, axis=1)


def _partners(*keys: Integers) -> Integers:
    """In the order of the keys, the first corner pairs with the second, the third with the next."""
    order = np.lexsort(keys[::-1])
    partners = np.empty_like(order)
    partners[order] = order.reshape(-1, 2)[:, ::-1].ravel()
    return partners


def _rings(following: Integers) -> tuple[Integers, Integers]:
    """The corners in order, ring after ring, and the number of each one's ring."""
    after, starts = following.tolist(), []
    order: list[int] = []
    for start in range(len(after)):
        if after[at := start] >= 0:
            starts.append(len(order))
        while (next_corner := after[at]) >= 0:
            order.append(at)
            after[at], at = -1, next_corner
    return np.array(order), np.repeat(np.arange(len(starts)), np.diff([*starts, len(order)]))


def _areas(
    label: Integers, y: Integers, x: Integers, below: Integers, right: Integers, convex: Integers
) -> Iterator[tuple[int, shapely.MultiPolygon]]:
    along_row, along_column = _partners(label, y, x, right), _partners(label, x, y, below)
    # Every outline is followed with its pixels on the same side, so holes turn the other way.
    following = np.where((below == right) == convex, along_row, along_column)
    order, ring = _rings(following)
    # A ring may not touch itself. Where one does, crossing over splits it into two that touch.
    places = np.stack([ring, y[order], x[order]])
    by_place = np.lexsort(places)
    twice = np.flatnonzero((np.diff(places[:, by_place]) == 0).all(axis=0))
    if len(twice):
        first, second = order[by_place[twice]], order[by_place[twice + 1]]
        following[first], following[second] = following[second], following[first]
        order, ring = _rings(following)
    rings = shapely.linearrings(x[order], y[order], indices=ring)
    start = order[np.flatnonzero(np.diff(ring, prepend=-1))]
    # Just inside the label, beside each ring's first corner.
    inward = (convex[start] - 0.5) * (np.stack([right[start], below[start]]) - 0.5)
    inside = shapely.points(x[start] + inward[0], y[start] + inward[1])
    polygons, labels = _with_holes(rings, label[start], inside)
    values, numbers = np.unique(labels, return_inverse=True)
    by_label = np.argsort(numbers, kind="stable")
    areas = shapely.multipolygons(polygons[by_label], indices=numbers[by_label])
    return zip(values.tolist(), areas, strict=True)


def _with_holes(rings: Array, labels: Integers, inside: Array) -> tuple[Array, Integers]:
    """A hole belongs to the smallest outer ring of its label that lies around it."""
    is_hole = ~shapely.is_ccw(rings)
    shells, holes = np.flatnonzero(~is_hole), np.flatnonzero(is_hole)
    filled = shapely.polygons(rings[shells])
    shell, hole = shapely.STRtree(inside[holes]).query(filled, predicate="contains")
    same = labels[shells[shell]] == labels[holes[hole]]
    shell, hole = shell[same], hole[same]
    smallest_first = np.lexsort((shapely.area(filled)[shell], hole))
    nearest = smallest_first[np.unique(hole[smallest_first], return_index=True)[1]]
    owners = np.concatenate([np.arange(len(shells)), shell[nearest]])
    order = np.argsort(owners, kind="stable")
    polygons = shapely.polygons(
        rings[np.concatenate([shells, holes])[order]], indices=owners[order]
    )
    return polygons, labels[shells]
