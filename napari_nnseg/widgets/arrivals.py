"""What becomes of images and marks that are opened while a dock is at work."""

from napari import layers
from napari.utils.events import Event
from qtpy.QtCore import QTimer

from ..study.class_list import is_unnamed
from .layers.marks import DIMS, LEGEND
from .layers.pairing import owner_of
from .layers.shape_marks import annotations_in
from .layers.source import OUTPUT, set_visible
from .workspace import Workspace


class Arrivals:
    """Follows a file that is opened, and gives each image its own marks. It replaces none."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self.layers = workspace, workspace.viewer.layers
        self._arrived: list[layers.Layer] = []
        self.layers.events.inserted.connect(self._on_inserted)
        workspace.joining.connect(lambda: self._pair(workspace.markable()))

    def _on_inserted(self, event: Event) -> None:
        # A file or a sample may bring several layers, one after the other.
        workspace = self.workspace
        if workspace.drawers and OUTPUT not in event.value.metadata and not workspace.is_editing:
            self._arrived.append(event.value)
            QTimer.singleShot(0, workspace.guarded(self._take))

    def _take(self) -> None:
        workspace, arrived, self._arrived = self.workspace, self._arrived, []
        if not arrived:
            return
        # Marks may have been opened before their image.
        free = workspace.markable()
        self._pair([e for e in free if e in arrived or owner_of(e, self.layers) in arrived])
        current, in_use = workspace.current, workspace.marks and workspace.marks.layer
        ours = [e for e in workspace.markable() if e in arrived and DIMS in e.metadata]
        marks = [each for each in ours if each.metadata.get(LEGEND) and each is not in_use]
        images = [each for each in workspace.images() if each in arrived and each.visible]
        # Follow a file that is opened, or marks would go on the image that it covers.
        if opened := [e for e in images if marks or e.source.path or workspace.opened_as(e)]:
            workspace.select(opened[-1])
        elif current is None:
            workspace.select_likely()
        elif current.name not in workspace.document.marked():
            own = [e for e in marks if owner_of(e, self.layers) in (None, current.source.layer)]
            for layer in list(filter(self._could_be_marks, own))[-1:]:
                workspace.use_marks(layer)

    def _pair(self, candidates: list[layers.Layer]) -> None:
        """Give each image that has no marks the open file of them that is named like it."""
        workspace = self.workspace
        for layer in () if workspace.study else candidates:
            owner = owner_of(layer, self.layers)
            if not (isinstance(layer, layers.Shapes) and isinstance(owner, layers.Image)):
                continue
            known = workspace.opened_as(owner)
            taken = known and known.name in workspace.document.marked()
            if taken or not self._could_be_marks(layer):
                continue
            with workspace.editing():
                # It may have been read before its image, and so laid on another.
                image = known or workspace.open(owner)
                placed, name = image.new_layer(annotations_in(layer)), layer.name
                self.layers.remove(layer)
                self.layers.append(placed)
                placed.name = name
                image.use_marks(placed)
                image.read_marks()
                set_visible(placed, workspace.current in (image, None))
            if known is None:
                workspace.keep_safe(image)
            if image is workspace.current:
                workspace.choose(workspace.class_id)

    def _could_be_marks(self, layer: layers.Layer) -> bool:
        """Shapes with no classes, or with none of those that are being learned, may be regions."""
        document, theirs = self.workspace.document, layer.metadata.get(LEGEND, {}).values()
        names = {each.name.removesuffix("*") for each in document.classes}
        familiar = any(c.name.removesuffix("*") in names or is_unnamed(c) for c in theirs)
        return familiar or bool(theirs and not document.marked())
