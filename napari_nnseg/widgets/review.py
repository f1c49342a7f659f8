"""Going through a study in a viewer, one image at a time."""

from collections.abc import Callable

from psygnal import Signal
from qtpy.QtCore import QCoreApplication, QTimer

from ..study.document import Document
from ..study.parts import IMAGES, Part
from ..study.study import Study
from ..study.survey import Survey
from .gui_thread import dispatcher
from .study_layers import StudyLayers
from .workspace import Workspace

# In milliseconds: how soon an edit in another window shows in this one.
_LOOK_EVERY = 1000


class Review:
    """While it is open, the workspace shows the study, and only the current image has layers."""

    #: The current image or the order has changed.
    moved = Signal()

    def __init__(
        self, workspace: Workspace, study: Study, failed: Callable[[ValueError], None]
    ) -> None:
        self.workspace, self.study, self._failed = workspace, study, failed
        self.survey = Survey(study, dispatcher())
        self.order, self.name = study.images, ""
        #: Put the images that most need a look first, whenever all are up to date.
        self.ranking = True
        self._layers: StudyLayers | None = None
        self._timer = QTimer(interval=_LOOK_EVERY)
        self._timer.timeout.connect(self._look)
        self._timer.start()
        workspace.use_document(study)
        workspace.wanted.connect(self.go_to)
        workspace.session.happened.connect(self._on_live)
        study.changed.connect(self._on_change)
        self.survey.finished.connect(self.sort)
        # This outlasts `close`, as approvals do.
        QCoreApplication.instance().aboutToQuit.connect(self.survey.finish_approvals)

    @property
    def layers(self) -> StudyLayers | None:
        return self._layers if self._layers is self.workspace.current else None

    def close(self) -> None:
        self._timer.stop()
        self.survey.close()
        self.study.changed.disconnect(self._on_change)
        self.workspace.wanted.disconnect(self.go_to)
        self.workspace.session.happened.disconnect(self._on_live)
        self._replace(None)
        self.workspace.use_document(Document())

    def go_to(self, name: str) -> None:
        """Refused while the marks in view could not be saved."""
        workspace = self.workspace
        if self.layers:
            self.layers.annotations()
            if (name, self.study.entry(name)) == (self.name, self.layers.entry):
                return
        self.name = name
        try:
            with workspace.editing():
                workspace.session.cancel()
                self.survey.held = True
                try:
                    new = StudyLayers(
                        workspace.viewer, self.study, name, workspace.edit, workspace.fail
                    )
                except ValueError:
                    self._replace(None)
                    raise
                self._replace(new)
                workspace.viewer.fit_to_view()
                new.take_names()
                new.show_marks()
                for _ in range(0 if self.study.classes else 2):
                    self.study.add_class()
            workspace.choose(workspace.class_id)
        finally:
            self.survey.held = workspace.session.labelling
            self.moved.emit()

    def step(self, by: int) -> None:
        """Go that many images down the list, and round from its end."""
        if self.order:
            at = self.order.index(self.name) + by if self.name in self.order else 0
            self.go_to(self.order[at % len(self.order)])

    def start(self) -> None:
        """Go to the first image that is not approved."""
        if name := self._first_open(self.order) or next(iter(self.order), None):
            self.go_to(name)

    def approve(self) -> None:
        """Freeze the labels that are on show, and go on to the next image that is not approved."""
        name, session = self.name, self.workspace.session
        if not self.survey.is_approved(name):
            if self.layers is None or not session.up_to_date:
                raise ValueError("The labels are not on show yet. Approve them when they are.")
            self.layers.take_painting()
            self.survey.approve(name)
        at = self.order.index(name)
        if following := self._first_open(self.order[at:] + self.order[:at]):
            self.go_to(following)

    def sort(self) -> None:
        self.order = self.survey.ranked() if self.ranking else self.study.images
        self.moved.emit()

    def _first_open(self, names: list[str]) -> str | None:
        return next((name for name in names if not self.survey.is_approved(name)), None)

    def _replace(self, new: StudyLayers | None) -> None:
        """The old layers go last, so that the window never shows napari's empty page."""
        old, self._layers = self._layers, new
        if old:
            old.close()
        self.workspace.opened, self.workspace.current = [new] if new else [], new
        if old:
            old.remove_layers()

    def _on_live(self) -> None:
        self.survey.held = self.workspace.session.labelling

    def _look(self) -> None:
        marks = self.workspace.marks
        if not (marks and marks.drawing):
            try:
                self.study.refresh()
            except ValueError as error:
                self._failed(error)

    def _on_change(self, parts: set[Part]) -> None:
        if IMAGES in parts and not (self.layers and self.layers.reading):
            self.order = self.study.images
            QTimer.singleShot(0, self._follow_images)
            self.moved.emit()

    def _follow_images(self) -> None:
        if self.workspace.document is not self.study:
            return
        try:
            if self.name not in self.order:
                self._replace(None)
                self.start()
            elif self.layers is None or self.layers.entry != self.study.entry(self.name):
                self.go_to(self.name)
        except ValueError as error:
            self._failed(error)
