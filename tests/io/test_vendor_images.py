"""On files made here: CZI by Zeiss's library, and LIF and ND2 byte by byte."""

import pickle
import struct
import sys

import numpy as np
import pytest

import napari_nnseg as nnseg
from napari_nnseg.data.windows import whole
from napari_nnseg.io.images.formats import stored_series
from napari_nnseg.io.images.opening import read_image
from tests.io.instruments import write_lif, write_nd2

LIBRARIES = {
    "czi": ("pylibCZIrw", "czi", "vendor"),
    "nd2": ("nd2", "nd2", "vendor"),
    "lif": ("liffile", "lif", "vendor"),
    "dcm": ("openslide", "slides", "slides"),
    "mrxs": ("openslide", "slides", "slides"),
    "mrc": ("mrcfile", "mrc", "volumes"),
    "nii": ("nibabel", "nifti", "volumes"),
    "ims": ("h5py", "hdf5", "volumes"),
}
MICRON = {"Y": 1e-6, "X": 1e-6}


def noise(*shape, dtype=np.uint8):
    return np.random.default_rng(0).integers(1, 250, shape, dtype)


@pytest.mark.parametrize("suffix", LIBRARIES)
def test_without_its_library_a_file_names_the_extra(tmp_path, monkeypatch, suffix):
    library, module, extra = LIBRARIES[suffix]
    monkeypatch.setitem(sys.modules, library, None)
    monkeypatch.delitem(sys.modules, f"napari_nnseg.io.images.extras.{module}", raising=False)
    (tmp_path / f"a.{suffix.upper()}").write_bytes(b"data")
    with pytest.raises(ValueError, match=rf"extra \[{extra}\].*pip install .*{library}"):
        read_image(tmp_path / f"a.{suffix.upper()}")


@pytest.mark.parametrize("suffix", LIBRARIES)
def test_a_file_of_zeros_is_refused_by_name(tmp_path, suffix):
    pytest.importorskip(LIBRARIES[suffix][0])
    (tmp_path / f"a.{suffix}").write_bytes(bytes(2000))
    with pytest.raises(ValueError, match=f"Cannot .*a.{suffix}"):
        read_image(tmp_path / f"a.{suffix}")


@pytest.fixture
def czi():
    return pytest.importorskip("pylibCZIrw.czi")


def test_czi_with_two_scenes(tmp_path, czi):
    values = noise(2, 2, 3, 20, 30, dtype=np.uint16)
    with czi.create_czi(str(tmp_path / "a.czi")) as file:
        for scene, c, z in np.ndindex(values.shape[:3]):
            place = {"location": (100 * scene, -7), "plane": {"C": c, "Z": z}, "scene": scene}
            file.write(values[scene, c, z][..., np.newaxis], **place)
        file.write_metadata(
            channel_names={0: "a", 1: "b"}, scale_x=5e-7, scale_y=5e-7, scale_z=2e-6
        )
    path = (tmp_path / "a.czi").rename(tmp_path / "é a.CZI")
    image = read_image(path)
    assert (image.axes, image.channel_names) == ("PCZYX", ("a", "b"))
    assert image.spacing == pytest.approx({"Z": 2, "Y": 0.5, "X": 0.5})
    assert np.array_equal(image.levels[0], values)
    sent = pickle.dumps(stored_series(path)[1].levels[0])
    assert np.array_equal(pickle.loads(sent)[:, :, 5:9], values[1, :, :, 5:9])


@pytest.mark.parametrize("scale", [0.0, 1.0])
def test_czi_in_colour_is_rgb_and_may_have_no_scale(tmp_path, czi, scale):
    with czi.create_czi(str(tmp_path / "a.czi")) as file:
        file.write(np.full((20, 30, 3), (10, 20, 200), np.uint8))  # CZI holds blue first.
        file.write_metadata(scale_x=scale, scale_y=scale)
    image = read_image(tmp_path / "a.czi")
    assert (image.axes, image.spacing) == ("YXS", {})
    assert image.levels[0][0, 0].tolist() == [200, 20, 10]


def test_the_gaps_of_a_czi_mosaic_are_no_data(tmp_path, czi):
    tile = noise(40, 40, 3)
    with czi.create_czi(str(tmp_path / "a.czi")) as file:
        for location in [(0, 0), (36, 0), (0, 36)]:
            file.write(tile[..., ::-1], location=location)
    image, unscanned = read_image(tmp_path / "a.czi"), np.zeros((76, 76), bool)
    unscanned[40:, 40:] = True
    assert np.array_equal(image.gaps((), whole((76, 76))), unscanned)
    assert (
        np.array_equal(image.levels[0][36:, :40], tile) and image.levels[0][50:, 50:].min() == 255
    )
    labels = nnseg.train(tile, method="kohonen").predict(image)
    assert np.array_equal(labels == 0, unscanned)


@pytest.mark.parametrize("factor", [2, 3])
def test_a_czi_pyramid_is_read_from_its_coarse_tiles(tmp_path, czi, factor):
    fine, coarse = noise(60 * factor, 70 * factor, 1), noise(60, 70, 1)[::-1]
    with czi.create_czi(str(tmp_path / "a.czi")) as file:
        file.write(fine)
        file.write(coarse)
    # The library writes no pyramids: let the second tile cover the first.
    content = (tmp_path / "a.czi").read_bytes()
    for axis, size in ((b"X", 70), (b"Y", 60)):
        own, covering = (struct.pack("<4siifi", axis, 0, n, 0, size) for n in (size, size * factor))
        assert own in content
        content = content.replace(own, covering)
    (tmp_path / "a.czi").write_bytes(content)
    levels = read_image(tmp_path / "a.czi").levels
    assert np.array_equal(levels[0], fine[..., 0]) and np.array_equal(levels[1], coarse[..., 0])
    assert np.array_equal(levels[1][7:50, 11:64], coarse[7:50, 11:64, 0])


@pytest.fixture
def lif(tmp_path):
    pytest.importorskip("liffile")
    return lambda *stored, **facts: read_image(write_lif(tmp_path / "a.lif", *stored, **facts))


def test_lif(lif):
    values = noise(3, 2, 20, 30, dtype=np.uint16)
    image = lif(values, "ZCYX", {"Z": 2e-6, "Y": 5e-7, "X": 5e-7})
    assert (image.axes, image.channel_names) == ("CZYX", ("Red", "Green"))
    assert image.spacing == pytest.approx({"Z": 2, "Y": 0.5, "X": 0.5})
    assert np.array_equal(image.levels[0], values.swapaxes(0, 1))


def test_lif_in_colour_is_rgb(lif):
    image = lif(values := noise(20, 30, 3), "YXC", rgb=True)
    assert (image.axes, image.spacing) == ("YXS", {})
    assert np.array_equal(image.levels[0], values[..., ::-1])


def test_the_rows_of_an_xz_section_run_along_z(lif):
    image = lif(values := noise(4, 20, 30), "TZX", {"Z": 2e-6, "X": 5e-7})
    assert image.axes == "TYX" and image.spacing == pytest.approx({"Y": 2, "X": 0.5})
    assert np.array_equal(image.levels[0], values)


@pytest.mark.parametrize("swap", [0, 1])
@pytest.mark.parametrize(("flip_x", "flip_y"), [(0, 0), (1, 0), (0, 1), (1, 1)])
def test_a_tile_scan_is_laid_out_by_its_stage_positions(lif, flip_x, flip_y, swap):
    scene = noise(2, 38, 84)
    corners = [(0, 27), (0, 0), (18, 54), (0, 54), (18, 0), (18, 27)]
    tiles = np.array([scene[:, top : top + 20, left : left + 30] for top, left in corners])
    seen = np.array(corners)[:, ::-1] * (1 - 2 * flip_x, 1 - 2 * flip_y) * 1e-6 + 0.04
    flags = f'FlipX="{flip_x}" FlipY="{flip_y}" SwapXY="{swap}"'
    image = lif(tiles, "MCYX", MICRON, tiles=seen[:, :: 1 - 2 * swap].tolist(), flags=flags)
    assert image.axes == "CYX" and np.array_equal(image.levels[0], scene)


def test_a_tile_scan_may_leave_gaps(tmp_path, lif):
    image = lif(tiles := noise(3, 20, 20), "MYX", MICRON, tiles=[(0, 0), (2e-5, 0), (0, 2e-5)])
    level = pickle.loads(pickle.dumps(image)).levels[0]
    assert np.array_equal(level[21:40:3, 19::-2], tiles[2, 1::3, ::-2])
    assert np.array_equal(level.gaps, np.kron([[0, 0], [0, 1]], np.ones((20, 20))))


@pytest.mark.parametrize("tiles", [[], [(0, 0), (0, 0)], [(0, 0), (9e-3, 0)]])
def test_positions_that_make_no_picture_stay_apart(lif, tiles):
    image = lif(values := noise(2, 20, 30), "MYX", MICRON, tiles=tiles)
    assert image.axes == "MYX" and np.array_equal(image.levels[0], values)


def test_a_lif_that_is_cut_short_is_refused(tmp_path, lif):
    path = write_lif(tmp_path / "a.lif", noise(20, 30), "YX")
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(ValueError, match="damaged"):
        read_image(path)


@pytest.mark.parametrize(("size", "spacing"), [(None, {"Z": 2}), (1.0, {"Z": 2, "Y": 1, "X": 1})])
def test_nd2_has_a_pixel_size_only_if_it_was_calibrated(tmp_path, size, spacing):
    pytest.importorskip("nd2")
    values = noise(3, 20, 30, 2, dtype=np.uint16)
    image = read_image(write_nd2(tmp_path / "a.nd2", values, ["DAPI", "GFP"], size))
    assert (image.axes, image.channel_names, image.spacing) == ("CZYX", ("DAPI", "GFP"), spacing)
    assert np.array_equal(image.levels[0], np.moveaxis(values, -1, 0))


def test_nd2_in_colour_is_rgb_and_opens_through_a_link(tmp_path, link):
    pytest.importorskip("nd2")
    write_nd2(tmp_path / "blob", values := noise(2, 20, 32, 3), ["Brightfield"], 0.5)
    link(tmp_path / "a.nd2", tmp_path / "blob")
    image = read_image(tmp_path / "a.nd2")
    assert (image.axes, image.name) == ("ZYXS", "a.nd2")
    assert np.array_equal(image.levels[0], values[..., ::-1])
