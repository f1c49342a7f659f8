"""Kohonen's rule, w ← w + α(t)·h(neuron, winner, t)·(x − w), and its batch form."""

import math

import numpy as np

from ...blocks import Floats, Integers
from ...method import Progress
from ...scores import one_hot, winners

# The batch rule has settled when a pass lowers the error by less than this share.
_SETTLED = 5e-4
# BLAS multiplies so few patterns where they lie. More it first repacks, which takes far longer.
_PIECE = 512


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
    scores = np.empty((len(weights), len(lengths)), np.float32)
    pieces = [np.s_[:, at : at + _PIECE] for at in range(0, len(lengths), _PIECE)]
    for done, bell in enumerate(bells):
        progress(done / len(bells))
        for piece in pieces:
            np.matmul(weights, patterns[piece], out=scores[piece])
        scores -= 0.5 * np.vecdot(weights, weights)[:, None]
        won, distances = winners(scores), np.maximum(lengths - 2 * scores.max(0), 0)
        errors.append(float(distances.mean()) / len(patterns))
        # In between, an idle neuron is pulled along by its neighbours.
        if done == 0 or bell is bells[-1]:
            _share_with_idle(won, distances, patterns, len(weights))
        members = one_hot(won, len(weights))
        pull = bell @ members.sum(1, keepdims=True)
        sums = sum(members[piece] @ patterns[piece].T for piece in pieces)
        np.divide(bell @ sums, pull, out=weights, where=pull > 0)
        at_rest = done > 0 and bells[done - 1] is bells[-1]
        if at_rest and 0 <= errors[-2] - errors[-1] <= _SETTLED * errors[-1]:
            break
    return errors


def _share_with_idle(won: Integers, distances: Floats, patterns: Floats, count: int) -> None:
    """The tie-break, without which equal starts would give one neuron every pattern for good.

    A neuron that wins nothing takes half of the class with the most error, cut across its longest
    axis. Changes ``won`` (from 1) and the squared ``distances`` in place.
    """
    for idle in np.flatnonzero(np.bincount(won, minlength=count + 1)[1:] == 0) + 1:
        errors = np.bincount(won, distances)
        if errors.max() <= 0:
            break
        members = np.flatnonzero(won == errors.argmax())
        gaps = patterns.take(members, 1)
        gaps -= gaps.mean(1, keepdims=True)
        distances[members] = np.einsum("ij,ij->j", gaps, gaps)
        # Two steps of power iteration from the farthest pattern come close to that axis.
        along = gaps[:, distances[members].argmax()] @ gaps
        for _ in range(2):
            axis = gaps @ along
            along = axis / (np.linalg.norm(axis) + 1e-30) @ gaps
        side = along > 0
        if side.all() or not side.any():  # The patterns are all alike.
            distances[members] = 0
            continue
        won[members[side]] = idle
        for half in (side, ~side):
            shift = along[half].mean()
            distances[members[half]] -= shift * (2 * along[half] - shift)
