"""The command line in cmd and PowerShell."""

import errno
import io
import os
import sys
from pathlib import Path

import pandas as pd
import pytest

import napari_nnseg as nnseg
from napari_nnseg.cli import main
from napari_nnseg.core.registry import METHODS
from tests.study.sections import MARKS, write_images


@pytest.fixture(autouse=True)
def files(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_images(Path("day[1]"))
    Path("day[1]/._a.tif").write_bytes(b"\0\5\x16\7")
    nnseg.write_annotations("a.geojson", MARKS)
    model.save("m.nnseg")


def run(line):
    return main(line.split())


def test_wildcards_are_expanded(capsys):
    assert run("predict m.nnseg day[1]/*.tif -o out") == 0
    assert pd.read_csv("out/summary.csv").file.unique().tolist() == ["a.tif", "b.tif", "c.tif"]
    assert run("classify m.nnseg day*/?.tif -o t.csv") == 0 and len(pd.read_csv("t.csv")) == 3
    assert run("train day*/a.* *.geojson -m cpn -o n.nnseg") == 0
    assert run("study add s day*/*.tif") == run("study remove s day*/a*") == 0
    assert nnseg.Study("s").images == ["b.tif", "c.tif"]
    assert run("predict m.nnseg *.svs -o out") == 1
    assert "No file matches *.svs" in capsys.readouterr().err


def test_an_input_in_another_case_is_not_replaced(capsys):
    assert run("segment day[1]/a.tif a.geojson -o day[1]/A.TIF --overwrite") == 1
    assert "is also an input" in capsys.readouterr().err


@pytest.mark.parametrize("method", METHODS)
def test_help_goes_into_a_pipe_of_any_encoding(monkeypatch, method):
    monkeypatch.setattr(sys, "stdout", pipe := io.TextIOWrapper(io.BytesIO(), "cp1252"))
    assert run(f"train --method {method} --help") == 0
    assert f"options of {method}".encode() in pipe.buffer.getvalue()


def test_a_closed_pipe_as_windows_reports_it_does_not_lose_the_model(monkeypatch):
    def refuse(_):
        raise OSError(errno.EINVAL, "Invalid argument")

    with Path(os.devnull).open("w", encoding="ascii") as pipe, monkeypatch.context() as patch:
        pipe.write = refuse
        patch.setattr(sys, "stdout", pipe)
        assert run("train day[1]/a.tif a.geojson -m cpn -o n.nnseg") == 0
    assert nnseg.load("n.nnseg").method == "cpn"
