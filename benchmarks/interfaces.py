"""Every method, and objects, through every interface. With no screen, put xvfb-run in front.

python -m benchmarks.interfaces [--jobs NAME ...] [--sides N ...] [--through NAME ...]
"""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import shapely
import tifffile
from skimage import data

import napari_nnseg as nnseg
from napari_nnseg.core.registry import DEFAULT_METHOD, METHODS, method_named

from .cases import best_time

SIDES = (256, 2048, 6476)
# No method's speed was tuned on scikit-image's coffee or coins. These are the cup and the table.
BOXES = {
    1: [(10, 10, 40, 40), (8, 200, 30, 40), (90, 12, 30, 24)],
    2: [(200, 150, 40, 40), (110, 200, 36, 36), (190, 70, 24, 30)],
}
# The cloth; and the x, y and radius of some coins.
CLOTH = [(10, 84, 230, 12), (10, 152, 230, 14), (70, 100, 10, 120), (20, 224, 220, 8)]
COINS = [(45, 54, 22), (100, 56, 19), (45, 125, 21), (154, 127, 17), (102, 196, 22), (212, 193, 24)]
JOBS = (*METHODS, "objects")


class Job(NamedTuple):
    image: np.ndarray
    marks: nnseg.Annotations | None
    method: str
    options: dict[str, Any]


#: Gives the best of that many times.
Timer = Callable[[Job, int], float]


def mirrored_out(image: np.ndarray, side: int) -> np.ndarray:
    more = [(0, side), (0, side), (0, 0)][: image.ndim]
    return np.pad(image, more, "symmetric")[:side, :side].copy()


def job_named(name: str, side: int) -> Job:
    method = DEFAULT_METHOD if name == "objects" else name
    if name == "objects" or method_named(method).outlined:
        shapes = [nnseg.Shape.rectangle(*box, 1) for box in CLOTH]
        for x, y, radius in COINS:
            square = nnseg.Shape.rectangle(x - 12, y - 12, 24, 24, 2)
            outline = nnseg.Shape(shapely.Point(x, y).buffer(radius), 2)
            shapes.append(square if name == "objects" else outline)
        marks = nnseg.Annotations(tuple(shapes))
        return Job(mirrored_out(data.coins(), side), marks, method, {"objects": 2})
    shapes = [nnseg.Shape.rectangle(*box, id) for id, boxes in BOXES.items() for box in boxes]
    marks = nnseg.Annotations(tuple(shapes)) if method_named(method).supervised else None
    return Job(mirrored_out(data.coffee(), side), marks, method, {})


def run(*arguments: object) -> None:
    subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)


@contextmanager
def python() -> Iterator[Timer]:
    def timer(job, repeats):
        output = "objects" if job.options else "labels"
        return best_time(lambda: nnseg.segment(*job[:3], output=output, **job.options), repeats)

    yield timer


@contextmanager
def command_line() -> Iterator[Timer]:
    def timer(job, repeats):
        image, marks, method, options = job
        inputs = [Path(folder, "image.tif")]
        tifffile.imwrite(inputs[0], image)
        if marks:
            inputs.append(Path(folder, "marks.geojson"))
            nnseg.write_annotations(inputs[1], marks)
        flags = "--method", method, "--overwrite", "-o", Path(folder, "labels.tif")
        flags += ("--count", options["objects"], "--result", "objects") if options else ()
        return best_time(lambda: run("-m", "napari_nnseg", "segment", *inputs, *flags), repeats)

    with tempfile.TemporaryDirectory() as folder:
        yield timer


@contextmanager
def dock() -> Iterator[Timer]:
    from .docks import time_run

    yield lambda job, repeats: time_run(*job[:3], repeats, **job.options).whole


@contextmanager
def notebook() -> Iterator[Timer]:
    from .notebook import notebook_for_timing, time_method

    with notebook_for_timing() as lab:
        yield lambda job, repeats: time_method(lab, *job[:3], repeats, **job.options).edit


INTERFACES = {"python": python, "cli": command_line, "dock": dock, "notebook": notebook}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=JOBS)
    parser.add_argument("--sides", nargs="+", type=int, default=SIDES)
    parser.add_argument("--through", nargs="+", choices=INTERFACES, default=list(INTERFACES))
    given = parser.parse_args()
    starts = {
        "python alone": ("-c", "pass"),
        "import napari_nnseg": ("-c", "import napari_nnseg"),
        "from napari_nnseg import train": ("-c", "from napari_nnseg import train"),
        "nnseg --help": ("-m", "napari_nnseg", "--help"),
    }
    for title, arguments in starts.items():
        print(f"{title}: {best_time(lambda a=arguments: run(*a), 5):.3f} s")
    if "pretrained" in given.jobs:  # Or only the first interface would compute its features.
        for side in given.sides:
            nnseg.segment(*job_named("pretrained", side)[:3])
    print("\n| Seconds | Side |", *(f"`{name}` |" for name in given.jobs))
    print("| --- | --- |" + " --- |" * len(given.jobs))
    for name in given.through:
        with INTERFACES[name]() as timer:
            for side in given.sides:
                repeats = 3 if side <= 2048 else 1
                times = (timer(job_named(each, side), repeats) for each in given.jobs)
                print(f"| {name} | {side} |", *(f"{time:.2f} |" for time in times), flush=True)


if __name__ == "__main__":
    main()
