from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from scipy import ndimage
from skimage import data, draw

import napari_nnseg as nnseg
from benchmarks.cases import Case, mean_iou, noisy_blobs
from benchmarks.marks import fresh_rectangles, thin_strokes
from napari_nnseg.core.blocks import Block
from napari_nnseg.data.windows import grown, relative, whole

SHAPE = (371, 405)


def noise(spread, seed=0, channels=()):
    return np.random.default_rng(seed).normal(0, spread, SHAPE + channels)


def blobs(size, share, seed=1):
    field = ndimage.gaussian_filter(noise(1, seed), size)
    return field > np.quantile(field, 1 - share)


def hairlines():
    lines = np.zeros(SHAPE, bool)
    for ends in np.random.default_rng(0).integers(min(SHAPE), size=(12, 4)):
        lines[draw.line(*ends)] = True
    return lines


def case_of(image, truth, mark=fresh_rectangles):
    truth = truth.astype(np.uint8)
    return mark(Case(None, image.astype(np.float32), 0 * truth, truth))


def traced(case, lines, number):
    """Marks the top of the lines, where no rectangle fits."""
    marks = case.marks.copy()
    marks[:150][lines[:150]] = number
    return replace(case, marks=marks, truth=np.where(lines, number, case.truth).astype(np.uint8))


@cache
def scene(name):
    cells, halves, lines = blobs(7, 0.3), blobs(45, 0.5), hairlines()
    brick, gravel = (each()[: SHAPE[0], : SHAPE[1]] for each in (data.brick, data.gravel))
    textures = np.where(halves, brick, gravel)
    if name == "cells":
        return case_of(70 + 100 * cells + noise(15), cells + 1)
    if name == "textures":
        return case_of(textures, halves + 1)
    if name == "hairlines":
        return traced(case_of(50 + 100 * lines + noise(15), ~lines), lines, 2)
    assert name == "lines on textures"
    return traced(case_of(np.where(lines, 400, textures * 1.0), (halves + 1) * ~lines), lines, 3)


@cache
def trained(name):
    return nnseg.train(scene(name).image, scene(name).marks)


def score(case, model=None, axes=None):
    model = model or nnseg.train(case.image, case.marks, axes=axes)
    return mean_iou(model.predict(case.image, axes), case.truth, case.marks)


SCENES = "cells", "textures", "hairlines", "lines on textures"


@pytest.mark.parametrize(
    ("name", "level", "broad", "least"),
    [
        ("cells", 1, (), 0.95),
        ("textures", 2, (0, 1), 0.9),
        ("hairlines", 0, (), 0.85),
        ("lines on textures", 0, (0, 1), 0.85),
    ],
)
def test_the_scale_suits_the_scene(name, level, broad, least):
    fitted = trained(name).fitted
    assert (fitted.pixel_stage.extractor.level, fitted.broad) == (
        level,
        broad,
    )
    assert score(scene(name), trained(name)) > least
    assert len(fitted.report().notes) == 1 + bool(broad)


def test_fine_work_needs_a_narrow_margin():
    assert 2 * trained("cells").fitted.context.margin < trained("textures").fitted.context.margin


@pytest.mark.parametrize("name", SCENES)
def test_any_window_with_its_context_equals_the_whole(name):
    fitted, rng = trained(name).fitted, np.random.default_rng(0)
    pixels = np.tile(scene(name).image / scene(name).image.max(), (1, 2, 1))
    expected = fitted.classify(Block(pixels, whole(pixels.shape)))[1]
    for _ in range(12):
        starts = rng.integers(pixels.shape[1:])
        stops = np.minimum(starts + rng.integers(1, 70, 2), pixels.shape[1:])
        inner = tuple(map(slice, starts, stops))
        outer = grown(inner, fitted.context, pixels.shape[1:])
        found = fitted.classify(Block(pixels[:, *outer], relative(inner, outer)))[1]
        assert np.abs(found - expected[:, *inner]).max() < 1e-4


@pytest.mark.parametrize("name", SCENES)
def test_probabilities_agree_with_labels_and_with_the_saved_model(name, tmp_path):
    image, model = scene(name).image, trained(name)
    shares = model.predict_proba(image)
    assert shares.dtype == np.float32
    assert np.allclose(shares.sum(0), 1, atol=1e-5)
    assert np.mean(shares.argmax(0) + 1 != model.predict(image)) < 1e-5
    model.save(tmp_path / "model.nnseg")
    assert np.array_equal(nnseg.load(tmp_path / "model.nnseg").predict_proba(image), shares)


@pytest.mark.parametrize(("name", "least"), [("cells", 0.93), ("textures", 0.88)])
def test_thin_strokes_are_enough(name, least):
    assert score(thin_strokes(scene(name))) > least


@pytest.mark.parametrize(("name", "least"), [("cells", 0.9), ("textures", 0.8)])
def test_one_rectangle_per_class_is_enough(name, least):
    case = scene(name)
    marks = np.zeros_like(case.marks)
    for number in 1, 2:
        parts, _ = ndimage.label(case.marks == number)
        marks[parts == np.bincount(parts.ravel())[1:].argmax() + 1] = number
    assert score(replace(case, marks=marks)) > least


def test_a_thin_class_stays_thin_when_its_thick_parts_are_marked():
    field = ndimage.gaussian_filter(noise(1, 4), 9)
    walls, clumps = np.abs(field) < 0.25 * field.std(), blobs(14, 0.06, seed=5)
    case = case_of(150 - 60 * (walls | clumps) + noise(40), (walls | clumps) + 1)
    marks = np.where(ndimage.binary_erosion(clumps, iterations=4), 2, case.marks)
    model = nnseg.train(case.image, marks)
    assert model.fitted.broad == ()
    assert np.mean(model.predict(case.image)[walls] == 2) > 0.6


def test_rare_spots_of_two_colours_on_a_clean_black_ground():
    truth = np.ones((900, 900), np.uint8)
    truth[100:104, 100:104] = truth[500:504, 700:704] = 2
    truth[800:804, 800:804] = truth[300:304, 200:204] = 3
    marks = np.zeros_like(truth)
    marks[20:60, 20:60], marks[100:104, 100:104], marks[800:804, 800:804] = 1, 2, 3
    image = np.array([[0, 0, 0], [0, 0, 0], [200, 0, 0], [0, 200, 0]], np.uint8)[truth]
    labels = nnseg.segment(image, marks)
    assert np.array_equal(labels[truth > 1], truth[truth > 1])
    assert (labels != truth).sum() < 64


def test_the_report_has_a_falling_error():
    errors = trained("textures").fitted.report().errors
    assert errors[-10:].mean() < errors[0] / 2


def test_a_model_carries_over_to_a_dimmer_image():
    cells = blobs(7, 0.3, seed=2)
    assert (
        score(case_of(0.85 * (70 + 100 * cells + noise(15, 3)), cells + 1), trained("cells")) > 0.92
    )


def test_one_telling_channel_is_found_among_sixty():
    cells, image = blobs(9, 0.4), noise(20, channels=(60,))
    image[..., 17] += 50 * cells
    image[..., 3] += 200 * blobs(20, 0.5, seed=2)
    image[..., 5] = 7
    assert score(case_of(image, cells + 1), axes="YXC") > 0.92


def test_a_texture_is_found_in_a_second_channel():
    case = scene("textures")
    image = np.stack([noise(500), case.image / 10], axis=-1)
    assert score(replace(case, image=image), axes="YXC") > 0.88


def test_whole_images_can_be_the_examples():
    textures = [each()[:200, :200] for each in (data.brick, data.grass, data.gravel)]
    model = nnseg.train(textures, [1, 2, 3])
    for number, texture in enumerate((data.brick, data.grass, data.gravel), start=1):
        assert np.mean(model.predict(texture()[256:, 256:]) == number) > 0.9


def test_twenty_classes():
    truth = np.arange(1, 21, dtype=np.uint8).reshape(4, 5).repeat(64, 0).repeat(64, 1)
    colours = np.stack([truth % 3, truth // 3 % 3, truth // 9], axis=-1) * 80
    image = colours + np.random.default_rng(0).normal(0, 15, colours.shape)
    assert score(case_of(image, truth)) > 0.9


def test_neighbouring_planes_help_in_a_noisy_volume():
    image, truth = noisy_blobs()
    marks = np.zeros_like(truth)
    marks[16] = case_of(image[16], truth[16]).marks
    planes, volume = (mean_iou(nnseg.segment(image, marks, axes=a), truth) for a in ("TYX", "ZYX"))
    assert volume > planes + 0.015


@pytest.mark.parametrize("shape", [(3, 70), (40, 40)])
@pytest.mark.parametrize("channels", [1, 3])
def test_a_blank_image_leaves_the_classes_undecided(shape, channels):
    marks = np.zeros(shape, np.uint8)
    marks[0, 0], marks[-1, -1] = 1, 2
    image = np.full((channels, *shape), 7, np.uint8)
    shares = nnseg.train(image, marks, axes="CYX").predict_proba(image, "CYX")
    assert np.abs(shares - 0.5).max() < 0.3


def test_progress_rises_in_small_steps_and_can_cancel():
    case, shares = scene("textures"), []
    nnseg.train(case.image, case.marks, progress=shares.append)
    assert len(shares) > 100
    assert shares == sorted(shares)
    assert shares[-2] > 0.7
    assert shares[-1] == 1

    def cancel(share):
        if share > 0.5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        nnseg.train(case.image, case.marks, progress=cancel)


def test_absurd_recipes_are_refused():
    fitted = trained("lines on textures").fitted
    for part, change in [
        (fitted, {"pixel_stage": None, "texture_stage": None}),
        (fitted, {"broad": (0, 7)}),
        (fitted.pixel_stage.extractor, {"top_level": 40}),
        (fitted.pixel_stage.diffusion, {"steps": 10**9}),
        (fitted.texture_stage.extractor, {"filters": (10**9,) * 4}),
    ]:
        with pytest.raises(ValueError):
            replace(part, **change)
