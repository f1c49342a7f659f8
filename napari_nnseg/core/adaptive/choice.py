"""Which classes need the second stage, judged from how the first one sees the crops."""

import numpy as np
from numpy.typing import NDArray

from .grids import blurred
from .outlines import Trial
from .textures import COARSE

# A thin class loses more than this of its probability, on its own marks, to a wide blur.
_THIN_LOSS = 0.23
# Where a class is found, its probability averages more than this if local features suffice.
_CRISP = 0.86


def broad_classes(trial: Trial) -> NDArray[np.bool_]:
    """The classes that outlast a blur; none if the first stage already tells them apart."""
    smooth = trial.grids
    for _ in range(4):
        smooth = [blurred(each) for each in smooth]
    lost = trial.marked - trial.examples.places.read(smooth, COARSE)
    broad = trial.examples.means(lost).diagonal() < _THIN_LOSS
    found = trial.around[:, broad]
    unsure = np.square(found).sum(0) < _CRISP * (found.sum(1) @ found)
    return broad & unsure.any()
