"""Accuracy on marks that the model did not learn from."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..core.blocks import Block, Crop, Integers
from .tiles import one_blas_thread
from .training import Lesson
from .windows import shifted

_FOLDS = 3


def held_out_accuracy(lesson: Lesson, check: Callable[[], None] = lambda: None) -> dict[int, float]:
    """By class id, the share of pixels that are right when their whole mark is left out.

    A class needs two separate marks to have a figure. Each mark counts the same, whatever its size.
    ``check`` is called often, and cancels by raising.
    """
    crops = lesson.data.crops
    if lesson.data.n_classes < 2:
        return {}
    folds = _folds(crops)
    shares: dict[int, list[float]] = {}
    for fold in range(_FOLDS):
        held = [each == fold for each in folds]
        if not any(each.any() for each in held):
            continue
        kept = (_without(*pair) for pair in zip(crops, held, strict=True))
        data = replace(lesson.data, crops=tuple(crop for crop in kept if crop.marks.any()))
        fitted = lesson.fit(data, lambda _: check())
        if fitted.own_classes():
            return {}
        for crop, chosen in zip(crops, held, strict=True):
            if not chosen.any():
                continue
            rows, columns, classes, groups = (each[chosen] for each in crop.marked)
            top, left = rows.min(), columns.min()
            box = slice(top, rows.max() + 1), slice(left, columns.max() + 1)
            inner = shifted(box, crop.inner[0].start, crop.inner[1].start)
            with one_blas_thread():
                labels = fitted.labels(Block(crop.pixels, inner))
            right = labels[rows - top, columns - left] == classes + 1
            _, first, members = np.unique(groups, return_index=True, return_inverse=True)
            per_mark = np.bincount(members, right) / np.bincount(members)
            for index, share in zip(classes[first], per_mark, strict=True):
                shares.setdefault(lesson.ids[index], []).append(share)
    return {id: float(np.mean(shares[id])) for id in sorted(shares)}


def _folds(crops: tuple[Crop, ...]) -> list[Integers]:
    """For each marked pixel, the fold that leaves it out; -1 in a class's only mark."""
    owners = [
        crop.marked.classes[np.unique(crop.marked.groups, return_index=True)[1]] for crop in crops
    ]
    classes = np.concatenate(owners)
    folds = np.full(len(classes), -1)
    for index in np.flatnonzero(np.bincount(classes) > 1):
        members = np.flatnonzero(classes == index)
        folds[members] = np.arange(len(members)) % _FOLDS
    per_crop = np.split(folds, np.cumsum([len(each) for each in owners[:-1]]))
    return [each[crop.marked.groups] for each, crop in zip(per_crop, crops, strict=True)]


def _without(crop: Crop, held: Integers) -> Crop:
    marks = crop.marks.copy()
    marks[crop.marked.rows[held], crop.marked.columns[held]] = 0
    return Crop(crop.pixels, crop.inner, marks)
