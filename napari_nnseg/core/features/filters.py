"""3×3 operators on planes whose rows are laid end to end along the last axis.

A neighbour is then a fixed distance away, and every step is one pass over contiguous memory, which
is several times faster than slicing rows. Each operator takes ``values`` of shape (..., n) and the
``width`` of a row. It spoils a border of one more pixel around every plane, and its result is
shorter by ``width + 1`` at each end.
"""

import numpy as np

from ..blocks import Floats


def shifted(values: Floats, width: int, down: int = 0, right: int = 0, steps: int = 1) -> Floats:
    """A view of each pixel's neighbour, in line with the result of ``steps`` operators."""
    cut, offset = steps * (width + 1), down * width + right
    return values[..., cut + offset : values.shape[-1] - cut + offset]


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
    low = _of_three(np.maximum, *_across(np.minimum(low, below, out=low)))
    high = _of_three(np.minimum, *_across(np.maximum(high, below, out=high)))
    return _middle(low, _middle(*_across(middle)), high)


def despeckled(values: Floats, medians: Floats, jump: float, rim: float, rim_jump: float) -> Floats:
    """The median in place of pixels ``jump`` from it; ``rim_jump`` within ``rim`` of 0 or 1."""
    result = medians - values
    speck = values < rim
    speck |= values > 1 - rim
    speck &= np.abs(result, out=result) > rim_jump
    speck |= result > jump
    result[...] = values
    np.copyto(result, medians, where=speck)
    return result


def _binomial(values: Floats, step: int) -> Floats:
    pairs = values[..., :-step] + values[..., step:]
    return pairs[..., :-step] + pairs[..., step:]


def binomial_blur(values: Floats, width: int, reaches: tuple[int, ...] = (1,)) -> Floats:
    """For each reach, weights 1, 2, 1 that far apart. It counts as ``sum(reaches)`` operators."""
    for reach in reaches:
        values = _binomial(_binomial(values, reach * width), reach)
    values *= 16.0 ** -len(reaches)
    return values


def sobel(values: Floats, width: int) -> tuple[Floats, Floats]:
    """Sobel's, across and down; 4 at a step of 1."""
    return (
        _binomial(values[2:] - values[:-2], width),
        _binomial(values[2 * width :] - values[: -2 * width], 1),
    )


def squared_length(across: Floats, down: Floats) -> Floats:
    """Overwrites both."""
    across *= across
    down *= down
    across += down
    return across


def length(across: Floats, down: Floats) -> Floats:
    """Overwrites both. ``np.hypot`` is not vectorised."""
    return np.sqrt(squared_length(across, down), out=across)


def opposites(values: Floats, width: int) -> list[tuple[Floats, Floats]]:
    """The pairs of neighbours across each pixel: vertical, horizontal, and on both diagonals."""
    steps = (1, 0), (0, 1), (1, 1), (1, -1)
    return [(shifted(values, width, y, x), shifted(values, width, -y, -x)) for y, x in steps]


def gradient_and_hessian(values: Floats, width: int) -> tuple[Floats, Floats, Floats]:
    """The gradient's magnitude and the Hessian's two eigenvalues, the larger first; all doubled."""
    vertical, horizontal, diagonal, antidiagonal = opposites(values, width)
    magnitude = length(np.subtract(*vertical), np.subtract(*horizontal))
    yy, xx, xy = np.add(*vertical), np.add(*horizontal), np.add(*diagonal)
    xy -= antidiagonal[0]
    xy -= antidiagonal[1]
    xy *= 0.5
    gap = length(yy - xx, xy)
    laplacian = np.add(yy, xx, out=yy)
    laplacian -= 4 * shifted(values, width)
    return magnitude, laplacian + gap, laplacian - gap


def kirsch(values: Floats, width: int) -> Floats:
    """The largest of the eight compass responses, over 12: on a ramp, the rise in two pixels."""
    above, level, below = _down(values, width)
    pairs = values[:-1] + values[1:]
    north, _, south = _down(pairs[:-1] + values[2:], width)
    west, _, east = _across(_of_three(np.add, above, level, below))
    # A response is 5 times an arc of three less 3 times the rest: 8 arcs less 3 rings.
    best = np.maximum(north, south)
    np.maximum(best, west, out=best)
    np.maximum(best, east, out=best)
    # An arc round a corner is a pair above or below, and the pixel at that side.
    corners = np.maximum(pairs[: -2 * width], pairs[2 * width :])
    np.maximum(best, corners[:-1] + level[:-2], out=best)
    np.maximum(best, corners[1:] + level[2:], out=best)
    ring = _of_three(np.add, north, south, level[:-2])
    ring += level[2:]
    ring *= 3 / 12
    best *= 8 / 12
    best -= ring
    return best
