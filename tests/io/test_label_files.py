import numpy as np
import PIL.Image
import pytest
import tifffile

from napari_nnseg import LabelClass, read_annotations, read_labels
from napari_nnseg.core.outputs import OutputKind
from napari_nnseg.data.image import as_image
from napari_nnseg.io.results.exports import write_result
from napari_nnseg.pipeline.tiling.result import Result

MARKS = np.array([[0, 1, 1], [3, 3, 0]], np.uint8)
CLASSES = (LabelClass(1, "fat", "#ff0000"), LabelClass(3, "bone", "#0000ff"))


@pytest.mark.parametrize("suffix", [".png", ".tif", ".gif"])
def test_a_palette_keeps_its_indices_and_gives_the_colours(tmp_path, suffix):
    picture = PIL.Image.fromarray(MARKS)
    picture.putpalette([0, 0, 0, 255, 0, 0, 9, 9, 9, 0, 0, 255])
    picture.save(tmp_path / f"a{suffix}", optimize=False)
    loaded = read_annotations(tmp_path / f"a{suffix}")
    assert np.array_equal(loaded.painted, MARKS)
    assert loaded.classes == ((1, "1", "#ff0000"), (3, "3", "#0000ff"))


@pytest.mark.parametrize("mode", ["L", "RGB", "RGBA", "I;16"])
def test_grey_values_are_ids(tmp_path, mode):
    PIL.Image.fromarray(MARKS).convert(mode).save(tmp_path / "a.PNG")
    assert np.array_equal(read_annotations(tmp_path / "a.PNG").painted, MARKS)


@pytest.mark.parametrize("planes", [3, 4, 5])
def test_a_stack_of_marks_needs_no_axes_even_if_tifffile_called_it_rgb(tmp_path, planes):
    marks = np.stack([MARKS.T * at for at in range(planes)])
    rgb = {"photometric": "rgb", "planarconfig": "separate"} if planes < 5 else {}
    tifffile.imwrite(tmp_path / "a.tif", marks, **rgb)
    assert np.array_equal(read_annotations(tmp_path / "a.tif").painted, marks)
    assert np.array_equal(read_labels(tmp_path / "a.tif").array(), marks)


@pytest.mark.parametrize(("name", "reason"), [("a.png", "colour picture"), ("a.jpg", "JPEG")])
def test_pictures_are_not_labels(tmp_path, name, reason):
    PIL.Image.new("RGB", (4, 4), "red").save(tmp_path / name)
    with pytest.raises(ValueError, match=reason):
        read_annotations(tmp_path / name)


def test_other_programs_files_hold_classes_or_objects(tmp_path):
    tifffile.imwrite(tmp_path / "classes.tif", MARKS.astype("f4"))
    assert [each.id for each in read_labels(tmp_path / "classes.tif").classes] == [1, 3]
    tifffile.imwrite(tmp_path / "objects.tif", np.arange(400, dtype="u2").reshape(20, 20))
    assert read_labels(tmp_path / "objects.tif").layout.kind is OutputKind.OBJECTS
    tifffile.imwrite(tmp_path / "map.tif", MARKS / 2)
    with pytest.raises(ValueError, match="whole numbers"):
        read_labels(tmp_path / "map.tif")


def test_labels_cropped_in_fiji_keep_their_names_but_not_their_old_shape(tmp_path):
    write_result(Result.of_labels(as_image(MARKS), CLASSES), tmp_path / "a.tif")
    assert read_annotations(tmp_path / "a.tif").classes == CLASSES
    with tifffile.TiffFile(tmp_path / "a.tif") as tiff:
        kept = {"Info": tiff.imagej_metadata["Info"]}
    tifffile.imwrite(tmp_path / "b.tif", MARKS[:, :2], imagej=True, metadata=kept)
    cropped = read_labels(tmp_path / "b.tif")
    assert (cropped.classes, cropped.full_shape) == (CLASSES, (2, 2))
    scale = {"resolution": (2, 2), "metadata": kept | {"unit": "micron"}}
    tifffile.imwrite(tmp_path / "c.tif", MARKS, imagej=True, **scale)
    assert read_labels(tmp_path / "c.tif").spacing == {"Y": 0.5, "X": 0.5}


@pytest.mark.parametrize("suffix", [".tif", ".ome.tif", ".ome.zarr", ".png"])
def test_numpys_default_integers_can_be_saved(tmp_path, suffix):
    write_result(Result.of_labels(as_image(MARKS.astype(int)), CLASSES), tmp_path / f"a{suffix}")
    assert np.array_equal(read_labels(tmp_path / f"a{suffix}").array(), MARKS)
