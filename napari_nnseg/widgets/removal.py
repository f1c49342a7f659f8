"""What happens when a layer is deleted."""

from contextlib import suppress

from napari import Viewer
from napari.layers import Layer

from .image_layers import ImageLayers


def make_canvas_current(viewer: Viewer) -> None:
    """napari frees a layer's textures in whichever OpenGL context is current.

    After a repaint of the window that is Qt's own, and the next frame then crashes.
    """
    with suppress(AttributeError, RuntimeError):  # There is no window, or no longer.
        viewer.window._qt_viewer.canvas.native.makeCurrent()


def let_go(image: ImageLayers, layer: Layer) -> bool:
    """Have an image do without a layer of marks, regions or one channel. False if it had none."""
    if image.marks and layer is image.marks.layer:
        image.lose_marks_layer()
    elif layer is image.within:
        image.limit_to(None)
    elif layer in image.source.channels:
        image.source.channels.remove(layer)
    else:
        return False
    return True
