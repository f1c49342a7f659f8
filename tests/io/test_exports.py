import json
import tracemalloc
from dataclasses import replace

import numpy as np
import PIL.Image
import pytest
import shapely
import tifffile
import zarr

import napari_nnseg as nnseg
from napari_nnseg import LabelClass, read_annotations, read_image, read_labels
from napari_nnseg.core.outputs import OutputKind
from napari_nnseg.data.image import as_image
from napari_nnseg.data.windows import shape_of
from napari_nnseg.io.results import tiff as tiff_exports
from napari_nnseg.io.results.exports import picture_sizes, write_result
from napari_nnseg.pipeline.tiling.result import Layout, Result

CLASSES = (
    LabelClass(2, '=été, <b> & "x"', "#ff0000"),
    LabelClass(7, "glass*", "#00ff00"),
    LabelClass(300, "300", "#0000ff"),
)
STACKS = [".tif", ".ome.tif", ".ome.zarr"]
EVERY = [*STACKS, ".png", ".geojson"]


def labels(shape=(30, 40), axes="YX", classes=CLASSES):
    ids = np.array([0, *(each.id for each in classes)], np.min_scalar_type(classes[-1].id))
    values = np.random.default_rng(0).choice(ids, shape)
    spacing = {axis: size for axis, size in {"Z": 2, "Y": 0.5, "X": 0.25}.items() if axis in axes}
    return Result.of_labels(as_image(values, axes, spacing=spacing), classes)


def result_of(values, axes, kind):
    """``values`` has its channels or classes first."""
    layout = Layout(OutputKind(kind), values.dtype, len(values), axes, values.shape[-len(axes) :])

    def compute(tile):
        return values[:, *tile.plane, *tile.window]

    return Result(layout, compute, (384, 384), CLASSES, {}, True, values.shape[-2:])


@pytest.mark.parametrize("suffix", STACKS)
@pytest.mark.parametrize(
    ("axes", "shape"),
    [
        ("YX", (1, 1)),
        ("ZYX", (3, 9, 3)),
        ("TZYX", (1, 1, 9, 8)),
        ("ZTYX", (2, 3, 9, 8)),
        ("PTZYX", (2, 3, 4, 9, 8)),
        ("XYZ", (9, 8, 3)),
    ],
)
def test_labels_come_back_with_all_they_had(tmp_path, suffix, axes, shape):
    result = replace(labels(shape, axes), full_shape=(90, 80))
    write_result(result, path := tmp_path / f"é a{suffix.upper()}")
    loaded = read_labels(path)
    assert (loaded.layout, loaded.classes) == (result.layout, CLASSES)
    assert (loaded.spacing, loaded.full_shape) == (result.spacing, (90, 80))
    assert np.array_equal(loaded.array(), result.array())
    assert np.array_equal(read_annotations(path).painted, result.array())


@pytest.mark.parametrize("classes", [CLASSES, CLASSES[:2]], ids=["16 bits", "8 bits"])
def test_png(tmp_path, classes):
    write_result(result := labels(classes=classes), tmp_path / "a.png")
    loaded = read_labels(tmp_path / "a.png")
    assert (loaded.classes, loaded.spacing) == (classes, result.spacing)
    assert np.array_equal(loaded.array(), result.array())


@pytest.mark.parametrize("suffix", STACKS)
def test_the_formats_own_metadata_has_the_axes_and_pixel_size(tmp_path, suffix):
    write_result(result := labels((2, 3, 9, 8), "TZYX"), tmp_path / f"a{suffix}")
    image = read_image(tmp_path / f"a{suffix}")
    assert (image.axes, image.spacing) == ("TZYX", result.spacing)
    assert np.array_equal(image.levels[0], result.array())


@pytest.mark.parametrize(("classes", "entry"), [(CLASSES[:2], 7), (CLASSES, 6)])
def test_a_small_tif_is_an_imagej_hyperstack_with_a_lut(tmp_path, classes, entry):
    write_result(result := labels((2, 3, 9, 8), "TZYX", classes), tmp_path / "a.tif")
    with tifffile.TiffFile(tmp_path / "a.tif") as tiff:
        assert np.array_equal(tiff.asarray(), result.array())
        assert [tiff.imagej_metadata[key] for key in ("frames", "slices")] == [2, 3]
        assert tiff.pages.first.colormap[:, entry].tolist() == [0, 65535, 0]


@pytest.mark.parametrize("suffix", STACKS)
def test_large_labels_are_a_pyramid_for_any_tiling(tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(tiff_exports, "_HYPERSTACK_PLANE_PIXELS", 1000)
    result = replace(labels((2, 531, 1101), "ZYX"), tile_shape=(97, 197))
    write_result(result, tmp_path / f"a{suffix}")
    levels = read_image(tmp_path / f"a{suffix}").levels
    for level, step in zip(levels, (1, 2, 4), strict=True):
        assert np.array_equal(level, result.array()[:, ::step, ::step])


@pytest.mark.parametrize("suffix", STACKS)
@pytest.mark.parametrize("tile_shape", [(200, 300), (1024, 1024), (600, 1536), (512, 4200)])
def test_every_level_is_the_mean_of_the_last_for_any_tiling(
    tmp_path, monkeypatch, suffix, tile_shape
):
    monkeypatch.setattr("napari_nnseg.pipeline.tiling.stored._MEMORY_BYTES", 1)
    values = np.random.default_rng(0).integers(0, 256, (1, 603, 4101), np.uint8)
    result = replace(result_of(values, "YX", "picture"), tile_shape=tile_shape)
    shares, expected = [], values[0]
    write_result(result, tmp_path / f"a{suffix}", progress=shares.append)
    levels = read_image(tmp_path / f"a{suffix}").levels
    assert len(levels) == (1 if suffix == ".tif" else 5)
    for level in levels:
        np.testing.assert_array_equal(level, expected)
        even = np.pad(expected, [(0, size % 2) for size in expected.shape], "edge")
        expected = np.rint(even.reshape(len(even) // 2, 2, -1, 2).mean(axis=(1, 3)))
    assert shares == sorted(shares) and shares[-1] == 1 and len(list(tmp_path.iterdir())) == 1


@pytest.mark.parametrize("suffix", STACKS)
def test_probabilities_are_named_channels(tmp_path, suffix):
    values = np.random.default_rng(0).random((3, 2, 10, 600), np.float32)
    write_result(result_of(values, "KZYX", "classes"), path := tmp_path / f"a{suffix}")
    image = read_image(path)
    assert image.channel_names == tuple(each.name for each in CLASSES)
    assert np.array_equal(image.read((1,), np.s_[0:10, 0:600]), values[:, 1])
    if suffix != ".tif":
        mean = values[:, 1].reshape(3, 5, 2, 300, 2).mean(axis=(2, 4))
        assert np.allclose(image.read((1,), np.s_[0:5, 0:300], 1), mean)
    with pytest.raises(ValueError, match="Give a file of labels"):
        read_labels(path)


@pytest.mark.parametrize("suffix", [*STACKS, ".png", ".jpg"])
@pytest.mark.parametrize("axes", ["SYX", "YX"])
def test_pictures(tmp_path, suffix, axes):
    ramps = np.add.outer([0, 40, 90], np.indices((20, 600)).sum(axis=0) // 5).astype(np.uint8)
    values = ramps[: 3 if "S" in axes else 1]
    write_result(result_of(values, axes, "picture"), tmp_path / f"a{suffix}")
    read = read_image(tmp_path / f"a{suffix}").read((), np.s_[0:20, 0:600])
    assert np.abs(read - values.astype(int)).max() <= (3 if suffix == ".jpg" else 0)


@pytest.mark.parametrize("suffix", [*STACKS, ".png"])
def test_numbered_regions(tmp_path, suffix):
    values = np.arange(600, dtype=np.uint32).reshape(1, 20, 30) * (1 if suffix == ".png" else 1000)
    write_result(result_of(values, "YX", "regions"), tmp_path / f"a{suffix}")
    loaded = read_labels(tmp_path / f"a{suffix}")
    assert loaded.layout.kind is OutputKind.OBJECTS
    assert np.array_equal(loaded.array(), values[0])


def test_ome_zarr_label_metadata(tmp_path):
    write_result(labels((600, 8)), tmp_path / "a.ome.zarr")
    metadata = zarr.open_group(tmp_path / "a.ome.zarr").attrs
    assert metadata["image-label"]["colors"][2] == {"label-value": 300, "rgba": [0, 0, 255, 255]}
    assert metadata["image-label"]["properties"][1] == {"label-value": 7, "name": "glass*"}
    (pyramid,) = metadata["multiscales"]
    assert pyramid["axes"][0] == {"name": "y", "type": "space", "unit": "micrometer"}
    assert pyramid["datasets"][1]["coordinateTransformations"][0]["scale"] == [1, 0.5]
    assert (tmp_path / "a.ome.zarr/0/1/0").is_file()


def test_outlines_are_whole_and_at_the_finest_level(tmp_path):
    values = np.zeros((1, 2, 500, 500), np.uint16)
    values[0, 1, 300:400, 350:450] = 7
    write_result(
        replace(result_of(values, "ZYX", "labels"), full_shape=(2000, 1000)), tmp_path / "a.geojson"
    )
    (feature,) = json.loads((tmp_path / "a.geojson").read_text())["features"]
    assert shapely.geometry.shape(feature["geometry"]).equals(shapely.box(700, 1200, 900, 1600))
    assert feature["geometry"]["plane"]["z"] == 1
    assert feature["properties"]["classification"] == {"name": "glass*", "color": [0, 255, 0]}


def never(tile):
    raise AssertionError("Nothing should have been computed.")


@pytest.mark.parametrize(
    ("name", "kind", "shape", "reason"),
    [
        ("a.xyz", "labels", (1, 1, 4, 4), "which format"),
        ("nowhere/a.tif", "labels", (1, 1, 4, 4), "no folder"),
        ("a.jpg", "labels", (1, 1, 4, 4), "would change"),
        ("a.png", "labels", (1, 2, 4, 4), "several planes"),
        ("a.png", "classes", (3, 1, 4, 4), "channels"),
        ("a.geojson", "map", (1, 1, 4, 4), "only labels"),
    ],
)
def test_refusals_come_before_any_work(tmp_path, name, kind, shape, reason):
    result = replace(result_of(np.zeros(shape, np.uint8), "KZYX", kind), compute=never)
    with pytest.raises(ValueError, match=reason):
        write_result(result, tmp_path / name)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("suffix", EVERY)
def test_nothing_is_overwritten_unasked_or_left_half_written(tmp_path, suffix):
    def contents():
        return {each: each.is_dir() or each.read_bytes() for each in tmp_path.rglob("*")}

    def cancel(share):
        if share > 0.5:
            raise KeyboardInterrupt

    path, shares = tmp_path / f"a{suffix}", []
    result = replace(labels(), tile_shape=(8, 8))
    write_result(result, path, progress=shares.append)
    before = contents()
    with pytest.raises(ValueError, match="Choose another name"):
        write_result(replace(result, compute=never), path)
    with pytest.raises(KeyboardInterrupt):
        write_result(result, path, overwrite=True, progress=cancel)
    assert (shares[-1], contents()) == (1, before)
    write_result(labels((5, 5)), path, overwrite=True)
    assert contents() != before


def test_overwriting_never_removes_a_folder_of_something_else(tmp_path):
    (tmp_path / "a.zarr").mkdir()
    with pytest.raises(ValueError, match="is not OME-Zarr"):
        write_result(labels(), tmp_path / "a.zarr", overwrite=True)


def test_a_file_that_appears_during_the_work_is_kept(tmp_path):
    with pytest.raises(ValueError, match="Choose another name"):
        write_result(labels(), tmp_path / "a.tif", progress=lambda _: (tmp_path / "a.tif").touch())
    assert (tmp_path / "a.tif").read_bytes() == b""


@pytest.mark.parametrize("suffix", [*STACKS, ".geojson"])
def test_memory_is_bounded(tmp_path, suffix):
    result = replace(
        labels(),
        layout=Layout(OutputKind.LABELS, np.dtype("u1"), 1, "YX", (30_000, 3000)),
        compute=lambda tile: np.full((1, *shape_of(tile.window)), 2, np.uint8),
        tile_shape=(640, 640),
    )
    tracemalloc.start()
    try:
        write_result(result, tmp_path / f"a{suffix}")
        assert tracemalloc.get_traced_memory()[1] < 45e6
    finally:
        tracemalloc.stop()


def test_a_models_labels_and_the_size_of_its_picture(tmp_path):
    rng = np.random.default_rng(0)
    image = as_image((np.arange(96)[:, None, None] + rng.integers(0, 20, (96, 96, 3))).astype("u1"))
    model = nnseg.train(image, method="svd")
    write_result(model.on(image).result(), tmp_path / "labels.tif")
    assert np.array_equal(tifffile.imread(tmp_path / "labels.tif"), model.predict(image))
    (name,) = (name for name, kind in model.on(image).outputs.items() if kind is OutputKind.PICTURE)
    picture = model.on(image).result(name)
    write_result(picture, tmp_path / "picture.png")
    size, original = picture_sizes(picture, image)
    assert size == (tmp_path / "picture.png").stat().st_size
    PIL.Image.fromarray(image.levels[0]).save(tmp_path / "original.png")
    assert original == pytest.approx((tmp_path / "original.png").stat().st_size, abs=300)
