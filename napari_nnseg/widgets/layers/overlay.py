"""The layer that shows one output of the newest model."""

import copy
import zlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from napari import layers
from napari.utils import CyclicLabelColormap, DirectLabelColormap
from napari.utils.events import Event
from numpy.typing import NDArray

from ...core.method import Progress
from ...core.outputs import OutputKind
from ...data.axes import CHANNEL_AXES
from ...data.classes import MAX_CLASSES, default_class
from ...data.image import Image
from ...data.windows import Tile
from ...pipeline.live.canvas import Canvas
from ...pipeline.prediction.prediction import Prediction
from ...pipeline.tiling.result import Result
from .arrays import Masks, arranged, previews
from .source import OUTPUT, Source
from .stroke_marks import class_colormap

_PREVIEW, _UNFINISHED, _CORRECTED = " (preview)", " (unfinished)", " (corrected)"


@dataclass
class _Content:
    """One model's result. Each has an array of its own, so that two never mix on screen."""

    canvas: Canvas | Masks
    #: With the layout's axes; None for a result that is computed only where it is looked at.
    array: NDArray[Any] | None
    #: By each of the layer's axes.
    sizes: dict[str, int]
    rgb: bool
    complete: bool = False
    #: Of the complete array.
    checksum: int = 0

    @property
    def dims(self) -> str:
        return "".join(self.sizes)[: -1 if self.rgb else None]

    def data(self) -> Any:
        if self.array is not None:
            return arranged(self.array, self.canvas.layout.axes, self.sizes)
        levels = previews(self.canvas, self.sizes)
        return levels if len(levels) > 1 else levels[0]


class Overlay:
    def __init__(self, source: Source, output: str, keep: Callable[["Overlay"], None]) -> None:
        """``keep`` is given a corrected layer when a newer result takes its place."""
        self.source, self.output, self._keep = source, output, keep
        self.layer: Any = None
        #: The user has painted on the layer, or has given it other data.
        self.corrected = False
        self._shown: _Content | None = None
        self._newest: _Content | None = None
        self._dirty = self._updating = False

    @property
    def prediction(self) -> Prediction | None:
        """Behind what the layer shows."""
        return self._shown.canvas.prediction if self._shown else None

    @property
    def needs_layer(self) -> bool:
        """`show` is about to add a layer."""
        return self._newest is not self._shown and not self._fits()

    def begin(self, canvas: Canvas | Masks, whole: bool) -> None:
        """Nothing changes on screen before `show`."""
        source, layout, old = self.source, canvas.layout, self._shown
        self._notice_edits()
        kept = old and old.complete and self.corrected and self.in_viewer
        if old and kept and _same(old.canvas.prediction, canvas.prediction):
            # The same labels, though their classes may have other names and colours.
            old.canvas, self._newest = canvas, old
            self.layer.colormap = _colormap(old)
            return
        rgb = source.layer.rgb and layout.axes.endswith("S")
        own = [a for a in layout.axes if a not in source.dims and not (rgb and a == "S")]
        dims = source.dims if own or layout.kind is OutputKind.PICTURE else source.label_dims
        sizes = dict(zip(source.axes, source.layer.data.shape, strict=True)) | layout.sizes
        shown = {axis: sizes[axis] for axis in (*own, *dims, *"S" * rgb)}
        array = np.zeros(layout.shape, layout.dtype) if whole else None
        self._newest = _Content(canvas, array, shown, rgb)

    def paint(self, tile: Tile, values: NDArray[Any]) -> None:
        content, self._dirty = self._newest, True
        if content and content.array is not None and not content.complete:
            index, values = content.canvas.layout.placed(tile, values)
            painted_on = self.corrected and content is self._shown
            target = content.array[index]
            np.copyto(target, values, where=target == 0 if painted_on else True)

    def complete(self) -> None:
        if (content := self._newest) and not content.complete:
            content.complete, content.checksum = True, _checksum(content)

    def show(self) -> None:
        dirty, self._dirty = self._dirty, False
        if self._newest is not None and self._newest is not self._shown:
            self._updating = True
            try:
                self._replace(self._newest)
            finally:
                self._updating = False
            self.name_slider()
        elif dirty and self.in_viewer:
            self.layer.refresh(extent=False, thumbnail=bool(self._shown and self._shown.complete))

    def stop(self) -> None:
        """No more tiles will come. What was never shown is dropped, and gaps are owned up to."""
        self._newest = shown = self._shown
        self.show()
        if shown and shown.array is not None and not shown.complete and self.in_viewer:
            self.layer.name = self.layer.name.removesuffix(_UNFINISHED) + _UNFINISHED

    def place(self) -> None:
        if self._shown and self.in_viewer:
            for name, value in self._placement(self._shown).items():
                setattr(self.layer, name, value)
            self.name_slider()

    def name_slider(self) -> None:
        """Where each class has a plane, the slider bears the name of the one in view."""
        shown, layer, dims = self._shown, self.layer, self.source.viewer.dims
        if shown and shown.dims[0] == "K" and self.in_viewer and dims.ndim >= layer.ndim:
            classes = shown.canvas.prediction.model.classes
            at = np.clip(round(layer.world_to_data(dims.point)[0]), 0, len(classes) - 1)
            if layer.axis_labels[0] != classes[at].name:
                layer.axis_labels = (classes[at].name, *layer.axis_labels[1:])

    def remove(self) -> None:
        self._notice_edits()
        if self.in_viewer and not self.corrected:
            self.source.viewer.layers.remove(self.layer)

    def result(self) -> Callable[[Progress], Result]:
        """What gives, on any thread, all that the layer stands for, with the user's painting."""
        content = self._shown
        assert content and isinstance(content.canvas, Canvas)
        result = content.canvas.result
        if self.corrected and not content.complete:
            raise ValueError(f"{self.layer.name!r} has gaps. Press Run, and let it finish.")
        if not (content.complete and content.array is not None and self.editable):
            return partial(content.canvas.prediction.result, self.output)
        one_channel = tuple(0 if axis in CHANNEL_AXES else slice(None) for axis in content.dims)
        # A copy, since the user may go on painting while it is read.
        values = np.array(self.layer.data[one_channel])
        if values.shape != result.layout.shape:
            raise ValueError(f"{self.layer.name!r} no longer has the image's shape. Press Run.")
        read = Result.of_labels(Image((values,), result.layout.axes), ()).compute
        layout = result.layout._replace(dtype=values.dtype)
        return lambda _: replace(result, layout=layout, compute=read)

    @property
    def editable(self) -> bool:
        return isinstance(self.layer, layers.Labels)

    @property
    def in_viewer(self) -> bool:
        return self.layer is not None and self.layer in self.source.viewer.layers

    def _fits(self) -> bool:
        old, new = self._shown, self._newest
        if not (old and new and self.in_viewer) or self.corrected:
            return False
        forms = [(c.dims, c.rgb, c.array is None, isinstance(c.data(), list)) for c in (old, new)]
        return forms[0] == forms[1]

    def _replace(self, content: _Content) -> None:
        old, layer = self._shown, self.layer
        if old is None or not self._fits():
            return self._add_layer(content)
        self._shown = content
        layer.name = layer.name.removesuffix(_UNFINISHED)
        alike = (old.sizes, old.canvas.layout.dtype) == (content.sizes, content.canvas.layout.dtype)
        if alike and content.array is None:
            # New data would send a pyramid back to its coarsest level, with a flicker.
            for level in layer.data if layer.multiscale else [layer.data]:
                level.canvas = content.canvas
            layer.refresh(extent=False, thumbnail=False)
        else:
            layer.data = content.data()
        if not alike:
            self.place()
        classes = content.canvas.prediction.model.classes
        if (
            content.canvas.layout.kind is OutputKind.LABELS
            and classes != old.canvas.prediction.model.classes
        ):
            layer.colormap = _colormap(content)

    def _add_layer(self, content: _Content) -> None:
        viewer = self.source.viewer
        if self.in_viewer and self.corrected:
            self.layer.name += _CORRECTED
            self.layer.visible = False
            self._keep(copy.copy(self))
        else:
            self.remove()
        data, kind = content.data(), content.canvas.layout.kind
        name = f"{self.source.layer.name} {self.output}"
        if content.array is None and isinstance(content.canvas, Canvas):
            name += _PREVIEW
        common = self._placement(content) | {
            "name": name,
            "metadata": {OUTPUT: self.output},
            "multiscale": isinstance(data, list),
        }
        if kind.discrete:
            layer = layers.Labels(data, opacity=0.35, colormap=_colormap(content), **common)
            layer.editable = content.array is not None
            for name in ("paint", "labels_update", "data"):
                layer.events[name].connect(self._on_correction)
        elif kind is OutputKind.PICTURE:
            limits = self.source.layer.contrast_limits
            layer = layers.Image(data, rgb=content.rgb, contrast_limits=limits, **common)
        else:
            look = {"colormap": "magma", "opacity": 0.7, "contrast_limits": (0, 1), "rgb": False}
            layer = layers.Image(data, **look, **common)
        self.layer, self._shown, self.corrected = layer, content, False
        # Above the image and its other results, but under the marks; and the user keeps their tool.
        selected, after = list(viewer.layers.selection), viewer.layers.index(self.source.layer)
        for at, each in enumerate(viewer.layers):
            if each in self.source.channels or (at == after + 1 and OUTPUT in each.metadata):
                after = max(after, at)
        viewer.layers.insert(after + 1, layer)
        viewer.layers.selection = selected

    def _placement(self, content: _Content) -> dict[str, Any]:
        return self.source.placement(content.dims, content.canvas.layout.plane_shape)

    def _notice_edits(self) -> None:
        """The console and other plugins change an array without a word to napari."""
        if (shown := self._shown) and shown.complete and self.editable and not self.corrected:
            self.corrected = _checksum(shown) != shown.checksum

    def _on_correction(self, event: Event) -> None:
        if not self._updating and event.source is self.layer:
            self.corrected = True


def _checksum(content: _Content) -> int:
    labels = content.canvas.layout.kind.discrete
    return zlib.crc32(content.array.data) if labels and content.array is not None else 0


def _same(*predictions: Prediction) -> bool:
    """As when only another layer was asked for. Each training has a preprocessing of its own."""
    first, second = (
        (id(each.model.preprocessing), each.model.options, each.image, each.regions)
        for each in predictions
    )
    return first == second


def _colormap(content: _Content) -> DirectLabelColormap | CyclicLabelColormap:
    classes = content.canvas.prediction.model.classes
    if content.canvas.layout.kind is OutputKind.LABELS and len(classes) <= MAX_CLASSES:
        return class_colormap(classes)
    # napari takes long over thousands of colours, and no eye tells them apart.
    colours = [default_class(id).colour for id in range(1, MAX_CLASSES)]
    return CyclicLabelColormap(["transparent", *colours])
