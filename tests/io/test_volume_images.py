import json
import pickle

import numpy as np
import pytest

from napari_nnseg import read_image
from napari_nnseg.io.images.formats import stored_series

VOLUME = np.random.default_rng(0).integers(0, 250, (5, 20, 30), np.uint8)
SPACING = {"Z": 2, "Y": 0.5, "X": 0.25}


@pytest.mark.parametrize(("voxel", "spacing"), [((2500, 5000, 20000), SPACING), (1, {}), (0, {})])
def test_mrc(tmp_path, voxel, spacing):
    mrcfile = pytest.importorskip("mrcfile")
    mrcfile.write(tmp_path / "a.mrc", VOLUME.astype(">f4"), voxel_size=voxel)
    image = read_image(tmp_path / "a.mrc")
    assert image.axes == "ZYX" and image.spacing == pytest.approx(spacing)
    assert np.array_equal(image.levels[0], VOLUME)


def test_an_mrc_stack_of_pictures_needs_axes_and_imods_bytes_have_no_sign(tmp_path):
    mrcfile = pytest.importorskip("mrcfile")
    with mrcfile.new(tmp_path / "a.st", VOLUME.view(np.int8)) as file:
        file.set_image_stack()
    with (tmp_path / "a.st").open("r+b") as file:
        file.seek(152)
        file.write(b"IMOD")
    with pytest.raises(ValueError, match="option axes"):
        read_image(tmp_path / "a.st")
    assert np.array_equal(read_image(tmp_path / "a.st", "TYX").levels[0], VOLUME)


@pytest.mark.parametrize("suffix", [".nii", ".nii.gz"])
@pytest.mark.parametrize(("unit", "per_micron"), [("micron", 1), ("mm", 1e-3)])
def test_nifti(tmp_path, suffix, unit, per_micron):
    nibabel = pytest.importorskip("nibabel")
    stored = nibabel.Nifti1Image(
        VOLUME.T, np.diag([0.25 * per_micron, 0.5 * per_micron, 2 * per_micron, 1])
    )
    stored.header.set_xyzt_units(unit)
    stored.header.set_slope_inter(2, 1)
    stored.to_filename(tmp_path / f"a{suffix}")
    image = read_image(tmp_path / f"a{suffix}")
    assert image.axes == "ZYX" and image.spacing == pytest.approx(SPACING)
    assert np.array_equal(image.levels[0], 2.0 * VOLUME + 1)


@pytest.mark.parametrize("unit", ["unknown", "mm"])
def test_niftis_default_size_is_none(tmp_path, unit):
    nibabel = pytest.importorskip("nibabel")
    stored = nibabel.Nifti1Image(np.stack([VOLUME.T] * 2, -1), np.eye(4))
    stored.header.set_xyzt_units(unit)
    stored.to_filename(tmp_path / "a.nii")
    image = read_image(tmp_path / "a.nii")
    assert (image.axes, image.spacing) == ("TZYX", {})


def test_hdf5_datasets_are_chosen_and_never_stacked(tmp_path):
    h5py = pytest.importorskip("h5py")
    with h5py.File(tmp_path / "a.h5", "w") as file:
        for name in ("labels", "raw/0"):
            data = file.create_dataset(name, data=VOLUME + len(name), compression="gzip")
            data.attrs["axistags"] = json.dumps({"axes": [{"key": key} for key in "zyx"]})
            data.attrs["element_size_um"] = list(SPACING.values())
        file["times"] = np.arange(5)
    with pytest.raises(ValueError, match=r"0: labels .*1: raw/0"):
        read_image(tmp_path / "a.h5")
    image = read_image(tmp_path / "a.h5", series=1)
    assert (image.axes, image.spacing) == ("ZYX", SPACING)
    assert np.array_equal(image.levels[0], VOLUME + 5)


def test_a_bare_hdf5_stack_needs_axes(tmp_path):
    h5py = pytest.importorskip("h5py")
    with h5py.File(tmp_path / "a.hdf5", "w") as file:
        file["data"] = VOLUME
    with pytest.raises(ValueError, match="option axes"):
        read_image(tmp_path / "a.hdf5")
    sent = pickle.dumps(stored_series(tmp_path / "a.hdf5")[0].levels[0])
    assert np.array_equal(pickle.loads(sent)[1:, ::-2], VOLUME[1:, ::-2])


@pytest.mark.parametrize(("extent", "spacing"), [((7.5, 10, 10), SPACING), ((30, 20, 5), {})])
def test_imaris(tmp_path, extent, spacing):
    h5py, hdf5plugin = pytest.importorskip("h5py"), pytest.importorskip("hdf5plugin")

    def describe(group, **facts):
        for key, value in facts.items():
            group.attrs[key] = np.frombuffer(str(value).encode("latin-1"), "S1")

    with h5py.File(tmp_path / "a.ims", "w") as file:
        for level, values in enumerate([VOLUME, VOLUME[:, ::2, ::2], VOLUME[::2, ::4, ::4]]):
            for channel, name in enumerate(["DAPI", "GFP"]):
                group = file.create_group(
                    f"DataSet/ResolutionLevel {level}/TimePoint 0/Channel {channel}"
                )
                group.create_dataset(
                    "Data", data=np.pad(values + channel, (0, 3)), **hdf5plugin.LZ4()
                )
                describe(
                    group, **{f"ImageSize{a}": n for a, n in zip("ZYX", values.shape, strict=True)}
                )
                describe(file.require_group(f"DataSetInfo/Channel {channel}"), Name=name)
        describe(info := file.create_group("DataSetInfo/Image"), Unit="µm")
        for at, size in enumerate(extent):
            describe(info, **{f"ExtMin{at}": -3, f"ExtMax{at}": size - 3})
    image = read_image(tmp_path / "a.ims")
    assert (image.axes, image.channel_names, image.spacing) == ("CZYX", ("DAPI", "GFP"), spacing)
    assert [level.shape for level in image.levels] == [(2, 5, 20, 30), (2, 5, 10, 15)]
    assert np.array_equal(image.levels[0], [VOLUME, VOLUME + 1])
