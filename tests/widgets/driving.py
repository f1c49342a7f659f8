"""Driving a viewer and its docks as a user would."""

import time

import numpy as np
from qtpy.QtCore import QEvent, QPoint, QPointF, Qt
from qtpy.QtGui import QMouseEvent
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication, QWidget

from napari_nnseg import Annotations, LabelClass, Shape
from napari_nnseg.widgets.demo import open_dock
from napari_nnseg.widgets.workspace import Workspace
from tests.scenes import discs

CLASSES = (LabelClass(1, "ground", "#e69f00"), LabelClass(2, "disc", "#56b4e9"))
#: x, y, width, height and class, on `discs`.
BOXES = [(2, 2, 12, 7, 1), (50, 40, 12, 16, 1), (20, 16, 16, 16, 2), (74, 66, 14, 12, 2)]


def rectangles(boxes=BOXES, classes=CLASSES, **plane):
    return Annotations(tuple(Shape.rectangle(*box, plane=plane) for box in boxes), classes)


def corners(x, y, width, height, *_):
    """napari's vertices for those pixels."""
    return np.array([[y, x], [y, x + width], [y + height, x + width], [y + height, x]]) - 0.5


def until(condition):
    deadline = time.monotonic() + 120
    while True:
        QApplication.processEvents()
        if condition():
            return
        assert time.monotonic() < deadline, "still waiting after two minutes"
        time.sleep(0.002)


def settle(dock):
    QApplication.processEvents()
    until(lambda: not dock.status.busy)
    return dock


def dock_named(viewer, name="Segment: cpn"):
    return settle(viewer.window.add_plugin_dock_widget("napari-nnseg", name)[1])


def started(viewer, method="cpn", image=None, annotations=None):
    """A dock with a result."""
    image = discs()[0] if image is None else image
    return settle(open_dock(viewer, image, annotations or rectangles(), method))


def draw(dock, boxes=BOXES, plane=()):
    marks = dock.workspace.marks
    for box in boxes:
        dock.workspace.choose(box[-1])
        marks.layer.add_rectangles(np.column_stack([np.tile(plane, (4, 1)), corners(*box)]))
    settle(dock)


def click(dock, button):
    button.native.click()
    settle(dock)


def shown(dock, output="labels"):
    return dock.workspace.current.overlays[output].layer


def labels(dock):
    return np.asarray(shown(dock).data)


def close(viewer):
    session = Workspace.of(viewer).session
    for dock in list(Workspace.of(viewer).drawers):
        dock.closed()
    viewer.close()
    session.controller.wait()
    QApplication.processEvents()


def on_screen(viewer, dock):
    """Show the window, and return the widget that takes the mouse."""
    viewer.show()  # This restores the size of the last window that was closed.
    viewer.window.resize(1200, 760)
    window = dock.native.window()
    QTest.qWaitForWindowExposed(window)
    QTest.qWait(100)
    viewer.fit_to_view()
    QTest.qWait(50)
    return next(w for w in window.findChildren(QWidget) if w.inherits("QOpenGLWidget"))


def screen_point(viewer, layer, pixel):
    camera, world = viewer.scene.camera, np.array(layer.data_to_world(pixel))[-2:]
    y, x = (world - camera.center[-2:]) * camera.zoom + np.divide(viewer.canvas.size, 2)
    return QPoint(round(x), round(y))


def mouse(canvas, kind, point):
    left, none = Qt.MouseButton.LeftButton, Qt.MouseButton.NoButton
    event, button, held = {
        "press": (QEvent.Type.MouseButtonPress, left, left),
        "move": (QEvent.Type.MouseMove, none, left),
        "release": (QEvent.Type.MouseButtonRelease, left, none),
    }[kind]
    at = QPointF(point), QPointF(canvas.mapToGlobal(point))
    QApplication.sendEvent(
        canvas, QMouseEvent(event, *at, button, held, Qt.KeyboardModifier.NoModifier)
    )
    QTest.qWait(30)  # napari merges moves that come sooner.


def drag(canvas, start, stop):
    for kind, point in (("press", start), ("move", (start + stop) / 2), ("move", stop)):
        mouse(canvas, kind, point)
    mouse(canvas, "release", stop)
