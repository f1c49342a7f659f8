"""Which classes need the second stage, judged from how the first one sees the crops."""

import numpy as np
from numpy.typing import NDArray

from ...features.pyramid import blurred
from .pixel_stage import FirstPass
from .textures import COARSE

# A thin class loses more than the first share of its probability to a wide blur. A patchy texture
# among other broad ones may lose up to the second.
_THIN_LOSS, _PATCHY_LOSS = 0.185, 0.27
# A class's mean probability where it is found: under the first it is patchy, over the second crisp.
_PATCHY, _CRISP = 0.6, 0.86


def broad_classes(first_pass: FirstPass) -> NDArray[np.bool_]:
    """The classes that outlast a blur; none if the first stage already tells them apart."""
    found, loss = first_pass.found.targets, _loss_to_blur(first_pass)
    broad = loss < _THIN_LOSS
    if broad.sum() < 2:
        return np.zeros_like(broad)
    broad |= (loss < _PATCHY_LOSS) & (first_pass.found.means(found).diagonal() < _PATCHY)
    among = found[:, broad]
    unsure = np.square(among).sum(0) < _CRISP * (among.sum(1) @ among)
    return broad & unsure.any()


def _loss_to_blur(first_pass: FirstPass) -> NDArray[np.floating]:
    """Per class. Marks favour a class's thick parts, so all of it that is found counts double."""
    smooth = first_pass.grids
    for _ in range(4):
        smooth = [blurred(each) for each in smooth]
    marked, found = (
        where.means(sharp - where.places.read(smooth, COARSE)).diagonal()
        for where, sharp in (
            (first_pass.examples, first_pass.at_marks),
            (first_pass.found, first_pass.found.targets),
        )
    )
    return (marked + 2 * found) / 3
