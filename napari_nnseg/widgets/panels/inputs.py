"""The choice of image and marks, and how the image is read. Every dock shows the same choice."""

from functools import partial

from magicgui.widgets import CheckBox, LineEdit
from napari.layers import Layer

from ...core.options import Option
from ...data.image import Image
from ...pipeline.preprocessing.resolution import level_factor
from ...pipeline.training.settings import TrainingSettings
from ..layers.shape_marks import COLOURS, ShapeMarks
from ..layers.source import could_be_channels
from ..workspace import Workspace
from .layout import AddField, form, plain_label, row, show_row, show_value
from .options import OptionControls
from .pickers import NOTHING, Picker, Ticks, layer_choices, layer_or_none
from .status import Status

NEW_SHAPES, NEW_STROKES = "New layer of shapes", "New layer of brush strokes"
_AXES_HELP = (
    "A letter for each axis of the layer: T time, Z depth, C channels, S red, green and blue, "
    "Y and X. Type others if these are wrong."
)
# No resolution is offered that leaves less than this of the image.
_SMALLEST_SIDE = 128


class Inputs:
    """``native`` has what is always on show, and ``more`` the rest."""

    def __init__(self, workspace: Workspace, status: Status, add: AddField) -> None:
        self.workspace, guarded = workspace, status.guarded
        self.image = add("image", Picker("The image to label.", guarded(self._pick_image)))
        self.marks = add(
            "shapes", Picker("The Shapes or Labels layer to learn from.", guarded(self._pick_marks))
        )
        self.axes, self.sizes = add("axes", LineEdit(tooltip=_AXES_HELP)), plain_label()
        self.axes.native.setFixedWidth(64)
        self.axes.native.editingFinished.connect(guarded(self._type_axes))
        # A script sets the whole text, where a user is still typing.
        self.axes.changed.connect(
            lambda: self.axes.native.isModified() or guarded(self._type_axes)()
        )
        specs = {spec.name: spec for spec in TrainingSettings.general_specs()}
        downsample, configure = specs.pop("downsample"), guarded(self._configure)
        self.resolution = add(
            downsample.name, Picker(downsample.help, partial(configure, downsample))
        )
        self.settings = OptionControls(list(specs.values()), add, configure, flat=True)
        self.channels = Ticks("The layers that are channels of the image.", self._tick_channels)
        self.classes_by = Picker("What says which class a shape has.", guarded(self._pick_column))
        self.within = add(
            "within", Picker("Label only inside these shapes or this mask.", self._pick_within)
        )
        self.all_images = add("all_images", CheckBox(text="Learn from all marked images"))
        self.all_images.changed.connect(self._tick_all_images)
        self.native = form(
            ("Image", self.image),
            ("Axes", row(self.axes, self.sizes)),
            ("Work at", self.resolution),
            ("Marks", self.marks),
        )
        self.more = form(
            ("Layers", self.channels),
            ("Classes by", self.classes_by),
            ("Only within", self.within),
            ("", self.all_images),
            ("", self.settings.advanced),
        )

    def refresh(self) -> None:
        workspace = self.workspace
        current, marks, markable = workspace.current, workspace.marks, workspace.markable()
        images, source = workspace.images(), current and current.source
        self.image.offer(layer_choices(images, "" if source else NOTHING), source and source.layer)
        new = [(text, text) for text in (NEW_SHAPES, NEW_STROKES)]
        self.marks.offer(layer_choices(markable, NOTHING) + new, marks and marks.layer)
        regions = [each for each in markable if not (marks and each is marks.layer)]
        self.within.offer(layer_choices(regions, "(everywhere)"), current and current.within)
        alike = [each for each in images if source and could_be_channels(source.layer, each)]
        self.channels.offer(alike, source.channels if source else [])
        show_row(self.channels, len(alike) > 1 and not workspace.study)
        for control in (self.within, self.all_images):  # A study's table is of all of each image.
            show_row(control, not workspace.study)
        show_row(self.classes_by, theirs := isinstance(marks, ShapeMarks) and not marks.ours)
        if theirs and isinstance(marks, ShapeMarks):
            columns = (*marks.layer.features, COLOURS)
            self.classes_by.offer([(str(each), each) for each in columns], marks.by)
        settings = workspace.document.setup.settings
        self.settings.show(vars(settings))
        show_value(self.all_images, workspace.all_images)
        if not self.axes.native.isModified():
            show_value(self.axes, source.axes if source else "")
        try:
            image = current.image() if current else None
        except ValueError:  # Run says why.
            image = None
        names = ", ".join(image.channel_names or map(str, range(image.n_channels))) if image else ""
        self.settings.widgets["channels"].native.setPlaceholderText(
            f"all ({names})" if names else "all"
        )
        self.sizes.setText(_described(image) if image else "")
        self.resolution.offer(_resolutions(image, settings.downsample), settings.downsample)

    def _configure(self, spec: Option, value: object) -> None:
        self.workspace.document.configure(None, **{spec.name: value})

    def _tick_all_images(self, on: bool) -> None:
        self.workspace.all_images = on
        self.workspace.edit()

    def _pick_image(self, layer: Layer | str) -> None:
        try:
            if layer != NOTHING:
                self.workspace.select(layer)
        finally:
            self.refresh()

    def _type_axes(self) -> None:
        current = self.workspace.current
        self.axes.native.setModified(False)
        # Keys that are meant for the classes must not land here.
        self.axes.native.clearFocus()
        try:
            if current and self.axes.value != current.source.axes:
                current.set_axes(self.axes.value)
        finally:
            self.refresh()

    def _pick_marks(self, choice: Layer | str) -> None:
        try:
            if choice in (NEW_SHAPES, NEW_STROKES):
                self.workspace.new_marks(strokes=choice == NEW_STROKES)
            else:
                self.workspace.use_marks(layer_or_none(choice))
        finally:
            self.refresh()

    def _tick_channels(self, layers: list[Layer]) -> None:
        source = self.workspace.required().source
        # The chosen layer stays: it gives the image its name and its place.
        source.channels = layers if source.layer in layers else source.channels
        self.workspace.edit()

    def _pick_column(self, column: str) -> None:
        if isinstance(marks := self.workspace.marks, ShapeMarks):
            marks.by = column

    def _pick_within(self, layer: Layer | str) -> None:
        if self.workspace.current:
            self.workspace.current.limit_to(layer_or_none(layer))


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
