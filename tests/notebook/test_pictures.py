"""What is read and sent to show an image and its result."""

import threading

import dask.array as da
import numpy as np
import pytest

from napari_nnseg import Shape
from napari_nnseg.data.classes import default_class, rgb_colour
from napari_nnseg.data.image import as_image
from napari_nnseg.notebook.tiles import PaintTiles, Tiles
from napari_nnseg.study.pictures import class_picture
from tests.scenes import Watched, discs

IMAGE, MARKS, _ = discs()
GREY = [[0, "#ffffff", 0, 255]]


class Halves:
    """Dark left of x = 10,000 and bright right of it. Records what is read, and by whom."""

    shape, dtype = (20_000, 20_000), np.dtype("uint8")

    def __init__(self):
        self.read, self.threads = 0, set()

    def __getitem__(self, index):
        rows, columns = (np.arange(*span.indices(20_000)) for span in index)
        self.read += (np.ptp(rows) + 1) * (np.ptp(columns) + 1)
        self.threads.add(threading.current_thread())
        return np.tile(np.where(columns < 10_000, 60, 190).astype("uint8"), (len(rows), 1))


def test_two_views_of_a_huge_image_each_get_their_own_part(annotate):
    source = Halves()
    shapes = [Shape.rectangle(100, 100, 40, 40, 1), Shape.rectangle(15_000, 100, 40, 40, 2)]
    viewer, browser = annotate(source, live=False)
    # Only the square by which unsaved work is recognised.
    assert source.read <= 512**2 and not viewer.get_state()["_scene"]["quickOverview"]
    browser.look([0, 0, 256, 256], view="one")
    browser.look([19_488, 19_488, 20_000, 20_000], step=2, view="two")
    viewer.annotations = shapes
    browser.say("run")
    for view, id in (("one", 1), ("two", 2)):
        picture = browser.overlay(to=view)["picture"]
        assert picture.shape[:2] == (256, 256)
        assert (picture[..., :3] == rgb_colour(default_class(id).colour)).all()
    assert browser.request("image", address=[5, 0, 0], channels=GREY)["picture"].shape[0] == 64
    assert isinstance(viewer.labels, da.Array) and viewer.labels.shape == source.shape
    assert source.read < 20_000**2 / 20 and threading.current_thread() not in source.threads


def test_tiles_of_an_odd_pyramid_cover_it_without_the_finest_level():
    finest = Watched(np.zeros((3001, 2203), np.uint8))
    tiles = Tiles(as_image([finest, np.zeros((750, 550), np.uint8)]))
    patches = [tiles.read((), 2, row, column) for row in (0, 1) for column in (0, 1)]
    np.testing.assert_allclose(patches[-1].bounds[2:], (2203, 3001))
    assert patches[0].bounds[2] >= patches[1].bounds[0] and finest.reads == []


def test_an_overlay_from_a_coarse_level_lies_on_the_finest(annotate):
    finest = IMAGE.repeat(4, 0).repeat(4, 1)[:-1, :-3]
    shapes = [Shape.rectangle(8, 8, 48, 28, 1), Shape.rectangle(80, 64, 64, 64, 2)]
    _, browser = annotate([finest, IMAGE], shapes, downsample=4)
    browser.look([0, 0, 445, 383])
    overlay = browser.overlay()
    assert overlay["picture"].shape[:2] == IMAGE.shape and overlay["bounds"] == [0, 0, 445, 383]


def test_thin_paint_shows_from_far_out():
    painted = np.zeros((1000, 1000), np.uint8)
    painted[3, 5:900] = 2
    assert PaintTiles(as_image(painted)).read((), 3, 0, 0).values[0, 0, :112].all()


def limits(browser, plane=None, bounds=(0, 0, 112, 96)):
    return browser.ask("contrast", plane=plane, addresses=[[0, 0, 0]], bounds=bounds)["limits"]


def test_the_first_contrast_suits_every_plane_and_auto_contrast_the_view(annotate):
    stack = np.stack([IMAGE // 20, IMAGE.astype("u2") * 10, IMAGE])
    _, browser = annotate(stack, axes="ZYX")
    ((_, dark, bright, _),) = limits(browser)
    assert dark < 5 and (stack[1] > bright).mean() < 0.01
    ((least, _, _, greatest),) = limits(browser, [1], [2, 3, 12, 8])
    assert (least, greatest) == (stack[1, 3:8, 2:12].min(), stack[1, 3:8, 2:12].max())


def test_probabilities_have_a_key_and_show_one_class(annotate):
    viewer, browser = annotate(IMAGE, MARKS, "bpn")
    browser.look([0, 0, 112, 96], only=2)
    np.testing.assert_array_equal(browser.overlay()["picture"][..., 3] > 0, viewer.labels == 2)
    browser.say("settings", output="probabilities")
    overlay = browser.overlay()
    ramp = np.array([rgb_colour(each) for each in overlay["key"]["ramp"]])
    share = viewer.model.predict(IMAGE, output="probabilities")[1]
    expected = [np.interp(share, np.linspace(0, 1, len(ramp)), band) for band in ramp.T]
    np.testing.assert_allclose(overlay["picture"][..., :3], np.stack(expected, -1), atol=4)
    browser.heard[:] = [browser.last("status")]
    browser.look([0, 0, 112, 96])
    assert [each[0] for each in browser.overlay()["key"]["swatches"]] == [1, 2]


def shown(annotate, image):
    _, browser = annotate(image)
    ((_, dark, bright, _),) = limits(browser)
    tile = browser.request("image", address=[0, 0, 0], channels=[[0, "#ffffff", dark, bright]])
    return tile["picture"][..., 0].astype(int)


@pytest.mark.parametrize(
    "values", [IMAGE * 1e30, IMAGE * np.float32(1e-9), IMAGE + 1e12, IMAGE.astype("i2") - 300]
)
def test_units_do_not_change_the_picture(annotate, values):
    assert np.abs(shown(annotate, values) - shown(annotate, IMAGE)).max() <= 1


def test_missing_constant_and_boolean_values_are_shown(annotate):
    damaged = IMAGE.astype("f4")
    damaged[0, :3] = np.nan, np.inf, -np.inf
    picture = shown(annotate, damaged)
    assert picture[0, :3].tolist() == [0, 255, 0]
    assert np.abs(picture - shown(annotate, IMAGE))[1:].max() <= 2
    assert (shown(annotate, np.full((4, 4), np.nan)) == 0).all()
    assert (shown(annotate, np.full((4, 4), 7.0)) == 128).all()
    np.testing.assert_array_equal(shown(annotate, IMAGE > 120), 255 * (IMAGE > 120))


def test_transparency_is_not_shown_and_channels_add_up(annotate):
    _, browser = annotate(np.full((4, 4, 4), (10, 20, 30, 0), np.uint8))
    channels = [[0, "#ff0000", 0, 255], [2, "#ff00ff", 0, 255]]
    tile = browser.request("image", address=[0, 0, 0], channels=channels)
    assert tile["picture"][0, 0].tolist() == [40, 0, 30, 255]


def test_more_classes_than_a_palette_holds():
    classes = [default_class(id) for id in range(1, 1001)]
    picture = class_picture(np.array([[0, 1000]], np.uint16), classes)
    assert np.array(picture).tolist() == [[[0] * 4, [*rgb_colour(classes[-1].colour), 255]]]


def test_a_file_that_cannot_be_read_is_reported(annotate):
    _, browser = annotate(source := Watched(IMAGE))
    source.array = None
    assert (
        "Cannot read the image"
        in browser.request("image", address=[0, 0, 0], channels=GREY)["error"]
    )
