from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from napari_nnseg import Annotations, LabelClass, Shape
from napari_nnseg.data.image import as_image
from napari_nnseg.pipeline.measuring.areas import class_areas
from napari_nnseg.pipeline.tiling.result import Result

CLASSES = (
    LabelClass(2, "tumeur, é", "#ff0000"),
    LabelClass(7, "stroma", "#00ff00"),
    LabelClass(9, "absent", "#0000ff"),
    LabelClass(300, "glass*", "#ffffff"),
)
# Ten rows of: 2 without a class, 1 tumour, 3 stroma, 4 glass.
LABELS = np.tile(np.array([0, 0, 2, 7, 7, 7, 300, 300, 300, 300], np.uint16), (10, 1))


def test_glass_and_unlabelled_pixels_do_not_dilute_the_shares():
    table = class_areas(LABELS, classes=CLASSES, pixel_size=0.5)
    assert table["class"].tolist() == [each.name for each in CLASSES]
    assert table.pixels.tolist() == [10, 30, 0, 40]
    assert table.area_um2.tolist() == [2.5, 7.5, 0, 10]
    np.testing.assert_equal(table.share.to_numpy(), [0.25, 0.75, 0, np.nan])
    assert table.share_of_all.tolist() == [0.1, 0.3, 0, 0.4]


@pytest.mark.parametrize("ignore", ["stroma", 7, ["7"], np.array([7]), CLASSES[1]])
def test_a_class_is_ignored_by_name_or_id(ignore):
    table = class_areas(LABELS, classes=CLASSES, ignore=ignore)
    assert table.share[0] == 1 and "area_um2" not in table


def test_regions_may_overlap_cross_tiles_or_miss():
    shapes = [
        Shape.rectangle(2, 0, 2, 5, name="left"),
        Shape.rectangle(3, 0, 20, 10, 1),
        Shape.rectangle(50, 50, 2, 2),
    ]
    regions = Annotations(shapes, (LabelClass(1, "margin", "#000000"),))
    result = Result.of_labels(as_image(LABELS), CLASSES)
    table = class_areas(result, regions)
    assert table.pixels.tolist() == [5, 5, 0, 0, 0, 30, 0, 40, 0, 0, 0, 0]
    assert table.region_name[::4].tolist() == ["left", "margin", ""]
    pd.testing.assert_frame_equal(class_areas(replace(result, tile_shape=(3, 3)), regions), table)
    with pytest.raises(ValueError, match="None of the regions"):
        class_areas(result, shapes[2:])


def test_each_value_of_a_mask_is_a_region():
    mask = np.zeros((10, 10), np.int32)
    mask[:2], mask[9, :4] = 1, 70_000
    table = class_areas(LABELS, mask)
    assert table[["region", "class_id", "pixels"]].to_numpy().tolist() == [
        [1, 2, 2], [1, 7, 6], [1, 300, 8], [70_000, 2, 1], [70_000, 7, 1],
    ]  # fmt: skip


def test_a_stack_has_rows_for_each_plane():
    stack = np.stack([LABELS, np.full_like(LABELS, 7)])
    given = {"classes": CLASSES, "axes": "ZYX", "spacing": {"Z": 2, "Y": 1, "X": 1}}
    table = class_areas(stack, **given).query("class_id == 7")
    assert table[["z", "volume_um3", "share"]].to_numpy().tolist() == [[0, 60, 0.75], [1, 200, 1]]
    shapes = [Shape.rectangle(0, 0, 4, 1), Shape.rectangle(0, 0, 2, 1, plane={"Z": 1})]
    table = class_areas(stack, shapes, **given).query("class_id == 7")
    assert table[["region", "z", "pixels"]].to_numpy().tolist() == [[1, 0, 1], [1, 1, 4], [2, 1, 2]]


def test_only_the_tiles_under_regions_are_computed():
    result, computed = Result.of_labels(as_image(LABELS), CLASSES), []
    watched = replace(
        result, tile_shape=(5, 5), compute=lambda t: computed.append(t) or result.compute(t)
    )
    class_areas(watched, [Shape.rectangle(1, 1, 2, 2)])
    assert len(computed) == 1


def test_regions_refer_to_the_full_image_when_labels_are_coarser():
    result = Result.of_labels(as_image(LABELS), CLASSES, full_shape=(40, 40))
    assert class_areas(result, [Shape.rectangle(8, 0, 8, 20)]).pixels.tolist() == [5, 5, 0, 0]
