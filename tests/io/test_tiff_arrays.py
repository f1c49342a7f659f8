import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import dask.array as da
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import basic_indices

from benchmarks.slide import write_slide
from napari_nnseg.io.images.arrays import LazyArray
from napari_nnseg.io.images.formats import stored_series
from napari_nnseg.io.images.opening import read_image

GREY = {"photometric": "minisblack"}
LAYOUTS = {
    "tiles": ((70, 50), {"tile": (16, 32)}),
    "jpeg tiles": ((70, 50, 3), {"tile": (32, 32), "compression": "jpeg"}),
    "strips": ((2, 5, 70, 50), {"rowsperstrip": 16, "compression": "lzw", "predictor": True}),
    "raw, big-endian": ((5, 70, 50), {"byteorder": ">"}),
    "deflate, big-endian": ((5, 70, 50), {"byteorder": ">", "compression": "zlib"}),
    "planar": (
        (2, 3, 70, 50),
        {"photometric": "rgb", "planarconfig": "separate", "tile": (16, 16)},
    ),
    "samples": ((2, 70, 50, 5), {**GREY, "planarconfig": "contig", "compression": "zlib"}),
    "one header": ((5, 70, 50), {"imagej": True, "truncate": True}),
    "ome": ((2, 5, 70, 50), {"ome": True, "tile": (16, 16), "compression": "zstd"}),
}


@pytest.fixture(scope="module", params=LAYOUTS)
def stored(request, tmp_path_factory):
    (shape, options), path = LAYOUTS[request.param], tmp_path_factory.mktemp("tiff") / "a.tif"
    dtype = np.uint8 if "jpeg" in request.param else np.uint16
    values = np.random.default_rng(0).integers(0, np.iinfo(dtype).max, shape, dtype)
    tifffile.imwrite(path, values, **options)
    return stored_series(path)[0].levels[0], tifffile.imread(path)


@given(data=st.data())
def test_any_slice_equals_that_of_the_whole(stored, data):
    lazy, whole = stored
    index = data.draw(basic_indices(whole.shape))
    assert isinstance(lazy, LazyArray)
    assert np.array_equal(lazy[index], whole[index])


@pytest.fixture
def slide(tmp_path):
    write_slide(tmp_path / "slide.tif", 2101)
    return tmp_path / "slide.tif"


def test_a_slide_is_read_from_threads_and_through_dask(slide):
    image, whole = read_image(slide), tifffile.imread(slide)
    assert [level.shape[0] for level in image.levels] == [2101, 1050, 525]
    windows = [np.s_[top : top + 500, top // 2 : top + 300] for top in range(0, 2000, 50)]
    with ThreadPoolExecutor(8) as pool:
        for window, values in zip(
            windows, pool.map(image.levels[0].__getitem__, windows), strict=True
        ):
            assert np.array_equal(values, whole[window])
    assert np.array_equal(da.from_array(image.levels[0], chunks=700).compute(), whole)


def test_another_process_reopens_it_by_path(slide, monkeypatch):
    monkeypatch.chdir(slide.parent)
    image = read_image(slide.name)
    expected, sent = image.levels[1][:].sum(), pickle.dumps(image)
    code = "import pickle, sys; print(pickle.load(sys.stdin.buffer).levels[1][:].sum())"
    printed = subprocess.check_output([sys.executable, "-c", code], input=sent, cwd=slide.anchor)
    assert len(sent) < 1000
    assert int(printed) == expected


def test_a_file_that_was_replaced_or_removed_is_not_misread(slide):
    level = read_image(slide).levels[0]
    write_slide(slide, 1100)
    with pytest.raises(ValueError, match="changed since"):
        level[:10, :10]
    slide.unlink()
    with pytest.raises(ValueError, match="Check the path"):
        level[:10, :10]


def test_a_damaged_tile_spoils_only_its_own_windows(slide):
    with tifffile.TiffFile(slide) as tiff, slide.open("r+b") as file:
        file.seek(tiff.pages.first.dataoffsets[0])
        file.write(bytes(600))
    level = read_image(slide).levels[0]
    assert level[300:400, 300:400].any()
    with pytest.raises(ValueError, match=r"Cannot read .*slide\.tif"):
        level[:10, :10]


def test_napari_takes_the_levels_as_multiscale_data(slide):
    from napari.layers import Image

    layer = Image(list(read_image(slide).levels), rgb=True, multiscale=True)
    assert layer.level_shapes[:, 0].tolist() == [2101, 1050, 525]
    assert layer.thumbnail[..., :3].std() > 1
