"""What the network should answer: the Kirsch edges of a clean picture, less the false ones.

Patches are (channels, patches, rows, columns).
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from ...blocks import Floats
from ...features import filters
from .features import SPECKS

#: `cleaned` and then `kirsch_edges` spoil a border of this many pixels.
RADIUS = 4
# Otsu's cut finds soft edges, but a few strong ones push it above edges that anyone would see.
_CONTRASTS = (0.04, 0.14)
# In a busy picture, contrast rises as far as this to leave three quarters of it free of edges.
_CROWDED_CONTRAST = 0.3
# In pixels. A smaller piece is taken for noise.
_LEAST_EDGE = 6
# Noise above each of these levels calls for one more blur.
_NOISY = (0.03, 0.1)
# About the share of a step's strength that outlasts one blur.
_KEPT_BY_BLUR = 0.8


def _filtered(patches: Floats, operator: Callable[[Floats, int], Floats]) -> Floats:
    width = patches.shape[-1]
    return operator(np.pad(patches.ravel(), width + 1, "edge"), width).reshape(patches.shape)


def despeckled(patches: Floats) -> Floats:
    """With specks replaced by their 3×3 median."""
    return filters.despeckled(patches, _filtered(patches, filters.median), *SPECKS)


def noise_level(patches: Floats) -> Floats:
    """Per channel, the standard deviation of Gaussian noise. Edges and specks hardly sway it."""
    # Second differences along both axes leave nothing of a ramp or an upright edge.
    residue = np.abs(np.diff(np.diff(patches, 2, axis=-1), 2, axis=-2)[..., ::2, ::2])
    return np.median(residue.reshape(len(patches), -1), axis=1) / np.float32(6 * 0.6745)


def cleaned(patches: Floats, noise: Floats) -> Floats:
    """Blurred in the channels whose noise would pass for edges."""
    result = patches.copy()
    for level in _NOISY:
        if (noisy := noise > level).any():
            result[noisy] = _filtered(result[noisy], filters.binomial_blur)
    return result


def _above(noise: Floats) -> Floats:
    """A contrast that cleaned noise seldom reaches, however many channels have a try."""
    return noise * np.float32(1.5 + 0.25 * np.log(len(noise)))


def softened(contrast: Floats, noise: Floats) -> Floats:
    """What `cleaned` leaves of a step of ``contrast``, as far as that is clear of the noise."""
    left = contrast * _KEPT_BY_BLUR ** np.searchsorted(_NOISY, noise).astype(np.float32)
    return np.minimum(np.maximum(left, _above(noise)), contrast)


def kirsch_strength(patches: Floats) -> Floats:
    """Kirsch's largest compass response at each pixel."""
    return _filtered(patches, filters.kirsch)


def otsu(values: Floats) -> float:
    """The cut with the most variance between its two sides."""
    counts, bounds = np.histogram(values, 256, (0, float(values.max()) + 1e-6))
    below, sums = np.cumsum(counts), np.cumsum(counts * bounds[1:].astype(float))
    between = (sums[-1] * below / below[-1] - sums) ** 2 / (below * (below[-1] - below) + 1)
    best = np.flatnonzero(between >= between.max() * (1 - 1e-9))
    return float(bounds[1 + best[len(best) // 2]])


def natural_contrast(strengths: Floats, noise: Floats) -> Floats:
    """Per channel of (channels, pixels), the step that parts edges from the rest."""
    cuts = np.array([otsu(each) for each in strengths], np.float32)
    crowded = np.minimum(np.quantile(strengths, 0.75, axis=1), _CROWDED_CONTRAST)
    return np.max([np.clip(cuts, *_CONTRASTS), crowded, _above(noise)], axis=0).astype(np.float32)


def kirsch_edges(patches: Floats, contrast: Floats) -> NDArray[np.bool_]:
    """(patches, rows, columns). An edge of only a few pixels is taken for noise."""
    from scipy import ndimage

    edges = (kirsch_strength(patches) / contrast[:, None, None, None]).max(axis=0) > 1
    edges[:, [0, -1]] = edges[:, :, [0, -1]] = False
    within_patch = np.zeros((3, 3, 3), bool)
    within_patch[1] = True
    pieces = ndimage.label(edges, within_patch)[0]
    return edges & (np.bincount(pieces.ravel()) >= _LEAST_EDGE)[pieces]
