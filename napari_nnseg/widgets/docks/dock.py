"""What every dock has: a scrolling body, a status, and a place in the viewer's workspace."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from magicgui.widgets import Container, Widget
from napari import Viewer
from napari.utils import notifications
from psygnal import SignalInstance
from qtpy.QtCore import QEvent, QObject, QSize, Qt
from qtpy.QtWidgets import (
    QAbstractSpinBox,
    QComboBox,
    QDockWidget,
    QFrame,
    QScrollArea,
    QSizePolicy,
    QSlider,
    QWidget,
)

from ..panels.layout import Placed, column
from ..panels.status import Status
from ..workspace import Workspace

_TURNED_BY_WHEEL = (QComboBox, QAbstractSpinBox, QSlider)
Field = TypeVar("Field", bound=Widget)


class _Scroller(QScrollArea):
    def hold(self, body: QWidget) -> None:
        self.setWidget(body)
        self.setWidgetResizable(True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setMinimumWidth(290)
        for control in body.findChildren(QWidget):
            if isinstance(control, _TURNED_BY_WHEEL):
                control.installEventFilter(self)
            # A menu with the focus would take the class keys for a choice of its own.
            if isinstance(control, QComboBox):
                control.setFocusPolicy(Qt.FocusPolicy.TabFocus)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """The wheel scrolls the dock, and changes no control that passes under the pointer."""
        if event.type() == QEvent.Type.Wheel and isinstance(watched, _TURNED_BY_WHEEL):
            event.ignore()
            return True
        return super().eventFilter(watched, event)

    def sizeHint(self) -> QSize:
        return QSize(310, 640)


class _Watcher(QObject):
    """napari tells a widget nothing when it docks it or closes it, so look at its parent."""

    def __init__(self, dock: "Dock") -> None:
        super().__init__(dock.native)
        self._dock = dock
        dock.native.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ParentChange:
            if isinstance(parent := watched.parent(), QDockWidget):
                parent.visibilityChanged.connect(self._on_visibility)
            elif parent is None:
                self._dock.closed()
        return False

    def _on_visibility(self, visible: bool) -> None:
        if visible:
            self._dock.raised()


class Dock(Container):
    """Its fields are its inputs: a script sets them as ``dock.image.value = layer``."""

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(labels=False)
        self.workspace = Workspace.of(napari_viewer)
        self.viewer, self.session = self.workspace.viewer, self.workspace.session
        self.status = Status()
        self._listening: list[tuple[SignalInstance, Callable[..., None]]] = []
        self._watcher = _Watcher(self)

    def field(self, name: str, widget: Field) -> Field:
        """Make a control one of the Container's fields. Do this before placing it."""
        widget.name = name
        # magicgui counts on an item in its layout for each field, and this one will move to a form.
        self.native.layout().addSpacing(0)
        self.append(widget)
        return widget

    def lay_out(self, *parts: Placed, stretch: QWidget | None = None) -> None:
        """Call once, last of all. ``stretch`` is the part that takes the spare height."""
        body, scroller = column(*parts), _Scroller()
        body.layout().setContentsMargins(6, 4, 6, 4)
        if stretch is None:
            body.layout().addStretch()
        else:
            body.layout().setStretchFactor(stretch, 1)
        scroller.hold(body)
        self.margins = (0, 0, 0, 0)
        self.native.layout().addWidget(scroller)
        self.native.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Expanding)
        self.listen(self.workspace.changed, self.refresh)
        self.native.destroyed.connect(self.status.close)
        self.refresh()

    def listen(self, signal: SignalInstance, slot: Callable[..., None]) -> None:
        """Until the dock is closed."""
        signal.connect(slot)
        self._listening.append((signal, slot))

    def notify(self, notes: Sequence[str]) -> None:
        """For what must not be wiped by the next result's status."""
        for note in notes:
            notifications.show_warning(note)

    def refresh(self) -> None:
        """Show the workspace as it now is."""

    def raised(self) -> None:
        """The dock has come into view."""

    def closed(self) -> None:
        self.status.abandon()
        for signal, slot in self._listening:
            signal.disconnect(slot)
        self.workspace.leave(self)
