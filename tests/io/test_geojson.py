import json
from pathlib import Path

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from napari_nnseg import Annotations, LabelClass, Shape
from napari_nnseg.io.annotations.geojson import format_geojson, parse_geojson

SQUARE = {"type": "Polygon", "coordinates": [[[1, 2], [5, 2], [5, 6], [1, 6], [1, 2]]]}
CLASSES = (
    LabelClass(300, "=été, <b>", "#102030"),
    LabelClass(2, "7", "#ff0000"),
    LabelClass(7, "empty*", "#00ff00"),
    LabelClass(9, "7", "#0000ff"),
)
SHAPES = (
    Shape.rectangle(0.1, 1 / 3, 4, 5, 300, plane={"Z": 2, "P": 1}, name="first"),
    Shape.ellipse([(0, 0), (8, 0), (8, 4), (0, 4)], 2),
    Shape.ellipse([(0, 0), (8, 8), (6, 10), (-2, 2)], 9),
    Shape(shapely.LineString([(1, 1), (9, 4)]), 2, width=3.5),
    Shape(shapely.box(0, 0, 9, 9) - shapely.box(2, 2, 4, 4), 0),
    Shape(shapely.MultiPoint([(1, 1), (3, 3)]), 300, {"T": 0}),
)


def feature(geometry=SQUARE, **properties):
    return {"type": "Feature", "geometry": geometry, "properties": properties}


def parsed(document):
    return parse_geojson(json.dumps(document).encode())


def test_saved_equals_loaded():
    loaded = parse_geojson(format_geojson(Annotations(SHAPES, CLASSES)))
    assert (loaded.shapes, loaded.classes, loaded.painted) == (SHAPES, CLASSES, None)


@given(
    arrays(
        st.sampled_from([np.uint16, np.int32, np.float32]),
        array_shapes(min_dims=2, max_dims=5, max_side=6),
        elements=st.sampled_from([0, 2, 5, 300]),
    )
)
def test_paint_comes_back_pixel_for_pixel(painted):
    loaded = parse_geojson(format_geojson(Annotations(SHAPES, CLASSES, painted)))
    assert (loaded.shapes, loaded.classes) == (SHAPES, CLASSES)
    assert loaded.painted.dtype == painted.dtype
    assert np.array_equal(loaded.painted, painted)


def test_paint_across_tiles():
    y, x = np.ogrid[:1100, :1300]
    painted = (np.hypot(y - 600, x - 700) // 150 % 3).astype(np.uint8)
    loaded = parse_geojson(format_geojson(Annotations(painted=painted)))
    assert np.array_equal(loaded.painted, painted)


def test_version_1_always_loads():
    loaded = parse_geojson(
        (Path(__file__).parents[1] / "fixtures/annotations-v1.geojson").read_bytes()
    )
    assert loaded.classes == CLASSES[:3]
    assert loaded.shapes == (SHAPES[0], SHAPES[3], Shape(shapely.Point(2.5, 1.5)))
    assert loaded.painted.tolist() == [[[0, 0, 0], [0, 0, 0]], [[2, 2, 0], [0, 2, 300]]]


def test_a_newer_version_is_refused():
    with pytest.raises(ValueError, match="Upgrade"):
        parsed({"type": "FeatureCollection", "features": [], "nnseg": {"version": 2}})


def test_what_qupath_sees():
    box, upright, turned, *_ = json.loads(format_geojson(Annotations(SHAPES, CLASSES)))["features"]
    label = {"name": "=été, <b>", "color": [16, 32, 48]}
    assert box["properties"] == {
        "objectType": "annotation",
        "name": "first",
        "classification": label,
    }
    assert box["geometry"]["plane"] == {"c": -1, "z": 2, "t": 0}
    assert upright["geometry"]["isEllipse"]
    assert "isEllipse" not in turned["geometry"]


def test_a_class_renamed_in_a_text_editor_is_followed():
    document = json.loads(format_geojson(Annotations(SHAPES, CLASSES)))
    document["features"][0]["properties"]["classification"]["name"] = "empty*"
    assert parsed(document).shapes[0].class_id == 7


@pytest.mark.parametrize(
    "wrap",
    [lambda f: f, lambda f: [f], lambda f: {"type": "FeatureCollection", "features": [f]}],
    ids=["feature", "list", "collection"],
)
@pytest.mark.parametrize(
    "label",
    [
        {"name": "Tumor: Positive", "color": [200, 0, 1]},
        {"name": "Tumor: Positive", "colorRGB": -3670015},
        {"names": ["Tumor", "Positive"], "color": [200, 0, 1]},
    ],
)
def test_qupaths_forms(wrap, label):
    loaded = parsed(wrap(feature(classification=label)))
    assert loaded.classes == (LabelClass(1, "Tumor: Positive", "#c80001"),)
    assert loaded.shapes == (Shape(shapely.geometry.shape(SQUARE), 1, kind="rectangle"),)


def test_a_bare_geometry_has_no_class():
    assert [(s.class_id, s.geometry.area) for s in parsed(SQUARE).shapes] == [(0, 16)]


def test_numbers_are_their_own_ids_and_names_take_the_rest():
    loaded = parsed([feature(classification={"name": name}) for name in ("b", "300", "a", "1")])
    assert [shape.class_id for shape in loaded.shapes] == [3, 300, 2, 1]


def test_planes():
    on_fifth = feature(SQUARE | {"plane": {"c": -1, "z": 4, "t": 1}})
    assert [s.plane for s in parsed([feature(), on_fifth]).shapes] == [
        {"T": 0, "Z": 0},
        {"T": 1, "Z": 4},
    ]


def test_a_frame_with_no_class_lies_beneath_the_marks():
    loaded = parsed([feature(classification="a"), feature(), feature(None)])
    assert [shape.class_id for shape in loaded.shapes] == [0, 1]


def test_detections_count_only_where_nothing_better_was_drawn():
    cell, frame = feature(objectType="cell", classification="cell"), feature()
    assert len(parsed([cell, cell]).shapes) == 2
    assert len(parsed([cell, cell, frame]).shapes) == 3
    with pytest.warns(UserWarning, match="2 detections were left out"):
        loaded = parsed([cell, cell, feature(classification="tumour")])
    assert [each.name for each in loaded.classes] == ["tumour"]


@pytest.mark.parametrize("last", [False, True])
def test_qupaths_region_frame_is_never_a_mark(last):
    def feature(name, side):
        ring = [[0, 0], [side, 0], [side, side], [0, side], [0, 0]]
        geometry = {"type": "Polygon", "coordinates": [ring]}
        return {"geometry": geometry, "properties": {"classification": {"name": name}}}

    features = [feature("Tumor", 9), feature("Ignore*", 4)]
    features.insert(2 * last, feature("Region*", 20))
    loaded = parse_geojson(json.dumps(features).encode())
    assert [each.name for each in loaded.classes] == ["Ignore*", "Tumor"]
    assert [(each.class_id, each.name) for each in loaded.shapes] == [
        (0, "Region*"),
        (2, ""),
        (1, ""),
    ]
