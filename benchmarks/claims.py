"""The BPNn-CPN paper's four claims, tried on generated textures and on the data sets.

python -m benchmarks.claims DATA

The paper's setting is a grey picture, one 7×7 mark for each of two classes, and the delta rule.
Costs are counted in multiplications, so they do not depend on the machine.
"""

import argparse
from dataclasses import replace
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import ndimage

import napari_nnseg as nnseg

from .cases import DATA_SETS, Case, load_cases, mean_iou

RUNS, WINDOW, CAP = 20, 7, 1000
PAPERS_RULE = {"rule": "delta", "window": WINDOW}


class Outcome(NamedTuple):
    iou: float
    #: Every pattern was right, and the error under its bound.
    fitted: bool
    iterations: int
    #: Multiplications for all of training, and for labelling one pixel.
    training: float
    labelling: float


def equal_means(seed: int) -> Case:
    """A disc of one grating on another. Both have the same mean at every place in the window."""
    rng, (y, x) = np.random.default_rng(seed), np.indices((128, 128))
    truth = np.where(np.hypot(y - 64, x - 64) < 40, 2, 1).astype(np.uint8)
    waves = rng.permutation([(0, 1), (1, 0), (1, 1), (1, -1), (0, 2), (2, 0), (2, 1), (1, 2)])[:2]
    gratings = [np.sin(2 * np.pi * ((down * y + across * x) / WINDOW)) for down, across in waves]
    image = 128 + 60 * np.choose(truth - 1, gratings) + rng.normal(0, 25, truth.shape)
    marks = np.zeros_like(truth)
    marks[7:14, 7:14], marks[60:67, 60:67] = 1, 2
    return Case(Path("generated", str(seed)), image.clip(0, 255).astype(np.uint8), marks, truth)


def as_in_paper(case: Case) -> Case:
    """In grey, with its two largest classes, and a 7×7 mark where each is thickest."""
    sizes = np.bincount(case.truth.ravel())[1:]
    truth, marks = np.zeros_like(case.truth), np.zeros_like(case.truth)
    for number, index in enumerate(np.argsort(-sizes)[:2], start=1):
        inside = case.truth == index + 1
        depth = ndimage.distance_transform_cdt(np.pad(inside, 1))[1:-1, 1:-1]
        row, column = np.unravel_index(depth[3:-3, 3:-3].argmax(), depth[3:-3, 3:-3].shape)
        truth[inside] = marks[row : row + WINDOW, column : column + WINDOW] = number
    grey = np.atleast_3d(case.image)[..., :3].mean(2, dtype=np.float32)
    return replace(case, image=grey, marks=marks, truth=truth)


def run(case: Case, seed: int, method: str, options: dict) -> Outcome:
    model = nnseg.train(case.image, case.marks, method, seed=seed, **options)
    iou = mean_iou(model.predict(case.image), case.truth, case.marks)
    labelling = model.fitted.layer.weights.size if method != "bpn" else 0
    if method == "cpn":
        return Outcome(iou, False, 0, 0, labelling)
    networks = model.fitted.networks
    first, second = networks.network.weights
    members, classes, _ = second.shape
    per_pattern = members * model.options["hidden"] * (2 * first.shape[2] + 3 * classes)
    counts = np.bincount(case.marks.ravel())[1:]
    patterns = np.minimum(counts, model.options["patterns"] // classes).sum()
    passes = len(networks.errors)
    training = per_pattern * patterns * passes
    return Outcome(iou, networks.converged, passes, training, labelling + first.size + second.size)


def table(title: str, cases: list[Case], rows: dict[str, tuple[str, dict]]) -> None:
    print(f"\n{title}")
    print(f"{'':28}{'IoU':>7}{'fitted':>8}{'iterations':>12}{'training':>10}{'a pixel':>9}")
    for name, (method, options) in rows.items():
        outcomes = [run(case, seed, method, options) for seed, case in enumerate(cases)]
        iou, fitted, iterations, training, labelling = np.mean(outcomes, axis=0)
        print(
            f"{name:28}{iou:7.3f}{fitted:8.0%}{iterations:12.0f}{training / 1e6:9.0f}M"
            f"{labelling:9.0f}",
            flush=True,
        )


def papers_rows() -> dict[str, tuple[str, dict]]:
    rows: dict[str, tuple[str, dict]] = {"CPN": ("cpn", {})}
    for hidden in (10, 100, 200, 300):
        rows[f"BPN {hidden}"] = "bpn", PAPERS_RULE | {"hidden": hidden, "iterations": CAP}
    equal_units = [(n, 300 // n, 50) for n in (1, 2, 4, 6)]
    for n, hidden, cap in [(1, 80, 20), (1, 50, 200), *equal_units, (4, 50, 50)]:
        options = PAPERS_RULE | {"n": n, "hidden": hidden, "iterations": cap}
        rows[f"BPN{n}-CPN {hidden}, cap {cap}"] = "bpn-cpn", options
    return rows


def default_rows() -> dict[str, tuple[str, dict]]:
    rows = {"CPN": ("cpn", {}), "BPN 300": ("bpn", {"hidden": 300})}
    for n, hidden in [(1, 80), (1, 300), (2, 150), (4, 75), (6, 50), (4, 50)]:
        rows[f"BPN{n}-CPN {hidden}"] = "bpn-cpn", {"n": n, "hidden": hidden}
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    sets = [load_cases(parser.parse_args().data, name) for name in DATA_SETS]
    cases = list(islice(filter(None, chain(*zip_longest(*sets))), RUNS))
    gratings = [equal_means(seed) for seed in range(RUNS)]
    table("The paper's setting, equal-mean gratings", gratings, papers_rows())
    table("The paper's setting, data sets", [as_in_paper(case) for case in cases], papers_rows())
    table("Our defaults, data sets with all their rectangles", cases, default_rows())


if __name__ == "__main__":
    main()
