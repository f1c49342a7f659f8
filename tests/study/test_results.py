"""A study's model, labels, approvals and tables."""

import threading
from concurrent.futures import ThreadPoolExecutor

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import tifffile

import napari_nnseg as nnseg
from napari_nnseg import Annotations, LabelClass, Shape
from napari_nnseg.study.results import Results
from tests.scenes import EVERY_METHOD, discs
from tests.study.sections import CLASSES, CORRECTION, IMAGES, MARKS, SWAPPED


@pytest.mark.parametrize("method", EVERY_METHOD)
def test_the_labels_are_those_of_train_on_all_marks(study, method):
    study.configure(method, seed=2)
    study.mark("c.tif", MARKS)
    model = nnseg.train([IMAGES["a.tif"], IMAGES["c.tif"]], [MARKS] * 2, method, seed=2)
    expected = model.predict(IMAGES["b.tif"])
    np.testing.assert_array_equal(study.labels("b.tif"), expected)
    rows = study.table().query("image == 'b.tif'").reset_index(drop=True)
    areas = nnseg.class_areas(expected, classes=model.classes)
    pd.testing.assert_frame_equal(rows[areas.columns], areas)
    study.approve("b.tif")
    np.testing.assert_array_equal(nnseg.Study(study.path).labels("b.tif"), expected)


def test_corrections_lie_over_every_later_result_and_count(study):
    erased = np.zeros((96, 112), np.uint8)
    erased[:4, :5] = 1
    study.correct("b.tif", CORRECTION)
    study.correct("b.tif", Shape.rectangle(100, 0, 12, 2))
    study.correct("b.tif", erased)
    for marks in (MARKS, SWAPPED):
        study.mark("a.tif", marks)
        expected = nnseg.train(IMAGES["a.tif"], marks, "cpn").predict(IMAGES["b.tif"])
        expected[88:, :10], expected[:2, 100:], expected[:4, :5] = 2, 0, 1
        np.testing.assert_array_equal(study.labels("b.tif"), expected)
        pixels = study.run().query("image == 'b.tif'").pixels
        assert pixels.tolist() == np.bincount(expected.ravel())[1:].tolist()
        written = nnseg.read_labels(study.path / "labels" / "b.tif_labels.tif")
        np.testing.assert_array_equal(written.array(), expected)
    study.correct("b.tif", None)
    assert study.labels("b.tif").all()


def test_approval_freezes_the_labels_and_keeps_their_model(study):
    study.correct("b.tif", CORRECTION)
    before, model = study.labels("b.tif"), study.model()
    study.approve("b.tif")
    study.mark("a.tif", SWAPPED)
    np.testing.assert_array_equal(study.labels("b.tif"), before)
    assert study.model("b.tif").digest == model.digest != study.model().digest
    assert study.table().groupby("image").approved.all().tolist() == [False, True, False]
    for refused in (lambda: study.correct("b.tif", None), lambda: study.remove_class(2)):
        with pytest.raises(ValueError, match="Reopen it first"):
            refused()
    study.put_class(CLASSES[0]._replace(name="glass*"))
    rows = study.table().query("image == 'b.tif'")
    assert (rows["class"].tolist(), rows.share.iloc[1]) == (["glass*", "disc"], 1)
    study.reopen("b.tif")
    assert np.mean(study.labels("b.tif") != before) > 0.9
    study.undo()
    np.testing.assert_array_equal(study.labels("b.tif"), before)


def test_only_what_is_out_of_date_is_labelled_again(study, labelled):
    def relabelled():
        labelled.clear()
        nnseg.Study(study.path).run()
        return labelled

    assert relabelled() == list(IMAGES)
    study.correct("b.tif", CORRECTION)
    study.put_class(LabelClass(2, "cell", "#000000"))
    study.add_class()
    study.set_regions("c.tif", Shape.rectangle(0, 0, 9, 9))
    study.approve("c.tif")
    assert relabelled() == []
    study.mark("a.tif", SWAPPED)
    assert relabelled() == ["a.tif", "b.tif"]
    assert len(list(study.path.glob(".cache/*/*.labels.tif"))) == 3


def test_one_table_per_image_region_and_class_with_the_users_columns(study, tmp_path):
    halves = [Shape.rectangle(0, y, 112, 48, 1, name=name) for y, name in ((0, "up"), (48, ""))]
    study.set_regions("b.tif", Annotations(halves, [LabelClass(1, "Tumor", "#ff0000")]))
    study.describe("b.tif", pixel_size=0.5)
    (tmp_path / "own.csv").write_text("image,animal,dose\na,007,1.5\nb.tif,012,-2\n")
    assert study.add_columns(tmp_path / "own.csv") == ["No row for: c.tif."]
    table = study.table()
    assert list(table)[:5] == ["image", "animal", "dose", "region", "region_name"]
    assert list(table)[-2:] == ["approved", "unfamiliar"]
    rows = table.query("image == 'b.tif'")
    assert rows.region_name.tolist() == ["up", "up", "Tumor", "Tumor"]
    assert (rows.area_um2.sum(), set(rows.animal), set(rows.dose)) == (96 * 112 / 4, {"012"}, {-2})
    assert study.classes == CLASSES


def test_a_pixel_size_given_after_approval_counts(study):
    study.approve("b.tif")
    study.describe("b.tif", pixel_size=2)
    assert study.table().query("image == 'b.tif'").area_um2.sum() == 4 * 96 * 112


def test_an_image_that_cannot_be_labelled_has_a_row_that_says_why(study, tmp_path):
    tifffile.imwrite(tmp_path / "colour.tif", discs(channels=3)[0])
    (tmp_path / "broken.tif").write_text("no image")
    study.add([tmp_path / "colour.tif", tmp_path / "broken.tif"])
    with pytest.warns(UserWarning, match="2 image"):
        table = study.table()
    assert table.dropna(subset="error").image.tolist() == ["colour.tif", "broken.tif"]
    assert table.pixels.sum() == 3 * 96 * 112


def test_the_review_puts_the_strange_image_first_and_suggests_it(study, tmp_path):
    tifffile.imwrite(
        tmp_path / "odd.tif", np.random.default_rng(0).integers(0, 255, (96, 112), "u1")
    )
    study.add(tmp_path / "odd.tif")
    study.approve("b.tif")
    review = study.review()
    assert (review.image[0], review.image[3], study.suggest()) == ("odd.tif", "b.tif", "odd.tif")
    assert review.unfamiliar[0] > 0.25 > review.unfamiliar[1]
    assert not study.held_out().by_image
    study.mark("c.tif", MARKS)
    scores = study.held_out()
    assert scores == nnseg.Study(study.path).held_out()
    assert scores.by_image and scores.share_error[2] < 0.1 < 0.9 < scores.accuracy[2]


def test_the_suggestion_stands_for_many_images_and_not_for_one_odd_one(study, tmp_path):
    gains = {"dim 1": 0.58, "dim 2": 0.6, "dim 3": 0.62, "black": 0.3}
    for name, gain in gains.items():
        tifffile.imwrite(tmp_path / f"{name}.tif", (IMAGES["b.tif"] * gain).astype("u1"))
    study.add([tmp_path / f"{name}.tif" for name in gains])
    assert study.suggest().startswith("dim")
    study.mark("dim 2.tif", MARKS)
    assert study.suggest() == "black.tif"


def test_with_no_marks_it_says_what_to_do_unless_the_method_needs_none(study):
    study.mark("a.tif", None)
    assert study.suggest() in IMAGES
    with pytest.raises(ValueError, match="No image has marks"):
        study.table()
    study.configure("kohonen", n_classes=3)
    assert len(study.table()) == 9


def test_an_opened_model_is_kept_with_the_study(study):
    model = nnseg.train(IMAGES["a.tif"], SWAPPED, "cpn")
    study.use_model(model, "swapped")
    labels = nnseg.Study(study.path).labels("b.tif")
    np.testing.assert_array_equal(labels, model.predict(IMAGES["b.tif"]))


def test_a_stack_keeps_its_planes(tmp_path):
    stack = np.stack(list(IMAGES.values()))
    tifffile.imwrite(tmp_path / "film.tif", stack, photometric="minisblack")
    study = nnseg.Study(tmp_path / "study", tmp_path / "film.tif", axes="TYX")
    marks = [Shape(each.geometry, each.class_id, {"T": 2}) for each in MARKS.shapes]
    study.configure("cpn")
    study.mark("film.tif", marks)
    study.correct("film.tif", Shape(CORRECTION.geometry, 2, {"T": 1}))
    expected = nnseg.segment(stack, marks, "cpn", "TYX")
    expected[1, 88:, :10] = 2
    study.approve("film.tif")
    np.testing.assert_array_equal(study.labels("film.tif", lazy=True).compute(), expected)
    assert study.table().t.tolist() == [0, 0, 1, 1, 2, 2]


def test_a_slide_stays_lazy(study, tmp_path, labelled):
    large = np.tile(IMAGES["b.tif"], (44, 38))
    with tifffile.TiffWriter(tmp_path / "slide.tif") as file:
        file.write(large, tile=(256, 256), subifds=1)
        file.write(large[::4, ::4], tile=(256, 256), subfiletype=1)
    study.add(tmp_path / "slide.tif")
    study.correct("slide.tif", CORRECTION)
    labels = study.labels("slide.tif")
    assert isinstance(labels, da.Array) and labelled == []
    study.correct("b.tif", CORRECTION)
    np.testing.assert_array_equal(labels[:90, :100], study.labels("b.tif")[:90, :100])


def test_a_cluster_gives_the_same_table(study, labelled):
    distributed = pytest.importorskip("distributed")
    local = {"processes": False, "n_workers": 1, "threads_per_worker": 2, "dashboard_address": None}
    with distributed.Client(**local):
        table = study.table()
    assert labelled == []
    study.mark("a.tif", SWAPPED)
    study.table()
    study.undo()
    pd.testing.assert_frame_equal(study.table(), table)
    assert labelled == 2 * list(IMAGES)


def test_exported_labels_are_never_stale_and_an_edited_file_is_kept(study):
    study.run()
    tifffile.imwrite(study.path / "labels" / "b.tif_labels.tif", edited := np.eye(3, dtype="u1"))
    study.remove("c.tif")
    study.run()
    first, kept, second = sorted((study.path / "labels").iterdir())
    assert (first.name, second.name) == ("a.tif_labels.tif", "b.tif_labels.tif")
    np.testing.assert_array_equal(tifffile.imread(kept), edited)
    np.testing.assert_array_equal(tifffile.imread(second), study.labels("b.tif"))


def test_approved_labels_cannot_be_given_other_pixels(study):
    study.approve("b.tif")
    tifffile.imwrite(study.file("b.tif"), IMAGES["c.tif"])
    with pytest.raises(ValueError, match="Reopen it first"):
        study.relink("b.tif")


def test_a_training_that_waits_in_the_background_blocks_no_other(study):
    waiting, go_on = threading.Event(), threading.Event()
    held = Results(study.snapshot(), lambda _: waiting.set() or go_on.wait())
    with ThreadPoolExecutor(2) as threads:
        try:
            first = threads.submit(lambda: held.model)
            assert waiting.wait(60)
            second = threads.submit(study.model).result(60)
        finally:
            go_on.set()
    assert first.result().digest == second.digest
