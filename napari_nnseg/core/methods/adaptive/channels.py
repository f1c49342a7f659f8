"""A few mixtures of the channels that stand for them all."""

from collections.abc import Sequence

import numpy as np

from ...blocks import Floats
from .sampling import Examples

_MAX_COMPONENTS = 8
# No component is stretched as if its spread were under this share of the first's. Faint hues drift.
_LEAST_SPREAD = 0.2
#: Filters run on at most this many components. So many channels need no choosing among.
MAX_FILTERED = 3
# A component with this share of the first one's variance shows a structure of its own.
_OWN_STRUCTURE = 0.3


def relevance(pixels: Sequence[Floats], examples: Examples) -> Floats:
    """A weight per channel, for how far it parts the classes in mean, in spread or in grain.

    Otherwise dozens of channels of noise would crowd out one with signal. The weights are powers
    of two, so that one more mark seldom changes them, and cached features stay of use.
    """
    if len(pixels[0]) <= MAX_FILTERED:
        return np.ones(len(pixels[0]), np.float32)
    marked = examples.places.read(pixels)
    others = [examples.targets @ examples.means(marked)]
    others += [examples.places.moved(pixels, *by).read(pixels) for by in ((0, 1), (1, 0), (2, 2))]
    explained = np.array(
        [
            (examples.targets @ examples.means(values)).var(0) / (values.var(0) + 1e-8)
            for values in (marked, *(np.abs(marked - each) for each in others))
        ]
    )
    best = (explained / (explained.max(1, keepdims=True) + 0.01)).max(0)
    return np.exp2(np.round(np.log2(best + 1e-3)), dtype=np.float32)


def components(usual: Floats, weights: Floats) -> tuple[Floats, int]:
    """Principal components of weighted channels, each with a spread of about 1.

    Parameters
    ----------
    usual : ndarray of shape (places, channels)
    weights : ndarray of shape (channels,)

    Returns
    -------
    mixture : ndarray of shape (components, channels)
    n_strong : int
        How many of the first components each show a structure of their own.
    """
    weights = weights / (usual.std(0) + 0.02)
    # A colour too rare to be among the usual ones must still have a component.
    covariance = np.atleast_2d(np.cov((usual * weights).T)) + np.diag(1e-6 * weights**2)
    variances, vectors = np.linalg.eigh(covariance)
    vectors = vectors.T[::-1][:_MAX_COMPONENTS]
    n_strong = min(int((variances > _OWN_STRUCTURE * variances[-1]).sum()), MAX_FILTERED)
    vectors[:n_strong] = _nearest_to_channels(vectors[:n_strong])
    vectors = vectors * weights * np.where(vectors.sum(1, keepdims=True) < 0, -1, 1)
    spreads = (usual @ vectors.T).std(0) + 0.01 * np.abs(vectors).sum(1)
    mixture = vectors / np.hypot(spreads, _LEAST_SPREAD * spreads[0])[:, np.newaxis]
    # Laid out as it will be loaded, or a product could round differently once it is saved.
    return mixture.astype(np.float32, order="C"), n_strong


def _nearest_to_channels(vectors: Floats) -> Floats:
    """Another basis of their span. Components of like variance mix unrelated channels at random."""
    projection, basis = vectors.T @ vectors, []
    for _ in vectors:
        row = projection[projection.diagonal().argmax()]
        basis.append(row / np.linalg.norm(row))
        projection = projection - np.outer(basis[-1], basis[-1])
    return np.array(basis)
