"""The layer that shows one output of the newest model."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from napari import layers
from napari.utils import CyclicLabelColormap, DirectLabelColormap
from numpy.typing import NDArray
from qtpy.QtCore import QTimer

from ...core.method import Progress
from ...core.outputs import OutputKind
from ...data.annotations import Annotations, Shape
from ...data.axes import CHANNEL_AXES
from ...data.classes import MAX_CLASSES, LabelClass, default_class
from ...data.image import Image
from ...data.windows import Plane, Tile, whole
from ...pipeline.live.canvas import Canvas
from ...pipeline.live.objects import ObjectCanvas
from ...pipeline.prediction.corrections import corrected
from ...pipeline.prediction.prediction import LABELS, OBJECTS, Prediction
from ...pipeline.tiling.result import Result
from .arrays import Masks, arranged, previews
from .painting import BrushTrail, changes
from .source import OUTPUT, Source, set_visible
from .stroke_marks import class_colormap

_PREVIEW, _UNFINISHED = " (preview)", " (unfinished)"
#: The ways to show labels, which one key steps through.
FILL, OUTLINES, HIDDEN = LOOKS = "fill", "outlines", "none"
# The stain shows through a fill. Outlines are thin, and need their full colour.
_FILL_OPACITY, _OUTLINE_WIDTH = 0.35, 2
_MOST_COLOURED = 20_000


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
    #: Of labels, the array without any painting that has not been taken as a correction yet.
    unpainted: NDArray[Any] | None = None

    @property
    def dims(self) -> str:
        return "".join(self.sizes)[: -1 if self.rgb else None]

    def data(self) -> Any:
        if self.array is not None:
            return arranged(self.array, self.canvas.layout.axes, self.sizes)
        levels = previews(self.canvas, self.sizes)
        return levels if len(levels) > 1 else levels[0]


class Overlay:
    def __init__(self, source: Source, output: str, painted: Callable[[], None]) -> None:
        """``painted`` is called when the user has painted on the labels."""
        self.source, self.output, self._painted = source, output, painted
        self.layer: Any = None
        self._look = FILL
        self._trail: BrushTrail | None = None
        self._shown: _Content | None = None
        self._newest: _Content | None = None
        self._dirty = self._updating = False

    @property
    def prediction(self) -> Prediction | None:
        """Behind what the layer shows."""
        return self._shown.canvas.prediction if self._shown else None

    @property
    def canvas(self) -> Canvas | Masks | None:
        """What the layer shows."""
        return self._shown.canvas if self._shown else None

    @property
    def classes(self) -> tuple[LabelClass, ...]:
        """Of what the layer shows, if those are labels."""
        return _classes(self._shown) if self._shown and self.output == LABELS else ()

    @property
    def replacing(self) -> bool:
        """`show` is about to show another model's result."""
        return self._newest is not self._shown

    @property
    def needs_layer(self) -> bool:
        """`show` is about to add a layer."""
        return self.replacing and not self._fits()

    def begin(self, canvas: Canvas | Masks, entire: bool) -> None:
        """Nothing changes on screen before `show`."""
        source, layout = self.source, canvas.layout
        rgb = source.layer.rgb and layout.axes.endswith("S")
        own = [a for a in layout.axes if a not in source.dims and not (rgb and a == "S")]
        dims = source.dims if own or layout.kind is OutputKind.PICTURE else source.label_dims
        sizes = dict(zip(source.axes, source.layer.data.shape, strict=True)) | layout.sizes
        shown = {axis: sizes[axis] for axis in (*own, *dims, *"S" * rgb)}
        array = np.zeros(layout.shape, layout.dtype) if entire else None
        self._newest = _Content(canvas, array, shown, rgb)
        if entire and self.output == LABELS:
            self._newest.unpainted = np.zeros(layout.shape, layout.dtype)

    def paint(self, tile: Tile, values: NDArray[Any]) -> None:
        content, self._dirty = self._newest, True
        if content and content.array is not None and isinstance(content.canvas, Canvas):
            index, values = content.canvas.layout.placed(
                tile, content.canvas.corrected(tile, values)
            )
            if content.unpainted is None:
                content.array[index] = values
                return
            # A stroke that is under way stays.
            untouched = (
                content is not self._shown or content.array[index] == content.unpainted[index]
            )
            np.copyto(content.array[index], values, where=untouched)
            content.unpainted[index] = values

    def complete(self) -> None:
        if self._newest:
            self._newest.complete = True

    def painting(self) -> list[Shape]:
        """What was painted on the labels since the last `correct`, also from the console."""
        content = self._shown
        if not (content and content.unpainted is not None and self.in_viewer):
            return []
        before = arranged(content.unpainted, content.canvas.layout.axes, content.sizes)
        if (after := np.asarray(self.layer.data)).shape != before.shape:
            return []
        prediction, dims = content.canvas.prediction, content.dims
        down, across = np.divide(prediction.image.plane_shape(), prediction.plane_shape).tolist()
        one_channel = tuple(0 if axis in CHANNEL_AXES else slice(None) for axis in dims)
        label_dims = "".join(axis for axis in dims if axis not in CHANNEL_AXES)
        found = changes(before[one_channel], after[one_channel], label_dims, (down, across))
        return (self._trail.take(dims, (down, across)) if self._trail else []) + found

    def correct(self, corrections: Annotations, planes: Iterable[Plane]) -> None:
        """Show the labels under these corrections, which are new on these planes."""
        planes = list(planes)
        for content in {id(each): each for each in (self._shown, self._newest) if each}.values():
            canvas = content.canvas
            if isinstance(canvas, Canvas):
                canvas.correct(corrections)
                for plane in planes if content.array is not None else ():
                    assert content.array is not None and content.unpainted is not None
                    tile = Tile(plane, whole(canvas.layout.plane_shape))
                    index, values = canvas.layout.placed(tile, canvas.read(tile))
                    content.array[index] = content.unpainted[index] = values
        if (shown := self._shown) and self.in_viewer:
            if shown.array is not None and not np.may_share_memory(self.layer.data, shown.array):
                with self.layer.events.data.blocker(self._on_paint):
                    self.layer.data = shown.data()
            self.layer.refresh(extent=False)

    def set_look(self, look: str) -> None:
        """One of `LOOKS`."""
        before, self._look = self._look, look
        if look != before and self.discrete:
            self._apply_look(self.layer)

    def restyle(self, look: str) -> None:
        """Also leave ignored classes out of a 3D view, which they would fill."""
        self.set_look(look)
        if self._shown and self.discrete:
            self.layer.colormap = self._colormap(self._shown)

    def _apply_look(self, layer: layers.Labels) -> None:
        set_visible(layer, self._look != HIDDEN)
        layer.contour = _OUTLINE_WIDTH * (self._look == OUTLINES)
        layer.opacity = 1 if self._look == OUTLINES else _FILL_OPACITY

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
        if self.in_viewer:
            self.source.viewer.layers.remove(self.layer)

    def result(self, corrections: Annotations, image: Image) -> Callable[[Progress], Result]:
        """What gives, on any thread, all that the layer stands for, at the image's pixel size."""
        content = self._shown
        assert content and isinstance(content.canvas, Canvas)
        canvas, layout = content.canvas, content.canvas.layout
        steps = dict(
            zip("YX", np.divide(canvas.result.full_shape, layout.plane_shape), strict=True)
        )
        spacing = {axis: float(size * steps.get(axis, 1)) for axis, size in image.spacing.items()}
        # A copy, since the user may go on painting while it is read.
        values = (
            content.unpainted.copy() if content.complete and content.unpainted is not None else None
        )

        def get(progress: Progress) -> Result:
            result = canvas.result
            if isinstance(canvas, ObjectCanvas):
                result = canvas.everything(progress).objects.ids
            elif values is not None:
                result = replace(
                    result, compute=Result.of_labels(Image((values,), layout.axes), ()).compute
                )
            elif not canvas.frozen:
                result = canvas.prediction.result(self.output, progress)
            if self.output == LABELS and not canvas.frozen:
                result = corrected(result, corrections)
            return replace(result, spacing=spacing, calibrated=image.calibrated)

        return get

    @property
    def discrete(self) -> bool:
        return isinstance(self.layer, layers.Labels)

    @property
    def paintable(self) -> bool:
        return self.in_viewer and bool(self._shown and self._shown.unpainted is not None)

    @property
    def in_viewer(self) -> bool:
        return self.layer is not None and self.layer in self.source.viewer.layers

    def _fits(self) -> bool:
        old, new = self._shown, self._newest
        if not (old and new and self.in_viewer):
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
        if self.discrete and (_classes(content) != _classes(old) or self.output == OBJECTS):
            layer.colormap = self._colormap(content)
        if self.discrete:
            layer.editable = content.unpainted is not None

    def _add_layer(self, content: _Content) -> None:
        viewer = self.source.viewer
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
            layer = layers.Labels(data, colormap=self._colormap(content), **common)
            layer.editable, self._trail = content.unpainted is not None, BrushTrail(layer)
            self._apply_look(layer)
            for name in ("paint", "data"):
                layer.events[name].connect(self._on_paint)
        elif kind is OutputKind.PICTURE:
            limits = self.source.layer.contrast_limits
            layer = layers.Image(data, rgb=content.rgb, contrast_limits=limits, **common)
        else:
            look = {"colormap": "magma", "opacity": 0.7, "contrast_limits": (0, 1), "rgb": False}
            layer = layers.Image(data, **look, **common)
        self.layer, self._shown = layer, content
        # Above the image and its other results, but under the marks; and the user keeps their tool.
        selected, after = list(viewer.layers.selection), viewer.layers.index(self.source.layer)
        for at, each in enumerate(viewer.layers):
            if each in self.source.channels or (at == after + 1 and OUTPUT in each.metadata):
                after = max(after, at)
        # napari redraws in the middle of an insertion, when its list's rows above are out by one.
        viewer.layers.append(layer)
        viewer.layers.move(len(viewer.layers) - 1, after + 1)
        viewer.layers.selection = selected

    def _placement(self, content: _Content) -> dict[str, Any]:
        return self.source.placement(content.dims, content.canvas.layout.plane_shape)

    def _on_paint(self) -> None:
        if not self._updating:  # napari may announce paint just before it is applied.
            QTimer.singleShot(0, self._painted)

    def _colormap(self, content: _Content) -> DirectLabelColormap | CyclicLabelColormap:
        classes, solid = _classes(content), self.source.viewer.dims.ndisplay == 3
        if content.canvas.layout.kind is OutputKind.LABELS and len(classes) <= MAX_CLASSES:
            return class_colormap(
                each._replace(colour="transparent") if solid and each.ignored else each
                for each in classes
            )
        if colours_by_kind := _kind_colours(content.canvas):
            return DirectLabelColormap(color_dict=colours_by_kind | {None: "transparent"})
        # napari takes long over thousands of colours, and no eye tells them apart.
        colours = [default_class(id).colour for id in range(1, MAX_CLASSES)]
        return CyclicLabelColormap(["transparent", *colours])


def _kind_colours(canvas: Canvas | Masks) -> dict[int | None, str]:
    """By object; empty unless they have kinds, and are few enough for napari."""
    objects = canvas.prediction.model.objects
    found = canvas.measured if isinstance(canvas, ObjectCanvas) else None
    if not (found and objects and objects.kinds and len(found.table) <= _MOST_COLOURED):
        return {}
    colours = {name: default_class(at).colour for at, name in enumerate(objects.kinds.names, 1)}
    return {at: colours.get(kind, "grey") for at, kind in enumerate(found.table.kind, start=1)}


def _classes(content: _Content) -> tuple[LabelClass, ...]:
    canvas = content.canvas
    return canvas.result.classes if isinstance(canvas, Canvas) else canvas.prediction.model.classes
