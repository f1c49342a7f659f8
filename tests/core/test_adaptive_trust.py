"""`adaptive` holds under drift, learns corrections, and copes with awkward scenes."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage
from skimage import data

import napari_nnseg as nnseg
from benchmarks.cases import Case, mean_iou
from benchmarks.marks import fresh_rectangles
from benchmarks.protocols import DRIFTS, corrected, drift_losses, share_spread, shares
from napari_nnseg.core.methods.adaptive.drift import Drift
from napari_nnseg.io import samples

SHAPE = (384, 416)


def field(size, seed, shape=SHAPE):
    smooth = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), size)
    return smooth / smooth.std()


def case_of(image, truth, seed=0):
    truth = truth.astype(np.uint8)
    return fresh_rectangles(Case(None, image, 0 * truth, truth), seed)


def learner(seed=0):
    return lambda cases: (
        nnseg.train([c.image for c in cases], [c.marks for c in cases], seed=seed).predict
    )


def section(seed=0, share=0.0, stain=(1.0, 1.0)):
    """Two tissues with a little more or less of two stains, and gaps of bare glass."""
    glands = field(28, seed) > share
    nuclei = field(2.5, seed + 100) > np.where(glands, 0.5, 1.3)
    eosin = np.where(glands, 0.5 + 0.05 * field(3, seed + 200), 0.6 + 0.15 * field(1, seed + 300))
    haematoxylin = 0.9 * nuclei + 0.2 * glands + 0.1 * field(2, seed + 400)
    density = np.stack([haematoxylin, eosin], -1) * stain @ [[0.65, 0.7, 0.29], [0.07, 0.99, 0.11]]
    density *= (field(2, seed + 500) < 1.6)[..., np.newaxis]
    return case_of((235 * np.exp(-density)).clip(0, 255).astype(np.uint8), glands + 1, seed)


def test_drift_hardly_moves_the_labels():
    losses = dict(zip(DRIFTS, drift_losses(learner(), section()), strict=True))
    assert max(losses.values()) < 0.05, losses


def test_the_seed_hardly_moves_the_shares():
    case = section()
    assert share_spread([learner(seed)([case]) for seed in range(4)], [case]) < 1.5


def test_a_study_whose_stain_varies_gives_true_shares_of_rich_and_poor_sections():
    label = learner()([section(1), section(2, stain=(1.3, 0.8)), section(3, stain=(0.8, 1.25))])
    for case in section(4, -1.0, (1.15, 1.15)), section(5, 1.0, (0.85, 0.9)):
        assert (
            np.abs(shares(label(case.image), case.truth) - shares(case.truth, case.truth)).max() < 8
        )


@pytest.mark.parametrize("share", [-9, 9])
def test_a_study_does_not_find_two_tissues_in_a_section_of_one(share):
    label = learner()([section(1), section(2, stain=(1.2, 0.9)), section(3, stain=(0.9, 1.2))])
    case = section(4, share)
    assert np.mean(label(case.image) == case.truth) > 0.9


def test_corrections_take_and_help():
    result = corrected(learner(), section())
    assert all(result.took)
    assert result.end > result.start


def test_a_small_mark_against_all_the_evidence_is_learned_where_it_applies():
    image, annotations = samples.textures()
    before = nnseg.segment(image, annotations)
    place = np.s_[200:212, 60:72]
    other = int(before[place][0, 0]) % 3 + 1
    mark = nnseg.Shape.rectangle(60, 200, 12, 12, other)
    model = nnseg.train(image, replace(annotations, shapes=(*annotations.shapes, mark)))
    after = model.predict(image)
    assert (after[place] == other).all()
    assert np.mean(after != before) < 0.03
    # It is known by its looks, and not by where it lies.
    moved = np.roll(image, (64, 96), (0, 1))
    assert (np.roll(model.predict(moved), (-64, -96), (0, 1))[place] == other).mean() > 0.9


def test_dim_nuclei_are_found_beside_some_twenty_times_as_bright():
    numbers, _ = ndimage.label(field(6, 0) > 1.1)
    light = np.where(numbers % 2, 600, 12_000) * (numbers > 0) * (1 + 0.15 * field(1.5, 1))
    image = np.random.default_rng(0).poisson(150 + ndimage.gaussian_filter(light, 0.7))
    truth = (numbers > 0) + 1
    marks = case_of(image, np.where(numbers, 2 + numbers % 2, 1)).marks.clip(0, 2)
    labels = nnseg.segment(image.astype(np.uint16), marks)
    assert np.mean(labels[numbers % 2 == 1] == 2) > 0.9
    assert mean_iou(labels, truth) > 0.85


@pytest.mark.parametrize("start", [0, 1])
@pytest.mark.parametrize("values", [(150, 250, 50, 200, 100), (100, 220, 108, 30, 228)])
@pytest.mark.parametrize("rgb", [False, True])
def test_classes_that_differ_only_in_brightness_get_what_a_threshold_gives(values, start, rgb):
    truth = np.arange(1, 6, dtype=np.uint8).repeat(64)[np.newaxis].repeat(200, 0)[:, start:]
    image = np.array([0, *values])[truth] + np.random.default_rng(0).normal(0, 2, truth.shape)
    image = image.round().clip(0, 255).astype(np.uint8)
    marks = np.zeros_like(truth)
    for number in range(5):
        marks[80:110, 64 * number + 20 : 64 * number + 44] = number + 1
    labels = nnseg.segment(np.dstack([image] * 3) if rgb else image, marks)
    assert np.mean(labels != truth) < 0.001


@pytest.mark.parametrize("n_others", [1, 2, 5])
@pytest.mark.parametrize("grain", [0.5, 12])
def test_an_irrelevant_channel_does_not_hide_a_texture(n_others, grain):
    halves = field(45, 1) > 0
    telling = np.where(halves, field((0.6, 2), 2), field((2, 0.6), 3))
    image = np.stack([*(3 * field(grain, 4 + at) for at in range(n_others)), telling])
    case = case_of(telling, halves + 1)
    alone = mean_iou(nnseg.segment(telling, case.marks), case.truth)
    assert mean_iou(nnseg.segment(image, case.marks, axes="CYX"), case.truth) > alone - 0.02


def test_an_oversampled_image_is_read_at_its_own_scale():
    halves = field(45, 1) > 0
    grass, gravel = (each()[: SHAPE[0], : SHAPE[1]] for each in (data.grass, data.gravel))
    case = case_of(np.where(halves, grass, gravel), halves + 1)
    marks, truth = (each.repeat(4, 0).repeat(4, 1) for each in (case.marks, case.truth))
    large = ndimage.zoom(case.image, 4, order=1)
    model, small = nnseg.train(large, marks), nnseg.train(case.image, case.marks)
    assert [each.fitted.texture_stage.extractor.level for each in (small, model)] == [2, 4]
    assert mean_iou(model.predict(large), truth) > 0.85


def test_a_studys_model_gives_the_same_in_tiles_and_after_saving(tmp_path):
    cases = [section(1), section(2, stain=(1.6, 0.6)), section(3, stain=(0.6, 1.5))]
    cases[0].marks[200:212, 60:72] = 3 - cases[0].truth[206, 66]
    model = nnseg.train([case.image for case in cases], [case.marks for case in cases])
    fitted, extractor = model.fitted, model.fitted.pixel_stage.extractor
    assert all(
        [
            extractor.white_balance,
            extractor.centring,
            fitted.texture_stage.centring,
            fitted.exemplars,
        ]
    )
    image = np.hstack([np.vstack([case.image for case in cases])] * 3)
    whole = model.predict_proba(image, tile_size=2048)
    assert np.abs(model.predict_proba(image, tile_size=333) - whole).max() < 1e-3
    model.save(tmp_path / "study.nnseg")
    assert np.array_equal(
        nnseg.load(tmp_path / "study.nnseg").predict_proba(image, tile_size=2048), whole
    )


@pytest.mark.parametrize("where", ["far inside a large image", "beside black padding"])
def test_a_correction_takes_wherever_the_crop_is_cut(where):
    case = section()
    case.marks[200:212, 60:72] = 3 - case.truth[206, 66]
    widths = (301, 450), (333, 470)
    if where == "beside black padding":
        image = np.pad(case.image, (*widths, (0, 0)))
    else:
        image = np.pad(case.image, (*widths, (0, 0)), "reflect")
    labels = nnseg.segment(image, np.pad(case.marks, widths))
    assert np.mean(labels[501:513, 393:405] == case.marks[200, 60]) > 0.9


def test_a_channels_copies_along_z_drift_with_it():
    drift = Drift(np.zeros(6, np.float32), strength=1.0, copies=3)
    gain = drift.draw(50, np.random.default_rng(0)).gain.reshape(50, 3, 2)
    assert (gain == gain[:, :1]).all()
    assert (gain[..., 0] != gain[..., 1]).any()
