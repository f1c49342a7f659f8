"""ImageJ's ROIs as shapes with classes."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath
from typing import Any

import numpy as np
import shapely
from roifile import ROI_SUBTYPE, ROI_TYPE, ImagejRoi

from ...data.annotations import Annotations, Shape
from ...data.classes import MAX_CLASSES, LabelClass, default_class, ids_for_names
from ...data.raster import even_odd
from ..refusals import Refused
from .limits import MAX_VALUES, check_limit

_AREAS = (ROI_TYPE.POLYGON, ROI_TYPE.FREEHAND, ROI_TYPE.TRACED)
_LINES = (ROI_TYPE.LINE, ROI_TYPE.POLYLINE, ROI_TYPE.FREELINE, ROI_TYPE.ANGLE)
# The ROI Manager's own names: the slice if there is one, y and x, and a count for namesakes.
_AUTOMATIC_NAME = re.compile(r"(?:([0-9]{4,})-)?[0-9]{4,}-[0-9]{4,}(?:-[0-9]{1,3})*")
# What the ROI Manager adds to a name that is taken.
_NAMESAKE = re.compile("(?:-[0-9]{1,6}){1,4}$")
# As in "fat 2" and "fat2", but not "CD8" or "Ki67".
_NUMBERED = re.compile("(.*?)((?<=[a-z]{3})|[_ ])([0-9]{1,6})((?:[_ ][0-9]{1,6}){0,3})", re.DOTALL)
# No scale of grades has more steps.
_MOST_GRADES = 5
# In older files, a point marks the pixel that its coordinates fall in.
_CENTRED_SINCE = 228
_DEFAULT_COLOUR = "#ffff00"


def parse_rois(files: Mapping[str, bytes]) -> Annotations:
    """From the content of .roi files, by file name."""
    # A vertex takes four bytes or more.
    check_limit(sum(map(len, files.values())) // 4, MAX_VALUES, "values")
    rois = [ImagejRoi.frombytes(content) for content in files.values()]
    for roi, file in zip(rois, files, strict=True):
        roi.name = roi.name or PurePosixPath(file).stem
    # Text and pasted pictures are stored as rectangles, but mark nothing.
    rois = [roi for roi in rois if roi.subtype not in (ROI_SUBTYPE.TEXT, ROI_SUBTYPE.IMAGE)]
    labels = _classes(rois)
    shapes = [
        _shape(roi, label.id if label else 0) for roi, label in zip(rois, labels, strict=True)
    ]
    shapes.sort(key=lambda shape: shape.class_id != 0)  # No class must not hide a class.
    return Annotations(tuple(shapes), tuple(sorted(set(filter(None, labels)))))


def _classes(rois: Sequence[ImagejRoi]) -> list[LabelClass | None]:
    """From the first of groups, names and colours that tells two classes apart."""
    given = ["" if _AUTOMATIC_NAME.fullmatch(roi.name) else roi.name.strip() for roi in rois]
    numbered = [_NAMESAKE.sub("", name) for name in given]
    numbered = ["" if re.fullmatch("(?i)roi(?:[_ ]?[0-9]+)*", name) else name for name in numbered]
    stems, names = _without_counters(numbered)
    groups = [str(roi.group or "") for roi in rois]
    drawn = [roi.hexcolor(roi.stroke_color) or roi.hexcolor(roi.fill_color) for roi in rois]
    colours = [colour or _DEFAULT_COLOUR for colour in drawn]
    readings = (groups, names if len(set(stems) - {""}) > 1 else stems, colours, numbered)
    counts = [len(set(reading) - {""}) for reading in readings]
    usable = [r for r, count in zip(readings, counts, strict=True) if 2 <= count <= MAX_CLASSES]
    keys = usable[0] if usable else groups if counts[0] else stems if counts[1] == 1 else groups
    ids = ids_for_names(sorted(set(keys) - {""}))
    classes = {key: default_class(id, key) for key, id in ids.items()}
    for key, colour in _shared(keys, [colour or "" for colour in drawn]).items():
        classes[key] = classes[key]._replace(colour=colour)
    if keys is groups:
        for key, name in (_shared(keys, stems) or _shared(keys, names)).items():
            classes[key] = classes[key]._replace(name=name)
    if keys is colours:
        classes = {key: label._replace(colour=key) for key, label in classes.items()}
    return [classes.get(key) for key in keys]


def _without_counters(names: Sequence[str]) -> tuple[list[str], list[str]]:
    """The names without their numbers, and without only those numbers that count the shapes."""
    matches = [_NUMBERED.fullmatch(name) for name in names]
    stems = [found[1] if found else name for found, name in zip(matches, names, strict=True)]
    numbers = defaultdict(list)
    for found in filter(None, matches):
        numbers[found[1]].append((int(found[3]), found[4], found[2]))
    # A count starts at the start, and no number comes twice.
    counts = {stem for stem, n in numbers.items() if len(set(n)) == len(n) and min(n)[0] <= 1}
    counted = set(names) & numbers.keys()  # As in "fat" and "fat 2".
    counted |= {stem for stem, n in numbers.items() if len(set(n)) > _MOST_GRADES}
    # The names of grades are spelt alike.
    counted |= {stem for stem, n in numbers.items() if len({gap for *_, gap in n}) > 1}
    # Someone who counts one class's shapes counts the others' too.
    if len(counts) > 1 or counted:
        counted |= counts
    return stems, [
        stem if stem in counted else name for stem, name in zip(stems, names, strict=True)
    ]


def _shared(keys: Sequence[str], values: Sequence[str]) -> dict[str, str]:
    """The value of each class, if every class has one of its own."""
    pairs = {(key, value) for key, value in zip(keys, values, strict=True) if key}
    shared = dict(pairs)
    return shared if len(pairs) == len(shared) == len(set(shared.values()) - {""}) else {}


def _shape(roi: ImagejRoi, class_id: int) -> Shape:
    rest: dict[str, Any] = {"class_id": class_id, "plane": _plane(roi), "name": roi.name}
    if roi.composite:
        return Shape(_composite(roi), **rest)
    if roi.roitype in (ROI_TYPE.RECT, ROI_TYPE.OVAL):
        x, y, width, height = roi.left, roi.top, roi.right - roi.left, roi.bottom - roi.top
        if roi.subpixelrect:
            x, y, width, height = roi.xd, roi.yd, roi.widthd, roi.heightd  # type: ignore[assignment]
        if roi.roitype == ROI_TYPE.OVAL:
            corners = [(x, y), (x + width, y), (x + width, y + height), (x, y + height)]
            return Shape.ellipse(corners, **rest)
        box = Shape.rectangle(x, y, width, height, **rest)
        if (radius := min(roi.rounded_rect_arc_size, width - 1, height - 1) / 2) > 0:
            return Shape(box.geometry.buffer(-radius).buffer(radius), **rest)
        return box
    with np.errstate(invalid="ignore"):
        points = np.asarray(roi.coordinates(), float)
    if not np.isfinite(points).all():
        raise ValueError(f"{roi.name!r} has coordinates that are not numbers")
    if roi.roitype in _AREAS and len(points) > 2:
        # An outline with no area inside is as thin as a line, and marks the pixels that it touches.
        return Shape(even_odd([points]) or shapely.Polygon(points), **rest)
    if roi.roitype == ROI_TYPE.POINT and roi.version < _CENTRED_SINCE:
        points = np.floor(points)
    # ImageJ puts the whole numbers of lines and points at pixel centres, unlike those of areas.
    if roi.roitype == ROI_TYPE.POINT or len(points) == 1:
        return Shape(shapely.MultiPoint(points + 0.5), **rest)
    if roi.roitype in _LINES + _AREAS:
        width = max(roi.float_stroke_width or roi.stroke_width, 1)  # type: ignore[assignment]
        return Shape(shapely.LineString(points + 0.5), width=float(width), **rest)
    raise ValueError(f"{roi.name!r} is of no known kind")


def _composite(roi: ImagejRoi) -> shapely.Geometry:
    """What lies inside an odd number of its rings."""
    try:
        rings = [ring for ring in roi.coordinates(multi=True) if len(ring) > 2]
    except NotImplementedError:
        raise Refused(
            f"the composite ROI {roi.name!r} has curved edges. In ImageJ, use Edit > Selection > "
            "Create Mask, then Create Selection, and save that."
        ) from None
    if not all(np.isfinite(ring).all() for ring in rings):
        raise ValueError(f"{roi.name!r} has coordinates that are not numbers")
    return even_odd(rings)


def _plane(roi: ImagejRoi) -> dict[str, int]:
    """ImageJ counts from 1, and 0 means every plane."""
    if roi.c_position or roi.z_position or roi.t_position:
        counted = {"T": roi.t_position, "Z": roi.z_position}
    else:
        named = _AUTOMATIC_NAME.fullmatch(roi.name)
        counted = {"Z": roi.position or int((named and named[1]) or 0)}
    return {axis: at - 1 for axis, at in counted.items() if at > 0}
