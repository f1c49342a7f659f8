from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from skimage import data

import napari_nnseg as nnseg
from napari_nnseg.core.blocks import Block
from napari_nnseg.core.methods.trace import examples
from napari_nnseg.core.methods.trace.model import Trace
from napari_nnseg.core.methods.trace.skipping import coarse_to_fine
from napari_nnseg.io import samples

SELECTIONS = ["steady", "statistical", "clustering", "clustering-product"]


def texture_tiles(top, side=48):
    pictures = {2: data.brick(), 7: data.grass(), 9: data.gravel()}
    corners = list(product((top, top + side), range(0, 512 - side, side)))
    tiles = [each[y : y + side, x : x + side] for each in pictures.values() for y, x in corners]
    return tiles, np.repeat(list(pictures), len(corners)).tolist()


@pytest.fixture(scope="module")
def model():
    return nnseg.train(*texture_tiles(0), method="trace")


@pytest.mark.parametrize("selection", SELECTIONS)
@pytest.mark.parametrize("rule", ["discriminant", "published"])
def test_each_variant_classifies_new_tiles_when_turned_and_after_saving(rule, selection, tmp_path):
    trained = nnseg.train(*texture_tiles(0), method="trace", rule=rule, selection=selection)
    trained.save(tmp_path / "tiles.nnseg")
    tiles, classes = texture_tiles(300)
    turned = np.rot90(tiles, axes=(1, 2))
    labels = nnseg.load(tmp_path / "tiles.nnseg").predict(turned, axes="TYX")
    assert np.array_equal(labels, trained.predict(turned, axes="TYX"))
    assert (labels == labels[:, :1, :1]).all()
    assert np.mean(labels[:, 0, 0] == classes) > 0.8


def test_auto_takes_the_size_of_whole_tiles(model):
    assert model.fitted.tile == 48
    assert model.fitted.n_examples == 60


def test_the_table_names_the_kept_features_best_first():
    tiles, classes = texture_tiles(0)
    table = nnseg.train(tiles, classes, method="trace", rule="published").report().table
    assert list(table) == ["feature", "group", "weight"]
    assert table["weight"] == sorted(table["weight"], reverse=True)
    assert table["weight"][0] == 1
    assert table["weight"][-1] >= 0.5
    few = nnseg.train(tiles, classes, method="trace", rule="published", keep=7).report().table
    assert few["feature"] == table["feature"][:7]


def test_rectangles_give_a_map():
    image, rectangles = samples.textures()
    labels = nnseg.segment(image, rectangles, method="trace")
    assert np.mean(labels == samples.textures_truth()) > 0.9


@pytest.mark.parametrize(("steps", "tile_size"), [(2, 37), (5, 64)])
def test_tiled_equals_whole_where_the_stride_divides_nothing(steps, tile_size):
    model = nnseg.train(*texture_tiles(0, 35), method="trace").adjusted(steps=steps)
    image = samples.textures()[0][60:191, 170:333]
    whole, tiled = (model.predict_proba(image, tile_size=size) for size in (None, tile_size))
    np.testing.assert_allclose(tiled, whole, atol=1e-4)


def test_stops_within_a_region_are_skipped_and_the_labels_stay(model, monkeypatch):
    image, scanned = np.hstack([data.brick()[:, :256], data.grass()[:, :256]]), []
    every = replace(model.fitted, excess=None)
    scores = Trace._tile_scores
    monkeypatch.setattr(Trace, "_tile_scores", lambda *a: scanned.append(len(a[1])) or scores(*a))
    block = Block(np.float32(image[None] / 255), np.s_[0:512, 0:512])
    expected = every.labels(block)
    assert np.mean(model.fitted.labels(block) == expected) > 0.98
    assert sum(scanned[1:]) < 0.8 * scanned[0]


@pytest.mark.parametrize(("light", "found"), [(0.2, False), (0.3, True), (-0.3, True)])
def test_a_stop_between_four_alike_is_scored_only_if_its_brightness_stands_out(light, found):
    truth, brightness, numbers = np.zeros((2, 7, 7), np.float32), np.zeros((1, 7, 7)), np.arange(7)
    truth[0], truth[1, 3, 3], brightness[0, 3, 3] = 1, 5, light
    scores = coarse_to_fine(lambda wanted: truth[:, wanted], brightness, 0.25, numbers, numbers)
    np.testing.assert_array_equal(scores[1], truth[1, 2:5, 2:5] * found)


@pytest.mark.parametrize("shape", [(1, 1), (5, 200), (40, 40)])
def test_images_smaller_than_a_tile_are_labelled(model, shape):
    labels = model.predict(data.grass()[: shape[0], : shape[1]])
    assert labels.shape == shape
    assert np.isin(labels, [2, 7, 9]).all()


def test_marks_of_one_pixel_are_enough():
    image = np.hstack([data.brick()[:96, :96], data.grass()[:96, :96]])
    marks = np.zeros(image.shape, np.uint8)
    marks[20::25, 30], marks[20::25, 160] = 1, 2
    labels = nnseg.segment(image, marks, method="trace")
    assert np.mean(labels[:, :80] == 1) > 0.9
    assert np.mean(labels[:, 112:] == 2) > 0.9


@pytest.mark.parametrize("selection", SELECTIONS)
@pytest.mark.parametrize("rule", ["discriminant", "published"])
def test_flat_tiles_are_told_apart_by_brightness_or_else_tie(rule, selection):
    dark, bright = np.full((2, 16, 16), [[[20]], [[200]]], np.uint8)
    options = {"method": "trace", "rule": rule, "selection": selection}
    model = nnseg.train([dark, bright], [1, 2], **options)
    assert (model.predict(dark) == 1).all()
    assert (model.predict(bright) == 2).all()
    tied = nnseg.train([dark, dark], [1, 2], **options)
    np.testing.assert_allclose(tied.predict_proba(dark), 0.5)


def test_the_one_telling_channel_is_found_among_sixty():
    tiles, classes = texture_tiles(0, 32)
    stacks = np.random.default_rng(0).integers(256, size=(len(tiles), 60, 32, 32), dtype=np.uint8)
    stacks[:, 41] = tiles
    model = nnseg.train(list(stacks[::2]), classes[::2], method="trace", axes="CYX")
    assert "channel 42" in model.fitted.triples.planes
    assert len(model.fitted.triples.planes) <= 6
    assert np.mean(model.predict(stacks[1::2], axes="TCYX")[:, 0, 0] == classes[1::2]) > 0.8


def test_huge_marks_give_a_bounded_number_of_tiles():
    image = np.hstack([np.tile(data.brick(), (2, 2)), np.tile(data.grass(), (2, 2))])
    marks = np.repeat(np.uint8([1, 2]), 1024)[None].repeat(1024, axis=0)
    fitted = nnseg.train(image, marks, "trace").fitted
    assert fitted.tile == 64
    assert fitted.n_examples <= 500


def test_too_many_tiles_are_sampled(monkeypatch):
    monkeypatch.setattr(examples, "MAX_TILES", 30)
    assert nnseg.train(*texture_tiles(0), method="trace").fitted.n_examples == 30


def test_absurd_recipes_are_refused(model):
    triples = model.fitted.triples
    with pytest.raises(ValueError, match="tile"):
        replace(model.fitted, tile=10**6)
    with pytest.raises(ValueError, match="no functional 'mode'"):
        replace(triples, bank=triples.bank._replace(circus=("mode",)))
    with pytest.raises(ValueError, match="out of range"):
        replace(triples.scans[0], n_angles=10**6)
