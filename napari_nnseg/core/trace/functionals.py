"""The three functionals: T along a line, P over ρ, and Θ over θ.

None depends on the direction in which it reads, so a turned or mirrored tile keeps its features.
Saved models refer to functionals by name: add new ones freely, and never change one.
"""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..blocks import Floats, Integers
from .lines import Segments


class Along:
    """One number for each segment, to be reduced line by line."""

    def __init__(self, values: Floats, firsts: Integers, counts: Integers) -> None:
        self.values, self.firsts, self._counts = values, firsts, counts
        self.count = counts.astype(np.float32)

    def total(self, values: Floats) -> Floats:
        return np.add.reduceat(values, self.firsts)

    @cached_property
    def sum(self) -> Floats:
        return self.total(self.values)

    @cached_property
    def mean(self) -> Floats:
        return self.sum / self.count

    @cached_property
    def max(self) -> Floats:
        return np.maximum.reduceat(self.values, self.firsts)

    @cached_property
    def min(self) -> Floats:
        return np.minimum.reduceat(self.values, self.firsts)

    @cached_property
    def centred(self) -> Floats:
        return self.values - self.mean.repeat(self._counts)

    @cached_property
    def squares(self) -> Floats:
        return self.centred * self.centred

    @cached_property
    def sd(self) -> Floats:
        return np.sqrt(self.total(self.squares) / self.count)

    @cached_property
    def steps(self) -> Floats:
        """How far each segment is from the one before it on its line."""
        steps = np.empty_like(self.values)
        np.subtract(self.values[1:], self.values[:-1], out=steps[1:])
        steps[self.firsts] = 0
        return np.abs(steps, out=steps)

    @cached_property
    def variation(self) -> Floats:
        return self.total(self.steps)

    @cached_property
    def energy(self) -> Floats:
        return self.total(self.steps * self.steps)

    def moment(self, powers: Floats, order: int) -> Floats:
        return self.total(powers) / self.count / (self.sd + 1e-3) ** order


def along_lines(found: Segments) -> tuple[Along, Along]:
    """The segments' lengths, and their brightness."""
    counts = np.diff(found.firsts, append=len(found.lengths))
    return Along(found.lengths, found.firsts, counts), Along(found.brightness, found.firsts, counts)


#: Each takes the lengths and the brightness. Names of the geometric group start with "length".
TRACE: dict[str, Callable[[Along, Along], Floats]] = {
    "length count": lambda n, b: n.count,
    "length mean": lambda n, b: n.mean,
    "length sd": lambda n, b: n.sd,
    "length max": lambda n, b: n.max,
    "length range": lambda n, b: n.max - n.min,
    "length squared differences": lambda n, b: n.energy,
    "length absolute differences": lambda n, b: n.variation,
    "brightness mean": lambda n, b: b.mean,
    "brightness sd": lambda n, b: b.sd,
    "brightness skewness": lambda n, b: b.moment(b.squares * b.centred, 3),
    "brightness kurtosis": lambda n, b: b.moment(b.squares * b.squares, 4),
    "brightness max": lambda n, b: b.max,
    "brightness min": lambda n, b: b.min,
    "brightness range": lambda n, b: b.max - b.min,
    "brightness squared differences": lambda n, b: b.energy,
    "brightness absolute differences": lambda n, b: b.variation,
    "brightness roughness": lambda n, b: b.variation / b.count / (b.sd + 1e-3),
    "brightness unevenness": lambda n, b: np.sqrt(b.energy * b.count) / (b.variation + 1e-3),
    "brightness against length": lambda n, b: (
        b.total(b.centred * n.values) / b.count / ((b.sd + 1e-3) * (n.sd + 1e-3))
    ),
}


class Over:
    """An array to be reduced along its first axis."""

    def __init__(self, values: Floats, wraps: bool) -> None:
        self.values, self.wraps = values, wraps

    @cached_property
    def sum(self) -> Floats:
        return self.values.sum(axis=0)

    @cached_property
    def mean(self) -> Floats:
        return self.values.mean(axis=0)

    @cached_property
    def max(self) -> Floats:
        return self.values.max(axis=0)

    @cached_property
    def min(self) -> Floats:
        return self.values.min(axis=0)

    @cached_property
    def sd(self) -> Floats:
        return np.sqrt(np.square(self.values - self.mean).mean(axis=0))

    @cached_property
    def steps(self) -> Floats:
        values = np.concatenate([self.values, self.values[:1]]) if self.wraps else self.values
        return np.abs(values[1:] - values[:-1])

    @cached_property
    def ordered(self) -> Floats:
        return np.sort(self.values, axis=0)

    def quantile(self, share: float) -> Floats:
        return self.ordered[round(share * (len(self.values) - 1))]


OVER: dict[str, Callable[[Over], Floats]] = {
    "max": lambda x: x.max,
    "min": lambda x: x.min,
    "range": lambda x: x.max - x.min,
    "sum": lambda x: x.sum,
    "integral": lambda x: x.mean * np.float32(np.pi),
    "mean": lambda x: x.mean,
    "sd": lambda x: x.sd,
    "squared differences": lambda x: np.square(x.steps).sum(axis=0),
    "absolute differences": lambda x: x.steps.sum(axis=0),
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
