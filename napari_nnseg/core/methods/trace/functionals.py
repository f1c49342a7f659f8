"""The three functionals: T along a line, P over ρ, and Θ over θ.

None depends on the direction in which it reads, so a turned or mirrored tile keeps its features.
Saved models refer to functionals by name: add new ones freely, and never change one.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from ...blocks import Floats
from .lines import Segments


def _dot(a: Floats, b: Floats) -> Floats:
    return np.einsum("i...,i...->...", a, b)


class Along:
    """One number for each segment, to be reduced line by line along the first axis."""

    def __init__(self, values: Floats, present: Floats, count: Floats) -> None:
        """Past a line's ``count`` segments, ``values`` and ``present`` are 0."""
        self.count = count
        self.mean = values.sum(axis=0) / count
        self.centred = values - self.mean
        self.centred *= present
        self.sd = np.sqrt(_dot(self.centred, self.centred) / count)
        # The zeros that fill a line up lie at its mean, so they are never its extremes.
        self.above, self.below = self.centred.max(axis=0), self.centred.min(axis=0)
        steps = values[1:] - values[:-1]
        steps *= present[1:]
        self.energy = _dot(steps, steps)
        self.variation = np.abs(steps, out=steps).sum(axis=0)

    def moment(self, order: int) -> Floats:
        """The third or fourth, in standard deviations."""
        squares = np.square(self.centred)
        total = _dot(squares, squares if order == 4 else self.centred)
        return total / math.prod([self.sd + 1e-3] * order, start=self.count)


def along_lines(found: Segments) -> tuple[Along, Along]:
    """The segments' lengths, and their brightness."""
    present = (found.lengths > 0).astype(np.float32)
    count = present.sum(axis=0)
    return Along(found.lengths, present, count), Along(found.brightness, present, count)


#: Each takes the lengths and the brightness. Names of the geometric group start with "length".
TRACE: dict[str, Callable[[Along, Along], Floats]] = {
    "length count": lambda n, b: n.count,
    "length mean": lambda n, b: n.mean,
    "length sd": lambda n, b: n.sd,
    "length max": lambda n, b: n.mean + n.above,
    "length range": lambda n, b: n.above - n.below,
    "length squared differences": lambda n, b: n.energy,
    "length absolute differences": lambda n, b: n.variation,
    "brightness mean": lambda n, b: b.mean,
    "brightness sd": lambda n, b: b.sd,
    "brightness skewness": lambda n, b: b.moment(3),
    "brightness kurtosis": lambda n, b: b.moment(4),
    "brightness max": lambda n, b: b.mean + b.above,
    "brightness min": lambda n, b: b.mean + b.below,
    "brightness range": lambda n, b: b.above - b.below,
    "brightness squared differences": lambda n, b: b.energy,
    "brightness absolute differences": lambda n, b: b.variation,
    "brightness roughness": lambda n, b: b.variation / b.count / (b.sd + 1e-3),
    "brightness unevenness": lambda n, b: np.sqrt(b.energy * b.count) / (b.variation + 1e-3),
    "brightness against length": lambda n, b: (
        _dot(b.centred, n.centred) / b.count / ((b.sd + 1e-3) * (n.sd + 1e-3))
    ),
}


@cache
def _exchanges(count: int) -> list[tuple[int, int]]:
    """Batcher's merge exchange: putting each of these pairs in order sorts any values."""
    pairs, powers = [], [2**n for n in reversed(range((count - 1).bit_length()))]
    for at, bit in enumerate(powers):
        for gap, wanted in [(bit, 0), *((larger - bit, bit) for larger in powers[:at])]:
            pairs += [(a, a + gap) for a in range(count - gap) if a & bit == wanted]
    return pairs


def _ordered(values: Floats) -> list[Floats]:
    """``np.sort`` would take the short columns one at a time, which is many times slower."""
    rows = list(values)
    for a, b in _exchanges(len(rows)):
        rows[a], rows[b] = np.minimum(rows[a], rows[b]), np.maximum(rows[a], rows[b])
    return rows


class Over:
    """An array to be reduced along its first axis."""

    def __init__(self, values: Floats, wraps: bool) -> None:
        self.values, self.wraps = values, wraps
        # Not a cached_property: in Python 3.11, all threads would queue at its one lock.
        self._ordered: list[Floats] = []

    def steps(self) -> Floats:
        """The sizes of the differences between successive values."""
        values = np.concatenate([self.values, self.values[:1]]) if self.wraps else self.values
        return np.abs(values[1:] - values[:-1])

    def quantile(self, share: float) -> Floats:
        """The value of that rank, without interpolation."""
        self._ordered = self._ordered or _ordered(self.values)
        return self._ordered[round(share * (len(self.values) - 1))]


OVER: dict[str, Callable[[Over], Floats]] = {
    "max": lambda x: x.values.max(axis=0),
    "min": lambda x: x.values.min(axis=0),
    "range": lambda x: np.ptp(x.values, axis=0),
    "sum": lambda x: x.values.sum(axis=0),
    "integral": lambda x: x.values.sum(axis=0) * (np.pi / len(x.values)),
    "mean": lambda x: x.values.sum(axis=0) / len(x.values),
    "sd": lambda x: x.values.std(axis=0),
    "squared differences": lambda x: np.square(x.steps()).sum(axis=0),
    "absolute differences": lambda x: x.steps().sum(axis=0),
    "lower quartile": lambda x: x.quantile(0.25),
    "median": lambda x: x.quantile(0.5),
    "upper quartile": lambda x: x.quantile(0.75),
}


class Bank(NamedTuple):
    """The names of the functionals to combine."""

    trace: tuple[str, ...]
    diametric: tuple[str, ...]
    circus: tuple[str, ...]


#: No single line can sway these, so they carry over best from one patient to the next.
STEADY = Bank(tuple(TRACE), ("mean", "lower quartile", "upper quartile"), ("sum", "max", "min"))
FULL = Bank(
    STEADY.trace,
    (
        *STEADY.diametric,
        *("median", "sd", "max", "min", "range", "squared differences", "absolute differences"),
    ),
    (*STEADY.circus, "integral", "sd", "absolute differences"),
)
