"""The offer to try `pretrained`, where a study's model is poor on images left out."""

from ...core.registry import PRETRAINED
from ...pipeline.live import controller as live
from ...study.wording import offer_text
from ..workspace import Workspace
from .layout import button, plain_label, row
from .status import Status


class Offer:
    """Trying it switches the method. The status then has both scores, and one click goes back."""

    def __init__(self, workspace: Workspace, status: Status) -> None:
        self._workspace = workspace
        #: The method to go back to.
        self._before = ""
        self.label = plain_label()
        self.button = button("", "Approved images keep their labels.", status.guarded(self._switch))
        self.native = row(self.label, self.button)
        self.native.layout().setStretch(0, 1)
        self.native.setVisible(False)

    def show(self, event: object) -> None:
        if not isinstance(event, live.Scored):
            return
        method = self._workspace.document.setup.method
        self._before = self._before if method == PRETRAINED else ""
        self.label.setText(text := offer_text(event.scores, method))
        self.button.text = f"Back to {self._before}" if self._before else "Try pretrained"
        self.native.setVisible(bool(text or self._before))

    def _switch(self) -> None:
        document = self._workspace.document
        method, self._before = self._before or PRETRAINED, document.setup.method
        self.native.setVisible(False)
        document.configure(method)
