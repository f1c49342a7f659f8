"""Decision rules: from (tiles, features) to (classes, tiles) scores, of which the highest wins."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ...blocks import Floats, Integers
from .selection import class_means, overall_spread

# Scores serve as logits. With this factor a typical tile of one of two classes gets about 0.95.
_SHARPNESS = 4.0
# The ridge, beside inner products of tiles that are about 1.
_SHRINKAGE = 0.3


@dataclass(frozen=True)
class NearestMean:
    """The published rule: the least Σ weight · |feature − class mean| / overall spread.

    Attributes
    ----------
    means : ndarray of shape (classes, features)
    factors : ndarray
        Each feature's weight over its spread.
    """

    means: Floats
    factors: Floats

    @classmethod
    def fit(cls, values: Floats, labels: Integers, weights: Floats) -> Self:
        """From (tiles, features), each tile's class from 0, and each feature's weight."""
        shares = _SHARPNESS * weights / (weights.sum() or 1)
        return cls(class_means(values, labels), np.divide(shares, overall_spread(values)))

    def scores(self, values: Floats) -> Floats:
        """(classes, tiles) from (tiles, features)."""
        return -np.array([np.abs(values - mean) @ self.factors for mean in self.means])


@dataclass(frozen=True)
class Standardiser:
    """Evens out features with long tails, so that no one odd tile or line decides.

    Attributes
    ----------
    knee : ndarray
        Features are linear below this size, and logarithmic above.
    gain : ndarray
        One over the spread.
    """

    knee: Floats
    mean: Floats
    gain: Floats
    limit: float

    @classmethod
    def fit(cls, values: Floats) -> Self:
        """From (tiles, features)."""
        knee = 0.3 * np.abs(values).mean(axis=0) + np.float32(1e-3)
        bent = values / knee
        np.arcsinh(bent, out=bent)
        return cls(knee, bent.mean(axis=0), np.reciprocal(overall_spread(bent)), 4.0)

    def __call__(self, values: Floats) -> Floats:
        result = values / self.knee
        np.arcsinh(result, out=result)
        result -= self.mean
        result *= self.gain
        return np.clip(result, -self.limit, self.limit, out=result)


@dataclass(frozen=True)
class Discriminant:
    """Ridge regression onto the classes. Unlike a distance, it counts near-copies only once.

    Attributes
    ----------
    coefficients : ndarray of shape (classes, features)
    biases : ndarray of shape (classes, 1)
    """

    standardiser: Standardiser
    coefficients: Floats
    biases: Floats

    @classmethod
    def fit(cls, values: Floats, labels: Integers) -> Self:
        """From (tiles, features), and each tile's class from 0."""
        from scipy import linalg

        standardiser, counts = Standardiser.fit(values), np.bincount(labels)
        # Each class counts the same, however many tiles it has.
        shares = (1 / (len(counts) * counts[labels])).astype(np.float32)
        centred = standardiser(values)
        centre = shares @ centred
        centred -= centre
        targets = np.eye(len(counts), dtype=np.float32)[labels] - 1 / len(counts)
        # Features outnumber tiles, so the system is solved for a factor per tile.
        products = centred @ centred.T
        products[np.diag_indices(len(labels))] += (
            _SHRINKAGE * values.shape[1] / (len(labels) * shares)
        )
        factors = linalg.cho_solve(linalg.cho_factor(products.T, overwrite_a=True), targets)
        coefficients = _SHARPNESS * factors.T @ centred
        return cls(standardiser, coefficients, -coefficients @ centre[:, None])

    def scores(self, values: Floats) -> Floats:
        """(classes, tiles) from (tiles, features)."""
        return self.coefficients @ self.standardiser(values).T + self.biases


def discriminant_weights(values: Floats, labels: Integers) -> Floats:
    """How much a discriminant leans on each."""
    return np.linalg.norm(Discriminant.fit(values, labels).coefficients, axis=0)
