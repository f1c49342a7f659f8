"""A model's own objects: found, measured, counted, fixed and sorted."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage
from skimage.measure import label, regionprops_table
from skimage.segmentation import expand_labels

import napari_nnseg as nnseg
from napari_nnseg import Annotations, LabelClass, Shape
from napari_nnseg.core.objects.separation import Separation
from napari_nnseg.pipeline.objects import volumes
from napari_nnseg.pipeline.objects.numbering import Numbering, find_objects
from napari_nnseg.pipeline.prediction.corrections import corrected
from napari_nnseg.pipeline.tiling.stored import stored
from tests.nuclei import BRIGHT, CENTRES, MARKS, discs, field, nucleus_model, tiled


@pytest.fixture(scope="module")
def model():
    return nucleus_model()


def at_centres(ids):
    return ids[tuple(CENTRES.T)]


def areas_of(mask, relief, doubt=0.0, **rules):
    guides = np.float32([relief, np.broadcast_to(doubt, mask.shape)])
    return [
        each
        for each in np.bincount(Separation(**rules).parts(mask, guides, (1, 1)).ravel())[1:]
        if each
    ]


def test_touching_nuclei_are_cut_apart_and_sized(model):
    ids = model.predict(field(), output="objects")
    assert ndimage.label(model.predict(field()) == 2)[1] == len(CENTRES) / 2
    assert sorted(at_centres(ids)) == list(range(1, len(CENTRES) + 1)) and ids.max() == len(CENTRES)
    assert model.objects.separations()[0].diameter == pytest.approx(20, abs=2)
    assert "nucleus, about" in repr(model)


@pytest.mark.parametrize("method", ["adaptive", "bpn", "cpn"])
def test_any_supervised_method_gives_objects_and_saves_them(method, tmp_path):
    model = nnseg.train(field(), MARKS, method, objects="nucleus")
    model.save(tmp_path / "m.nnseg")
    ids = nnseg.load(tmp_path / "m.nnseg").predict(field(), output="objects")
    np.testing.assert_array_equal(ids, model.predict(field(), output="objects"))
    assert ids.max() == len(CENTRES)


def test_tiles_boxes_and_dask_leave_no_seams(model, monkeypatch):
    whole = model.predict(field(), output="objects")
    monkeypatch.setattr(volumes, "_FLAT_BOX", (1, 37, 45))
    for image in (field(), da.from_array(field(), 50)):
        np.testing.assert_array_equal(model.predict(image, output="objects", tile_size=48), whole)


def test_labels_that_were_kept_give_the_objects_of_a_single_pass():
    result = nnseg.train(field(), MARKS, objects=2).on(field()).result()
    direct, later = (find_objects(e, Numbering()).ids.array() for e in (result, stored(result)))
    np.testing.assert_array_equal(direct, later)
    assert direct.max() == len(CENTRES)


def test_one_unbroken_sheet_is_cut_across_boxes(model, monkeypatch):
    centres = 18 * np.indices((8, 8)).reshape(2, -1).T + 15
    monkeypatch.setattr(volumes, "_FLAT_BOX", (1, 50, 50))
    image = discs((160, 160), centres, 10) * 100.0 + 20
    assert ndimage.label(image > 50)[1] == 1
    assert model.predict(image.astype(np.uint8), output="objects").max() == 64


def test_numbers_run_on_through_time_as_in_the_table(model):
    movie = np.stack([field(), field()[::-1]])
    ids, table = (
        model.predict(movie, "TYX", output="objects"),
        nnseg.measure_objects(model.on(movie, "TYX")),
    )
    assert table.pixels.tolist() == np.bincount(ids.ravel())[1:].tolist()
    assert table.t.tolist() == [0] * len(CENTRES) + [1] * len(CENTRES)
    np.testing.assert_array_equal(model.predict(movie, "TYX", output="objects", lazy=True), ids)


def test_balls_are_cut_along_z_with_unequal_spacing(monkeypatch):
    centres = [(6, 20, 20), (12, 20, 20), (8, 45, 30), (8, 45, 48)]
    mask = discs((20, 64, 70), centres, 10, (3, 1, 1))
    marks = np.zeros(mask.shape, np.uint8)
    marks[6] = marks[8] = 1
    marks[[6, 8]] += mask[[6, 8]]
    spacing, image = {"Z": 1.5, "Y": 0.5, "X": 0.5}, mask * np.uint8(100) + 20
    model = nnseg.train(image, marks, "bpn", "ZYX", spacing=spacing, objects=2, window=1)
    monkeypatch.setattr(volumes, "_DEEP_BOX", (7, 40, 40))
    table = nnseg.measure_objects(prediction := model.on(image, "ZYX", spacing=spacing))
    np.testing.assert_allclose(
        sorted(table[["z", "y", "x"]].values.tolist()), sorted(centres), atol=0.4
    )
    np.testing.assert_allclose(table.diameter_um, 10, rtol=0.05)
    areas = nnseg.class_areas(prediction).query("class_id == 2")
    assert areas["count"].sum() == 4
    assert areas.count_per_mm3.mean() == pytest.approx(4 / (mask.size * 0.375e-9))


def test_long_cells_between_membranes_stay_whole():
    seeds = np.zeros((240, 240), int)
    rng = np.random.default_rng(0)
    places = np.r_[rng.integers(0, 100, (45, 2)), rng.integers(0, 240, (14, 2))]
    seeds[tuple(places.T)] = np.arange(1, len(places) + 1)
    cells = expand_labels(seeds, 999)
    cells[190:] = 100
    inside = ndimage.maximum_filter(cells, 3) == ndimage.minimum_filter(cells, 3)
    inside[238:] = False
    inside[190:205, 110:130] = inside[225:, 110:130] = False  # A waist.
    image = inside * np.uint8(100) + 20
    model = nnseg.train(image, inside + 1, "bpn", objects=2, window=1)
    ids = model.predict(image, output="objects")
    assert ids[215, 20] == ids[215, 220] != 0
    eager = model.adjusted(splitting=0.9).predict(image, output="objects")
    assert eager[215, 20] != eager[215, 220]


def test_a_dark_line_is_a_reason_to_cut():
    mask, relief = np.pad(np.ones((20, 40), bool), 3), np.ones((26, 46))
    assert len(areas_of(mask, relief, diameter=28)) == 1
    relief[:, 22:24] = 0.3
    assert len(areas_of(mask, relief, diameter=28)) == 2


def test_a_pattern_does_not_cut_a_clean_disc_unless_that_is_many_objects_large():
    mask = discs((70, 70), [(35, 35)], 28)
    relief = np.ones(mask.shape)
    relief[:, 33:37] = 0.5
    assert areas_of(mask, relief, diameter=40) == [mask.sum()]
    assert len(areas_of(mask, relief, diameter=30)) == 2


def test_a_bright_object_is_not_enlarged_by_its_glow():
    dim, bright = (discs((60, 120), [(30, x)], 12) for x in (30, 90))
    relief = ndimage.gaussian_filter(0.8 * dim + 6.0 * bright, 2.5)
    mask = relief > 0.4
    assert mask[:, 60:].sum() > 1.6 * mask[:, :60].sum()
    own, glowing = areas_of(mask, relief, diameter=24)
    assert own == pytest.approx(dim.sum(), rel=0.1) and glowing < 0.88 * mask[:, 60:].sum()


def test_a_dim_object_keeps_its_size_beside_a_bright_one():
    dim, bright = (discs((60, 90), [(30, x)], 12) for x in (30, 58))
    areas = areas_of(dim | bright, 0.1 * dim + 2.0 * bright, diameter=24)
    assert areas == pytest.approx([dim.sum()] * 2, rel=0.03)


def test_a_bright_spot_takes_nothing_from_its_object():
    mask = discs((60, 60), [(30, 30)], 15)
    relief = 0.7 * mask + 5 * discs(mask.shape, [(30, 40)], 2)
    assert areas_of(mask, relief, diameter=30) == pytest.approx([mask.sum()], rel=0.03)


def test_only_what_is_both_small_and_unsure_is_a_speck():
    large, small = discs((40, 80), [(20, 20)], 10), discs((40, 80), [(20, 60)], 6)
    mask, rules = large | small, {"diameter": 20, "usual_doubt": 0.1}
    assert sorted(areas_of(mask, mask, 0.1, **rules)) == [small.sum(), large.sum()]
    assert areas_of(mask, mask, 0.4, **rules) == [large.sum()]


def test_a_small_piece_counts_where_the_image_cuts_it_off():
    mask = np.zeros((40, 40), bool)
    mask[:4, 5:13] = mask[20:24, 20:28] = True
    assert areas_of(mask, mask, diameter=20) == [32]


def test_a_small_painted_object_counts_whatever_the_model_says():
    model = nnseg.train(field(), MARKS, objects="nucleus")
    painted = Annotations([Shape.rectangle(180, 40, 9, 9, 2)], MARKS.classes)
    table = nnseg.measure_objects(corrected(model.on(field()).result(), painted))
    assert len(table) == len(CENTRES) + 1


def test_size_and_splitting_are_adjustable(model):
    def count(**changes):
        return model.adjusted(**changes).predict(field(), output="objects").max()

    assert (count(splitting=0), count(diameter=200)) == (len(CENTRES) / 2, 0)
    assert model.adjusted(splitting=0.5, around=()) is model


def test_sizes_follow_the_pixel_size():
    model = nucleus_model(pixel_size=1.0, ring=3)
    fine = field().repeat(2, 0).repeat(2, 1)
    coarse, fine = (
        nnseg.measure_objects(model.on(image, pixel_size=size))
        for image, size in ((field(), 1), (fine, 0.5))
    )
    for column in ("area_um2", "around_area_um2"):
        np.testing.assert_allclose(np.sort(fine[column]), np.sort(coarse[column]), rtol=0.15)


@pytest.mark.parametrize("fill", [20, 120])
def test_an_image_of_one_class_gives_tables(model, fill):
    model = model.adjusted(ring=2).with_threshold("solidity", 0.5)
    prediction = model.on(np.full((50, 60), fill, np.uint8))
    table = nnseg.measure_objects(prediction, regions=[Shape.rectangle(0, 0, 60, 50)])
    assert nnseg.class_areas(prediction)["count"].iloc[1] == len(table) == (fill > 50)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"objects": "cell"}, "no class 'cell'.*'nucleus'"),
        ({"objects": 2, "method": "kohonen"}, "learns classes"),
        ({"objects": 2, "around": 2}, "names a class of objects"),
        ({"objects": 2, "splitting": 2}, "from 0 to 1"),
        ({"ring": 2}, "needs the option objects"),
        ({}, "has no objects"),
    ],
)
def test_bad_settings_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        nnseg.segment(field(), MARKS, output="objects", **options)


@settings(max_examples=25)
@given(st.integers(0, 999), st.integers(5, 40), st.sampled_from([0, 1.5]))
def test_shapes_agree_with_scikit_image_for_any_tiling(seed, side, blur):
    rng = np.random.default_rng(seed)
    labels = np.digitize(ndimage.gaussian_filter(rng.normal(size=(24, 30)), blur), [-0.1, 0.1])
    image = rng.integers(0, 999, labels.shape)
    table = nnseg.measure_objects(tiled(labels, side), image, details=True, pixel_size=0.5)
    names = {
        "perimeter": "perimeter_um",
        "equivalent_diameter_area": "diameter_um",
        "axis_major_length": "major_axis_um",
        "axis_minor_length": "minor_axis_um",
        "solidity": "solidity",
        "intensity_std": "std_intensity",
    }
    expected = pd.DataFrame(
        regionprops_table(label(labels, connectivity=1), image, names, spacing=0.5)
    )
    np.testing.assert_allclose(table[list(names.values())], expected[list(names)], atol=1e-5)
    np.testing.assert_allclose(table.sum_intensity, table.mean_intensity * table.pixels)


def test_axes_agree_with_scikit_image_in_a_volume():
    labels = discs((12, 30, 30), [(5, 12, 12), (6, 15, 19)], 7, (2, 1, 1)).astype(int)
    table = nnseg.measure_objects(
        labels, details=True, axes="ZYX", spacing={"Z": 2, "Y": 1, "X": 1}
    )
    names = "equivalent_diameter_area", "axis_major_length", "axis_minor_length"
    expected = pd.DataFrame(regionprops_table(labels, None, names, spacing=(2, 1, 1)))
    np.testing.assert_allclose(table[["diameter_um", "major_axis_um", "minor_axis_um"]], expected)


def test_rings_are_those_of_expand_labels(model, monkeypatch):
    monkeypatch.setattr(volumes, "_FLAT_BOX", (1, 60, 60))
    ids = model.predict(field(), output="objects")
    table = nnseg.measure_objects(model.adjusted(ring=4).on(field()))
    cells = expand_labels(ids, 4)
    assert table.cell_pixels.tolist() == np.bincount(cells.ravel())[1:].tolist()
    np.testing.assert_allclose(
        table.around_mean_intensity, ndimage.mean(field(), cells * (ids == 0), table.object)
    )


def test_each_nucleus_gets_the_cell_around_it():
    shape, centres = (70, 150), [(35, 30), (35, 68), (35, 115)]
    truth = 1 + discs(shape, centres[:2], 20).astype(np.uint8) + discs(shape, centres[:2], 10)
    truth[discs(shape, centres[2:], 10)] = 3  # A bare nucleus.
    truth[2:8, 110:120] = 2  # Cytoplasm that no nucleus touches.
    image = truth * np.uint8(60)
    model = nnseg.train(image, truth, "bpn", objects=3, around=2, window=1)
    table = nnseg.measure_objects(model.on(image))
    np.testing.assert_allclose(table.nucleus_to_cell, [0.25, 0.25, 1], atol=0.01)
    np.testing.assert_array_equal(table.around_mean_intensity, [120, 120, np.nan])


def test_counts_and_density_by_region_and_kind(model):
    regions = [
        Shape.rectangle(0, 0, 200, 160),
        Shape.rectangle(0, 0, 200, 45),
        Shape.rectangle(900, 0, 5, 5),
    ]
    sorting = model.with_threshold("mean_intensity", 140, "dim", "bright")
    areas = nnseg.class_areas(sorting.on(field(), pixel_size=2), regions)
    nuclei, top = areas[areas["class"] == "nucleus"], CENTRES[:, 0] < 45
    np.testing.assert_array_equal(nuclei["count"], [len(CENTRES), top.sum(), np.nan])
    assert nuclei.count_bright.tolist()[:2] == [BRIGHT.sum(), (BRIGHT & top).sum()]
    assert nuclei.count_per_mm2.iloc[0] == pytest.approx(len(CENTRES) / (0.4 * 0.32))
    assert areas["count"][areas["class"] != "nucleus"].isna().all()


def test_kinds_follow_a_few_clicks_and_are_saved(model, tmp_path):
    kinds = LabelClass(1, "plain", "#ff0000"), LabelClass(2, "mitotic", "#00ff00")
    chosen = [*np.flatnonzero(BRIGHT)[:2], *np.flatnonzero(~BRIGHT)[:3]]
    points = [Shape(shapely.Point(CENTRES[at, ::-1]), 1 + BRIGHT[at].item()) for at in chosen]
    model.with_kinds(field(), Annotations(points, kinds)).save(tmp_path / "m.nnseg")
    prediction = nnseg.load(tmp_path / "m.nnseg").on(field(seed=1))
    found = nnseg.measure_objects(prediction).kind.to_numpy()[
        at_centres(prediction.array("objects")) - 1
    ]
    assert found.tolist() == np.where(BRIGHT, "mitotic", "plain").tolist()
    with pytest.raises(ValueError, match="only of 'mitotic'"):
        model.with_kinds(field(), Annotations(points[:2], kinds))
    with pytest.raises(ValueError, match=r"'mean_GFP'.*mean_intensity"):
        nnseg.measure_objects(model.with_threshold("mean_GFP", 1).on(field()))


def fixed(model, *fixes, image=None, axes=None):
    from napari_nnseg.pipeline.measuring.objects import measured

    labels = model.on(field() if image is None else image, axes, tile_size=64).result()
    found = measured(corrected(labels, Annotations(fixes, MARKS.classes)))
    ids = found.objects.ids.array()
    assert found.table.pixels.tolist() == np.bincount(ids.ravel())[1:].tolist()
    return ids


def test_fixes_by_hand_apply_in_order_and_outlast_retraining(model):
    (y, x), (y2, x2), (y3, x3) = CENTRES[:3]
    merge = Shape(shapely.LineString([(x, y), (x2, y2)]), kind="merge")
    split = Shape(shapely.LineString([(x - 14, y), (x2 + 14, y2)]), kind="split")
    delete = Shape(shapely.Point(x3, y3), kind="delete")
    add = Shape(shapely.box(2, 150, 5, 153), 2, kind="add")
    for each in (model, nnseg.train(field(), MARKS, "cpn", objects=2)):
        plain, ids = fixed(each), fixed(each, merge, delete, add)
        assert ids[y, x] == ids[y2, x2] and ids[y3, x3] == 0
        assert ids.max() == len(CENTRES) - 1 and (ids == ids[151, 3]).sum() == 9
        ids = fixed(each, merge, split)
        assert ids[y - 4, x] == ids[y2 - 4, x2] != ids[y + 4, x] == ids[y2 + 4, x2]
        np.testing.assert_array_equal(ids != 0, plain != 0)


def test_a_fix_that_misses_changes_nothing_and_one_keeps_to_its_frame(model):
    y, x = CENTRES[0]
    misses = [
        Shape(shapely.LineString([(x, y), (x + 3, y)]), kind="split"),
        Shape(shapely.Point(1, 1), kind="merge"),
        Shape(shapely.Point(-50, 900), kind="delete"),
    ]
    np.testing.assert_array_equal(fixed(model, *misses), fixed(model))
    delete = Shape(shapely.Point(x, y), kind="delete", plane={"T": 1})
    ids = fixed(model, delete, image=np.stack([field()] * 2), axes="TYX")
    assert ids[0, y, x] and not ids[1, y, x]
