"""The parts of a result that have been computed so far."""

import threading
from collections import deque
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...core.blocks import Context, Window
from ...data.annotations import Annotations
from ...data.marks import Marks
from ...data.windows import (
    Plane,
    Tile,
    area,
    around_nonzero,
    grown,
    overlap,
    relative,
    shape_of,
    shifted,
    split,
    whole,
)
from ..prediction.corrections import laid_over, painting
from ..prediction.prediction import LABELS, Prediction
from ..tiling.result import Result
from ..tiling.tiles import TILE_STEP

#: Past this, the oldest tiles are forgotten, and computed again when they come back into view.
MAX_BYTES = 512 * 2**20


class Canvas:
    """One output of a prediction. Reading it never computes, so it never blocks a window."""

    def __init__(
        self,
        prediction: Prediction,
        output: str,
        result: Result | None = None,
        frozen: bool = False,
    ) -> None:
        """``frozen`` says that the result is read from a file, and owes nothing to the model."""
        self.prediction, self.output = prediction, output
        self.result = result or prediction.tiled(output)
        self.layout = self.result.layout
        self._tiles: deque[tuple[Tile, NDArray[Any]]] = deque()
        #: From a stand-in. They are read like the others, but still count as missing.
        self._drafts: deque[tuple[Tile, NDArray[Any]]] = deque()
        self._bytes = 0
        self._lock = threading.Lock()
        self.frozen = frozen
        self.correct(None)

    def correct(self, corrections: Annotations | None) -> None:
        """Lay these over the labels from now on. Other outputs, and frozen labels, take none."""
        self._on_grid = None
        if self.output == LABELS and not self.frozen and corrections and corrections.shapes:
            self._on_grid = cache(partial(self._laid_out, painting(corrections)))

    def corrected(self, tile: Tile, values: NDArray[Any], step: int = 1) -> NDArray[Any]:
        """Values for every ``step``-th pixel of a tile, with the corrections."""
        if (on_grid := self._on_grid) is None or not values.size:
            return values
        starts = (span.start // step for span in tile.window)
        rows, columns = (slice(a, a + n) for a, n in zip(starts, values.shape[1:], strict=True))
        return laid_over(values, on_grid(step), Tile(tile.plane, (rows, columns)))

    def _laid_out(self, corrections: Annotations, step: int) -> Marks:
        height, width = (-(-size // step) for size in self.prediction.plane_shape)
        return Marks(corrections, self.prediction.image, (height, width))

    def add(self, tile: Tile, values: NDArray[Any], draft: bool = False) -> None:
        with self._lock:
            for at in reversed([at for at, each in enumerate(self._drafts) if each[0] == tile]):
                self._bytes -= self._drafts[at][1].nbytes
                del self._drafts[at]
            (self._drafts if draft else self._tiles).append((tile, values))
            self._bytes += values.nbytes
            while self._bytes > MAX_BYTES and len(self._drafts) + len(self._tiles) > 1:
                self._bytes -= (self._drafts or self._tiles).popleft()[1].nbytes

    def tiles(self, plane: Plane, drafts: bool = False) -> list[tuple[Window, NDArray[Any]]]:
        """Drafts come first, so that the others are laid over them."""
        with self._lock:
            held = (*(self._drafts if drafts else ()), *self._tiles)
            return [(tile.window, values) for tile, values in held if tile.plane == plane]

    def read(self, tile: Tile, step: int = 1, depths: Any = slice(None)) -> NDArray[Any]:
        """(depths, rows, columns) of every ``step``-th pixel; 0 where nothing is computed yet."""
        size = (-(-side // step) for side in shape_of(tile.window))
        result = np.zeros((len(np.arange(self.layout.depth)[depths]), *size), self.layout.dtype)
        for window, values in self.tiles(tile.plane, drafts=True):
            if not area(overlap(window, tile.window)):
                continue
            shared = relative(overlap(window, tile.window), tile.window)
            into = [slice(-(-span.start // step), -(-span.stop // step)) for span in shared]
            first = [
                span.start * step + wanted.start - held.start
                for span, wanted, held in zip(into, tile.window, window, strict=True)
            ]
            part = result[:, into[0], into[1]]
            if part.size:
                taken = values[:, first[0] :: step, first[1] :: step]
                part[:] = taken[depths, : part.shape[1], : part.shape[2]]
        return self.corrected(tile, result, step)

    def missing(self, tile: Tile) -> list[Tile]:
        """The tiles to compute to fill a window, from its middle outwards."""
        shape = self.prediction.plane_shape
        todo = np.zeros([-(-size // TILE_STEP) for size in shape], bool)
        todo[_in_steps(grown(tile.window, Context(0, TILE_STEP), shape))] = True
        for window, _ in self.tiles(tile.plane):
            todo[_in_steps(window)] = False

        def needed(window: Window) -> Window | None:
            steps = _in_steps(window)
            if (found := around_nonzero(todo[steps])) is None:
                return None
            rows, columns = (
                slice(span.start * TILE_STEP, span.stop * TILE_STEP)
                for span in shifted(found, steps[0].start, steps[1].start)
            )
            return overlap((rows, columns), whole(shape))

        if not area(tile.window) or (outer := needed(whole(shape))) is None:
            return []
        tile_shape = self.prediction.tile_shape(self.output, outer)
        windows = filter(None, map(needed, split(outer, tile_shape)))
        middle = _middle(tile.window)
        return [
            Tile(tile.plane, window)
            for window in sorted(windows, key=lambda each: np.hypot(*(_middle(each) - middle)))
        ]


def _in_steps(window: Window) -> Window:
    rows, columns = (slice(s.start // TILE_STEP, -(-s.stop // TILE_STEP)) for s in window)
    return rows, columns


def _middle(window: Window) -> NDArray[np.float64]:
    return np.array([(span.start + span.stop) / 2 for span in window])
