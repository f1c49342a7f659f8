import gzip
import json
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from roifile import ImagejRoi

from napari_nnseg import Annotations, Shape, read_annotations, write_annotations
from napari_nnseg.io.annotations import geojson
from napari_nnseg.io.annotations.limits import MAX_BYTES, MAX_SHAPES, MAX_VALUES

SAVED = (Path(__file__).parents[1] / "fixtures/annotations-v1.geojson").read_bytes()
ROI = ImagejRoi.frompoints([[1.5, 1], [9, 1], [9, 7], [4, 9]], name="fat").tobytes()
CSV = b"""index,shape-type,vertex-index,axis-0,axis-1,axis-2
0,rectangle,0,2.0,9.5,19.5
0,rectangle,1,2.0,9.5,59.5
0,rectangle,2,2.0,39.5,59.5
0,rectangle,3,2.0,39.5,19.5
1,path,0,0.0,1.0,1.0
1,path,1,0.0,5.0,8.0
"""


def opened(path, content):
    path.write_bytes(content)
    return read_annotations(path)


def zipped(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, 1)
    return path


def test_the_same_marks_however_they_were_saved(tmp_path):
    expected = opened(tmp_path / "a.geojson", SAVED).shapes
    for name, content in {
        "é b.GEOJSON": b"\xef\xbb\xbf" + SAVED.replace(b"\n", b"\r\n"),
        "a.json": SAVED.decode().encode("utf-16"),
        "a.geojson.gz": gzip.compress(SAVED),
    }.items():
        assert opened(tmp_path / name, content).shapes == expected
    assert read_annotations(zipped(tmp_path / "a.zip", {"a.geojson": SAVED})).shapes == expected


def test_a_roi_set_zipped_on_a_mac(tmp_path):
    files = {"set/a.roi": ROI, "set/b.ROI": ROI, "__MACOSX/set/._a.roi": b"junk"}
    assert len(read_annotations(zipped(tmp_path / "RoiSet.ZIP", files)).shapes) == 2


def test_naparis_shapes_are_regions(tmp_path):
    box, path = opened(tmp_path / "a.csv", b"\xef\xbb\xbf" + CSV).shapes
    assert (box.geometry.bounds, box.plane, box.class_id) == ((20, 10, 60, 40), {"Z": 2}, 0)
    assert path.geometry.bounds == (1.5, 1.5, 8.5, 5.5)


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("a.qpdata", b"", "Export objects as GeoJSON"),
        ("a.csv", b"x,y\n1,2\n", "does not begin with index"),
        ("a.csv", CSV.replace(b"1,0.0,5.0", b"1,3.0,5.0"), "one plane"),
        ("a.json", b'{"shapes": []}', "as an annotation file"),
        ("a.json", b'{"type": "Point", "coordinates": [NaN, 1]}', "coordinates"),
        ("a.json", b'{"type": "Point", "coordinates": [1e300, 1]}', "coordinates"),
        ("a.roi", b"", "damaged"),
    ],
)
def test_refusals(tmp_path, name, content, reason):
    with pytest.raises(ValueError, match=reason):
        opened(tmp_path / name, content)


def test_a_save_that_could_not_be_opened_is_refused_and_the_old_file_stays(tmp_path, monkeypatch):
    path, box = tmp_path / "a.geojson", Shape.rectangle(0, 0, 4, 4, 1)
    write_annotations(path, Annotations((box,)))
    monkeypatch.setattr(geojson, "MAX_SHAPES", 2)
    with pytest.raises(ValueError, match=r"Cannot save.*limit"):
        write_annotations(path, Annotations((box,) * 3))
    with pytest.raises(ValueError, match=r"\.geojson"):
        write_annotations(tmp_path / "a.roi", Annotations((box,)))
    assert read_annotations(path).shapes == (box,)
    assert list(tmp_path.iterdir()) == [path]


def loads_or_is_refused_by_name(path, content):
    try:
        loaded = opened(path, content)
    except ValueError as error:
        assert str(path) in str(error)
    else:
        write_annotations(path.with_name("again.geojson"), loaded)
        assert read_annotations(path.with_name("again.geojson")).shapes == loaded.shapes


@settings(max_examples=300)
@given(st.sampled_from([".geojson", ".roi", ".csv", ".zip"]), st.integers(0, 10**6))
def test_damaged_bytes(tmp_path_factory, suffix, seed):
    path, rng = tmp_path_factory.getbasetemp() / f"damaged{suffix}", np.random.default_rng(seed)
    sound = {".geojson": SAVED, ".roi": ROI, ".csv": CSV}.get(suffix)
    content = bytearray(sound or zipped(path, {"a.roi": ROI}).read_bytes())
    for at in rng.integers(len(content), size=rng.integers(1, 4)):
        content[at] = rng.choice([rng.integers(256), rng.choice(content)])
    loads_or_is_refused_by_name(path, content[: rng.choice([None, rng.integers(len(content))])])


@settings(max_examples=300)
@given(
    st.integers(0, 10**6), st.sampled_from([None, -1, 0, 2.5, 1e18, 2**70, "", "a", [], {}, [[1]]])
)
def test_a_wrong_value_anywhere(tmp_path_factory, seed, value):
    document, rng = json.loads(SAVED), np.random.default_rng(seed)
    holder, key = {"": document}, ""
    while isinstance(inner := holder[key], dict | list) and inner and rng.random() < 0.85:
        keys = list(inner) if isinstance(inner, dict) else range(len(inner))
        holder, key = inner, keys[rng.integers(len(keys))]
    holder[key] = value
    path = tmp_path_factory.getbasetemp() / "wrong.geojson"
    loads_or_is_refused_by_name(path, json.dumps(document).encode())


CAPPED = """
import resource, sys
from napari_nnseg import read_annotations
import napari_nnseg.io.annotations.imagej_rois
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 400 * 2**20,) * 2)
for path in sys.argv[1:]:
    try:
        read_annotations(path)
    except ValueError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a memory cap")
def test_past_the_limits_files_are_refused_under_a_memory_cap(tmp_path):
    nested = {"type": "Point", "coordinates": [1, 1]}
    for _ in range(20):
        nested = {"type": "GeometryCollection", "geometries": [nested]}
    vast = SAVED.replace(b"[2, 2, 3]", b"[2, 1000000, 1000000]")
    contents = {
        "values.json": b"[" + b"[]," * MAX_VALUES + b"[]]",
        "shapes.json": b"[" + b"{}," * MAX_SHAPES + b"{}]",
        "deep.json": b"[" * 1_000_000,
        "nested.json": json.dumps(nested).encode(),
        "canvas.json": vast,
        "paint.json": SAVED.replace(b"[2, 2, 3]", b"[2, 50000, 50000]").replace(b"2.0", b"5e4"),
        "bomb.geojson.gz": gzip.compress(bytes(2**24), 1) * 200,
        "rows.csv": b",\n" * MAX_VALUES,
    }
    for name, content in contents.items():
        (tmp_path / name).write_bytes(content)
    zipped(tmp_path / "bomb.zip", {"a.roi": bytes(MAX_BYTES + 1)})
    with (tmp_path / "long.json").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    paths = list(tmp_path.iterdir())
    lines = subprocess.check_output([sys.executable, "-c", CAPPED, *paths], text=True).splitlines()
    assert len(lines) == len(paths)
    assert [line for line in lines if "past the limit" not in line and "nest" not in line] == []


@pytest.mark.parametrize(("separator", "decimal"), [(";", ","), ("\t", "."), (",", ".")])
def test_naparis_shapes_after_a_spreadsheet(tmp_path, separator, decimal):
    rows = [line.split(",") for line in CSV.decode().split()]
    lines = [separator.join(["note", *row[::-1], ""]).replace(".", decimal) for row in rows]
    again = opened(tmp_path / "b.csv", "\r\n".join(lines).encode())
    assert again.shapes == opened(tmp_path / "a.csv", CSV).shapes
