import pickle

import numpy as np
import pytest

from napari_nnseg import read_image
from napari_nnseg.data.windows import whole
from napari_nnseg.io.images.finding import find_images
from tests.io.instruments import write_dicom_level, write_mrxs

pytest.importorskip("openslide")

RGB = np.random.default_rng(0).integers(0, 255, (300, 400, 3), np.uint8)


def dicom_slide(folder, name, series):
    for level, (step, rows) in enumerate([(1, 300), (3, 100)]):
        values = RGB[::step, ::step][:rows, : 400 // step]
        write_dicom_level(folder / f"{name}{level}.dcm", values, series, step * 0.00025, not level)


def test_any_file_of_a_dicom_slide_gives_its_pyramid(tmp_path):
    dicom_slide(tmp_path, "a", "1.2.3")
    image = pickle.loads(pickle.dumps(read_image(tmp_path / "a1.dcm")))
    assert [level.shape for level in image.levels] == [(300, 400, 3), (100, 133, 3)]
    assert image.pixel_size == pytest.approx(0.25) and np.array_equal(image.levels[0], RGB)
    # The levels are no whole factor apart, and still a pixel is the same in every window.
    assert np.array_equal(image.levels[1][31:90, 77:], image.levels[1][:][31:90, 77:])


def test_each_dicom_slide_of_a_folder_is_found_once(tmp_path):
    dicom_slide(tmp_path, "a", "1.2.3")
    dicom_slide(tmp_path, "b", "1.2.4")
    found = [[file.stem for file in each.files] for each in find_images(tmp_path).images]
    assert found == [["a0", "a1"], ["b0", "b1"]]


def test_mrxs_is_cut_to_what_was_scanned_and_has_gaps(tmp_path):
    write_mrxs(tmp_path / "a.mrxs", RGB, 100, [(1, 1), (1, 2), (2, 1)])
    ((found,), notes) = find_images(tmp_path)
    assert found.files == (tmp_path / "a.mrxs", tmp_path / "a") and not notes
    image, expected = found.open(), RGB[100:, 100:300].copy()
    expected[100:, 100:] = 255
    assert image.pixel_size == 0.25 and np.array_equal(image.levels[0], expected)
    unscanned = np.kron([[0, 0], [0, 1]], np.ones((100, 100)))
    assert np.array_equal(image.gaps((), whole((200, 200))), unscanned)
