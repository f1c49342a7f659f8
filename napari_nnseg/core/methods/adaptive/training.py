"""Fitting the two stages and the exemplars, in turn."""

from dataclasses import replace

import numpy as np

from ...blocks import Floats, TrainingSet
from ...features.pyramid import Level
from ...method import Progress
from .choice import broad_classes
from .derivatives import DerivativeFeatures
from .drift import ClassColours, Drift
from .exemplars import Exemplars
from .learning import TrainingRun
from .log_odds import among, log_odds
from .normalisation import Centring
from .pixel_stage import PixelStage
from .sampling import Examples, Places
from .stages import Stages
from .texture_stage import TextureStage
from .textures import TextureFeatures

# Up to this many marks are learned with the least effort.
_USUAL_MARKS = 24
_N_PIXEL_EXAMPLES, _N_TEXTURE_EXAMPLES, _N_AROUND = 4096, 2048, 2048
# Classes are drawn by this power of their marked area, and at least this share as often.
_AREA_POWER, _LEAST_SHARE = 0.3, 0.2
# How much the first stage's log odds count among the broad classes, beside the second's: where
# all are broad, and where they lie between thin ones and so have finer outlines.
_PIXEL_WEIGHTS = 1.0, 2.5


def trained(
    data: TrainingSet, rng: np.random.Generator, progress: Progress, like: Stages | None = None
) -> Stages:
    """Learn from the crops.

    Parameters
    ----------
    like : Stages
        For a held-out score: keep its features and its choice of stages. Exemplars reach little
        but their own marks, so there are then none.
    """
    crops, pixels = data.crops, [crop.pixels for crop in data.crops]
    n_marks = sum(int(crop.marked.groups.max()) + 1 for crop in crops)
    run = TrainingRun(rng, progress, float(np.clip(np.sqrt(n_marks / _USUAL_MARKS), 1, 4)))
    areas = sum(np.bincount(crop.marked.classes, minlength=data.n_classes) for crop in crops)
    shares = np.maximum((areas / np.max(areas)) ** _AREA_POWER, _LEAST_SHARE)
    examples = Examples.marked(crops, shares, round(_N_PIXEL_EXAMPLES * run.effort), rng)
    around = Places.evenly(pixels, _N_AROUND)
    colours = ClassColours.of(examples.places.mean_around(pixels), examples)
    drift = Drift.of(data, colours)

    if like and like.pixel_stage:
        extractor = like.pixel_stage.extractor
        extractor = extractor.halved(-1) if extractor.level > 1 else extractor
        grids = run.each(lambda crop: crop.features(extractor), crops)
    else:
        # Where colour says all, filters could only blur a third class or a narrow gap.
        plain = colours.all_clear and (data.n_classes > 2 or drift.strength < 0.5)
        extractor, grids = _pixel_features(data, examples, around, drift, plain, run)
    # On level 0, a class is too thin to survive halving.
    halves = run.each(
        lambda crop: crop.features(extractor.halved()), crops if extractor.level else ()
    )
    first = PixelStage.fit(data, extractor, grids, halves, examples, around, drift, run)
    broad = like.broad if like else ()
    unused = like and (not broad or (len(broad) == data.n_classes and halves))
    rough = [] if unused else run.each(lambda g: log_odds(first.network, g), grids)
    if extractor.filtered and not like:
        broad = broad_classes(rough, extractor.level)
    if len(broad) == data.n_classes and halves:
        first, grids = first.halved(), halves
        odds = run.each(first.odds, grids)
    else:
        odds = run.each(lambda pair: first.odds(*pair), zip(grids, rough, strict=False))

    weight = _PIXEL_WEIGHTS[len(broad) < data.n_classes]
    stages = Stages(first, None, (), np.zeros(0, np.float32), weight, first.extractor.level)
    if broad:
        wanted = np.isin(range(data.n_classes), broad).astype(float)
        marked = Examples.marked(crops, wanted, round(_N_TEXTURE_EXAMPLES * run.effort), rng)
        known = like and like.texture_stage
        textures = known.extractor if known else TextureFeatures.fit(pixels, marked, around)
        cells = run.each(lambda crop: crop.features(textures), crops)
        hints = [Level(among(planes, broad), level) for planes, level in odds]
        second = TextureStage.fit(crops, textures, cells, hints, marked, around, drift, run)
        stages = replace(stages, texture_stage=second, broad=broad)
        pairs = zip(odds, cells, strict=True)
        odds = [] if like else run.each(lambda p: stages.joined(p[0], second.odds(p[1])), pairs)
    exemplars = None if like else Exemplars.fit(crops, grids, odds, extractor.coarse)
    progress(1.0)
    return replace(stages, exemplars=exemplars, errors=np.array(run.errors, np.float32))


def _pixel_features(
    data: TrainingSet,
    examples: Examples,
    around: Places,
    drift: Drift,
    plain: bool,
    run: TrainingRun,
) -> tuple[DerivativeFeatures, list[Floats]]:
    """The first stage's extractor, and its features of each crop."""
    extractor = DerivativeFeatures.of_colours(data, examples, around, drift)
    extractor = extractor if plain else extractor.with_filters(data, examples, around, drift)
    grids = run.each(lambda crop: crop.features(extractor), data.crops)
    if plain or len({crop.image for crop in data.crops}) == 1:
        return extractor, grids
    patterns = examples.places.read(grids, extractor.level)
    if not (centring := Centring.fit(data.crops, examples, patterns)):
        return extractor, grids
    centred = replace(extractor, centring=centring)
    return centred, run.each(lambda crop: crop.features(centred), data.crops)
