"""The docks' speed, in a real napari window. With no screen, put xvfb-run in front.

python -m benchmarks.docks DATA [--slide SIDE]
"""

import argparse
import os
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import napari
import numpy as np
from qtpy.QtCore import QEventLoop, Qt, QTimer

import napari_nnseg as nnseg
from napari_nnseg.core.registry import DEFAULT_METHOD
from napari_nnseg.io import samples

from .cases import SPEED_CASES, best_time, load_case, mirrored

VIEW = 1024
EDITS = 7


class Times(NamedTuple):
    #: From the click until the layer holds the labels of the view, and all the labels.
    view: float
    whole: float


class Watch:
    """Runs Qt's loop, and notes the longest that it goes without a turn."""

    def __init__(self) -> None:
        self.gaps: list[float] = []

    def until(self, done: Callable[[], object]) -> None:
        loop, timer, last = QEventLoop(), QTimer(), time.perf_counter()

        def tick() -> None:
            nonlocal last
            self.gaps.append(time.perf_counter() - last)
            last = time.perf_counter()
            if done():
                loop.quit()

        timer.setTimerType(Qt.TimerType.PreciseTimer)
        timer.timeout.connect(tick)
        timer.start(5)
        loop.exec()
        timer.stop()

    def wait(self, seconds: float) -> None:
        end = time.perf_counter() + seconds
        self.until(lambda: time.perf_counter() > end)

    def settle(self, dock: Any) -> None:
        self.until(lambda: not dock.status.busy)
        if dock.status.failed:
            raise RuntimeError(dock.status.text)


@contextmanager
def window() -> Iterator[napari.Viewer]:
    viewer = napari.Viewer()
    viewer.window.resize(1366, 768)
    # The edits are saved as a user's would be, but not among theirs.
    with tempfile.TemporaryDirectory() as folder, patch.dict(os.environ, NNSEG_DATA=folder):
        try:
            yield viewer
        finally:
            viewer.close()


def _timed(dock: Any, action: Callable[[], object]) -> Times:
    laps: list[float] = []

    def lap() -> None:
        laps.append(time.perf_counter() - start)

    # The last two times that the session shows labels are for the view, and for all of it.
    dock.session.shown.connect(lap)
    start = time.perf_counter()
    action()
    Watch().settle(dock)
    dock.session.shown.disconnect(lap)
    return Times(laps[-2:][0], laps[-1])


def time_run(
    image: Any, annotations: Any, method: str = DEFAULT_METHOD, repeats: int = 3, **options: Any
) -> Times:
    """The quickest of some clicks on Run, in a new window that shows the whole image."""
    from napari_nnseg.widgets.demo import open_dock

    with window() as viewer:
        dock = open_dock(viewer, image, annotations, method)
        dock.live.value = False
        dock.workspace.document.configure(method, **options)
        dock.run_button.native.click()
        Watch().settle(dock)
        if not isinstance(dock.workspace.current.overlay("labels").layer.data, np.ndarray):
            raise ValueError("So large an image gets only a preview, which is not a whole run.")
        return min(_timed(dock, dock.run_button.native.click) for _ in range(repeats))


def time_opening(image: Any) -> list[float]:
    """The first dock of the process, with its imports and its training layer; and another."""
    times = []
    with window() as viewer:
        viewer.add_image(image)
        for name in (DEFAULT_METHOD, "bpn"):
            Watch().wait(0.5)
            start = time.perf_counter()
            viewer.window.add_plugin_dock_widget("napari-nnseg", f"Segment: {name}")
            times.append(time.perf_counter() - start)
    return times


def time_edits(image: Any, annotations: nnseg.Annotations) -> float:
    """The median time from napari's word that a rectangle has moved, to new labels in the view."""
    from napari_nnseg.widgets.demo import open_dock

    with window() as viewer:
        dock = open_dock(viewer, image, annotations)
        layer, times = dock.workspace.marks.layer, []
        for step in range(EDITS):
            Watch().settle(dock)
            Watch().wait(0.3)
            # As in a drag: the shape has moved and is drawn before the button is let go.
            with layer.events.data.blocker(), layer.events.features.blocker():
                layer.data = [layer.data[0] + (-1) ** step, *layer.data[1:]]
            Watch().wait(0.3)
            times.append(_timed(dock, lambda: layer.events.data(action="changed")).view)
    return statistics.median(times)


def slide_stalls(path: Path) -> dict[str, list[float]]:
    """The gaps between turns of Qt's loop while panning, zooming and drawing on a slide."""
    gaps = {}
    for name in ("napari alone", "with the preview"):
        with window() as viewer:
            viewer.open(path, plugin="napari-nnseg")
            camera, watch, marks = viewer.scene.camera, Watch(), None
            pixel = viewer.layers[0].scale[-1]
            camera.center, camera.zoom = (400 * pixel, 400 * pixel), 1 / pixel
            if name == "with the preview":
                _, dock = viewer.window.add_plugin_dock_widget("napari-nnseg", "Segment: adaptive")
                dock.workspace.new_marks(samples.histology()[1])
                watch.settle(dock)
                marks = dock.workspace.marks.layer
            Watch().wait(1)
            watch.gaps.clear()
            for zoom in (1, 0.5, 0.2, 0.06, 0.02, 0.2, 2):
                for step in range(10):
                    centre = np.add(camera.center[-2:], (20 * pixel / zoom, 30 * pixel / zoom))
                    QTimer.singleShot(0, partial(_move, camera, centre, zoom / pixel))
                    if marks is not None and step == 5:
                        box = centre / pixel + [[0, 0], [40, 40]]
                        QTimer.singleShot(0, partial(marks.add_rectangles, box))
                    watch.wait(0.1)
                watch.wait(1)
            gaps[name] = watch.gaps
    return gaps


def _move(camera: Any, centre: Any, zoom: float) -> None:
    camera.center, camera.zoom = tuple(centre), zoom


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--slide", type=int, metavar="SIDE", help="also browse a generated slide")
    given = parser.parse_args(arguments)
    first, second = time_opening(samples.histology()[0])
    print(f"Opening a dock: {first:.2f} s the first time, then {second:.2f} s")

    from .peers import yardstick
    from .slide import write_slide

    print(f"\n| {VIEW}² view | edit to overlay | Python alone | yardstick | ratio |")
    print("| --- | --- | --- | --- | --- |")
    for title, name in SPEED_CASES.items():
        case = mirrored(load_case(given.data, *name), VIEW)
        annotations = nnseg.read_annotations(f"{case.stem}_rectangles.geojson")
        edit = time_edits(case.image, annotations)
        alone = best_time(lambda c=case, marks=annotations: nnseg.segment(c.image, marks))
        peer = best_time(lambda c=case: yardstick(c.image, c.marks))
        print(f"| {title} | {edit:.3f} s | {alone:.3f} s | {peer:.2f} s | {peer / edit:.1f}× |")
    if given.slide:
        with tempfile.TemporaryDirectory() as folder:
            write_slide(path := Path(folder, "slide.tif"), given.slide)
            print(f"\n| {given.slide:,}² slide | longest stall | stalls over 0.2 s |")
            print("| --- | --- | --- |")
            for name, gaps in slide_stalls(path).items():
                print(f"| {name} | {max(gaps):.2f} s | {sum(gap > 0.2 for gap in gaps)} |")


if __name__ == "__main__":
    main()
