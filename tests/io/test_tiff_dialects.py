"""Each maker's TIFF, written here with just the tags that mark it."""

import struct

import numpy as np
import pytest
import tifffile

import napari_nnseg as nnseg
from napari_nnseg import read_image
from napari_nnseg.data.windows import whole
from napari_nnseg.io.images.finding import find_images
from napari_nnseg.io.images.opening import read_series

RGB = np.random.default_rng(0).integers(0, 255, (64, 96, 3), np.uint8)
GREY = RGB[..., 0].astype(np.uint16)


def philips(path):
    def spacing(mm):
        return f'<Attribute Name="DICOM_PIXEL_SPACING">"{mm}" "{mm}"</Attribute>'

    levels = "".join(
        f'<DataObject ObjectType="PixelDataRepresentation">{spacing(mm)}</DataObject>'
        for mm in (0.00025, 0.0005)
    )
    description = (
        '<?xml version="1.0"?><DataObject ObjectType="DPUfsImport"><Attribute><Array>'
        '<DataObject ObjectType="DPScannedImage"><Attribute Name="PIM_DP_IMAGE_TYPE">WSI'
        f"</Attribute><Attribute><Array>{levels}</Array></Attribute></DataObject></Array>"
        "</Attribute></DataObject>"
    )
    tiles = [RGB[y : y + 32, x : x + 32] for y in (0, 32) for x in (0, 32, 64)]
    common = {"tile": (32, 32), "metadata": None, "compression": "zlib", "software": "Philips DP"}
    with tifffile.TiffWriter(path) as tiff:
        scanned = iter([tiles[0], None, *tiles[2:]])
        tiff.write(scanned, shape=RGB.shape, dtype="u1", description=description, **common)
        tiff.write(RGB[::2, ::2], subfiletype=1, **common)
    return path


@pytest.mark.parametrize("downsample", [1, 4 / 3, 2])
def test_tiles_that_were_not_scanned_get_no_class(tmp_path, downsample):
    image = read_image(philips(tmp_path / "a.tiff"))
    assert image.pixel_size == pytest.approx(0.25)
    marks = np.zeros((64, 96), np.uint8)
    marks[:, :20], marks[:, 70:], marks[:20, 40:56] = 1, 2, 3
    model = nnseg.train(image, marks, method="cpn", downsample=downsample)
    assert model.ids == (1, 2)
    unscanned = np.zeros((64, 96), bool)
    unscanned[:32, 32:64] = True
    step = 2 if downsample == 2 else 1
    for options in ({}, {"tile_size": 17}, {"lazy": True}):
        labels = np.asarray(model.predict(image, **options))
        assert np.array_equal(labels == 0, unscanned[::step, ::step])


def test_a_whole_slide_has_no_gaps(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", RGB, tile=(48, 64), compression="zlib")
    assert read_image(tmp_path / "a.tif").gaps((), whole((64, 96))) is None


def test_leica_gives_the_scan_and_not_the_overview(tmp_path):
    images = "".join(
        f'<image name="image{ifd}"><pixels sizeX="96" sizeY="64"><dimension r="0" ifd="{ifd}"/>'
        f'</pixels><view sizeX="{96 * nm}" sizeY="{64 * nm}"/></image>'
        for ifd, nm in enumerate([16000, 500])
    )
    description = (
        '<scn xmlns="http://www.leica-microsystems.com/scn/2010/10/01">'
        f'<collection sizeX="{96 * 16000}" sizeY="{64 * 16000}">{images}</collection></scn>'
    )
    with tifffile.TiffWriter(tmp_path / "a.scn") as tiff:
        tiff.write(0 * RGB, description=description, metadata=None, tile=(32, 32))
        tiff.write(RGB, metadata=None, tile=(32, 32))
    (image,) = read_series(tmp_path / "a.scn")
    assert image.pixel_size == 0.5 and np.array_equal(image.levels[0], RGB)


def test_qptiff_names_its_channels(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.qptiff") as tiff:
        for name in ("DAPI", "FITC", "Cy3"):
            description = f'<?xml version="1.0" encoding="utf-16"?><QPI><Name>{name}</Name></QPI>'
            size = {"resolution": (2e4, 2e4), "resolutionunit": "CENTIMETER"}
            tiff.write(
                GREY, software="PerkinElmer-QPI", description=description, metadata=None, **size
            )
    image = read_image(tmp_path / "a.qptiff")
    assert (image.channel_names, image.pixel_size) == (("DAPI", "FITC", "Cy3"), 0.5)


def test_lsm_is_calibrated_named_and_found_in_a_folder(tmp_path):
    info = np.zeros((), tifffile.TIFF.CZ_LSMINFO)
    info["MagicNumber"], info["StructureSize"] = 0x400494C, info.nbytes
    for key, value in {"X": 96, "Y": 64, "Z": 1, "Channels": 3, "Time": 1}.items():
        info[f"Dimension{key}"] = value
    info["VoxelSizeX"] = info["VoxelSizeY"] = 6.919e-7
    info["OffsetChannelColors"] = 100_000
    with tifffile.TiffWriter(tmp_path / "a.lsm") as tiff:
        planar = {"planarconfig": "separate", "photometric": "minisblack", "metadata": None}
        tiff.write([GREY] * 3, extratags=[(34412, "B", info.nbytes, info.tobytes())], **planar)
        tiff.write(np.zeros((3, 8, 8), np.uint8), subfiletype=1, **planar)
    names = b"".join(struct.pack("<I", len(name)) + name for name in (b"Ch1\0", b"Ch2\0", b"ChD\0"))
    with (tmp_path / "a.lsm").open("r+b") as file:
        file.seek(100_000)
        file.write(struct.pack("<6I", 36 + len(names), 3, 3, 24, 36, 0) + bytes(12) + names)
    image = find_images(tmp_path).images[0].open()
    assert (image.axes, image.channel_names) == ("CYX", ("Ch1", "Ch2", "ChD"))
    assert image.pixel_size == pytest.approx(0.6919)


@pytest.mark.parametrize(("calibrated", "size"), [(1, 0.645), (0, None)])
def test_metamorph(tmp_path, calibrated, size):
    # Pairs of a key and a value, or of a key and the place of a value.
    entries = [3, calibrated, 4, 100_000, 5, 100_000, 6, 100_008]
    tags = [(33628, "I", 8, entries), (33629, "2I", 1, (0, 1))]
    tifffile.imwrite(tmp_path / "a.tif", GREY, metadata=None, extratags=tags)
    with tifffile.TiffFile(tmp_path / "a.tif") as tiff:
        pairs, tag = (tiff.pages.first.tags[code] for code in (33628, 33629))
    with (tmp_path / "a.tif").open("r+b") as file:
        file.seek(pairs.offset + 4)
        file.write(struct.pack("<I", 4))
        file.seek(tag.offset + 8)
        file.write(struct.pack("<I", 100_016))
        file.seek(100_000)
        file.write(struct.pack("<3I4s6I", 645, 1000, 3, b"um", 0, 1, 2455261, 0, 2455261, 0))
    assert read_image(tmp_path / "a.tif").pixel_size == pytest.approx(size)


def metaseries(state):
    facts = {
        "x": ("float", 0.5),
        "y": ("float", 0.5),
        "units": ("string", "um"),
        "state": ("bool", state),
    }
    entries = "".join(
        f'<prop id="spatial-calibration-{key}" type="{kind}" value="{value}"/>'
        for key, (kind, value) in facts.items()
    )
    return {
        "software": "MetaSeries",
        "description": f"<MetaData><PlaneInfo>{entries}</PlaneInfo></MetaData>",
    }


def fluoview(step):
    header = np.zeros((), tifffile.TIFF.MM_HEADER)
    header["Dimensions"]["Size"] = 1
    header["Dimensions"][:2] = [(b"X", 96, 0, step, b"um"), (b"Y", 64, 0, step, b"um")]
    return {"extratags": [(34361, "B", header.nbytes, header.tobytes()), (34362, "d", 8, [0] * 8)]}


def text_tag(code, text):
    return {"extratags": [(code, "s", 0, text)]}


BIO_FORMATS = {"software": "OME Bio-Formats 5.2.0", "resolutionunit": "CENTIMETER"}
DIALECTS = {
    "MetaSeries": (metaseries("on"), 0.5),
    "MetaSeries, not calibrated": (metaseries("off"), None),
    "FluoView": (fluoview(0.5), 0.5),
    "FluoView, not calibrated": (fluoview(1), None),
    "FEI": (text_tag(34682, "[Scan]\r\nPixelWidth=5e-007\r\nPixelHeight=5e-007\r\n"), 0.5),
    "FEI, with no size": (text_tag(34682, "[User]\r\nUser=a\r\n"), None),
    "Zeiss SEM": (text_tag(34118, "AP_IMAGE_PIXEL_SIZE\r\nImage Pixel Size = 500.0 nm\r\n"), 0.5),
    "Bio-Formats": (BIO_FORMATS | {"resolution": (2e4, 2e4)}, 0.5),
    "Bio-Formats, not calibrated": (BIO_FORMATS | {"resolution": (1e4, 1e4)}, None),
}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_pixel_size(tmp_path, dialect):
    tags, size = DIALECTS[dialect]
    tifffile.imwrite(tmp_path / "a.tif", GREY, metadata=None, **tags)
    image = read_image(tmp_path / "a.tif")
    assert image.pixel_size == pytest.approx(size) and np.array_equal(image.levels[0], GREY)


@pytest.mark.parametrize("slices", [1, 5])
def test_bio_formats_counts_colours_as_planes_in_imagejs_header(tmp_path, caplog, slices):
    header = f"ImageJ=\nhyperstack=true\nimages={3 * slices}\nchannels=3\nslices={slices}\nframes=1"
    with tifffile.TiffWriter(tmp_path / "a.tif") as tiff:
        for _ in range(slices):
            tiff.write(RGB, description=header, metadata=None)
    image = read_image(tmp_path / "a.tif")
    assert image.axes == "Z" * (slices > 1) + "YXS" and (image.levels[0] == RGB).all()
    assert "corrupted" not in caplog.text


def companion_set(folder):
    listed = "".join(
        f'<TiffData FirstZ="{z}" IFD="0" PlaneCount="1">'
        f'<UUID FileName="z{z}.ome.tif">urn:{z}</UUID></TiffData>'
        for z in range(3)
    )
    start = '<?xml version="1.0"?><OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06"'
    (folder / "a.companion.ome").write_text(
        f'{start}><Image ID="Image:0"><Pixels DimensionOrder="XYCTZ" Type="uint16" SizeC="1" '
        f'SizeT="1" SizeX="96" SizeY="64" SizeZ="3">{listed}</Pixels></Image></OME>'
    )
    for z in range(3):
        own = f'{start} UUID="urn:{z}"><BinaryOnly MetadataFile="a.companion.ome"/></OME>'
        options = BIO_FORMATS | {"resolution": (1e4, 1e4), "metadata": None}
        tifffile.imwrite(folder / f"z{z}.ome.tif", GREY + z, description=own, **options)


@pytest.mark.parametrize("name", ["z0.ome.tif", "z2.ome.tif", "a.companion.ome"])
def test_any_file_of_a_companion_set_gives_all_its_planes(tmp_path, name):
    companion_set(tmp_path)
    image = read_image(tmp_path / name)
    assert (image.axes, image.spacing) == ("ZYX", {})
    assert np.array_equal(image.levels[0], [GREY, GREY + 1, GREY + 2])
    assert [len(each.files) for each in find_images([tmp_path / name, tmp_path]).images] == [4]


def test_a_companion_that_is_missing_is_named(tmp_path):
    companion_set(tmp_path)
    (tmp_path / "a.companion.ome").unlink()
    with pytest.raises(ValueError, match=r"which a\.companion\.ome describes"):
        read_image(tmp_path / "z1.ome.tif")


def test_micro_manager(tmp_path):
    tifffile.imwrite(
        tmp_path / "a.tif", GREY, metadata=None, **text_tag(51123, '{"PixelSizeUm": 0.5}')
    )
    assert read_image(tmp_path / "a.tif").pixel_size == 0.5
