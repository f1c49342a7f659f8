"""The Jupyter widget's speed, in a real JupyterLab and Chromium.

python -m benchmarks.notebook DATA
"""

import argparse
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import napari_nnseg as nnseg
from napari_nnseg.core.registry import DEFAULT_METHOD
from tests.notebook.lab import Notebook, Widget, open_notebook

from .cases import SPEED_CASES, best_time, load_case, mirrored
from .peers import yardstick

VIEW = 1024
HUGE = 20_000

# Times are taken in the page: from the user's last action, to the frame that shows its result.
_STOPWATCH = """(root, [action, flags]) => {
  const revision = root.dataset.revision;
  let start;
  root.addEventListener(action, (e) => (start = e.timeStamp), { capture: true, once: true });
  const lap = (flag) => new Promise((resolve, reject) => {
    setTimeout(() => reject(new Error("No result in ten minutes")), 600_000);
    const observer = new MutationObserver(() => {
      const taken = action === "pointermove" || root.dataset.revision !== revision;
      if (start && taken && root.dataset[flag] === "true") {
        observer.disconnect();
        setTimeout(() => resolve((performance.now() - start) / 1000));
      } else if (root.dataset.state === "error") resolve(NaN);
    });
    observer.observe(root, { attributes: true });
  });
  window.laps = Promise.all(flags.map(lap));
}"""
_FRAMES = """() => {
  window.frameTimes = [];
  const tick = (now) => frameTimes && frameTimes.push(now) && requestAnimationFrame(tick);
  requestAnimationFrame(tick);
}"""


class Times(NamedTuple):
    """In seconds."""

    #: From running the cell to the image and a full overlay on screen.
    opening: float
    #: From an edit to its full overlay: training, and labelling the whole image. The median.
    edit: float
    #: Reading ``.labels`` after that.
    labels: float


@contextmanager
def notebook_for_timing() -> Iterator[Notebook]:
    """JupyterLab is slow to start, so pass one of these to many calls of `time_method`."""
    with tempfile.TemporaryDirectory() as folder, open_notebook(folder, (1485, 1400)) as notebook:
        notebook.run_all("import time, numpy as np, dask.array as da, napari_nnseg as nnseg")
        yield notebook


def time_method(
    notebook: Notebook,
    image: np.ndarray,
    annotations: Any = None,
    method: str = DEFAULT_METHOD,
    repeats: int = 3,
    **keywords: Any,
) -> Times:
    """Time a method through the widget, with the whole image fitted into a 1024² view.

    The edit moves the first shape with the mouse or, where there is none, changes the seed.
    ``annotations`` is an array, `Annotations` or None; ``keywords`` go to `annotate`.
    """
    _send(notebook, image, annotations)
    view, opening = _open(notebook, f"image, marks, {method!r}, **{keywords!r}")
    view.wait(fresh=True)
    opening = time.perf_counter() - opening
    shapes = getattr(annotations, "shapes", ())
    view.button("Move").click()
    view.root.get_by_text("More options").click()
    edits = []
    for repeat in range(repeats):
        _settle(notebook, view)
        view.root.evaluate(_STOPWATCH, ["pointerup" if shapes else "change", ["fresh"]])
        if shapes:
            here = np.array(shapes[0].geometry.representative_point().coords[0])
            there = here + np.ceil(4 * np.ptp(view.bounds()[1::2]) / VIEW)
            view.drag(*((there, here) if repeat % 2 else (here, there)))
        else:
            view.control("seed").fill(str(1000 + repeat))
            view.control("seed").press("Enter")
        edits += view.page.evaluate("laps")
    _settle(notebook, view)
    start, _, stop = notebook.value("time.perf_counter(), viewer.labels.size, time.perf_counter()")
    notebook.value("viewer.close()")
    return Times(opening, float(np.median(edits)), stop - start)


def time_panning(notebook: Notebook, image: np.ndarray, annotations: Any) -> dict[str, float]:
    """Seconds, on ``image`` repeated out to 20,000² as a dask array with no pyramid."""
    _send(notebook, image, annotations)
    counts = (-(-HUGE // image.shape[0]), -(-HUGE // image.shape[1]), 1)[: image.ndim]
    notebook.run_all(
        f"huge = da.tile(da.from_array(image), {counts})[:{HUGE}, :{HUGE}].map_blocks(np.copy)"
    )
    view, start = _open(notebook, "huge, marks")
    times = {"Running the cell, to the image": time.perf_counter() - start}
    view.wait(fresh=True).button("Move").click()
    _settle(notebook, view)
    page, box = view.page, view.canvas.bounding_box()
    right, left, y = box["x"] + VIEW - 12, box["x"] + 12, box["y"] + 12

    @contextmanager
    def grabbed() -> Iterator[None]:
        page.mouse.move(right, y)
        page.mouse.down(button="middle")
        yield
        page.mouse.up(button="middle")

    page.evaluate(_FRAMES)
    for _ in range(5):
        with grabbed():
            page.mouse.move(left, y, steps=60)
    frames = np.diff(page.evaluate("[frameTimes, (frameTimes = null)][0]")) / 1000
    times["A frame while dragging, median"] = np.median(frames)
    times["A frame while dragging, 95th percentile"] = np.percentile(frames, 95)
    jumps = []
    for _ in range(7):
        view.wait(loaded=True, fresh=True)
        with grabbed():
            view.root.evaluate(_STOPWATCH, ["pointermove", ["loaded", "fresh"]])
            page.mouse.move(left, y)
            jumps.append(page.evaluate("laps"))
    to_image, to_overlay = np.median(jumps, axis=0)
    times["A jump of a whole view, to the image"] = to_image
    times["A jump of a whole view, to the overlay"] = to_overlay
    notebook.value("viewer.close()")
    return times


def _send(notebook: Notebook, image: np.ndarray, annotations: Any) -> None:
    np.save(notebook.folder / "image.npy", image)
    marks = "None"
    if isinstance(annotations, nnseg.Annotations):
        nnseg.write_annotations(notebook.folder / "marks.geojson", annotations)
        marks = "nnseg.read_annotations('marks.geojson')"
    elif annotations is not None:
        np.save(notebook.folder / "marks.npy", annotations)
        marks = "np.load('marks.npy')"
    notebook.run_all(f"image, marks = np.load('image.npy'), {marks}")


def _open(notebook: Notebook, arguments: str) -> tuple[Widget, float]:
    start = time.perf_counter()
    (view,) = notebook.run_all(f"viewer = nnseg.annotate({arguments}, height={VIEW}); viewer")
    return view.wait(loaded=True), start


def _settle(notebook: Notebook, view: Widget) -> None:
    """Let the check on left-out marks end, which follows each result."""
    view.wait(fresh=True)
    running = "any(t.name == 'nnseg-job' for t in __import__('threading').enumerate())"
    while notebook.value(running):
        time.sleep(0.05)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    with notebook_for_timing() as notebook:
        print(f"| {VIEW}² view | Edit to overlay | In Python alone | Yardstick | Ratio |")
        print("| --- | --- | --- | --- | --- |")
        cases = []
        for title, name in SPEED_CASES.items():
            case = mirrored(load_case(data, *name), VIEW)
            image, marks = case.image, nnseg.read_annotations(f"{case.stem}_rectangles.geojson")
            cases.append((image, marks))
            ours = time_method(notebook, image, marks, repeats=9).edit
            alone = best_time(lambda: nnseg.segment(image, marks))  # noqa: B023
            peer = best_time(lambda: yardstick(image, case.marks))  # noqa: B023
            print(f"| {title} | {ours:.3f} s | {alone:.3f} s | {peer:.2f} s | {peer / ours:.1f}× |")
        print(f"\n| {HUGE:,}² lazy RGB, no pyramid | Time |\n| --- | --- |")
        for title, seconds in time_panning(notebook, *cases[0]).items():
            print(f"| {title} | {1000 * seconds:.0f} ms |")


if __name__ == "__main__":
    main()
