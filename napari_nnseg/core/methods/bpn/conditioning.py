"""A change of basis under which windows are quick to learn from.

Neighbouring pixels and channels are so alike that one direction, brightness, has nearly all the
variance, and gradient descent crawls along the rest. Cosines across the window and the principal
axes of the channels separate those directions without a covariance of the whole pattern.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ...blocks import Floats
from ...nn.network import Network

# Evening out the variances fully would raise noise to the level of the signal.
_POWER = 0.8
# With fewer patterns per input than this, faint directions are raised less: they would be
# learned by heart.
_PATTERNS_PER_INPUT = 20
# The length of a typical conditioned pattern, which sets how hard it drives a unit.
_TOTAL_DEVIATION = 10.0


@dataclass(frozen=True)
class Conditioning:
    """Centring, a cosine transform across the window, principal components, and a gain."""

    centre: Floats
    cosines: Floats
    colours: Floats
    gains: Floats

    @classmethod
    def of(cls, patterns: Floats, window: int) -> tuple[Self, Floats]:
        """The conditioning, and the patterns under it."""
        size, count = patterns.shape
        centre = patterns.mean(1, keepdims=True)
        centred = patterns - centre
        middle = centred.reshape(window, -1, window, count)[window // 2, :, window // 2]
        colours = np.linalg.eigh(middle @ middle.T)[1].T
        cosines = np.cos(np.pi / window * np.outer(range(window), np.arange(window) + 0.5))
        cosines = (cosines / np.linalg.norm(cosines, axis=1, keepdims=True)).astype(np.float32)
        inputs = _turned(centred, cosines, colours)
        deviations = np.sqrt(np.vecdot(inputs, inputs) / count)[:, None]
        deviations += 1e-3 * deviations.max() + 1e-6
        gains = deviations ** -(_POWER * min(count / (_PATTERNS_PER_INPUT * size), 1))
        gains *= _TOTAL_DEVIATION / np.linalg.norm(gains * deviations)
        inputs *= gains
        return cls(centre, cosines, colours, gains), inputs

    def folded_into(self, network: Network) -> Network:
        """The network that does on plain patterns what ``network`` does on conditioned ones."""
        scaled = network.weights[0].reshape(-1, len(self.gains)).T * self.gains
        first = _turned(scaled, self.cosines.T, self.colours.T).T
        first = np.ascontiguousarray(first).reshape(network.weights[0].shape)
        return network.on_raw_inputs(first, self.centre)


def _turned(patterns: Floats, cosines: Floats, colours: Floats) -> Floats:
    window = len(cosines)
    turned = cosines @ patterns.reshape(window, -1)
    turned = colours @ turned.reshape(window, len(colours), -1)
    return (cosines @ turned.reshape(-1, window, patterns.shape[1])).reshape(patterns.shape)
