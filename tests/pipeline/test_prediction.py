from functools import cache

import dask.array as da
import numpy as np
import pytest
import xarray as xr
import zarr
from hypothesis import given, settings
from hypothesis import strategies as st

import napari_nnseg as nnseg
from napari_nnseg import Shape
from napari_nnseg.pipeline.prediction.prediction import uncertainty
from napari_nnseg.pipeline.tiling.tiles import in_parallel
from tests.scenes import EVERY_METHOD, Watched, differing, discs


@cache
def trained(method):
    image, marks, _ = discs(noise=30)
    return nnseg.train(image, marks, method)


@pytest.mark.parametrize("method", EVERY_METHOD)
@pytest.mark.parametrize("side", [64, 97])
def test_tiles_leave_no_seams(method, side):
    image, _, _ = discs((330, 350), noise=30, seed=1)
    model = trained(method)
    assert (
        differing(model.predict(image, tile_size=side), model.predict(image, tile_size=999)) <= 1e-5
    )


@settings(max_examples=24)
@given(
    st.sampled_from(EVERY_METHOD), st.integers(1, 200), st.integers(1, 200), st.integers(40, 130)
)
def test_tiled_equals_whole_for_any_size_and_chunking(method, height, width, side):
    image = discs((200, 200), noise=30, seed=side)[0][:height, :width]
    lazy = trained(method).predict(da.from_array(image, chunks=(side - 9, 57)), tile_size=side)
    assert isinstance(lazy, da.Array)
    assert np.array_equal(lazy.compute(), trained(method).predict(image))


def test_containers_give_the_same_labels_and_are_unchanged():
    image, marks, _ = discs()
    image = image.astype(np.uint16)
    expected, frozen = nnseg.segment(image, marks), image.copy()
    frozen.flags.writeable = False
    for other in (
        frozen,
        image.astype(">u2"),
        np.asfortranarray(image),
        np.repeat(image, 2, axis=1)[:, ::2],
        da.from_array(image, chunks=40),
        zarr.array(image, chunks=(40, 40)),
        xr.DataArray(image, dims=("y", "x")),
    ):
        assert np.array_equal(nnseg.segment(other, da.from_array(marks, chunks=50)), expected)
        assert np.array_equal(np.asarray(other), image)


@pytest.mark.parametrize("method", EVERY_METHOD)
def test_a_crop_agrees_with_itself_inside_a_dark_canvas(method):
    model = trained(method)
    margin = model.fitted.context.margin
    side = 2 * margin + 64
    crop = discs((side, side), noise=30)[0]
    inside = model.predict(np.pad(crop, 384))[384:-384, 384:-384]
    interior = np.s_[margin : side - margin, margin : side - margin]
    assert differing(inside[interior], model.predict(crop)[interior]) < 0.001


def test_a_lazy_stack_is_read_only_where_it_is_asked_for():
    source = Watched(np.broadcast_to(discs((2048, 2048))[0], (50, 2048, 2048)))
    stack = da.from_array(source, chunks=(1, 512, 512), name=False, meta=np.empty((0, 0, 0), "u1"))
    labels = trained("cpn").predict(stack, "TYX")
    assert labels.shape == (50, 2048, 2048)
    assert not any(source.reads)
    labels[7, :100, :100].compute()
    assert sum(source.reads) <= 4 * 512**2


def test_a_result_larger_than_memory_is_refused_at_once():
    with pytest.raises(ValueError, match="lazy=True"):
        trained("cpn").predict(np.broadcast_to(np.uint8(0), (10**7, 10**7)))


def test_lazy_equals_eager_with_depth_resampling_and_missing_data():
    image, marks, _ = discs()
    volume = np.stack([np.roll(image, z, axis=0) for z in range(9)]).astype(np.float32)
    volume[3, 39:41, 39:41] = np.nan
    model = nnseg.train(volume, np.stack([marks] + 8 * [0 * marks]), axes="ZYX", downsample=1.5)
    lazy = model.predict(da.from_array(volume, chunks=(2, 30, 41)), "ZYX", tile_size=40)
    assert differing(lazy.compute(), model.predict(volume, "ZYX")) <= 2e-5


def test_prediction_can_be_limited_to_regions_or_a_mask():
    image, _, _ = discs(noise=30)
    movie, model = np.stack([image, image]), trained("adaptive")
    mask = np.zeros(image.shape, bool)
    mask[10:50, 20:70] = True
    expected = model.predict(movie, "TYX") * mask
    assert np.array_equal(model.predict(movie, "TYX", within=mask), expected)
    region = [Shape.rectangle(20, 10, 50, 40)]
    assert np.array_equal(model.predict(movie, "TYX", within=region, tile_size=32), expected)
    with pytest.raises(ValueError, match="None of the regions"):
        model.predict(image, within=[Shape.rectangle(900, 0, 5, 5)])


def test_uncertainty_is_the_closeness_of_the_two_likeliest():
    probabilities = np.array([[1, 0.5, 0.1], [0, 0.5, 0.6], [0, 0, 0.3]], np.float32)
    assert uncertainty(probabilities) == pytest.approx([0, 1, 0.7])


def test_progress_reaches_one_and_can_cancel():
    image, shares = discs()[0], []
    trained("cpn").predict(image, tile_size=48, progress=shares.append)
    assert shares == pytest.approx(np.arange(1, 7) / 6)

    def cancel(_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        trained("cpn").predict(image, progress=cancel)


def test_parallel_work_keeps_its_order_and_stays_close_to_its_reader():
    begun = []
    results = in_parallel(lambda item: begun.append(item) or item, range(100), ahead=3)
    assert [next(results), next(results)] == [0, 1]
    results.close()
    assert len(begun) <= 4


def test_only_adjustable_options_change_without_training():
    with pytest.raises(ValueError, match="train again"):
        trained("cpn").adjusted(window=3)
    image, edges = discs(noise=30)[0], trained("edges")
    strict, loose = (edges.adjusted(threshold=value).predict(image).sum() for value in (0.9, 0.1))
    assert strict < loose
