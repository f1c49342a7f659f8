"""The keys for classes, undo, corrections and the look of the labels."""

from functools import partial

from napari.utils.key_bindings import KeyCode, KeyMod

from .keys import Actions, Keys
from .undoing import redo, undo
from .workspace import Workspace

CLASS_KEYS = "123456789"
# Cmd on macOS, where the text "Control-Z" would leave Cmd+Z to napari's own undo.
_UNDO = KeyMod.CtrlCmd | KeyCode.KeyZ
_REDO = KeyMod.CtrlCmd | KeyMod.Shift | KeyCode.KeyZ


class Shortcuts:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        undoing: Actions = {_UNDO: partial(undo, workspace), _REDO: partial(redo, workspace)}
        # All nine, whatever the number of classes: napari's own 3 deletes the selected shapes.
        numbers: Actions = {key: partial(self._choose, at) for at, key in enumerate(CLASS_KEYS)}
        others: Actions = {"O": workspace.session.next_look, "C": workspace.correct}
        self._on_layers, self._on_viewer = (
            Keys({key: workspace.guarded(action) for key, action in {**undoing, **own}.items()})
            for own in (numbers, others)
        )
        workspace.changed.connect(self._bind)
        workspace.session.shown.connect(self._bind)

    def _bind(self) -> None:
        """A user's own layer gets napari's keys back when the last dock closes."""
        workspace, marks = self.workspace, self.workspace.marks
        keyed = marks.layer if marks and (workspace.drawers or marks.ours) else None
        self._on_layers.bind_to([each for each in (keyed, workspace.labels) if each is not None])
        self._on_viewer.bind_to([workspace.viewer] if workspace.drawers else [])

    def _choose(self, position: int) -> None:
        """The first number past the list adds a class."""
        document = self.workspace.document
        if position <= len(classes := document.classes):
            self.workspace.choose(
                classes[position].id if classes[position:] else document.add_class()
            )
