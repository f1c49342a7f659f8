"""Which image to mark next: the one that looks most like those that no marked image looks like.

This is a greedy step of k-medoids. The most doubtful image is often like no other, and marking
it teaches little about the rest.
"""

from collections import Counter
from contextlib import suppress

import numpy as np

from ..core.blocks import Array
from ..core.method import Progress
from .results import Results
from .thumbnails import overview

_QUANTILES = 0.1, 0.5, 0.9
# In pixels of the overview: the sides of the squares over which local contrast is taken.
_SCALES = 3, 9, 27
# Of a larger study, this many images stand for it, since each is held against every other.
_MOST_IMAGES = 2000


def appearance(values: Array) -> list[float]:
    """Each channel's quantiles, and the local contrast at three scales.

    Parameters
    ----------
    values : (channels, rows, columns) array
    """
    from scipy.ndimage import uniform_filter

    values = np.nan_to_num(values[:, ::2, ::2].astype(float), posinf=0, neginf=0)
    grey = values.mean(axis=0)
    contrast = [np.abs(grey - uniform_filter(grey, side)).mean() for side in _SCALES]
    return np.append(np.quantile(values, _QUANTILES, axis=(1, 2)), contrast).tolist()


def next_to_mark(results: Results, progress: Progress | None = None) -> str | None:
    """See `Study.suggest`."""
    from scipy.spatial.distance import cdist

    study = results.study
    marked, names = set(study.marked()), study.images
    names = [
        n for at, n in enumerate(names) if n in marked or not at % -(-len(names) // _MOST_IMAGES)
    ]
    looks: dict[str, list[float]] = {}
    for at, name in enumerate(names):
        with suppress(ValueError, OSError):  # An image that cannot be read cannot be marked.
            study.check(name)
            cached = results.cached(name, "appearance.json", study.entry(name).key)
            looks[name] = cached.value(lambda: appearance(overview(study.image(name))))  # noqa: B023
        if progress:
            progress(at / len(names))
    # Images with other channels than the marked ones, or than most, cannot be learned with them.
    lengths = Counter(len(looks[name]) for name in looks.keys() & marked or looks)
    names = [name for name in looks if len(looks[name]) == lengths.most_common(1)[0][0]]
    taken = marked | set(study.approved())
    if not (free := [at for at, name in enumerate(names) if name not in taken]):
        return None
    points = np.array([looks[name] for name in names])
    points /= np.where(points.std(axis=0) > 0, points.std(axis=0), 1)
    distances = cdist(points, points)
    nearest = distances[:, [name in marked for name in names]].min(axis=1, initial=np.inf)
    remaining = np.minimum(distances[:, free], nearest[:, np.newaxis]).sum(axis=0)
    return names[free[int(remaining.argmin())]]
