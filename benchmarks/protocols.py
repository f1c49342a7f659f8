"""How a learner is tried under drift, on images that were not marked, and under corrections."""

import io
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import PIL.Image
from scipy import ndimage

from .cases import Case, mean_iou

Labeller = Callable[[np.ndarray], np.ndarray]
#: Learns from the marks of some cases.
Learner = Callable[[Sequence[Case]], Labeller]

N_CORRECTIONS = 10
_LARGEST_CORRECTION = 25


def _as_jpeg(image: np.ndarray) -> np.ndarray:
    PIL.Image.fromarray(image.astype(np.uint8)).save(file := io.BytesIO(), "JPEG", quality=70)
    return np.asarray(PIL.Image.open(file))


#: Each changes an RGB image of floats from 0 to 255.
DRIFTS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "× 0.85": lambda image: image * 0.85,
    "× 1.08": lambda image: image * 1.08,
    "tint": lambda image: image * (1.04, 0.97, 0.92),
    "gamma 1.3": lambda image: 255 * (image / 255) ** 1.3,
    "blur": lambda image: ndimage.gaussian_filter(image, (1, 1, 0)),
    "shading": lambda image: image * np.linspace(0.8, 1, image.shape[1])[:, np.newaxis],
    "JPEG 70": _as_jpeg,
}


def drift_losses(learn: Learner, case: Case) -> list[float]:
    """The IoU that each of `DRIFTS` costs a model of the unchanged image."""
    label, image = learn([case]), case.image.astype(float)
    copies = (change(image).round().clip(0, 255).astype(np.uint8) for change in DRIFTS.values())
    before = mean_iou(label(case.image), case.truth, case.marks)
    return [before - mean_iou(label(each), case.truth, case.marks) for each in copies]


def shares(labels: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Each class's percentage of the pixels that have truth, by id."""
    return 100 * np.bincount(labels[truth > 0], minlength=256) / np.count_nonzero(truth)


def share_error(labels: np.ndarray, truth: np.ndarray) -> float:
    """The points by which the worst class's share is wrong."""
    return float(np.abs(shares(labels, truth) - shares(truth, truth)).max())


def share_spread(labellers: Sequence[Labeller], cases: Sequence[Case]) -> float:
    """The range of the least steady class's share among the labellers, averaged over the cases."""
    found = [[shares(label(case.image), case.truth) for label in labellers] for case in cases]
    return float(np.ptp(found, axis=1).max(axis=1).mean())


def scores_on(label: Labeller, cases: Sequence[Case]) -> list[tuple[float, float]]:
    """Each case's mean IoU and share error."""
    pairs = ((label(case.image), case.truth) for case in cases)
    return [(mean_iou(*pair), share_error(*pair)) for pair in pairs]


def study_splits(cases: Sequence[Case]) -> Iterator[tuple[list[Case], list[Case]]]:
    """Three marked images, evenly spaced from the first and then the second; and the others."""
    for first in (0, 1):
        marked = [first + at * (len(cases) // 3) for at in range(3)]
        yield [cases[at] for at in marked], [c for at, c in enumerate(cases) if at not in marked]


def study_scores(learn: Learner, cases: Sequence[Case]) -> np.ndarray:
    """Mean IoU and share error on the unmarked images of `study_splits`."""
    scores = [scores_on(learn(marked), others) for marked, others in study_splits(cases)]
    return np.mean(scores, axis=(0, 1))


def share_tracking(learn: Learner, cases: Sequence[Case]) -> tuple[float, float]:
    """How well shares follow the truth from one unmarked image to the next.

    Returns their correlation, averaged over the classes; and, as a baseline that looks at no
    image, the share error of giving each the marked images' true mean shares.
    """
    found, true, guessed = [], [], []
    for marked, others in study_splits(cases):
        label = learn(marked)
        found += [shares(label(case.image), case.truth) for case in others]
        true += [shares(case.truth, case.truth) for case in others]
        guessed += [np.mean([shares(c.truth, c.truth) for c in marked], axis=0)] * len(others)
    pairs = zip(np.transpose(found), np.transpose(true), strict=True)
    correlation = np.mean([np.corrcoef(*pair)[0, 1] for pair in pairs if pair[1].any()])
    return float(correlation), float(np.abs(np.subtract(guessed, true)).max(axis=1).mean())


class Corrected(NamedTuple):
    #: For each correction, whether 90% of it is right afterwards.
    took: list[bool]
    #: For each correction, whether it lowered the IoU by more than 0.01.
    harmed: list[bool]
    #: The IoU outside all marks, before the first correction and after the last.
    start: float
    end: float


def corrected(learn: Learner, case: Case) -> Corrected:
    """Mark the deepest error and train again, `N_CORRECTIONS` times."""
    labels = first = learn([case])(case.image)
    took, harmed = [], []
    for _ in range(N_CORRECTIONS):
        square, marks = _deepest_error(labels, case), case.marks.copy()
        marks[square] = case.truth[square]
        case, before = replace(case, marks=marks), labels
        labels = learn([case])(case.image)
        took.append(np.mean(labels[square] == marks[square]) >= 0.9)
        old, new = (mean_iou(each, case.truth, marks) for each in (before, labels))
        harmed.append(new < old - 0.01)
    start, end = (mean_iou(each, case.truth, case.marks) for each in (first, labels))
    return Corrected(took, harmed, start, end)


def _deepest_error(labels: np.ndarray, case: Case) -> tuple[slice, slice]:
    """The largest square, up to a limit, of unmarked wrong pixels of one true class."""
    wrong = np.where((labels != case.truth) & (case.marks == 0), case.truth, 0)
    depth = sum(
        ndimage.distance_transform_cdt(np.pad(wrong == each, 1))[1:-1, 1:-1]
        for each in np.unique(wrong[wrong > 0])
    )
    row, column = np.unravel_index(depth.argmax(), depth.shape)
    half = min(depth.max() - 1, _LARGEST_CORRECTION // 2)
    return slice(row - half, row + half + 1), slice(column - half, column + half + 1)
