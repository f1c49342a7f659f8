import warnings

import numpy as np
import pytest

import napari_nnseg as nnseg
from napari_nnseg import Annotations, LabelClass, Shape
from napari_nnseg.data.annotations import as_annotations
from napari_nnseg.data.image import as_image
from napari_nnseg.pipeline.training.job import prepare
from napari_nnseg.pipeline.training.validation import held_out_accuracy
from tests.core.by_hand import gratings
from tests.scenes import EVERY_METHOD, SUPERVISED, Watched, differing, discs

GROUND, DISC = (2, 2, 12, 7), (20, 16, 16, 16)


def two_boxes(ground, disc, *more):
    shapes = Shape.rectangle(*GROUND, ground.id), Shape.rectangle(*DISC, disc.id)
    return Annotations(shapes, (ground, disc, *more))


def test_the_default_finds_the_discs():
    image, marks, truth = discs()
    assert differing(nnseg.segment(image, marks), truth) < 0.05


@pytest.mark.parametrize("method", EVERY_METHOD)
def test_shapes_and_arrays_and_repeats_give_the_same_labels(method):
    image, _, _ = discs()
    marks = np.zeros(image.shape, int)
    marks[2:9, 2:14], marks[16:32, 20:36] = 1, 2
    shapes = [Shape.rectangle(*GROUND, 1), Shape.rectangle(*DISC, 2)]
    first = nnseg.segment(image, marks, method, seed=3)
    assert np.array_equal(nnseg.segment(image, shapes, method, seed=3), first)


@pytest.mark.parametrize("method", [name for name in EVERY_METHOD if name != "edges"])
def test_ids_names_and_colours_survive(method):
    image, _, _ = discs()
    classes = (
        LabelClass(2, "épithélium, =1+1", "#102030"),
        LabelClass(300, "<b>stroma</b>", "#405060"),
        LabelClass(7, "never marked", "#708090"),
    )
    model = nnseg.train(image, two_boxes(*classes), method)
    labels, probabilities = model.predict(image), model.predict_proba(image)
    assert model.classes == tuple(sorted(classes))
    assert set(np.unique(labels)) == {2, 300}
    assert probabilities.shape == (3, *image.shape)
    assert not probabilities[1].any()
    assert differing(np.array([2, 7, 300])[probabilities.argmax(0)], labels) < 0.01
    assert "<b>" not in model._repr_html_()


def test_images_agree_on_classes_by_name():
    image, _, truth = discs()
    first = two_boxes(LabelClass(1, "ground", "#000000"), LabelClass(2, "disc", "#ffffff"))
    second = two_boxes(LabelClass(2, "ground", "#000000"), LabelClass(1, "disc", "#ffffff"))
    model = nnseg.train([image] * 3, [second, first, first], "cpn", window=1)
    assert [each.name for each in model.classes] == ["ground", "disc"]
    assert np.array_equal(model.predict(image), truth)


def test_different_names_with_one_id_stay_apart():
    dark, bright = np.full((9, 9), 10), np.full((9, 9), 90)
    marks = [LabelClass(1, "dark", "#000000"), LabelClass(1, "bright", "#000000")]
    model = nnseg.train([dark, bright], marks, "cpn")
    assert [each[:2] for each in model.classes] == [(1, "bright"), (2, "dark")]
    assert (model.predict(bright) == 1).all()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda marks: None, "Draw a rectangle"),
        (lambda marks: 0 * marks, "Draw a rectangle"),
        (lambda marks: [], "Draw a rectangle"),
        (lambda marks: marks == 2, "Only class '1'.*second class"),
        (lambda marks: marks[1:], r"shape \(95, 112\).*\(96, 112\)"),
        (lambda marks: marks / 3, "whole numbers"),
        (lambda marks: -marks.astype(int), "whole numbers"),
        (lambda marks: np.arange(marks.size).reshape(marks.shape), "limit is 255"),
        (lambda marks: "marks.geojson", "read_annotations"),
        (lambda marks: [marks, marks], "one image and 2"),
        (lambda marks: [Shape.rectangle(500, 0, 5, 5, 1)], "outside the image: shape 1"),
        (lambda marks: [Shape.rectangle(*DISC, 1), Shape.rectangle(*DISC, 2)], "Only class '2'"),
    ],
)
def test_bad_marks_get_a_clear_message(change, message):
    image, marks, _ = discs()
    with pytest.raises(ValueError, match=message):
        nnseg.train(image, change(marks))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"method": "forest"}, "Choose one of adaptive"),
        ({"method": "cpn", "window": 4}, "window must be"),
        ({"method": "cpn", "alpha": 4}, "no option 'alpha'"),
        ({"seed": -1}, "seed must be"),
        ({"downsample": 0}, "downsample must be"),
        ({"pixel_size": 0}, "above 0"),
    ],
)
def test_bad_settings_get_a_clear_message(arguments, message):
    image, marks, _ = discs()
    with pytest.raises(ValueError, match=message):
        nnseg.train(image, marks, **arguments)


def test_a_shape_outside_is_reported_and_the_rest_used():
    image, _, _ = discs()
    shapes = [Shape.rectangle(*box, id) for box, id in [(GROUND, 1), ((-9, 0, 5, 5), 1), (DISC, 2)]]
    with pytest.warns(UserWarning, match="shape 2"):
        assert nnseg.train(image, shapes, "cpn").ids == (1, 2)


@pytest.mark.parametrize("method", EVERY_METHOD)
def test_tiny_images_give_a_result(method):
    model = nnseg.train(np.array([[10, 200]], np.uint8), np.array([[1, 2]]), method)
    assert model.predict(np.array([[10]], np.uint8)).shape == (1, 1)
    assert model.predict(np.zeros((2, 64, 3), np.uint8), "TYX").shape == (2, 64, 3)


def test_training_reads_only_around_the_marks():
    image = Watched(np.broadcast_to(np.arange(30_000, dtype=np.uint16), (30_000, 30_000)))
    shapes = [Shape.rectangle(100, 100, 30, 30, 1), Shape.rectangle(29_000, 25_000, 30, 30, 2)]
    nnseg.train(image, shapes)
    assert sum(image.reads) < 3_000_000


def test_huge_marks_are_sampled_and_a_small_class_is_kept():
    image = Watched(np.broadcast_to(np.arange(30_000, dtype=np.uint16), (30_000, 30_000)))
    shapes = [Shape.rectangle(0, 0, 25_000, 30_000, 1), Shape.rectangle(29_000, 25_000, 3, 3, 2)]
    with pytest.warns(UserWarning, match="sample"):
        assert nnseg.train(image, shapes, "cpn").ids == (1, 2)
    assert sum(image.reads) < 30_000_000


def test_an_unsupervised_method_samples_a_slide():
    image = Watched(np.broadcast_to(np.arange(30_000, dtype=np.uint16), (30_000, 30_000)))
    assert len(nnseg.train(image, method="kohonen", n_classes=3).classes) == 3
    assert sum(image.reads) < 10_000_000


def test_five_hundred_rectangles_are_all_used():
    image, _, truth = discs((960, 1400))
    corners = [(56 * x, 48 * y) for y, x in np.ndindex(10, 25)]
    shapes = [Shape.rectangle(x, y, 6, 6, 1) for x, y in corners]
    shapes += [Shape.rectangle(x + 22, y + 18, 9, 9, 2) for x, y in corners]
    with warnings.catch_warnings(action="error"):
        assert differing(nnseg.segment(image, shapes, "cpn", window=1), truth) < 0.001


def test_held_out_accuracy_exposes_a_wrong_rectangle():
    image, marks, _ = discs()

    def scored():
        source = as_image(image)
        job = prepare([source], [as_annotations(marks, marks.shape)], "cpn")
        return held_out_accuracy(job, job.learn())

    assert scored() == {1: 1, 2: 1}
    marks[88:94, 2:8] = 2
    marks[2:4, 100:104] = 3
    accuracy = scored()
    assert accuracy[2] == pytest.approx(2 / 3)
    assert 3 not in accuracy


@pytest.mark.parametrize("method", SUPERVISED)
@pytest.mark.parametrize("noise", [0, 10])
def test_marks_that_look_alike_are_said_to(method, noise):
    image = np.random.default_rng(0).poisson(noise, (96, 112)).astype(np.uint8)
    with pytest.warns(UserWarning, match="look alike: '1' and '2'"):
        nnseg.train(image, np.kron([[1, 0], [0, 2]], np.ones((48, 56), int)), method)


def test_textures_that_differ_only_in_direction_do_not_look_alike():
    with warnings.catch_warnings(action="error"):
        assert nnseg.train(*gratings()[:2], "bpn").ids == (1, 2)


@pytest.mark.parametrize("method", EVERY_METHOD)
def test_a_class_whose_only_mark_is_covered_is_named(method):
    shapes = [Shape.rectangle(*box, id) for box, id in [(GROUND, 1), (DISC, 3), (DISC, 2)]]
    with pytest.warns(UserWarning, match="other marks cover.*class '3'"):
        nnseg.train(discs()[0], shapes, method)
