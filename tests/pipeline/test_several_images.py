"""Training on several images: their order, and scores on those that are left out."""

from itertools import permutations

import numpy as np
import pytest

import napari_nnseg as nnseg
from napari_nnseg import Annotations, LabelClass, Shape
from napari_nnseg.core.methods.cpn import Cpn
from napari_nnseg.data.image import as_image
from napari_nnseg.pipeline.training.job import prepare
from napari_nnseg.pipeline.training.validation import held_out
from tests.scenes import EVERY_METHOD, discs

IMAGES = [discs(seed=seed)[0] for seed in range(3)]
_, MARKS, TRUTH = discs()
BOXES = [((2, 2, 12, 7), 0), ((50, 40, 12, 16), 0), ((20, 16, 16, 16), 1), ((70, 66, 14, 12), 1)]


def drawn(ids, zoom=1, step=1):
    shapes = [Shape.rectangle(*np.multiply(box, zoom), ids[at]) for box, at in BOXES[::step]]
    classes = [LabelClass(ids[0], "ground", "#000000"), LabelClass(ids[1], "disc", "#ffffff")]
    return Annotations(shapes, classes[::step])


def job_of(images, marks, method="cpn"):
    return prepare(list(map(as_image, images)), [Annotations(painted=m) for m in marks], method)


@pytest.mark.parametrize("method", EVERY_METHOD)
@pytest.mark.parametrize("match", [False, True])
def test_the_order_of_images_and_marks_makes_no_difference(method, match):
    images = [
        as_image(IMAGES[0].astype("f4"), pixel_size=1),
        as_image(np.kron(IMAGES[1], np.ones((2, 2))), pixel_size=0.5),
        as_image(IMAGES[2] * 0.9, pixel_size=1.02),
    ]
    digests = set()
    for order, step in ((0, 1, 2), 1), ((1, 2, 0), -1), ((2, 1, 0), 1):
        marks = drawn((1, 2), step=step), drawn((2, 1), 2, step), drawn((5, 3), step=step)
        given = ([each[at] for at in order] for each in (images, marks))
        digests.add(nnseg.train(*given, method, match=match).digest)
    assert len(digests) == 1


@pytest.mark.parametrize("method", ["kohonen", "svd", "edges"])
def test_nor_without_marks(method):
    assert len({nnseg.train(each, method=method).digest for each in (IMAGES, IMAGES[::-1])}) == 1


def test_nor_when_only_a_sample_of_the_marks_is_used(monkeypatch):
    monkeypatch.setattr(Cpn, "training_pixels", 1)
    with pytest.warns(UserWarning, match="sample"):
        models = [nnseg.train(each, [MARKS] * 3, "cpn") for each in permutations(IMAGES)]
    assert len({model.digest for model in models}) == 1


def test_crops_know_their_image():
    wide = np.tile(IMAGES[0], 12), np.tile(MARKS, 12)
    crops = job_of([IMAGES[1], wide[0]], [MARKS, wide[1]]).data.crops
    assert [crop.image for crop in crops] in ([0, 0, 1], [0, 1, 1])


def test_whole_images_are_held_out_which_shows_one_that_is_unlike_the_others():
    job = job_of(IMAGES, [MARKS] * 3)
    assert held_out(job, job.learn())[:3] == (
        {1: 1, 2: 1},
        pytest.approx({1: 0, 2: 0}, abs=0.01),
        True,
    )
    job = job_of([*IMAGES[:2], IMAGES[2] + 60], [MARKS] * 3)
    scores = held_out(job, job.learn())
    assert scores.accuracy[1] == pytest.approx(2 / 3, abs=0.05)
    assert 0.1 < scores.share_error[1] == pytest.approx(scores.share_error[2])


def test_marks_are_held_out_where_each_image_has_a_class_to_itself():
    job = job_of(IMAGES[:2], [MARKS * (MARKS == 1), MARKS * (MARKS == 2)])
    assert held_out(job, job.learn())[:3] == ({1: 1, 2: 1}, {}, False)


def test_the_only_image_with_a_class_is_never_held_out():
    rare = MARKS.copy()
    rare[90:, :6] = 3
    job = job_of(IMAGES, [MARKS, rare, MARKS])
    scores = held_out(job, job.learn())
    assert scores.by_image
    assert scores.accuracy.keys() == {1, 2}
