import numpy as np
import pytest
import shapely
from scipy import ndimage
from skimage.segmentation import expand_labels

import napari_nnseg as nnseg
from napari_nnseg import Annotations, Shape
from napari_nnseg.pipeline.training import job
from tests.nuclei import BACKGROUND, CENTRES, CLASSES, OUTLINES, discs, field


@pytest.fixture(scope="module")
def model():
    return nnseg.train(field(), OUTLINES, "cells")


def test_it_finds_each_nucleus_of_a_fresh_field(model):
    ids = model.predict(field(seed=1), output="objects")
    assert model.objects.ids == [2]
    assert sorted(ids[tuple(CENTRES.T)]) == list(range(1, ids.max() + 1))
    np.testing.assert_allclose(np.bincount(ids.ravel())[1:], 305, rtol=0.2)


def test_it_parts_rods_that_lie_side_by_side_with_no_neck():
    y, x = np.indices((150, 160))
    rods = (y >= 20) & (y < 132) & (x >= 20) & (x < 116)
    walls = ((y - 20) % 28 == 0) | ((x - 20) % 8 == 0)
    image = np.random.default_rng(0).normal(150 - rods * (100 - 30 * walls), 3)
    # Each outline touches the next.
    outlines = [
        Shape(shapely.box(20 + 8 * i, 20 + 28 * j, 28 + 8 * i, 48 + 28 * j), 2)
        for i in (0, 1, 2)
        for j in (0, 1)
    ]
    model = nnseg.train(image, [Shape.rectangle(118, 0, 42, 150, 1), *outlines], "cells", objects=2)
    ids = model.predict(image, output="objects")
    assert model.fitted.n_outlines == 6
    assert len(np.unique(ids[34:132:28, 24:116:8])) == ids.max() == 48


def test_cells_of_all_sizes_between_membranes_need_a_deeper_neck_than_nuclei(model):
    seeds, rng = np.zeros((300, 300), int), np.random.default_rng(0)
    places = np.r_[rng.integers(0, 130, (60, 2)), rng.integers(0, 300, (20, 2))]
    seeds[tuple(places.T)] = np.arange(1, len(places) + 1)
    cells = expand_labels(seeds, 999)
    inside = ndimage.maximum_filter(cells, 3) == ndimage.minimum_filter(cells, 3)
    marks = np.where(inside, 2 * (cells % 6 == 0), 1).astype(np.uint8)
    tissue = nnseg.train(rng.normal(20 + 100 * inside, 3), marks, "cells", objects=2)
    assert (tissue.fitted.irregular, model.fitted.irregular) == ((False, True), (False, False))
    assert tissue.objects.separations()[0].threshold > model.objects.separations()[0].threshold


def test_paint_outlines_too_and_the_class_of_outlines_is_found():
    paint = 2 * discs(field().shape, CENTRES[[0, 5, 8, 11]], 9.7).astype(np.uint8)
    model = nnseg.train(field(), Annotations(BACKGROUND, CLASSES, paint), "cells")
    assert model.fitted.n_outlines == 4 and model.predict(field(), output="objects").max() == 24
    swapped = [Shape(each.geometry, 3 - each.class_id, kind=each.kind) for each in OUTLINES.shapes]
    assert nnseg.train(field(), swapped, "cells", batches=10).objects.ids == [1]


def test_an_outline_across_two_crops_is_whole_in_both(monkeypatch):
    monkeypatch.setattr(job, "cell_side", lambda _: 25)
    model = nnseg.train(field(), OUTLINES, "cells", batches=10)
    assert model.fitted.diameters[1] == pytest.approx(19.4, abs=0.3)


def test_large_cells_give_the_same_objects_in_any_tiles():
    image = field().repeat(2, 0).repeat(2, 1)[:-3, :-5]
    marks = [
        Shape(shapely.transform(s.geometry, lambda at: at * 2), s.class_id) for s in OUTLINES.shapes
    ]
    model = nnseg.train(image, marks, "cells", objects=2)
    whole = model.predict(image, output="objects")
    assert model.fitted.windows.step == 4 and whole.max() == 24
    assert np.mean(model.predict(image, output="objects", tile_size=97) != whole) < 1e-4


def test_a_model_of_planes_finds_balls_in_a_stack(model):
    centres = [(4, 20, 20), (10, 20, 20), (7, 45, 30), (7, 45, 48)]
    stack = np.random.default_rng(0).normal(
        20 + 100 * discs((16, 64, 70), centres, 10, (3, 1, 1)), 3
    )
    found = model.on(stack.astype(np.uint8), "ZYX", spacing={"Z": 3, "Y": 1, "X": 1})
    table = nnseg.measure_objects(found)
    np.testing.assert_allclose(
        sorted(table[["z", "y", "x"]].round().values.tolist()), sorted(centres)
    )


def test_it_asks_for_background():
    with pytest.raises(ValueError, match="Mark some background"):
        nnseg.train(field(), OUTLINES, "cells", objects=[1, 2])
