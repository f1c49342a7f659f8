"""Mean IoU of the supervised methods beside their peers: python -m benchmarks.accuracy DATA"""

import argparse
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import count
from pathlib import Path

import numpy as np
import tifffile

import napari_nnseg as nnseg

from . import marks, peers
from .cases import DATA_SETS, Case, load_cases, mean_iou, noisy_blobs
from .mosaics import tissue_mosaic

PEER = "scikit-image"
METHODS = ("adaptive", "bpn", "cpn", "bpn-cpn", PEER)
#: To how many images the first one's model is carried. Later wbc images are another camera's.
TRANSFERS = {"glas": 7, "isbi2012": 3, "bbbc039": 5, "wbc": 4}
#: Each takes a case and a seed.
MARKINGS: dict[str, Callable[[Case, int], Case]] = {
    "rectangles": lambda case, seed: case,
    "two-rectangles": lambda case, seed: marks.two_rectangles(case),
    "strokes": marks.thin_strokes,
    "fresh-rectangles": marks.fresh_rectangles,
    "shrunk": lambda case, seed: marks.turned_and_rescaled(case, 0.7, seed),
    "enlarged": lambda case, seed: marks.turned_and_rescaled(case, 1.4, seed),
}
PARTS = (*MARKINGS, "unseen", "transfer", "depth")

Row = tuple[str, Sequence[float]]


def trained(method: str, case: Case, **options) -> Callable[[np.ndarray], np.ndarray]:
    if method == PEER:
        return peers.train_forest([case])
    return nnseg.train(case.image, case.marks, method, **options).predict


def same_image(methods: Sequence[str], sets: Mapping[str, list[Case]], **options) -> Iterator[Row]:
    def score(method: str, case: Case) -> float:
        return mean_iou(trained(method, case, **options)(case.image), case.truth, case.marks)

    for method in methods:
        yield method, [np.mean([score(method, case) for case in each]) for each in sets.values()]


def transfer(methods: Sequence[str], data: Path, **options) -> Iterator[Row]:
    def score(method: str, data_set: str, **more) -> float:
        first, *others = load_cases(data, data_set)[: 1 + TRANSFERS[data_set]]
        predict = trained(method, first, **options, **more)
        return np.mean([mean_iou(predict(case.image), case.truth) for case in others])

    for method in methods:
        yield method, [score(method, each) for each in TRANSFERS]
        if method != PEER:
            yield f"{method}, match", [score(method, each, match=True) for each in TRANSFERS]


def depth(data: Path, seed: int) -> Iterator[Row]:
    """Thick EM sections, and generated blobs in noise with cubic voxels."""
    folder = data / "isbi2012" / "stack"
    sections = tifffile.imread(folder / "image.tif"), tifffile.imread(folder / "truth.tif")
    volumes = [(*sections, {"Z": 0.05, "Y": 0.004, "X": 0.004}), (*noisy_blobs(), None)]

    def score(image: np.ndarray, truth: np.ndarray, spacing: dict | None, axes: str) -> float:
        drawn, middle = np.zeros_like(truth), len(truth) // 2
        plane = Case(folder, image[middle], drawn[middle], truth[middle])
        drawn[middle] = marks.fresh_rectangles(plane, seed).marks
        spacing = spacing if "Z" in axes else None
        return mean_iou(nnseg.segment(image, drawn, axes=axes, spacing=spacing), truth, drawn)

    for name, axes in ("adaptive, plane by plane", "TYX"), ("adaptive, as a volume", "ZYX"):
        yield name, [score(*volume, axes) for volume in volumes]


def print_table(title: str, columns: Sequence[str], rows: Iterator[Row]) -> None:
    print(f"\n| {title} | {' | '.join(columns)} | mean |")
    print("| --- " * (len(columns) + 2) + "|")
    for name, scores in rows:
        figures = (f"{score:.3f}" for score in (*scores, np.mean(scores)))
        print(f"| {name} | {' | '.join(figures)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with a subfolder per data set")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument(
        "--methods",
        nargs="+",
        choices=METHODS,
        help=f"by default all on the stored rectangles, and adaptive and {PEER} on the rest",
    )
    parser.add_argument("--seed", type=int, default=0, help="for our methods and generated marks")
    given = parser.parse_args()
    for part in given.parts:
        methods = given.methods or (METHODS if part == "rectangles" else ("adaptive", PEER))
        if part == "depth":
            print_table(part, ("isbi2012/stack", "noisy blobs"), depth(given.data, given.seed))
        elif part == "unseen":
            sets = {"tissue mosaics": [tissue_mosaic(given.data, seed) for seed in range(12)]}
            print_table(part, list(sets), same_image(methods, sets, seed=given.seed))
        elif part == "transfer":
            print_table(part, list(TRANSFERS), transfer(methods, given.data, seed=given.seed))
        else:
            mark, seeds = MARKINGS[part], count(1000 * given.seed)
            sets = {
                each: list(map(mark, load_cases(given.data, each), seeds)) for each in DATA_SETS
            }
            rows = same_image(methods, sets, seed=given.seed)
            if part == "rectangles":
                rows = with_recorded(rows, given.data)
            print_table(part, DATA_SETS, rows)


def with_recorded(rows: Iterator[Row], data: Path) -> Iterator[Row]:
    yield from rows
    for peer, scores in peers.recorded_scores(data).items():
        yield f"{peer} (recorded)", [scores[each] for each in DATA_SETS]


if __name__ == "__main__":
    main()
