import re

import imagecodecs
import numpy as np
import PIL.Image
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st

from napari_nnseg.io.images.folders import image_files
from napari_nnseg.io.images.opening import read_image, read_series

RGB = np.random.default_rng(0).integers(0, 255, (20, 30, 3), np.uint8)


def pixels(path, **options):
    return np.asarray(read_image(path, **options).levels[0])


def test_a_photograph_is_turned_as_its_exif_says(tmp_path):
    upright = np.zeros((32, 48, 3), np.uint8)
    upright[:16, :16] = 255
    exif = PIL.Image.Exif()
    exif[0x0112] = 6
    PIL.Image.fromarray(np.rot90(upright)).save(tmp_path / "été 1.JPG", exif=exif, dpi=(72, 72))
    image = read_image(tmp_path / "été 1.JPG")
    assert (image.axes, image.name, image.spacing) == ("YXS", "été 1.JPG", {})
    assert np.array_equal(image.levels[0] > 128, upright > 128)


@pytest.mark.parametrize("suffix", [".jpg", ".tif"])
def test_cmyk_becomes_rgb(tmp_path, suffix):
    PIL.Image.new("CMYK", (16, 16), (0, 255, 255, 0)).save(tmp_path / f"red{suffix}")
    assert np.allclose(pixels(tmp_path / f"red{suffix}"), (255, 0, 0), atol=2)


@pytest.mark.parametrize("suffix", [".png", ".gif", ".bmp", ".tif"])
def test_a_palette_is_applied(tmp_path, suffix):
    indexed = PIL.Image.fromarray(RGB).quantize(16)
    indexed.save(tmp_path / f"a{suffix}")
    assert np.array_equal(pixels(tmp_path / f"a{suffix}"), indexed.convert("RGB"))


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize(("mode", "channels"), [("RGBA", 3), ("LA", 1)])
def test_transparency_is_no_channel(tmp_path, suffix, mode, channels):
    values = np.dstack([RGB[..., :channels], RGB[::-1, :, 0]])
    PIL.Image.frombytes(mode, (30, 20), values.tobytes()).save(tmp_path / f"a{suffix}")
    read = read_image(tmp_path / f"a{suffix}").read((), (slice(0, 20), slice(0, 30)))
    assert np.array_equal(read, np.moveaxis(RGB, -1, 0)[:channels])


@pytest.mark.parametrize("values", [RGB, RGB[..., 0]], ids=["colour", "grey"])
def test_png_keeps_16_bits(tmp_path, values):
    deep = values.astype(np.uint16) * 200 + 7
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(deep))
    assert np.array_equal(pixels(tmp_path / "a.png"), deep)


def test_an_animation_keeps_its_frames(tmp_path):
    frames = [PIL.Image.fromarray(RGB + shift) for shift in range(3)]
    frames[0].save(tmp_path / "a.png", save_all=True, append_images=frames[1:])
    assert read_image(tmp_path / "a.png").sizes == {"T": 3, "Y": 20, "X": 30, "S": 3}


def test_the_content_decides_the_format(tmp_path):
    PIL.Image.fromarray(RGB).save(tmp_path / "a.tif", "PNG")
    tifffile.imwrite(tmp_path / "a.lsm", RGB)
    assert np.array_equal(pixels(tmp_path / "a.tif"), pixels(tmp_path / "a.lsm"))


def scenes(path, *shapes):
    with tifffile.TiffWriter(path, ome=True) as tiff:
        for at, shape in enumerate(shapes):
            tiff.write(np.full(shape, at, np.uint8), metadata={"Name": f"well {at}"})
    return path


def test_alike_series_are_stacked(tmp_path):
    path = scenes(tmp_path / "a.ome.tif", (8, 9), (8, 9), (8, 9))
    assert read_image(path).axes == "PYX"
    assert pixels(path)[:, 0, 0].tolist() == [0, 1, 2]


def test_series_that_differ_must_be_chosen(tmp_path):
    path = scenes(tmp_path / "a.ome.tif", (8, 9), (10, 11))
    for series in (None, 2, -1):
        with pytest.raises(ValueError, match=re.escape("1: well 1 (10, 11)")):
            read_image(path, series=series)
    assert read_image(path, series=1).shape == (10, 11)
    assert [each.name for each in read_series(path)] == [f"a.ome.tif (well {n})" for n in (0, 1)]


def test_a_users_own_series_is_not_taken_for_the_slides_label(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as tiff:
        for name in ("cells", "Label", "macro image"):
            tiff.write(RGB, metadata={"Name": name})
    assert read_image(tmp_path / "a.ome.tif").sizes["P"] == 2


def test_undeclared_axes_are_asked_for_but_guessed_for_a_viewer(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.zeros((7, 20, 30), np.uint8))
    with pytest.raises(ValueError, match='axes to "ZYX"'):
        read_image(tmp_path / "a.tif")
    assert read_image(tmp_path / "a.tif", "cyx").n_channels == 7
    assert read_series(tmp_path / "a.tif")[0].axes == "ZYX"


def test_an_axis_of_length_one_needs_no_name(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.zeros((1, 1, 20, 30), np.uint8))
    assert read_image(tmp_path / "a.tif").label_shape() == (1, 1, 20, 30)


def test_folders_give_their_images_in_natural_order(tmp_path):
    for name in (
        "b10.TIF",
        "b2.png",
        "._b2.png",
        "notes.txt",
        "A.svs",
        "c.zarr/.zgroup",
        "d/e.png",
    ):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    found = image_files([tmp_path, tmp_path / "b2.png", "missing.tif"])
    assert [each.name for each in found] == ["A.svs", "b2.png", "b10.TIF", "c.zarr", "missing.tif"]
    assert image_files(str(tmp_path / "c.zarr")) == [tmp_path / "c.zarr"]
    (tmp_path / "empty").mkdir()
    with pytest.raises(ValueError, match="no images"):
        image_files(tmp_path / "empty")


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("missing.png", None, "No such file"),
        (".", None, "a folder"),
        ("a.png", b"", "empty"),
        ("a.png", b"not a picture", "any known picture format"),
        ("a.docx", b"PK..", "export it as OME-TIFF"),
        ("a.tif", b"II*\0\xff\xff\xff\x7f", "damaged"),
        ("a.pgm", b"P5 100000 100000 255 ", "tiled TIFF"),
    ],
)
def test_refusals_name_the_file_and_the_reason(tmp_path, name, content, reason):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(ValueError, match=reason) as caught:
        read_image(tmp_path / name)
    assert str(tmp_path / name) in str(caught.value)


@settings(max_examples=60)
@given(st.sampled_from([".png", ".jpg", ".tif"]), st.floats(0, 0.9))
def test_a_file_cut_short_is_refused(tmp_path_factory, suffix, share):
    path = tmp_path_factory.mktemp("cut") / f"a{suffix}"
    PIL.Image.fromarray(RGB).save(path)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(ValueError, match="damaged"):
        read_image(path)


@pytest.mark.parametrize(("name", "target"), [("a.png", "blob"), ("a", "b.png"), ("a", "blob")])
def test_a_link_opens_whichever_name_has_a_suffix(tmp_path, link, name, target):
    PIL.Image.fromarray(RGB).save(tmp_path / target, "PNG")
    link(tmp_path / name, tmp_path / target)
    image = read_image(tmp_path / name)
    assert image.name == name and np.array_equal(image.levels[0], RGB)
