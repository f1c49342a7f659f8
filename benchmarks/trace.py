"""Trace features beside LBP + GLCM: ``python -m benchmarks.trace DATA``.

Four folds, by patient where the data names patients. Accuracy is over all held-out tiles.
"""

import argparse
import csv
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import imageio.v3 as iio
import numpy as np
from skimage import color, feature, util
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import GroupKFold, StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

import napari_nnseg as nnseg
from napari_nnseg.io import samples

from .cases import DATA_SETS as IMAGE_SETS
from .cases import best_time, load_cases, mean_iou

DATA_SETS = ("glas_tiles", "kather2016")
_AS_PAPER = {"rule": "published", "grey": True, "scales": 1}
VARIANTS = {
    "Default": {},
    "Default, in grey": {"grey": True},
    "Discriminant, statistical selection": {"selection": "statistical"},
    "Published rule, statistical": {"rule": "published"},
    "Published rule, clustering": {"rule": "published", "selection": "clustering"},
    "Published rule, statistical, grey at one scale": _AS_PAPER,
    "Published rule, clustering, grey at one scale": _AS_PAPER | {"selection": "clustering"},
}
PEERS = {
    "SVM": SVC(C=10),
    "shrinkage discriminant": LinearDiscriminantAnalysis(solver="lsqr", shrinkage="auto"),
}


class Tiles(NamedTuple):
    pictures: np.ndarray
    #: From 1.
    classes: np.ndarray
    patients: list[str] | None

    def folds(self, seed: int) -> list[tuple[np.ndarray, np.ndarray]]:
        kind = GroupKFold if self.patients else StratifiedKFold
        splitter = kind(4, shuffle=True, random_state=seed)
        return list(splitter.split(self.classes, self.classes, self.patients))


def load_tiles(folder: Path) -> Tiles:
    with (folder / "index.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    names = [Path(row["file"]).parent.name for row in rows]
    return Tiles(
        np.array([iio.imread(folder / row["file"])[..., :3] for row in rows]),
        np.unique(names, return_inverse=True)[1] + 1,
        [row["patient"] for row in rows] if "patient" in rows[0] else None,
    )


def lbp_glcm(tile: np.ndarray) -> np.ndarray:
    """Uniform patterns at two radii, and four properties at two distances over four angles."""
    grey = util.img_as_ubyte(color.rgb2gray(tile)) if tile.ndim == 3 else tile
    parts = []
    for points, radius in ((8, 1), (16, 2)):
        patterns = feature.local_binary_pattern(grey, points, radius, "uniform").astype(int)
        parts.append(np.bincount(patterns.ravel(), minlength=points + 2) / grey.size)
    angles = np.arange(4) * np.pi / 4
    matrix = feature.graycomatrix(grey // 8, [1, 3], angles, 32, symmetric=True, normed=True)
    for name in ("contrast", "homogeneity", "energy", "correlation"):
        parts.append(feature.graycoprops(matrix, name).mean(axis=1))
    return np.concatenate(parts)


def trace_accuracy(tiles: Tiles, seed: int, options: dict) -> float:
    right = 0
    for taught, held in tiles.folds(seed):
        classes = tiles.classes[taught].tolist()
        model = nnseg.train(list(tiles.pictures[taught]), classes, method="trace", **options)
        labels = model.predict(tiles.pictures[held], axes="TYXS")[:, 0, 0]
        right += np.sum(labels == tiles.classes[held])
    return right / len(tiles.classes)


def accuracies(tiles: Tiles, seeds: range) -> Iterator[tuple[str, list[float]]]:
    for name, options in VARIANTS.items():
        yield name, [trace_accuracy(tiles, seed, options) for seed in seeds]
    in_grey = np.array([lbp_glcm(tile) for tile in tiles.pictures])
    by_colour = np.array(
        [[lbp_glcm(c) for c in tile.transpose(2, 0, 1)] for tile in tiles.pictures]
    )
    for title, values in (("", in_grey), (" of each colour", by_colour.reshape(len(in_grey), -1))):
        for name, peer in PEERS.items():
            steps = make_pipeline(StandardScaler(), peer)
            answers = (
                cross_val_predict(steps, values, tiles.classes, cv=tiles.folds(s)) for s in seeds
            )
            yield f"LBP + GLCM{title}, {name}", [np.mean(each == tiles.classes) for each in answers]


def accuracy(data: Path, n_splits: int) -> None:
    print("| Method |", " | ".join(DATA_SETS), "|\n| --- | --- | --- |")
    columns = [accuracies(load_tiles(data / name), range(n_splits)) for name in DATA_SETS]
    for row in zip(*columns, strict=True):
        cells = (f"{np.mean(each):.3f} ({min(each):.3f} to {max(each):.3f})" for _, each in row)
        print(f"| {row[0][0]} |", " | ".join(cells), "|", flush=True)


def speed(data: Path) -> None:
    tiles = load_tiles(data / "glas_tiles")
    pictures, classes = list(tiles.pictures[::3]), tiles.classes[::3].tolist()
    peer = best_time(lambda: [lbp_glcm(each) for each in pictures]) / len(pictures)
    print(f"LBP + GLCM, in grey: {peer * 1e3:.2f} ms per 96² tile")
    for name in ("Default", "Published rule, statistical"):
        triples = nnseg.train(pictures, classes, method="trace", **VARIANTS[name]).fitted.triples

        def describe(triples=triples) -> list[np.ndarray]:
            planes = np.moveaxis(pictures, -1, 1).astype("f4", order="C")
            planes /= 255
            return list(triples.batches(planes))

        with threadpool_limits(1):
            ours = best_time(describe) / len(pictures)
        print(
            f"{name}, {np.prod(triples.shape):,} features in colour: {ours * 1e3:.2f} ms, "
            f"{peer / ours:.1f}× (target 3×)"
        )


def mapping_time() -> None:
    image, rectangles = samples.histology()
    model, large = nnseg.train(image, rectangles, method="trace"), np.tile(image, (4, 4, 1))
    for name, each in _with_every_stop(model).items():
        processor = time.process_time()
        seconds = best_time(partial(each.predict, large), 5)
        print(
            f"A 2048² RGB map with tiles of {model.fitted.tile}, {name}: {seconds:.2f} s, and "
            f"{(time.process_time() - processor) / 5:.2f} s of CPU time"
        )


def _with_every_stop(model: nnseg.Model) -> dict[str, nnseg.Model]:
    """The latter is how models of version 0.1 map."""
    return {
        "default": model,
        "every stop": replace(model, fitted=replace(model.fitted, excess=None)),
    }


def maps(data: Path) -> None:
    """Mean IoU outside the marks, over the first eight images of each set."""
    print("| Images | Default | Every stop |\n| --- | --- | --- |")
    for name in IMAGE_SETS:
        scores = [
            [
                mean_iou(each.predict(case.image), case.truth, case.marks)
                for each in _with_every_stop(nnseg.train(case.image, case.marks, "trace")).values()
            ]
            for case in load_cases(data, name)[:8]
        ]
        print(f"| {name} |", " | ".join(f"{each:.3f}" for each in np.mean(scores, axis=0)), "|")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with a subfolder per data set")
    parser.add_argument("--splits", type=int, default=5, help="how many ways to deal the folds")
    parser.add_argument("--only", choices=("accuracy", "maps", "speed", "mapping-time"))
    arguments = parser.parse_args()
    parts = {
        "accuracy": partial(accuracy, arguments.data, arguments.splits),
        "maps": partial(maps, arguments.data),
        "speed": partial(speed, arguments.data),
        "mapping-time": mapping_time,
    }
    for name in [arguments.only] if arguments.only else parts:
        parts[name]()


if __name__ == "__main__":
    main()
