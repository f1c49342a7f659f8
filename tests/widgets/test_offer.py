"""A study that is poor on images left out offers `pretrained`."""

import numpy as np

from tests.scenes import needs_weights
from tests.study.sections import poor_study
from tests.widgets import driving as user


@needs_weights
def test_trying_it_shows_both_scores_and_can_be_taken_back(viewer, tmp_path):
    dock = user.dock_named(viewer, "Study")
    dock.open(poor_study(tmp_path).path)
    user.until(lambda: dock.offer.button.text == "Try pretrained")
    assert not dock.offer.native.isHidden()
    dock.offer.button.native.click()
    user.until(lambda: dock.offer.button.text == "Back to cpn")
    assert "on images left out" in dock.status.text and "adaptive alone" in dock.status.text
    (layer,) = (each.layer for each in dock.workspace.current.overlays.values())
    assert np.array_equal(layer.data, dock.study.labels(dock.review.name))
    dock.offer.button.native.click()
    assert user.settle(dock).study.setup.method == "cpn"
