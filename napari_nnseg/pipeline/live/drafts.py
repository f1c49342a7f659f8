"""What is shown while pretrained features are computed: the result of the model without them."""

import copy
from collections.abc import Sequence
from dataclasses import replace

from ...core.blocks import Array, Backbone
from ...core.method import NotKept
from ...data.windows import Tile
from ..backbone.encoding import CachedBackbone
from ..prediction.prediction import Prediction

IMPATIENT = CachedBackbone(waits=False)


def using(prediction: Prediction, backbone: Backbone) -> Prediction:
    """A copy, since exports on other threads use the prediction too, and must not be cancelled."""
    other = copy.copy(prediction)
    other.backbone = backbone
    return other


def at_once(prediction: Prediction, outputs: Sequence[str], tile: Tile) -> tuple[list[Array], bool]:
    """A tile's outputs, and whether they are only a draft, as its features were not kept."""
    quick = using(prediction, IMPATIENT)
    try:
        return quick.compute_together(tile, outputs), False
    except NotKept:
        quick.model = replace(quick.model, fitted=quick.model.fitted.without_weights())
        return quick.compute_together(tile, outputs), True
