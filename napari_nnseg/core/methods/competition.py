"""A competitive layer: one neuron per prototype pattern, and the most alike wins."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ..blocks import Block, Floats, Integers
from ..features.patterns import check_window, strips
from ..scores import winners

# A typical pattern's lead over the runner-up, in log odds: about 98%.
_TYPICAL_LEAD = 4.0


@dataclass(frozen=True)
class Competition:
    """Both distances rank neurons by a linear score, scaled here to serve as log odds.

    Attributes
    ----------
    weights : ndarray of shape (neurons, values)
    biases : ndarray of shape (neurons, 1)
    """

    window: int
    weights: Floats
    biases: Floats

    def __post_init__(self) -> None:
        check_window(self.window, self.weights.shape[-1])

    @classmethod
    def euclidean(cls, window: int, prototypes: NDArray[np.floating], patterns: Floats) -> Self:
        """|x − p|² is least where p·x − |p|²/2 is greatest."""
        prototypes = prototypes.astype(np.float64)
        return cls.linear(window, prototypes, -0.5 * (prototypes**2).sum(1), patterns)

    @classmethod
    def linear(
        cls,
        window: int,
        weights: NDArray[np.float64],
        biases: NDArray[np.float64],
        patterns: Floats,
    ) -> Self:
        """A layer of given scores, scaled so that ``patterns`` win by a typical lead.

        Parameters
        ----------
        window : int
        weights : ndarray of shape (neurons, values)
        biases : ndarray of shape (neurons,)
        patterns : ndarray of shape (values, patterns)

        Returns
        -------
        Competition
        """
        # What all neurons share decides nothing, and would use up float32's digits.
        weights, biases = weights - weights.mean(0), (biases - biases.mean())[:, None]
        scores = np.sort(weights @ patterns[:, :: patterns.shape[1] // 512 + 1] + biases, axis=0)
        lead = np.mean(scores[-1] - scores[-2:][0])
        gain = _TYPICAL_LEAD / lead if lead > 1e-24 else 1.0
        return cls(window, (gain * weights).astype(np.float32), (gain * biases).astype(np.float32))

    def winners_of(self, patterns: Floats) -> Integers:
        """(patterns,) winning neurons, from 1, of (values, patterns)."""
        return winners(self.weights @ patterns + self.biases)

    def scores(self, block: Block) -> Floats:
        """(neurons, rows, columns)."""
        scores = np.empty((len(self.weights), *block.shape), np.float32)
        for rows, patterns in strips(block.padded(self.window // 2), self.window, len(scores)):
            self._score(patterns, scores[:, rows])
        return scores

    def winners(self, block: Block) -> Integers:
        """The winning neurons, from 1. Only a strip's scores are ever held."""
        count = len(self.weights)
        labels = np.empty(block.shape, np.min_scalar_type(count))
        for rows, patterns in strips(block.padded(self.window // 2), self.window, count):
            scores = np.empty((count, *labels[rows].shape), np.float32)
            labels[rows] = winners(self._score(patterns, scores))
        return labels

    def _score(self, patterns: Floats, out: Floats) -> Floats:
        np.matmul(self.weights, patterns, out=out.swapaxes(0, 1))
        out += self.biases[..., None]
        return out


def class_means(patterns: NDArray[np.floating], classes: Integers) -> NDArray[np.float64]:
    """(classes, values)."""
    return np.array(
        [
            patterns.compress(classes == index, axis=1).mean(1, dtype=np.float64)
            for index in range(classes.max() + 1)
        ]
    )
