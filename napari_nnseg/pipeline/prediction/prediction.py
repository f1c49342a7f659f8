"""A model bound to an image: its results a tile at a time, whole, or lazily."""

import math
from collections.abc import Sequence
from concurrent.futures import Executor
from functools import partial
from numbers import Integral

import numpy as np

from ...core.blocks import Array, Backbone, Block, Floats, Integers, Window
from ...core.method import Method, Progress
from ...core.outputs import OutputKind
from ...data.annotations import AnnotationsLike, as_annotations
from ...data.coordinates import rescaled
from ...data.image import Image
from ...data.marks import Marks
from ...data.windows import Tile, around_nonzero, grown, relative, shape_of, shifted
from ..backbone.encoding import CachedBackbone
from ..feature_cache import FeatureCache
from ..objects.numbering import Numbering, find_objects
from ..preprocessing.resolution import under
from ..recipe import Recipe
from ..tiling.result import Layout, Result, Separable
from ..tiling.tiles import TILE_STEP, even_tile_shape, thread_count, tile_side
from .unfamiliar import novelty, unfamiliar_share

LABELS, PROBABILITIES, UNCERTAINTY = "labels", "probabilities", "uncertainty"
#: The output of a model that was trained with the option objects.
OBJECTS = "objects"
NO_OBJECTS = "This model has no objects. Train it with the option objects, naming their class."
#: The outputs that every method has, and that one pass gives.
ONE_PASS = {
    LABELS: OutputKind.LABELS,
    PROBABILITIES: OutputKind.PER_CLASS,
    UNCERTAINTY: OutputKind.MAP,
}
# Computed like an output, but only for cutting objects.
_GUIDES = "guides for cuts"
# Files are written in pieces of 512² with all their planes. This keeps one within a gigabyte.
_MAX_PIECE_VALUES = 2**28


class Prediction:
    """A model bound to an image, as `Model.on` gives it.

    Results lie on the image's own pixels; for a pyramid, on those of the level that is read.
    """

    def __init__(
        self,
        model: Recipe,
        image: Image,
        within: AnnotationsLike | None = None,
        tile_size: int | None = None,
        cache: FeatureCache | None = None,
    ) -> None:
        if tile_size is not None and not (isinstance(tile_size, Integral) and tile_size > 0):
            raise ValueError(f"tile_size must be a whole number above 0; got {tile_size!r}.")
        self.model, self.tile_size, self.cache = model, tile_size, cache
        self.backbone: Backbone = CachedBackbone()
        self.reader = model.preprocessing.reader(image)
        self.scale = model.preprocessing.scale_for(self.reader)
        self.regions = self._within = None
        if within is not None:
            regions = self._within = as_annotations(within, image.label_shape())
            self.regions = Marks(regions, image, self.plane_shape, regions=True)
            if regions.painted is None and len(self.regions.outside()) == len(regions.shapes):
                raise ValueError("None of the regions lies on the image. Draw one, or use none.")

    @property
    def image(self) -> Image:
        """What is labelled."""
        return self.reader.grid.image

    @property
    def level(self) -> int:
        """The level of the pyramid that is read; 0 is the finest."""
        return self.reader.grid.level

    @property
    def plane_shape(self) -> tuple[int, int]:
        """The rows and columns of a result."""
        return self.reader.grid.level_shape

    @property
    def spacing(self) -> dict[str, float]:
        """As `Image.spacing`, for the result's pixels."""
        steps = dict(zip("YX", np.divide(self.image.plane_shape(), self.plane_shape), strict=True))
        return {axis: float(d * steps.get(axis, 1)) for axis, d in self.image.spacing.items()}

    @property
    def assumed_pixel_size(self) -> float | None:
        """The µm that a pixel is taken to span, if the model has a size and the image has none."""
        return self.model.preprocessing.assumed_pixel_size(self.image)

    @property
    def assumptions(self) -> tuple[str, ...]:
        """Sentences on what had to be guessed about the image: its pixel size, or its channels."""
        return tuple(self.model.preprocessing.assumptions([self.image]))

    @property
    def reads_dask(self) -> bool:
        """The image is a dask array."""
        return hasattr(self.image.levels[self.level], "__dask_graph__")

    @property
    def outputs(self) -> dict[str, OutputKind]:
        """The kind of each output, by name."""
        return output_kinds(type(self.model.fitted), bool(self.model.objects))

    def layout(self, output: str = LABELS) -> Layout:
        """An output's kind, type, axes and shape."""
        image, classes = self.image, self.model.classes
        kind = output_kind(type(self.model.fitted), output, bool(self.model.objects))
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
        """One output, to be computed a tile at a time.

        Nothing is computed yet, unless it is of objects: numbering them takes a pass.

        Parameters
        ----------
        output : str
            A key of `outputs`.
        progress : callable, optional
        executor : Executor, optional
            Where that pass runs; by default on threads.

        Returns
        -------
        Result
        """
        result = self.tiled(output)
        if output == OBJECTS:
            return find_objects(self.tiled(), Numbering(), progress, executor).ids
        if result.layout.kind is OutputKind.OBJECTS:
            return find_objects(result, Numbering(restart=True), progress, executor).ids
        return result

    def array(self, output: str = LABELS, progress: Progress | None = None) -> Array:
        """One output, computed now.

        Parameters
        ----------
        output : str
            A key of `outputs`.
        progress : callable, optional

        Returns
        -------
        ndarray
            As `layout` describes it.
        """
        if self.layout(output).kind is OutputKind.OBJECTS:
            return self.result(output, progress).array()
        return self.result(output).array(progress)

    def tiled(self, output: str = LABELS) -> Result:
        """As `compute` gives it."""
        depth, recipe = self.layout(output).depth, self.model.objects
        if depth * min(math.prod(self.plane_shape), 512**2) > _MAX_PIECE_VALUES:
            raise ValueError(
                f"A plane for each of {depth:,} classes is too much to hold at once. The labels "
                "say the same, and in Python predict_proba gives one mask at a time."
            )
        objects, compute = None, partial(self.compute, output=output)
        if recipe and output == LABELS:
            zoom = math.sqrt(math.prod(self.plane_shape) / math.prod(self.reader.grid.shape))
            zoom /= self.model.preprocessing.downsample
            objects = Separable(recipe, self.guided, compute, zoom, self.image)
        return Result(
            self.layout(output),
            compute,
            self.tile_shape(output),
            self.model.classes,
            self.spacing,
            self.image.calibrated,
            self.image.plane_shape(),
            self.caveats,
            objects,
        )

    def block_window(self, window: Window) -> Window:
        """The part of the method's grid that it needs for a window of the result."""
        shape = self.reader.grid.shape
        return grown(rescaled(window, self.plane_shape, shape), self.model.fitted.context, shape)

    def source_window(self, window: Window) -> Window:
        """All of the image's level that may be read for a window of the result."""
        grid, window = self.reader.grid, self.block_window(window)
        if self.model.familiarity:
            window = grown(window, self.model.familiarity.context, grid.shape)
        return grid.source(self.reader.with_border(window))

    def unfamiliar(self) -> float | None:
        """The share of the specimen that is unlike what the model learned from.

        Nothing is labelled, and of a large image only a sample of a megapixel is read.

        Returns
        -------
        float or None
            From 0 to 1, within the regions if there are any. None if the model keeps no record of
            what it has seen, as those of unsupervised methods and of format version 1 do not.
        """
        if not (familiarity := self.model.familiarity):
            return None
        return unfamiliar_share(familiarity, self.reader, self.scale, self._within)

    def caveats(self) -> dict[str, float]:
        """`unfamiliar` and `assumed_pixel_size` by their headings in tables, where they apply."""
        found = {"unfamiliar": self.unfamiliar(), "assumed_pixel_size_um": self.assumed_pixel_size}
        return {heading: value for heading, value in found.items() if value is not None}

    def compute(self, tile: Tile, output: str = LABELS) -> Array:
        """One output of any window.

        Parameters
        ----------
        tile : Tile
        output : str

        Returns
        -------
        ndarray of shape (depth, rows, columns)
            Objects are a mask, and not yet numbered.
        """
        return self.compute_together(tile, [output])[0]

    def compute_together(self, tile: Tile, outputs: Sequence[str]) -> list[Array]:
        """As `compute` for each output. Labels, probabilities and uncertainty take one pass.

        Returns
        -------
        list of ndarray of shape (depth, rows, columns)
        """
        if self.regions is None:
            return self._compute(tile, outputs)
        results = self._blank(tile, outputs)
        inside = self.regions.ids(tile) != 0
        if tight := around_nonzero(inside):
            part = Tile(tile.plane, shifted(tight, tile.window[0].start, tile.window[1].start))
            for result, values in zip(results, self._compute(part, outputs), strict=True):
                np.copyto(result[:, *tight], values, where=inside[tight])
        return results

    def guided(self, tile: Tile) -> tuple[Array, Floats]:
        """Labels as `compute` gives them, and what guides the cuts between objects, in one pass.

        Returns
        -------
        labels : ndarray of shape (1, rows, columns)
        guides : ndarray of shape (classes of objects, 2, rows, columns)
            For each class, as `Separation.parts` takes them.
        """
        labels, guides = self.compute_together(tile, [LABELS, _GUIDES])
        return labels, guides.reshape(-1, 2, *guides.shape[1:])

    def _compute(self, tile: Tile, outputs: Sequence[str]) -> list[Array]:
        shape = self.reader.grid.shape
        window = rescaled(tile.window, self.plane_shape, shape)
        stack = self.reader.read(tile.plane, outer := self.block_window(tile.window))
        inner = relative(window, outer)
        if stack.missing is not None and stack.missing[inner].all():
            return self._blank(tile, outputs)
        pixels = self.reader.pixels(stack, self.scale)
        block = Block(pixels, inner, cache=self.cache, backbone=self.backbone)
        found = self._outputs(block, outputs)
        if UNCERTAINTY in found and (familiarity := self.model.familiarity):
            novel = novelty(familiarity, self.reader, self.scale, Tile(tile.plane, window))
            found[UNCERTAINTY] = np.maximum(found[UNCERTAINTY], novel)
        results = [
            found[name] if name == _GUIDES else self._laid_out(found[name], self.layout(name))
            for name in outputs
        ]
        if stack.missing is not None:
            results = [values * ~stack.missing[inner] for values in results]
        if shape != self.plane_shape:
            results = [
                under(each, tile.window, self.plane_shape, window, shape) for each in results
            ]
            if self.image.dtype.kind == "f":  # Resampling filled in the missing pixels.
                known = np.isfinite(self.reader.grid.read_level(*tile)).all(axis=0)
                results = [values * known for values in results]
            if (absent := self.reader.absent(*tile, self.level)) is not None:
                results = [values * ~absent for values in results]
        return results

    def _blank(self, tile: Tile, outputs: Sequence[str]) -> list[Array]:
        return [
            np.zeros((depth, *shape_of(tile.window)), dtype)
            for depth, dtype in map(self._form, outputs)
        ]

    def _form(self, output: str) -> tuple[int, np.dtype]:
        if output == _GUIDES and self.model.objects:
            return 2 * len(self.model.objects.classes), np.dtype("f4")
        layout = self.layout(output)
        return layout.depth, layout.dtype

    def _outputs(self, block: Block, outputs: Sequence[str]) -> dict[str, Array]:
        fitted, found = self.model.fitted, dict[str, Array]()
        if _GUIDES in outputs and (objects := self.model.objects):
            found[LABELS], guides = objects.guided(fitted, self.model.ids, block)
            found[_GUIDES] = guides.reshape(-1, *block.shape)
        elif PROBABILITIES in outputs or (UNCERTAINTY in outputs and not fitted.crisp):
            found[LABELS], found[PROBABILITIES] = fitted.classify(block)
        elif LABELS in outputs or OBJECTS in outputs:
            found[LABELS] = fitted.labels(block)
        if OBJECTS in outputs and (objects := self.model.objects):
            found[OBJECTS] = np.isin([0, *self.model.ids], objects.ids)[found[LABELS]]
        if UNCERTAINTY in outputs and fitted.crisp:
            found[UNCERTAINTY] = np.zeros(block.shape, np.float32)
        elif UNCERTAINTY in outputs:
            found[UNCERTAINTY] = uncertainty(found[PROBABILITIES])
        return found | {name: fitted.extra(name, block) for name in outputs if name not in found}

    def _laid_out(self, values: Array, layout: Layout) -> Array:
        """From a method's own numbers and units to the user's."""
        if layout.kind is OutputKind.LABELS:
            values = self._class_ids(values, layout.dtype)
        if layout.kind is OutputKind.PICTURE:
            picture = np.zeros((layout.depth, *values.shape[1:]), layout.dtype)
            channels = list(self.reader.grid.channels or range(layout.depth))
            picture[channels] = self.scale.undone(values, layout.dtype)
            return picture
        if layout.kind is not OutputKind.PER_CLASS:
            return values[np.newaxis]
        if len(values) == layout.depth:
            return values
        every_class = np.zeros((layout.depth, *values.shape[1:]), np.float32)
        every_class[np.isin([each.id for each in self.model.classes], self.model.ids)] = values
        return every_class

    def _class_ids(self, labels: Integers, dtype: np.dtype) -> Integers:
        ids = self.model.ids
        if ids[-1] == len(ids):  # The ids are 1, 2, 3, ... as the labels already are.
            return labels.astype(dtype, copy=False)
        return np.array([0, *ids], dtype)[labels]


def output_kinds(method: type[Method], objects: bool = False) -> dict[str, OutputKind]:
    """The kind of each of a method's outputs, by name, for a model with or without objects."""
    extras = {name: extra.kind for name, extra in method.extras.items()}
    return ONE_PASS | extras | ({OBJECTS: OutputKind.OBJECTS} if objects else {})


def output_kind(method: type[Method], output: str, objects: bool = False) -> OutputKind:
    """The kind of one output. An unknown name raises ValueError."""
    if output == OBJECTS and not objects:
        raise ValueError(NO_OBJECTS)
    if output not in (kinds := output_kinds(method, objects)):
        raise ValueError(f"There is no output {output!r}. Choose from {', '.join(kinds)}.")
    return kinds[output]


def uncertainty(probabilities: Floats) -> Floats:
    """1 where the two likeliest classes tie, and 0 where one is certain.

    Parameters
    ----------
    probabilities : ndarray of shape (classes, rows, columns)

    Returns
    -------
    ndarray of shape (rows, columns)
    """
    if len(probabilities) == 1:
        return 1 - np.abs(2 * probabilities[0] - 1)
    first, second = probabilities[0], np.zeros_like(probabilities[0])
    for plane in probabilities[1:]:
        first, second = np.maximum(first, plane), np.maximum(second, np.minimum(first, plane))
    return 1 - (first - second)
