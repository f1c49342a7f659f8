"""A viewer as a view of one document, which all its docks share."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from typing import ClassVar
from weakref import WeakValueDictionary

from napari import Viewer, layers
from napari.utils.events import Event
from psygnal import Signal
from qtpy.QtCore import QTimer

from ..data.annotations import Annotations
from ..data.image import Image
from ..pipeline.live.requests import Request, Training
from ..pipeline.model.model import Model
from ..pipeline.prediction.prediction import LABELS, OBJECTS
from ..pipeline.training.job import NeedsMarks
from ..study.document import Document
from ..study.parts import APPROVED, COLUMNS, CORRECTIONS, REGIONS, Part
from ..study.recovery import Autosave
from ..study.results import training_of
from ..study.study import Study
from .gui_thread import dispatcher
from .image_layers import ImageLayers
from .layers.choosing import likely_image, likely_marks, uncover, users_layers
from .layers.marks import MarkLayer
from .layers.source import Source, set_visible
from .removal import let_go, make_canvas_current
from .session import Session

# In milliseconds. Outlines are redrawn once the wheel rests, since hundreds take a moment.
_ZOOM_PAUSE = 80


class Workspace:
    """Which layers show the document, and which image and class the user is working on."""

    #: The document, the layers, or the choice among them have changed.
    changed = Signal()
    #: Undo has changed the image of this name, which has no layers.
    wanted = Signal(str)
    #: A dock is about to look for an image and its marks.
    joining = Signal()

    _by_viewer: ClassVar[WeakValueDictionary[int, "Workspace"]] = WeakValueDictionary()

    @classmethod
    def of(cls, viewer: Viewer) -> "Workspace":
        # napari hands plugins a proxy, whose layers are never identical to one another.
        viewer = inspect.unwrap(viewer)
        return cls._by_viewer.get(id(viewer)) or cls._by_viewer.setdefault(id(viewer), cls(viewer))

    def __init__(self, viewer: Viewer) -> None:
        self.viewer, self.document = viewer, Document()
        self.document.changed.connect(self._on_document)
        #: Keeps the work safe while it belongs to no study.
        self.autosave: Autosave | None = Autosave(self.document)
        self.session = Session(viewer, self.document, self._request)
        self.opened: list[ImageLayers] = []
        self.current: ImageLayers | None = None
        #: The class of the next mark.
        self.class_id = 0
        #: Learn from every marked image of the current one's kind. A study always does.
        self.all_images = True
        #: The open docks that have a class list.
        self.drawers: set[object] = set()
        #: What serves this workspace for as long as it lives, once a dock has set that up.
        self.helpers: list[object] = []
        self.is_editing = False
        events = viewer.layers.events
        # napari holds a lambda strongly and a method weakly: this lives as long as the viewer.
        events.inserted.connect(lambda: self.changed.emit())
        events.removing.connect(lambda: make_canvas_current(self.viewer))
        events.removed.connect(self._on_removed)
        events.renamed.connect(lambda: self.changed.emit())
        self._zoom_timer = QTimer(singleShot=True, interval=_ZOOM_PAUSE)
        self._zoom_timer.timeout.connect(lambda: self.current and self.current.fit_outline())
        viewer.scene.camera.events.zoom.connect(lambda: self._zoom_timer.start())

    @property
    def marks(self) -> MarkLayer | None:
        return self.current.marks if self.current else None

    @property
    def study(self) -> Study | None:
        return self.document if isinstance(self.document, Study) else None

    def images(self) -> list[layers.Layer]:
        return users_layers(self.viewer, layers.Image)

    def source(self) -> Source | None:
        """The image that the user is working on, even if no dock has chosen one."""
        if self.current:
            return self.current.source
        return None if (layer := likely_image(self.viewer)) is None else self.source_of(layer)

    def source_of(self, layer: layers.Image) -> Source:
        known = self.opened_as(layer)
        return known.source if known else Source(self.viewer, layer)

    def use_document(self, document: Document) -> None:
        """Show another document. The layers of the last are hidden, and are no longer its."""
        self.session.cancel()
        for image in self.opened:
            image.take_painting()
            for layer in (*image.source.channels, *image.companions()):
                set_visible(layer, False)
            image.use_marks(None)
            for overlay in image.overlays.values():
                overlay.remove()
        self.document.changed.disconnect(self._on_document)
        self.document = self.session.document = document
        self.autosave = None if self.study else Autosave(document)
        self.opened, self.current = [], None
        document.changed.connect(self._on_document)
        self.edit()

    def markable(self) -> list[layers.Layer]:
        taken = [e.marks.layer for e in self.opened if e.marks and e is not self.current]
        drawn = users_layers(self.viewer, layers.Shapes, layers.Labels)
        return [each for each in drawn if each not in taken]

    def required(self) -> ImageLayers:
        if self.current is None and self.study:
            raise NeedsMarks("Choose an image in the Study dock.")
        if self.current is None:
            raise NeedsMarks("Open an image, or one of File > Open Sample > nnseg.")
        return self.current

    def training(self) -> Training:
        current = self.required()
        with self.editing(announce=False):
            for each in self.opened if self.all_images else [current]:
                each.annotations()
        if self.study:
            return training_of(self.study)
        marked, kind = self.document.marked() if self.all_images else [], _kind(current.image())
        alike = [name for name in marked if _kind(self.document.image(name)) == kind]
        return self.document.training(alike or [current.name])

    def _request(self, model: Model | None) -> tuple[ImageLayers, Request]:
        current = self.required()
        if (study := self.study) and study.approval(current.name) and not model:
            with self.editing(announce=False):
                current.annotations()
            frozen = study.result(current.name)
            return current, Request(study.model(current.name), current.image(), frozen=frozen)
        source = model or self.document.setup.model or self.training()
        within = current.source.regions(current.within)
        return current, Request(source, current.image(), within=within)

    def join(self, dock: object) -> None:
        """Have an image and a layer to draw on, if that can be."""
        self.drawers.add(dock)
        with self.editing():
            if self.study:
                return
            self.joining.emit()
            if self.current is None:
                self.select_likely()
            elif self.marks is None:
                self._find_marks(self.current)

    def leave(self, dock: object) -> None:
        self.drawers.discard(dock)
        self.changed.emit()
        if not self.drawers:
            self.session.cancel()

    def select(self, layer: layers.Image, annotations: Annotations | None = None) -> None:
        """Work on this image. ``annotations`` are for one that is new to the docks."""
        previous, known = self.current, self.opened_as(layer)
        if self.study and known is None:
            raise ValueError(f"{layer.name} is not in the study. Drop its file on the Study dock.")
        if previous:
            previous.take_painting()
        with self.editing():
            self.current = current = known or self.open(layer)
            if current is not previous and len(self.opened) > 1:
                self.session.cancel()
                self._bring_forward(current)
            if known is None:
                self._find_marks(current) if annotations is None else self.new_marks(annotations)
        if known is None:  # What it came with is no edit.
            self.keep_safe(current)
            if len(self.opened) == 1:
                self.document.forget_history()
        self.choose(self.class_id)

    def new_marks(self, annotations: Annotations | None = None, strokes: bool = False) -> None:
        """Give the image a new layer of marks, by default an empty one."""
        layer = self.required().new_layer(annotations or Annotations(), strokes)
        self.viewer.layers.append(layer)
        self.use_marks(layer)

    def use_marks(self, layer: layers.Layer | None) -> None:
        current, document = self.required(), self.document
        with self.editing():
            if layer is None:
                return current.drop_marks()
            current.use_marks(layer)
            current.read_marks()
            for _ in range(0 if document.classes else 2):
                document.add_class()
        self.choose(self.class_id)

    def choose(self, id: int) -> None:
        """Draw with this class, or else the first, with the tool in hand."""
        self.class_id = id
        self._announce()
        if (labels := self.labels) is not None and self.viewer.layers.selection.active is labels:
            labels.selected_label = self.class_id
            labels.mode = labels.mode if labels.mode in ("polygon", "fill") else "paint"
        elif self.marks:
            self.viewer.layers.selection.active = self.marks.layer
            self.marks.choose(self.class_id)
            self.marks.start_drawing()

    def correct(self) -> None:
        """Take the brush to the labels; or if it is there, go back to marking."""
        if (labels := self.labels) is None:
            raise ValueError(
                "There are no labels to paint on. Of a slide, draw shapes and make corrections "
                "of them, under More in the Study dock."
            )
        selection = self.viewer.layers.selection
        selection.active = None if selection.active is labels else labels
        set_visible(labels, True)
        self.choose(self.class_id)

    def fail(self, error: ValueError) -> None:
        self.session.fail(error)

    def remove_class(self, id: int) -> None:
        """The layers go first, so that a user's own layer stays the one in use."""
        if self.study:
            self.study.check_removable(id)
        with self.editing():
            for each in self.opened:
                if each.marks:
                    each.marks.erase(each.marks.value_of(id))
                    each.read_marks()
            self.document.remove_class(id)
            if not self.document.classes:
                self.document.add_class()

    @contextmanager
    def editing(self, announce: bool = True) -> Iterator[None]:
        """What is done inside is one step of undo, and gives one new result."""
        outermost, self.is_editing = not self.is_editing, True
        try:
            with self.document.one_step():
                yield
        finally:
            self.is_editing = not outermost
            if announce:
                self.edit()

    def edit(self) -> None:
        """Say that a result would now be different."""
        if not self.is_editing:
            if self.drawers:  # First, so that training runs while the docks redraw.
                self.session.outdate()
            self._announce()

    def _on_document(self, parts: set[Part]) -> None:
        # Corrections lie over the labels, and the rest only over the table: the model stays.
        same = all(part.kind in (CORRECTIONS, REGIONS, COLUMNS.kind) for part in parts)
        if self.current and OBJECTS in self.current.overlays:  # But objects must be found again.
            same &= Part(CORRECTIONS, self.current.name) not in parts
        same |= all(
            p.kind == APPROVED and not any(e.name == p.image for e in self.opened) for p in parts
        )
        with self.editing(announce=not (same or any(each.reading for each in self.opened))):
            for each in self.opened:
                each.follow(parts)
        if same:
            self._announce()

    def _announce(self) -> None:
        ids = [each.id for each in self.document.classes]
        self.class_id = self.class_id if self.class_id in ids else min(ids, default=0)
        if self.marks:
            if self.marks.current != self.marks.value_of(self.class_id):
                self.marks.choose(self.class_id)
            self.marks.chosen.connect(self.choose, unique=True)
        self.changed.emit()

    @property
    def labels(self) -> layers.Labels | None:
        """The current image's layer of labels, if it can be painted on."""
        overlay = self.current.overlays.get(LABELS) if self.current else None
        return overlay.layer if overlay and overlay.paintable else None

    def guarded(self, action: Callable[[], object]) -> Callable[[], None]:
        """``action``, with any complaint shown in the docks."""

        def call() -> None:
            try:
                action()
            except ValueError as error:
                self.fail(error)

        return call

    def open(self, layer: layers.Image) -> ImageLayers:
        """Take an image into the document, without working on it."""
        source = Source(self.viewer, layer)
        names = (source.layer.name + f" ({number})" * (number > 1) for number in count(1))
        name = next(name for name in names if name not in self.document.images)
        self.document.attach(name, source.image)
        self.opened.append(ImageLayers(source, self.document, name, self.edit, self.fail))
        return self.opened[-1]

    def select_likely(self) -> None:
        if not self.study and (layer := likely_image(self.viewer)) is not None:
            self.select(layer)

    def _find_marks(self, image: ImageLayers) -> None:
        found = likely_marks(self.viewer, image.source, self.markable())
        self.new_marks() if found is None else self.use_marks(found)

    def _bring_forward(self, image: ImageLayers) -> None:
        uncover(self.viewer, image.source)
        for each in self.opened:
            for layer in each.companions():
                set_visible(layer, each is image)

    def opened_as(self, layer: layers.Layer) -> ImageLayers | None:
        return next((each for each in self.opened if layer in each.source.channels), None)

    def keep_safe(self, image: ImageLayers) -> None:
        """Save its edits from now on."""
        if self.autosave:
            self.autosave.recognised.connect(self._announce, unique=True)
            drawn_by_user = bool(image.marks and not image.marks.ours)
            self.autosave.watch(image.name, dispatcher(), unsaved=drawn_by_user)

    def _on_removed(self, event: Event) -> None:
        layer = event.value
        for image in list(self.opened):
            if layer is image.source.layer:
                image.close()
                self.opened.remove(image)
                self.current = None if image is self.current else self.current
                self.session.cancel()
            elif not let_go(image, layer):
                continue
            self.edit()
        self.changed.emit()


def _kind(image: Image) -> tuple[object, ...]:
    """Images of one kind can be learned from together."""
    return image.n_channels, image.rgb, image.dtype
