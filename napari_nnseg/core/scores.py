"""From one score per class to labels and probabilities. The class axis comes first."""

import numpy as np

from .blocks import Floats, Integers


def winners(scores: Floats) -> Integers:
    """The number, from 1, of the highest score; the first wins a tie.

    ``argmax`` along a short first axis is many times slower than these whole-plane steps.

    Parameters
    ----------
    scores : ndarray of shape (classes, ...)

    Returns
    -------
    ndarray of shape (...)
        Of the smallest unsigned type.
    """
    labels = np.ones(scores.shape[1:], np.min_scalar_type(len(scores)))
    best = scores[0]
    for number, plane in enumerate(scores[1:], start=2):
        np.maximum(labels, (plane > best) * labels.dtype.type(number), out=labels)
        if number < len(scores):
            best = np.maximum(best, plane)
    return labels


def softmax(scores: Floats, axis: int = 0) -> Floats:
    """Probabilities from log odds.

    Parameters
    ----------
    scores : ndarray
    axis : int
        The class axis.

    Returns
    -------
    ndarray
        Shaped like ``scores``, and summing to 1 along ``axis``.
    """
    shares = scores - scores.max(axis, keepdims=True)
    np.exp(shares, out=shares)
    shares /= shares.sum(axis, keepdims=True)
    return shares


def one_hot(labels: Integers, n_classes: int) -> Floats:
    """A plane per class, from labels that count from 1.

    Returns
    -------
    ndarray of shape (n_classes, *labels.shape)
        float32.
    """
    return np.equal.outer(np.arange(1, n_classes + 1), labels).astype(np.float32)


def classified(scores: Floats) -> tuple[Integers, Floats]:
    """Labels and probabilities, from scores that are log odds.

    Returns
    -------
    labels : ndarray of shape (...)
    probabilities : ndarray of shape (classes, ...)
    """
    return winners(scores), softmax(scores)
