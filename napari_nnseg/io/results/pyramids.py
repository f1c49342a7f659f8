"""A result as the square chunks of a pyramid, made in one pass and in bounded memory."""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from itertools import product
from typing import NamedTuple

import numpy as np

from ...core.blocks import Array, Window
from ...data.windows import Plane, Tile, area, overlap, relative, shape_of, shifted, whole
from ...pipeline.tiling.result import Result
from .hyperstack import Hyperstack

#: The side of a chunk: what viewers read quickly, and TIFF's readers all accept.
CHUNK = 512
# Chunks wait along the lower edge of what is done. Past this, the plane is done in columns.
_WAITING_BYTES = 128 * 2**20

#: `Result.stream`, with the progress and executor settled.
Stream = Callable[[Sequence[Tile]], Generator[tuple[Tile, Array]]]


class Chunk(NamedTuple):
    """One square of one level of a pyramid."""

    level: int
    plane: Plane
    window: Window
    #: (depth, rows, columns).
    values: Array


def level_shapes(shape: tuple[int, int]) -> list[tuple[int, int]]:
    """Halved until one chunk holds it."""
    shapes = [shape]
    while max(shapes[-1]) > CHUNK:
        shapes.append((-(-shapes[-1][0] // 2), -(-shapes[-1][1] // 2)))
    return shapes


def chunks_of(result: Result, stream: Stream) -> Generator[Chunk]:
    """Every chunk of every level, as soon as it is complete."""
    layout, dtype = result.layout, Hyperstack(result.layout).dtype
    shapes = level_shapes(layout.plane_shape)
    halved = _every_other if layout.kind.discrete else _averaged
    waiting: dict[tuple[int, Plane, int, int], tuple[Array, int]] = {}

    def added(piece: Chunk) -> Iterator[Chunk]:
        starts = (range(span.start // CHUNK * CHUNK, span.stop, CHUNK) for span in piece.window)
        for top, left in product(*starts):
            key = piece.level, piece.plane, top, left
            window = overlap(shifted(whole((CHUNK, CHUNK)), top, left), whole(shapes[piece.level]))
            values, missing = waiting.pop(key, None) or (
                np.empty((layout.depth, *shape_of(window)), dtype),
                area(window),
            )
            part = overlap(window, piece.window)
            values[:, *relative(part, window)] = piece.values[:, *relative(part, piece.window)]
            if missing > area(part):
                waiting[key] = values, missing - area(part)
                continue
            yield Chunk(piece.level, piece.plane, window, values)
            if piece.level + 1 < len(shapes):
                half = halved(values)
                place = shifted(whole(half.shape), top // 2, left // 2)
                yield from added(Chunk(piece.level + 1, piece.plane, place, half))

    step = 4 * result.tile_shape[1]
    width = max(_WAITING_BYTES // (2 * CHUNK * layout.depth * dtype.itemsize * step), 1) * step
    tiles = sorted(result.tiles(), key=lambda tile: (tile.plane, tile.window[1].start // width))
    with closing(stream(tiles)) as computed:
        for tile, values in computed:
            yield from added(Chunk(0, tile.plane, tile.window, values))


def _every_other(values: Array) -> Array:
    return values[:, ::2, ::2]


def _averaged(values: Array) -> Array:
    even = np.pad(values, [(0, 0), *((0, size % 2) for size in values.shape[1:])], "edge")
    rows = np.add(even[:, ::2], even[:, 1::2], dtype=np.result_type(values.dtype, np.float32))
    mean = (rows[..., ::2] + rows[..., 1::2]) / 4
    return mean if values.dtype.kind == "f" else np.rint(mean)


def planes_of(result: Result, stream: Stream) -> Generator[Array]:
    """Each (depth, rows, columns) plane whole, in the order of a hyperstack."""
    stack, shape = Hyperstack(result.layout), result.layout.plane_shape
    tiles = sorted(result.tiles(), key=lambda tile: stack.position(tile.plane))
    with closing(stream(tiles)) as computed:
        for (_, (rows, columns)), values in computed:
            if rows.start == columns.start == 0:
                plane = np.empty((result.layout.depth, *shape), stack.dtype)
            plane[:, rows, columns] = values
            if (rows.stop, columns.stop) == shape:
                yield plane
