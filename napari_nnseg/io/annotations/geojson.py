"""GeoJSON as QuPath reads and writes it. What only we need is in members named "nnseg"."""

import json
import warnings
from typing import NamedTuple

import numpy as np
import shapely

from ...data.annotations import Annotations, Shape
from ...data.classes import (
    LabelClass,
    check_class_count,
    default_class,
    hex_colour,
    ids_for_names,
)
from ..refusals import Refused
from ..results.geojson import Json, collection, feature
from .limits import MAX_BYTES, MAX_NESTING, MAX_SHAPES, MAX_VALUES, check_limit
from .paint import painted_from, patches_of

FORMAT_VERSION = 1
_OURS = "nnseg"
# As "objectType" from QuPath 0.4, "object_type" in 0.3 and "id" in 0.2.
_DETECTIONS = {
    "detection",
    "cell",
    "tile",
    "pathdetectionobject",
    "pathcellobject",
    "pathtileobject",
}
_GEOMETRIES = ("Point", "LineString", "Polygon")


class _Feature(NamedTuple):
    geometry: Json
    name: str
    class_name: str
    colour: str | None
    detection: bool
    ours: Json


def parse_geojson(content: bytes) -> Annotations:
    """Annotations from the content of a GeoJSON file, QuPath's or ours."""
    _check_size(content)
    try:
        document = json.loads(content)
    except RecursionError:
        raise Refused("its brackets nest far deeper than GeoJSON's. Check the file.") from None
    if not isinstance(document, dict | list):
        raise ValueError("it holds no features")
    ours = document.get(_OURS, {}) if isinstance(document, dict) else {}
    if ours and float(ours["version"]) > FORMAT_VERSION:
        raise Refused(
            f"it has format version {ours['version']}, and this napari-nnseg reads up to "
            f"{FORMAT_VERSION}. Upgrade napari-nnseg."
        )
    listed = document if isinstance(document, list) else document.get("features", [document])
    check_limit(len(listed), MAX_SHAPES, "shapes")
    features = [_feature(each) for each in listed if each.get("geometry", True) is not None]
    if not ours:
        features = _marks_among([_as_frame(each) for each in features])
    classes, ids = _classes(features, ours.get("classes", []))
    # QuPath names a plane only if it is not the first.
    in_stack = not ours and any("plane" in each.geometry for each in features)
    shapes, patches = [], []
    for each, class_id in zip(features, ids, strict=True):
        geometry = _geometry(each.geometry)
        if "paint" in each.ours:
            patches.append((tuple(map(int, each.ours["paint"])), class_id, geometry))
        elif not geometry.is_empty:
            shapes.append(_shape(each, geometry, class_id, in_stack))
    canvas = ours.get("painted")
    if patches and not canvas:
        raise ValueError("it has paint, but not the shape of the image")
    painted = (
        painted_from(tuple(map(int, canvas["shape"])), canvas["dtype"], patches) if canvas else None
    )
    return Annotations(tuple(shapes), classes, painted)


def _check_size(content: bytes) -> None:
    check_limit(len(content), MAX_BYTES, "bytes")
    check_limit(sum(map(content.count, (b",", b"[", b"{"))), MAX_VALUES, "values")


def _feature(feature: Json) -> _Feature:
    properties = feature.get("properties") or {}
    label = properties.get("classification") or properties.get("class") or {}
    label = label if isinstance(label, dict) else {"name": label}
    kind = properties.get("objectType") or properties.get("object_type") or feature.get("id")
    return _Feature(
        feature.get("geometry", feature),
        str(properties.get("name") or ""),
        # A class that derives from others is listed part by part.
        str(label.get("name") or ": ".join(label.get("names", ()))),
        _colour(label.get("color", label.get("colorRGB"))),
        str(kind).lower() in _DETECTIONS,
        feature.get(_OURS, {}),
    )


def _colour(colour: int | list[int] | str | None) -> str | None:
    if isinstance(colour, int):  # Before QuPath 0.4: alpha, red, green and blue in a signed word.
        return hex_colour((colour & 0xFFFFFF).to_bytes(3))
    return hex_colour(map(int, colour[:3])) if isinstance(colour, list) else colour


def _as_frame(feature: _Feature) -> _Feature:
    """QuPath's class Region* says where to work. Such a shape is never a mark."""
    if feature.class_name != "Region*":
        return feature
    return feature._replace(name=feature.name or feature.class_name, class_name="")


def _marks_among(features: list[_Feature]) -> list[_Feature]:
    """What a person drew comes before what a program detected, as in QuPath's own training."""
    drawn = [each for each in features if not each.detection]
    detected = [each for each in features if each.detection]
    if drawn and detected and (_any_class(drawn) or not _any_class(detected)):
        warnings.warn(
            f"{len(detected)} detections were left out, as the file also has annotations. To use "
            "them, export them alone.",
            stacklevel=4,
        )
        features = drawn
    # QuPath lists objects in any order, and a frame with no class must not hide the marks in it.
    return sorted(features, key=lambda each: bool(each.class_name))


def _any_class(features: list[_Feature]) -> bool:
    return any(each.class_name for each in features)


def _classes(
    features: list[_Feature], listed: list[Json]
) -> tuple[tuple[LabelClass, ...], list[int]]:
    """The classes, and the id of each feature."""
    check_class_count(len(listed))
    classes = [LabelClass(int(each["id"]), str(each["name"]), each["colour"]) for each in listed]
    known = {(each.id, each.name) for each in classes}
    saved = [
        each.ours["class"]
        if (each.ours.get("class"), each.class_name) in known
        # Paint may have ids that are not listed.
        or ("paint" in each.ours and each.class_name == str(each.ours["class"]))
        else None
        for each in features
    ]
    ids = {"": 0} | {each.name: each.id for each in classes if each.name}
    # In order of name, so that exporting the same objects again gives the same ids.
    new = {f.class_name for f, id in zip(features, saved, strict=True) if not id} - ids.keys()
    check_class_count(len(new))
    colours = {each.class_name: each.colour for each in reversed(features) if each.colour}
    for name, id in ids_for_names(sorted(new), (each.id for each in classes)).items():
        classes.append(LabelClass(id, name, colours.get(name, default_class(id).colour)))
        ids[name] = id
    numbers = [int(id or ids[each.class_name]) for each, id in zip(features, saved, strict=True)]
    return tuple(classes if listed else sorted(classes)), numbers


def _geometry(geometry: Json, nesting: int = 0) -> shapely.Geometry:
    if geometry["type"] == "GeometryCollection":
        check_limit(nesting + 1, MAX_NESTING, "collections inside one another")
        parts = [_geometry(each, nesting + 1) for each in geometry["geometries"]]
        return shapely.GeometryCollection(parts)
    if geometry["type"].removeprefix("Multi") not in _GEOMETRIES:
        raise ValueError(f"{geometry['type']!r} is no geometry")
    with np.errstate(invalid="ignore"):
        return shapely.force_2d(shapely.geometry.shape(geometry))


def _shape(feature: _Feature, geometry: shapely.Geometry, class_id: int, in_stack: bool) -> Shape:
    ours, stated = feature.ours, feature.geometry.get("plane") or {}
    plane = {axis: stated.get(axis.lower(), 0) for axis in "TZ"} if in_stack else {}
    kind = "ellipse" if feature.geometry.get("isEllipse") else ""
    if geometry.geom_type == "Polygon" and _is_box(geometry):
        kind = "rectangle"
    return Shape(
        geometry,
        class_id,
        {str(axis): int(at) for axis, at in ours.get("plane", plane).items()},
        float(ours.get("width", 1)),
        str(ours.get("kind", kind)),
        feature.name,
    )


def _is_box(polygon: shapely.Polygon) -> bool:
    corners = shapely.get_coordinates(polygon)
    return len(corners) == 5 and bool(((np.diff(corners, axis=0) == 0).sum(axis=1) == 1).all())


def format_geojson(annotations: Annotations) -> bytes:
    """Refuses what `parse_geojson` would, so that no saved file fails to open."""
    classes, painted = {each.id: each for each in annotations.classes}, annotations.painted
    ours: Json = {"version": FORMAT_VERSION}
    ours["classes"] = [each._replace(id=int(each.id))._asdict() for each in annotations.classes]
    features = []
    if painted is not None:
        ours["painted"] = {"shape": list(painted.shape), "dtype": np.dtype(painted.dtype).name}
        for index, id, area in patches_of(painted):
            plane = dict(zip("ZT", reversed(index), strict=False))
            member = {_OURS: {"class": id, "paint": index}}
            features.append(feature(area, classes.get(id, default_class(id)), plane) | member)
    for shape in annotations.shapes:
        id, plane = int(shape.class_id), {axis: int(at) for axis, at in shape.plane.items()}
        written = feature(shape.geometry, classes.get(id), plane, shape.name)
        if shape.kind == "ellipse" and _is_upright_ellipse(shape.geometry):
            written["geometry"]["isEllipse"] = True
        own = {"class": id, "plane": plane, "width": float(shape.width), "kind": shape.kind}
        features.append(written | {_OURS: own})
    check_limit(len(features), MAX_SHAPES, "shapes")
    content = b"".join(collection(features, {_OURS: ours}))
    _check_size(content)
    return content


def _is_upright_ellipse(geometry: shapely.Geometry) -> bool:
    """QuPath redraws an ellipse from its bounds, which would straighten a turned one."""
    return abs(geometry.area - np.pi / 4 * geometry.envelope.area) < 0.001 * geometry.area
