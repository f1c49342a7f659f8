from dataclasses import replace
from functools import cache

import dask.array as da
import numpy as np
import pytest
from scipy import ndimage

import napari_nnseg as nnseg
from napari_nnseg.core.features.tokens import DINOV2_SMALL
from napari_nnseg.data.image import as_image
from napari_nnseg.pipeline.backbone import encoding, weights
from napari_nnseg.pipeline.training.job import prepare
from napari_nnseg.pipeline.training.validation import held_out
from tests.scenes import differing, discs, needs_weights, nuclei, weave

pytestmark = needs_weights
IMAGE, MARKS, TRUTH = weave()


def faint_discs(shape=(192, 224)):
    return discs(shape, noise=150)


@cache
def trained(scene=weave):
    model = nnseg.train(*scene()[:2], "pretrained")
    assert model.fitted.probe
    return model


def test_on_another_image_the_probe_raises_the_odds_of_the_true_class():
    model, (image, _, truth) = trained(), weave(seed=1)
    alone = replace(model, fitted=model.fitted.without_weights())
    assert np.array_equal(alone.predict(image), nnseg.train(IMAGE, MARKS).predict(image))
    probe = replace(model.fitted.probe, discount=0.0)
    undiscounted = replace(model, fitted=replace(model.fitted, probe=probe))
    with_it, without = (np.divide(*each.predict_proba(image)) for each in (undiscounted, alone))
    assert differing(np.where(with_it > without, 1, 2), truth) < 0.15
    assert differing(model.predict(image), truth) < 0.05


@pytest.mark.parametrize(
    "scene, shape, level", [(weave, (700, 1100), 5), (faint_discs, (300, 610), 4)]
)
def test_tiles_equal_the_whole(scene, shape, level):
    model, image = trained(scene), scene(shape=shape)[0]
    assert model.fitted.probe.features.level == level
    whole = model.predict_proba(image, tile_size=2048)
    for side in 256, 217:
        np.testing.assert_allclose(model.predict_proba(image, tile_size=side), whole, atol=1e-3)
    lazy = model.predict(da.from_array(image, 200), tile_size=300).compute()
    assert differing(lazy, whole.argmax(0) + 1) < 1e-5


def test_each_window_is_encoded_once_through_edits_and_tiles(encoded):
    nnseg.segment(IMAGE, MARKS, "pretrained", tile_size=100)
    assert len(encoded) == 5
    more = MARKS.copy()
    more[120:140, 20:50] = 1
    nnseg.segment(IMAGE, more, "pretrained")
    assert len(encoded) == 5


def test_features_outlast_the_process(encoded, tmp_path, monkeypatch):
    monkeypatch.setenv("NNSEG_FEATURE_CACHE", str(tmp_path))
    monkeypatch.setenv("NNSEG_FEATURE_CACHE_GB", "0.1")
    first = nnseg.segment(IMAGE, MARKS, "pretrained", output="probabilities")
    encoding.forget()
    next(tmp_path.iterdir()).write_bytes(b"cut short")
    again = nnseg.segment(IMAGE, MARKS, "pretrained", output="probabilities")
    assert len(encoded) == 5 + 1 and np.array_equal(first, again)


def test_blank_glass_is_not_encoded(encoded):
    model, slide = trained(), np.random.default_rng(0).normal(200, 1, (1536, 1536)).astype(np.uint8)
    slide[:200, :200] = IMAGE[:200, :200]
    encoded.clear()
    assert model.predict(slide).all() and len(encoded) == 2


def test_clear_nuclei_get_adaptives_labels_with_no_network(encoded):
    image, marks, _ = nuclei()
    model = nnseg.train(image, marks, "pretrained")
    assert differing(model.predict(image), nnseg.segment(image, marks)) < 1e-3
    assert not encoded and "not used" in model.summary()["notes"]


def test_a_correction_against_both_kinds_of_features_takes():
    square, marks = np.s_[130:150, 50:70], MARKS.copy()
    assert (trained().predict(IMAGE)[square] == 1).all()
    marks[square] = 2
    model = nnseg.train(IMAGE, marks, "pretrained")
    labels = model.predict(IMAGE)
    assert model.fitted.probe and (labels[square] == 2).mean() > 0.9
    assert differing(labels, TRUTH) < 0.06


def noise(*shape):
    return np.random.default_rng(1).normal(128, 30, shape).astype(np.float32)


@pytest.mark.parametrize(
    "image, axes, channels",
    [
        (IMAGE.astype(np.uint16) * 200 + 3000, "YX", (0,)),
        (IMAGE * np.float32(1e-6), "YX", (0,)),
        (np.dstack([IMAGE, IMAGE // 2, 255 - IMAGE]), "YXS", (0, 1, 2)),
        (np.array([IMAGE, noise(*IMAGE.shape)]), "CYX", (0, 1)),
        (np.insert(noise(6, *IMAGE.shape), 4, IMAGE, axis=0), "CYX", (4,)),
    ],
    ids=["16 bits", "tiny floats", "RGB", "two channels", "seven channels"],
)
def test_kinds_of_image(image, axes, channels):
    model = nnseg.train(image, MARKS, "pretrained", axes)
    assert model.fitted.probe.features.channels == channels
    assert differing(model.predict(image, axes), TRUTH) < 0.08


def test_a_stack_and_another_pixel_size():
    stack, marks = np.array([IMAGE] * 3), np.array([0 * MARKS, MARKS, 0 * MARKS])
    model = nnseg.train(stack, marks, "pretrained", "ZYX", pixel_size=1)
    finer = stack.repeat(2, 1).repeat(2, 2)
    labels = model.predict(finer, "ZYX", pixel_size=0.5)
    assert model.fitted.probe and differing(labels[0, ::2, ::2], TRUTH) < 0.08


def test_a_thin_class_keeps_its_outlines_among_broad_ones():
    image, marks = IMAGE // 2, MARKS.copy()
    image[100::60][:2], image[101::60][:2], image[102::60][:2] = 255, 255, 255
    marks[100:103, 20:120] = marks[160:163, 200:300] = 3
    model = nnseg.train(image, marks, "pretrained")
    assert model.fitted.probe.classes == (0, 1)
    assert differing(model.predict(image) == 3, image == 255) < 0.01


def test_the_file_names_the_weights_and_opens_without_them(tmp_path, monkeypatch):
    trained().save(path := tmp_path / "a.nnseg")
    assert path.stat().st_size < 1e6 and DINOV2_SMALL.encode() in path.read_bytes()
    assert np.array_equal(nnseg.load(path).predict_proba(IMAGE), trained().predict_proba(IMAGE))
    encoding.forget()
    monkeypatch.setattr(weights, "_networks", {})
    monkeypatch.setenv("NNSEG_WEIGHTS", str(tmp_path))
    model = nnseg.load(path)
    with pytest.raises(ValueError, match="has no model"):
        model.predict(IMAGE)


def test_held_out_scores_come_with_adaptives_and_need_no_new_features(encoded):
    images, marks = [as_image(weave(seed)[0]) for seed in (0, 1)], nnseg.Annotations(painted=MARKS)
    job = prepare(images, [marks] * 2, "pretrained")
    scores = held_out(job, job.learn())
    assert len(encoded) == 10 and scores.by_image and min(scores.accuracy.values()) > 0.9
    assert scores.without_weights.accuracy.keys() == {1, 2}
    assert scores.without_weights.share_error != scores.share_error


def test_a_probe_of_other_classes_is_refused():
    fitted = trained().fitted
    with pytest.raises(ValueError, match="does not fit"):
        replace(fitted, probe=replace(fitted.probe, classes=(0, 5)))


def test_an_oversampled_image():
    image, marks, truth = (each[:256, :320].repeat(4, 0).repeat(4, 1) for each in weave())
    image = ndimage.gaussian_filter(image, 3)
    model = nnseg.train(image, marks, "pretrained")
    assert model.fitted.probe and differing(model.predict(image), truth) < 0.2
