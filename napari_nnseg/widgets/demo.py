"""napari on an image and its marks, with a dock open and a result on its way."""

from typing import Any

import napari
from qtpy.QtWidgets import QApplication

from ..core.registry import DEFAULT_METHOD, method_named
from ..data.annotations import as_annotations
from ..data.image import as_image
from .layers.new_images import image_layers
from .workspace import Workspace


def open_dock(
    viewer: napari.Viewer, image: Any, annotations: Any = None, method: str = DEFAULT_METHOD
) -> Any:
    """Add an image and its marks to a viewer, and return the method's dock on them."""
    method_named(method)
    source, workspace = as_image(image), Workspace.of(viewer)
    layers = [viewer.add_image(data, **keywords) for data, keywords, _ in image_layers(source)]
    marks = None if annotations is None else as_annotations(annotations, source.label_shape())
    workspace.select(layers[0], marks)
    return viewer.window.add_plugin_dock_widget("napari-nnseg", f"Segment: {method}")[1]


def show(image: Any, annotations: Any = None, method: str = DEFAULT_METHOD) -> napari.Viewer:
    """Returns when the window is closed; at once in IPython or a notebook."""
    viewer = napari.Viewer(title="nnseg")
    open_dock(viewer, image, annotations, method)
    QApplication.processEvents()  # The dock takes its share of the window.
    viewer.fit_to_view()
    napari.run()
    return viewer
