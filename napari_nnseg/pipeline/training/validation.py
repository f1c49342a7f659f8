"""Accuracy on marks that the model did not learn from."""

from collections.abc import Callable

import numpy as np

from ...core.blocks import Block
from ...core.folds import folds, shares_by_mark
from ...data.windows import shifted
from ..recipe import Recipe
from ..tiling.blas import one_blas_thread
from .job import TrainingJob


def held_out_accuracy(
    job: TrainingJob, model: Recipe, check: Callable[[], None] = lambda: None
) -> dict[int, float]:
    """The share of pixels that are right when their whole mark is left out.

    Parameters
    ----------
    job : TrainingJob
    model : Model
        What the job learned. Its features are used again.
    check : callable
        Called often. It cancels by raising.

    Returns
    -------
    dict
        By class id. A class needs two separate marks to have a figure. Each mark counts the
        same, whatever its size.
    """
    if job.data.n_classes < 2 or model.fitted.own_classes():
        return {}
    shares: dict[int, list[float]] = {}
    for data, held in folds(job.data):
        fitted = job.fit(data, lambda _: check(), like=model.fitted)
        for crop, chosen in zip(job.data.crops, held, strict=True):
            if not chosen.any():
                continue
            rows, columns, classes, groups = (each[chosen] for each in crop.marked)
            top, left = rows.min(), columns.min()
            box = slice(top, rows.max() + 1), slice(left, columns.max() + 1)
            inner = shifted(box, crop.inner[0].start, crop.inner[1].start)
            with one_blas_thread():
                labels = fitted.labels(Block(crop.pixels, inner, cache=crop.cache))
            right = labels[rows - top, columns - left] == classes + 1
            for index, share in shares_by_mark(right, classes, groups):
                shares.setdefault(job.ids[index], []).append(share)
    return {id: float(np.mean(shares[id])) for id in sorted(shares)}
