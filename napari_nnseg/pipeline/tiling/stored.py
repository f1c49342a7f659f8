"""Computed tiles, kept compressed so that a result can be read many times at little cost."""

import math
import tempfile
import threading
import weakref
from collections import defaultdict
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...core.blocks import Array
from ...core.method import Progress
from ...data.windows import Plane, Tile, area, overlap, relative, shape_of
from .result import Read, Result
from .tiles import in_parallel

# Past this, the tiles move to a temporary file.
_MEMORY_BYTES = 64 * 2**20
# Work on stored tiles is quick, so a task takes this many times more of them.
_STORED_BUNDLE = 8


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
    tile: Tile
    packed: Packed
    #: What each of its values stands for.
    lookup: Array | None


class Excerpt(NamedTuple):
    """The patches of a store that lie under some tiles: little enough to send to a worker."""

    patches: list[_Patch]

    def read(self, tile: Tile) -> Array:
        """(depth, rows, columns), for a window within those tiles."""
        result = np.empty(0)
        for (plane, window), packed, lookup in self.patches:
            if plane != tile.plane or not area(shared := overlap(window, tile.window)):
                continue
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


class TileStore:
    """Takes patches that cover a result, and gives any window. A later one covers, but for 0.

    A store whose file may lie in a ``folder`` must be closed before that can go, on Windows.
    """

    def __init__(
        self, tile_shape: tuple[int, int], content: bytes = b"", folder: Path | None = None
    ) -> None:
        self.tile_shape = tile_shape
        #: Each without its content, and with the start and the length of that in the file.
        self._patches: list[tuple[_Patch, int, int]] = []
        self._cells: dict[tuple[Plane, int, int], list[int]] = defaultdict(list)
        self._lock = threading.Lock()
        name = str(folder) if folder else None
        self._file = tempfile.SpooledTemporaryFile(_MEMORY_BYTES, dir=name)  # noqa: SIM115
        self.close = weakref.finalize(self, self._file.close)
        self._file.write(content)

    def __reduce__(self) -> tuple[Any, ...]:
        with self._lock:
            self._file.seek(0)
            state = {"_patches": self._patches, "_cells": self._cells}
            return TileStore, (self.tile_shape, self._file.read()), state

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
            self._patches.append((_Patch(tile, empty, lookup), start, length))

    def renumber(self, numbers: Array, since: int) -> None:
        """In the patches from ``since`` on, n becomes ``numbers[n - 1]``, and 0 stays 0."""
        table = np.append(0, numbers)
        for patch, _, _ in self._patches[since:]:
            if patch.lookup is not None:
                patch.lookup[:] = table[patch.lookup]

    def read(self, tile: Tile) -> Array:
        """(depth, rows, columns)."""
        return self.excerpt([tile]).read(tile)

    def excerpt(self, tiles: Iterable[Tile]) -> Excerpt:
        """What it takes to read within these tiles. Nothing is unpacked."""
        under = {
            index
            for tile in tiles
            for cell in self._cells_under(tile)
            for index in self._cells[cell]
            if area(overlap(self._patches[index][0].tile.window, tile.window))
        }
        patches = []
        for patch, start, length in (self._patches[index] for index in sorted(under)):
            with self._lock:
                self._file.seek(start)
                packed = patch.packed._replace(content=self._file.read(length))
            patches.append(patch._replace(packed=packed))
        return Excerpt(patches)

    def _cells_under(self, tile: Tile) -> Iterator[tuple[Plane, int, int]]:
        rows, columns = (
            range(span.start // size, -(-span.stop // size))
            for span, size in zip(tile.window, self.tile_shape, strict=True)
        )
        return product([tile.plane], rows, columns)


def store_of(read: Read) -> TileStore | None:
    """The store whose own `TileStore.read` this is, if any."""
    owner = getattr(read, "__self__", None)
    return owner if isinstance(owner, TileStore) else None


def bundle_of(result: Result, executor: Executor | None) -> int:
    """How many tiles make a task, for an executor that wants ``task_bytes`` of them in each."""
    layout, wanted = result.layout, getattr(executor, "task_bytes", 0)
    wanted *= _STORED_BUNDLE if store_of(result.compute) else 1
    in_tile = math.prod(map(min, result.tile_shape, layout.plane_shape)) * layout.depth
    # A few tasks for each thread come first.
    share = math.prod(layout.shape) // getattr(executor, "ahead", 1)
    return max(min(wanted // layout.dtype.itemsize, share) // max(in_tile, 1), 1)


def stored(
    result: Result,
    progress: Progress | None = None,
    executor: Executor | None = None,
    store: TileStore | None = None,
) -> Result:
    """The same result, computed now and once.

    Given an empty ``store``, tiles are cut to its rows, so that those are quick to read.
    """
    if store_of(result.compute):
        return result
    store = TileStore(result.tile_shape) if store is None else store
    work = partial(_patches, result.compute, store.tile_shape[0])
    tiles = result.tiles()
    with closing(in_parallel(work, tiles, executor, bundle=bundle_of(result, executor))) as found:
        for done, patches in enumerate(found, start=1):
            for patch in patches:
                store.add(*patch)
            if progress:
                progress(done / len(tiles))
    return replace(result, compute=store.read)


def _patches(compute: Read, height: int, tile: Tile) -> list[tuple[Tile, Packed]]:
    values, (rows, columns) = compute(tile), tile.window
    starts = range(rows.start // height * height, rows.stop, height)
    windows = (overlap((slice(top, top + height), columns), tile.window) for top in starts)
    return [
        (Tile(tile.plane, each), Packed.of(values[:, *relative(each, tile.window)]))
        for each in windows
    ]
