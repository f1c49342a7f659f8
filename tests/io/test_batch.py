import os
import shutil

import numpy as np
import pandas as pd
import pytest
import tifffile

import napari_nnseg as nnseg
from napari_nnseg import read_labels
from napari_nnseg.study.batch import running as batch_module
from tests.scenes import discs


@pytest.fixture(scope="module")
def model():
    return nnseg.train(*discs()[:2], method="cpn")


@pytest.fixture(scope="module")
def other_model():
    return nnseg.train(*discs()[:2], method="cpn", window=3)


@pytest.fixture(params=["whole files", "tiles"])
def study(request, tmp_path, monkeypatch):
    """Three images, and the folder for their results."""
    monkeypatch.setattr(batch_module, "thread_count", lambda: 2)
    if request.param == "tiles":
        monkeypatch.setattr(batch_module, "_SMALL_BYTES", 0)
        monkeypatch.setattr(batch_module, "_MEDIUM_BYTES", 0)
    for seed, name in enumerate(["a.tif", "b é.TIF", "c.tif"]):
        save(tmp_path / "in" / name, seed)
    return tmp_path / "in", tmp_path / "out"


def save(path, seed):
    path.parent.mkdir(exist_ok=True)
    tifffile.imwrite(path, np.roll(discs(seed=seed)[0], 5 * seed, 0))


def contents(folder):
    return {each.name: each.read_bytes() for each in folder.iterdir() if each.is_file()}


def names(paths):
    return sorted(each.name for each in paths)


def test_labels_and_one_summary_that_names_the_model(model, study):
    images, out = study
    shares = []
    batch = nnseg.predict_files(
        model, images, out, model_name="m", pixel_size=2, objects=True, progress=shares.append
    )
    assert len(batch.done) == 3 and not batch.failed
    assert shares == sorted(shares) and shares[-1] == 1
    expected = model.predict(tifffile.imread(images / "c.tif"))
    np.testing.assert_array_equal(tifffile.imread(out / "c_labels.tif"), expected)
    summary = pd.read_csv(out / "summary.csv")
    assert summary.file.unique().tolist() == ["a.tif", "b é.TIF", "c.tif"]
    assert summary.area_um2[-2:].tolist() == (4 * np.bincount(expected.ravel())[1:]).tolist()
    assert set(summary.model) == {"m"} and set(summary.version) == {nnseg.__version__}
    assert pd.read_csv(out / "c_objects.csv").pixels.sum() == expected.size


def test_a_rerun_skips_what_is_finished_and_keeps_its_rows(model, study):
    images, out = study
    nnseg.predict_files(model, images, out)
    before = contents(out)
    os.utime(images / "a.tif", (1, 1))
    assert len(nnseg.predict_files(model, images, out).skipped) == 3
    assert contents(out) == before
    save(images / "d.tif", 4)
    (out / "a_labels.tif").unlink()
    batch = nnseg.predict_files(model, [images / "a.tif", images / "d.tif"], out)
    assert names(batch.done) == ["a.tif", "d.tif"] and batch.summary.file.nunique() == 4
    assert len(nnseg.predict_files(model, images, out, objects=True).done) == 4


def test_moved_inputs_are_not_counted_twice(model, study):
    images, out = study
    nnseg.predict_files(model, images, out)
    batch = nnseg.predict_files(model, images.rename(images.with_name("moved")), out)
    assert len(batch.skipped) == 3 and len(batch.summary) == 6
    assert batch.summary.folder.str.endswith("moved").all()


def test_another_models_results_are_never_passed_off(model, other_model, study):
    images, out = study
    first = nnseg.predict_files(model, images, out, objects=True)
    before = contents(out)
    for used, settings in ((other_model, {}), (model, {"ignore": 1})):
        with pytest.raises(ValueError, match="another model"):
            nnseg.predict_files(used, images, out, **settings)
    assert contents(out) == before
    batch = nnseg.predict_files(other_model, images / "a.tif", out, overwrite=True)
    assert set(batch.summary.file) == {"a.tif"} and "2 older" in batch.notes[0]
    assert set(batch.summary.model_id).isdisjoint(first.summary.model_id)
    assert not (out / "a_objects.csv").exists()


@pytest.mark.parametrize("change", ["input", "labels", "pixel_size", "min_size"])
def test_what_has_changed_is_neither_finished_nor_replaced_unasked(model, study, change):
    images, out = study
    nnseg.predict_files(model, images, out, objects=True)
    settings = {"objects": True}
    if change == "input":  # With the same size and time.
        old = (images / "a.tif").stat()
        save(images / "a.tif", 9)
        if os.name != "nt":  # Windows has no second time that would still show the change.
            os.utime(images / "a.tif", ns=(old.st_atime_ns, old.st_mtime_ns))
    elif change == "labels":
        (out / "a_labels.tif").write_bytes(b"corrected")
    else:
        settings[change] = 3
    before = (out / "a_labels.tif").read_bytes()
    batch = nnseg.predict_files(model, images / "a.tif", out, **settings)
    assert "overwrite" in batch.failed[images / "a.tif"] and not batch.skipped
    assert batch.summary.query("file == 'a.tif'").pixels.isna().all()
    assert (out / "a_labels.tif").read_bytes() == before
    assert nnseg.predict_files(model, images / "a.tif", out, overwrite=True, **settings).done


def test_the_users_own_files_are_left_alone(model, study):
    images, out = study
    out.mkdir()
    (out / "summary.csv").write_text("mine")
    with pytest.raises(ValueError, match=r"summary\.csv exists"):
        nnseg.predict_files(model, images, out)
    (out / "summary.csv").rename(out / "a_labels.tif")
    assert names(nnseg.predict_files(model, images, out).failed) == ["a.tif"]
    assert (out / "a_labels.tif").read_text() == "mine"


def test_bad_files_do_not_stop_the_rest(model, study):
    images, out = study
    (images / "b2.tif").write_bytes((images / "a.tif").read_bytes()[:300])
    tifffile.imwrite(images / "b3.tif", discs(channels=3)[0])
    heard = {}
    batch = nnseg.predict_files(
        model, [images, images / "gone.tif"], out, on_failure=heard.__setitem__
    )
    assert len(batch.done) == 3 and names(batch.failed) == ["b2.tif", "b3.tif", "gone.tif"]
    assert heard == batch.failed and batch.summary.error.count() == 3
    assert names(out.glob("*.tif")) == ["a_labels.tif", "b é_labels.tif", "c_labels.tif"]


def test_inputs_with_one_name_all_get_results(model, study):
    images, out = study
    twins = [images / "a.tif", images / "a.tiff", images.parent / "day2" / "A.tif"]
    for seed, twin in enumerate(twins):
        save(twin, seed)
    summary = nnseg.predict_files(model, twins, out).summary
    assert summary.labels.str.lower().nunique() == 3
    for twin, name in zip(twins, summary.labels[::2], strict=True):
        expected = model.predict(tifffile.imread(twin))
        np.testing.assert_array_equal(tifffile.imread(out / name), expected)
    assert len(nnseg.predict_files(model, twins[::-1], out).skipped) == 3


def test_results_are_not_inputs_and_inputs_are_not_replaced(model, study):
    images, out = study
    save(images / "a_labels.tif", 7)
    mine = (images / "a_labels.tif").read_bytes()
    assert len(nnseg.predict_files(model, images, images, overwrite=True).done) == 4
    assert (images / "a_labels.tif").read_bytes() == mine
    for name in ("other.tif", "other.png", "other.ome.zarr"):
        nnseg.write_labels(discs()[2], images / name, classes=model.classes)
    again = nnseg.predict_files(model, images, images)
    assert len(again.skipped) == 4 and not again.done
    assert len(nnseg.predict_files(model, images.glob("[abc]*"), out).done) == 4


@pytest.mark.parametrize("stop", [KeyboardInterrupt, ValueError])
def test_cancelling_keeps_whole_results_only(model, study, stop):
    images, out = study
    for seed in range(8):
        save(images / f"more{seed}.tif", seed)

    def cancel(share):
        if share > 0.15:
            raise stop

    with pytest.raises(stop):
        nnseg.predict_files(model, images, out, progress=cancel)
    summary = pd.read_csv(out / "summary.csv")
    assert sorted(set(summary.labels)) == names(out.glob("*.tif")) and not summary.error.any()
    assert not list(out.rglob("*.part"))
    batch = nnseg.predict_files(model, images, out)
    assert batch.done and len(batch.skipped) == summary.file.nunique() and len(batch.summary) == 22


def test_each_image_can_have_its_own_regions(model, study):
    images, out = study
    (drawn := images.parent / "regions").mkdir()

    def draw(stem, width):
        shapes = [nnseg.Shape.rectangle(0, 0, width, 10, name="=x")]
        nnseg.write_annotations(drawn / f"{stem}.geojson", nnseg.Annotations(shapes))

    draw("a", 20)
    draw("c", 30)
    batch = nnseg.predict_files(model, images, out, within=drawn, regions=drawn)
    assert "b é.geojson" in batch.failed[images / "b é.TIF"]
    assert batch.summary.groupby("file").pixels.sum()[["a.tif", "c.tif"]].tolist() == [200, 300]
    assert np.count_nonzero(tifffile.imread(out / "a_labels.tif")) == 200
    draw("a", 25)
    assert names(nnseg.predict_files(model, images, out, within=drawn, regions=drawn).skipped) == [
        "c.tif"
    ]


def test_a_changed_mask_is_another_setting(model, study):
    images, out = study
    mask = discs()[1] > 0
    assert (
        nnseg.predict_files(model, images, out, within=mask).summary.pixels.sum() == 3 * mask.sum()
    )
    assert not nnseg.predict_files(model, images, out, within=mask.copy()).done
    with pytest.raises(ValueError, match="other regions"):
        nnseg.predict_files(model, images, out, within=~mask)


def test_other_formats_and_outputs(model, study):
    images, out = study
    settings = {"suffix": "ome.zarr", "outputs": "probabilities"}
    nnseg.predict_files(model, images, out, **settings)
    expected = model.predict(tifffile.imread(images / "a.tif"))
    np.testing.assert_array_equal(read_labels(out / "a_labels.ome.zarr").array(), expected)
    shutil.rmtree(out / "c_probabilities.ome.zarr")
    assert names(nnseg.predict_files(model, images, out, **settings).done) == ["c.tif"]


@pytest.mark.parametrize(
    "settings", [{"suffix": "jpg"}, {"outputs": ["nope"]}, {"ignore": "nope"}, {"min_size": -1}]
)
def test_bad_settings_are_refused_before_any_work(model, tmp_path, settings):
    save(tmp_path / "a.tif", 0)
    with pytest.raises(ValueError, match=r"jpg|nope|min_size"):
        nnseg.predict_files(model, tmp_path, tmp_path / "out", **settings)
    assert not (tmp_path / "out").exists()


def test_an_array_of_labels_is_written_with_its_classes(model, tmp_path):
    labels = model.predict(discs()[0])
    nnseg.write_labels(labels, tmp_path / "a.tif", classes=model.classes, pixel_size=0.5)
    result = read_labels(tmp_path / "a.tif")
    assert result.classes == model.classes and result.spacing == {"Y": 0.5, "X": 0.5}
    np.testing.assert_array_equal(result.array(), labels)


def test_the_summary_says_what_is_unfamiliar_and_what_was_assumed(tmp_path):
    image, marks, _ = discs()
    model = nnseg.train(image, marks, method="cpn", pixel_size=0.5)
    tifffile.imwrite(
        tmp_path / "a.ome.tif", image, metadata={"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5}
    )
    tifffile.imwrite(
        tmp_path / "b.tif", other := np.indices(image.shape, np.uint8)[0] % 2 * 254 + 1
    )
    batch = nnseg.predict_files(model, tmp_path, tmp_path / "out")
    (note,) = batch.notes
    assert note.startswith("b.tif") and "0.5 µm" in note
    again = nnseg.predict_files(model, tmp_path, tmp_path / "out")
    for summary in (pd.read_csv(batch.summary_path), again.summary):
        known, unknown = summary.drop_duplicates("file").itertuples()
        assert known.unfamiliar < 0.05 and np.isnan(known.assumed_pixel_size_um)
        assert unknown.unfamiliar > 0.9 and unknown.assumed_pixel_size_um == 0.5
    (row, _) = nnseg.class_areas(model.on(other)).itertuples()
    assert (row.unfamiliar, row.assumed_pixel_size_um) == (unknown.unfamiliar, 0.5)
