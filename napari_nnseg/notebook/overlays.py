"""Sends each view the part of the result that it looks at."""

import itertools
import math
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple

from ..data.annotations import Annotations
from ..data.classes import LabelClass
from ..data.coordinates import rescaled
from ..data.windows import Tile, area
from ..pipeline.live.canvas import Canvas
from ..study.pictures import Channel
from .colouring import coloured
from .messages import Send
from .runs import packed
from .tiles import placed

# A quick result replaces the old one in one go, with no flicker; a slow one is seen to grow.
_PARTIAL_EVERY = 0.3
# Past this, as with the probabilities of hundreds of classes, a frame is coarser than the screen.
_FRAME_VALUES = 64_000_000


@dataclass
class Viewport:
    """What one view looks at."""

    tile: Tile
    #: Pixels of the image's finest level per pixel of the screen.
    step: int
    channels: list[Channel]
    #: The one class that it shows; 0 for all.
    only: int = 0
    #: The canvas that it has been sent with no gaps.
    has: Canvas | None = None


class _Source(NamedTuple):
    canvas: Canvas
    revision: int


class Overlays:
    def __init__(self, send: Send) -> None:
        self._send = send
        self.viewports: dict[str, Viewport] = {}
        self._source: _Source | None = None
        self._classes: tuple[LabelClass, ...] = ()
        self._due = 0.0
        # Frames come from two threads, and must leave in the order in which they were read.
        self._sending = threading.Lock()
        # The browser decodes them at their own pace, so it needs to know which is the newer.
        self._serials = itertools.count(1)
        self._pool = ThreadPoolExecutor(1, "nnseg-overlay")

    def look(self, view: str, viewport: Viewport) -> None:
        self.viewports[view] = viewport
        self._pool.submit(self._frame, view, viewport)

    def show(self, canvas: Canvas, revision: int) -> None:
        self._source, self._due = _Source(canvas, revision), time.monotonic() + _PARTIAL_EVERY

    def correct(self, corrections: Annotations) -> None:
        """Lay these over the labels that are on show."""
        self._classes = corrections.classes
        if source := self._source:
            source.canvas.correct(corrections)
            for view, viewport in self.viewports.items():
                if viewport.has is source.canvas:
                    viewport.has = None
                    self._frame(view, viewport)

    def forget_views(self) -> None:
        """Each will say again where it looks, and may have missed that there is no result."""
        self.viewports.clear()
        if self._source is None:
            self.clear()

    def clear(self) -> None:
        with self._sending:
            self._source = None
            self._send({"type": "overlay", "serial": next(self._serials)}, [])

    def refresh(self, partial: bool = False) -> None:
        """More has been computed. Views with gaps get it only now and then, or if ``partial``."""
        if time.monotonic() >= self._due:
            partial, self._due = True, time.monotonic() + _PARTIAL_EVERY
        for view, viewport in self.viewports.items():
            self._frame(view, viewport, partial)

    def close(self) -> None:
        self.viewports.clear()
        self._pool.shutdown(wait=False, cancel_futures=True)

    def _frame(self, view: str, viewport: Viewport, partial: bool = True) -> None:
        with self._sending:
            source = self._source
            if (
                source
                and viewport.has is not source.canvas
                and self.viewports.get(view) is viewport
            ):
                self._send_frame(view, viewport, source, partial)

    def _send_frame(self, view: str, viewport: Viewport, source: _Source, partial: bool) -> None:
        canvas, prediction = source.canvas, source.canvas.prediction
        full, shape = prediction.image.plane_shape(), prediction.plane_shape
        tile = Tile(viewport.tile.plane, rescaled(viewport.tile.window, full, shape))
        complete = not canvas.missing(tile)
        if not (complete or partial):
            return
        least_stride = math.ceil(math.sqrt(area(tile.window) * canvas.layout.depth / _FRAME_VALUES))
        stride = max(round(viewport.step * shape[1] / full[1]), least_stride, 1)
        how = viewport.channels, viewport.only, self._classes
        picture, key = coloured(canvas, tile, stride, *how)
        frame = {
            "type": "overlay",
            "to": view,
            "serial": next(self._serials),
            "revision": source.revision,
            "complete": complete,
            "output": canvas.output,
            "only": viewport.only,
            "key": key,
            "plane": list(tile.plane),
            "bounds": placed(tile.window, stride, shape, full),
        }
        packing, buffers = packed(picture)
        self._send(frame | packing, buffers)
        if complete:
            viewport.has = canvas
