"""File > Open, and files that are dropped on the window."""

import zipfile

import numpy as np
import PIL.Image
import tifffile
from npe2 import PluginManager
from roifile import ROI_TYPE, ImagejRoi

from napari_nnseg.data.windows import whole
from napari_nnseg.io.images.formats import IMAGE_SUFFIXES, PICTURE
from napari_nnseg.widgets.reader import annotation_reader, current_source
from tests.io.test_images import scenes
from tests.io.test_slide_xml import SQUARE, imagescope, region
from tests.io.test_tiff_dialects import philips


def offered(name):
    readers = PluginManager.instance().iter_compatible_readers([name])
    return any(each.plugin_name == "napari-nnseg" for each in readers)


def test_every_format_but_the_plain_pictures_is_offered(viewer):
    assert {each for each in IMAGE_SUFFIXES if not offered(f"a.1{each.upper()}")} == set(
        PICTURE.suffixes
    )


def test_a_roi_set_lands_on_its_frames_of_a_time_lapse(viewer, tmp_path):
    tifffile.imwrite(
        tmp_path / "a.tif", np.zeros((6, 20, 20), "u1"), imagej=True, metadata={"axes": "TYX"}
    )
    viewer.open(tmp_path / "a.tif", plugin="napari-nnseg")
    for position, name in ((2, "fat"), (5, "bone")):
        roi = ImagejRoi(roitype=ROI_TYPE.RECT, right=9, bottom=9, position=position, name=name)
        roi.tofile(tmp_path / "RoiSet.zip")
    (layer,) = viewer.open(tmp_path / "RoiSet.zip", plugin=None)
    assert [vertices[0, 0] for vertices in layer.data] == [1, 4]


def test_xml_annotations_open_and_other_xml_and_zip_files_are_declined(viewer, tmp_path):
    (tmp_path / "a.xml").write_text(imagescope(("fat", region(SQUARE))), "utf-16")
    assert len(viewer.open(tmp_path / "a.xml", plugin=None)[0].data) == 1
    (tmp_path / "b.xml").write_text("<SpimData/>")
    with zipfile.ZipFile(tmp_path / "b.zip", "w") as archive:
        archive.writestr("notes.txt", "")
    assert [annotation_reader(str(tmp_path / name)) for name in ("b.xml", "b.zip")] == [None, None]


def test_a_plain_folder_opens_as_it_does_without_us(viewer, tmp_path):
    for at in range(3):
        PIL.Image.new("L", (9, 8), at).save(tmp_path / f"{at}.png")
    ours, its = (viewer.open(tmp_path, plugin=name)[0] for name in ("napari-nnseg", "napari"))
    assert ours.data.shape == (3, 8, 9) and np.array_equal(ours.data, its.data)


def test_a_layer_keeps_its_files_gaps(viewer, tmp_path):
    viewer.open(philips(tmp_path / "a.tiff"), plugin="napari-nnseg")
    assert current_source().image().gaps((), whole((64, 96))).sum() == 32 * 32


def test_of_several_series_the_docks_take_the_one_that_shows(viewer, tmp_path):
    viewer.open(scenes(tmp_path / "a.ome.tif", (8, 9), (10, 11)), plugin="napari-nnseg")
    assert current_source().layer.visible and current_source().image().shape == (8, 9)
