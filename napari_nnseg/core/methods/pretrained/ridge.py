"""Weighted ridge regression and its cross-validation, from second moments alone."""

import numpy as np
from numpy.typing import NDArray

from ...blocks import Floats, Integers
from ...folds import FOLDS

# As a multiple of the features' mean variance.
_PENALTY = 8.0
#: The fold of examples that are never left out.
NEVER = FOLDS


class Ridge:
    """Sums up examples as they come, so that memory does not grow with them."""

    def __init__(self, n_features: int, n_targets: int) -> None:
        self._features, self._targets = slice(1, 1 + n_features), slice(1 + n_features, None)
        #: For each fold, of a constant 1, the features and the targets.
        self._moments = np.zeros((FOLDS + 1, *[1 + n_features + n_targets] * 2))

    def add(self, features: Floats, targets: Floats, weights: Floats, folds: Integers) -> None:
        """Each has a row for each example."""
        rows = np.hstack([np.ones_like(targets[:, :1]), features, targets], dtype=np.float32)
        rows *= np.sqrt(weights)[:, np.newaxis]
        for fold in np.unique(folds):
            chosen = rows[folds == fold]
            self._moments[fold] += chosen.T @ chosen

    def slopes(self) -> NDArray[np.float64]:
        """(features, targets), from all the examples."""
        return self._solved(self._moments.sum(0))[1:]

    def held_out_correlations(self) -> NDArray[np.float64]:
        """For each target, between it and what the other folds predict; 0 if they cannot."""
        everything, n_targets = self._moments.sum(0), len(self._moments[0, self._targets])
        # Of a constant 1, the predictions and the targets.
        pooled = np.zeros([1 + 2 * n_targets] * 2)
        for moments in self._moments[:FOLDS]:
            if 0 < moments[0, 0] < everything[0, 0]:
                outputs = np.zeros((len(moments), len(pooled)))
                outputs[:-n_targets, 1:-n_targets] = self._solved(everything - moments)
                outputs[0, 0], outputs[-n_targets:, -n_targets:] = 1, np.eye(n_targets)
                pooled += outputs.T @ moments @ outputs
        if not pooled[0, 0]:
            return np.zeros(n_targets)
        covariance = _covariance(pooled)
        predicted, true = covariance.diagonal().clip(1e-6).reshape(2, -1)
        return covariance.diagonal(n_targets) / np.sqrt(predicted * true)

    def _solved(self, moments: NDArray[np.float64]) -> NDArray[np.float64]:
        """(1 + features, targets), the intercepts first."""
        count, means = self._features.stop - 1, moments[0] / moments[0, 0]
        among, across = np.hsplit(_covariance(moments)[:count], [count])
        penalty = max(_PENALTY * among.trace() / count, 1e-3)
        slopes = np.linalg.solve(among + penalty * np.eye(count), across)
        return np.vstack([means[self._targets] - means[self._features] @ slopes, slopes])


def _covariance(moments: NDArray[np.float64]) -> NDArray[np.float64]:
    """Of all but the first variable, which is a constant 1."""
    means = moments[0, 1:] / moments[0, 0]
    return moments[1:, 1:] / moments[0, 0] - np.outer(means, means)
