import pandas as pd
import pytest

from napari_nnseg.io.results.tables import write_table


def test_text_stays_text(tmp_path):
    names = ["épithélium, 2", "=1+1", "-x", '<b>"', "two\rlines"]
    table = pd.DataFrame({"class": names, "@mean": [-1.5, 0, 1, 2, 3]})
    write_table(table, tmp_path / "a.CSV")
    assert (tmp_path / "a.CSV").read_bytes().startswith(b"\xef\xbb\xbfclass,'@mean")
    read = pd.read_csv(tmp_path / "a.CSV")
    assert read["class"].tolist() == ["épithélium, 2", "'=1+1", "'-x", '<b>"', "two\rlines"]
    assert read["'@mean"][0] == -1.5 and table["class"].tolist() == names


def test_a_grouped_table_keeps_its_groups(tmp_path):
    write_table(pd.DataFrame({"a": ["x"], "b": [2]}).groupby("a").sum(), tmp_path / "a.tsv")
    assert (tmp_path / "a.tsv").read_text("utf-8-sig") == "a\tb\nx\t2\n"


def test_nothing_is_overwritten_unasked(tmp_path):
    (path := tmp_path / "a.csv").write_text("mine")
    with pytest.raises(ValueError, match="exists"):
        write_table(pd.DataFrame({"a": [1]}), path)
    assert path.read_text() == "mine"
    write_table(pd.DataFrame({"a": [1]}), path, overwrite=True)
    assert pd.read_csv(path).a.tolist() == [1]
