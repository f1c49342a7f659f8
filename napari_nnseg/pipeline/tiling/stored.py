"""Computed tiles, kept compressed so that a result can be read many times at little cost."""

import tempfile
import threading
import weakref
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...core.method import Progress
from ...data.windows import Plane, Tile, overlap, relative, shape_of
from .result import Result

# Past this, the tiles move to a temporary file.
_MEMORY_BYTES = 64 * 2**20


class Packed(NamedTuple):
    content: bytes
    shape: tuple[int, ...]
    dtype: np.dtype

    @classmethod
    def of(cls, values: NDArray[Any]) -> "Packed":
        from imagecodecs import zstd_encode

        return cls(bytes(zstd_encode(values.tobytes(), level=1)), values.shape, values.dtype)

    def unpacked(self) -> NDArray[Any]:
        from imagecodecs import zstd_decode

        return np.frombuffer(zstd_decode(self.content), self.dtype).reshape(self.shape)


class TileStore:
    """Takes the tiles of one grid, and gives any window."""

    def __init__(self, tile_shape: tuple[int, int], content: bytes = b"") -> None:
        self._tile_shape = tile_shape
        self._places: dict[tuple[Plane, int, int], tuple[Any, ...]] = {}
        self._lock = threading.Lock()
        self._file = tempfile.SpooledTemporaryFile(_MEMORY_BYTES)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._file.write(content)

    def __reduce__(self) -> tuple[Any, ...]:
        with self._lock:
            self._file.seek(0)
            return TileStore, (self._tile_shape, self._file.read()), {"_places": self._places}

    def add(self, tile: Tile, packed: Packed) -> None:
        with self._lock:
            start = self._file.seek(0, 2)
            length = self._file.write(packed.content)
        self._places[_key(tile)] = tile.window, start, length, packed._replace(content=b""), None

    def translate(self, tile: Tile, lookup: NDArray[Any]) -> None:
        """From now on the tile's values stand for these entries."""
        self._places[_key(tile)] = *self._places[_key(tile)][:-1], lookup

    def read(self, tile: Tile) -> NDArray[Any]:
        corners = (
            range(span.start // size * size, span.stop, size)
            for span, size in zip(tile.window, self._tile_shape, strict=True)
        )
        result = np.empty(0)
        for top, left in product(*corners):
            window, start, length, packed, lookup = self._places[tile.plane, top, left]
            with self._lock:
                self._file.seek(start)
                packed = packed._replace(content=self._file.read(length))
            shared = overlap(window, tile.window)
            values = packed.unpacked()[:, *relative(shared, window)]
            if lookup is not None:
                values = lookup[values]
            if not result.size:
                result = np.empty((len(values), *shape_of(tile.window)), values.dtype)
            result[:, *relative(shared, tile.window)] = values
        return result


def _key(tile: Tile) -> tuple[Plane, int, int]:
    return tile.plane, tile.window[0].start, tile.window[1].start


def mapped(
    result: Result,
    work: Callable[[Tile], Any],
    progress: Progress | None = None,
    executor: Executor | None = None,
) -> Iterator[tuple[Tile, Any]]:
    """As `Result.stream`, with other work for each tile."""
    return replace(result, compute=work).stream(progress=progress, executor=executor)


def stored(
    result: Result, progress: Progress | None = None, executor: Executor | None = None
) -> Result:
    """The same result, computed now and once."""
    store = TileStore(result.tile_shape)
    for tile, packed in mapped(result, partial(_packed, result.compute), progress, executor):
        store.add(tile, packed)
    return replace(result, compute=store.read)


def _packed(compute: Callable[[Tile], NDArray[Any]], tile: Tile) -> Packed:
    return Packed.of(compute(tile))
