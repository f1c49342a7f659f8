"""Choosing what the probe tells apart, fitting it, and learning how far to trust it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...blocks import Crop, Floats, Integers, TrainingSet, Window
from ...features.pyramid import Level
from ...features.tokens import TokenFeatures, Tokens, shared
from ...folds import FOLDS, image_folds
from ...method import Progress
from ...progress import part_of
from ..adaptive.channels import relevance
from ..adaptive.log_odds import with_first
from ..adaptive.sampling import Examples
from .probe import RIM, Probe, cell_shares, centred, in_cells
from .ridge import NEVER, Ridge

#: A window's side in cells, and the cells' levels for broad areas and for finer structures.
SIDE, BROAD_LEVEL, FINE_LEVEL = 16, 5, 4
_BROAD_DISCOUNT, _FINE_DISCOUNT = 0.3, 0.7
# The trust in a probe of perfect skill: for broad areas, and where every pixel is in doubt.
_BROAD_TRUST, _FINE_TRUST = 20.0, 12.0
# A pixel is in doubt if its class leads by less. So many are, along outlines that are sharp.
_SURE_LEAD, _USUAL_DOUBT = 2.0, 0.1
# Broad areas get this share of their trust even where nothing is in doubt.
_LEAST_NEED = 1 / 3
# The share of the examples' weight that the sharp features' own answers have, beside the marks.
_SELF_TAUGHT = 0.3
_MAX_CENTRING = 0.9
# Within one image, squares of so many cells are left out.
_FOLD_SIDE = 4


class Plan(NamedTuple):
    """What to ask of the pretrained features; see `Probe`. ``trust`` is that at perfect skill."""

    features: TokenFeatures
    classes: tuple[int, ...]
    discount: float
    trust: float


class Answered(NamedTuple):
    """A crop, with the sharp features' log odds for ``part`` of it."""

    crop: Crop
    part: Window
    odds: Level


def planned(
    data: TrainingSet, broad: tuple[int, ...], odds: Sequence[Level], rng: np.random.Generator
) -> Plan | None:
    """None where the sharp features leave so little doubt that tokens could only blur outlines."""
    scores = [with_first(each.planes[:, ::3, ::3]).reshape(data.n_classes, -1) for each in odds]
    second, best = np.sort(np.hstack(scores), axis=0)[-2:]
    doubt = float(np.mean(best - second < _SURE_LEAD))
    if broad:
        level, classes, discount, trust = BROAD_LEVEL, broad, _BROAD_DISCOUNT, _BROAD_TRUST
        # How sure the sharp features are of the marked images says little about other images.
        if len({crop.image for crop in data.crops}) == 1:
            trust *= float(np.clip(doubt / _USUAL_DOUBT, _LEAST_NEED, 1))
    else:
        level, classes, discount = FINE_LEVEL, tuple(range(data.n_classes)), _FINE_DISCOUNT
        trust = _FINE_TRUST * (doubt - _USUAL_DOUBT)
    if trust <= 0:
        return None
    return Plan(TokenFeatures.of(data, _channels(data, rng), level, SIDE), classes, discount, trust)


def _channels(data: TrainingSet, rng: np.random.Generator) -> list[int]:
    """Red, green and blue, or else the three that best part the classes."""
    if data.rgb or data.n_channels <= 3:
        return list(range(min(data.n_channels, 3)))
    examples = Examples.marked(data.crops, np.ones(data.n_classes), 4096, rng)
    weights = relevance([crop.pixels for crop in data.crops], examples)
    best = np.argsort(-weights, kind="stable")[:3]
    # A channel of noise would only hide the others.
    return sorted(best[weights[best] >= weights.max() / 4].tolist())


class _Cells(NamedTuple):
    """The cells around a crop's marks. Each array is (rows, columns, classes)."""

    window: Window
    #: The marked pixels of each class.
    marked: Floats
    #: As `cell_shares`, and as shares of the whole cell.
    shares: Floats
    areas: Floats


def fit_probe(
    data: TrainingSet, answers: Sequence[Answered], plan: Plan, progress: Progress
) -> tuple[Probe | None, list[list[Tokens]]]:
    """Regress each cell's shares on its token. The trust follows the skill on cells left out.

    Returns
    -------
    probe : Probe or None
        None if it has no skill.
    windows : list of list of Tokens
        Of each crop.
    """
    features, count = plan.features, len(plan.classes)
    cells = [_cells(each, plan) for each in answers]
    ends = np.cumsum([0, *(each.marked.size for each in cells)])
    windows = [
        features.tokens(answer.crop, each.window, part_of(progress, *ends[at : at + 2] / ends[-1]))
        for at, (answer, each) in enumerate(zip(answers, cells, strict=True))
    ]
    if not any(windows):
        return None, windows
    width = next(each for found in windows for each in found).values.shape[2]
    marked, areas = np.sum([np.sum([c.marked, c.areas], (1, 2)) for c in cells], axis=0) + 1e-6
    centring, by_image = _centring(cells, windows), image_folds(data)
    ridge, totals = Ridge(width, count), np.zeros(1 + width + count)
    for answer, each, found in zip(answers, cells, windows, strict=True):
        progress(1.0)
        centres = (w._replace(values=centred(w.values.astype(np.float32), centring)) for w in found)
        tokens = features.blended(centres, each.window, width)
        seen = tokens.any(2)
        # Every class weighs the same, among the marks and among the sharp features' answers.
        votes = (1 - _SELF_TAUGHT) * each.marked / marked + _SELF_TAUGHT * each.areas / areas
        weights = votes[seen].sum(1) + np.float32(1e-20)
        folds = _folds(answer.crop, each.window, by_image)[seen]
        ridge.add(tokens[seen], votes[seen] / weights[:, np.newaxis], weights, folds)
        area = each.areas[seen].sum(1)
        totals += np.hstack([area.sum(), area @ tokens[seen], area @ each.shares[seen]])
    if (skill := ridge.held_out_correlations().clip(0, 1).astype(np.float32)).max() <= 0:
        return None, windows
    slopes = ridge.slopes().astype(np.float32)
    mean, usual = np.split((totals[1:] / totals[0]).astype(np.float32), [width])
    trust = skill * np.float32(plan.trust)
    parts = centring, slopes, -mean @ slopes, usual, plan.discount, trust, skill
    return Probe(features, plan.classes, *parts), windows


def _cells(answer: Answered, plan: Plan) -> _Cells:
    (crop, part, odds), level = answer, plan.features.level
    window = plan.features.cells(crop, RIM)
    kept, _ = shared(in_cells(part, level), window)
    n_classes = len(odds.planes) + 1
    every = cell_shares(odds, tuple(range(n_classes)), level)[kept]
    rows, columns = (
        (places + inner.start >> level) - own.start
        for places, inner, own in zip(crop.marked[:2], crop.inner, window, strict=True)
    )
    flat = np.ravel_multi_index((rows, columns, crop.marked.classes), every.shape)
    marked = np.bincount(flat, minlength=every.size).reshape(every.shape).astype(np.float32)
    shares = (
        every if len(plan.classes) == n_classes else cell_shares(odds, plan.classes, level)[kept]
    )
    return _Cells(window, marked[..., plan.classes], shares, every[..., plan.classes])


def _centring(cells: Sequence[_Cells], windows: Sequence[Sequence[Tokens]]) -> float:
    """The share of the classes' variance that lies within windows, and not between them."""
    parts = [
        each.shares[shared(each.window, tokens.cells)[0]].reshape(-1, each.shares.shape[2])
        for each, found in zip(cells, windows, strict=True)
        for tokens in found
    ]
    within = np.average([part.var(0).sum() for part in parts], weights=list(map(len, parts)))
    return min(float(within / (np.vstack(parts).var(0).sum() + 1e-6)), _MAX_CENTRING)


def _folds(crop: Crop, cells: Window, by_image: dict[int, int]) -> Integers:
    """(rows, columns): the fold that leaves each cell out."""
    rows, columns = np.mgrid[cells] // _FOLD_SIDE
    if by_image:
        return np.full_like(rows, by_image.get(crop.image, NEVER))
    return (rows + columns) % FOLDS
