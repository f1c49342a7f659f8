"""Kohonen's rule, w ← w + α(t)·h(neuron, winner, t)·(x − w), and its batch form."""

import math

import numpy as np
from numpy.typing import NDArray

from .blocks import Floats, Integers
from .method import Progress
from .scores import one_hot, winners


def map_shape(count: int, layout: str) -> tuple[int, int]:
    """A grid is as square as ``count`` allows."""
    tallest = math.isqrt(count) if layout == "grid" else 1
    rows = max(rows for rows in range(1, tallest + 1) if count % rows == 0)
    return rows, count // rows


def neighbourhoods(shape: tuple[int, int], radius: float, passes: int) -> list[Floats]:
    """For each pass, h as (neurons, winners): a bell that is 0 beyond the radius.

    The radius shrinks to 0 halfway, which leaves the rest to settle each neuron on its own class.
    """
    places = np.indices(shape).reshape(2, -1, 1)
    squares = ((places - places.swapaxes(1, 2)) ** 2).sum(0).astype(np.float32)
    radii = [radius * max(1 - 2 * done / passes, 0) for done in range(passes)]
    bells = {r: np.exp(-2 * squares / max(r, 0.5) ** 2) * (squares <= r * r) for r in set(radii)}
    return [bells[r] for r in radii]


def learn_online(
    weights: Floats,
    patterns: Floats,
    bells: list[Floats],
    rate: float,
    rng: np.random.Generator,
    progress: Progress,
) -> list[float]:
    """One pattern at a time, at a rate that falls to 0. Returns each pass's mean squared error."""
    rows, errors, total = patterns.T.copy(), [], len(bells) * patterns.shape[1]
    for done, bell in enumerate(bells):
        error, pulls = 0.0, bell[..., None]
        for step, at in enumerate(rng.permutation(len(rows)).tolist(), start=done * len(rows)):
            if step % 1024 == 0:
                progress(step / total)
            gaps = rows[at] - weights
            distances = np.vecdot(gaps, gaps)
            winner = distances.argmin()
            error += float(distances[winner])
            gaps *= pulls[winner] * (rate * (1 - step / total))
            weights += gaps
        errors.append(error / patterns.size)
    return errors


def learn_batch(
    weights: Floats, patterns: Floats, bells: list[Floats], progress: Progress
) -> list[float]:
    """Each pass moves every neuron to where the rule would settle: the h-weighted mean pattern."""
    lengths, errors = np.einsum("ij,ij->j", patterns, patterns), []
    for done, bell in enumerate(bells):
        progress(done / len(bells))
        won, distances = _assigned(weights, patterns, lengths)
        errors.append(float(distances.mean()) / len(patterns))
        members = one_hot(won, len(weights))
        pull = bell @ members.sum(1, keepdims=True)
        before = weights.copy()
        np.divide(bell @ (members @ patterns.T), pull, out=weights, where=pull > 0)
        if np.array_equal(weights, before) and bell is bells[-1]:
            break
    return errors


def _assigned(weights: Floats, patterns: Floats, lengths: Floats) -> tuple[Integers, Floats]:
    """Each pattern's winner, from 1, and its squared distance.

    Equal starts would give one neuron every pattern for good. So a neuron that wins nothing takes
    half of the class with the most error: the side on which its farthest pattern lies.
    """
    scores = weights @ patterns
    scores -= 0.5 * np.vecdot(weights, weights)[:, None]
    won, distances = winners(scores), np.maximum(lengths - 2 * scores.max(0), 0)
    counts = np.bincount(won, minlength=len(weights) + 1)
    for idle in np.flatnonzero(counts[1:] == 0) + 1:
        members = np.flatnonzero(won == np.bincount(won, distances).argmax())
        if not len(members):
            break
        gaps = patterns[:, members]
        gaps -= gaps.mean(1, keepdims=True)
        distances[members] = np.einsum("ij,ij->j", gaps, gaps)
        side: NDArray[np.bool_] = gaps[:, distances[members].argmax()] @ gaps > 0
        if not side.all():
            won[members[side]] = idle
    return won, distances
