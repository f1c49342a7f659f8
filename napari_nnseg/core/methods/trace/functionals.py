"""The three functionals: T along a line, P over ρ, and Θ over θ.

None depends on the direction in which it reads, so a turned or mirrored tile keeps its features.
Saved models refer to functionals by name: add new ones freely, and never change one.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from ...blocks import Array, Floats, Integers, Mask
from .lines import Segments


def _dot(a: Floats, b: Floats) -> Floats:
    return np.einsum("i...,i...->...", a, b)


class Lengths:
    """Statistics of each line's segment lengths, in small integers as far as they go."""

    def __init__(self, values: Integers, present: Mask) -> None:
        self.total = total = values.sum(axis=0, dtype=values.dtype)
        wide = np.min_scalar_type(2 * int(total.max()) ** 2)
        self.count = present.view(np.uint8).sum(axis=0, dtype=values.dtype).astype(np.float32)
        self.mean = total / self.count
        spread = self.count * _squares(values, wide) - np.square(total, dtype=np.float32)
        self.sd = np.sqrt(np.maximum(spread, 0)) / self.count
        # One less than the zeros that fill a line up wraps round, and so is never the least.
        self.most, self.least = values.max(axis=0), (values - 1).min(axis=0) + 1
        steps = np.maximum(values[1:], values[:-1]) - np.minimum(values[1:], values[:-1])
        steps *= present[1:].view(np.uint8)
        self.energy, self.variation = _squares(steps, wide), steps.sum(axis=0, dtype=wide)


def _squares(values: Integers, dtype: np.dtype) -> Integers:
    wide = values.astype(dtype)
    return np.multiply(wide, wide, out=wide).sum(axis=0, dtype=dtype)


class Brightness:
    """Statistics of the brightness of each line's segments. Overwrites ``values``."""

    def __init__(self, values: Floats, present: Floats, count: Floats, total: Floats) -> None:
        self.count, self.mean = count, values.sum(axis=0) / count
        self._total = total
        values -= self.mean
        values *= present
        self._centred, self._squares = values, np.square(values)
        self.sd = np.sqrt(self._squares.sum(axis=0) / count)
        # The zeros that fill a line up lie at its mean, so they are never its extremes.
        self.above, self.below = values.max(axis=0), values.min(axis=0)
        steps = values[1:] - values[:-1]
        steps *= present[1:]
        self.energy = _dot(steps, steps)
        self.variation = np.abs(steps, out=steps).sum(axis=0)

    def moment(self, order: int) -> Floats:
        """The third or fourth, in standard deviations."""
        total = _dot(self._squares, self._squares if order == 4 else self._centred)
        return total / math.prod([self.sd + 1e-3] * order, start=self.count)

    def covariance(self, lengths: Lengths) -> Floats:
        """With the segments' lengths. Only rounding would keep it from 0 where they are equal."""
        return (self._total - self.mean * lengths.total) / self.count * (lengths.sd > 0)


def along_lines(found: Segments) -> tuple[Lengths, Brightness]:
    """The statistics that the functionals T are made of, each (lines, planes)."""
    lengths = Lengths(found.lengths, present := found.lengths > 0)
    return lengths, Brightness(
        found.brightness, present.astype(np.float32), lengths.count, found.total
    )


#: Each takes the lengths and the brightness. Names of the geometric group start with "length".
TRACE: dict[str, Callable[[Lengths, Brightness], Array]] = {
    "length count": lambda n, b: n.count,
    "length mean": lambda n, b: n.mean,
    "length sd": lambda n, b: n.sd,
    "length max": lambda n, b: n.most,
    "length range": lambda n, b: n.most - n.least,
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
    "brightness against length": lambda n, b: b.covariance(n) / ((b.sd + 1e-3) * (n.sd + 1e-3)),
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
