"""GeoJSON features as QuPath writes them, and a result's outlines as those."""

import json
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import Executor
from contextlib import closing
from pathlib import Path

import numpy as np
import shapely

from ...core.blocks import Array
from ...core.method import Progress
from ...core.outputs import OutputKind
from ...data.classes import LabelClass, default_class, rgb_colour
from ...data.windows import Tile
from ...pipeline.tiling.result import Result
from .hyperstack import Hyperstack, Json
from .outlines import outlines
from .pixels import tiles_of


def write_geojson(
    result: Result, path: Path, progress: Progress | None, executor: Executor | None
) -> None:
    """Write the exact outlines of labels or objects, at the image's finest level."""
    with path.open("wb") as file, closing(tiles_of(result, progress, executor)) as tiles:
        file.writelines(collection(_features(result, tiles), {}))


def _features(result: Result, tiles: Iterable[tuple[Tile, Array]]) -> Iterator[Json]:
    """As QuPath's own tools make them: an annotation per class, or a detection per object."""
    stack, shape = Hyperstack(result.layout), result.layout.plane_shape
    classes = {each.id: each for each in result.classes}
    scale = np.divide(result.full_shape, shape)[::-1]
    for index, label, area in outlines(tiles, shape):
        plane = dict(zip("TZ", stack.position(index), strict=True))
        area = shapely.transform(area, lambda points: (points * scale).round(2))
        geometry = area.geoms[0] if len(area.geoms) == 1 else area
        if result.layout.kind is OutputKind.LABELS:
            yield feature(geometry, classes.get(label, default_class(label)), plane)
        else:
            yield feature(geometry, None, plane, str(label), "detection")


def feature(
    geometry: shapely.Geometry,
    label: LabelClass | None,
    plane: Mapping[str, int],
    name: str = "",
    object_type: str = "annotation",
) -> Json:
    """One shape as QuPath stores it, with its class and plane."""
    written = json.loads(shapely.to_geojson(geometry))
    if plane.get("Z") or plane.get("T"):
        written["plane"] = {"c": -1, "z": plane.get("Z", 0), "t": plane.get("T", 0)}
    properties: Json = {"objectType": object_type} | ({"name": name} if name else {})
    if label:
        properties["classification"] = {"name": label.name, "color": rgb_colour(label.colour)}
    return {"type": "Feature", "geometry": written, "properties": properties}


def collection(features: Iterable[Json], members: Json) -> Iterator[bytes]:
    """The file in pieces, with one feature to a line."""
    yield json.dumps({"type": "FeatureCollection", **members})[:-1].encode() + b', "features": ['
    for position, each in enumerate(features):
        yield (b",\n" if position else b"\n") + json.dumps(each, separators=(",", ":")).encode()
    yield b"\n]}\n"
