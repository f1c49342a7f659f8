"""Each class's log odds against the first. That leaves two classes just one plane to work on."""

import numpy as np

from ...blocks import Floats, Integers, Window
from ...features.pyramid import Level
from ...nn.network import Network
from ...scores import softmax, winners

# So many cells, and a network's activity on them, stay in the processor's cache.
_CHUNK = 16_384
# Labels come from strips of this many scores, so that many classes need no more memory.
_STRIP_SCORES = 1_048_576


def log_odds(network: Network, features: Floats) -> Floats:
    """(classes - 1, ...) from (features, ...)."""
    flat = features.reshape(len(features), -1)
    parts = [network.scores(flat[:, at : at + _CHUNK])[0] for at in range(0, flat.shape[1], _CHUNK)]
    return np.hstack(parts).reshape(-1, *features.shape[1:])


def with_first(odds: Floats) -> Floats:
    """A score for every class, the first's being 0."""
    return np.concatenate([np.zeros_like(odds[:1]), odds])


def among(odds: Floats, classes: tuple[int, ...]) -> Floats:
    """The log odds of some of the classes, in rising order, against the first of those."""
    others = odds[[number - 1 for number in classes[1:]]]
    return others - odds[classes[0] - 1] if classes[0] else others


def bounded(odds: Floats, limit: float) -> Floats:
    """No class is further than ``limit`` behind the likeliest.

    Between two classes, interpolation would otherwise favour a third that both put second.
    """
    if len(odds) == 1:
        return odds.clip(-limit, limit)
    best = np.maximum(odds.max(0), 0)
    return np.maximum(odds - best, -limit) + np.minimum(best, limit)


def to_probabilities(odds: Floats) -> Floats:
    """A plane per class."""
    scores = with_first(odds)
    scores -= scores.max(0)
    # Subnormal numbers are very slow, so no chance is quite zero.
    return softmax(np.maximum(scores, np.full(scores.shape[-1], -40, np.float32), out=scores))


def from_probabilities(shares: Floats) -> Floats:
    """The inverse of `to_probabilities`. The shares need not sum to 1."""
    scores = np.log(shares)
    return scores[1:] - scores[0]


def likeliest(odds: Floats) -> Integers:
    """The number, from 1, of the class with the best odds."""
    if len(odds) == 1:
        return (odds[0] > 0).view(np.uint8) + np.uint8(1)
    return winners(with_first(odds))


def labels_at(odds: Level, window: Window) -> Integers:
    """`likeliest` for a window of pixels."""
    rows, columns = window
    height = max(_STRIP_SCORES // (len(odds.planes) * (columns.stop - columns.start)), 16)
    tops = range(rows.start, rows.stop, height)
    strips = (slice(top, min(top + height, rows.stop)) for top in tops)
    return np.vstack([likeliest(odds.at((strip, columns))) for strip in strips])
