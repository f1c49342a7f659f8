import sys

import pytest

from benchmarks.slide import main


@pytest.mark.skipif(sys.platform == "win32", reason="it asks the resource module for peak memory")
def test_the_benchmark_prints_a_row_of_figures(capsys):
    main(["--sides", "600"])
    side, *figures = capsys.readouterr().out.splitlines()[-1].strip("| ").split(" | ")
    assert side == "600²"
    assert float(figures[-1]) > 10
