"""Which of a viewer's layers are the user's images and marks, and which belong together."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from napari import Viewer, layers

from .pairing import owner_of
from .shape_marks import ShapeMarks
from .source import OUTPUT, Source, set_visible


def users_layers(viewer: Viewer, *kinds: Any) -> list[layers.Layer]:
    """Those of these kinds that are not our results."""
    return [e for e in viewer.layers if isinstance(e, kinds) and OUTPUT not in e.metadata]


def likely_image(viewer: Viewer) -> layers.Image | None:
    """The selected image, or else the top one that shows."""
    images, active = users_layers(viewer, layers.Image), viewer.layers.selection.active
    visible = [each for each in images if each.visible] or images or [None]
    return active if active in images else visible[-1]


def likely_marks(
    viewer: Viewer, source: Source, free: Sequence[layers.Layer]
) -> layers.Shapes | None:
    """The top one of the ``free`` layers that has classes and lies below the next image."""
    found, images = None, users_layers(viewer, layers.Image)
    for layer in viewer.layers[viewer.layers.index(source.layer) :]:
        if layer in images and layer not in source.channels:
            break
        if (
            layer in free
            and isinstance(layer, layers.Shapes)
            and owner_of(layer, viewer.layers) in (None, source.layer)
        ):
            marks = ShapeMarks(layer)
            found = layer if marks.ours or len(marks.legend) > 1 else found
            marks.detach()
    return found


def uncover(viewer: Viewer, source: Source) -> None:
    """Show an image, and hide those that would be mistaken for part of it."""
    low, high = source.layer.extent.world[:, -2:]
    for layer in users_layers(viewer, layers.Image):
        other = layer.extent.world[:, -2:]
        if layer in source.channels:
            set_visible(layer, True)
        elif np.all((other[0] < high) & (other[1] > low)):
            set_visible(layer, False)
