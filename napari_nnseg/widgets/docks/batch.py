"""A model applied to many files."""

from functools import partial
from pathlib import Path

from magicgui.widgets import CheckBox, ComboBox, LineEdit
from napari import Viewer

from ...io.images.opening import IMAGE_SUFFIXES
from ...pipeline.model.model import Model, load
from ...study.batch.running import SUFFIXES, Batch, predict_files
from ..panels import dialogs
from ..panels.files import MODELS
from ..panels.layout import Fold, button, column, form, row
from ..panels.objects import ObjectSettings
from ..panels.table import Table
from .dock import Dock

_LISTED_FAILURES = 5


class BatchDock(Dock):
    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        #: Files, where several were picked; the box then only counts them.
        self._files: list[Path] = []
        self.model = _text_box("the one in use", "A saved model, if not the one in use.")
        self.images = _text_box("a folder, or files", "The images to label.")
        self.images.native.textEdited.connect(lambda _: self._files.clear())
        self.folder = _text_box("a folder", "Where the labels and summary.csv go.")
        self.suffix = ComboBox(choices=SUFFIXES, tooltip="The format of the labels.")
        self.axes = _text_box(
            "as each file says", "Letters such as ZYX, for files that do not say."
        )
        drawn = "A file of annotations, or a folder with one named like each image."
        self.within = _text_box("everywhere", f"Label only inside these. {drawn}")
        self.regions = _text_box("each whole image", f"Give areas for each of these. {drawn}")
        self.objects = CheckBox(text="A table of objects for each image")
        self.settings = ObjectSettings()
        self.settings.native.setEnabled(False)
        self.objects.changed.connect(lambda on: self.settings.native.setEnabled(on))
        self.overwrite = CheckBox(
            text="Replace other results",
            tooltip="Replace those of another model or other settings. Finished ones are skipped.",
        )
        self.buttons = {
            "model": button("Open…", "Choose a saved model.", self._choose_model),
            "folder": button("Folder…", "Every image in a folder.", self._choose_input),
            "files": button("Files…", "Some images.", self._choose_files),
            "output": button("Choose…", "Choose the folder to write to.", self._choose_output),
        }
        self.run_button = button("Run", "Label every image.", self.status.guarded(self.run))
        self.table = Table()
        places = form(
            ("Model", row(self.model, self.buttons["model"])),
            ("Images", column(self.images, row(self.buttons["folder"], self.buttons["files"]))),
            ("Write to", row(self.folder, self.buttons["output"])),
        )
        more = form(
            ("Format", self.suffix),
            ("Axes", self.axes),
            ("Only within", self.within),
            ("Regions", self.regions),
            ("", self.objects),
        )
        settings = Fold("Settings", column(more, self.settings, self.overwrite))
        self.lay_out(places, settings, self.run_button, self.status, self.table, stretch=self.table)

    def run(self) -> None:
        model, name = self._model()
        if not (self.images.value.strip() and self.folder.value.strip()):
            raise ValueError("Choose the images, and a folder to write to.")
        work = partial(
            predict_files,
            model,
            list(self._files) or self.images.value.strip(),
            self.folder.value.strip(),
            model_name=name,
            axes=self.axes.value.strip() or None,
            within=self.within.value.strip() or None,
            regions=self.regions.value.strip() or None,
            suffix=self.suffix.value,
            overwrite=self.overwrite.value,
            objects=self.objects.value,
            **(self.settings.values() if self.objects.value else {}),
        )
        self.status.start("Labelling", lambda progress: work(progress=progress), self._finish)
        self.status.say(f"Labelling with {name or 'the model in use'} ({model.method}).")

    def _model(self) -> tuple[Model, str]:
        if path := self.model.value.strip():
            return load(path), Path(path).name
        if (model := self.session.model) is None:
            raise ValueError(
                "There is no model. Open a saved one, or train one in a method's dock."
            )
        return model, ""

    def _finish(self, batch: Batch) -> None:
        self.table.fill(batch.summary)
        counts = (
            f"{len(batch.done)} labelled, {len(batch.skipped)} skipped, {len(batch.failed)} failed."
        )
        failures = [f"{path.name}: {why}" for path, why in batch.failed.items()]
        lines = [counts, *failures[:_LISTED_FAILURES], *batch.notes[:_LISTED_FAILURES]]
        self.status.say("\n".join(lines), failed=bool(failures))

    def _choose_model(self) -> None:
        for path in dialogs.files_to_open(self.native, "Open a model", MODELS):
            self.model.value = str(path)

    def _choose_input(self) -> None:
        if folder := dialogs.folder(self.native, "A folder of images"):
            self._files, self.images.value = [], str(folder)

    def _choose_files(self) -> None:
        kinds = {"Images": IMAGE_SUFFIXES}
        if files := dialogs.files_to_open(self.native, "Images", kinds, several=True):
            self._files, self.images.value = files, f"{len(files)} in {files[0].parent}"

    def _choose_output(self) -> None:
        if folder := dialogs.folder(self.native, "Where to write"):
            self.folder.value = str(folder)


def _text_box(placeholder: str, tooltip: str) -> LineEdit:
    box = LineEdit(tooltip=tooltip)
    box.native.setPlaceholderText(placeholder)
    return box
