"""Numbered objects as a dask array."""

from collections.abc import Sequence
from dataclasses import replace
from operator import getitem

import dask.array as da
import numpy as np
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import DataNode, List, Task, TaskRef
from dask.tokenize import tokenize

from ...core.blocks import Array, Window
from ...data.windows import Tile, shape_of
from ..tiling.result import Result
from ..tiling.stored import TileStore
from .numbering import ID_TYPE, Cut, Numbering, cut, join
from .volumes import Volume, volumes_of


def lazy_objects(labels: da.Array, result: Result, numbering: Numbering) -> da.Array:
    """As `find_objects`. A chunk waits for its own volume, and for earlier ones' counts.

    Parameters
    ----------
    labels : dask array
        What ``result`` gives, with a chunk for each of its tiles.
    result : Result
    numbering : Numbering

    Returns
    -------
    dask array of uint32, chunked like ``labels``
    """
    name, layout = f"objects-{tokenize(labels, numbering)}", result.layout
    # The model goes into the graph once, and the tiles' tasks refer to it.
    rules = DataNode(f"rules-{name}", replace(numbering, separable=result.objects))
    tasks: list[Task | DataNode] = [rules]
    before: int | TaskRef = 0
    for number, volume in enumerate(volumes_of(result)):
        joined, cuts = (f"join-{name}", number), []
        for z, window in volume.places():
            index = layout.chunk_index(tile := volume.tile(z, window), result.tile_shape)
            chunk = TaskRef((str(labels.name), *index))
            tasks.append(Task((f"cut-{name}", *index), _cut, rules.ref(), volume, z, window, chunk))
            cuts.append(tasks[-1].ref())
            tasks.append(Task((name, *index), _read, volume, tile, TaskRef(joined)))
        tasks.append(Task(joined, _join, rules.ref(), volume, List(*cuts), before))
        if not numbering.restart:
            tasks.append(Task((f"count-{name}", number), getitem, TaskRef(joined), 1))
            before = tasks[-1].ref()
    layer = {task.key: task for task in tasks}
    graph = HighLevelGraph.from_collections(name, layer, [labels])  # type: ignore[list-item]
    return da.Array(graph, name, labels.chunks, meta=np.empty((0,) * labels.ndim, ID_TYPE))


def _cut(numbering: Numbering, volume: Volume, z: int, window: Window, chunk: Array) -> Cut:
    axes = volume.layout.axes
    rows_first = chunk if axes.index("Y") < axes.index("X") else chunk.T
    return cut(numbering, volume, z, window, rows_first.reshape(1, *shape_of(window)))


def _join(
    numbering: Numbering, volume: Volume, cuts: Sequence[Cut], before: int
) -> tuple[TileStore, int]:
    """The volume's numbers, and the last of them."""
    store = TileStore(volume.tile_shape)
    return store, before + len(join(numbering, volume, cuts, store, before, lambda _: None))


def _read(volume: Volume, tile: Tile, joined: tuple[TileStore, int]) -> Array:
    return volume.layout.placed(tile, joined[0].read(tile))[1]
