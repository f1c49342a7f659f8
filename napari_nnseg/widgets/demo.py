"""napari on an image and its marks, with a dock open and a result on its way."""

import napari
from qtpy.QtWidgets import QApplication

from ..core.registry import DEFAULT_METHOD
from ..data.annotations import AnnotationsLike, as_annotations
from ..data.image import ImageLike, as_image
from .docks.method import MethodDock
from .layers.new_images import image_layers
from .workspace import Workspace


def open_dock(
    viewer: napari.Viewer,
    image: ImageLike,
    annotations: AnnotationsLike | None = None,
    method: str = DEFAULT_METHOD,
) -> MethodDock:
    """Add an image and its marks to a viewer, and open a method's dock on them.

    Parameters
    ----------
    viewer : napari.Viewer
    image, annotations, method
        As for `train`.

    Returns
    -------
    MethodDock
        A magicgui Container. ``dock.session.model`` is the model, once labels have appeared.
    """
    source, workspace = as_image(image), Workspace.of(viewer)
    workspace.document.configure(method)
    layers = [viewer.add_image(data, **keywords) for data, keywords, _ in image_layers(source)]
    marks = None if annotations is None else as_annotations(annotations, source.label_shape())
    workspace.select(layers[0], marks)
    return viewer.window.add_plugin_dock_widget("napari-nnseg", f"Segment: {method}")[1]


def show(
    image: ImageLike, annotations: AnnotationsLike | None = None, method: str = DEFAULT_METHOD
) -> napari.Viewer:
    """Open napari on an image and its marks, which are as for `train`.

    Returns
    -------
    napari.Viewer
        When the window is closed; at once in IPython or a notebook.
    """
    viewer = napari.Viewer(title="nnseg")
    open_dock(viewer, image, annotations, method)
    QApplication.processEvents()  # The dock takes its share of the window.
    viewer.fit_to_view()
    napari.run()
    return viewer
