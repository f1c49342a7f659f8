"""Where to try a model out, in order to size its objects."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from ..blocks import Integers, Window

Item = TypeVar("Item")

#: A trial takes squares of the first side that is wide enough for so many objects.
SIDES, OBJECTS_ACROSS = (512, 1536), 6
_PLACES = 3


def far_apart(crops: Sequence[Item]) -> list[Item]:
    """The few that are tried."""
    return [
        crops[at] for at in np.unique(np.linspace(0, len(crops) - 1, _PLACES).round().astype(int))
    ]


def middlemost(rows: Integers, columns: Integers) -> tuple[int, int]:
    """The row and column of the pixel that lies nearest to the mean of them all."""
    at = np.argmin(np.hypot(rows - rows.mean(), columns - columns.mean()))
    return int(rows[at]), int(columns[at])


def square_at(centre: Sequence[int], side: int, shape: Sequence[int]) -> Window:
    """Moved into a plane of that shape, and cut to it if that is smaller."""
    rows, columns = (
        slice(start := max(min(at - side // 2, size - side), 0), min(start + side, size))
        for at, size in zip(centre, shape, strict=True)
    )
    return rows, columns
