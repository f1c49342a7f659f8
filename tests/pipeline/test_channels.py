"""Choosing the channels to learn from, and finding them in the next image."""

import numpy as np
import pytest

import napari_nnseg as nnseg
from napari_nnseg.data.image import Image
from napari_nnseg.pipeline.training.settings import TrainingSettings
from tests.scenes import EVERY_METHOD, discs

NUCLEI, MARKS, TRUTH = discs()
MARKER = np.where(np.arange(NUCLEI.shape[1]) < 56, NUCLEI // 2, 250 - NUCLEI).astype(np.uint8)


def named(**channels):
    return Image((np.stack([*channels.values()]),), "CYX", channel_names=tuple(channels))


@pytest.mark.parametrize("method", EVERY_METHOD)
def test_a_model_of_one_channel_is_blind_to_the_other(method, tmp_path):
    nnseg.train(named(GFP=MARKER, DAPI=NUCLEI), MARKS, method, channels="dapi").save(tmp_path / "m")
    labels = nnseg.load(tmp_path / "m").predict(named(GFP=0 * MARKER, DAPI=NUCLEI))
    assert np.array_equal(labels, nnseg.segment(NUCLEI, MARKS, method))


@pytest.mark.parametrize("channels", [1, [1], "1", "DAPI", ("dapi",), np.array([1]), " DAPI, 1,"])
def test_channels_are_chosen_by_name_or_position(channels):
    model = nnseg.train(named(GFP=MARKER, DAPI=NUCLEI), MARKS, "cpn", channels=channels)
    assert model.preprocessing.channels == (1,)
    assert model.summary()["input"] == "DAPI of 2 channel(s), uint8"


def test_colours_have_names_and_a_wavelength_is_one():
    rgb = discs(channels=3)[0]
    assert nnseg.train(rgb, MARKS, "cpn", channels="blue, red").preprocessing.channels == (0, 2)
    assert nnseg.train(rgb, MARKS, "cpn", channels=[2, 1, 0]).preprocessing.rgb
    lasers = named(**{"405": NUCLEI, "488": MARKER})
    assert nnseg.train(lasers, MARKS, "cpn", channels="488").preprocessing.channels == (1,)


@pytest.mark.parametrize("channels", [2, -1, "Cy5"])
def test_an_unknown_channel_is_refused_with_those_that_there_are(channels):
    with pytest.raises(ValueError, match="are GFP, DAPI, or 0 to 1"):
        nnseg.train(named(GFP=MARKER, DAPI=NUCLEI), MARKS, "cpn", channels=channels)


def test_settings_hold_channels_as_a_tuple():
    assert TrainingSettings(channels=["a", 2]) == TrainingSettings(channels="a, 2")
    assert TrainingSettings(channels="") == TrainingSettings()
    with pytest.raises(ValueError, match="channels must be names"):
        TrainingSettings(channels=1.5)


def test_tables_measure_the_channels_that_were_not_learned_from():
    image = named(DAPI=NUCLEI, GFP=MARKER)
    prediction = nnseg.train(image, MARKS, "cpn", channels="DAPI").on(image)
    assert any("GFP" in column for column in nnseg.measure_objects(prediction))


def test_a_picture_keeps_the_images_channels():
    image = named(GFP=MARKER, DAPI=NUCLEI)
    picture = nnseg.segment(image, method="svd", channels="DAPI", output="simplified")
    assert not picture[0].any()
    assert np.array_equal(picture[1], nnseg.segment(NUCLEI, method="svd", output="simplified"))


@pytest.mark.parametrize(
    "other",
    [
        named(GFP=MARKER, DAPI=NUCLEI),
        named(EGFP=MARKER, DAPI=NUCLEI),
        named(gfp=MARKER, dapi=NUCLEI),
        named(Cy5=NUCLEI, GFP=MARKER, DAPI=NUCLEI),
        named(**{"Channel:0:0": NUCLEI, "Channel:0:1": MARKER}),
        Image((np.stack([NUCLEI, MARKER]),), "CYX"),
    ],
    ids=lambda image: "-".join(image.channel_names),
)
def test_channels_are_found_by_name(other):
    model = nnseg.train(image := named(DAPI=NUCLEI, GFP=MARKER), MARKS, "cpn")
    assert np.array_equal(model.predict(other), model.predict(image))
    assert model.on(other).assumptions == ()


@pytest.mark.parametrize("other", [("FITC", "DAPI"), ("CD31", "DAPI")])
def test_another_order_that_names_do_not_settle_is_refused(other):
    model = nnseg.train(named(DAPI=NUCLEI, CD3=MARKER), MARKS, "cpn")
    with pytest.raises(ValueError, match=f"DAPI, CD3, but .* {other[0]}, DAPI"):
        model.predict(named(**dict.fromkeys(other, NUCLEI)))


def test_other_names_in_the_same_places_are_an_assumption_that_is_stated():
    model = nnseg.train(named(DAPI=NUCLEI, GFP=MARKER), MARKS, "cpn")
    with pytest.warns(UserWarning, match="FITC was taken for GFP"):
        model.predict(named(DAPI=NUCLEI, FITC=MARKER))


def test_training_images_may_differ_in_the_order_of_their_channels():
    first, second = named(a=NUCLEI, b=MARKER), named(b=MARKER, a=NUCLEI)
    mixed, same = (nnseg.train([first, each], [MARKS] * 2, "cpn") for each in (second, first))
    assert mixed.digest == same.digest


def test_an_assumed_pixel_size_is_stated():
    model = nnseg.train(NUCLEI, MARKS, "cpn", pixel_size=0.5, downsample=2)
    assert model.on(NUCLEI).assumed_pixel_size == pytest.approx(0.5)
    assert model.on(NUCLEI, pixel_size=0.5).assumed_pixel_size is None
    assert nnseg.train(NUCLEI, MARKS, "cpn").on(NUCLEI).assumptions == ()
    with pytest.warns(UserWarning, match="counted as 0.5 µm"):
        model.predict(NUCLEI)
