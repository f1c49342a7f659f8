import numpy as np

import napari_nnseg as nnseg
from napari_nnseg.core.methods.cpn import Cpn
from tests.core.by_hand import (
    block_of,
    fitted,
    gratings,
    nearest_prototype,
    three_bands,
    training_set,
    windows,
)


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def test_the_nearest_mean_pattern_wins():
    pixels, marks, _ = three_bands()
    patterns = windows(pixels, 3)
    means = np.array([patterns[marks == k].mean(0) for k in (1, 2, 3)])
    cpn = fitted(Cpn, training_set(pixels, marks), window=3)
    np.testing.assert_allclose(cpn.means, means, atol=1e-6)
    assert np.array_equal(cpn.labels(block_of(pixels)), nearest_prototype(patterns, means))
    assert cpn.report().pictures.shape == (3, 2, 3, 3)


def test_the_inner_product_is_of_unit_patterns_measured_from_true_black():
    pixels, marks, _ = three_bands()
    patterns = unit(windows(40 + 100 * pixels, 3))
    directions = unit(np.array([patterns[marks == k].mean(0) for k in (1, 2, 3)]))
    cpn = fitted(Cpn, training_set(pixels, marks, 40, 100), window=3, distance="inner-product")
    assert np.array_equal(cpn.labels(block_of(pixels)), (patterns @ directions.T).argmax(-1) + 1)


def test_only_the_inner_product_ignores_illumination():
    truth = np.repeat([1, 2], 20)[None].repeat(20, 0)
    image = np.array([[0, 0, 0], [220, 180, 160], [100, 120, 110]], np.uint8)[truth]
    marks = np.where(np.isin(np.arange(40), [5, 35]), truth, 0)
    shaded = image // 2
    for distance, right in (("inner-product", True), ("euclidean", False)):
        labels = nnseg.train(image, marks, "cpn", window=1, distance=distance).predict(shaded)
        assert np.array_equal(labels, truth) == right


def test_black_counts_as_flat_grey():
    image = np.zeros((20, 40), np.uint8)
    image[:, 20::2] = 200
    marks = np.zeros_like(image)
    marks[5:9, 28] = 1
    marks[5:9, 4:8] = 2
    labels = nnseg.segment(image, marks, "cpn", window=3, distance="inner-product")
    assert (labels[:, :18] == 2).all()
    assert (labels[:, 22:38:2] == 1).all()


def test_textures_with_equal_means_defeat_it_but_not_the_networks():
    image, marks, truth = gratings()
    right = {m: np.mean(nnseg.segment(image, marks, m) == truth) for m in ("cpn", "bpn", "bpn-cpn")}
    assert right["cpn"] < 0.65
    assert min(right["bpn"], right["bpn-cpn"]) > 0.9
