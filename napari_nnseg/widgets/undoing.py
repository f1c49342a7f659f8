"""Undo and redo in a viewer, which goes to the image that they change."""

from collections.abc import Callable

from ..study.parts import Part
from .workspace import Workspace


def undo(workspace: Workspace) -> None:
    _replay(workspace, workspace.document.undo)


def redo(workspace: Workspace) -> None:
    _replay(workspace, workspace.document.redo)


def _replay(workspace: Workspace, step: Callable[[], set[Part]]) -> None:
    if workspace.marks and workspace.marks.drawing:
        return
    if workspace.current:
        workspace.current.take_painting()
    names = {part.image for part in step()} - {""}
    if names and not (workspace.current and workspace.current.name in names):
        known = [each for each in workspace.opened if each.name in names]
        workspace.select(known[0].source.layer) if known else workspace.wanted.emit(min(names))
