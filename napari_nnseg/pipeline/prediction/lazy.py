"""A prediction as a dask array."""

import copy
import uuid
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import dask.array as da
import numpy as np
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import DataNode, Task, TaskRef

from ...core.blocks import Array, Integers
from ...core.outputs import OutputKind
from ...data.arrays import Sliceable
from ...data.windows import Tile
from ..backbone.sharing import send_weights
from ..objects.lazy import lazy_objects
from ..objects.numbering import Numbering
from ..tiling.blas import one_blas_thread
from .prediction import LABELS, OBJECTS, PROBABILITIES, Prediction


@dataclass(frozen=True)
class _Chunks:
    """Stands in for a dask array inside a task, with only the chunks that the task was given."""

    shape: tuple[int, ...]
    dtype: np.dtype
    #: Each chunk's first index, and its values.
    pieces: tuple[tuple[tuple[int, ...], Sliceable], ...] = ()

    def __getitem__(self, index: tuple[slice, ...]) -> Array:
        start, stop, _ = np.transpose(
            [s.indices(n) for s, n in zip(index, self.shape, strict=True)]
        )
        result = np.empty(stop - start, self.dtype)
        for origin, values in self.pieces:
            low, high = np.maximum(start, origin), np.minimum(stop, np.add(origin, values.shape))
            if (low < high).all():
                into = tuple(map(slice, low - start, high - start))
                result[into] = values[tuple(map(slice, low - origin, high - origin))]
        return result


def _reading(prediction: Prediction, levels: tuple[Sliceable, ...]) -> Prediction:
    grid = prediction.reader.grid
    other = copy.copy(prediction)
    image = replace(grid.image, levels=levels)
    other.reader = replace(prediction.reader, grid=replace(grid, image=image))
    if prediction.regions is not None:
        other.regions = copy.copy(prediction.regions)
        other.regions.image = image
    return other


def _compute(
    prediction: Prediction,
    output: str,
    tile: Tile,
    origins: list[tuple[int, ...]],
    *chunks: Sliceable,
) -> Array:
    if chunks:
        pieces = tuple(zip(origins, chunks, strict=True))
        levels = tuple(_Chunks(a.shape, a.dtype, pieces) for a in prediction.image.levels)
        prediction = _reading(prediction, levels)
    with one_blas_thread():
        return prediction.layout(output).placed(tile, prediction.compute(tile, output))[1]


def _chunks_under(
    prediction: Prediction, tile: Tile, edges: list[Integers]
) -> list[tuple[int, ...]]:
    reader, image = prediction.reader, prediction.image
    window = prediction.source_window(tile.window)
    planes = reader.planes_around(tile.plane)
    first, last = image.index(planes[0], window), image.index(planes[-1], window)
    ranges = [
        range(
            np.searchsorted(along, first[axis].start, "right") - 1,
            np.searchsorted(along, last[axis].stop, "left"),
        )
        if axis in first
        else range(len(along) - 1)
        for axis, along in zip(image.axes, edges, strict=True)
    ]
    return list(product(*ranges))


def _masks(prediction: Prediction) -> da.Array:
    """A few classes to a chunk, so that one mask of thousands costs little more than the labels."""
    labels = lazy_result(prediction, LABELS)
    ids = da.from_array(np.array([each.id for each in prediction.model.classes], labels.dtype), 16)
    return (ids[(..., *[np.newaxis] * labels.ndim)] == labels).astype(np.float32)


def lazy_result(prediction: Prediction, output: str) -> da.Array:
    """One output as a dask array. Nothing is computed yet.

    Each task depends on just the chunks of a dask image that it reads, as a cluster needs.

    Returns
    -------
    dask array
        Shaped as ``prediction.layout(output)`` says, with a chunk for each tile.
    """
    if output == PROBABILITIES and prediction.model.fitted.crisp:
        return _masks(prediction)
    send_weights(prediction.model.fitted)
    layout, image = prediction.layout(output), prediction.image
    if output == OBJECTS:
        return lazy_objects(lazy_result(prediction, LABELS), prediction.tiled(), Numbering())
    # napari caches by name, so each prediction needs a new one.
    name = f"nnseg-{output}-{uuid.uuid4().hex}"
    source: Any = image.levels[prediction.level]
    shared, edges = prediction, []
    if prediction.reads_dask:
        edges = [np.cumsum([0, *sizes]) for sizes in source.chunks]
        shared = _reading(prediction, tuple(_Chunks(a.shape, a.dtype) for a in image.levels))
    result = prediction.tiled(output)
    shared_key = f"model-{name}"
    graph: dict[Any, Any] = {shared_key: DataNode(shared_key, shared)}
    for tile in result.tiles():
        key = (name, *layout.chunk_index(tile, result.tile_shape))
        under = _chunks_under(prediction, tile, edges) if edges else []
        origins = [tuple(int(along[i]) for along, i in zip(edges, at, strict=True)) for at in under]
        needed = [TaskRef((source.name, *at)) for at in under]
        graph[key] = Task(key, _compute, TaskRef(shared_key), output, tile, origins, *needed)
    steps = dict.fromkeys(image.plane_axes, 1) | dict(zip("YX", result.tile_shape, strict=True))
    array = da.Array(
        HighLevelGraph.from_collections(name, graph, dependencies=[source] if edges else []),
        name,
        da.core.normalize_chunks(tuple(steps.get(axis, -1) for axis in layout.axes), layout.shape),
        meta=np.empty((0,) * len(layout.shape), layout.dtype),
    )
    if layout.kind is OutputKind.OBJECTS:
        return lazy_objects(array, result, Numbering(restart=True))
    return array
