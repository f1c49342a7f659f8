"""Objects for other programs: QuPath's detections with their measurements, and ImageJ's ROIs."""

import math
import zipfile
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import closing
from pathlib import Path

import numpy as np
import shapely
from roifile import ROI_TYPE, ImagejRoi

from ...core.method import Progress
from ...data.classes import LabelClass, default_class
from ...data.windows import Plane, Tile, shape_of, shifted, split, whole
from ...pipeline.measuring.objects import Measured
from ...pipeline.objects.splitting import neighbours
from ...pipeline.tiling.result import Result
from .geojson import collection, feature
from .hyperstack import Hyperstack, Json
from .outlines import outlines
from .pixels import tiles_of

# The codes of Java's PathIterator, in which ImageJ keeps a ROI of several rings.
_MOVE, _LINE, _CLOSE = 0, 1, 4


def write_detections(measured: Measured, path: Path, progress: Progress | None = None) -> None:
    """A detection for each object, in each plane that it lies in, named by its number."""
    with path.open("wb") as file:
        file.writelines(collection(_detections(measured, progress), {}))


def _detections(measured: Measured, progress: Progress | None) -> Iterator[Json]:
    ids, table = measured.objects.ids, measured.table
    stack, scale = Hyperstack(ids.layout), np.divide(ids.full_shape, ids.layout.plane_shape)[::-1]
    numbers = table.select_dtypes(["number", "bool"])
    values, labels = numbers.to_numpy(float), _classifications(measured)
    for plane, number, area in _outlines(measured, progress):
        area = shapely.transform(area, lambda points: (points * scale).round(2))
        geometry = area.geoms[0] if len(area.geoms) == 1 else area
        position = dict(zip("TZ", stack.position(plane), strict=True))
        each = feature(geometry, labels[number - 1], position, str(number), "detection")
        row = zip(numbers.columns, values[number - 1].tolist(), strict=True)
        each["properties"]["measurements"] = {k: v for k, v in row if math.isfinite(v)}
        yield each


def _classifications(measured: Measured) -> list[LabelClass | None]:
    """Each object's kind, or else its class."""
    table, labels = measured.table, measured.labels
    if labels.objects and (kinds := labels.objects.recipe.kinds):
        by_name = {name: default_class(at, name) for at, name in enumerate(kinds.names, start=1)}
        return list(map(by_name.get, table.kind))
    by_id = {each.id: each for each in labels.classes}
    return list(map(by_id.get, table.get("class_id", [0] * len(table))))


def _outlines(
    measured: Measured, progress: Progress | None
) -> Iterator[tuple[Plane, int, shapely.MultiPolygon]]:
    """A few neighbours at a time, so that a slide's million take no more memory than they do."""
    ids, (low, high), before, done = measured.objects.ids, measured.bounds, 0, 0
    for volume, found in measured.objects.found:
        for group in neighbours(np.arange(before, before + len(found)), low, high):
            planes, rows, columns = map(
                slice, low[group].min(0).tolist(), high[group].max(0).tolist()
            )
            shape = shape_of((rows, columns))
            tiles = (
                (Tile(tile.plane, window), values * np.isin(values, group + 1))
                for z in range(planes.start, planes.stop)
                for window in split(whole(shape), (2048, 2048))
                for tile in [volume.tile(z, shifted(window, rows.start, columns.start))]
                for values in [ids.compute(tile)]
            )
            corner = np.array([columns.start, rows.start])
            for plane, number, area in outlines(tiles, shape):
                yield plane, number, shapely.transform(area, corner.__add__)
            done += len(group)
            if progress:
                progress(done / len(low))
        before += len(found)


def write_rois(
    result: Result, path: Path, progress: Progress | None, executor: Executor | None
) -> None:
    """A ROI for each object, in each plane that it lies in, named by its number."""
    layout, stack = result.layout, Hyperstack(result.layout)
    scale = np.divide(result.full_shape, layout.plane_shape)[::-1]
    several = [axis for axis in layout.plane_axes if layout.sizes[axis] > 1]
    archive = zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED)
    with archive, closing(tiles_of(result, progress, executor)) as tiles:
        for plane, number, area in outlines(tiles, layout.plane_shape):
            roi, (t, z) = _roi(area, scale), stack.position(plane)
            roi.name = entry = str(number)
            if several:
                if len(several) == 1:  # ImageJ opens that as a plain stack, which has no frames.
                    roi.position = max(t, z) + 1
                else:
                    roi.c_position, roi.z_position, roi.t_position = 0, z + 1, t + 1
                entry += f"_t{t + 1}_z{z + 1}"
            archive.writestr(f"{entry}.roi", roi.tobytes())


def _roi(area: shapely.MultiPolygon, scale: np.ndarray) -> ImagejRoi:
    rings = [
        (shapely.get_coordinates(ring)[:-1] * scale).round().astype(np.int32)
        for ring in shapely.get_rings(shapely.get_parts(area))
    ]
    roi = ImagejRoi.frompoints(np.concatenate(rings))
    roi.right, roi.bottom = np.concatenate(rings).max(axis=0).tolist()
    roi.roitype = ROI_TYPE.TRACED
    if len(rings) > 1:
        steps = (
            np.r_[_MOVE, ring[0], np.insert(ring[1:], 0, _LINE, 1).ravel(), _CLOSE]
            for ring in rings
        )
        roi.multi_coordinates = np.concatenate(list(steps)).astype(np.float32)
        roi.roitype, roi.shape_roi_size = ROI_TYPE.RECT, len(roi.multi_coordinates)
        roi.n_coordinates, roi.integer_coordinates = 0, None
    return roi
