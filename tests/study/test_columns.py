"""The user's own columns, as spreadsheets save them."""

from pathlib import Path

import pytest

from napari_nnseg.study.columns import read_columns

FILES = {name: Path("/lab", name) for name in ("01.ome.tif", "é.svs", "x/c.tif", "y/c.tif")}
CLEAN = 'image,group,note\n01.ome.tif,wild,"a, b"\né.svs,ko,\nx/c.tif,ko,5 µm\ny/c.tif,,\n'
EXPECTED = {
    "group": {"01.ome.tif": "wild", "é.svs": "ko", "x/c.tif": "ko"},
    "note": {"01.ome.tif": "a, b", "x/c.tif": "5 µm"},
}
SEMICOLONS = CLEAN.replace(",", ";").replace('"a; b"', "a, b")


def read(tmp_path, content):
    (tmp_path / "own.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_columns(tmp_path / "own.csv", FILES)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        SEMICOLONS.encode("cp1252"),
        SEMICOLONS.replace(";", "\t").encode("utf-16"),
        "sep=;\n" + SEMICOLONS,
        "My experiment,,\n,,\n" + CLEAN.replace("\n", ",,\n") + ",,\n",
        CLEAN.replace("01.ome.tif", "1").replace("é.svs", " É ").replace("x/", "D:\\lab\\x\\"),
        CLEAN.replace("é", "e\u0301") + "é.svs,ko,\n",
    ],
)
def test_ordinary_forms_give_the_same_columns(tmp_path, content):
    assert read(tmp_path, content) == (EXPECTED, [])


def test_decimal_commas_and_hard_spaces(tmp_path):
    columns, _ = read(tmp_path, "image;dose;cells;group\n01;1,5;1,234;wild\xa0type\né;2;5;\n")
    assert [list(each.values()) for each in columns.values()] == [
        ["1.5", "2"],
        ["1,234", "5"],
        ["wild type"],
    ]


def test_rows_and_images_that_have_no_partner_are_named(tmp_path):
    columns, notes = read(tmp_path, "group,section\nko,other.tif\nwild,01\n")
    assert columns == {"group": {"01.ome.tif": "wild"}}
    assert notes == ["No image for the rows: other.tif.", "No row for: é.svs, x/c.tif, y/c.tif."]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("image,group\nc.tif,ko\n", "could be x/c.tif or y/c.tif"),
        (CLEAN + "é,wild,\n", "two rows that differ"),
        ("01,ko\n", "no headings"),
        ("image,share\n01,1\n", "'share' already"),
        ("image,group\n01,wild,type\n", "column 3 has no heading"),
        ("a,b\n2,3\n", "none of its columns"),
    ],
)
def test_what_is_ambiguous_is_refused(tmp_path, content, message):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, content)
