"""How a model does on images or marks that it did not learn from."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...core.blocks import Crop, Integers, Mask
from ...core.folds import folds, image_folds, shares_by_mark
from ...core.method import Method
from ..recipe import Recipe
from ..tiling.blas import one_blas_thread
from .job import TrainingJob


class HeldOut(NamedTuple):
    """Scores by class id. A class needs marks that can be left out to have them.

    Attributes
    ----------
    accuracy : dict
        The share of a mark's pixels that are right. Each mark counts the same, whatever its size.
    share_error : dict
        How far a class's share of an image is from the share that it gets once that image's marks
        are learned too, from 0 to 1: the mean over the images. It is measured around the marks,
        and is empty unless ``by_image``.
    by_image : bool
        Whole images were left out, and not only marks.
    without_weights : HeldOut or None
        For a model that uses pretrained features: the same scores of its part that uses none.
    """

    accuracy: dict[int, float]
    share_error: dict[int, float]
    by_image: bool
    without_weights: "HeldOut | None" = None


def held_out(job: TrainingJob, model: Recipe, check: Callable[[], None] = lambda: None) -> HeldOut:
    """Train again with a third of the images left out, three times over, and label those.

    Where the marks lie on one image, a third of the marks are left out instead.

    Parameters
    ----------
    job : TrainingJob
    model : Model
        What the job learned. Its features are used again.
    check : callable
        Called often. It cancels by raising.

    Returns
    -------
    HeldOut
    """
    if job.data.n_classes < 2 or model.fitted.own_classes():
        return HeldOut({}, {}, by_image=False)
    trials = [
        (job.fit(data, lambda _: check(), like=model.fitted), held)
        for data, held in folds(job.data)
    ]
    scores = _scores(job, model.fitted, trials, check)
    if not model.fitted.needed_weights:
        return scores
    trials = [(fitted.without_weights(), held) for fitted, held in trials]
    plain = _scores(job, model.fitted.without_weights(), trials, check)
    return scores._replace(without_weights=plain)


def _scores(
    job: TrainingJob,
    taught: Method,
    trials: list[tuple[Method, list[Mask]]],
    check: Callable[[], None],
) -> HeldOut:
    """From what all the marks taught, and from each fold's method and the marks that it lacked."""
    by_image = bool(image_folds(job.data))
    shares: dict[int, list[float]] = {}
    # By image, each class's pixels without that image's marks and with them.
    areas: dict[int, Integers] = {}
    for fitted, held in trials:
        for crop, chosen in zip(job.data.crops, held, strict=True):
            if not chosen.any():
                continue
            check()
            rows, columns, classes, groups = (each[chosen] for each in crop.marked)
            labels = _labels(fitted, crop)
            right = labels[rows, columns] == classes + 1
            for index, share in shares_by_mark(right, classes, groups):
                shares.setdefault(job.ids[index], []).append(share)
            if by_image:
                both = labels, _labels(taught, crop)
                counts = [
                    np.bincount(each.ravel(), minlength=len(job.ids) + 1)[1:] for each in both
                ]
                areas[crop.image] = areas.get(crop.image, 0) + np.array(counts)
    gaps = [np.abs(blind - seen) / max(seen.sum(), 1) for blind, seen in areas.values()]
    errors = dict(zip(job.ids, np.mean(gaps, axis=0).tolist(), strict=True)) if gaps else {}
    return HeldOut({id: float(np.mean(shares[id])) for id in sorted(shares)}, errors, by_image)


def held_out_accuracy(
    job: TrainingJob, model: Recipe, check: Callable[[], None] = lambda: None
) -> dict[int, float]:
    """The ``accuracy`` of `held_out`."""
    return held_out(job, model, check).accuracy


def _labels(fitted: Method, crop: Crop) -> Integers:
    with one_blas_thread():
        return fitted.labels(crop)
