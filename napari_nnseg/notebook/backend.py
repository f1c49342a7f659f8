"""The kernel's half of the widget: it shows one image of a document to all the browser's views."""

from collections.abc import Callable
from dataclasses import asdict, replace
from typing import Any

from ..core.registry import METHODS, method_named
from ..data.annotations import AnnotationsLike, Shape
from ..data.coordinates import covering
from ..data.windows import Tile
from ..pipeline.errors import message_for
from ..pipeline.live.canvas import Canvas
from ..pipeline.live.requests import Request, Training
from ..pipeline.model.model import Model
from ..pipeline.objects.settings import ObjectSettings
from ..pipeline.prediction.prediction import LABELS, OBJECTS, output_kinds
from ..pipeline.training.settings import TrainingSettings
from ..study.objects import object_ids
from ..study.parts import SETUP, Part
from ..study.pictures import Channel, describe_channels
from ..study.results import training_of
from .edits import MARK, OUTLINE, STROKES, Edits
from .labeller import Labeller
from .messages import Message, Send
from .outlines import outline
from .overlays import Viewport
from .storage import Storage
from .tile_server import TileServer


class Backend:
    def __init__(
        self, storage: Storage, live: bool, send: Send, rebuild: Callable[[], None]
    ) -> None:
        """``rebuild`` is called when the views must be built again from `scene`."""
        self.storage, self._live, self._output, self._send = storage, live, LABELS, send
        self._rebuild, self._labeller = rebuild, Labeller(send, self._on_ready)
        self._open()
        #: Whether the last request had objects.
        self._counting = False
        #: Where the message that is being answered came from.
        self._view = ""
        #: The view and the number of an edit that is still to be confirmed.
        self._done: list[str | int] | None = None
        self._described: Message = {}
        #: The shapes that the views hold.
        self._sent: dict[str, Shape] = {}

    def _open(self) -> None:
        self.document, self.name = self.storage.document, self.storage.name
        self.image = self.document.image(self.name)
        self._edits, self._tiles = (
            Edits(self.document, self.name),
            TileServer(self.image, self._send),
        )

    def scene(self) -> Message:
        """What a view is built from."""
        image, tiles = self.image, self._tiles.tiles
        shapes = self.document.marks(self.name).shapes
        return {
            "image": self.name,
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
        self.document.changed.connect(self._on_document)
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
            return self._labeller.model()

    def close(self) -> None:
        with self._labeller.lock:
            self._labeller.close()
            self._live = False
            self._tiles.close()

    def receive(self, message: Message) -> None:
        """See `messages`."""
        fields = dict(message)
        kind, name = fields.pop("type"), fields.pop("image", self.name)
        with self._labeller.lock:
            self._view = fields["view"]
            try:
                if kind != "request" and self.storage.study:
                    self.storage.study.refresh()
                if name != self.name:
                    self._on_late(name, kind, **fields)
                elif kind in Storage.ALLOWED:
                    self._on_storage(kind, **fields)
                else:
                    getattr(self, f"_on_{kind}")(**fields)
            except Exception as error:
                self._send({"type": "refusal", "to": self._view, "text": message_for(error)}, [])

    def _on_late(self, name: str, kind: str, view: str, **fields: Any) -> None:
        """What was drawn while the next image was on its way belongs to the last."""
        if kind == "edit" and (edit := fields.pop("edit")) in ("add_rectangle", "add_stroke"):
            del fields["serial"]
            getattr(Edits(self.document, name), edit)(**fields)

    def _on_storage(self, action: str, view: str, **fields: Any) -> None:
        try:
            if action == "approve" and self._labeller.status["state"] != "ready":
                raise ValueError("The labels are not on show yet. Approve them when they are.")
            getattr(self.storage, action)(**fields)
        finally:
            self._follow_storage()

    def _follow_storage(self) -> None:
        if (self.storage.document, self.storage.name) != (self.document, self.name):
            self.document.changed.disconnect(self._on_document)
            self._tiles.close()
            self._labeller.overlays.viewports.clear()
            self._labeller.overlays.clear()
            self._open()
            self._rebuild()
            self.start()
        self._send_study()

    def _on_hello(self, view: str) -> None:
        # A page that is reloaded says no goodbye. The views that are left will speak up.
        self._labeller.overlays.viewports.clear()
        self._sent, self._described = {}, {}
        self._send_marks()
        self._send_settings()
        self._send_study()
        self._send(self._labeller.status, [])
        self._send({"type": "where"}, [])

    def _on_bye(self, view: str) -> None:
        self._labeller.overlays.viewports.pop(view, None)
        if not self._labeller.overlays.viewports:
            self._tiles.tiles.read.cache_clear()

    def _on_edit(self, view: str, serial: int, edit: str, **fields: Any) -> None:
        try:
            if edit not in Edits.ALLOWED:
                raise ValueError(f"There is no edit {edit!r}. Reload the page.")
            self._done = [view, serial]
            getattr(self._edits, edit)(**fields)
        finally:
            if self._done:
                self._send_marks()

    def _on_settings(self, view: str, **fields: Any) -> None:
        try:
            self.document.configure(fields.get("method"), **fields.get("values", {}))
            self._output, self._live = (
                fields.get("output", self._output),
                fields.get("live", self._live),
            )
            self._edits.stroke = fields.get("stroke", self._edits.stroke)
            # Turning Live off leaves the result as it is; another output is wanted at once.
            if fields.get("live") or "output" in fields:
                self._changed(start=True)
        finally:
            self._send_settings()

    def _on_run(self, view: str) -> None:
        self._changed(start=True)

    def _on_cancel(self, view: str) -> None:
        self._labeller.cancel()

    def _on_look(
        self, view: str, plane: list[int], bounds: list[int], step: int, channels: list[Any]
    ) -> None:
        tile = Tile(tuple(plane), covering(bounds, self.image.plane_shape()))
        self._labeller.look(view, Viewport(tile, step, [Channel(*each) for each in channels]))

    def _on_request(self, **fields: Any) -> None:
        self._tiles.request(**fields)

    def _on_document(self, parts: set[Part]) -> None:
        with self._labeller.lock:
            self._changed()
            if SETUP in parts:
                self._send_settings()
            if parts != {SETUP}:
                self._send_marks()
            self._send_study()

    def _on_ready(self, model: Model | None, canvas: Canvas) -> None:
        self.document.latest_model = model
        canvas.correct(self.document.corrections(self.name))

    def _changed(self, start: bool = False) -> None:
        try:
            request = self._request()
        except ValueError as error:
            return self._labeller.refuse(str(error))
        self._labeller.change(request, start or self._live, self._view)

    def _request(self) -> Request:
        document, study, frozen = self.document, self.storage.study, None
        source: Training | Model
        if study and study.approval(self.name):
            source, frozen = study.model(self.name), study.result(self.name)
        elif document.setup.model:
            source = document.setup.model
        elif study and (study.marked() or not method_named(study.setup.method).supervised):
            source = training_of(study)
        else:
            source = document.training([self.name])
        corrections = document.corrections(self.name)
        request = Request(source, document.image(self.name), frozen=frozen, corrections=corrections)
        before, self._counting = self._counting, OBJECTS in request.offered
        if self._counting and not before:
            self._output = OBJECTS
        if self._output not in request.offered:
            self._output = LABELS
        if not self._counting and self._edits.stroke != OUTLINE:
            self._edits.stroke = MARK
        return replace(request, outputs=(self._output,))

    def _send_study(self) -> None:
        if (message := {"type": "study", **self.storage.describe()}) != self._described:
            self._described = message
            self._send(message, [])

    def _send_settings(self) -> None:
        setup = self.document.setup
        kind = method_named(setup.method)
        specs = (*kind.options.specs(), *TrainingSettings.general_specs())
        if self._counting and not setup.model:
            specs += tuple(spec for spec in ObjectSettings.specs() if spec.kind == "float")
        message = {
            "type": "settings",
            "methods": list(METHODS),
            "method": setup.method,
            "summary": kind.summary,
            "specs": [asdict(spec) | {"kind": spec.kind, "rule": spec.rule} for spec in specs],
            "values": setup.values(),
            "channelNames": self.image.channel_names,
            "outputs": list(output_kinds(kind, self._counting)),
            "objects": object_ids(self.document),
            "strokes": list(STROKES if self._counting else (MARK, OUTLINE)),
            "stroke": self._edits.stroke,
            "output": self._output,
            "live": self._live,
        }
        self._send(message, [])

    def _send_marks(self) -> None:
        document, shapes, sent = self.document, self._edits.shapes, self._sent
        changed = {key: shape for key, shape in shapes.items() if sent.get(key) is not shape}
        message = {
            "type": "marks",
            "keys": list(shapes),
            "changed": {key: outline(shape, self.image) for key, shape in changed.items()},
            "classes": [each._asdict() | {"id": int(each.id)} for each in document.classes],
            "paint": self._tiles.show_paint(document.marks(self.name)),
            "canUndo": bool(document.past),
            "canRedo": bool(document.future),
            "done": self._done,
        }
        self._sent, self._done = shapes, None
        self._send(message, [])
