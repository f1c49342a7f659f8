"""Axes, channels, containers, several images and slides."""

import dask.array as da
import numpy as np
import pytest
import xarray
import zarr

import napari_nnseg as nnseg
from napari_nnseg.pipeline.live import controller as live
from tests.scenes import Watched, discs
from tests.widgets import driving as user

IMAGE = discs()[0]


def stack(*shape):
    count = int(np.prod(shape))
    return np.reshape([discs(seed=seed)[0] for seed in range(count)], (*shape, *IMAGE.shape))


def type_axes(dock, letters):
    dock.axes.value = letters
    user.settle(dock)


@pytest.mark.parametrize(
    ("shape", "axes", "plane"),
    [((3, 8), "CZYX", {"Z": 5}), ((3,), "CYX", {}), ((1, 1), "TZYX", {"T": 0, "Z": 0})],
)
def test_axes_are_shown_and_kept(viewer, shape, axes, plane):
    image = stack(*shape)
    viewer.add_image(image)
    dock = user.dock_named(viewer)
    assert dock.inputs.axes.value == axes
    user.draw(dock, plane=tuple(plane.values()))
    expected = nnseg.segment(image, user.rectangles(**plane), "cpn", axes)
    np.testing.assert_array_equal(user.labels(dock), expected)


def test_correcting_the_axes_keeps_the_marks(viewer):
    image = stack(3)
    viewer.add_image(image)
    dock = user.dock_named(viewer)
    viewer.dims.set_current_step(0, 2)
    user.draw(dock)
    type_axes(dock, "YX")
    assert (dock.status.failed, dock.inputs.axes.value) == (True, "CYX")
    type_axes(dock, "tyx")
    expected = nnseg.segment(image, user.rectangles(T=2), "cpn", "TYX")
    np.testing.assert_array_equal(user.labels(dock), expected)
    assert len(viewer.layers) == 3
    type_axes(dock, "CYX")
    assert user.labels(dock).shape == IMAGE.shape


def test_labels_show_on_every_channel_of_an_inner_channel_axis(viewer):
    image = stack(6, 2)
    viewer.add_image(image)
    dock = user.dock_named(viewer)
    type_axes(dock, "TCYX")
    viewer.dims.set_current_step(0, 0)
    user.draw(dock, plane=(5, 1))
    expected = nnseg.segment(image, user.rectangles(T=5), "cpn", "TCYX")
    for channel in (0, 1):
        np.testing.assert_array_equal(user.labels(dock)[:, channel], expected)
    dock.outputs["probabilities"].value = True
    assert user.shown(user.settle(dock), "probabilities").data.shape == (2, *image.shape)


def test_z_context_follows_the_layers_spacing(viewer):
    image = stack(6)
    viewer.add_image(image, scale=(0.8, 0.5, 0.5), units="um")
    dock = user.dock_named(viewer, "Segment: adaptive")
    user.draw(dock, plane=(3,))
    spacing = {"Z": 0.8, "Y": 0.5, "X": 0.5}
    model = nnseg.train(image, user.rectangles(Z=3), axes="ZYX", spacing=spacing)
    assert dock.session.model.preprocessing.depth_sigmas == pytest.approx(
        model.preprocessing.depth_sigmas
    )
    assert model.preprocessing.depth_sigmas
    np.testing.assert_array_equal(user.labels(dock), model.predict(image, "ZYX", spacing=spacing))


def test_channels_in_separate_layers(viewer):
    image = stack(3)
    layers = viewer.add_image(image, channel_axis=0)
    dock = user.dock_named(viewer)
    user.draw(dock)
    np.testing.assert_array_equal(
        user.labels(dock), nnseg.segment(image, user.rectangles(), "cpn", "CYX")
    )
    assert viewer.layers.index(user.shown(dock)) == 3
    ticks = dock.inputs.channels
    ticks.item(1).setCheckState(type(ticks.item(1).checkState()).Unchecked)
    assert ticks.ticked() == [layers[0], layers[2]]
    assert user.settle(dock).session.model.preprocessing.n_channels == 2


@pytest.mark.parametrize(
    "contain",
    [
        lambda image: da.from_array(image, 40),
        zarr.array,
        lambda image: xarray.DataArray(image, dims=("y", "x")),
        lambda image: [image, image[::2, ::2], image[::5, ::5]],
    ],
)
def test_containers(viewer, contain):
    viewer.add_image(contain(IMAGE))
    dock = user.dock_named(viewer)
    user.draw(dock)
    np.testing.assert_array_equal(user.labels(dock), nnseg.segment(IMAGE, user.rectangles(), "cpn"))


def test_one_model_from_several_images_with_matched_brightness(viewer):
    images = [IMAGE, discs(seed=1)[0] // 2]
    first = viewer.add_image(images[0])
    dock = user.dock_named(viewer)
    user.draw(dock, user.BOXES[:2])
    dock.classes.table.item(0, 1).setText("ground")
    dock.inputs.image.value = viewer.add_image(images[1])
    assert dock.classes.table.item(0, 1).text() == "ground"
    dock.all_images.value = False
    user.draw(dock, user.BOXES[2:])
    assert "second class" in dock.status.text
    dock.inputs.all_images.value = dock.match.value = True
    marks = [user.rectangles(user.BOXES[:2]), user.rectangles(user.BOXES[2:])]
    model = nnseg.train(images, marks, "cpn", match=True)
    np.testing.assert_array_equal(user.labels(user.settle(dock)), model.predict(images[1]))
    dock.inputs.image.value = first
    np.testing.assert_array_equal(user.labels(user.settle(dock)), model.predict(images[0]))
    showing = [each for each in viewer.layers if each.visible]
    assert showing == [first, user.shown(dock), dock.workspace.marks.layer]


def test_a_coarser_level_is_laid_on_the_finest(viewer):
    large = IMAGE.repeat(4, 0).repeat(4, 1)
    layer = viewer.add_image([large, large[::2, ::2]], scale=(2, 2), translate=(7, 9))
    dock = user.dock_named(viewer)
    dock.inputs.resolution.value = 2
    user.draw(dock, [(*(4 * np.array(box[:4])), box[4]) for box in user.BOXES])
    assert user.labels(dock).shape == (192, 224)
    for corner in ((0, 0), (192, 224)):
        np.testing.assert_allclose(
            user.shown(dock).data_to_world(np.subtract(corner, 0.5)),
            layer.data_to_world(np.multiply(corner, 2) - 0.5),
        )


class Endless(Watched):
    """The discs, over and over."""

    def __init__(self, side):
        super().__init__(IMAGE)
        self.shape, self.ndim, self.size = (side, side), 2, side**2

    def __getitem__(self, index):
        rows, columns = (np.arange(self.shape[0])[part] for part in index)
        self.reads.append(rows.size * columns.size)
        return IMAGE[np.ix_(rows % 96, columns % 112)]


def test_a_slide_is_labelled_only_where_it_is_looked_at(viewer):
    finest = Endless(40_001)
    viewer.add_image([finest, np.zeros((625, 625), np.uint8)], contrast_limits=(0, 255))
    dock = user.dock_named(viewer)
    viewer.scene.camera.center, viewer.scene.camera.zoom = (48, 56), 2
    user.draw(dock)
    layer = user.shown(dock)
    assert "preview" in layer.name
    expected = nnseg.segment(IMAGE, user.rectangles(), "cpn")[8:88, 8:100]
    np.testing.assert_array_equal(layer.data[0][8:88, 8:100], expected)
    far = np.s_[19_208:19_288, 22_408:22_500]
    assert not layer.data[0][far].any()
    viewer.scene.camera.center = (19_250, 22_450)
    user.until(lambda: layer.data[0][far].all())
    np.testing.assert_array_equal(layer.data[0][far], expected)
    np.testing.assert_array_equal(layer.data[1][9604:9644, 11204:11250], expected[::2, ::2])
    user.draw(dock, [(19_200, 22_400, 8, 8, 1)])
    assert user.shown(dock) is layer
    assert sum(finest.reads) < 10_000_000


def test_a_long_stack_is_labelled_plane_by_plane_as_it_is_viewed(viewer, monkeypatch):
    monkeypatch.setattr(live, "WHOLE_VALUES", 1000)
    image = stack(8)
    viewer.add_image(image)
    dock = user.dock_named(viewer)
    viewer.dims.set_current_step(0, 1)
    user.draw(dock, plane=(1,))
    assert user.labels(dock).any(axis=(1, 2)).tolist() == [at == 1 for at in range(8)]
    viewer.dims.set_current_step(0, 6)
    user.until(lambda: user.labels(dock)[6].all())
    expected = nnseg.segment(image, user.rectangles(Z=1), "cpn", "ZYX")
    np.testing.assert_array_equal(user.labels(dock)[6], expected[6])


def test_a_tiny_image_gives_a_result_or_a_message(viewer):
    viewer.add_image(np.ones((1, 1)))
    dock = user.dock_named(viewer)
    user.draw(dock, [(0, 0, 1, 1, 1)])
    assert "second class" in dock.status.text
    assert user.labels(user.dock_named(viewer, "Segment: svd")).tolist() == [[1]]


def test_a_model_takes_transparency_and_names_another_number_type(viewer):
    rgb = discs(channels=3)[0]
    dock = user.started(viewer, image=rgb)
    expected = user.labels(dock)
    dock.workspace.document.use_model(dock.session.model, "a model")
    dock.inputs.image.value = viewer.add_image(np.dstack([rgb, IMAGE]), rgb=True)
    np.testing.assert_array_equal(user.labels(user.settle(dock)), expected)
    dock.inputs.image.value = viewer.add_image(rgb / 255, rgb=True)
    assert user.settle(dock).status.failed
    assert "uint8" in dock.status.text


def test_a_missing_value_harms_only_its_pixel(viewer):
    image = IMAGE.astype(np.float32)
    image[24, 28] = np.nan
    dock = user.started(viewer, image=image)
    assert np.argwhere(user.labels(dock) == 0).tolist() == [[24, 28]]
