"""A model knows what it has seen."""

import dask.array as da
import numpy as np
import pytest
from scipy import ndimage

import napari_nnseg as nnseg
from napari_nnseg import Shape
from tests.pipeline.test_released_models import FOLDER
from tests.scenes import SUPERVISED, Watched, discs, nuclei, tissue

IMAGE, MARKS, TRUTH = tissue()
GLASS = np.random.default_rng(0).normal(240, 2, IMAGE.shape).astype(np.uint8)
WITH_GLASS, GLASS_MARKS = np.hstack([IMAGE, GLASS]), np.hstack([MARKS, 0 * MARKS])


@pytest.mark.parametrize("method", SUPERVISED)
def test_glass_that_was_never_marked_is_unfamiliar_even_in_the_training_image(method, tmp_path):
    nnseg.train(WITH_GLASS, GLASS_MARKS, method).save(tmp_path / "model.nnseg")
    model = nnseg.load(tmp_path / "model.nnseg")
    assert model.on(WITH_GLASS).unfamiliar() == pytest.approx(0.5, abs=0.03)
    uncertainty = model.predict(WITH_GLASS, output="uncertainty")
    assert uncertainty[:, 340:].min() > 0.9
    assert np.median(uncertainty[:, :300]) < 0.5


def test_one_small_mark_makes_glass_familiar():
    marks = np.hstack([TRUTH, 0 * MARKS])
    marks[100:125, 500:525] = 1
    assert nnseg.train(WITH_GLASS, marks, "cpn").on(WITH_GLASS).unfamiliar() < 0.03


def test_unmarked_tissue_near_the_marks_is_familiar_to_a_method_that_reads_little():
    image, marks = IMAGE.copy(), MARKS.copy()
    image[:120, 130:200, 1] //= 3
    marks[100:] = 0
    assert nnseg.train(image, marks, "cpn").on(image).unfamiliar() < 0.05


@pytest.mark.parametrize(
    ("change", "unfamiliar"),
    [
        (lambda image: image, 0),
        (lambda image: image * 0.85, 0),
        (lambda image: image * 1.08, 0),
        (lambda image: image * [1.04, 0.97, 0.92], 0),
        (lambda image: ndimage.gaussian_filter(image, (1, 1, 0)), 0),
        (lambda image: image[..., ::-1] * [0.5, 1, 1], 1),
        (lambda image: image * 0.3, 1),
        (
            lambda image: (
                0 * image + (215, 150, 190) + 40 * (np.indices(image.shape)[0] // 4 % 2 * 4 - 2)
            ),
            1,
        ),
    ],
)
def test_small_drifts_are_familiar_and_another_stain_or_texture_is_not(change, unfamiliar):
    other = change(tissue(seed=1)[0].astype(float)).clip(1, 255).astype(np.uint8)
    found = nnseg.train(IMAGE, MARKS, "cpn").on(other).unfamiliar()
    assert found == pytest.approx(unfamiliar, abs=0.15 if unfamiliar else 0.03)


def test_an_empty_field_of_fluorescence_is_familiar_and_a_flooded_one_is_not():
    model, empty = nnseg.train(*nuclei()[:2], "cpn"), nuclei(0)[0]
    assert model.on(empty).unfamiliar() == 0
    assert model.on(empty * 16).unfamiliar() == 1


def test_sixty_noisy_channels_are_familiar():
    image, marks, _ = discs(channels=60, noise=30)
    model = nnseg.train(image, marks, "cpn", "YXC")
    assert model.on(discs(channels=60, noise=30, seed=1)[0], "YXC").unfamiliar() < 0.05


def test_every_marked_image_is_familiar():
    images = [np.roll(IMAGE, turn, axis=2) for turn in range(3)]
    model = nnseg.train(images, [MARKS] * 3, "cpn")
    assert max(model.on(each).unfamiliar() for each in images) < 0.02


def test_the_share_is_of_the_specimen_within_the_regions():
    model = nnseg.train(IMAGE, MARKS, "cpn")
    padded = np.pad(WITH_GLASS, ((0, 500), (0, 0), (0, 0)))
    assert model.on(padded).unfamiliar() == pytest.approx(0.5, abs=0.03)
    for image in WITH_GLASS, np.tile(WITH_GLASS, (8, 4, 1)):
        assert model.on(image, within=Shape.rectangle(0, 0, 300, 256)).unfamiliar() < 0.02
        assert model.on(image, within=Shape.rectangle(400, 0, 99, 99)).unfamiliar() == 1


def test_a_slide_is_sampled():
    row = np.tile(np.hstack([WITH_GLASS, IMAGE, IMAGE]), (1, 16, 1))
    slide = Watched(np.broadcast_to(row, (80, *row.shape)))
    share = nnseg.train(IMAGE, MARKS, "cpn").on(slide, "TYXS").unfamiliar()
    assert share == pytest.approx(0.25, abs=0.15)
    assert sum(slide.reads) < 3_500_000


def test_the_uncertainty_of_chunks_equals_the_wholes():
    model = nnseg.train(IMAGE, MARKS, "cpn")
    lazy = model.predict(da.from_array(WITH_GLASS, 30), output="uncertainty", tile_size=75)
    assert np.allclose(lazy.compute(), model.predict(WITH_GLASS, output="uncertainty"), atol=1e-3)


def test_version_1_and_unsupervised_models_have_no_figure():
    assert nnseg.load(FOLDER / "cpn.nnseg").on(IMAGE).unfamiliar() is None
    assert nnseg.train(IMAGE, method="svd").on(IMAGE).unfamiliar() is None
