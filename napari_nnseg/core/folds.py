"""Leaving whole images or marks out of training, to see how a method does on them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from .blocks import Crop, Integers, TrainingSet

#: Each costs a training, and leaves out a third of the marks.
FOLDS = 3


def folds(data: TrainingSet) -> Iterator[tuple[TrainingSet, list[NDArray[np.bool_]]]]:
    """For each fold, what is left to learn from, and which of each `Crop.marked` is held out.

    Whole images are held out where `image_folds` finds any. Otherwise whole marks are, but never
    a class's only one.
    """
    if by_image := image_folds(data):
        numbers = [np.full(len(c.marked.rows), by_image.get(c.image, -1)) for c in data.crops]
    else:
        numbers = _fold_numbers(data.crops)
    for fold in range(FOLDS):
        held = [each == fold for each in numbers]
        if any(each.any() for each in held):
            kept = (_without(*pair) for pair in zip(data.crops, held, strict=True))
            yield replace(data, crops=tuple(crop for crop in kept if crop.marks.any())), held


def image_folds(data: TrainingSet) -> dict[int, int]:
    """The fold that leaves out each image, for those that one can: every class must remain."""
    has = np.zeros((max(crop.image for crop in data.crops) + 1, data.n_classes), bool)
    for crop in data.crops:
        has[crop.image] |= np.bincount(crop.marked.classes, minlength=data.n_classes) > 0
    remaining, found = np.tile(has.sum(axis=0), (FOLDS, 1)), dict[int, int]()
    # Images of the same classes take turns, so that each fold gets its share of every class.
    for image in np.lexsort(has.T).tolist():
        for fold in np.roll(range(FOLDS), -len(found)).tolist():
            if (remaining[fold] > has[image]).all():
                remaining[fold] -= has[image]
                found[image] = fold
                break
    # An image of little more than background says nothing of the other classes.
    return found if has[list(found)].any(axis=0).sum() >= min(2, data.n_classes) else {}


def shares_by_mark(
    right: NDArray[np.bool_], classes: Integers, groups: Integers
) -> Iterator[tuple[int, float]]:
    """Each mark's class, and the share of its pixels that are right.

    Parameters
    ----------
    right, classes, groups : ndarray of shape (pixels,)
        Whether each pixel was labelled rightly, and its class and mark as in `Marked`.

    Returns
    -------
    iterator of (int, float)
    """
    _, first, members = np.unique(groups, return_index=True, return_inverse=True)
    shares = np.bincount(members, right) / np.bincount(members)
    return zip(classes[first].tolist(), shares.tolist(), strict=True)


def _fold_numbers(crops: Sequence[Crop]) -> list[Integers]:
    """For each marked pixel, the fold that leaves it out; -1 in a class's only mark."""
    owners = []
    for crop in crops:
        owners.append(np.zeros(crop.marked.groups.max() + 1, np.intp))
        owners[-1][crop.marked.groups] = crop.marked.classes
    classes = np.concatenate(owners)
    numbers = np.full(len(classes), -1, np.int8)
    for index in np.flatnonzero(np.bincount(classes) > 1):
        members = np.flatnonzero(classes == index)
        numbers[members] = np.arange(len(members)) % FOLDS
    per_crop = np.split(numbers, np.cumsum([len(each) for each in owners[:-1]]))
    return [each[crop.marked.groups] for each, crop in zip(per_crop, crops, strict=True)]


def _without(crop: Crop, held: NDArray[np.bool_]) -> Crop:
    marks = crop.marks.copy()
    marks[crop.marked.rows[held], crop.marked.columns[held]] = 0
    return replace(crop, marks=marks)
