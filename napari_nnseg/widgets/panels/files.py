"""Buttons that save and open annotations, models and results."""

import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

from napari.utils import notifications

from ...core.method import Progress
from ...core.outputs import OutputKind
from ...core.progress import part_of
from ...io.annotations.files import SHAPE_SUFFIXES, read_annotations, write_annotations
from ...io.images.formats import PICTURE, split_name
from ...io.images.opening import read_image
from ...io.images.tile_folders import class_folders, tiles_by_class
from ...io.results.exports import picture_sizes, write_result
from ...pipeline.model.model import Model, load
from ...pipeline.scripting import train
from ..workspace import Workspace
from . import dialogs
from .layout import button, form, row
from .pickers import Picker
from .status import Status

MODELS = {"nnseg model": (".nnseg",)}
_ANNOTATIONS = {"Annotations": (*SHAPE_SUFFIXES, ".png", ".tif", ".tiff")}
_STACKS = {
    "OME-TIFF": (".ome.tif", ".ome.tiff"),
    "TIFF": (".tif", ".tiff"),
    "OME-Zarr": (".ome.zarr",),
}
_PNG = {"PNG": (".png",)}
_FORMATS = {
    OutputKind.LABELS: _STACKS | _PNG | {"Outlines for QuPath": (".geojson",)},
    OutputKind.PICTURE: _PNG | {"JPEG": (".jpg", ".jpeg")} | _STACKS,
}
_FORMATS[OutputKind.OBJECTS] = _FORMATS[OutputKind.LABELS]


class Files:
    def __init__(self, workspace: Workspace, status: Status) -> None:
        self.workspace, self.status = workspace, status
        self.result = Picker("The result to save. All of it is written, in view or not.")
        self.buttons = {
            action.__name__: button(text, tooltip, status.guarded(action))
            for text, tooltip, action in (
                ("Open…", "GeoJSON, ImageJ's ROIs or a label image.", self.open_marks),
                ("Save…", "As GeoJSON, with classes and colours.", self.save_marks),
                ("Make a study", "Keep the open images and their marks as one.", self.make_study),
                ("Open…", "Label with a saved model, without training.", self.open_model),
                ("Save…", "The model behind the labels that are shown.", self.save_model),
                ("Save…", "Write the whole result to a file.", self.save_result),
                ("Learn from tiles…", "From a folder with a folder per class.", self.learn_tiles),
            )
        }
        each = self.buttons
        self.native = form(
            ("Marks", row(each["open_marks"], each["save_marks"], each["make_study"])),
            ("Model", row(each["open_model"], each["save_model"])),
            (" ", each["learn_tiles"]),
            ("Result", row(self.result, each["save_result"])),
        )
        self.result.native.parent().layout().setStretch(0, 1)

    def refresh(self) -> None:
        results = self.workspace.current.results() if self.workspace.current else []
        self.result.offer([(each.output, each) for each in results], self.result.value)

    def open_marks(self) -> None:
        """Into a layer of their own, so that the marks made so far are not lost."""
        self.workspace.required()
        for path in dialogs.files_to_open(self.native, "Open marks", _ANNOTATIONS):
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always", UserWarning)
                annotations = read_annotations(path)
            self.workspace.new_marks(annotations)
            for warning in caught:
                notifications.show_warning(str(warning.message))

    def save_marks(self) -> None:
        annotations = self.workspace.required().annotations()
        if self.workspace.marks is None:
            raise ValueError("There are no marks to save. Choose their layer under Marks.")
        if path := self._ask("marks", {"GeoJSON": (".geojson", ".json")}):
            self._save(path, lambda _: write_annotations(path, annotations))

    def make_study(self) -> None:
        self.workspace.required()
        _, dock = self.workspace.viewer.window.add_plugin_dock_widget("napari-nnseg", "Study")
        dock.keep()

    def open_model(self) -> None:
        for path in dialogs.files_to_open(self.native, "Open a model", MODELS):
            self.workspace.document.use_model(load(path), path.name)

    def save_model(self) -> None:
        if (model := self.workspace.session.model) is None:
            raise ValueError("There is no model yet. Mark two classes, or press Run.")
        if path := self._ask(model.method, MODELS):
            self._save(path, lambda _: model.save(path))

    def learn_tiles(self) -> None:
        if (
            folder := dialogs.folder(self.native, "A folder with a folder of tiles per class")
        ) is None:
            return
        if len(class_folders(folder)) < 2:
            raise ValueError(f"{folder} needs a folder of tiles for each of two classes or more.")
        setup = self.workspace.document.setup

        def work(progress: Progress) -> Model:
            files, tiles = tiles_by_class(folder), []
            for file, _ in files:
                tiles.append(read_image(file))
                progress(0.3 * len(tiles) / len(files))
            classes = [label for _, label in files]
            learning = part_of(progress, 0.3, 1)
            return train(tiles, classes, setup.method, progress=learning, **setup.values())

        use = partial(self.workspace.document.use_model, name=f"the tiles in {folder.name}")
        self.status.start("Learning from tiles", work, use)

    def save_result(self) -> None:
        self.refresh()
        if (overlay := self.result.value) is None:
            raise ValueError("There is no result yet. Mark two classes, or press Run.")
        prediction, get_result = overlay.prediction, self.workspace.required().result_of(overlay)
        kind = prediction.outputs[overlay.output]
        if (path := self._ask(overlay.output, _FORMATS.get(kind, _STACKS))) is None:
            return

        def work(progress: Progress) -> str:
            result = get_result(progress)
            write_result(result, path, overwrite=True, progress=progress)
            if kind is not OutputKind.PICTURE or path.suffix.lower() not in PICTURE.suffixes:
                return ""
            size, original = picture_sizes(result, prediction.image, path.suffix)
            return f" It takes {size:,} bytes; the original, {original:,} ({original / size:.1f}×)."

        self._save(path, work)

    def _ask(self, what: str, kinds: dialogs.Kinds) -> Path | None:
        """Marks are named like their image and lie beside it, so that they are paired again."""
        source = self.workspace.source()
        path = source.path if source else None
        name = split_name(path.name)[0] if path else source.layer.name if source else ""
        stem = name if what == "marks" else f"{name} {what}".strip()
        return dialogs.file_to_save(self.native, f"Save {what}", kinds, stem, path and path.parent)

    def _save(self, path: Path, work: Callable[[Progress], str | None]) -> None:
        self.status.start("Saving", work, partial(self._saved, path))

    def _saved(self, path: Path, remark: str | None) -> None:
        self.status.say(f"Saved {path.name}.{remark or ''}")
