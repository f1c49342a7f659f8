"""Connected components that cross tiles.

Each tile is cut into pieces alone. A `Joiner` then matches the pieces' rims, so no more than the
open seams is ever held. Pixels are connected through their sides, not their corners.
"""

import math
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...core.blocks import Array, Integers
from ...data.windows import Tile

#: A piece, or a whole object: its size, its label, the flat index of its first pixel, and whether
#: it was too large to split.
PIECE = np.dtype([("pixels", "i8"), ("label", "i8"), ("first", "i8"), ("unsplit", "?")])
#: (n,) of `PIECE`.
Pieces = NDArray[np.void]


class Runs(NamedTuple):
    """Stretches of one value within a row, each (n,). Labels have far fewer than pixels."""

    #: Flat indices.
    starts: Integers
    lengths: Integers
    values: Array


def runs_of(values: Array) -> Runs:
    """The runs along the last axis, in reading order. Together they cover the array."""
    changes = np.ones(values.shape, bool)
    np.not_equal(values[..., 1:], values[..., :-1], out=changes[..., 1:])
    starts = np.flatnonzero(changes)
    lengths = np.concatenate([starts[1:], [values.size]]) - starts
    return Runs(starts, lengths, values.ravel().take(starts))


def connected_runs(labels: Array) -> Runs:
    """The runs of ``labels``, each with the number of its connected component as its value.

    Components are numbered from 1 in reading order, and 0 stays 0. Joining runs takes a fraction
    of the time and memory that labelling pixels does.
    """
    runs = runs_of(labels)
    own = np.flatnonzero(runs.values)
    starts, values = runs.starts[own], runs.values[own]
    flat, links = labels.ravel(), [np.empty((2, 0), np.intp)]
    for axis, size in enumerate(labels.shape[:-1]):
        stride = math.prod(labels.shape[axis + 1 :])
        position = starts // stride % size
        # If runs in neighbouring rows touch, one of them starts beside the other.
        for step, border in ((-stride, 0), (stride, size - 1)):
            beside = flat.take(starts + step, mode="clip")
            one = np.flatnonzero((position != border) & (values == beside))
            links.append(np.stack([one, np.searchsorted(starts, starts[one] + step, "right") - 1]))
    numbers = np.zeros(len(runs.starts), np.int32)
    numbers[own] = _components(np.concatenate(links, axis=1), len(own)) + 1
    return runs._replace(values=numbers)


def _components(links: Integers, count: int) -> Integers:
    """Each node's component, from 0 in order of their first nodes. ``links`` is (2, n)."""
    # SciPy's sparse graphs take longer to set up than a small plane takes to join.
    roots = np.arange(count)
    while (apart := links[0] != links[1]).any():
        links = links.compress(apart, axis=1)
        np.minimum.at(roots, np.maximum(*links), np.minimum(*links))
        while not np.array_equal(further := roots.take(roots), roots):
            roots = further
        links = roots.take(links)
    return (np.cumsum(roots == np.arange(count)) - 1).take(roots)


def components_of(labels: Array) -> Integers:
    """As `connected_runs`, but shaped like ``labels``."""
    runs = connected_runs(labels)
    return runs.values.repeat(runs.lengths).reshape(labels.shape)


def pieces_of(runs: Runs, labels: Array, origin: Sequence[int], shape: Sequence[int]) -> Pieces:
    """Describe pieces 1, 2, ... of a (Z, Y, X) box that starts at ``origin`` within ``shape``.

    Parameters
    ----------
    runs : Runs
        With the pieces' numbers as their values.
    labels : (Z, Y, X) array
        What the box held before it was cut into pieces.
    """
    pixels = np.bincount(runs.values, runs.lengths)
    firsts = np.full(len(pixels), labels.size)
    np.minimum.at(firsts, runs.values, runs.starts)
    place = np.unravel_index(firsts[1:], labels.shape)
    pieces = np.zeros(len(pixels) - 1, PIECE)
    pieces["pixels"], pieces["label"] = pixels[1:], labels[place]
    pieces["first"] = np.ravel_multi_index(tuple(map(np.add, place, origin)), tuple(shape))
    return pieces


class Rim(NamedTuple):
    """The numbers of a tile's pieces where they can meet another tile's."""

    top: Integers
    bottom: Integers
    left: Integers
    right: Integers

    @classmethod
    def of(cls, numbers: Integers) -> "Rim":
        """From (rows, columns) numbers."""
        sides = numbers[0], numbers[-1], numbers[:, 0], numbers[:, -1]
        return cls(*(side.copy() for side in sides))


class Joiner:
    """Finds which pieces belong together. They are counted from 0, in the order they are added."""

    def __init__(self) -> None:
        self._count = 0
        self._pieces: list[Pieces] = []
        self._open: dict[Hashable, tuple[Integers, int]] = {}
        self._links = [np.empty((2, 0), np.int64)]

    def add(self, tile: Tile, rim: Rim, pieces: Pieces) -> int:
        """Take a tile's pieces, and return how many came before them."""
        (rows, columns), before = tile.window, self.take(pieces)
        self.meet(("Y", tile.plane, rows.start, columns.start), rim.top, before)
        self.meet(("Y", tile.plane, rows.stop, columns.start), rim.bottom, before)
        self.meet(("X", tile.plane, rows.start, columns.start), rim.left, before)
        self.meet(("X", tile.plane, rows.start, columns.stop), rim.right, before)
        return before

    def take(self, pieces: Pieces) -> int:
        """As `add`, for pieces whose seams the caller gives to `meet`."""
        self._count += len(pieces)
        self._pieces.append(pieces)
        return self._count - len(pieces)

    def meet(self, seam: Hashable, numbers: Integers, before: int) -> None:
        """Give one side of a seam. It is held until the other side comes."""
        if seam not in self._open:
            self._open[seam] = numbers, before
            return
        others, others_before = self._open.pop(seam)
        one, other = numbers.ravel(), others.ravel()
        at = np.flatnonzero(np.append(True, (one[1:] != one[:-1]) | (other[1:] != other[:-1])))
        at = at[(one[at] != 0) & (other[at] != 0)]
        pairs = np.sort(one[at].astype(np.int64) << 32 | other[at])
        pairs = pairs[np.diff(pairs, prepend=0) != 0]
        self._links.append(np.stack([(pairs >> 32) + before, pairs % 2**32 + others_before]) - 1)

    def joined(self) -> tuple[Pieces, Integers]:
        """Join the pieces that meet and have one label.

        Returns
        -------
        objects : (n_objects,) array of `PIECE`
        owners : (n_pieces,) array
            The index of each piece's object.
        """
        pieces, links = np.concatenate(self._pieces), np.concatenate(self._links, axis=1)
        owners = _components(links[:, np.equal(*pieces["label"][links])], len(pieces))
        if (count := owners.max(initial=-1) + 1) == len(pieces):
            return pieces, owners
        examples = np.empty(count, np.intp)
        examples[owners] = np.arange(len(owners))
        objects = pieces.take(examples)
        objects["pixels"] = np.bincount(owners, pieces["pixels"])
        np.minimum.at(objects["first"], owners, pieces["first"])
        return objects, owners
