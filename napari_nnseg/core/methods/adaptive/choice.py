"""Which classes need the second stage, judged from how the first one sees the crops."""

from collections.abc import Sequence

import numpy as np

from ...blocks import Floats
from ...features.pyramid import blurred
from .log_odds import to_probabilities
from .sampling import thinned
from .textures import COARSE

# A thin class loses this share of its lead over chance to a blur of about 12 pixels. A loss of
# probability under the first bound is only noise, and one over the second is always thin.
_THIN_SHARE, _LOSS_BOUNDS = 0.65, (0.09, 0.185)
# Classes whose mean probability where they are found is above this need no second stage.
_CRISP = 0.86
# Broad classes that together lose more than this are pockets within a thin one, with no room
# for a texture.
_POCKET_LOSS = 0.125


def broad_classes(odds: Sequence[Floats], level: int) -> tuple[int, ...]:
    """The classes that outlast a blur; none if the first stage already tells them apart.

    The thinnest class is set aside, and the rest are judged among themselves, until none is thin.

    Parameters
    ----------
    odds : list of ndarray of shape (classes - 1, rows, columns)
        For each crop, the first stage's log odds on ``level``, before any smoothing.
    """
    grids = [to_probabilities(thinned(each, 1 << (COARSE - level))) for each in odds]
    sharp = np.hstack([each.reshape(len(each), -1) for each in grids])
    for _ in range(4):
        grids = [blurred(each) for each in grids]
    smooth = np.hstack([each.reshape(len(each), -1) for each in grids])
    classes = list(range(len(sharp)))
    while len(classes) > 1:
        own, blurry = sharp[classes], smooth[classes]
        areas, together = own.sum(1), own.sum(0)
        before, after = (np.vecdot(own, each / each.sum(0)) / areas for each in (own, blurry))
        excess = before - after - (_THIN_SHARE * (before - areas / areas.sum())).clip(*_LOSS_BOUNDS)
        if excess.max() < 0:
            roomy = together @ (together - blurry.sum(0)) < _POCKET_LOSS * areas.sum()
            return tuple(classes) if roomy and before.min() < _CRISP else ()
        del classes[excess.argmax()]
    return ()
