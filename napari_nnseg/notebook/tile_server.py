"""Answers the browser's requests for the image and the paint, off the kernel's main thread."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

from ..data.annotations import Annotations
from ..data.image import Image
from ..pipeline.errors import message_for
from ..pipeline.tiling.tiles import thread_count
from ..study.pictures import Channel, class_picture, composite, encoded
from .messages import Answer, Message, Send
from .tiles import PaintTiles, Tiles


class TileServer:
    """Every request gets one answer. A view has only a few open at a time, so none go stale."""

    def __init__(self, image: Image, send: Send) -> None:
        self.tiles, self._send = Tiles(image), send
        self._paint: PaintTiles | None = None
        self._annotations = Annotations()
        self._paint_version = 0
        self._pool = ThreadPoolExecutor(max(thread_count(), 2), "nnseg-view")

    def show_paint(self, annotations: Annotations) -> Message | None:
        """Returns what a view needs in order to ask for it."""
        before, self._annotations = self._annotations, annotations
        if annotations.painted is None:
            return None
        if self._paint is None or annotations.painted is not before.painted:
            self._paint = PaintTiles(Image((annotations.painted,), self.tiles.image.label_axes))
            self._paint_version += 1
        return {"spans": self._paint.spans, "version": self._paint_version}

    def forget_paint(self) -> None:
        """A lazy array may hold other marks than when it was last read."""
        self._annotations = replace(self._annotations, painted=None)

    def request(self, view: str, serial: int, what: str, **fields: Any) -> None:
        work: Callable[..., Answer] = {
            "image": self._image_tile,
            "paint": self._paint_tile,
            "contrast": self._contrast,
        }[what]  # type: ignore[assignment]

        def answer() -> None:
            try:
                content, buffers = work(**fields)
            except Exception as error:
                content, buffers = {"error": f"Cannot read the image. {message_for(error)}"}, []
            self._send({"type": "answer", "to": view, "serial": serial, **content}, buffers)

        self._pool.submit(answer)

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)
        self.tiles.read.cache_clear()

    def _image_tile(
        self, plane: list[int], address: list[int], channels: Sequence[Any], exact: bool = True
    ) -> Answer:
        values, bounds = self.tiles.read(tuple(plane), *address)
        picture = composite(values, [Channel(*each) for each in channels])
        return {"bounds": bounds}, [encoded(picture, exact)]

    def _paint_tile(self, plane: list[int], address: list[int], **_: Any) -> Answer:
        assert self._paint
        values, bounds = self._paint.read(tuple(plane), *address)
        return {"bounds": bounds}, [encoded(class_picture(values[0], self._annotations.classes))]

    def _contrast(
        self, plane: list[int] | None, addresses: list[Any], bounds: list[float]
    ) -> Answer:
        """With no plane, one that suits the whole stack."""
        planes = self.tiles.some_planes() if plane is None else [tuple(plane)]
        return {"limits": self.tiles.contrast(planes, addresses, bounds)}, []
