"""A model bound to an image: its results a tile at a time, whole, or lazily."""

import math
from concurrent.futures import Executor
from functools import partial
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ...core.blocks import Block, Floats, Integers, Window
from ...core.method import Method, Progress
from ...core.outputs import OutputKind
from ...data.annotations import as_annotations
from ...data.coordinates import nearest, rescaled
from ...data.image import Image
from ...data.marks import Marks
from ...data.windows import Tile, around_nonzero, grown, relative, shape_of, shifted
from ..objects.numbering import Numbering, find_objects
from ..tiling.result import Layout, Result
from ..tiling.tiles import TILE_STEP, even_tile_shape, thread_count, tile_side

if TYPE_CHECKING:
    from ..model.model import Model

LABELS, PROBABILITIES, UNCERTAINTY = "labels", "probabilities", "uncertainty"
_KINDS = {
    LABELS: OutputKind.LABELS,
    PROBABILITIES: OutputKind.PER_CLASS,
    UNCERTAINTY: OutputKind.MAP,
}


class Prediction:
    """Results lie on the image's own pixels; for a pyramid, on those of the level that is read."""

    def __init__(
        self, model: "Model", image: Image, within: Any = None, tile_size: int | None = None
    ) -> None:
        if tile_size is not None and not (isinstance(tile_size, Integral) and tile_size > 0):
            raise ValueError(f"tile_size must be a whole number above 0; got {tile_size!r}.")
        self.model, self.tile_size = model, tile_size
        self.reader = model.preprocessing.reader(image)
        self.scale = model.preprocessing.scale_for(self.reader.grid)
        self.regions = None
        if within is not None:
            regions = as_annotations(within, image.label_shape())
            self.regions = Marks(regions, image, self.plane_shape, regions=True)
            if regions.painted is None and len(self.regions.outside()) == len(regions.shapes):
                raise ValueError("None of the regions lies on the image. Draw one, or use none.")

    @property
    def image(self) -> Image:
        return self.reader.grid.image

    @property
    def level(self) -> int:
        return self.reader.grid.level

    @property
    def plane_shape(self) -> tuple[int, int]:
        return self.reader.grid.level_shape

    @property
    def spacing(self) -> dict[str, float]:
        """As `Image.spacing`, for the result's pixels."""
        steps = dict(zip("YX", np.divide(self.image.plane_shape(), self.plane_shape), strict=True))
        return {axis: float(d * steps.get(axis, 1)) for axis, d in self.image.spacing.items()}

    @property
    def reads_dask(self) -> bool:
        return hasattr(self.image.levels[self.level], "__dask_graph__")

    @property
    def outputs(self) -> dict[str, OutputKind]:
        """The kind of each output, by name."""
        return output_kinds(type(self.model.fitted))

    def layout(self, output: str = LABELS) -> Layout:
        image, classes = self.image, self.model.classes
        kind = output_kind(type(self.model.fitted), output)
        axes, shape = image.label_axes, image.label_shape(self.level)
        if kind is OutputKind.PER_CLASS:
            return Layout(kind, np.dtype("f4"), len(classes), "K" + axes, (len(classes), *shape))
        if kind is OutputKind.PICTURE:
            sizes = image.sizes | dict(zip(axes, shape, strict=True)) | {"S": 3}
            shape = tuple(sizes[axis] for axis in image.axes)
            return Layout(kind, image.dtype, image.n_channels, image.axes, shape)
        largest_id = np.min_scalar_type(max(each.id for each in classes))
        dtype = {OutputKind.LABELS: largest_id, OutputKind.MAP: np.dtype("f4")}.get(
            kind, np.dtype(bool)
        )
        return Layout(kind, dtype, 1, axes, shape)

    def tile_shape(self, output: str, window: Window | None = None) -> tuple[int, int]:
        """Multiples of `TILE_STEP`, unless a tile size was given."""
        if self.tile_size:
            return self.tile_size, self.tile_size
        grid = self.reader.grid
        channels = self.model.preprocessing.block_channels
        if output == UNCERTAINTY or self.outputs[output] is OutputKind.PER_CLASS:
            channels += len(self.model.classes)
        side = tile_side(self.model.fitted.context.margin, channels)
        side = min(side * self.plane_shape[0] // grid.shape[0], 4096) // TILE_STEP * TILE_STEP
        n_planes = 1 if window else math.prod(self.image.sizes[a] for a in self.image.plane_axes)
        shape = shape_of(window) if window else self.plane_shape
        return even_tile_shape(shape, max(side, TILE_STEP), math.ceil(thread_count() / n_planes))

    def result(
        self,
        output: str = LABELS,
        progress: Progress | None = None,
        executor: Executor | None = None,
    ) -> Result:
        """Nothing is computed yet, unless the output is of regions: numbering them takes a pass."""
        result = self.tiled(output)
        if result.layout.kind is OutputKind.OBJECTS:
            return find_objects(result, Numbering(restart=True), progress, executor).ids
        return result

    def array(self, output: str = LABELS, progress: Progress | None = None) -> NDArray[Any]:
        if self.layout(output).kind is OutputKind.OBJECTS:
            return self.result(output, progress).array()
        return self.result(output).array(progress)

    def tiled(self, output: str = LABELS) -> Result:
        """As `compute` gives it."""
        return Result(
            self.layout(output),
            partial(self.compute, output=output),
            self.tile_shape(output),
            self.model.classes,
            self.spacing,
            self.image.calibrated,
            self.image.plane_shape(),
        )

    def block_window(self, window: Window) -> Window:
        """The part of the method's grid that it needs for a window of the result."""
        shape = self.reader.grid.shape
        return grown(rescaled(window, self.plane_shape, shape), self.model.fitted.context, shape)

    def compute(self, tile: Tile, output: str = LABELS) -> NDArray[Any]:
        """(depth, rows, columns) for any window. A "regions" output is not yet numbered."""
        if self.regions is None:
            return self._compute(tile, output)
        layout = self.layout(output)
        values = np.zeros((layout.depth, *shape_of(tile.window)), layout.dtype)
        inside = self.regions.ids(tile) != 0
        if tight := around_nonzero(inside):
            part = Tile(tile.plane, shifted(tight, tile.window[0].start, tile.window[1].start))
            np.copyto(values[:, *tight], self._compute(part, output), where=inside[tight])
        return values

    def _compute(self, tile: Tile, output: str) -> NDArray[Any]:
        shape = self.reader.grid.shape
        window, outer = (
            rescaled(tile.window, self.plane_shape, shape),
            self.block_window(tile.window),
        )
        stack = self.reader.read(tile.plane, outer)
        block = Block(self.reader.pixels(stack, self.scale), relative(window, outer))
        values = self._output(block, output)
        if stack.missing is not None:
            values = values * ~stack.missing[block.inner]
        if shape != self.plane_shape:
            for axis, (span, read) in enumerate(zip(tile.window, window, strict=True)):
                under = nearest(
                    np.arange(span.start, span.stop), self.plane_shape[axis], shape[axis]
                )
                values = values.take(under - read.start, axis=axis + 1)
            if self.image.dtype.kind == "f":  # Resampling filled in the missing pixels.
                values = values * np.isfinite(self.image.read(*tile, self.level)).all(axis=0)
        return values

    def _output(self, block: Block, output: str) -> NDArray[Any]:
        fitted, layout = self.model.fitted, self.layout(output)
        if output == LABELS:
            return self._class_ids(fitted.labels(block), layout.dtype)[np.newaxis]
        if output == UNCERTAINTY:
            return uncertainty(fitted.probabilities(block))[np.newaxis]
        values = (
            fitted.probabilities(block) if output == PROBABILITIES else fitted.extra(output, block)
        )
        if layout.kind is OutputKind.PICTURE:
            return self.scale.undone(values, layout.dtype)
        if layout.kind is not OutputKind.PER_CLASS:
            return values[np.newaxis]
        if len(values) == layout.depth:
            return values
        every_class = np.zeros((layout.depth, *block.shape), np.float32)
        every_class[np.isin([each.id for each in self.model.classes], self.model.ids)] = values
        return every_class

    def _class_ids(self, labels: Integers, dtype: np.dtype) -> Integers:
        ids = self.model.ids
        if ids[-1] == len(ids):  # The ids are 1, 2, 3, ... as the labels already are.
            return labels.astype(dtype, copy=False)
        return np.array([0, *ids], dtype)[labels]

    def lazy(self, output: str = LABELS) -> Any:
        """A dask array with a chunk per tile."""
        from .lazy import lazy_result

        return lazy_result(self, output)


def output_kinds(method: type[Method]) -> dict[str, OutputKind]:
    return _KINDS | {name: extra.kind for name, extra in method.extras.items()}


def output_kind(method: type[Method], output: str) -> OutputKind:
    if output not in (kinds := output_kinds(method)):
        raise ValueError(f"There is no output {output!r}. Choose from {', '.join(kinds)}.")
    return kinds[output]


def uncertainty(probabilities: Floats) -> Floats:
    """1 where the two likeliest classes tie, and 0 where one is certain."""
    if len(probabilities) == 1:
        return 1 - np.abs(2 * probabilities[0] - 1)
    first, second = probabilities[0], np.zeros_like(probabilities[0])
    for plane in probabilities[1:]:
        first, second = np.maximum(first, plane), np.maximum(second, np.minimum(first, plane))
    return 1 - (first - second)
