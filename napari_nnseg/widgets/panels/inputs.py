"""The choice of image and marks, and how the image is read. Every dock shows the same choice."""

from collections.abc import Callable
from typing import Any

from magicgui.widgets import CheckBox, LineEdit, SpinBox

from ...data.image import Image
from ...pipeline.preprocessing.resolution import level_factor
from ..layers.shape_marks import COLOURS, ShapeMarks
from ..layers.source import could_be_channels
from ..workspace import Workspace
from .layout import form, plain_label, row, show_row
from .pickers import NOTHING, Picker, Ticks, layer_choices, layer_or_none
from .status import Status

NEW_SHAPES, NEW_STROKES = "New layer of shapes", "New layer of brush strokes"
_AXES_HELP = (
    "A letter for each axis of the layer: T time, Z depth, C channels, S red, green and blue, "
    "Y and X. Type others if these are wrong."
)
_SMALLEST_SIDE = 128


class Inputs:
    """``native`` has what is always on show, and ``more`` the rest."""

    def __init__(self, workspace: Workspace, status: Status) -> None:
        self.workspace, guarded = workspace, status.guarded
        self.image = Picker("The image to label.", guarded(self._pick_image))
        self.axes, self.sizes = LineEdit(tooltip=_AXES_HELP), plain_label()
        self.axes.native.setFixedWidth(64)
        self.axes.native.editingFinished.connect(guarded(self._type_axes))
        self.marks = Picker("The Shapes or Labels layer to learn from.", guarded(self._pick_marks))
        self.resolution = Picker(
            "The pixel size to work at. Coarser is quicker, and sees larger patterns.",
            self._setter("downsample"),
        )
        self.channels = Ticks("The layers that are channels of the image.", self._tick_channels)
        self.classes_by = Picker("What says which class a shape has.", guarded(self._pick_column))
        self.within = Picker("Label only inside these shapes or this mask.", self._pick_within)
        self.all_images = CheckBox(
            text="Learn from all marked images",
            tooltip="One model from the marks of every image that you have chosen and drawn on.",
        )
        self.match = CheckBox(
            text="Match brightness between images",
            tooltip="For studies where brightness or stain drifts. The model keeps this choice.",
        )
        self.seed = SpinBox(max=2**31 - 1, tooltip="The same seed gives the same labels.")
        for name in ("all_images", "match", "seed"):
            getattr(self, name).changed.connect(self._setter(name))
        self.native = form(
            ("Image", self.image),
            ("Axes", row(self.axes, self.sizes)),
            ("Work at", self.resolution),
            ("Marks", self.marks),
        )
        self.more = form(
            ("Channels", self.channels),
            ("Classes by", self.classes_by),
            ("Only within", self.within),
            ("", self.all_images),
            ("", self.match),
            ("Seed", self.seed),
        )

    def refresh(self) -> None:
        workspace = self.workspace
        subject, marks, markable = workspace.subject, workspace.marks, workspace.markable()
        images, source = workspace.images(), subject and subject.source
        self.image.offer(layer_choices(images, "" if source else NOTHING), source and source.layer)
        new = [(text, text) for text in (NEW_SHAPES, NEW_STROKES)]
        self.marks.offer(layer_choices(markable, NOTHING) + new, marks and marks.layer)
        regions = [each for each in markable if not (marks and each is marks.layer)]
        self.within.offer(layer_choices(regions, "(everywhere)"), subject and subject.within)
        alike = [each for each in images if source and could_be_channels(source.layer, each)]
        self.channels.offer(alike, source.channels if source else [])
        show_row(self.channels, len(alike) > 1)
        show_row(self.classes_by, theirs := isinstance(marks, ShapeMarks) and not marks.ours)
        if theirs and isinstance(marks, ShapeMarks):
            columns = (*marks.layer.features, COLOURS)
            self.classes_by.offer([(str(each), each) for each in columns], marks.by)
        for name in ("all_images", "match", "seed"):
            with getattr(self, name).changed.blocked():
                getattr(self, name).value = getattr(workspace.settings, name)
        if not self.axes.native.isModified():
            self.axes.value = source.axes if source else ""
        try:
            image = source.image() if source else None
        except ValueError:  # Run says why.
            image = None
        self.sizes.setText(_described(image) if image else "")
        downsample = workspace.settings.downsample
        self.resolution.offer(_resolutions(image, downsample), downsample)

    def _setter(self, name: str) -> Callable[[Any], None]:
        def change(value: Any) -> None:
            setattr(self.workspace.settings, name, value)
            self.workspace.edit()

        return change

    def _pick_image(self, layer: Any) -> None:
        if layer != NOTHING:
            self.workspace.select(layer)

    def _type_axes(self) -> None:
        subject = self.workspace.subject
        self.axes.native.setModified(False)
        # Keys that are meant for the classes must not land here.
        self.axes.native.clearFocus()
        try:
            if subject and self.axes.value != subject.source.axes:
                self.workspace.set_axes(self.axes.value)
        finally:
            self.refresh()

    def _pick_marks(self, choice: Any) -> None:
        try:
            if choice in (NEW_SHAPES, NEW_STROKES):
                self.workspace.new_marks(strokes=choice == NEW_STROKES)
            else:
                self.workspace.use_marks(layer_or_none(choice))
        finally:
            self.refresh()

    def _tick_channels(self, layers: list[Any]) -> None:
        source = self.workspace.required().source
        # The chosen layer stays: it gives the image its name and its place.
        source.channels = layers if source.layer in layers else source.channels
        self.workspace.edit()

    def _pick_column(self, column: str) -> None:
        if isinstance(marks := self.workspace.marks, ShapeMarks):
            marks.by = column

    def _pick_within(self, layer: Any) -> None:
        if self.workspace.subject:
            self.workspace.subject.limit_to(layer_or_none(layer))
            self.workspace.edit()


def _described(image: Image) -> str:
    height, width = image.plane_shape()
    channels = "RGB" if image.rgb else f"{image.n_channels} channel" + "s" * (image.n_channels > 1)
    planes = [f"{axis} {image.sizes[axis]}" for axis in image.plane_axes]
    return ", ".join([*planes, f"{width} × {height}", channels])


def _resolutions(image: Image | None, chosen: float) -> list[tuple[str, float]]:
    factors = {1.0, chosen}
    if image:
        factors |= {2.0**n for n in range(1, 9) if max(image.plane_shape()) >> n >= _SMALLEST_SIDE}
        levels = (float(round(level_factor(image, at))) for at in range(len(image.levels)))
        factors |= {factor for factor in levels if factor < max(factors)}
    size = image and image.pixel_size
    return [
        (
            ("full resolution" if factor == 1 else f"1/{factor:g}")
            + (f" ({size * factor:.3g} µm)" if size else ""),
            factor,
        )
        for factor in sorted(factors)
    ]
