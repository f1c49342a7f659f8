"""A model applied to many files."""

from functools import partial
from os import PathLike
from pathlib import Path

from magicgui.widgets import CheckBox, ComboBox, LineEdit, PushButton
from napari import Viewer

from ...data.annotations import Annotations
from ...io.images.formats import IMAGE_SUFFIXES
from ...pipeline.model.model import Model, load
from ...study.batch.running import SUFFIXES, Batch, predict_files
from ...study.parts import CORRECTIONS
from ..panels import dialogs
from ..panels.dialogs import Kinds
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
        self._text_box("model", "the one in use", "A saved model, if not the one in use.")
        self._text_box("images", "a folder, or files", "The images to label.")
        self.images.changed.connect(lambda _: self._files.clear())
        self._text_box("folder", "a folder", "Where the labels and summary.csv go.")
        self.field("suffix", ComboBox(choices=SUFFIXES, tooltip="The format of the labels."))
        self._text_box(
            "axes", "as each file says", "Letters such as ZYX, for files that do not say."
        )
        self._text_box("file_pattern", "such as _w{channel}", "Join files that differ only here.")
        self.field("subfolders", CheckBox(text="Also the images in subfolders"))
        drawn = "A file of annotations, or a folder with one named like each image."
        self._text_box("within", "everywhere", f"Label only inside these. {drawn}")
        self._text_box("regions", "each whole image", f"Give areas for each of these. {drawn}")
        self.field("objects", CheckBox(text="A table of objects for each image"))
        self.settings = ObjectSettings(self.field)
        self.settings.native.setEnabled(False)
        self.objects.changed.connect(lambda on: self.settings.native.setEnabled(on))
        about = "Replace those of another model or other settings. Finished ones are skipped."
        self.field("overwrite", CheckBox(text="Replace other results", tooltip=about))
        model = self._chooser("Open…", "A saved model", self.model, MODELS)
        folder = self._chooser("Folder…", "A folder of images", self.images)
        files = button("Files…", "Some images.", self._choose_files)
        output = self._chooser("Choose…", "The folder to write to", self.folder)
        self.run_button = button("Run", "Label every image.", self.status.guarded(self.run))
        self.table = Table()
        places = form(
            ("Model", row(self.model, model)),
            ("Images", column(self.images, row(folder, files))),
            ("Write to", row(self.folder, output)),
        )
        more = form(
            ("Format", self.suffix),
            ("Axes", self.axes),
            ("Join files", self.file_pattern),
            ("", self.subfolders),
            ("Only within", self.within),
            ("Regions", self.regions),
            ("", self.objects),
        )
        settings = Fold("Settings", more, self.settings.native, self.overwrite)
        self.lay_out(
            places, settings, self.run_button, self.status.native, self.table, stretch=self.table
        )

    def run(self) -> None:
        model, name = self._model()
        if not (_path_in(self.images) and _path_in(self.folder)):
            raise ValueError("Choose the images, and a folder to write to.")
        work = partial(
            predict_files,
            model,
            list(self._files) or _path_in(self.images),
            _path_in(self.folder),
            model_name=name,
            axes=self.axes.value.strip() or None,
            within=_path_in(self.within) or None,
            regions=_path_in(self.regions) or None,
            subfolders=self.subfolders.value,
            file_pattern=self.file_pattern.value.strip() or None,
            corrections=self._corrections(),
            suffix=self.suffix.value,
            overwrite=self.overwrite.value,
            objects=self.objects.value,
            **(self.settings.values() if self.objects.value else {}),
        )
        self.status.start("Labelling", lambda progress: work(progress=progress), self._finish)
        self.status.say(f"Labelling with {name or 'the model in use'} ({model.method}).")

    def _corrections(self) -> dict[str | PathLike[str], Annotations]:
        """What was painted on the labels of the files that are open, or are in the open study."""
        workspace, document = self.workspace, self.workspace.document
        for each in workspace.opened:
            each.take_painting()
        files = {each.name: each.source.path for each in workspace.opened if each.source.path}
        if study := workspace.study:
            files = {name: study.file(name) for name in study.images}
        found = ((name, file, document.corrections(name)) for name, file in files.items())
        # Having none takes away those of an earlier batch only if they were undone here.
        undone = {
            part.image for step in document.future for part in step if part.kind == CORRECTIONS
        }
        return {file: drawn for name, file, drawn in found if drawn.shapes or name in undone}

    def _model(self) -> tuple[Model, str]:
        if path := _path_in(self.model):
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

    def _chooser(
        self, text: str, title: str, box: LineEdit, kinds: Kinds | None = None
    ) -> PushButton:
        """A button that fills a box with a file of these kinds, or else with a folder."""

        def choose() -> None:
            files = kinds and dialogs.files_to_open(self.native, title, kinds)
            if (
                path := next(iter(files or ()), None)
                if kinds
                else dialogs.folder(self.native, title)
            ):
                box.value = str(path)

        return button(text, f"{title}.", choose)

    def _choose_files(self) -> None:
        kinds = {"Images": IMAGE_SUFFIXES}
        if files := dialogs.files_to_open(self.native, "Images", kinds, several=True):
            self.images.value, self._files = f"{len(files)} in {files[0].parent}", files

    def _text_box(self, name: str, placeholder: str, tooltip: str) -> None:
        self.field(name, LineEdit(tooltip=tooltip)).native.setPlaceholderText(placeholder)


def _path_in(box: LineEdit) -> str:
    """Explorer's "Copy as path" puts quotes around it."""
    return box.value.strip().strip('"')
