"""Other bit depths, empty fields, and a scale that outlasts an edit."""

import numpy as np
import pytest
from scipy import ndimage

import napari_nnseg as nnseg
from tests.scenes import EVERY_METHOD, Watched, differing, nuclei, tissue

IMAGE, MARKS, TRUTH = nuclei()


def count(labels):
    return ndimage.label(labels == 2)[1]


@pytest.mark.parametrize("method", EVERY_METHOD)
def test_twelve_bits_against_sixteen_are_refused_either_way(method):
    for trained, other in (IMAGE, IMAGE * 16), (IMAGE * 16, IMAGE):
        with pytest.raises(ValueError, match=r"another scale.*option match"):
            nnseg.train(trained, MARKS, method).predict(other)


@pytest.mark.parametrize("offset", [130, -20])
@pytest.mark.parametrize("dtype", ["u2", "f4"])
@pytest.mark.parametrize(("gain", "other"), [(1, 16), (16, 1)])
def test_a_sparse_field_is_refused_only_on_another_scale(offset, dtype, gain, other):
    def field(n, gain):
        return (nuclei(n, seed=n, offset=offset)[0] * gain).astype(dtype)

    model = nnseg.train(field(40, gain), MARKS, "cpn")
    assert [count(model.predict(field(n, gain))) for n in (0, 3, 40)] == [0, 3, 40]
    assert count(model.predict(0 * field(0, gain))) == 0
    with pytest.raises(ValueError, match="another scale"):
        model.predict(field(16, other))


def test_dim_or_bright_nuclei_on_the_usual_background_are_not_another_scale():
    model = nnseg.train(IMAGE, MARKS, "cpn")
    for gain, found in (0.05, 0), (20, 40):
        image = (150 + (IMAGE - 150.0) * np.where(TRUTH == 2, gain, 0) + nuclei(0)[0] - 150).clip(0)
        assert count(model.predict(image.astype(np.uint16))) == found


def test_an_ordinary_image_is_judged_by_one_piece():
    image = Watched(np.tile(IMAGE, (8, 8)))
    nnseg.train(IMAGE, MARKS, "cpn").on(image)
    assert len(image.reads) == 1


@pytest.mark.parametrize("method", ["adaptive", "bpn", "cpn", "bpn-cpn"])
@pytest.mark.parametrize("offset", [130, -20])
def test_matching_makes_nothing_of_an_empty_field_and_finds_three_nuclei(method, offset, tmp_path):
    nnseg.train(nuclei(offset=offset)[0], MARKS, method, match=True).save(tmp_path / "m")
    model, shading = nnseg.load(tmp_path / "m"), np.linspace(0.85, 1, IMAGE.shape[1])
    for n in 0, 3:
        image, _, truth = nuclei(n, seed=1, offset=offset)
        for other in image, image * 16, image * shading:
            assert count(labels := model.predict(other)) == n
            assert differing(labels, truth) < 0.002
    assert count(model.predict(np.full_like(IMAGE, 150))) == 0


def test_matching_does_not_stretch_an_empty_training_image():
    empty, marks = nuclei(0)[0], MARKS * (MARKS == 1)
    model = nnseg.train([IMAGE, empty], [MARKS, marks], "cpn", match=True)
    assert differing(model.predict(IMAGE), TRUTH) < 0.02
    assert model.on(empty).scale.spread == pytest.approx(model.on(IMAGE).scale.spread, rel=0.1)


def test_matching_leaves_bare_glass_white():
    image, marks, _ = tissue()
    marks[226:250, 4:28], image[220:, :100] = 3, 250
    glass = np.random.default_rng(0).normal(220, 2, image.shape).astype(np.uint8)
    assert (nnseg.train(image, marks, "cpn", match=True).predict(glass) == 3).all()


@pytest.mark.parametrize("downsample", [1, 2])
def test_another_mark_leaves_the_default_methods_scale_as_it_was(downsample):
    image, marks, _ = (np.tile(each, (3, 3, 1)[: each.ndim]) for each in tissue())
    marks[256:], marks[:, 320:] = 0, 0
    before = nnseg.train(image, marks, downsample=downsample).preprocessing.scale
    marks[516:536, 644:670] = 1
    after = nnseg.train(image, marks, downsample=downsample).preprocessing.scale
    assert np.array_equal([before.offset, before.spread], [after.offset, after.spread])
