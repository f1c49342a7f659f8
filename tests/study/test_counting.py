import shapely
import tifffile

import napari_nnseg as nnseg
from napari_nnseg import Shape
from napari_nnseg.data.image import as_image
from napari_nnseg.pipeline.live.objects import ObjectCanvas
from napari_nnseg.pipeline.live.requests import Request
from napari_nnseg.study.objects import Taught, add_example, examples_of, kinds_from, outline_at
from tests.nuclei import BRIGHT, CENTRES, MARKS, field, nucleus_model


def test_a_click_finds_its_object_before_the_new_objects_are_painted():
    model, image = nucleus_model(), as_image(field())
    canvas = ObjectCanvas(model.on(image), Request(model, image), True, lambda _: None)
    number, outline = outline_at(canvas, CENTRES[3, ::-1], {})
    assert number == model.predict(field(), output="objects")[tuple(CENTRES[3])] != 0
    assert 250 < outline.geometry.area < 350


def test_a_study_counts_and_keeps_fixes_through_reopening_and_approval(tmp_path):
    for seed, name in enumerate("ab"):
        tifffile.imwrite(tmp_path / f"{name}.tif", field(seed))
    study = nnseg.Study(tmp_path / "study", [tmp_path / "a.tif", tmp_path / "b.tif"], pixel_size=1)
    study.mark("a.tif", MARKS)
    study.configure("bpn", window=1, objects="nucleus")

    def counts(study):
        return study.table()["count"].dropna().tolist()

    assert counts(study) == [24, 24]
    areas = study.table().pixels.tolist()
    study.correct("b.tif", [Shape(shapely.Point(CENTRES[0, ::-1]), kind="delete")])
    assert counts(nnseg.Study(tmp_path / "study")) == [24, 23]
    assert study.table().pixels.tolist() == areas
    study.undo()
    assert counts(study) == [24, 24]
    study.redo()
    study.approve("b.tif")
    study.configure(splitting=0)
    assert counts(study) == [12, 23]
    assert len(nnseg.measure_objects(study.result("b.tif"))) == 23
    study.report(tmp_path / "report.html")
    assert "count_per_mm2" in (tmp_path / "report.html").read_text("utf-8")


def test_kinds_are_kept_with_the_study_and_counted_without_training_again(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", field())
    study = nnseg.Study(tmp_path / "study", tmp_path / "a.tif")
    study.mark("a.tif", MARKS)
    study.configure("bpn", window=1, objects=2)
    assert "count_dim" not in study.table()
    for kind, which in (("bright", BRIGHT), ("dim", ~BRIGHT)):
        for centre in CENTRES[which][:2]:
            add_example(study, "a.tif", kind, centre[::-1], {})
    taught = Taught(study.image("a.tif"), study.corrections("a.tif"))
    study.use_kinds(kinds_from(study.model(), [taught], lambda _: None))
    again = nnseg.Study(tmp_path / "study")
    assert again.setup == study.setup and len(examples_of(again)["a.tif"]) == 4
    assert again.table()[["count_bright", "count_dim"]].sum().tolist() == [8, 16]
    again.approve("a.tif")
    again.use_kinds(None)
    assert again.table().count_dim.sum() == 16


def test_a_class_that_is_removed_gives_no_objects(tmp_path):
    study = nnseg.Study(tmp_path / "study")
    study.configure(objects=study.add_class())
    study.remove_class(1)
    assert study.setup.settings.objects == ()
