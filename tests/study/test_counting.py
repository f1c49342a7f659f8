import shapely
import tifffile

import napari_nnseg as nnseg
from napari_nnseg import Shape
from tests.nuclei import CENTRES, MARKS, field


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
