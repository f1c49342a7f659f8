"""Objects in files, batches and commands: the same numbers everywhere."""

import json

import numpy as np
import pandas as pd
import pytest
import roifile
import shapely
import tifffile

import napari_nnseg as nnseg
from napari_nnseg import Annotations, Shape
from napari_nnseg.cli import main
from napari_nnseg.data.raster import covered
from napari_nnseg.data.windows import whole
from napari_nnseg.pipeline.objects import splitting
from tests.nuclei import BRIGHT, CENTRES, MARKS, discs, field, nucleus_model


@pytest.fixture(scope="module")
def model():
    return nucleus_model().with_threshold("mean_intensity", 140)


def drawn(path, shape):
    shapes = nnseg.read_annotations(path).shapes
    return sum(int(each.name) * covered(each.geometry, whole(shape)) for each in shapes)


def detections(path, shape):
    features = json.loads(path.read_text())["features"]
    ids = sum(
        int(each["properties"]["name"])
        * covered(shapely.geometry.shape(each["geometry"]), whole(shape))
        for each in features
    )
    return ids, {int(each["properties"]["name"]): each["properties"] for each in features}


def test_masks_detections_and_rois_have_the_tables_numbers(model, tmp_path, monkeypatch):
    monkeypatch.setattr(splitting, "_GROUP_PIXELS", 2000)
    prediction = model.on(field(), pixel_size=0.5)
    ids, table = prediction.array("objects"), nnseg.measure_objects(prediction)
    for name in ("a.tif", "a.geojson", "a.zip"):
        nnseg.write_objects(prediction, tmp_path / name)
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "a.tif"), ids)
    np.testing.assert_array_equal(drawn(tmp_path / "a.zip", ids.shape), ids)
    outlined, properties = detections(tmp_path / "a.geojson", ids.shape)
    np.testing.assert_array_equal(outlined, ids)
    for row in table.itertuples():
        assert properties[row.object]["classification"]["name"] == row.kind
        assert properties[row.object]["measurements"]["perimeter_um"] == row.perimeter_um
    with pytest.raises(ValueError, match="exists"):
        nnseg.write_objects(prediction, tmp_path / "a.geojson")


def test_a_roi_keeps_its_hole_and_its_plane(tmp_path):
    ring = discs((30, 30), [(15, 15)], 10) ^ discs((30, 30), [(15, 15)], 4)
    nnseg.write_objects(ring, tmp_path / "a.zip")
    np.testing.assert_array_equal(drawn(tmp_path / "a.zip", ring.shape), ring)
    for name in ("b.zip", "b.geojson"):
        nnseg.write_objects(np.stack([0 * ring, ring, ring]), tmp_path / name, axes="ZYX")
    assert [(r.name, r.position) for r in roifile.roiread(tmp_path / "b.zip")] == [
        ("1", 2),
        ("1", 3),
    ]
    features = json.loads((tmp_path / "b.geojson").read_text())["features"]
    assert [each["geometry"]["plane"]["z"] for each in features] == [1, 2]


def test_rois_of_a_movie_have_a_plain_position_and_those_of_a_hyperstack_both(tmp_path):
    dot = discs((30, 30), [(15, 15)], 5)
    nnseg.write_objects(np.stack([0 * dot, dot]), tmp_path / "t.zip", axes="TYX")
    nnseg.write_objects(
        np.multiply.outer([[0, 0, 0], [0, 0, 1]], dot), tmp_path / "tz.zip", axes="TZYX"
    )
    (movie,), (both,) = (roifile.roiread(tmp_path / name) for name in ("t.zip", "tz.zip"))
    assert (movie.position, movie.z_position, movie.t_position) == (2, 0, 0)
    assert (both.z_position, both.t_position) == (3, 2)


def test_a_batch_counts_and_follows_fixes(model, tmp_path):
    for name in "ab":
        tifffile.imwrite(tmp_path / f"{name}.tif", field())
    files, out = [tmp_path / "a.tif", tmp_path / "b.tif"], tmp_path / "out"
    options = {"objects": True, "outputs": ["objects", "detections", "rois"], "pixel_size": 1}
    batch = nnseg.predict_files(model, files, out, **options)
    counts = batch.summary.dropna(subset="count")[["count", "count_positive"]]
    assert counts.values.tolist() == [[len(CENTRES), BRIGHT.sum()]] * 2
    assert len(nnseg.predict_files(model, files, out, **options).skipped) == 2

    delete = Annotations([Shape(shapely.Point(CENTRES[0, ::-1]), kind="delete")])
    batch = nnseg.predict_files(model, files, out, corrections={files[0]: delete}, **options)
    assert batch.summary["count"].dropna().tolist() == [len(CENTRES) - 1, len(CENTRES)]
    ids = tifffile.imread(out / "a_objects.tif")
    assert (
        pd.read_csv(out / "a_objects.csv").pixels.tolist() == np.bincount(ids.ravel())[1:].tolist()
    )
    np.testing.assert_array_equal(drawn(out / "a_rois.zip", ids.shape), ids)
    np.testing.assert_array_equal(detections(out / "a_detections.geojson", ids.shape)[0], ids)

    labels = nnseg.read_labels(out / "a_labels.tif").array()
    labels[0, 0] = 0
    nnseg.write_labels(labels, out / "a_labels.tif", overwrite=True, classes=model.classes)
    refused = nnseg.predict_files(model, files, out, **options).failed
    assert "Give the corrections again" in refused[files[0]]
    batch = nnseg.predict_files(model, files, out, corrections={files[0]: delete}, **options)
    assert batch.done == files[:1]
    assert batch.summary["count"].dropna().tolist() == [len(CENTRES) - 1, len(CENTRES)]


def test_a_cluster_finds_the_same_objects(model, tmp_path):
    distributed = pytest.importorskip("distributed")
    tifffile.imwrite(tmp_path / "a.tif", field())
    expected = model.predict(field(), output="objects")
    with distributed.Client(processes=False, n_workers=1, dashboard_address=None):
        batch = nnseg.predict_files(model, tmp_path / "a.tif", tmp_path / "out", outputs="objects")
        lazy = model.predict(field(), output="objects", lazy=True).compute()
    assert not batch.failed
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "out/a_objects.tif"), expected)
    np.testing.assert_array_equal(lazy, expected)


def test_commands_count(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tifffile.imwrite("a.tif", field())
    nnseg.write_annotations("a.geojson", MARKS)
    segment = "segment a.tif a.geojson --count nucleus --result objects -o a.zip --ring 3"
    assert not main(f"{segment} --objects a.csv --areas b.csv --save-model m.nnseg".split())
    assert len(roifile.roiread("a.zip")) == pd.read_csv("b.csv")["count"].sum() == len(CENTRES)
    assert (pd.read_csv("a.csv").around_pixels > 0).all()
    assert not main(["predict", "m.nnseg", "a.tif", "-o", "out", "--splitting", "0"])
    assert pd.read_csv("out/summary.csv")["count"].sum() == len(CENTRES) / 2
