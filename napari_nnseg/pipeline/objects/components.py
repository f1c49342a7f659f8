"""Connected components that cross tiles.

Each tile is cut into pieces alone. A `Joiner` then matches the pieces' rims, so no more than the
open seams is ever held. Pixels are connected through their sides, not their corners.
"""

from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...core.blocks import Integers
from ...data.windows import Tile


class Runs(NamedTuple):
    """Stretches of one value within a row. Labels have far fewer of these than pixels."""

    #: Flat indices.
    starts: Integers
    lengths: Integers
    values: NDArray[Any]


def runs_of(values: NDArray[Any]) -> Runs:
    changes = np.ones(values.shape, bool)
    np.not_equal(values[..., 1:], values[..., :-1], out=changes[..., 1:])
    starts = np.flatnonzero(changes)
    return Runs(starts, np.diff(starts, append=values.size), values.ravel()[starts])


def pieces_of(values: NDArray[Any]) -> tuple[NDArray[np.int32], int]:
    """Number the connected areas of one value, other than 0, from 1; and count them."""
    from skimage.measure import label

    numbers, count = label(values, connectivity=1, return_num=True)
    return numbers.astype(np.int32, copy=False), count


class Rim(NamedTuple):
    """The numbers of a tile's pieces where they can meet another tile's."""

    top: Integers
    bottom: Integers
    left: Integers
    right: Integers

    @classmethod
    def of(cls, numbers: Integers) -> "Rim":
        sides = numbers[0], numbers[-1], numbers[:, 0], numbers[:, -1]
        return cls(*(side.copy() for side in sides))


class Joiner:
    """Finds which pieces belong together. They are counted from 0, in the order they are added."""

    def __init__(self) -> None:
        self._count = 0
        self._open: dict[Hashable, tuple[Integers, int]] = {}
        self._links = [np.empty((2, 0), np.int64)]

    def add(self, tile: Tile, rim: Rim, count: int) -> int:
        """Take a tile's pieces, and return how many came before them."""
        (rows, columns), before = tile.window, self._count
        self._count += count
        self.meet(("Y", tile.plane, rows.start, columns.start), rim.top, before)
        self.meet(("Y", tile.plane, rows.stop, columns.start), rim.bottom, before)
        self.meet(("X", tile.plane, rows.start, columns.start), rim.left, before)
        self.meet(("X", tile.plane, rows.start, columns.stop), rim.right, before)
        return before

    def meet(self, seam: Hashable, numbers: Integers, before: int) -> None:
        """Give one side of a seam. It is held until the other side comes."""
        if seam not in self._open:
            self._open[seam] = numbers, before
            return
        others, others_before = self._open.pop(seam)
        both = (numbers != 0) & (others != 0)
        pairs = numbers[both].astype(np.int64) << 32 | others[both]
        pairs = np.unique(runs_of(pairs).values)
        self._links.append(np.stack([(pairs >> 32) + before, pairs % 2**32 + others_before]) - 1)

    def components(self, firsts: NDArray[Any], values: NDArray[Any] | None = None) -> Integers:
        """Each piece's component, from 0. Only pieces with equal ``values`` join.

        Components are in the order of their least ``firsts``. With each piece's first pixel for
        those, the numbers are the same for any tiling.
        """
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

        one, other = np.concatenate(self._links, axis=1)
        if values is not None:
            alike = values[one] == values[other]
            one, other = one[alike], other[alike]
        graph = coo_array((np.ones(len(one), bool), (one, other)), (self._count, self._count))
        count, found = connected_components(graph, directed=False)
        least = np.full(count, np.inf)
        np.minimum.at(least, found, firsts.astype(float))
        return np.argsort(np.argsort(least))[found]
