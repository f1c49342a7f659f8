"""A result's pixels in the pieces that writers want."""

from collections.abc import Generator
from concurrent.futures import Executor

import numpy as np

from ...core.blocks import Array
from ...core.method import Progress
from ...data.windows import Tile, relative, shape_of, split
from ...pipeline.tiling.result import Read, Result
from ...pipeline.tiling.stored import store_of
from .hyperstack import Hyperstack


def assembled(read: Read, block: Tile, tile_shape: tuple[int, int], stack: Hyperstack) -> Array:
    """(depth, rows, columns) in the file's type, read in parts of about ``tile_shape``."""
    shape = shape_of(block.window)
    height, width = (
        -(-size // max(round(size / side), 1)) for size, side in zip(shape, tile_shape, strict=True)
    )
    if (height, width) == shape:
        return read(block).astype(stack.dtype, copy=False)
    values = np.empty((stack.layout.depth, *shape), stack.dtype)
    for window in split(block.window, (height, width)):
        values[:, *relative(window, block.window)] = read(Tile(block.plane, window))
    return values


def tiles_of(
    result: Result, progress: Progress | None, executor: Executor | None
) -> Generator[tuple[Tile, Array]]:
    """`Result.stream`, for a writer that needs all pixels here. Stored ones are here already."""
    return result.stream(None, progress, None if store_of(result.compute) else executor)
