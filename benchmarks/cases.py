"""The labelled images that benchmarks run on, and how results are scored and timed."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import imageio.v3 as iio
import numpy as np
from skimage.data import binary_blobs

DATA_SETS = ("glas", "isbi2012", "bbbc039", "dsb2018", "wbc", "prague", "outex")
#: The images that speed is measured on.
SPEED_CASES = {"RGB histology": ("glas", "03"), "grey nuclei": ("bbbc039", "03")}


@dataclass(frozen=True)
class Case:
    #: The start of its files' names, such as DATA/glas/01.
    stem: Path
    #: (rows, columns) or (rows, columns, 3), as stored.
    image: np.ndarray
    #: The training rectangles; 0 is unmarked.
    marks: np.ndarray
    #: 0 is not scored.
    truth: np.ndarray

    @property
    def data_set(self) -> str:
        return self.stem.parent.name

    @property
    def name(self) -> str:
        return self.stem.name


def load_case(data: Path | str, data_set: str, name: str) -> Case:
    folder = Path(data, data_set)
    (image,) = folder.glob(f"{name}_image.*")
    marks, truth = (iio.imread(folder / f"{name}_{part}.png") for part in ("marks", "truth"))
    return Case(folder / name, iio.imread(image), marks, truth)


def load_cases(data: Path | str, data_set: str) -> list[Case]:
    truths = sorted(Path(data, data_set).glob("*_truth.png"))
    if not truths:
        raise ValueError(f"{Path(data, data_set)} holds no NN_truth.png; check the data folder.")
    return [load_case(data, data_set, path.name.partition("_")[0]) for path in truths]


def mean_iou(labels: np.ndarray, truth: np.ndarray, marks: np.ndarray | None = None) -> float:
    """Mean IoU over the truth's classes, on the pixels that have truth and no mark."""
    scored = truth > 0 if marks is None else (truth > 0) & (marks == 0)
    labels, truth = labels[scored], truth[scored]
    pairs = ((labels == each, truth == each) for each in np.flatnonzero(np.bincount(truth)))
    return float(np.mean([(ours & true).sum() / (ours | true).sum() for ours, true in pairs]))


def mirrored(case: Case, size: int) -> Case:
    """The case mirrored out to a square, with its marks in the original corner."""

    def grown(array: np.ndarray, mode: str) -> np.ndarray:
        missing = [(0, max(size - length, 0)) for length in array.shape[:2]]
        padded = np.pad(array, missing + [(0, 0)] * (array.ndim - 2), mode)
        return np.ascontiguousarray(padded[:size, :size])

    return replace(
        case,
        image=grown(case.image, "symmetric"),
        marks=grown(case.marks, "constant"),
        truth=grown(case.truth, "symmetric"),
    )


def noisy_blobs() -> tuple[np.ndarray, np.ndarray]:
    blobs = binary_blobs(192, 0.12, n_dim=3, volume_fraction=0.3, rng=0)[:32]
    return np.random.default_rng(0).normal(blobs, 1.5).astype("f4"), blobs.astype("u1") + 1


def best_time(work: Callable[[], object], repeats: int = 3) -> float:
    """The shortest of several runs, in seconds."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)
