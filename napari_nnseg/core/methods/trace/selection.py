"""The paper's two ways to weigh features, and the choice of those to keep.

Throughout, ``values`` is (tiles, features) and ``labels`` counts classes from 0.
"""

import numpy as np

from ...blocks import Floats, Integers

# Of the overall spread. Keeps the weight finite for a feature that is constant in every class.
_LEAST_SPREAD = 1e-3


def class_means(values: Floats, labels: Integers) -> Floats:
    """(classes, features)."""
    return np.array([values[labels == label].mean(axis=0) for label in range(labels.max() + 1)])


def overall_spread(values: Floats) -> Floats:
    """The standard deviation; infinite where it is only rounding, so the feature counts for 0."""
    spread = values.std(axis=0)
    return np.where(spread > 1e-4 * (1 + np.abs(values.mean(axis=0))), spread, np.inf)


def pair_spread(values: Floats, labels: Integers) -> Floats:
    """q: the RMS difference between two tiles of one class, over the overall spread.

    It is about √2 for a feature that says nothing of the class.
    """
    counts = np.bincount(labels).tolist()
    # The squared differences of all pairs add up to n² times the variance.
    squares = sum(n * n * values[labels == label].var(axis=0) for label, n in enumerate(counts))
    pairs = max(sum(n * (n - 1) // 2 for n in counts), 1)
    spread = overall_spread(values)
    return np.where(spread < np.inf, np.sqrt(squares / pairs) / spread, np.inf)


def statistical_weights(values: Floats, labels: Integers) -> Floats:
    """max(Q − q, 0), with Q = √2."""
    return np.maximum(2**0.5 - pair_spread(values, labels), 0)


def clustering_weights(values: Floats, labels: Integers) -> Floats:
    """1/σ², adding up to 1, where σ is the within-class spread of the standardised feature."""
    weights = np.maximum(pair_spread(values, labels), _LEAST_SPREAD) ** -2
    return weights / (weights.sum() or 1)


def clustering_product_weights(values: Floats, labels: Integers) -> Floats:
    """1/σ, with a product of 1 over the features that vary."""
    weights = np.reciprocal(np.maximum(pair_spread(values, labels), _LEAST_SPREAD))
    return weights / np.exp(np.log(weights[weights > 0]).mean()) if weights.any() else weights


def rescaled(weights: Floats) -> Floats:
    """From 0 for the worst feature that has any weight, to 1 for the best."""
    if not weights.any():
        return weights
    low, high = weights[weights > 0].min(), weights.max()
    return np.maximum(weights - low, 0) / (high - low) if high > low else weights / high


def best(weights: Floats, count: int | None) -> Integers:
    """Best first: ``count`` of them, or those of weight 0.5 or more."""
    count = count or max(int(np.count_nonzero(weights >= 0.5)), 1)
    return np.argsort(-weights, kind="stable")[:count]
