"""What the docks that mark and label have in common."""

from napari import Viewer

from ..arrivals import Arrivals
from ..panels.class_list import ClassList
from ..panels.inputs import Inputs
from ..panels.recovery import RecoveryOffer
from ..shortcuts import Shortcuts
from .dock import Dock


class MarkingDock(Dock):
    """Has the fields ``image`` and ``shapes``, the training settings, and the list of classes."""

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        if not self.workspace.helpers:
            self.workspace.helpers += Arrivals(self.workspace), Shortcuts(self.workspace)
        self.inputs = Inputs(self.workspace, self.status, self.field)
        self.classes = ClassList(self.workspace, self.status)
        self.recovery = RecoveryOffer(self.workspace, self.status)
        self.status.cancelled = self.session.cancel
        self.listen(self.session.happened, self.status.follow)

    def refresh(self) -> None:
        self.inputs.refresh()
        self.classes.refresh()
        self.recovery.refresh()
