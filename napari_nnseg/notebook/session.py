"""The kernel's half of the widget: the marks and settings that all its views share."""

from collections.abc import Callable
from typing import Any

from ..data.annotations import Shape
from ..data.coordinates import covering
from ..data.image import Image
from ..data.windows import Tile
from ..pipeline.errors import message_for
from ..pipeline.model.model import Model
from .backdrop import Backdrop
from .labeller import Labeller
from .messages import Message, Send
from .outlines import outline
from .overlays import Viewport
from .pictures import Channel, describe_channels
from .settings import Settings
from .sketch import Sketch


class Session:
    def __init__(self, image: Image, annotations: Any, settings: Settings, send: Send) -> None:
        self.image, self.settings, self._send = image, settings, send
        self.sketch = Sketch(image, annotations)
        self._backdrop, self._labeller = Backdrop(image, send), Labeller(send)
        #: The shapes that the views hold.
        self._sent: dict[str, Shape] = {}

    def scene(self) -> Message:
        """What a view is built from."""
        image, tiles = self.image, self._backdrop.tiles
        shapes = self.sketch.annotations.shapes
        return {
            "title": f"{image.axes} {' × '.join(map(str, image.shape))} {image.name}".strip(),
            "size": image.plane_shape()[::-1],
            "planeAxes": [[axis, image.sizes[axis]] for axis in image.plane_axes],
            "channels": describe_channels(image),
            "rgb": image.rgb,
            "trueColour": image.rgb and image.dtype.name == "uint8",
            "spans": tiles.spans,
            "quickOverview": tiles.quick_overview(),
            "firstBox": shapes[0].geometry.bounds if shapes else None,
        }

    def start(self) -> None:
        with self._labeller.lock:
            self._changed()

    def replace_annotations(self, marks: Any) -> None:
        with self._labeller.lock:
            self.sketch.replace(marks)
            self._backdrop.forget_paint()
            self._changed()
            self._send_marks()

    def model(self) -> Model:
        with self._labeller.lock:
            return self._labeller.model()

    def close(self) -> None:
        with self._labeller.lock:
            self._labeller.close()
            self._backdrop.close()

    def receive(self, message: Message) -> None:
        """See `messages`."""
        fields = dict(message)
        handler: Callable[..., None] = getattr(self, f"_on_{fields.pop('type')}")
        with self._labeller.lock:
            try:
                handler(**fields)
            except Exception as error:
                self._send(
                    {"type": "refusal", "to": fields["view"], "text": message_for(error)}, []
                )

    def _on_hello(self, view: str) -> None:
        # A page that is reloaded says no goodbye. The views that are left will speak up.
        self._labeller.overlays.viewports.clear()
        self._sent = {}
        self._send_marks()
        self._send_settings()
        self._send(self._labeller.status, [])
        self._send({"type": "where"}, [])

    def _on_bye(self, view: str) -> None:
        self._labeller.overlays.viewports.pop(view, None)
        if not self._labeller.overlays.viewports:
            self._backdrop.tiles.read.cache_clear()

    def _on_edit(self, view: str, serial: int, edit: str, **fields: Any) -> None:
        before = self.sketch.annotations
        try:
            if edit not in Sketch.EDITS:
                raise ValueError(f"There is no edit {edit!r}. Reload the page.")
            getattr(self.sketch, edit)(**fields)
            if self.sketch.annotations is not before:
                self._changed(view)
        finally:
            self._send_marks(done=[view, serial])

    def _on_settings(self, view: str, **fields: Any) -> None:
        settings = self.settings
        try:
            settings.choose_method(fields.get("method", settings.method))
            settings.change(fields.get("values", {}))
            settings.output = fields.get("output", settings.output)
            settings.live = fields.get("live", settings.live)
            # Turning Live off leaves the result as it is; another output is wanted at once.
            if fields != {"live": False}:
                self._changed(view, start="output" in fields)
        finally:
            self._send_settings()

    def _on_run(self, view: str) -> None:
        self._changed(view, start=True)

    def _on_cancel(self, view: str) -> None:
        self._labeller.cancel()

    def _on_look(
        self, view: str, plane: list[int], bounds: list[int], step: int, channels: list[Any]
    ) -> None:
        tile = Tile(tuple(plane), covering(bounds, self.image.plane_shape()))
        self._labeller.look(view, Viewport(tile, step, [Channel(*each) for each in channels]))

    def _on_request(self, **fields: Any) -> None:
        self._backdrop.request(**fields)

    def _changed(self, view: str = "", start: bool = False) -> None:
        request = self.settings.request(self.image, self.sketch.annotations)
        self._labeller.change(request, start or self.settings.live, view)

    def _send_settings(self) -> None:
        self._send({"type": "settings", **self.settings.describe()}, [])

    def _send_marks(self, **more: Any) -> None:
        sketch, shapes, sent = self.sketch, self.sketch.shapes, self._sent
        changed = {key: shape for key, shape in shapes.items() if sent.get(key) is not shape}
        message = {
            "type": "marks",
            "keys": list(shapes),
            "changed": {key: outline(shape, self.image) for key, shape in changed.items()},
            "classes": [
                each._asdict() | {"id": int(each.id)} for each in sketch.annotations.classes
            ],
            "paint": self._backdrop.show_paint(sketch.annotations),
            "canUndo": bool(sketch.past),
            "canRedo": bool(sketch.future),
        }
        self._sent = shapes
        self._send(message | more, [])
