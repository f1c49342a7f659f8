"""Every method through every interface, at three sizes. With no screen, put xvfb-run in front.

python -m benchmarks.interfaces [--methods NAME ...] [--sides N ...] [--through NAME ...]
"""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import tifffile
from skimage import data

import napari_nnseg as nnseg
from napari_nnseg.core.registry import METHODS, method_named

from .cases import best_time

SIDES = (256, 2048, 6476)
# Of the cup and the table in scikit-image's coffee picture, which no method was developed on.
BOXES = {
    1: [(10, 10, 40, 40), (8, 200, 30, 40), (90, 12, 30, 24)],
    2: [(200, 150, 40, 40), (110, 200, 36, 36), (190, 70, 24, 30)],
}

Timer = Callable[[np.ndarray, nnseg.Annotations | None, str, int], float]


def picture(side: int) -> np.ndarray:
    return np.pad(data.coffee(), ((0, side), (0, side), (0, 0)), "symmetric")[:side, :side].copy()


def marks_for(method: str) -> nnseg.Annotations | None:
    shapes = [nnseg.Shape.rectangle(*box, id) for id, boxes in BOXES.items() for box in boxes]
    return nnseg.Annotations(tuple(shapes)) if method_named(method).supervised else None


def run(*arguments: object) -> None:
    subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)


@contextmanager
def python() -> Iterator[Timer]:
    def timer(image, marks, method, repeats):
        return best_time(lambda: nnseg.segment(image, marks, method), repeats)

    yield timer


@contextmanager
def command_line() -> Iterator[Timer]:
    def timer(image, marks, method, repeats):
        inputs = [Path(folder, "image.tif")]
        tifffile.imwrite(inputs[0], image)
        if marks:
            inputs.append(Path(folder, "marks.geojson"))
            nnseg.write_annotations(inputs[1], marks)
        flags = "--method", method, "--overwrite", "-o", Path(folder, "labels.tif")
        return best_time(lambda: run("-m", "napari_nnseg", "segment", *inputs, *flags), repeats)

    with tempfile.TemporaryDirectory() as folder:
        yield timer


@contextmanager
def dock() -> Iterator[Timer]:
    from .docks import time_run

    yield lambda *job: time_run(*job).whole


@contextmanager
def notebook() -> Iterator[Timer]:
    from .notebook import notebook_for_timing, time_method

    with notebook_for_timing() as lab:
        yield lambda *job: time_method(lab, *job).edit


INTERFACES = {"python": python, "cli": command_line, "dock": dock, "notebook": notebook}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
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
    print("\n| Seconds | Side |", *(f"`{method}` |" for method in given.methods))
    print("| --- | --- |" + " --- |" * len(given.methods))
    for name in given.through:
        with INTERFACES[name]() as timer:
            for side in given.sides:
                image, repeats = picture(side), 3 if side <= 2048 else 1
                times = (timer(image, marks_for(m), m, repeats) for m in given.methods)
                print(f"| {name} | {side} |", *(f"{time:.2f} |" for time in times), flush=True)


if __name__ == "__main__":
    main()
