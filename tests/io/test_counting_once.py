"""Each image is in a batch's summary once, whatever its files are called and wherever they are."""

import shutil
import threading
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tifffile
import zarr

import napari_nnseg as nnseg
from napari_nnseg.cli import main
from napari_nnseg.io.images import digests
from napari_nnseg.io.images.finding import find_images, image_at
from napari_nnseg.study.batch import job
from tests.scenes import discs


@pytest.fixture(scope="module")
def model():
    return nnseg.train(*discs()[:2], method="cpn")


def save(path, seed):
    path.parent.mkdir(exist_ok=True, parents=True)
    tifffile.imwrite(path, values := np.roll(discs(seed=seed)[0], 5 * seed, 0))
    return values


@pytest.fixture
def images(tmp_path):
    for seed, name in enumerate("abc"):
        save(tmp_path / "in" / f"{name}.tif", seed)
    return tmp_path / "in"


@pytest.fixture
def released(tmp_path):
    """Two folders of results as version 0.1 left them, with their model and images."""
    zipfile.ZipFile(Path(__file__).parents[1] / "fixtures" / "batch-v1.zip").extractall(tmp_path)
    return nnseg.load(tmp_path / "model.nnseg")


def files_of(batch):
    return batch.summary.query("class_id == 1").file.tolist()


def test_a_released_batch_is_finished_and_its_ome_set_is_counted_once(tmp_path, released):
    before = pd.read_csv(tmp_path / "plain" / "summary.csv")
    for _ in range(2):
        batch = nnseg.predict_files(released, tmp_path / "in", tmp_path / "plain")
        assert (len(batch.skipped), batch.done, batch.failed) == (3, [], {})
        once = before[~before.file.isin(["z1.ome.tif", "z2.ome.tif"])]
        assert batch.summary.pixels.tolist() == once.pixels.tolist()
    save(tmp_path / "in" / "new.tif", 1)
    (tmp_path / "in" / "a.tif").rename(tmp_path / "in" / "renamed.tif")
    batch = nnseg.predict_files(released, tmp_path / "in", tmp_path / "plain")
    assert files_of(batch) == ["b é.png", "new.tif", "renamed.tif", *["z0.ome.tif"] * 3]
    assert [each.name for each in batch.done] == [
        "new.tif"
    ] and batch.summary.model_id.nunique() == 1


def test_a_released_batch_with_every_setting_is_finished(tmp_path, released):
    batch = nnseg.predict_files(
        released,
        tmp_path / "in" / "a.tif",
        tmp_path / "full",
        pixel_size=0.5,
        regions=tmp_path / "regions.geojson",
        within=[nnseg.Shape.rectangle(2, 2, 40, 30)],
        ignore=1,
        min_size=3,
        split=True,
        outputs="uncertainty",
        suffix=".ome.tif",
    )
    assert len(batch.skipped) == 1 and set(batch.summary.region_name) == {"left"}


def test_an_ome_set_in_three_files_has_three_planes(tmp_path, released):
    batch = nnseg.predict_files(released, tmp_path / "in", tmp_path / "out")
    assert files_of(batch) == ["a.tif", "b é.png", *["z0.ome.tif"] * 3]
    with (tmp_path / "in" / "z2.ome.tif").open("ab") as file:
        file.write(b"\0")
    (reason,) = nnseg.predict_files(released, tmp_path / "in", tmp_path / "out").failed.values()
    assert "changed" in reason


@pytest.mark.parametrize("large", [False, True])
def test_a_renamed_or_moved_input_keeps_its_results(model, images, tmp_path, monkeypatch, large):
    for module in (digests, job) if large else ():
        monkeypatch.setattr(module, "WHOLE_DIGEST_BYTES", 100)
    first = nnseg.predict_files(model, images, tmp_path / "out")
    (images / "a.tif").rename(images / "a2.tif")
    (images / "c.tif").rename(moved := tmp_path / "other name.tif")
    batch = nnseg.predict_files(model, [images, moved], tmp_path / "out")
    assert len(batch.skipped) == 3 and files_of(batch) == ["a2.tif", "b.tif", "other name.tif"]
    assert batch.summary.pixels.tolist() == first.summary.pixels.tolist()


def test_inputs_that_pass_their_names_on_keep_their_own_rows(model, images, tmp_path):
    first = nnseg.predict_files(model, images, tmp_path / "out")
    for old, new in ("cd", "bc", "ab"):
        (images / f"{old}.tif").rename(images / f"{new}.tif")
    save(images / "a.tif", 7)
    batch = nnseg.predict_files(model, images, tmp_path / "out")
    assert batch.done == [images / "a.tif"] and len(batch.skipped) == 3
    assert batch.summary.pixels[2:].tolist() == first.summary.pixels.tolist()


def test_a_large_file_is_known_by_its_content_after_a_copy(images, tmp_path, monkeypatch):
    monkeypatch.setattr(digests, "WHOLE_DIGEST_BYTES", 100)
    copy = image_at(shutil.copy(images / "a.tif", tmp_path / "copy.tif"))
    assert (
        copy.digest() == image_at(images / "a.tif").digest() != image_at(images / "b.tif").digest()
    )


def test_copies_are_named(model, images, tmp_path):
    shutil.copy(images / "a.tif", images / "a copy.tif")
    (note,) = nnseg.predict_files(model, images, tmp_path / "out").notes
    assert "a.tif and a copy.tif" in note


def test_subfolders_are_named_or_taken(model, images, link):
    save(images / "day 2" / "deep" / "a.tif", 5)
    link(images / "day 2" / "back", images)
    (images / "notes").mkdir()
    for _ in range(2):  # The second time, the results are a subfolder too.
        (note,) = nnseg.predict_files(model, images, images / "out").notes
        assert "1 subfolder(s) were left out: day 2." in note
    batch = nnseg.predict_files(model, images, images / "out", subfolders=True)
    assert not batch.notes and files_of(batch) == ["a.tif", "b.tif", "c.tif", "a.tif"]
    with pytest.raises(ValueError, match="option subfolders"):
        find_images(images / "day 2")


def test_a_second_batch_waits_and_the_summary_has_all_rows(model, images, tmp_path):
    running, waiting = threading.Event(), threading.Event()

    def hold(_share):
        running.set()
        assert waiting.wait(30)

    arguments = model, images / "a.tif", tmp_path / "out"
    first = threading.Thread(target=nnseg.predict_files, args=arguments, kwargs={"progress": hold})
    first.start()
    assert running.wait(30)
    with pytest.warns(UserWarning, match="Waiting for another batch"):
        nnseg.predict_files(
            model, images / "b.tif", tmp_path / "out", progress=lambda _: waiting.set()
        )
    first.join()
    assert pd.read_csv(tmp_path / "out" / "summary.csv").file.unique().tolist() == [
        "a.tif",
        "b.tif",
    ]


@pytest.mark.parametrize("overwrite", [False, True])
def test_labels_that_the_user_edited_are_kept_and_counted(model, images, tmp_path, overwrite):
    out = tmp_path / "out"
    nnseg.predict_files(model, images, out, objects=True)
    edited = np.ones_like(tifffile.imread(out / "a_labels.tif"))
    edited[:4, :5] = 2
    tifffile.imwrite(out / "a_labels.tif", edited)
    for outputs in ([], ["uncertainty"], ["uncertainty"]):
        batch = nnseg.predict_files(
            model, images, out, objects=True, outputs=outputs, overwrite=overwrite
        )
        assert not batch.failed and batch.summary.pixels[:2].tolist() == [edited.size - 20, 20]
        assert pd.read_csv(out / "a_objects.csv").pixels.tolist() == [20, edited.size - 20]
    assert len(batch.skipped) == 3 and np.array_equal(tifffile.imread(out / "a_labels.tif"), edited)


def test_min_size_is_in_full_size_pixels_flat_or_as_a_pyramid():
    small = np.zeros((60, 80), np.uint8)
    small[5:17, 5:17] = small[30:45, 10:25] = small[10:16, 50:56] = 200
    flat = small.repeat(2, 0).repeat(2, 1)
    model = nnseg.train(flat, 1 + (flat > 0), method="cpn", window=1, downsample=2)
    for image in (flat, [flat, small]):
        table = nnseg.measure_objects(model.on(image), min_size=400, ignore=1)
        np.testing.assert_allclose(table.x, [21.5, 34.5], atol=0.5)


def test_a_plate_gives_its_wells(model, tmp_path):
    plate = zarr.create_group(tmp_path / "in" / "p.ome.zarr")
    plate.attrs["plate"] = {"wells": [{"path": "A/1"}, {"path": "B/1"}]}
    pyramid = {"axes": ["y", "x"], "datasets": [{"path": "0"}]}
    for seed, row in enumerate("AB"):
        well = plate.create_group(row).create_group(
            "1", attributes={"well": {"images": [{"path": "0"}, {"path": "1"}]}}
        )
        for field in range(2):
            image = well.create_group(str(field), attributes={"multiscales": [pyramid]})
            image.create_array("0", data=discs(seed=seed)[0])
    batch = nnseg.predict_files(model, tmp_path / "in", tmp_path / "out")
    assert files_of(batch) == ["p_A_1.ome.zarr"] * 2 + ["p_B_1.ome.zarr"] * 2
    assert (
        batch.summary.p.unique().tolist() == [0, 1] and (tmp_path / "out/p_B_1_labels.tif").exists()
    )


GUID = "0F8E4C1A-3B2D-4E5F-8A9B-1C2D3E4F5A6"
NAMINGS = {
    "_w{channel}": ("A01_s1_w1.tif", "A01_s1_w2.tif", "A01_s1.tif", ("w1", "w2")),
    "_w{channel}_": ("x_w1DAPI_s1.TIF", "x_w2GFP_s1.TIF", "x_s1.TIF", ("w1DAPI", "w2GFP")),
    "w{channel}": (f"A01_w1{GUID}B.tif", f"A01_w2{GUID}C.tif", "A01.tif", ("w1", "w2")),
    "d{channel}": ("old_D03f00d0.tif", "old_D03f00d1.tif", "old_D03f00.tif", ("d0", "d1")),
    "_ch{channel}": ("a_ch2.ome.tif", "a_ch10.ome.tif", "a.ome.tif", ("ch2", "ch10")),
    "C{channel}-": ("C1-Cell-3.tif", "C2-Cell-3.tif", "Cell-3.tif", ("C1", "C2")),
    "_{channel}": ("my_cell_DAPI.tif", "my_cell_GFP.tif", "my_cell.tif", ("DAPI", "GFP")),
}


@pytest.mark.parametrize("pattern", NAMINGS)
def test_channel_files_are_one_image(tmp_path, pattern):
    *files, name, channels = NAMINGS[pattern]
    values = [save(tmp_path / file, seed) for seed, file in enumerate(files)]
    (found,) = find_images(tmp_path, file_pattern=pattern).images
    assert found == image_at(tmp_path / files[1], pattern) and found.name == name
    image = nnseg.read_image(tmp_path / files[1], file_pattern=pattern)
    assert (image.axes, image.name, image.channel_names) == ("CYX", name, channels)
    assert np.array_equal(image.levels[0], values)


def test_a_wells_fields_and_channels_on_the_command_line(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for seed, (well, field, channel) in enumerate(np.ndindex(2, 3, 2)):
        save(tmp_path / "in" / f"A0{well}_s{field}_w{channel + 1}.tif", seed)
    assert '"_w{channel}"' in find_images("in").notes[0]
    (tmp_path / "marks").mkdir()
    for well in range(2):
        shapes = [nnseg.Shape.rectangle(9 * id, 0, 8, 8, id) for id in (1, 2)]
        nnseg.write_annotations(f"marks/A0{well}.geojson", shapes)
    pattern = ["--file-pattern", "_s{field}_w{channel}"]
    assert not main(["train", "in", "marks", "-o", "m.nnseg", "--method", "cpn", *pattern])
    assert not main(["predict", "m.nnseg", "in", "-o", "out", *pattern])
    assert "2 labelled" in capsys.readouterr().out
    image = nnseg.read_image("in/A01_s2_w1.tif", file_pattern=pattern[1])
    assert image.axes == "PCYX"
    assert np.array_equal(
        nnseg.read_labels("out/A01_labels.tif").array(), nnseg.load("m.nnseg").predict(image)
    )


def test_files_that_do_not_make_one_image_are_refused(tmp_path):
    for name in ("a_s1_w1", "a_s1_w2", "a_s2_w1"):
        save(tmp_path / f"{name}.tif", 0)
    with pytest.raises(ValueError, match="none for s2, w2"):
        nnseg.read_image(tmp_path / "a_s1_w1.tif", file_pattern="_s{field}_w{channel}")
    tifffile.imwrite(tmp_path / "a_s2_w2.tif", np.zeros((5, 5), np.uint8))
    with pytest.raises(ValueError, match=r"a_s2_w2\.tif differs"):
        nnseg.read_image(tmp_path / "a_s2_w1.tif", file_pattern="_w{channel}")


@pytest.mark.parametrize("pattern", ["_w", "_w*", "{channel}", "_{well}", "_{z}{t}", "_{z}_{z}"])
def test_a_pattern_that_means_nothing_is_refused(images, pattern):
    with pytest.raises(ValueError, match="file_pattern is the part"):
        find_images(images, file_pattern=pattern)


def test_corrections_count_and_outlast_a_run_that_is_not_given_them(model, images, tmp_path):
    def run(side=None, **settings):
        erased = nnseg.Annotations([nnseg.Shape.rectangle(0, 0, side, side)] if side else [])
        given = {} if side is None else {str(images / "a.tif"): erased}
        batch = nnseg.predict_files(model, images, tmp_path / "out", corrections=given, **settings)
        labels = tifffile.imread(tmp_path / "out" / "a_labels.tif")
        assert not batch.failed and batch.summary.pixels[:2].sum() == np.count_nonzero(labels)
        return len(batch.done), (labels == 0).sum()

    assert run(objects=True) == (3, 0)
    assert run(10) == (1, 100) and not (tmp_path / "out" / "a_objects.csv").exists()
    assert [run(10), run(), run(0), run(5)] == [(0, 100), (0, 100), (1, 0), (1, 25)]
    assert run(outputs="uncertainty") == (3, 25)


def test_a_tile_in_two_files_is_classified_once(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed, (kind, channel) in enumerate(np.ndindex(2, 2)):
        save(tmp_path / "tiles" / f"kind {kind}" / f"a_w{channel}.tif", seed)
    pattern = ["--file-pattern", "_w{channel}"]
    assert not main(["train", "tiles", "-o", "m.nnseg", "--method", "cpn", *pattern])
    assert not main(["classify", "m.nnseg", "tiles", "-o", "classes.csv", *pattern])
    table = pd.read_csv("classes.csv")
    assert len(table) == 2 and table.error.isna().all()


def test_a_wrong_pattern_costs_no_finished_results(model, tmp_path):
    for seed in range(2):
        save(tmp_path / "in" / f"mouse_{seed}.tif", seed)
    nnseg.predict_files(model, tmp_path / "in", tmp_path / "out")
    assert nnseg.predict_files(
        model, tmp_path / "in", tmp_path / "out", file_pattern="_{channel}"
    ).failed
    assert len(nnseg.predict_files(model, tmp_path / "in", tmp_path / "out").skipped) == 2
