"""A study: its images in a list, to mark, correct and approve, and its table and report."""

import html
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from magicgui.widgets import CheckBox, ComboBox, LineEdit
from napari import Viewer
from napari.layers import Layer
from napari.utils import notifications
from qtpy.QtCore import QEvent, QObject

from ...core.method import Progress
from ...core.registry import METHODS
from ...io.annotations.files import GEOJSON_SUFFIXES
from ...io.images.formats import IMAGE_SUFFIXES
from ...io.results.tables import write_table
from ...study.adopting import as_study, home_for
from ...study.batch.names import input_images
from ...study.folder import INSIDE, is_study
from ...study.results import Results
from ...study.study import Study
from ...study.tables import area_table
from ..keys import Actions, Keys
from ..layers.shape_marks import ShapeMarks
from ..panels import dialogs
from ..panels.image_list import ImageList
from ..panels.layout import Fold, button, column, form, plain_label, row, show_value
from ..panels.offer import Offer
from ..panels.pickers import Picker, layer_choices, layer_or_none
from ..panels.summary import Summary
from ..review import Review
from .marking import MarkingDock

_WELCOME = "Drop a folder of images here to make a study of it, or drop a study to open it."
_NEW_REGIONS = "New layer of regions"
_TABLES = {"Tables": (".csv", ".tsv", ".txt")}


class _DropTarget(QObject):
    def __init__(self, dock: MarkingDock, dropped: Callable[[list[Path]], None]) -> None:
        super().__init__(dock.native)
        self._dropped = dropped
        dock.native.setAcceptDrops(True)
        dock.native.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() not in (QEvent.Type.DragEnter, QEvent.Type.DragMove, QEvent.Type.Drop):
            return False
        paths = [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
        event.setAccepted(bool(paths))
        if paths and event.type() == QEvent.Type.Drop:
            self._dropped(paths)
        return True


class StudyDock(MarkingDock):
    """``dock.open(path)`` takes what can be dropped on it, and ``dock.study`` is the `Study`."""

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        status, guarded = self.status, self.status.guarded
        self.review: Review | None = None
        self.heading, self.lead, self.list = plain_label(), plain_label(), ImageList()
        self.list.clicked.connect(lambda at: guarded(self.go_to)(self.list.name_at(at)))
        self._drops = _DropTarget(self, guarded(lambda paths: self.open(*paths)))
        keyed: Actions = {
            "N": partial(self.step, 1),
            "Shift-N": partial(self.step, -1),
            "Y": self.approve,
        }
        self._keys = Keys({key: guarded(action) for key, action in keyed.items()})
        self.buttons = each = {
            name: button(text, tooltip, guarded(action))
            for name, text, tooltip, action in (
                ("open", "Open a folder…", "A study, or a folder of images.", self._ask_folder),
                ("keep", "Make this a study", "Of the open images and their marks.", self.keep),
                ("previous", "◀", "The previous image (Shift+N).", keyed["Shift-N"]),
                ("next", "▶", "The next image (N).", keyed["N"]),
                (
                    "correct",
                    "Correct",
                    "Paint on the labels, or go back to marking (C).",
                    self.workspace.correct,
                ),
                ("approve", "Approve", "Freeze these labels, and go on (Y).", self.approve),
                ("reopen", "Reopen", "Let this image follow the model again.", self._reopen),
                (
                    "suggested",
                    "Go there",
                    "It best stands for the images that are unlike the marked ones.",
                    self._go_to_suggested,
                ),
                ("table", "Table…", "The areas of every image, as one CSV file.", self._save_table),
                ("report", "Report…", "One page with pictures and a chart.", self._save_report),
                ("add", "Add…", "Add images, or find missing ones again.", self._ask_folder),
                ("remove", "Remove", "Take this image out. Its file stays.", self._remove),
                (
                    "relink",
                    "Relink…",
                    "Choose this image's file, if it moved or changed.",
                    self._relink,
                ),
                ("marks", "Marks…", "A folder of files named like the images.", self._ask_marks),
                (
                    "columns",
                    "Columns…",
                    "A CSV file with, say, each image's group.",
                    self._ask_columns,
                ),
                (
                    "shapes",
                    "Selected shapes to corrections",
                    "Also on a slide.",
                    self._to_corrections,
                ),
                ("close", "Close the study", "Everything is saved already.", self.close_study),
            )
        }
        self.field(
            "method", ComboBox(choices=list(METHODS), tooltip="Its own dock has its options.")
        )
        self.method.changed.connect(guarded(lambda name: self.workspace.document.configure(name)))
        self.field(
            "regions", Picker("Measure this image in these shapes.", guarded(self._pick_regions))
        )
        about = "For images that are added: join files that differ only here, as in _w{channel}."
        self.field("file_pattern", LineEdit(tooltip=about)).native.setPlaceholderText(
            "such as _w{channel}"
        )
        self.field("subfolders", CheckBox(text="Also add the images in subfolders"))
        self.field("ranking", CheckBox(text="List the most doubtful first", value=True))
        self.ranking.changed.connect(self._rank)
        self._start = row(each["open"], each["keep"])
        self._moves = row(
            *(each[name] for name in ("previous", "next", "correct", "approve", "reopen"))
        )
        self._lead = row(self.lead, each["suggested"])
        self._lead.layout().setStretch(0, 1)
        more = form(
            ("Images", row(each["add"], each["remove"], each["relink"])),
            ("Import", row(each["marks"], each["columns"])),
            *(("Regions", self.regions), ("Method", self.method)),
            *(("", widget) for widget in (self.ranking, each["shapes"], each["close"])),
        )
        self._exports = column(row(each["table"], each["report"]), Fold("More", more))
        self.offer = Offer(self.workspace, status)
        self.listen(self.session.happened, self.offer.show)
        self.lay_out(
            *(self.heading, self._start, self.recovery.native, self._moves, self.list, self._lead),
            *(self.classes.native, status.native, self.offer.native, self._exports),
            Fold(
                "Settings",
                self.inputs.native,
                self.inputs.more,
                form(("Join files", self.file_pattern), ("", self.subfolders)),
            ),
            stretch=self.list,
        )
        self.listen(self.session.happened, Summary(self.workspace, status).show)
        guarded(self.workspace.join)(self)

    @property
    def study(self) -> Study | None:
        return self.review.study if self.review else None

    def open(self, *paths: str | Path) -> None:
        """Open a study; or add images, marks (GeoJSON) or columns (CSV) to the one that is open.

        With none open, images make a study in a folder beside them.
        """
        given = [Path(each).expanduser() for each in paths]
        if found := next((p for each in given for p in (each, each / INSIDE) if is_study(p)), None):
            if self.study is None or found.resolve() != self.study.path:
                self.show_study(Study(found))
            if found in given:
                return
        tables = [each for each in given if each.suffix.lower() in _TABLES["Tables"]]
        marks = [each for each in given if each.suffix.lower() in GEOJSON_SUFFIXES]
        images = [each for each in given if each not in (*tables, *marks)]
        if not images:
            return self._import(marks, tables)
        folder = self.study.path if self.study else home_for(images[0], fresh=False)
        below, pattern = self.subfolders.value, self.file_pattern.value.strip() or None
        # Taking digests can take minutes, so a second view of the study does it.
        self.status.start(
            "Adding images",
            lambda progress: _added(folder, images, below, pattern, progress),
            lambda notes: self._after_adding(folder, notes, marks, tables),
        )

    def keep(self) -> None:
        """Make a study of the open images and all that is drawn on them."""
        workspace = self.workspace
        if self.study:
            raise ValueError(f"This is a study already, in {self.study.path}.")
        current, files = workspace.required(), dict[str, Path]()
        for each in workspace.opened:
            each.annotations()
            each.take_painting()
            files |= {each.name: each.source.path} if each.source.path else {}
        study, names = as_study(workspace.document, home_for(files.get(current.name)), files)
        # The study has them now, and loads them one image at a time.
        old = [e.marks.layer for e in workspace.opened if e.marks and e.marks.ours]
        old += [layer for each in workspace.opened for layer in each.source.channels]
        for layer in old:
            layer.name += " (unsaved)"  # Frees its name for the study's layer.
        self.show_study(study, names[current.name])
        notifications.show_info(f"The study is in {study.path}.")
        for layer in old:
            self.viewer.layers.remove(layer)

    def show_study(self, study: Study, name: str | None = None) -> None:
        self.close_study()
        self.review = review = Review(self.workspace, study, self.status.fail)
        review.ranking = self.ranking.value
        review.moved.connect(self.refresh)
        review.survey.updated.connect(lambda _: self.list.viewport().update())
        review.survey.failed.connect(lambda text: self.status.say(text, failed=True))
        self._keys.bind_to([self.viewer])
        self.refresh()
        review.go_to(name) if name else review.start()

    def close_study(self) -> None:
        if review := self.review:
            self.review = None
            review.close()
        self._keys.bind_to([])
        self.refresh()

    def go_to(self, name: str) -> None:
        review = self._required()
        review.go_to(review.study.name_of(name))

    def step(self, by: int) -> None:
        self._required().step(by)

    def approve(self) -> None:
        self._required().approve()

    def closed(self) -> None:
        super().closed()
        self.close_study()

    def refresh(self) -> None:
        super().refresh()
        review = self.review
        self.list.show_review(review)
        self._start.setVisible(review is None)
        for part in (self._moves, self._exports):
            part.setVisible(review is not None)
        show_value(self.method, self.workspace.document.setup.method)
        suggestion = review and review.survey.suggestion()
        self._lead.setVisible(bool(review))
        self.buttons["suggested"].enabled = bool(suggestion)
        if review is None:
            return self.heading.setText(_WELCOME)
        study, layers = review.study, review.layers
        counts = f"{len(study.approved())} of {len(review.order)} approved"
        self.heading.setText(f"{study.title}: {counts}")
        self.heading.setToolTip(f"<p>Saved in {html.escape(str(study.path))}</p>")
        waiting = "Labelling the other images…" if review.survey.busy else ""
        self.lead.setText(f"Mark {suggestion} next." if suggestion else waiting)
        approved = bool(layers and study.approval(review.name))
        self.buttons["approve"].visible, self.buttons["reopen"].visible = not approved, approved
        marks = layers and layers.marks and layers.marks.layer
        others = [each for each in self.workspace.markable() if each is not marks]
        choices = [*layer_choices(others, "(the whole image)"), (_NEW_REGIONS, _NEW_REGIONS)]
        self.regions.offer(choices, layers and layers.regions)

    def _required(self) -> Review:
        if self.review is None:
            raise ValueError(_WELCOME)
        return self.review

    def _after_adding(
        self, folder: Path, notes: list[str], marks: Sequence[Path], tables: Sequence[Path]
    ) -> None:
        self.study.refresh() if self.study else self.show_study(Study(folder))
        self.notify(notes)
        self._import(marks, tables)

    def _import(self, marks: Sequence[Path], tables: Sequence[Path]) -> None:
        study = self._required().study
        for folder in {file.parent for file in marks}:
            names = [name for name, file in study.files_in(folder).items() if file in marks]
            taken = study.add_marks(folder, names) if names else []
            if left := len([file for file in marks if file.parent == folder]) - len(taken):
                self.notify(
                    [f"{left} file(s) were left out: no image without marks has their name."]
                )
        for table in tables:
            self.notify(study.add_columns(table))
            self.status.say(f"The table now has your columns {', '.join(study.columns)}.")

    def _ask_folder(self) -> None:
        if folder := dialogs.folder(self.native, "A study, or a folder of images"):
            self.open(folder)

    def _ask_marks(self) -> None:
        study = self._required().study
        if folder := dialogs.folder(self.native, "A folder of marks, named like the images"):
            self.notify([f"{len(study.add_marks(folder))} image(s) that had no marks now have."])

    def _ask_columns(self) -> None:
        self._import([], dialogs.files_to_open(self.native, "Your own columns", _TABLES))

    def _reopen(self) -> None:
        self._required().study.reopen(self._required().name)

    def _remove(self) -> None:
        self._required().study.remove(self._required().name)

    def _relink(self) -> None:
        review = self._required()
        for file in dialogs.files_to_open(self.native, review.name, {"Images": IMAGE_SUFFIXES}):
            review.study.relink(review.name, file)

    def _go_to_suggested(self) -> None:
        if name := self._required().survey.suggestion():
            self.go_to(name)

    def _rank(self, ranking: bool) -> None:
        if self.review:
            self.review.ranking = ranking
            self.review.sort()

    def _pick_regions(self, choice: Layer | str) -> None:
        if layers := self._required().layers:
            with self.workspace.editing(announce=False):
                if choice == _NEW_REGIONS:
                    layers.new_regions()
                else:
                    layers.use_regions(layer_or_none(choice))
        self.refresh()

    def _to_corrections(self) -> None:
        workspace, marks = self.workspace, self.workspace.marks
        if not (isinstance(marks, ShapeMarks) and marks.layer.selected_data):
            raise ValueError("No shape is selected. Press S on the image, and click one.")
        current = workspace.required()
        drawn, chosen = current.annotations(), marks.selected(current.source.frame())
        with workspace.editing():
            workspace.document.correct(current.name, replace(drawn, shapes=chosen))
            marks.layer.remove_selected()

    def _save_table(self) -> None:
        def work(study: Study, path: Path, progress: Progress) -> list[str]:
            table = area_table(Results(study), progress)
            write_table(table, path, overwrite=True)
            return list(table.error.dropna()) if "error" in table else []

        self._export("table", {"CSV": (".csv",)}, work)

    def _save_report(self) -> None:
        def work(study: Study, path: Path, progress: Progress) -> list[str]:
            study.report(path, overwrite=True, progress=progress)
            return []

        self._export("report", {"Web page": (".html",)}, work)

    def _export(
        self, what: str, kinds: dialogs.Kinds, work: Callable[[Study, Path, Progress], list[str]]
    ) -> None:
        review = self._required()
        study = review.study
        if path := dialogs.file_to_save(self.native, f"Save the {what}", kinds, what, study.path):
            if review.survey.approving:
                raise ValueError("Some images are still being approved. Try again in a moment.")
            if review.layers:
                review.layers.annotations()
                review.layers.take_painting()
            done = partial(self._exported, path)
            self.status.start("Saving", partial(work, study.snapshot(), path), done)

    def _exported(self, path: Path, errors: list[str]) -> None:
        missing = f" {len(errors)} image(s) have no areas. {errors[0]}" if errors else ""
        self.status.say(f"Saved {path.name}.{missing}", failed=bool(errors))


def _added(
    folder: Path,
    images: Sequence[Path],
    subfolders: bool,
    file_pattern: str | None,
    progress: Progress,
) -> list[str]:
    """Returns notes for the user. No study is made of a folder that has no images."""
    found = input_images(images, subfolders, file_pattern, [folder])
    Study(folder).add_found(found.images, file_pattern, progress)
    return found.notes
