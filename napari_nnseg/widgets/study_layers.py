"""The layers of one image of a study. They come and go; the study keeps what is drawn."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from napari import Viewer, layers
from napari.utils.events import Event
from qtpy.QtCore import QTimer

from ..data.annotations import Annotations
from ..study.parts import REGIONS, Part
from ..study.study import Study
from .image_layers import ImageLayers
from .layers.new_images import image_layers
from .layers.new_marks import regions_layer
from .layers.source import Source, spacing_of


class StudyLayers(ImageLayers):
    document: Study

    def __init__(
        self,
        viewer: Viewer,
        study: Study,
        name: str,
        edited: Callable[[], None],
        failed: Callable[[ValueError], None],
    ) -> None:
        made = [layers.Layer.create(*each) for each in image_layers(study.image(name))]
        self._names = [each.name for each in made]
        viewer.layers.extend(made)
        super().__init__(Source(viewer, made[0]), study, name, edited, failed)
        self.source.channels, self.source.path = made, study.file(name)
        #: The layer whose shapes are the image's regions.
        self.regions: layers.Layer | None = None
        #: How the image was read when these layers were made, or last described by them.
        self.entry = study.entry(name)
        self._own = list(made)
        self._leaving: list[layers.Layer | None] = []
        self._saving = False
        self._show_regions()

    def take_names(self) -> None:
        """napari numbers a layer whose name an older one still had."""
        for layer, name in zip(self.source.channels, self._names, strict=False):
            layer.name = name

    def use_regions(self, layer: layers.Layer | None) -> None:
        """Measure the image in this layer's shapes from now on."""
        self._watch_regions(layer)
        self._save_regions()

    def new_regions(self) -> None:
        self._add_regions(self.document.regions(self.name) or Annotations())
        assert self.regions is not None
        self.regions.mode = "add_polygon"

    def follow(self, parts: set[Part]) -> None:
        super().follow(parts)
        if Part(REGIONS, self.name) in parts and not self._saving:
            self._show_regions()

    def set_axes(self, letters: str) -> None:
        before = self.source.axes
        self.source.axes = letters
        renamed = dict(zip(before, self.source.axes, strict=True))
        try:
            self._describe(axes="".join(renamed.get(a, a) for a in self.image().axes))
        finally:
            self.source.axes = before
        if self.marks is None:
            self.source.axes = letters
        else:
            super().set_axes(letters)

    def lose_marks_layer(self) -> None:
        """Deleting a layer deletes nothing from a study."""
        self.use_marks(None)
        QTimer.singleShot(0, self._bring_marks_back)

    def close(self) -> None:
        self.take_painting()
        self.use_marks(None)
        self._watch_regions(None)
        results = [each.layer for each in self.overlays.values()]
        self._leaving = [*self._own, *results]

    def remove_layers(self) -> None:
        """After `close`. A layer of the user's own stays."""
        with self.viewer.layers.batched_update():  # napari collects garbage after each batch.
            for layer in reversed(self._leaving):
                if layer is not None and layer in self.viewer.layers:
                    self.viewer.layers.remove(layer)

    def new_layer(self, annotations: Annotations, strokes: bool = False) -> layers.Layer:
        self._own.append(super().new_layer(annotations, strokes))
        return self._own[-1]

    def _bring_marks_back(self) -> None:
        if self.marks is None and self.source.layer in self.viewer.layers:
            with suppress(ValueError):
                self.show_marks()
            self._edited()

    def _follow_image(self) -> None:
        spacing, calibrated = spacing_of(self.source.layer, self.source.dims)
        known = self.image().spacing if self.image().calibrated else {}
        if calibrated and any(
            abs(known.get(a, 0) / size - 1) > 1e-9 for a, size in spacing.items()
        ):
            try:
                self._describe(spacing=spacing)
            except ValueError as error:
                self._failed(error)
        if self.regions is not None and self.regions in self._own:
            for name, value in self.source.placement(
                self.source.dims[-self.regions.ndim :]
            ).items():
                setattr(self.regions, name, value)
        super()._follow_image()

    def _describe(self, axes: str | None = None, spacing: dict[str, float] | None = None) -> None:
        self._saving = self.reading = True
        try:
            self.document.describe(self.name, axes, spacing=spacing)
            self.entry = self.document.entry(self.name)
        finally:
            self._saving = self.reading = False

    def _show_regions(self) -> None:
        old = self.regions
        self._watch_regions(None)
        if regions := self.document.regions(self.name):
            selected = list(self.viewer.layers.selection)
            self._add_regions(regions)
            self.viewer.layers.selection = [each for each in selected if each is not old]
        if old is not None and old in self._own and old in self.viewer.layers:
            self.viewer.layers.remove(old)

    def _add_regions(self, regions: Annotations) -> None:
        self._own.append(layer := layers.Layer.create(*regions_layer(self.source, regions)))
        self.viewer.layers.append(layer)
        self._watch_regions(layer)

    def _watch_regions(self, layer: layers.Layer | None) -> None:
        for each, method in ((self.regions, "disconnect"), (layer, "connect")):
            for name in () if each is None else {"data", "paint", "features"} & set(each.events):
                getattr(each.events[name], method)(self._on_region_edit)  # type: ignore[union-attr]
        self.regions = layer

    def _on_region_edit(self, event: Event) -> None:
        if not str(getattr(event, "action", "")).endswith("ing"):
            QTimer.singleShot(0, lambda: None if self.regions is None else self._save_regions())

    def _save_regions(self) -> None:
        self._saving = True
        try:
            regions = self.source.regions(self.regions)
            if regions and regions.painted is not None:  # The layer may be painted on again.
                everything = (slice(None),) * len(regions.painted.shape)
                regions = replace(regions, painted=regions.painted[everything])
            self.document.set_regions(self.name, regions)
        except ValueError as error:
            self._failed(error)
        finally:
            self._saving = False
