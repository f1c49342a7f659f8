"""A few mixtures of the channels that stand for them all."""

import numpy as np

from ...blocks import Floats
from .sampling import Examples

_MAX_COMPONENTS = 8


def components(usual: Floats, marked: Floats, examples: Examples) -> Floats:
    """(components, channels), each with a spread of about 1; filters are applied to the first.

    They are principal components, after each channel is weighed by how far it parts the classes
    in mean or in spread. Otherwise dozens of channels of noise would crowd out one with signal.
    """
    apart = np.abs(marked - examples.targets @ examples.means(marked))
    telling = sum(
        (examples.targets @ examples.means(values)).var(0) / (values.var(0) + 1e-8)
        for values in (marked, apart)
    )
    usual = np.vstack([usual, marked[::8]])  # So that a rare class's colour is there.
    weights = np.sqrt(telling + 1e-3) / (usual.std(0) + 0.02)
    variances, vectors = np.linalg.eigh(np.atleast_2d(np.cov((usual * weights).T)))
    count = np.clip(np.count_nonzero(variances > 1e-5 * variances[-1]), 1, _MAX_COMPONENTS)
    vectors = vectors.T[::-1][:count] * weights
    vectors *= np.where(vectors.sum(1, keepdims=True) < 0, -1, 1)
    spreads = (usual @ vectors.T).std(0) + 1e-3 * np.abs(vectors).sum(1)
    return (vectors / np.hypot(spreads, 0.03 * spreads[0])[:, np.newaxis]).astype(np.float32)
