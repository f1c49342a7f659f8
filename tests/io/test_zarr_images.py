import pickle

import numpy as np
import pytest
import zarr

from napari_nnseg.io.images.opening import read_image

VALUES = np.random.default_rng(0).integers(0, 999, (1, 2, 3, 20, 30), np.uint16)


def store(path, version):
    pyramid = {"datasets": [{"path": "0"}, {"path": "s1"}], "version": version}
    if version == "0.3":
        pyramid["axes"] = list("tczyx")
    if version >= "0.4":
        pyramid["axes"] = [{"name": "t", "type": "time"}, {"name": "stain", "type": "channel"}]
        pyramid["axes"] += [{"name": axis, "type": "space", "unit": "nanometer"} for axis in "zyx"]
        for owner, scale in [(pyramid["datasets"][0], [1, 1, 10, 2, 2]), (pyramid, [100] * 5)]:
            owner["coordinateTransformations"] = [{"type": "scale", "scale": scale}]
    metadata = {"multiscales": [pyramid], "omero": {"channels": [{"label": "a"}, {"label": "b"}]}}
    new = version == "0.5"
    group = zarr.create_group(
        path, zarr_format=2 + new, attributes={"ome": metadata} if new else metadata
    )
    keys = {"name": "v2", "separator": "." if version == "0.1" else "/"}
    for name, values in [("0", VALUES), ("s1", VALUES[..., ::2, ::2])]:
        group.create_array(name, data=values, chunks=(1, 1, 1, 8, 8), chunk_key_encoding=keys)
    return path


@pytest.mark.parametrize("version", ["0.1", "0.2", "0.3", "0.4", "0.5"])
def test_every_version(tmp_path, version):
    image = pickle.loads(pickle.dumps(read_image(store(tmp_path / "é a.ome.zarr", version))))
    assert (image.axes, image.channel_names) == ("CZYX", ("a", "b"))
    assert image.spacing == pytest.approx({"Z": 1, "Y": 0.2, "X": 0.2} if version > "0.3" else {})
    assert np.array_equal(image.levels[0][:, 1, 3:17:2], VALUES[0, :, 1, 3:17:2])
    assert np.array_equal(image.levels[1], VALUES[0, ..., ::2, ::2])


def test_the_series_of_a_converted_file_are_all_there(tmp_path):
    zarr.create_group(tmp_path, zarr_format=2, attributes={"bioformats2raw.layout": 3})
    for series in "01":
        store(tmp_path / series, "0.4")
    assert read_image(tmp_path).sizes == {"P": 2, "C": 2, "Z": 3, "Y": 20, "X": 30}


def test_a_plate_points_to_its_wells(tmp_path):
    zarr.create_group(tmp_path, zarr_format=2, attributes={"plate": {"wells": [{"path": "A/1"}]}})
    well = {"well": {"images": [{"path": "0"}]}}
    zarr.create_group(tmp_path / "A/1", zarr_format=2, attributes=well)
    store(tmp_path / "A/1/0", "0.4")
    with pytest.raises(ValueError, match=r"whole plate.*A.1"):
        read_image(tmp_path)
    assert read_image(tmp_path / "A/1").axes == "CZYX"


def test_a_bare_array_and_a_bare_group(tmp_path):
    zarr.create_array(tmp_path / "a.zarr", data=VALUES[0, 0, 0])
    assert read_image(tmp_path / "a.zarr").axes == "YX"
    zarr.create_group(tmp_path / "b.zarr")
    with pytest.raises(ValueError, match="no OME-Zarr image"):
        read_image(tmp_path / "b.zarr")


@pytest.mark.parametrize("names", [("label image", "macro image"), ("label", "overview")])
def test_a_converted_slide_is_its_scan_and_not_its_label(tmp_path, names):
    root = zarr.create_group(tmp_path / "a.zarr")
    for at, name in enumerate([names[0], "scan", names[1]]):
        pyramid = {"name": name, "axes": list("cyx"), "datasets": [{"path": "0"}]}
        image = root.create_group(str(at), attributes={"multiscales": [pyramid]})
        image.create_array("0", data=np.full((3, 8 + at, 9), at, np.uint8))
    assert np.array_equal(read_image(tmp_path / "a.zarr").levels[0], np.ones((3, 9, 9)))
