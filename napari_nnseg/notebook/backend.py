"""The kernel's half of the widget: it shows one image of a document to all the browser's views."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ..data.annotations import AnnotationsLike, Shape
from ..data.coordinates import covering
from ..data.windows import Tile
from ..pipeline.errors import message_for
from ..pipeline.live.controller import Ready
from ..pipeline.live.objects import ObjectCanvas
from ..pipeline.model.model import Model
from ..pipeline.prediction.prediction import LABELS, OBJECTS
from ..study.kinds import ExampleWatcher
from ..study.parts import CORRECTIONS, MARKS, SETUP, Part
from ..study.pictures import Channel
from .controls import describe_controls
from .edits import PARTS, Edits
from .labeller import Labeller
from .messages import Link, Message, Send
from .objects import Objects
from .outlines import outline
from .overlays import Viewport
from .review import Review
from .scene import describe_scene
from .storage import Storage
from .tile_server import TileServer

# For any other image than the one on show, only these messages still mean something.
_NEVER_LATE = ("hello", "ping", "bye", "edit", "settings", "run", "cancel")


class Backend:
    def __init__(
        self, storage: Storage, live: bool, send: Send, rebuild: Callable[[], None]
    ) -> None:
        """``rebuild`` is called when the views must be built again from `scene`."""
        self.storage, self._live, self._rebuild = storage, live, rebuild
        self._link = Link(send)
        self._labeller = Labeller(self._link.send, self._on_ready, self._on_status)
        self._output, self._outputs = LABELS, [LABELS]
        #: Where the message that is being answered came from.
        self._view = ""
        #: The view and the order of a command that is still to be confirmed.
        self._done: list[str | int] | None = None
        #: The shapes that the views hold.
        self._sent: dict[str, Shape] = {}
        #: By image. What was drawn while the next image was on its way belongs to the last.
        self._edits: dict[str, Edits] = {}
        self._objects = Objects(storage.document, self._link, self._labeller.dispatch)
        self._open()

    def _open(self) -> None:
        self.document, self.name = self.storage.document, self.storage.name
        self.image = self.document.image(self.name)
        self._tiles = TileServer(self.image, self._link.send)
        if self._objects.document is not self.document:  # It has been made a study.
            self._objects = Objects(self.document, self._link, self._labeller.dispatch)
            self._edits = dict.fromkeys([*self._edits, self.name], Edits(self.document, self.name))
        self._edits.setdefault(self.name, Edits(self.document, self.name))

    def scene(self) -> Message:
        return describe_scene(self.document, self.name, self._tiles.tiles)

    def start(self) -> None:
        # Training starts while the edit is still being saved.
        self.document.changed.connect(self._on_document, priority=1)
        with self._labeller.lock:
            self.storage.start(self._labeller.dispatch, self._send_study)
            self._changed()

    def replace_annotations(self, marks: AnnotationsLike) -> None:
        with self._labeller.lock:
            self._tiles.forget_paint()
            self.document.mark(self.name, marks)

    def go_to(self, name: str) -> None:
        with self._labeller.lock:
            self.storage.go(name)
            self._follow_storage()

    def model(self) -> Model:
        with self._labeller.lock:
            self.wait_for_kinds()
            return self._labeller.model()

    def wait_for_kinds(self) -> None:
        """Until the last examples have been learned."""
        with (lock := self._labeller.lock):
            if self._objects.examples.changed():
                self._objects.learn(self._labeller.model())
            while self._objects.learning:
                lock.wait(0.2)

    def close(self) -> None:
        with self._labeller.lock:
            self._labeller.close()
            self._live = False
            self._tiles.close()
            self._objects.close()
            if review := self.storage.review:
                review.rest()

    def receive(self, message: Message) -> None:
        """See `messages`."""
        fields = dict(message)
        kind, order = fields.pop("type"), fields.pop("order", None)
        with self._labeller.lock:
            self._view, name = fields.pop("view"), fields.pop("image", self.name)
            if order is not None:
                if not self._link.takes(self._view, order):
                    return
                self._done = [self._view, order]
            try:
                if kind != "request" and self.storage.study:
                    self.storage.study.refresh()
                if kind in ("edit", "hello"):
                    fields["image"] = name
                if name == self.name or kind in _NEVER_LATE:
                    getattr(self, f"_on_{kind}")(**fields)
                elif kind == "objects":
                    raise ValueError(f"{name} is no longer on show, so its objects are unchanged.")
            except Exception as error:
                self._link.send(
                    {"type": "refusal", "to": self._view, "text": message_for(error)}, []
                )
            if self._done:
                self._link.send({"type": "done", "done": self._done}, [])
                self._done = None

    def _on_hello(self, image: str) -> None:
        if image != self.name:  # The new scene was lost with the connection.
            return self._rebuild()
        # A page that is reloaded says no goodbye. The views that are left will speak up.
        self._labeller.overlays.forget_views()
        self._sent = {}
        self._link.forget_told()
        self._send_marks()
        self._send_settings()
        self._send_study()
        self._objects.tell()
        self._link.send(self._labeller.status, [])
        self._link.send({"type": "where"}, [])

    def _on_ping(self, sent: int) -> None:
        taken = self._link.taken(self._view)
        self._link.send({"type": "pong", "done": [self._view, taken], "missed": taken < sent}, [])

    def _on_bye(self) -> None:
        self._labeller.overlays.viewports.pop(self._view, None)
        if not self._labeller.overlays.viewports:
            self._tiles.tiles.read.cache_clear()
            if review := self.storage.review:
                review.rest()

    def _on_edit(self, image: str, edit: str, **fields: Any) -> None:
        _allowed(self._edits[image], edit)(**fields)

    def _on_objects(self, action: str, **fields: Any) -> None:
        try:
            _allowed(self._objects, action)(**fields)
        finally:
            self._send_settings(always=True)

    def _on_study(self, action: str, **fields: Any) -> None:
        try:
            if action == "approve" and self._labeller.status["state"] != "ready":
                raise ValueError("The labels are not on show yet. Approve them when they are.")
            _allowed(self.storage, action)(**fields)
            if action == "restore":  # Its examples must not replace a threshold that came later.
                self._objects.examples = ExampleWatcher(self.document)
        finally:
            self._follow_storage()

    def _follow_storage(self) -> None:
        if (self.storage.document, self.storage.name) != (self.document, self.name):
            self.document.changed.disconnect(self._on_document)
            self._tiles.close()
            self._labeller.overlays.viewports.clear()
            self._labeller.clear()
            self._open()
            self._rebuild()
            self.start()
            self._send_marks()
            self._link.send({"type": "where"}, [])
        self._send_study()

    def _on_settings(self, **fields: Any) -> None:
        try:
            self.document.configure(fields.get("method"), **fields.get("values", {}))
            self._output = fields.get("output", self._output)
            self._live = fields.get("live", self._live)
            # Turning Live off leaves the result as it is; another output is wanted at once.
            if fields.get("live") or "output" in fields:
                self._changed(start=True)
        finally:
            self._send_settings(always=True)

    def _on_run(self) -> None:
        self._changed(start=True)

    def _on_cancel(self) -> None:
        self._labeller.cancel()

    def _on_look(
        self, plane: list[int], bounds: list[int], step: int, channels: list[Any], only: int = 0
    ) -> None:
        tile = Tile(tuple(plane), covering(bounds, self.image.plane_shape()))
        shown = [Channel(*each) for each in channels]
        self._labeller.look(self._view, Viewport(tile, step, shown, only))

    def _on_request(self, serial: int, what: str, **fields: Any) -> None:
        buffers: list[bytes] = []
        try:
            if what in Objects.ASKED:
                content = getattr(self._objects, what)(**fields)
            elif what in Review.ASKED:
                content, buffers = getattr(self.storage.review, what)(**fields)
            else:
                return self._tiles.request(self._view, serial, what, **fields)
        except Exception as error:
            content = {"error": message_for(error)}
        self._link.send({"type": "answer", "to": self._view, "serial": serial, **content}, buffers)

    def _on_document(self, parts: set[Part]) -> None:
        with self._labeller.lock:
            kinds = {part.kind for part in parts}
            if kinds != {CORRECTIONS}:
                self._changed()
            elif OBJECTS in self._outputs:  # They are found again, which needs no training.
                self._changed(start=self._labeller.status["state"] == "ready")
            else:
                self._lay_corrections()
            if not kinds <= {MARKS, CORRECTIONS}:
                self._send_settings()
                self._objects.tell()
            if parts != {SETUP}:
                self._send_marks()
            if review := self.storage.review:
                review.outdate()
            self._send_study()

    def _lay_corrections(self) -> None:
        self._labeller.overlays.correct(self.document.corrections(self.name))

    def _on_ready(self, model: Model | None, ready: Ready | None) -> None:
        canvas = ready.canvases.get(OBJECTS) if ready else None
        self._objects.show(self.name, canvas if isinstance(canvas, ObjectCanvas) else None)
        if ready:
            self.document.latest_model = model
            self._lay_corrections()
            self._objects.learn(model if canvas else None)

    def _on_status(self, state: str) -> None:
        if review := self.storage.review:
            review.hold(state in ("working", "stale"))

    def _changed(self, start: bool = False) -> None:
        try:
            request = self.storage.request()
        except ValueError as error:
            return self._labeller.refuse(str(error))
        counted, self._outputs = OBJECTS in self._outputs, request.offered
        if OBJECTS in self._outputs and not counted:
            self._output = OBJECTS
        if self._output not in self._outputs:
            self._output = LABELS
        # The table and the tools need the objects, whatever the overlay shows.
        outputs = dict.fromkeys([self._output, *({OBJECTS} & set(self._outputs))])
        request = replace(request, outputs=tuple(outputs))
        self._labeller.change(request, start or self._live, self._view)
        if counted != (OBJECTS in self._outputs):
            self._send_settings()

    def _send_study(self) -> None:
        self._link.tell({"type": "study", **self.storage.describe()})

    def _send_settings(self, always: bool = False) -> None:
        """``always`` puts back a control whose value was refused."""
        own = {"outputs": self._outputs, "output": self._output, "live": self._live}
        message = {"type": "settings", **describe_controls(self.document), **own}
        self._link.tell(message, always)

    def _send_marks(self) -> None:
        document, sent = self.document, self._sent
        drawn = {part: self._edits[self.name].shapes(part) for part in PARTS}
        message = {
            "type": "marks",
            "image": self.name,
            "keys": [key for shapes in drawn.values() for key in shapes],
            "changed": {
                key: outline(shape, self.image) | {"part": part}
                for part, shapes in drawn.items()
                for key, shape in shapes.items()
                if sent.get(key) is not shape
            },
            "classes": [each._asdict() | {"id": int(each.id)} for each in document.classes],
            "paint": self._tiles.show_paint(document.marks(self.name)),
            "canUndo": bool(document.past),
            "canRedo": bool(document.future),
            "done": self._done,
        }
        self._sent, self._done = drawn[MARKS] | drawn[CORRECTIONS], None
        self._link.send(message, [])


def _allowed(owner: Edits | Objects | Storage, method: str) -> Callable[..., None]:
    if method not in owner.ALLOWED:
        raise ValueError(f"There is no command {method!r}. Reload the page.")
    return getattr(owner, method)
