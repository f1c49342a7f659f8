"""Computed tiles, kept compressed so that a result can be read many times at little cost."""

import tempfile
import threading
import weakref
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from ...core.blocks import Array, Window
from ...core.method import Progress
from ...data.windows import Plane, Tile, area, overlap, relative, shape_of
from .result import Result

# Past this, the tiles move to a temporary file.
_MEMORY_BYTES = 64 * 2**20


class Packed(NamedTuple):
    """A compressed array."""

    content: bytes
    shape: tuple[int, ...]
    dtype: np.dtype

    @classmethod
    def of(cls, values: Array) -> "Packed":
        """Compress it."""
        from imagecodecs import zstd_encode

        return cls(bytes(zstd_encode(values.tobytes(), level=1)), values.shape, values.dtype)

    def unpacked(self) -> Array:
        """The array, read-only."""
        from imagecodecs import zstd_decode

        return np.frombuffer(zstd_decode(self.content), self.dtype).reshape(self.shape)


class _Patch(NamedTuple):
    window: Window
    #: Where its content lies in the store's file.
    start: int
    length: int
    #: Without the content.
    packed: Packed
    #: What each of its values stands for.
    lookup: Array | None


class TileStore:
    """Takes patches that cover a result, and gives any window. A later one covers, but for 0."""

    def __init__(self, tile_shape: tuple[int, int], content: bytes = b"") -> None:
        self._tile_shape = tile_shape
        self._patches: list[_Patch] = []
        self._cells: dict[tuple[Plane, int, int], list[int]] = defaultdict(list)
        self._lock = threading.Lock()
        self._file = tempfile.SpooledTemporaryFile(_MEMORY_BYTES)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._file.write(content)

    def __reduce__(self) -> tuple[Any, ...]:
        with self._lock:
            self._file.seek(0)
            state = {"_patches": self._patches, "_cells": self._cells}
            return TileStore, (self._tile_shape, self._file.read()), state

    def __len__(self) -> int:
        return len(self._patches)

    def add(self, tile: Tile, packed: Packed, numbers: range | None = None) -> None:
        """Keep any window's (depth, rows, columns). With ``numbers``, 1, 2, ... stand for those."""
        lookup = (
            None if numbers is None else np.r_[0, numbers.start : numbers.stop].astype(np.uint32)
        )
        with self._lock:
            start, length = self._file.seek(0, 2), self._file.write(packed.content)
            for cell in self._cells_under(tile):
                self._cells[cell].append(len(self))
            empty = packed._replace(content=b"")
            self._patches.append(_Patch(tile.window, start, length, empty, lookup))

    def renumber(self, numbers: Array, since: int) -> None:
        """In the patches from ``since`` on, n becomes ``numbers[n - 1]``, and 0 stays 0."""
        table = np.append(0, numbers)
        for patch in self._patches[since:]:
            if patch.lookup is not None:
                patch.lookup[:] = table[patch.lookup]

    def read(self, tile: Tile) -> Array:
        """(depth, rows, columns)."""
        result = np.empty(0)
        for index in sorted({at for cell in self._cells_under(tile) for at in self._cells[cell]}):
            window, start, length, packed, lookup = self._patches[index]
            if not area(shared := overlap(window, tile.window)):
                continue
            with self._lock:
                self._file.seek(start)
                packed = packed._replace(content=self._file.read(length))
            held = packed.unpacked()[:, *relative(shared, window)]
            values = held if lookup is None else lookup.take(held)
            if result.size:
                np.copyto(result[:, *relative(shared, tile.window)], values, where=held != 0)
            elif shared == tile.window and lookup is not None:
                result = values
            else:
                result = np.zeros((len(values), *shape_of(tile.window)), values.dtype)
                result[:, *relative(shared, tile.window)] = values
        return result

    def _cells_under(self, tile: Tile) -> Iterator[tuple[Plane, int, int]]:
        rows, columns = (
            range(span.start // size, -(-span.stop // size))
            for span, size in zip(tile.window, self._tile_shape, strict=True)
        )
        return product([tile.plane], rows, columns)


def mapped(
    result: Result,
    work: Callable[[Tile], Any],
    progress: Progress | None = None,
    executor: Executor | None = None,
    tiles: Sequence[Tile] | None = None,
) -> Iterator[tuple[Tile, Any]]:
    """As `Result.stream`, with other work for each tile."""
    return replace(result, compute=work).stream(tiles, progress, executor)


def stored(
    result: Result, progress: Progress | None = None, executor: Executor | None = None
) -> Result:
    """The same result, computed now and once."""
    store = TileStore(result.tile_shape)
    for tile, packed in mapped(result, partial(_packed, result.compute), progress, executor):
        store.add(tile, packed)
    return replace(result, compute=store.read)


def _packed(compute: Callable[[Tile], Array], tile: Tile) -> Packed:
    return Packed.of(compute(tile))
