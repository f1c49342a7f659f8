"""A result's values, with the axes that its layer needs."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...core.outputs import OutputKind
from ...data.windows import Tile
from ...io.images.arrays import LazyArray
from ...pipeline.live.canvas import Canvas
from ...pipeline.tiling.result import Layout

#: The output that `Masks` gives.
MOSAIC = "mosaic"
# napari shows a larger plane sooner from a pyramid.
_LARGEST_PLANE = 4096**2
# napari keeps the coarsest level for good, so that one must be too small to be looked at.
_COARSEST_SIDE = 16


def arranged(values: NDArray[Any], axes: str, sizes: Mapping[str, int]) -> NDArray[Any]:
    """A view with the axes of ``sizes``, repeated along those that ``values`` lacks."""
    if axes == "".join(sizes):
        return values
    strides = dict(zip(axes, values.strides, strict=True))
    return np.lib.stride_tricks.as_strided(
        values, tuple(sizes.values()), tuple(strides.get(axis, 0) for axis in sizes)
    )


class Masks:
    """Stands in for a canvas with a mask for each class. They are made from labels when read."""

    def __init__(self, labels: Canvas) -> None:
        self.labels, self.prediction = labels, labels.prediction
        self._ids = np.array([each.id for each in labels.prediction.model.classes])
        count, layout = len(self._ids), labels.layout
        self.layout = Layout(
            OutputKind.PER_CLASS,
            np.dtype(np.uint8),
            count,
            "K" + layout.axes,
            (count, *layout.shape),
        )

    def read(self, tile: Tile, step: int, depths: NDArray[Any]) -> NDArray[Any]:
        return np.equal.outer(self._ids[depths], self.labels.read(tile, step)[0]).view(np.uint8)


class Preview(LazyArray):
    """Every ``step``-th pixel of what has been computed so far. Reading it computes nothing."""

    def __init__(self, canvas: Canvas | Masks, sizes: Mapping[str, int], step: int = 1) -> None:
        self.canvas, self._step, self._axes = canvas, step, "".join(sizes)
        self.shape = tuple(-(-n // step) if axis in "YX" else n for axis, n in sizes.items())
        self.dtype = np.dtype(np.uint8) if canvas.layout.dtype == bool else canvas.layout.dtype
        # napari reads out to the edges of chunks, and so less often during a pan.
        self.chunks = tuple(256 if axis in "YX" else 1 for axis in sizes)

    def read(self, spans: Sequence[range]) -> NDArray[Any]:
        along, layout, step = (
            dict(zip(self._axes, spans, strict=True)),
            self.canvas.layout,
            self._step,
        )
        rows, columns = (slice(along[a].start * step, (along[a][-1] + 1) * step) for a in "YX")
        deep = "".join(axis for axis in "KCS" if axis in layout.axes)
        depths = np.arange(layout.depth).reshape([layout.sizes[axis] for axis in deep])
        depths = np.ravel(depths[np.ix_(*(along[axis] for axis in deep))])
        axes = layout.plane_axes + deep + "YX"
        values = np.empty([len(along[axis]) for axis in axes], self.dtype)
        for at in np.ndindex(values.shape[: len(layout.plane_axes)]):
            plane = tuple(along[axis][index] for axis, index in zip(axes, at, strict=False))
            read = self.canvas.read(Tile(plane, (rows, columns)), step, depths)
            values[at] = read[:, :: along["Y"].step, :: along["X"].step].reshape(values[at].shape)
        return arranged(values, axes, {axis: len(span) for axis, span in along.items()})


def previews(canvas: Canvas | Masks, sizes: Mapping[str, int]) -> list[Preview]:
    """A pyramid, finest first; of one level if its planes are small."""
    shape = canvas.layout.plane_shape
    halvings = math.log2(max(shape) / _COARSEST_SIDE) if math.prod(shape) > _LARGEST_PLANE else 0
    return [Preview(canvas, sizes, 2**level) for level in range(math.ceil(halvings) + 1)]
