import subprocess
import sys

import pytest
import tifffile

from napari_nnseg.cli import main
from tests.scenes import discs


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    image, marks, _ = discs()
    tifffile.imwrite("image.tif", image)
    tifffile.imwrite("marks.tif", marks)


@pytest.mark.parametrize(
    "flags", ["--n-classes 0", "--downsample 0.5", "--seed -1", "--min-size -1 --objects o.csv"]
)
def test_a_bad_value_is_blamed_on_its_flag(flags, capsys):
    assert main(f"segment image.tif -m kohonen -o labels.tif {flags}".split()) == 1
    assert capsys.readouterr().err.startswith(f"nnseg: {flags.split()[0]} must")


def test_a_flag_of_another_method_is_named(capsys):
    main(["train", "image.tif", "-m", "svd", "-o", "m.nnseg"])
    assert main(["predict", "m.nnseg", "image.tif", "-o", "out", "--threshold", "0.2"]) == 1
    assert "--threshold cannot change" in capsys.readouterr().err


def test_a_tiff_job_loads_only_what_it_needs():
    command = "-X importtime -m napari_nnseg segment image.tif marks.tif -m cpn -o labels.tif"
    run = subprocess.run([sys.executable, *command.split()], capture_output=True, check=True)
    loaded = {line.split()[-1] for line in run.stderr.decode().splitlines()}
    assert "tifffile" in loaded
    assert not loaded & {"PIL", "psutil", "urllib.request", "scipy", "pandas", "zarr", "dask"}
