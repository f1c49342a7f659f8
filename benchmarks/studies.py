"""Whether a study's suggestions pay, and how it scales to 1,000 images.

python -m benchmarks.studies DATA [--only suggestions|scale|dock]

With no screen, put xvfb-run in front for the dock's times.
"""

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import tifffile

import napari_nnseg as nnseg
from napari_nnseg.io import samples

from .cases import Case, best_time, load_cases
from .familiarity import share_error
from .interfaces import mirrored_out

STUDIES = ("glas", "studies/wsss4luad", "studies/axon_sem")
MARKED = 3
SIZES = (10, 1000)


def after_marking(cases: list[Case], suggested: bool) -> tuple[float, float]:
    """The share error in points on the images left unmarked, and on all, with the first marked."""
    files = {next(case.stem.parent.glob(f"{case.name}_image.*")): case for case in cases}
    with tempfile.TemporaryDirectory() as folder:
        study = nnseg.Study(folder, list(files))
        named = dict(zip(study.images, cases, strict=True))
        for at in range(MARKED):
            name = study.suggest() if suggested and at else study.images[at]
            study.mark(name, named[name].marks)
        errors = {n: 100 * share_error(study.labels(n), case.truth) for n, case in named.items()}
        unmarked = [error for name, error in errors.items() if name not in study.marked()]
    return statistics.fmean(unmarked), statistics.fmean(errors.values())


def suggestions(data: Path, starts: int) -> None:
    """Each run begins with another image, and takes the rest in order from there."""
    print("| Share error, points | in order: unmarked | all | suggested: unmarked | all |")
    print("| --- | --- | --- | --- | --- |")
    for data_set in STUDIES:
        cases = load_cases(data, data_set)
        firsts = range(0, len(cases), -(-len(cases) // starts))
        runs = [
            [after_marking(cases[at:] + cases[:at], suggested) for suggested in (False, True)]
            for at in firsts
        ]
        figures = " | ".join(f"{each:.1f}" for each in np.mean(runs, axis=0).ravel())
        print(f"| {Path(data_set).name}, {len(runs)} starts | {figures} |", flush=True)


@contextmanager
def generated(count: int, side: int = 512) -> Iterator[Path]:
    """A study of that many different images, three of them marked."""
    image, marks = samples.histology()
    image = mirrored_out(image, side)
    with tempfile.TemporaryDirectory() as name:
        (folder := Path(name, "images")).mkdir()
        for at in range(count):
            tifffile.imwrite(folder / f"{at}.tif", np.roll(image, at // 3, axis=0))
        study = nnseg.Study(Path(name, "study"), folder)
        for each in study.images[:MARKED]:
            study.mark(each, marks)
        yield study.path


def python_times(path: Path) -> dict[str, float]:
    def opened() -> nnseg.Study:
        study = nnseg.Study(path)
        first = study.images[0]
        study.image(first), study.marks(first), study.marked(), study.approved()
        return study

    study, times = opened(), []
    shapes = study.marks(name := study.images[0]).shapes
    for step in range(51):
        edited = nnseg.Annotations(
            [*shapes, nnseg.Shape.rectangle(step, 0, 5, 5, 1)], study.classes
        )
        start = time.perf_counter()
        study.mark(name, edited)
        times.append(time.perf_counter() - start)
    return {
        "open it, with its first image and marks": best_time(opened, 9),
        "save an edit": statistics.median(times),
    }


def dock_times(path: Path) -> dict[str, float]:
    from .docks import Watch, window

    with window() as viewer:
        _, dock = viewer.window.add_plugin_dock_widget("napari-nnseg", "Study")

        def until_labelled(action: Callable[[], None]) -> float:
            start = time.perf_counter()
            action()
            Watch().until(lambda: dock.session.up_to_date)
            return time.perf_counter() - start

        opening = until_labelled(lambda: dock.open(path))
        moves = [until_labelled(lambda: dock.step(1)) for _ in range(5)]
        dock.close_study()
    return {"open it, to the first labels": opening, "next image": statistics.median(moves)}


def scale(timer: Callable[[Path], dict[str, float]]) -> None:
    found = []
    for count in (SIZES[0], *SIZES):  # The first run pays for the imports.
        with generated(count) as path:
            found.append(timer(path))
    print(f"\n| | {SIZES[0]} images | {SIZES[1]:,} images | ratio |\n| --- | --- | --- | --- |")
    for step, few in found[1].items():
        many = found[2][step]
        print(f"| {step} | {1000 * few:.1f} ms | {1000 * many:.1f} ms | {many / few:.1f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", choices=("suggestions", "scale", "dock"))
    parser.add_argument("--starts", type=int, default=4, help="first images to try in each study")
    given = parser.parse_args()
    parts = {
        "suggestions": lambda: suggestions(given.data, given.starts),
        "scale": lambda: scale(python_times),
        "dock": lambda: scale(dock_times),
    }
    for name in [given.only] if given.only else parts:
        parts[name]()


if __name__ == "__main__":
    main()
