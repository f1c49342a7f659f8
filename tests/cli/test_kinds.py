import re
from pathlib import Path

import pandas as pd
import pytest
import shapely
import tifffile

import napari_nnseg as nnseg
from napari_nnseg.cli import main
from tests.nuclei import BRIGHT, CENTRES, MARKS, field

PAGE = Path(__file__).parents[2] / "docs" / "cli.md"
EXPECTED = {"dim": (~BRIGHT).sum(), "bright": BRIGHT.sum()}


@pytest.fixture
def says(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("images").mkdir()
    tifffile.imwrite("a.tif", field())
    tifffile.imwrite("images/b.tif", field(1))
    nnseg.write_annotations("a.geojson", MARKS)
    points = [nnseg.Shape(shapely.Point(CENTRES[at, ::-1]), 1 + BRIGHT[at]) for at in range(12)]
    kinds = [(1, "dim", "#0072b2"), (2, "bright", "#e69f00")]
    nnseg.write_annotations("points.geojson", nnseg.Annotations(points, kinds))

    def says(line, code=0):
        assert main(line.split()) == code, capsys.readouterr().err
        return "".join(capsys.readouterr())

    return says


def counts(file):
    return pd.read_csv(file).filter(regex="^count_(dim|bright)$").sum().to_dict()


def test_the_manuals_commands_sort_as_python_does(says):
    block = re.search(r"## kinds.*?```sh\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL)[1]
    for line in block.splitlines():
        says(line.removeprefix("nnseg "))
    assert pd.read_csv("results/b_objects.csv").kind.value_counts().to_dict() == EXPECTED
    model = nnseg.load("nuclei.nnseg")
    expected = model.with_threshold("mean_intensity", 140, "dim", "bright")
    assert nnseg.load("by-threshold.nnseg").digest == expected.digest
    says("kinds by-example.nnseg --none -o plain.nnseg")
    assert nnseg.load("plain.nnseg").digest == model.digest


@pytest.mark.parametrize(
    "rule", ["--threshold mean_intensity 140 --names dim bright", "--examples a.tif points.geojson"]
)
def test_a_study_counts_each_kind(says, rule):
    says("study add s a.tif images --marks .")
    assert "--count" in says(f"kinds s {rule}", 1)
    says("study set s --count nucleus")
    assert "bright" in says(f"kinds s {rule}")
    says("study run s")
    assert counts("s/table.csv") == {f"count_{name}": 2 * n for name, n in EXPECTED.items()}
    says("kinds s --none")
    says("study run s")
    assert counts("s/table.csv") == {}


def test_bad_input_gets_one_line_and_changes_nothing(says):
    says("train a.tif a.geojson -m cpn --count nucleus -o m")
    before = set(Path().rglob("*"))
    for line, code, message in [
        ("m -o n", 2, "--threshold"),
        ("m --none --threshold pixels 3 -o n", 2, "not allowed"),
        ("m --threshold pixels 3", 1, "-o"),
        ("m --threshold 3 pixels -o n", 1, "then a number"),
        ("m --threshold pixels nan -o n", 1, "a number"),
        ("m --threshold pixels 3 --names a a -o n", 1, "two names"),
        ("m --threshold pixels 3 -o m --overwrite", 1, "an input"),
        ("m --examples a.tif points.geojson --names a b -o n", 1, "--names"),
        ("m --examples a.tif a.geojson -o n", 1, "two or more"),
        ("images --none", 1, "no study"),
    ]:
        said = says(f"kinds {line}", code)
        assert message in said and said.count("\n") == 1
    assert set(Path().rglob("*")) == before
