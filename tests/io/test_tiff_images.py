import numpy as np
import pytest
import tifffile

from napari_nnseg.io.images.opening import read_image

RNG = np.random.default_rng(0)
PLANE = RNG.integers(0, 255, (20, 30), np.uint8)


def saved(folder, values, name="a.tif", **options):
    tifffile.imwrite(folder / name, values, **options)
    return read_image(folder / name)


@pytest.mark.parametrize(
    ("resolution", "unit", "size"),
    [
        *((dpi, "INCH", None) for dpi in (1, 72, 96, 150, 300, 600)),
        (28.346, "CENTIMETER", None),
        (2, "NONE", None),
        (40_000, "CENTIMETER", 0.25),
        (50_800, "INCH", 0.5),
    ],
)
def test_print_resolution_is_no_pixel_size(tmp_path, resolution, unit, size):
    image = saved(tmp_path, PLANE, resolution=(resolution,) * 2, resolutionunit=unit)
    assert image.pixel_size == size


def test_nor_is_it_once_a_converter_has_passed_it_on(tmp_path):
    inches = {"imagej": True, "resolution": (72, 72), "metadata": {"unit": "inch"}}
    assert saved(tmp_path, PLANE, **inches).pixel_size is None
    sizes = {"PhysicalSizeX": 352.7778, "PhysicalSizeY": 352.7778}
    assert saved(tmp_path, PLANE, "a.ome.tif", metadata=sizes).pixel_size is None


@pytest.mark.parametrize(
    ("unit", "factor"), [("micron", 1), (r"\u00B5m", 1), ("nm", 1e-3), ("pixel", None)]
)
def test_imagej_hyperstack(tmp_path, unit, factor):
    values = RNG.integers(0, 999, (2, 4, 3, 8, 9), np.uint16)
    metadata = {"axes": "TZCYX", "unit": unit, "spacing": 3, "Labels": ["a", "b", "é"] * 8}
    image = saved(tmp_path, values, imagej=True, resolution=(4, 2), metadata=metadata)
    assert (image.axes, image.channel_names) == ("TZCYX", ("a", "b", "é"))
    assert image.calibrated == bool(factor)
    assert list(map(image.spacing.get, "ZYX")) == pytest.approx(
        np.array([3, 0.5, 0.25]) * (factor or 1)
    )
    assert np.array_equal(image.levels[0], values)


def test_imagej_lut_does_not_make_a_colour_picture(tmp_path):
    green = np.outer([0, 257, 0], np.arange(256)).astype(np.uint16)
    assert np.array_equal(saved(tmp_path, PLANE, imagej=True, colormap=green).levels[0], PLANE)


def test_ome_tiff(tmp_path):
    metadata = {
        "axes": "CZYX",
        "Channel": {"Name": ["DAPI", "α-SMA"]},
        **{"PhysicalSizeX": 250, "PhysicalSizeXUnit": "nm", "PhysicalSizeY": 0.25},
        "PhysicalSizeZ": 2,
    }
    image = saved(tmp_path, np.zeros((2, 5, 8, 9), "f4"), "a.ome.tif", metadata=metadata)
    assert (image.axes, image.channel_names) == ("CZYX", ("DAPI", "α-SMA"))
    assert image.spacing == {"Z": 2, "Y": 0.25, "X": 0.25}


def test_svs_gives_the_slide_and_not_its_label(tmp_path):
    header = "Aperio Image Library v12\n"
    with tifffile.TiffWriter(tmp_path / "a.SVS") as tiff:
        for side, tile, text in [
            (256, (64, 64), "256x256 (64x64) JPEG/RGB Q=30|AppMag = 20|MPP = 0.4990"),
            (32, None, "256x256 -> 32x32"),
            (64, (64, 64), "256x256 -> 64x64"),
            (40, None, "label 40x40"),
        ]:
            values = np.zeros((side, side, 3), np.uint8)
            tiff.write(values, tile=tile, description=header + text, metadata=None)
    image = read_image(tmp_path / "a.SVS")
    assert [level.shape for level in image.levels] == [(256, 256, 3), (64, 64, 3)]
    assert image.pixel_size == pytest.approx(0.499)


@pytest.mark.parametrize("planar", ["contig", "separate"])
def test_a_fourth_channel_that_varies_is_data(tmp_path, planar):
    values = RNG.integers(1, 999, (4, 20, 30), np.uint16)

    def channels():
        stored = np.moveaxis(values, 0, -1) if planar == "contig" else values
        return saved(tmp_path, stored, photometric="rgb", planarconfig=planar).n_channels

    assert channels() == 4
    values[3] = 65535
    assert channels() == 3


def test_white_is_zero_is_shown_as_a_viewer_shows_it(tmp_path):
    assert np.array_equal(saved(tmp_path, PLANE, photometric="miniswhite").levels[0], 255 - PLANE)


@pytest.mark.parametrize("options", [{"imagej": True}, {"ome": True}, {}], ids=str)
@pytest.mark.parametrize("compression", [None, "zlib"])
def test_a_stack_cut_short_is_refused_and_not_shortened(tmp_path, options, compression):
    path, values = tmp_path / "a.tif", RNG.integers(0, 255, (10, 64, 64), np.uint8)
    tifffile.imwrite(path, values, metadata={"axes": "ZYX"}, compression=compression, **options)
    content = path.read_bytes()
    for share in (0.15, 0.33, 0.5, 0.72, 0.9):
        path.write_bytes(content[: int(share * len(content))])
        with pytest.raises(ValueError, match=r"damaged|missing"):
            read_image(path)


def test_an_ome_set_is_joined_and_a_missing_file_is_noticed(tmp_path):
    planes = "".join(
        f'<TiffData FirstC="{c}" IFD="0" PlaneCount="1">'
        f'<UUID FileName="{c}.ome.tif">urn:uuid:{c}</UUID></TiffData>'
        for c in (0, 1)
    )
    for c in (0, 1):
        xml = (
            '<?xml version="1.0"?><OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" '
            f'UUID="urn:uuid:{c}"><Image ID="Image:0"><Pixels DimensionOrder="XYCZT" Type="uint8" '
            f'SizeX="30" SizeY="20" SizeC="2" SizeZ="1" SizeT="1">{planes}</Pixels></Image></OME>'
        )
        tifffile.imwrite(tmp_path / f"{c}.ome.tif", PLANE + c, description=xml, metadata=None)
    assert np.array_equal(read_image(tmp_path / "1.ome.tif").levels[0], [PLANE, PLANE + 1])
    (tmp_path / "0.ome.tif").unlink()
    with pytest.raises(ValueError, match="planes are missing"):
        read_image(tmp_path / "1.ome.tif")
