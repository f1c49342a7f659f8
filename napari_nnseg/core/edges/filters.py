"""3×3 operators on planes that are laid end to end in one vector.

A neighbour is then a fixed distance away, and every step is one pass over contiguous memory, which
is several times faster than slicing rows. Each operator spoils a border of one more pixel around
every plane, and its result is shorter by ``width + 1`` at each end.
"""

import numpy as np

from ..blocks import Floats


def trimmed(values: Floats, width: int, steps: int = 1) -> Floats:
    """In line with the result of ``steps`` operators."""
    cut = steps * (width + 1)
    return values[cut : len(values) - cut]


def _across(values: Floats) -> tuple[Floats, Floats, Floats]:
    return values[:-2], values[1:-1], values[2:]


def _down(values: Floats, width: int) -> tuple[Floats, Floats, Floats]:
    return values[: -2 * width], values[width:-width], values[2 * width :]


def _middle(a: Floats, b: Floats, c: Floats) -> Floats:
    high = np.maximum(a, b)
    np.minimum(high, c, out=high)
    return np.maximum(high, np.minimum(a, b), out=high)


def _of_three(operation: np.ufunc, a: Floats, b: Floats, c: Floats) -> Floats:
    result = operation(a, b)
    return operation(result, c, out=result)


def median(values: Floats, width: int) -> Floats:
    """Each column of three is sorted once, and serves three pixels."""
    above, centre, below = _down(values, width)
    low, high = np.minimum(above, centre), np.maximum(above, centre)
    middle = np.minimum(high, below)
    np.maximum(middle, low, out=middle)
    np.minimum(low, below, out=low)
    np.maximum(high, below, out=high)
    return _middle(
        _of_three(np.maximum, *_across(low)),
        _middle(*_across(middle)),
        _of_three(np.minimum, *_across(high)),
    )


def _binomial(values: Floats, step: int) -> Floats:
    pairs = values[:-step] + values[step:]
    return pairs[:-step] + pairs[step:]


def blurred(values: Floats, width: int) -> Floats:
    result = _binomial(_binomial(values, width), 1)
    result *= 1 / 16
    return result


def sobel(values: Floats, width: int) -> Floats:
    """The gradient's size; 1 at an upright step of 1."""
    across = _binomial(values[2:] - values[:-2], width)
    down = _binomial(values[2 * width :] - values[: -2 * width], 1)
    across *= across
    down *= down
    across += down
    np.sqrt(across, out=across)
    across *= 1 / 4
    return across


def kirsch(values: Floats, width: int) -> Floats:
    """The largest of the eight compass responses; 1 on the dark side of an upright step of 1."""
    rows = _down(values, width)
    (nw, n, ne), (w, _, e), (sw, s, se) = map(_across, rows)
    north, _, south = _down(_of_three(np.add, *_across(values)), width)
    west, _, east = _across(_of_three(np.add, *rows))
    # A response is 5 times an arc of three less 3 times the rest: 8 arcs less 3 rings.
    best = np.maximum(north, south)
    np.maximum(best, west, out=best)
    np.maximum(best, east, out=best)
    for corner in ((w, nw, n), (n, ne, e), (e, se, s), (s, sw, w)):
        np.maximum(best, _of_three(np.add, *corner), out=best)
    ring = _of_three(np.add, north, south, w)
    ring += e
    ring *= 3 / 15
    best *= 8 / 15
    best -= ring
    return best
