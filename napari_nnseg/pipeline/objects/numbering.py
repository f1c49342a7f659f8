"""Numbers for the regions of a mask: from 1 in each plane, in reading order, for any tiling."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...core.blocks import Integers
from ...core.method import Progress
from ...data.windows import Tile
from ..tiling.result import Result
from ..tiling.stored import Packed, TileStore, mapped
from .components import Joiner, Rim, pieces_of, runs_of

NUMBER_TYPE = np.dtype(np.uint32)


class Outline(NamedTuple):
    """All that must be known of a tile's pieces to number them."""

    tile: Tile
    rim: Rim
    #: Each piece's first pixel, as a flat index into the plane.
    firsts: Integers


def cut(tile: Tile, mask: NDArray[Any], plane_width: int) -> tuple[Outline, Packed]:
    numbers, _ = pieces_of(mask.astype(bool, copy=False))
    runs = runs_of(numbers)
    found, first_runs = np.unique(runs.values, return_index=True)
    rows, columns = np.divmod(runs.starts[first_runs[found != 0]], numbers.shape[1])
    firsts = (rows + tile.window[0].start) * plane_width + columns + tile.window[1].start
    return Outline(tile, Rim.of(numbers), firsts), Packed.of(numbers[np.newaxis])


def lookups(outlines: Sequence[Outline]) -> list[NDArray[np.uint32]]:
    """For each tile of one plane, the region's number by the piece's."""
    joiner = Joiner()
    starts = [joiner.add(tile, rim, len(firsts)) for tile, rim, firsts in outlines]
    numbers = joiner.components(np.concatenate([each.firsts for each in outlines])) + 1
    return [np.append(0, part).astype(NUMBER_TYPE) for part in np.split(numbers, starts[1:])]


def numbered(
    masks: Result, progress: Progress | None = None, executor: Executor | None = None
) -> Result:
    """Computes the masks now: no number is known before the whole plane is."""
    height, width = masks.layout.plane_shape
    store, outlines = TileStore(masks.tile_shape), []
    work = partial(_cut_computed, masks.compute, width)
    for tile, (outline, packed) in mapped(masks, work, progress, executor):
        outlines.append(outline)
        store.add(tile, packed)
        if (tile.window[0].stop, tile.window[1].stop) == (height, width):
            for each, lookup in zip(outlines, lookups(outlines), strict=True):
                store.translate(each.tile, lookup)
            outlines = []
    return replace(masks, layout=masks.layout._replace(dtype=NUMBER_TYPE), compute=store.read)


def _cut_computed(
    compute: Callable[[Tile], NDArray[Any]], plane_width: int, tile: Tile
) -> tuple[Outline, Packed]:
    return cut(tile, compute(tile)[0], plane_width)
