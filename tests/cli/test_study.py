from pathlib import Path

import pytest

import napari_nnseg as nnseg
from napari_nnseg.cli import main
from tests.study.sections import MARKS, SWAPPED, write_images


@pytest.fixture
def says(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write_images(tmp_path / "images")
    Path("drawn").mkdir()
    nnseg.write_annotations("drawn/a.geojson", MARKS)

    def says(words, code=0):
        assert main(["study", *words.split()]) == code
        return "".join(capsys.readouterr())

    assert "3 images, 1 marked" in says("add s images --marks drawn")
    assert "window=5" in says("set s --method cpn --window 5")
    return says


def test_the_command_line_gives_pythons_table(says):
    Path("own.csv").write_text("image;group\na;x\nb;x\nc;y\n")
    says("add s --columns own.csv")
    assert "cpn: " in says("set s --window 3 --seed 4 --ignore ground")
    says("approve s images/b.tif")
    assert "3 up to date, 0 failed" in says("run s")
    study = nnseg.Study("s")
    nnseg.write_table(study.table(), "python.csv")
    assert Path("s/table.csv").read_bytes() == Path("python.csv").read_bytes()
    assert (study.model().options["window"], study.classes[0].name) == (3, "ground*")
    assert len(list(Path("s/labels").iterdir())) == 3
    assert "Mark c.tif next" in says("review s")
    says("report s -o report.html")
    assert "group: x" in Path("report.html").read_text("utf-8")
    assert "--overwrite" in says("report s -o report.html", 1)
    assert "0 approved" in says("reopen s b.tif")


def test_adding_again_keeps_the_marks_that_were_drawn_since(says):
    nnseg.Study("s").mark("a.tif", SWAPPED)
    assert "keep the marks" in says("add s images --marks drawn")
    assert nnseg.Study("s").marks("a.tif").shapes == SWAPPED.shapes
    says("add s --marks drawn --overwrite")
    assert nnseg.Study("s").marks("a.tif").shapes == MARKS.shapes


def test_a_missing_image_fails_alone(says):
    Path("images/c.tif").rename("moved.tif")
    assert "c.tif is missing" in says("run s", 1)
    says("relink s c.tif moved.tif")
    says("run s")
    assert "2 images" in says("remove s c.tif")


def test_a_mistyped_study_is_not_made(says):
    assert "no study" in says("run typo", 1)
    assert "no file" in says("add other absent.tif", 1)
    assert not Path("typo").exists()
