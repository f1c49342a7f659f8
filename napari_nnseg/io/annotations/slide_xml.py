"""The XML that Aperio ImageScope and ASAP save a slide's annotations as."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple
from xml.etree.ElementTree import Element

import numpy as np
import shapely

from ...core.blocks import Array
from ...data.annotations import Annotations, Shape
from ...data.classes import check_class_count, default_class, hex_colour, ids_for_names
from ...data.raster import even_odd
from ..refusals import Refused
from ..xml_files import parse_xml
from .limits import MAX_SHAPES, check_limit

# ImageScope's kinds of region, by number. Arrows and rulers mark nothing.
_IMAGESCOPE_KINDS = {"1": "rectangle", "2": "ellipse", "3": "arrow", "4": "ruler", "5": "points"}
_NO_MARK = ("arrow", "ruler", "measurement")


class _Drawn(NamedTuple):
    shape: Shape
    class_name: str
    colour: str | None


def parse_slide_xml(content: bytes) -> Annotations:
    """Annotations from the content of a file of either program."""
    root = parse_xml(content)
    if root.tag not in ("Annotations", "ASAP_Annotations"):
        raise Refused(
            f"its XML is of <{root.tag}>, and neither ImageScope's nor ASAP's annotations. Export "
            "them as GeoJSON."
        )
    drawn = list(_imagescope(root) if root.tag == "Annotations" else _asap(root))
    ids = ids_for_names(sorted({each.class_name for each in drawn} - {""}))
    check_class_count(len(ids))
    classes = {name: default_class(id, name) for name, id in ids.items()}
    colours = {each.class_name: each.colour for each in drawn if each.class_name and each.colour}
    if len(set(colours.values())) == len(classes):
        classes = {name: each._replace(colour=colours[name]) for name, each in classes.items()}
    shapes = [replace(each.shape, class_id=ids.get(each.class_name, 0)) for each in drawn]
    shapes.sort(key=lambda shape: shape.class_id != 0)  # No class must not hide a class.
    return Annotations(tuple(shapes), tuple(sorted(classes.values())))


def _imagescope(root: Element) -> Iterator[_Drawn]:
    check_limit(len(root.findall("Annotation/Regions/Region")), MAX_SHAPES, "shapes")
    # An analysis adds a layer with a copy of each region that it was given.
    layers = [
        (layer, regions)
        for layer in root.iterfind("Annotation")
        if (
            regions := [
                r
                for r in layer.iterfind("Regions/Region")
                if r.get("InputRegionId", "0") in ("", "0")
            ]
        )
    ]
    for layer, regions in layers:
        name = layer.get("Name", "").strip() or (layer.get("Id", "") if len(layers) > 1 else "")
        colour = hex_colour((int(layer.get("LineColor", 0)) & 0xFFFFFF).to_bytes(3, "little"))
        shapes = {"0": list[Shape](), "1": list[Shape]()}
        for region in regions:
            kind = region.get("GeoShape", _IMAGESCOPE_KINDS.get(region.get("Type", ""), "")).lower()
            labelled = region.find("Attributes/Attribute[@Value]")
            text = region.get("Text") or ("" if labelled is None else labelled.attrib["Value"])
            if shape := _shape(kind, _points(region.findall("Vertices/Vertex")), text.strip()):
                shapes[region.get("NegativeROA", "0")].append(shape)
        # The negative pen cuts holes in its layer.
        holes = shapely.STRtree([each.geometry for each in shapes["1"]])
        for shape in shapes["0"]:
            if len(inside := holes.geometries[holes.query(shape.geometry, "intersects")]):
                # An island that was drawn within a hole stays.
                inside = inside[~shapely.contains(inside, shape.geometry)]
                if (rest := shape.geometry.difference(shapely.union_all(inside))).is_empty:
                    continue
                shape = replace(shape, geometry=rest, kind="")
            yield _Drawn(shape, name or shape.name, colour)


def _asap(root: Element) -> Iterator[_Drawn]:
    check_limit(len(listed := root.findall("Annotations/Annotation")), MAX_SHAPES, "shapes")
    colours = {
        each.get("Name"): each.get("Color") for each in root.iterfind("AnnotationGroups/Group")
    }
    for each in listed:
        vertices = sorted(
            each.iterfind("Coordinates/Coordinate"), key=lambda v: int(v.get("Order", 0))
        )
        kind, group = each.get("Type", "").lower(), each.get("PartOfGroup", "None")
        if shape := _shape(kind, _points(vertices), each.get("Name", "")):
            colour = (colours.get(group) or "").lower()
            valid = colour if re.fullmatch("#[0-9a-f]{6}", colour) else None
            yield _Drawn(shape, "" if group == "None" else group.strip(), valid)


def _points(vertices: list[Element]) -> Array:
    """(n, 2). Both programs write the decimal mark of the computer's language."""
    points = np.array(
        [[each.attrib[axis].replace(",", ".") for axis in "XY"] for each in vertices], float
    )
    if not np.isfinite(points).all():
        raise ValueError("it has coordinates that are not numbers")
    return points


def _shape(kind: str, points: Array, name: str) -> Shape | None:
    if kind in _NO_MARK or not len(points):
        return None
    if kind in ("points", "pointset", "dot") or len(points) == 1:
        return Shape(shapely.MultiPoint(points), name=name)
    box = shapely.box(*points.min(axis=0), *points.max(axis=0))
    if kind == "ellipse":
        return Shape.ellipse(shapely.get_coordinates(box)[:4], name=name)
    if kind == "rectangle" and (len(points) == 2 or box.equals(even_odd([points]))):
        return Shape(box, kind=kind, name=name)
    area = even_odd([points]) if len(points) > 2 else None
    return Shape(area or shapely.LineString(points), name=name)
