import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import napari_nnseg as nnseg
from napari_nnseg.core.blocks import Block, Crop
from napari_nnseg.core.features.patterns import as_pictures, patterns_at, strips
from napari_nnseg.core.methods.naming import named_by_majority, vote_counts
from napari_nnseg.core.methods.sample import Sample
from tests.core.by_hand import block_of, three_bands, windows

WINDOW_METHODS = ["cpn", "bpn", "bpn-cpn", "kohonen"]


@given(
    shape=st.tuples(st.integers(1, 3), st.integers(1, 20), st.integers(1, 9)),
    window=st.sampled_from([1, 3, 5, 11]),
    depth=st.sampled_from([1, 9_000, 10**6]),
)
def test_gathered_and_strided_patterns_are_the_mirrored_windows(shape, window, depth):
    pixels = np.random.default_rng(0).random(shape, np.float32)
    expected = windows(pixels, window)
    gathered = patterns_at(pixels, np.arange(pixels[0].size), window)
    assert np.array_equal(gathered.T.reshape(expected.shape), expected)
    strided = np.full_like(expected, -1)
    for rows, patterns in strips(block_of(pixels).padded(window // 2), window, depth):
        strided[rows] = patterns.swapaxes(1, 2)
    assert np.array_equal(strided, expected)


def test_a_pattern_as_a_picture_is_its_piece_of_the_image():
    pixels = np.arange(2 * 5 * 6, dtype=np.float32).reshape(2, 5, 6)
    pattern = patterns_at(pixels, np.array([2 * 6 + 3]), 3).T
    assert np.array_equal(as_pictures(pattern, 3)[0], pixels[:, 1:4, 2:5])


def test_a_sample_is_bounded_and_keeps_a_small_class_whole():
    whole, mixed = np.ones((50, 50), np.uint8), np.zeros((50, 50), np.uint8)
    mixed[:25], mixed[40, :7] = 1, 2
    inner = slice(3, 53), slice(3, 53)
    crops = [Crop(np.pad(m, 3)[None].astype(np.float32), inner, m) for m in (whole, mixed)]
    sample = Sample.of(crops, 200, 1, np.random.default_rng(0))
    assert np.bincount(sample.classes).tolist() == [100, 7]
    assert [len(np.unique(each)) for each in sample.centres] == [*map(len, sample.centres)]
    for each in (sample, sample.thinned(20, np.random.default_rng(0))):
        values = each.collect(lambda pixels, centres: patterns_at(pixels, centres, 1))
        assert np.array_equal(values[0], each.classes + 1)
        assert (each.classes == 1).sum() == 7


def test_clusters_take_the_majority_or_else_the_nearest_name():
    votes = vote_counts([([0, 0], [1, 1]), ([0, 2], [0, 0])], (4, 2))
    centres = np.array([[0.0], [4.0], [10.0], [6.0]])
    assert named_by_majority(votes, centres).tolist() == [2, 2, 1, 1]


@pytest.mark.parametrize("method", WINDOW_METHODS)
@pytest.mark.parametrize("window", [1, 9])
def test_any_window_of_a_block_equals_the_whole(method, window):
    pixels, marks, _ = three_bands()
    model = nnseg.train(pixels, marks, method, "CYX", window=window)
    whole = model.predict(pixels, "CYX")
    assert np.array_equal(model.predict(pixels, "CYX", tile_size=5), whole)
    assert np.array_equal(model.predict_proba(pixels, "CYX").argmax(0) + 1, whole)
    one = Block(pixels, (slice(17, 18), slice(0, 1)))
    assert model.fitted.labels(one) == model.fitted.labels(block_of(pixels))[17, 0]


@pytest.mark.parametrize("method", WINDOW_METHODS)
def test_a_window_larger_than_the_image(method):
    image, marks = np.array([[0, 0, 9, 9]], np.uint8), np.array([[1, 0, 0, 2]])
    labels = nnseg.segment(image, marks, method, window=15)
    assert labels[0, [0, 3]].tolist() == [1, 2]


@pytest.mark.parametrize("method", WINDOW_METHODS)
def test_windows_that_are_even_or_hold_too_much_are_refused(method):
    pixels, marks, _ = three_bands(channels=60)
    with pytest.raises(ValueError, match="steps of 2"):
        nnseg.train(pixels, marks, method, "CYX", window=4)
    with pytest.raises(ValueError, match="smaller window"):
        nnseg.train(pixels, marks, method, "CYX", window=31)


@pytest.mark.parametrize("method", [*WINDOW_METHODS, "svd"])
def test_many_channels_and_large_marks_take_bounded_memory(method):
    truth = np.repeat([1, 2], 128)[None].repeat(256, 0)
    image = np.random.default_rng(0).integers(0, 30, (40, 256, 256), np.uint8)
    image[::2, truth == 2] += 100
    image[7] = 5
    options = {"iterations": 2} if method.startswith("bpn") else {}
    tracemalloc.start()
    labels = nnseg.segment(image, truth, method, "CYX", **options)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.mean(labels == truth) > 0.98
    # All the 7×7 windows would take 514 MB.
    assert peak < 300e6
