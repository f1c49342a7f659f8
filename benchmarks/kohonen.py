"""Time and squared error of ``kohonen`` beside MiniSom and k-means, on the same windows.

python -m benchmarks.kohonen DATA

The peers learn from as many windows as we do, and then label the image a few rows at a time.
MiniBatchKMeans also runs as it is usually called, on one table of all the windows. The squared
error is that of the labels: each window's distance from the mean of its class.
"""

import argparse
from functools import partial

import numpy as np
from minisom import MiniSom
from sklearn.cluster import KMeans, MiniBatchKMeans

import napari_nnseg as nnseg

from .cases import DATA_SETS, SPEED_CASES, best_time, load_case, load_cases, mirrored
from .windows import labelled, table_at, windows_of

WINDOW = 5
COUNTS = (4, 8, 16)


def sampled(windows: np.ndarray, count: int, seed: int) -> np.ndarray:
    return np.random.default_rng(seed).integers(windows.shape[0] * windows.shape[1], size=count)


def minisom_labels(image: np.ndarray, count: int) -> np.ndarray:
    windows = windows_of(image, WINDOW)
    patterns = table_at(windows, sampled(windows, 256 * count**2, 0))
    som = MiniSom(
        1, count, patterns.shape[1], sigma_decay_function="asymptotic_decay", random_seed=0
    )
    som.random_weights_init(patterns)
    som.train(patterns, len(patterns))
    # Its public winner() takes one pattern a call; this is what its quantization() uses.
    return labelled(windows, lambda table: som._distance_from_weights(table).argmin(1))


def mini_batch_labels(image: np.ndarray, count: int) -> np.ndarray:
    windows = windows_of(image, WINDOW)
    patterns = table_at(windows, sampled(windows, 256 * count**2, 0))
    return labelled(windows, MiniBatchKMeans(count, random_state=0).fit(patterns).predict)


def whole_table_labels(image: np.ndarray, count: int) -> np.ndarray:
    windows = windows_of(image, WINDOW)
    table = windows.reshape(-1, windows[0, 0].size)
    return MiniBatchKMeans(count, random_state=0).fit_predict(table).reshape(image.shape[:2])


def kohonen_labels(image: np.ndarray, count: int) -> np.ndarray:
    return nnseg.segment(image, method="kohonen", n_classes=count)


def error_ratio(image: np.ndarray, labels: np.ndarray, count: int) -> float:
    """The labels' squared error over that of the best of three k-means on the scored windows."""
    windows = windows_of(image, WINDOW)
    positions = sampled(windows, 20_000, 1)
    table, classes = table_at(windows, positions), labels.ravel()[positions]
    groups = (table[classes == each].astype(float) for each in np.unique(classes))
    error = sum(((group - group.mean(0)) ** 2).sum() for group in groups)
    return error / KMeans(count, n_init=3, random_state=0).fit(table).inertia_


def speed(image: np.ndarray) -> None:
    runs = {
        "kohonen": kohonen_labels,
        "MiniSom": minisom_labels,
        "MiniBatchKMeans, sample": mini_batch_labels,
        "MiniBatchKMeans, all": whole_table_labels,
    }
    print(f"{'1024² RGB':26}{'classes':>8}{'seconds':>9}{'× ours':>8}{'error / k-means':>17}")
    for count in COUNTS[:2]:
        times = {name: best_time(partial(run, image, count), 5) for name, run in runs.items()}
        for name, run in runs.items():
            ratio, slower = (
                error_ratio(image, run(image, count), count),
                times[name] / times["kohonen"],
            )
            print(f"{name:26}{count:8}{times[name]:9.3f}{slower:8.1f}{ratio:17.3f}")


def errors(data: str) -> None:
    images = [case.image for name in DATA_SETS for case in load_cases(data, name)[:3]]
    print(f"\nSquared error over k-means on {len(images)} images (target 1.05)")
    for count in COUNTS:
        ratios = [error_ratio(image, kohonen_labels(image, count), count) for image in images]
        print(f"{count:2} classes: mean {np.mean(ratios):.3f}, worst {max(ratios):.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    data = parser.parse_args().data
    speed(mirrored(load_case(data, *SPEED_CASES["RGB histology"]), 1024).image)
    errors(data)


if __name__ == "__main__":
    main()
