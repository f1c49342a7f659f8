"""The network's inputs. They gather all the channels, so an edge in any one counts."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import reduce

import numpy as np

from ...blocks import Floats
from ...features import filters

#: The ``jump``, ``rim`` and ``rim_jump`` of `filters.despeckled`. Without the last, the dark half
#: of the grain on a dark ground would be taken for specks, and its edges would lose contrast.
SPECKS = (0.4, 0.02, 0.15)
MAX_RADIUS = 32


@dataclass(frozen=True)
class Feature:
    """One input of the network.

    Attributes
    ----------
    operator : str
        One of `_OPERATORS`.
    source : str
        What it is taken on: "raw", "median" or "despeckled".
    blurs : tuple of int
        The reach of each blur: of the source, or for "direction", of the squared gradient.
    """

    operator: str
    source: str
    blurs: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        if not (
            self.operator in _OPERATORS
            and self.source in ("raw", "median", "despeckled")
            and min(self.blurs, default=1) > 0
            and self.radius <= MAX_RADIUS
        ):
            raise ValueError(f"there is no such feature as {self}")

    @property
    def radius(self) -> int:
        """How many pixels it reaches on each side."""
        return 1 + sum(self.blurs) + (self.operator != "deviation" and self.source != "raw")


@dataclass(frozen=True)
class Inputs:
    """All the inputs of the network, and what they are measured in.

    Attributes
    ----------
    contrast : ndarray
        Per channel, the least step that is an edge. Channels are compared in this unit.
    """

    features: tuple[Feature, ...]
    contrast: Floats
    speck_jump: float
    speck_rim: float
    speck_rim_jump: float

    @property
    def radius(self) -> int:
        """How many pixels the widest feature reaches on each side."""
        return max(feature.radius for feature in self.features)

    def of(self, pixels: Floats) -> Floats:
        """From (channels, rows, columns) to (features, rows, columns).

        The rows within `radius` of either end are left out. Such columns stay, and mean nothing.
        """
        strip = _Strip(self, pixels)
        result = np.empty((len(self.features), strip.length), np.float32)
        for row, feature in zip(result, self.features, strict=True):
            # The root keeps strong edges from saturating the units.
            np.sqrt(_OPERATORS[feature.operator](strip, feature), out=row)
        return result.reshape(len(result), -1, strip.width)


class _Strip:
    """Some rows of every channel in one vector, with the filtered copies that features share."""

    def __init__(self, inputs: Inputs, pixels: Floats) -> None:
        self._inputs, self._size, self.width = inputs, pixels[0].size, pixels.shape[-1]
        self.length = self._size - 2 * inputs.radius * self.width
        # Spare values at each end leave room for every operator to shorten the vector.
        spare = inputs.radius * (self.width + 1)
        self._raw = np.empty(pixels.size + 2 * spare, np.float32)
        self._raw[:spare] = self._raw[-spare:] = 0
        self._raw[spare:-spare].reshape(pixels.shape)[:] = pixels
        self._sources: dict[tuple[str, tuple[int, ...]], Floats] = {}

    def source(self, name: str, blurs: tuple[int, ...] = ()) -> Floats:
        if (name, blurs) not in self._sources:
            if blurs:
                values = filters.binomial_blur(
                    self.source(name, blurs[:-1]), self.width, blurs[-1:]
                )
            elif name == "despeckled":
                own, inputs = filters.shifted(self._raw, self.width), self._inputs
                specks = inputs.speck_jump, inputs.speck_rim, inputs.speck_rim_jump
                values = filters.despeckled(own, self.source("median"), *specks)
            else:
                values = self._raw if name == "raw" else filters.median(self._raw, self.width)
            self._sources[name, blurs] = values
        return self._sources[name, blurs]

    def channels(self, values: Floats, power: int, beyond: int = 0) -> Iterator[Floats]:
        """Each channel's rows to keep, with room for ``beyond`` more operators.

        They are evened out in place, as a quantity that grows with contrast to the ``power``.
        """
        contrast, more = self._inputs.contrast, beyond * (self.width + 1)
        start = (len(values) - (len(contrast) - 1) * self._size - self.length) // 2 - more
        for at, unit in enumerate((contrast / contrast[0]).tolist()):
            plane = values[start + at * self._size :][: self.length + 2 * more]
            if unit != 1:
                plane *= unit**-power
            yield plane


def _deviation(strip: _Strip, feature: Feature) -> Floats:
    """|pixel − median|."""
    own = strip.source(feature.source)
    own = filters.shifted(own, strip.width) if feature.source == "raw" else own
    change = own - strip.source("median")
    return reduce(np.maximum, strip.channels(np.abs(change, out=change), 1))


def _sobel(strip: _Strip, feature: Feature) -> Floats:
    gradient = filters.sobel(strip.source(feature.source, feature.blurs), strip.width)
    return np.sqrt(reduce(np.maximum, strip.channels(filters.squared_length(*gradient), 2)))


def _kirsch(strip: _Strip, feature: Feature) -> Floats:
    responses = filters.kirsch(strip.source(feature.source, feature.blurs), strip.width)
    # The eight add up to 0, so the largest is negative only by rounding.
    return np.abs(reduce(np.maximum, strip.channels(responses, 1)))


def _direction(strip: _Strip, feature: Feature) -> Floats:
    """How much of the gradients nearby lies along one axis. Those of noise cancel out."""
    across, down = filters.sobel(strip.source(feature.source), strip.width)
    # The squared gradient as a complex number, in which opposite directions agree.
    product = across * down
    across *= across
    across -= np.square(down, out=down)
    real, imaginary = (
        filters.binomial_blur(
            reduce(np.add, strip.channels(part, 2, sum(feature.blurs))), strip.width, feature.blurs
        )
        for part in (across, product)
    )
    imaginary *= 2
    return np.sqrt(filters.length(real, imaginary))


_OPERATORS: dict[str, Callable[[_Strip, Feature], Floats]] = {
    "deviation": _deviation,
    "sobel": _sobel,
    "kirsch": _kirsch,
    "direction": _direction,
}


def _three(source: str) -> tuple[Feature, ...]:
    return Feature("deviation", "raw"), Feature("sobel", source), Feature("kirsch", source)


FORMS = {
    "smoothed": (
        Feature("deviation", "despeckled"),
        Feature("sobel", "despeckled", (1,)),
        Feature("kirsch", "despeckled"),
        Feature("sobel", "despeckled", (1, 2)),
        Feature("direction", "despeckled", (1, 1)),
    ),
    "median": _three("median"),
    "raw": _three("raw"),
}
