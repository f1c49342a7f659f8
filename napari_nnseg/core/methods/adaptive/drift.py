"""Changes of exposure, tint, stain and focus, simulated so that networks learn to ignore them."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ...blocks import Floats, TrainingSet
from .sampling import Examples

# Standard deviations of the logarithms of the gain, of each channel's own gain, and of the gamma.
_GAIN, _TINT, _GAMMA = 0.12, 0.045, 0.18
# Below this share of white, gamma is a plain gain. It would swamp a dark ground otherwise.
_TOE = 0.25
# The rest stay as they are, which keeps the boundaries between classes where the marks put them.
_CHANGED_SHARE = 0.7
# Colour alone tells two classes apart when their gap is this many times the sum of their spreads.
_CLEAR_GAP = 2.5
# The standard deviation of drift is then kept to this share of the gap.
_SHARE_OF_GAP = 0.25


class ClassColours(NamedTuple):
    """Where the classes lie in the space of the channels."""

    #: (classes, channels).
    means: Floats
    #: (classes, classes): the pairs that colour alone tells apart.
    clear: NDArray[np.bool_]

    @classmethod
    def of(cls, colours: Floats, examples: Examples) -> Self:
        """From the (examples, channels) mean pixel values around the examples."""
        means = examples.means(colours)
        spreads = np.sqrt(examples.means(np.square(colours - examples.targets @ means)).sum(1))
        gaps = np.linalg.norm(means[:, np.newaxis] - means, axis=2)
        return cls(means, gaps > _CLEAR_GAP * np.add.outer(spreads, spreads) + 1e-4)

    @property
    def all_clear(self) -> bool:
        return bool(self.clear.sum() == self.clear.size - len(self.clear))


class Changes(NamedTuple):
    """One change of light and focus for each of some examples."""

    black: Floats
    #: (examples, channels).
    gain: Floats
    #: (examples, 1).
    gamma: Floats
    #: (examples, 1), standard normal. Above 0 is less sharp.
    defocus: Floats

    def applied(self, values: Floats) -> Floats:
        """To (examples, channels) pixel values."""
        white = 1 - self.black
        light = np.maximum(values - self.black, 0) / white
        return values + white * light * (
            self.gain * np.maximum(light, _TOE) ** (self.gamma - 1) - 1
        )


@dataclass(frozen=True)
class Drift:
    """How far the images that a model will meet may differ from those that it learns from."""

    #: Per channel, the pixel value of no light, which no gain changes.
    black: Floats
    #: From 0 to 1. Below 1, so that classes that differ only in brightness or hue stay apart.
    strength: float
    #: As in `TrainingSet`. A channel's copies change with it.
    copies: int

    @classmethod
    def of(cls, data: TrainingSet, colours: ClassColours) -> Self:
        # Values far from zero, such as a camera's baseline, are an offset and not light.
        black = np.clip(-data.offset / data.spread, -1, 0).astype(np.float32)
        first, second = (colours.means[each] for each in np.nonzero(colours.clear))
        gaps = np.linalg.norm(first - second, axis=1)
        # Per channel, the light halfway between two classes, projected on the line between them.
        light = (first - second) / gaps[:, np.newaxis] * ((first + second) / 2 - black)
        reach = np.hypot(_GAIN * light.sum(1), _TINT * np.linalg.norm(light, axis=1)) + 1e-9
        return cls(black, float(np.min(_SHARE_OF_GAP * gaps / reach, initial=1)), data.copies)

    def draw(self, count: int, rng: np.random.Generator) -> Changes:
        normal = rng.standard_normal((count, 3 + len(self.black) // self.copies), np.float32)
        normal *= rng.random((count, 1)) < _CHANGED_SHARE
        gamma, gain, tint = np.split(normal[:, 1:] * self.strength, [1, 2], axis=1)
        gain, gamma = (
            np.exp(_GAIN * gain + _TINT * np.tile(tint, self.copies)),
            np.exp(_GAMMA * gamma),
        )
        return Changes(self.black, gain, gamma, normal[:, :1])
