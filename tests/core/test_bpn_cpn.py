from dataclasses import replace

import numpy as np
import pytest

import napari_nnseg as nnseg
from napari_nnseg.core.folds import folds
from napari_nnseg.core.methods.bpn_cpn import BpnCpn, majority
from tests.core.by_hand import (
    block_of,
    fitted,
    gratings,
    nearest_prototype,
    three_bands,
    training_set,
    windows,
)


def test_the_most_votes_win_and_a_tie_is_shared():
    choices = np.array([[1, 1, 1, 3], [1, 1, 2, 2], [1, 2, 3, 3], [1, 2, 4, 1]])
    expected = [[1, 0.5, 0.25, 0], [0, 0.5, 0.25, 0], [0, 0, 0.25, 1], [0, 0, 0.25, 0]]
    assert majority(choices, 4).tolist() == expected


@pytest.mark.parametrize("n", [1, 2, 4])
def test_a_cpn_reads_the_windows_of_the_networks_vote(n):
    pixels, marks, _ = three_bands()
    model = fitted(BpnCpn, training_set(pixels, marks), window=3, n=n, hidden=4, iterations=10)
    inputs = windows(pixels, 3).reshape(-1, 18).T.astype(np.float32)
    choices = model.networks.network.scores(inputs).argmax(1).reshape(n, *marks.shape)
    votes = np.array([(choices == k).sum(0) for k in range(3)])
    semi = (votes == votes.max(0)) / (votes == votes.max(0)).sum(0)
    # Stopped this early, the networks still disagree.
    assert (0.5 in semi) == (n > 1)
    np.testing.assert_allclose(model.extra("semi-segmented", block_of(pixels)), semi)
    patterns = windows(semi, 3)
    means = np.array([patterns[marks == k].mean(0) for k in (1, 2, 3)])
    assert np.array_equal(model.labels(block_of(pixels)), nearest_prototype(patterns, means))


def test_the_semi_segmented_image_is_an_output_with_no_seams():
    image, marks, _ = gratings()
    model = nnseg.train(image, marks, "bpn-cpn")
    semi = model.predict(image, output="semi-segmented")
    assert semi.shape == (2, *image.shape)
    assert set(np.unique(semi)) <= {0, 0.5, 1}
    assert np.array_equal(semi, model.predict(image, output="semi-segmented", tile_size=13))


def test_n_is_one_or_even():
    with pytest.raises(ValueError, match="n must be 1, an even number"):
        BpnCpn.options(n=3)


def test_auto_takes_the_n_that_did_best_on_held_out_marks():
    image, marks, truth = gratings()
    image += np.random.default_rng(1).normal(0, 0.5, image.shape)
    shares = []
    model = nnseg.train(image, marks, "bpn-cpn", n="auto", window=3, progress=shares.append)
    n, note = len(model.fitted.networks.network.weights[0]), model.report().notes[0]
    tried = [part.split("% with ") for part in note[:-1].split(" was ")[1].split(", ")]
    scores = {int(count): float(score) for score, count in tried}
    assert list(scores) == [1, 2, 4, 6]
    assert scores[n] == max(scores.values())
    assert shares == sorted(shares)
    assert np.mean(model.predict(image) == truth) > 0.8


def test_auto_with_one_mark_a_class_says_that_it_cannot_choose():
    pixels, marks, _ = three_bands()
    model = fitted(BpnCpn, training_set(pixels, marks), n="auto")
    assert model.report().notes[0].startswith("Used n = 4")


def test_folds_hold_out_each_mark_once_but_never_a_classs_only_one():
    marks = np.array([[1, 1, 0, 1, 0, 2, 2, 0, 1, 0, 1]])
    data = training_set(np.zeros((1, *marks.shape), np.float32), marks)
    left = [kept.crops[0].marks[0].tolist() for kept, _ in folds(data)]
    assert left == [
        [0, 0, 0, 1, 0, 2, 2, 0, 1, 0, 0],
        [1, 1, 0, 0, 0, 2, 2, 0, 1, 0, 1],
        [1, 1, 0, 1, 0, 2, 2, 0, 0, 0, 1],
    ]


def test_stages_that_do_not_match_are_refused():
    pixels, marks, _ = three_bands()
    model = fitted(BpnCpn, training_set(pixels, marks), iterations=1)
    with pytest.raises(ValueError, match="window"):
        replace(model.layer, window=5)
