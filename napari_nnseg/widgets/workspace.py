"""A viewer as a view of one document, which all its docks share."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import count
from typing import Any, ClassVar
from weakref import WeakValueDictionary

import numpy as np
from napari import Viewer, layers
from napari.utils.events import Event
from psygnal import Signal
from qtpy.QtCore import QTimer

from ..data.annotations import Annotations
from ..pipeline.live.requests import Request, Training
from ..pipeline.model.model import Model
from ..pipeline.training.job import NeedsMarks
from ..study.document import Document, Part
from .image_layers import ImageLayers
from .layers.marks import DIMS, LEGEND, MarkLayer
from .layers.shape_marks import ShapeMarks
from .layers.source import OUTPUT, Source
from .session import Session

# In milliseconds. Outlines are redrawn once the wheel rests, since hundreds take a moment.
_ZOOM_PAUSE = 80
CLASS_KEYS = "123456789"


class Workspace:
    """Which layers show the document, and which image and class the user is working on."""

    #: The document, the layers, or the choice among them have changed.
    changed = Signal()

    _by_viewer: ClassVar[WeakValueDictionary[int, "Workspace"]] = WeakValueDictionary()

    @classmethod
    def of(cls, viewer: Viewer) -> "Workspace":
        # napari hands plugins a proxy, whose layers are never identical to one another.
        viewer = inspect.unwrap(viewer)
        return cls._by_viewer.get(id(viewer)) or cls._by_viewer.setdefault(id(viewer), cls(viewer))

    def __init__(self, viewer: Viewer) -> None:
        self.viewer, self.document = viewer, Document()
        self.document.changed.connect(self._on_document)
        self.session = Session(viewer, self.document, self._request)
        self.opened: list[ImageLayers] = []
        self.current: ImageLayers | None = None
        #: The class of the next mark.
        self.class_id = 0
        #: Learn from every marked image, and not only from the current one.
        self.all_images = False
        #: The open docks that have a class list.
        self.drawers: set[object] = set()
        self._arrived: list[layers.Layer] = []
        self._keyed: MarkLayer | None = None
        self._editing = False
        events = viewer.layers.events
        # napari holds a lambda strongly and a method weakly: this lives as long as the viewer.
        events.inserted.connect(lambda event: self._on_inserted(event.value))
        events.removed.connect(self._on_removed)
        events.renamed.connect(lambda: self.changed.emit())
        self._zoom_timer = QTimer(singleShot=True, interval=_ZOOM_PAUSE)
        self._zoom_timer.timeout.connect(lambda: self.current and self.current.fit_outline())
        viewer.scene.camera.events.zoom.connect(lambda: self._zoom_timer.start())

    @property
    def marks(self) -> MarkLayer | None:
        return self.current.marks if self.current else None

    def images(self) -> list[layers.Layer]:
        return self._layers(layers.Image)

    def likely_image(self) -> layers.Image | None:
        """The selected image, or else the top one that shows."""
        images, active = self.images(), self.viewer.layers.selection.active
        visible = [each for each in images if each.visible] or images or [None]
        return active if active in images else visible[-1]

    def source(self) -> Source | None:
        """The image that the user is working on, even if no dock has chosen one."""
        if self.current:
            return self.current.source
        return None if (layer := self.likely_image()) is None else Source(self.viewer, layer)

    def markable(self) -> list[layers.Layer]:
        taken = [e.marks.layer for e in self.opened if e.marks and e is not self.current]
        return [each for each in self._layers(layers.Shapes, layers.Labels) if each not in taken]

    def required(self) -> ImageLayers:
        if self.current is None:
            raise NeedsMarks("Open an image, or one of File > Open Sample > nnseg.")
        return self.current

    def training(self) -> Training:
        current = self.required()
        with self.editing(announce=False):
            for each in self.opened if self.all_images else [current]:
                each.annotations()
        marked = self.document.marked() if self.all_images else []
        return self.document.training(marked or [current.name])

    def _request(self, model: Model | None) -> tuple[ImageLayers, Request]:
        current = self.required()
        source = model or self.document.setup.model or self.training()
        within = current.source.regions(current.within)
        return current, Request(source, current.source.image(), within=within)

    def join(self, dock: object) -> None:
        """Have an image and a layer to draw on, if that can be."""
        self.drawers.add(dock)
        with self.editing():
            if self.current is None:
                self._select_likely()
            elif self.marks is None:
                self._find_marks(self.current)

    def leave(self, dock: object) -> None:
        self.drawers.discard(dock)
        self._bind_keys()
        if not self.drawers:
            self.session.cancel()

    def select(self, layer: layers.Image, annotations: Annotations | None = None) -> None:
        """Work on this image. ``annotations`` are for one that is new to the docks."""
        previous = self.current
        known = next((each for each in self.opened if layer in each.source.channels), None)
        with self.editing():
            self.current = current = known or self._open(Source(self.viewer, layer))
            if previous and current is not previous:
                self.session.cancel()
                self._bring_forward(current)
            if known is None:
                self._find_marks(current) if annotations is None else self.new_marks(annotations)
        if known is None and len(self.opened) == 1:  # What it came with is no edit.
            self.document.past.clear()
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
        if self.marks:
            self.viewer.layers.selection.active = self.marks.layer
            self.marks.start_drawing()

    def remove_class(self, id: int) -> None:
        """The layers go first, so that a user's own layer stays the one in use."""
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
        outermost, self._editing = not self._editing, True
        try:
            with self.document.one_step():
                yield
        finally:
            self._editing = not outermost
            if announce:
                self.edit()

    def edit(self) -> None:
        """Say that a result would now be different."""
        if not self._editing:
            self._announce()
            if self.drawers:
                self.session.outdate()

    def _on_document(self, parts: set[Part]) -> None:
        with self.editing(announce=not any(each.reading for each in self.opened)):
            for each in self.opened:
                each.follow(parts)

    def _announce(self) -> None:
        ids = [each.id for each in self.document.classes]
        self.class_id = self.class_id if self.class_id in ids else min(ids, default=0)
        if self.marks:
            self.marks.choose(self.class_id)
        self._bind_keys()
        self.changed.emit()

    def _bind_keys(self) -> None:
        """All nine, whatever the number of classes: napari's own 3 deletes the selected shapes."""
        marks = self.marks if self.drawers or (self.marks and self.marks.ours) else None
        if marks is self._keyed:
            return
        keys: dict[str, Callable[[], object]] = {
            key: partial(self._press, position) for position, key in enumerate(CLASS_KEYS)
        }
        keys |= {"Control-Z": lambda: self.document.undo()}
        keys |= {"Control-Shift-Z": lambda: self.document.redo()}
        for key, action in keys.items():
            if self._keyed:
                self._keyed.layer.bind_key(key, None, overwrite=True)
            if marks:
                marks.layer.bind_key(key, lambda _, action=action: action(), overwrite=True)
        if marks:
            marks.chosen.connect(self.choose, unique=True)
        self._keyed = marks

    def _press(self, position: int) -> None:
        if position <= len(classes := self.document.classes):
            self.choose(classes[position].id if classes[position:] else self.document.add_class())

    def _layers(self, *kinds: Any) -> list[layers.Layer]:
        return [e for e in self.viewer.layers if isinstance(e, kinds) and OUTPUT not in e.metadata]

    def _open(self, source: Source) -> ImageLayers:
        names = (source.layer.name + f" ({number})" * (number > 1) for number in count(1))
        name = next(name for name in names if name not in self.document.images)
        self.document.images[name] = source.image
        self.opened.append(ImageLayers(source, self.document, name, self.edit))
        return self.opened[-1]

    def _select_likely(self) -> None:
        if (layer := self.likely_image()) is not None:
            self.select(layer)

    def _find_marks(self, image: ImageLayers) -> None:
        """Use the top Shapes layer with classes between this image and the next, or a new one."""
        found, free = None, self.markable()
        for layer in self.viewer.layers[self.viewer.layers.index(image.source.layer) :]:
            if layer in self.images() and layer not in image.source.channels:
                break
            if layer in free and isinstance(layer, layers.Shapes):
                marks = ShapeMarks(layer)
                found = layer if marks.ours or len(marks.legend) > 1 else found
                marks.detach()
        self.new_marks() if found is None else self.use_marks(found)

    def _bring_forward(self, image: ImageLayers) -> None:
        """Hide what would be mistaken for part of this image."""
        order, own = self.viewer.layers, image.source
        low, high = own.layer.extent.world[:, -2:]
        for layer in self.images():
            other = layer.extent.world[:, -2:]
            overlaps = np.all((other[0] < high) & (other[1] > low))
            if layer in own.channels:
                layer.visible = True
            elif overlaps and order.index(layer) > order.index(own.layer):
                layer.visible = False
        for each in self.opened:
            for layer in each.companions():
                layer.visible = each is image

    def _on_inserted(self, layer: layers.Layer) -> None:
        # A file or a sample may bring several layers, one after the other.
        if self.drawers and OUTPUT not in layer.metadata and not self._editing:
            self._arrived.append(layer)
            QTimer.singleShot(0, self._take_arrivals)
        self.changed.emit()

    def _take_arrivals(self) -> None:
        arrived, self._arrived = self._arrived, []
        current = self.marks and self.marks.layer
        # A file of shapes with no classes holds regions, and not marks.
        classed = [e for e in self.markable() if e in arrived and e.metadata.get(LEGEND)]
        marks = [each for each in classed if DIMS in each.metadata and each is not current]
        images = [each for each in self.images() if each in arrived]
        # Follow a file that is opened, or marks would go on the image that it covers.
        opened = [each for each in images if each.visible and (marks or each.source.path)]
        if opened:
            self.select(opened[-1])
        elif self.current is None and arrived:
            self._select_likely()
        elif marks:
            self.use_marks(marks[-1])

    def _on_removed(self, event: Event) -> None:
        layer = event.value
        for image in list(self.opened):
            if layer is image.source.layer:
                image.use_marks(None)
                self.opened.remove(image)
                self.document.forget(image.name)
                self.current = None if image is self.current else self.current
                self.session.cancel()
            elif image.marks and layer is image.marks.layer:
                image.drop_marks()
            elif layer is image.within:
                image.limit_to(None)
            elif layer in image.source.channels:
                image.source.channels.remove(layer)
            else:
                continue
            self.edit()
        self.changed.emit()
