"""Scoring the stops of a sliding tile from coarse to fine, and skipping those that hold no news.

Every other stop of every other row is scored. Then come the stops between four of those, and then
the rest. Such a stop takes the mean of its four neighbours' scores if they agree on the class and
it is about as bright as they are. Without the latter, a nucleus could hide between them.
"""

from collections.abc import Callable

import numpy as np

from ...blocks import Floats, Integers, Mask
from ...scores import winners

#: A stop's scores depend on those of stops up to this many rows and columns away.
REACH = 2
_DIAGONAL, _BESIDE = ((-1, -1), (-1, 1), (1, -1), (1, 1)), ((-1, 0), (1, 0), (0, -1), (0, 1))


def coarse_to_fine(
    score: Callable[[Mask], Floats],
    brightness: Floats,
    excess: float,
    rows: Integers,
    columns: Integers,
) -> Floats:
    """(scores, rows, columns) of all stops but the `REACH` outermost on each side.

    Parameters
    ----------
    score : callable
        From which stops are wanted, (rows, columns), to their (scores, wanted).
    brightness : ndarray of shape (planes, rows, columns)
    excess : float
        How far a stop that is skipped may lie outside its neighbours' range of brightness.
    rows, columns : ndarray
        The stops' numbers.
    """
    odd = np.add.outer(rows % 2, columns % 2)
    first = score(odd == 0)
    scores = np.zeros((len(first), *odd.shape), first.dtype)
    scores[:, odd == 0] = first
    for ring, (count, steps) in enumerate([(2, _DIAGONAL), (1, _BESIDE)], start=1):
        wanted = np.pad(odd[ring:-ring, ring:-ring] == count, ring)
        y, x = np.nonzero(wanted)
        around = np.stack([scores[:, y + down, x + right] for down, right in steps], axis=1)
        usual = np.stack([brightness[:, y + down, x + right] for down, right in steps])
        classes, own = winners(around), brightness[:, y, x]
        alike = (own >= usual.min(axis=0) - excess) & (own <= usual.max(axis=0) + excess)
        scores[:, y, x] = around.mean(axis=1)
        wanted[y, x] = ~((classes == classes[0]).all(axis=0) & alike.all(axis=0))
        if wanted.any():
            scores[:, wanted] = score(wanted)
    return scores[:, REACH:-REACH, REACH:-REACH]
