import re
from pathlib import Path

import pandas as pd

from napari_nnseg.cli import main

PAGE = Path(__file__).parents[2] / "docs" / "studies.md"


def test_the_studies_commands_run_and_agree_with_python(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, code in re.findall(r"^```(\w+)\n(.*?)^```", PAGE.read_text("utf-8"), re.S | re.M):
        if language == "python":
            exec(code, names)
        else:
            assert not any(main(line.split()[1:]) for line in code.splitlines())
    assert Path("nuclei.csv").read_bytes() == Path("python-nuclei.csv").read_bytes()
    assert len(pd.read_csv("clumps.csv")) == 4
    shares = [pd.read_csv(f"{each}/summary.csv").share for each in ("results", "python-results")]
    pd.testing.assert_series_equal(*shares)
