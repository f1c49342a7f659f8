"""File > Open: images, slides and annotations as layers."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import napari
from napari_builtins.io import napari_get_reader

from ..core.outputs import OutputKind
from ..data.classes import MAX_CLASSES
from ..data.image import Image
from ..io.annotations.files import holds_annotations, read_annotations
from ..io.images.folders import is_folder
from ..io.images.formats import is_image, stored_series
from ..io.images.opening import one_series, read_series
from ..io.results.label_files import read_labels
from .layers.marks import LEGEND
from .layers.new_images import image_layers
from .layers.new_marks import LayerData, marks_layer, shapes_layer
from .layers.pairing import image_named_like
from .layers.source import Source
from .layers.stroke_marks import class_colormap
from .workspace import Workspace

Reader = Callable[[str], list[LayerData]]


def image_reader(path: str | Sequence[str]) -> Reader | None:
    """Several files to stack are left to napari's own reader."""
    if not isinstance(path, str) or not Path(path).exists():
        return None
    if is_folder(Path(path)):
        # napari offers a reader of Zarr stores for every folder. It must not then stand in the way.
        return napari_get_reader(path)
    return _read_images if is_image(Path(path)) else None


def annotation_reader(path: str | Sequence[str]) -> Reader | None:
    return _read_marks if isinstance(path, str) and holds_annotations(Path(path)) else None


def _read_images(path: str) -> list[LayerData]:
    if stored_series(path)[0].is_our_result:
        with suppress(ValueError):  # Probabilities and pictures are images like any other.
            return [_labels_layer(path)]
    found = read_series(path)
    hidden = {"visible": False}
    # The one that shows comes last, since the docks work on the newest layer.
    return [
        (data, keywords | (hidden if at else {}), kind)
        for at, image in reversed(list(enumerate(found)))
        for data, keywords, kind in image_layers(image)
    ]


def _labels_layer(path: str) -> LayerData:
    """Saved labels, in their classes' colours, and on their image if that is open."""
    result, series = read_labels(path), one_series(stored_series(path, indices=True))
    stored = Image(series.levels, series.axes, result.spacing, result.calibrated)
    ((data, keywords, _),) = image_layers(stored)
    keywords = {name: keywords[name] for name in ("scale", "units", "axis_labels", "multiscale")}
    source = current_source()
    if (
        source
        and source.label_dims == stored.axes
        and source.image().plane_shape() == result.full_shape
    ):
        keywords |= source.placement(stored.axes, stored.plane_shape())
    if result.layout.kind is OutputKind.LABELS and len(result.classes) <= MAX_CLASSES:
        keywords["colormap"] = class_colormap(result.classes)
        keywords["metadata"] = {LEGEND: {each.id: each for each in result.classes}}
    return data, keywords | {"name": Path(path).name, "opacity": 0.35}, "labels"


def current_source() -> Source | None:
    """The image that the user is working on. A reader or writer is told nothing of the viewer."""
    viewer = napari.current_viewer()
    return None if viewer is None else Workspace.of(viewer).source()


def _read_marks(path: str) -> list[LayerData]:
    annotations, source, name = read_annotations(path), current_source(), Path(path).stem
    viewer = napari.current_viewer()
    owner = image_named_like(path, viewer.layers) if viewer else None
    if viewer and isinstance(owner, napari.layers.Image):
        source = Workspace.of(viewer).source_of(owner)
    elif owner and annotations.painted is None:  # Its image may be the next file to open.
        source = None
    if source:
        data, keywords, kind = marks_layer(source, annotations)
    elif annotations.painted is None:
        planes = {axis for shape in annotations.shapes for axis in shape.plane}
        data, keywords, kind = shapes_layer(annotations, "".join(sorted(planes)) + "YX")
    else:
        raise ValueError(f"{path} has brush strokes. Open their image first.")
    return [(data, keywords | {"name": name}, kind)]
