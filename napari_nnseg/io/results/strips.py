"""A result as the compressed strips of a hyperstack's pages."""

import math
from collections.abc import Callable, Generator
from concurrent.futures import Executor
from contextlib import closing
from functools import partial
from itertools import chain
from pathlib import Path

from ...core.blocks import Array
from ...core.method import Progress
from ...core.progress import part_of
from ...data.windows import Tile, split, whole
from ...pipeline.tiling.mapping import mapped
from ...pipeline.tiling.result import Read, Result
from ...pipeline.tiling.stored import TileStore, store_of, stored
from .hyperstack import Hyperstack
from .pixels import assembled

_STRIP_BYTES = 2**18
_COMPUTING_SHARE = 0.8


def strip_rows(stack: Hyperstack) -> int:
    """The height of each strip but a page's last."""
    height, width = stack.layout.plane_shape
    return min(max(_STRIP_BYTES // (width * stack.samples * stack.dtype.itemsize), 1), height)


def strips_of(
    result: Result,
    encode: Callable[[Array], list[bytes]],
    folder: Path,
    progress: Progress | None,
    executor: Executor | None,
) -> Generator[bytes]:
    """In the file's order. ``encode`` gives each page's strip of (depth, rows, columns).

    Tiles that are narrower than the plane are computed first, and wait in ``folder``.
    """
    stack, (height, width) = Hyperstack(result.layout), result.layout.plane_shape
    rows, tile_shape = strip_rows(stack), result.tile_shape
    # A band of strips is one item of work, with about as many pixels as a tile.
    band = math.ceil(tile_shape[0] * min(tile_shape[1] / width, 1) / rows) * rows, width
    bands = [
        Tile(at, each) for at in stack.planes() for each in split(whole((height, width)), band)
    ]
    with closing(TileStore(band, folder=folder)) as store:
        if tile_shape[1] < width and not store_of(result.compute):
            result = stored(result, part_of(progress, 0, _COMPUTING_SHARE), executor, store)
            progress = part_of(progress, _COMPUTING_SHARE, 1)
        work = partial(_band, stack, band if store_of(result.compute) else tile_shape, encode)
        strips: list[list[bytes]] = []
        with closing(mapped(result, work, progress, executor, bands)) as made:
            for tile, found in made:
                strips += found
                if tile.window[0].stop == height:
                    yield from chain.from_iterable(zip(*strips, strict=True))
                    strips = []


def _band(
    stack: Hyperstack,
    tile_shape: tuple[int, int],
    encode: Callable[[Array], list[bytes]],
    read: Read,
    band: Tile,
) -> list[list[bytes]]:
    values, rows = assembled(read, band, tile_shape, stack), strip_rows(stack)
    return [encode(values[:, top : top + rows]) for top in range(0, values.shape[1], rows)]
