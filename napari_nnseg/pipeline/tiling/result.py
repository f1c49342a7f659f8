"""A result that may be larger than memory: what writers and measurements work from."""

import math
from collections.abc import Callable, Generator, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from ...core.blocks import Array, Floats
from ...core.method import Progress
from ...core.objects.recipe import ObjectRecipe
from ...core.outputs import OutputKind
from ...data.annotations import Shape
from ...data.classes import LabelClass
from ...data.image import Image
from ...data.windows import Tile, split, whole
from .tiles import even_tile_shape, in_parallel

#: Gives (depth, rows, columns) for any window of a result.
Read = Callable[[Tile], Array]


class Layout(NamedTuple):
    """What one output looks like. Its tiles are (depth, rows, columns).

    Attributes
    ----------
    axes : str
        Of the whole result. K counts classes.
    """

    kind: OutputKind
    dtype: np.dtype
    depth: int
    axes: str
    shape: tuple[int, ...]

    @property
    def sizes(self) -> dict[str, int]:
        """The length of each axis."""
        return dict(zip(self.axes, self.shape, strict=True))

    @property
    def plane_axes(self) -> str:
        """The axes along which planes lie, such as T and Z."""
        return "".join(axis for axis in self.axes if axis not in "KCSYX")

    @property
    def plane_shape(self) -> tuple[int, int]:
        """Rows and columns."""
        return self.sizes["Y"], self.sizes["X"]

    def chunk_index(self, tile: Tile, tile_shape: tuple[int, int]) -> tuple[int, ...]:
        """A tile's place along each axis, in an array that has a chunk for each tile."""
        cell = (span.start // size for span, size in zip(tile.window, tile_shape, strict=True))
        index = dict(zip(self.plane_axes + "YX", (*tile.plane, *cell), strict=True))
        return tuple(index.get(axis, 0) for axis in self.axes)

    def placed(self, tile: Tile, values: Array) -> tuple[tuple[slice, ...], Array]:
        """An index into the whole result, and a tile's values with the whole result's axes."""
        planes = (slice(at, at + 1) for at in tile.plane)
        index = dict(zip(self.plane_axes + "YX", (*planes, *tile.window), strict=True))
        sizes = self.sizes | {axis: span.stop - span.start for axis, span in index.items()}
        stacked = sorted(self.axes, key="KCSYX".find)
        values = values.reshape([sizes[axis] for axis in stacked])
        return (
            tuple(index.get(axis, slice(None)) for axis in self.axes),
            values.transpose([stacked.index(axis) for axis in self.axes]),
        )


@dataclass(frozen=True)
class Separable:
    """What it takes to make a model's objects of its labels.

    Attributes
    ----------
    guided : callable
        For any window, the model's own labels and the guides for cuts. See `Prediction.guided`.
    source : callable
        Gives those labels alone. A result that is computed by it needs no pass of its own.
    zoom : float
        The result's pixels across one of the recipe's.
    image : Image
        What was labelled, since kinds go by intensity too.
    fixes : tuple of Shape
        What the user split, merged, deleted and added, in order.
    """

    recipe: ObjectRecipe
    guided: Callable[[Tile], tuple[Array, Floats]]
    source: Read
    zoom: float
    image: Image
    fixes: tuple[Shape, ...] = ()


@dataclass(frozen=True)
class Result:
    """One output of a whole image, computed a tile at a time.

    Attributes
    ----------
    compute : callable
        Gives (depth, rows, columns) for any window. Safe in threads, and can be sent to a
        cluster.
    tile_shape : tuple
        What is quickest to compute.
    spacing : mapping
        As in `Image`, for the result's own pixels.
    full_shape : tuple
        The plane shape of the image's finest level, which annotations and outlines refer to.
    caveats : callable
        Gives the columns that say how far a table of it can be trusted. It may read the image.
    objects : Separable or None
        For the labels of a model that has objects.
    """

    layout: Layout
    compute: Read
    tile_shape: tuple[int, int]
    classes: tuple[LabelClass, ...]
    spacing: Mapping[str, float]
    calibrated: bool
    full_shape: tuple[int, int]
    caveats: Callable[[], Mapping[str, float]] = dict
    objects: Separable | None = None

    @classmethod
    def of_labels(
        cls, labels: Image, classes: Sequence[LabelClass], full_shape: tuple[int, int] | None = None
    ) -> Self:
        """From labels that exist already, in memory or in a file."""
        layout = Layout(OutputKind.LABELS, labels.dtype, 1, labels.label_axes, labels.label_shape())
        return cls(
            layout,
            partial(_read, labels),
            even_tile_shape(labels.plane_shape(), 2048),
            tuple(classes),
            labels.spacing,
            labels.calibrated,
            full_shape or labels.plane_shape(),
        )

    def tiles(self) -> list[Tile]:
        """Plane by plane, and row by row."""
        layout = self.layout
        windows = split(whole(layout.plane_shape), self.tile_shape)
        planes = np.ndindex(*(layout.sizes[axis] for axis in layout.plane_axes))
        return [Tile(plane, window) for plane in planes for window in windows]

    def stream(
        self,
        tiles: Sequence[Tile] | None = None,
        progress: Progress | None = None,
        executor: Executor | None = None,
    ) -> Generator[tuple[Tile, Array]]:
        """`compute` each tile, on all cores, in order and in bounded memory."""
        tiles = self.tiles() if tiles is None else tiles
        results = in_parallel(self.compute, tiles, executor)
        for done, (values, tile) in enumerate(zip(results, tiles, strict=True), start=1):
            yield tile, values
            if progress:
                progress(done / len(tiles))

    def array(self, progress: Progress | None = None) -> Array:
        """Compute all of it, on all cores.

        Returns
        -------
        ndarray
            Of the layout's shape and type.

        Raises
        ------
        ValueError
            If it is larger than the machine's memory.
        """
        size = math.prod(self.layout.shape) * self.layout.dtype.itemsize
        if size > 2**28 and size > _memory():
            raise ValueError(
                f"The result takes {size / 1e9:.0f} GB, more than this machine's memory. Ask for "
                "it lazily (lazy=True), or write it to a file."
            )
        result = np.empty(self.layout.shape, self.layout.dtype)
        for tile, values in self.stream(progress=progress):
            index, values = self.layout.placed(tile, values)
            result[index] = values
        return result


def _memory() -> int:
    import psutil

    return psutil.virtual_memory().total


def _read(image: Image, tile: Tile) -> Array:
    return image.read(*tile)
