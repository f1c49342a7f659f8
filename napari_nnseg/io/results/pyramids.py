"""A result as the compressed chunks of a pyramid, in bounded memory.

Whoever computes a block also halves and compresses it, for as many levels as it fills whole
chunks of. What is then left of all blocks is a smaller result, which is treated likewise.
"""

from collections.abc import Callable, Generator
from concurrent.futures import Executor
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...core.blocks import Array
from ...core.method import Progress
from ...core.progress import part_of
from ...data.windows import Plane, Tile, shifted, split, whole
from ...pipeline.tiling.mapping import mapped
from ...pipeline.tiling.result import Read, Result
from ...pipeline.tiling.stored import Packed, TileStore, store_of
from ...pipeline.tiling.tiles import TILE_STEP
from .hyperstack import Hyperstack
from .pixels import assembled

#: The side of a chunk: what viewers read quickly, and TIFF's readers all accept.
CHUNK = 512
# Of a block that is only read, not computed. Larger ones make fewer tasks, and finish more levels.
_BLOCK_SIDE, _BLOCK_BYTES = 2048, 2**24
# Of the time that is left, for the finer levels rather than for what remains of them.
_FINER_SHARE = 0.95

#: Compresses (depth, `CHUNK`, `CHUNK`) values, as one page or several. Can be sent to a cluster.
Encode = Callable[[Array], list[bytes]]


class Chunk(NamedTuple):
    """One square of one level of a pyramid. Past the plane's edge it holds zeros."""

    level: int
    plane: Plane
    top: int
    left: int
    pages: list[bytes]


def level_shapes(shape: tuple[int, int]) -> list[tuple[int, int]]:
    """Halved until one chunk holds it."""
    shapes = [shape]
    while max(shapes[-1]) > CHUNK:
        shapes.append((-(-shapes[-1][0] // 2), -(-shapes[-1][1] // 2)))
    return shapes


def chunks_of(
    result: Result,
    encode: Encode,
    folder: Path,
    progress: Progress | None,
    executor: Executor | None,
) -> Generator[Chunk]:
    """Every chunk of every level. Coarser levels wait in ``folder`` if they are large."""
    shapes, first, done = level_shapes(result.layout.plane_shape), 0, 0.0
    with ExitStack() as stores:
        while first < len(shapes):
            blocks = replace(result, tile_shape=_block_shape(result))
            levels = range(first, first + _levels_within(blocks.tile_shape, shapes[first:]))
            last = levels.stop == len(shapes)
            tile_shape = (blocks if store_of(result.compute) else result).tile_shape
            work = _Levels(Hyperstack(result.layout), tile_shape, encode, levels, last)
            rest = stores.enter_context(closing(TileStore((CHUNK, CHUNK), folder=folder)))
            until = 1 if last else done + _FINER_SHARE * (1 - done)
            with closing(mapped(blocks, work, part_of(progress, done, until), executor)) as made:
                for _, (chunks, left_over) in made:
                    yield from chunks
                    if left_over:
                        rest.add(*left_over)
            first, done = levels.stop, until
            if not last:
                result = replace(_resized(result, shapes[first]), compute=rest.read)


def _block_shape(result: Result) -> tuple[int, int]:
    """Whole chunks."""
    if not store_of(result.compute):
        height, width = (max((n + TILE_STEP) // CHUNK, 1) * CHUNK for n in result.tile_shape)
        return height, width
    side, pixel = _BLOCK_SIDE, result.layout.depth * Hyperstack(result.layout).dtype.itemsize
    while side > CHUNK and side**2 * pixel > _BLOCK_BYTES:
        side //= 2
    return side, side


def _levels_within(block: tuple[int, int], shapes: list[tuple[int, int]]) -> int:
    """In how many of these levels no chunk lies across two blocks."""
    sides = [side for side, size in zip(block, shapes[0], strict=True) if side < size]
    return sum(all(side % (CHUNK << at) == 0 for side in sides) for at in range(len(shapes)))


def _resized(result: Result, shape: tuple[int, int]) -> Result:
    sizes = result.layout.sizes | dict(zip("YX", shape, strict=True))
    return replace(result, layout=result.layout._replace(shape=tuple(sizes.values())))


@dataclass(frozen=True)
class _Levels:
    """Makes a block's chunks of some levels, and its part of the next level if there is one."""

    stack: Hyperstack
    tile_shape: tuple[int, int]
    encode: Encode
    levels: range
    last: bool

    def __call__(self, read: Read, block: Tile) -> tuple[list[Chunk], tuple[Tile, Packed] | None]:
        values = assembled(read, block, self.tile_shape, self.stack)
        halved = _every_other if self.stack.layout.kind.discrete else _averaged
        (top, left), chunks = (span.start for span in block.window), []
        for level in self.levels:
            for rows, columns in split(whole(values.shape), (CHUNK, CHUNK)):
                pages = self.encode(_filled(values[:, rows, columns]))
                chunks += [Chunk(level, block.plane, top + rows.start, left + columns.start, pages)]
            values, top, left = halved(values), top // 2, left // 2
        if self.last:
            return chunks, None
        window = shifted(whole(values.shape), top, left)
        return chunks, (Tile(block.plane, window), Packed.of(values))


def _filled(values: Array) -> Array:
    if values.shape[1:] == (CHUNK, CHUNK):
        return values
    return np.pad(values, [(0, 0), *((0, CHUNK - size) for size in values.shape[1:])])


def _every_other(values: Array) -> Array:
    return values[:, ::2, ::2]


def _averaged(values: Array) -> Array:
    even = np.pad(values, [(0, 0), *((0, size % 2) for size in values.shape[1:])], "edge")
    rows = np.add(even[:, ::2], even[:, 1::2], dtype=np.result_type(values.dtype, np.float32))
    mean = (rows[..., ::2] + rows[..., 1::2]) / 4
    return (mean if values.dtype.kind == "f" else np.rint(mean)).astype(values.dtype, copy=False)
