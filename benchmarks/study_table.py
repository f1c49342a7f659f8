"""From a study's marks to its table, with nothing cached, through every interface.

python -m benchmarks.study_table [--through NAME ...]

With no screen, put xvfb-run in front.
"""

import argparse
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import napari_nnseg as nnseg

from .interfaces import run
from .studies import generated

#: How many images, and of what side.
SIZES = (10, 512), (200, 512), (10, 4096)

Tabulate = Callable[[Path], object]


@contextmanager
def python() -> Iterator[Tabulate]:
    yield lambda path: nnseg.Study(path).table()


@contextmanager
def command_line() -> Iterator[Tabulate]:
    yield lambda path: run("-m", "napari_nnseg", "study", "run", path)


@contextmanager
def dock() -> Iterator[Tabulate]:
    from .docks import Watch, window

    def tabulate(path: Path) -> None:
        """Until the list has every image's shares."""
        widget.open(path)
        Watch().until(lambda: (r := widget.review) and len(r.survey.rows) == len(r.order))
        widget.close_study()

    with window() as viewer:
        _, widget = viewer.window.add_plugin_dock_widget("napari-nnseg", "Study")
        yield tabulate


@contextmanager
def notebook() -> Iterator[Tabulate]:
    from .notebook import notebook_for_timing

    def tabulate(path: Path) -> None:
        (view,) = lab.run_all(f"viewer = nnseg.annotate(nnseg.Study({str(path)!r})); viewer")
        view.button("Study table").click()
        view.root.locator("tbody tr").first.wait_for(timeout=600_000)
        lab.value("viewer.close()")

    with notebook_for_timing() as lab:
        yield tabulate


INTERFACES = {"python": python, "cli": command_line, "dock": dock, "notebook": notebook}


def seconds(tabulate: Tabulate, count: int, side: int) -> float:
    with generated(count, side) as path:
        start = time.perf_counter()
        tabulate(path)
        return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--through", nargs="+", choices=INTERFACES, default=list(INTERFACES))
    names = parser.parse_args().through
    print("| Seconds |", *(f"{count} × {side}² |" for count, side in SIZES))
    print("| --- |" + " --- |" * len(SIZES))
    for name in names:
        with INTERFACES[name]() as tabulate:
            seconds(tabulate, *SIZES[0])  # The first run pays for the imports.
            times = [seconds(tabulate, *size) for size in SIZES]
        print(f"| {name} |", *(f"{each:.1f} |" for each in times), flush=True)


if __name__ == "__main__":
    main()
