"""The offer of earlier work on an image that belongs to no study."""

from ..workspace import Workspace
from .layout import button, column, plain_label, row
from .status import Status


class RecoveryOffer:
    def __init__(self, workspace: Workspace, status: Status) -> None:
        self.workspace, self.label = workspace, plain_label()
        self.restore = button("Restore", "Bring that work back.", status.guarded(self._restore))
        self.dismiss = button(
            "Dismiss", "Start afresh. That work is kept.", status.guarded(self._dismiss)
        )
        self.older = button("Older", "Offer the work before that.", status.guarded(self._older))
        self._buttons = row(self.restore, self.older, self.dismiss)
        self.native = column(self.label, self._buttons)

    def refresh(self) -> None:
        autosave, current = self.workspace.autosave, self.workspace.current
        offer = autosave.offer(current.name) if autosave and current else None
        problem = autosave.problem if autosave else ""
        self.label.setText(problem or str(offer or ""))
        self._buttons.setVisible(bool(offer))
        self.older.visible = bool(autosave and current and autosave.has_more(current.name))
        self.native.setVisible(bool(offer or problem))

    def _restore(self) -> None:
        assert self.workspace.autosave
        with self.workspace.editing():
            self.workspace.autosave.restore(self.workspace.required().name)
        self.workspace.choose(self.workspace.class_id)

    def _older(self) -> None:
        assert self.workspace.autosave
        self.workspace.autosave.offer_older(self.workspace.required().name)
        self.workspace.changed.emit()

    def _dismiss(self) -> None:
        assert self.workspace.autosave
        self.workspace.autosave.decline(self.workspace.required().name)
        self.workspace.changed.emit()
