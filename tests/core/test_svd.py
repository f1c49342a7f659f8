import pickle

import numpy as np
import pytest
from skimage import data

import napari_nnseg as nnseg
from napari_nnseg.core.methods.svd import model as svd_model
from napari_nnseg.core.methods.svd.codebook import Codebook
from tests.scenes import differing


def published(image, alpha, components=3):
    """Labels for (rows, columns, channels), from the paper's equations in Python's integers."""
    x = image.reshape(-1, image.shape[-1]).T.astype(float)
    x -= x.mean(1, keepdims=True)
    u, s, _ = np.linalg.svd(x, full_matrices=False)
    u, s = u[:, :components], s[:components]
    u *= np.sign(u[np.abs(u).argmax(0), np.arange(len(s))])
    h = np.diag(1 / s) @ u.T @ x
    slope = (1 - 2 * 0.001) / (h.max() - h.min())
    digits = np.floor(alpha * (slope * h + 1 - 0.001 - slope * h.max())).astype(int)
    codes = sum(row.astype(object) * alpha**power for power, row in enumerate(digits[::-1]))
    ranks = {code: rank for rank, code in enumerate(sorted(set(codes)), start=1)}
    return np.array([ranks[code] for code in codes]).reshape(image.shape[:2])


def many_channels(count, shape=(24, 30)):
    rng = np.random.default_rng(0)
    return rng.random((*shape, count)) * np.geomspace(1, 1e4, count) + 500


@pytest.mark.parametrize("alpha", [2, 13])
@pytest.mark.parametrize("name", ["astronaut", "coffee", "immunohistochemistry", "camera"])
def test_an_ordinary_picture_gets_the_published_result(name, alpha):
    image = getattr(data, name)()
    labels = nnseg.segment(image, method="svd", alpha=alpha)
    assert differing(labels, published(np.atleast_3d(image), alpha)) <= 2e-5


@pytest.mark.parametrize(("components", "alpha"), [(1, 7), (3, 7), (5, 5), (40, 13)])
def test_channels_count_in_their_own_units_and_codes_do_not_overflow(components, alpha):
    image = many_channels(40)
    model = nnseg.train(image, method="svd", axes="YXC", alpha=alpha, components=components)
    assert np.array_equal(model.predict(image, "YXC"), published(image, alpha, components))


def test_components_with_no_variance_are_dropped():
    grey = data.coins()
    expected = nnseg.segment(grey, method="svd")
    assert np.array_equal(nnseg.segment(np.dstack([grey] * 3), method="svd"), expected)
    channels = np.array([np.full_like(grey, 9), grey, 0 * grey])
    assert np.array_equal(nnseg.segment(channels, method="svd", axes="CYX"), expected)
    assert (nnseg.segment(np.full((5, 6, 3), [10, 70, 33]), method="svd") == 1).all()


@pytest.mark.parametrize("side", [1, 2])
@pytest.mark.parametrize(("dtype", "hot"), [("u1", (0, 255, 0)), ("u2", 65535), ("f4", 1e30)])
def test_hot_pixels_do_not_collapse_the_classes(dtype, hot, side):
    image = data.immunohistochemistry()[:200, :200].astype(dtype)
    clean = nnseg.segment(image, method="svd")
    image[50 : 50 + side, 60 : 60 + side] = hot
    model = nnseg.train(image, method="svd")
    assert abs(len(model.classes) - clean.max()) <= 2
    assert f"{side**2} hot pixel(s)" in model.report().notes[1]
    unguarded = nnseg.train(image, method="svd", ignore_hot_pixels=False)
    assert len(unguarded.classes) < clean.max() / 3


def test_a_small_vivid_object_is_not_taken_for_hot_pixels():
    image = data.immunohistochemistry()[:200, :200].copy()
    image[50:54, 60:64] = 0, 255, 0
    assert differing(nnseg.segment(image, method="svd"), published(image, 7)) == 0


def test_many_small_spots_are_not_taken_for_hot_pixels():
    image = np.random.default_rng(0).integers(40, 60, (200, 200), np.uint8)
    image[::11, ::11] = 250
    assert np.array_equal(nnseg.segment(image, method="svd"), 1 + (image == 250))


def test_lone_dots_on_a_flat_ground_get_a_class():
    image = np.zeros((64, 64), np.uint8)
    image[10, 20] = image[40, 7] = 200
    assert np.array_equal(nnseg.segment(image, method="svd"), 1 + (image > 0))


def test_the_simplified_image_has_each_class_in_its_mean_colour():
    image = data.astronaut()[::2, ::2]
    model = nnseg.train(image, method="svd", alpha=5)
    labels, simplified = model.predict(image), model.predict(image, output="simplified")
    assert (simplified.shape, simplified.dtype) == (image.shape, image.dtype)
    for each in model.classes:
        inside = labels == each.id
        assert np.abs(simplified[inside] - image[inside].mean(0)).max() <= 0.501


def test_the_mosaic_of_thousands_of_classes_is_a_lazy_mask_each():
    image = data.immunohistochemistry()
    model = nnseg.train(image, method="svd", alpha=31)
    labels, mosaic = model.predict(image), model.predict_proba(image, lazy=True)
    assert len(mosaic) == labels.max() == len(np.unique(labels)) > 2000
    mask = mosaic[labels[5, 9] - 1, :40, :40].compute()
    assert np.array_equal(mask, labels[:40, :40] == labels[5, 9])


@pytest.mark.parametrize("length", [2, 40])
def test_a_new_code_gets_the_nearest_known_one_and_the_lower_of_two(length):
    def spelled(*pairs):
        return np.pad(pairs, ((0, 0), (0, length - 2)))

    book = Codebook(7, spelled((0, 0), (2, 0), (6, 6)).astype(np.uint8))
    asked = spelled((2, 0), (3, 1), (1, 0), (5, 6), (0, 0)).T.astype(np.float32)
    for each in (book, book, pickle.loads(pickle.dumps(book))):
        assert each.labels(asked).tolist() == [2, 2, 1, 3, 1]


def test_a_later_image_gets_only_known_classes_whatever_the_tiles():
    model = nnseg.train(data.immunohistochemistry(), method="svd")
    later = data.astronaut()
    labels = model.predict(later, tile_size=97)
    assert 1 <= labels.min() <= labels.max() <= len(model.classes)
    assert differing(labels, model.predict(later)) <= 1e-5


@pytest.mark.parametrize("components", [3, 8])
def test_too_many_codes_are_refused(components):
    image = np.random.default_rng(0).random((8, 400, 400), np.float32)
    with pytest.raises(ValueError, match="Lower alpha"):
        nnseg.train(image, method="svd", axes="CYX", alpha=127, components=components)


def test_marks_of_one_class_choose_where_to_learn():
    image, marks = data.chelsea(), np.zeros((300, 451), np.uint8)
    marks[40:140, 100:220] = 1
    labels = nnseg.segment(image, marks, "svd")
    assert np.array_equal(labels[40:140, 100:220], published(image[40:140, 100:220], 7))


def test_marks_with_classes_name_the_codes_by_majority():
    image = np.uint8([[10, 10, 10, 200, 200, 200, 40, 160]])
    model = nnseg.train(image, np.array([[5, 5, 9, 9, 9, 5, 0, 0]]), "svd")
    assert model.predict(image).tolist() == [[5, 5, 5, 9, 9, 9, 5, 9]]
    assert model.predict(image, output="simplified").tolist() == [[10] * 3 + [200] * 3 + [10, 200]]


def test_thousands_of_masks_stay_lazy_and_uncertainty_needs_none(monkeypatch):
    image = np.random.default_rng(0).integers(256, size=(128, 128, 3), dtype=np.uint8)
    model = nnseg.train(image, method="svd", alpha=128)
    monkeypatch.delattr(svd_model, "one_hot")
    masks, labels = model.predict_proba(image), model.predict(image)
    assert masks.shape[0] == len(model.classes) > 10_000
    assert np.array_equal(masks[7].compute(), labels == 8)
    assert not model.predict(image, output="uncertainty").any()
    with pytest.raises(ValueError, match="too much to hold at once"):
        model.on(np.tile(image, (4, 4, 1))).result("probabilities")
