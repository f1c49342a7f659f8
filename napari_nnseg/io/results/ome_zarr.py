"""Results as OME-Zarr 0.4, the version that most programs open."""

from concurrent.futures import Executor
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import zarr

from ...core.blocks import Array
from ...core.method import Progress
from ...data.classes import rgb_colour
from ...pipeline.tiling.result import Result
from ..images.series import RECORD_KEY
from .hyperstack import Hyperstack, Json, channel_classes, record_of, value_classes
from .pyramids import CHUNK, chunks_of, level_shapes

_VERSION = "0.4"
_TYPES = {"T": "time", "C": "channel"}
_PRIMARIES = (("red", "#ff0000"), ("green", "#00ff00"), ("blue", "#0000ff"))


def write_ome_zarr(
    result: Result, path: Path, progress: Progress | None, executor: Executor | None
) -> None:
    """Write a pyramid, in one pass over the result."""
    stack, shapes = Hyperstack(result.layout), level_shapes(result.layout.plane_shape)
    counts = {"T": stack.counts[0], "C": result.layout.depth, "Z": stack.counts[1]}
    counts = {axis: count for axis, count in counts.items() if count > 1}
    axes = "".join(counts) + "YX"
    metadata = _metadata(result, axes, len(shapes))
    group: Any = zarr.create_group(path, zarr_format=2, attributes=metadata)
    for level, shape in enumerate(shapes):
        array = group.create_array(
            str(level),
            shape=(*counts.values(), *shape),
            chunks=(1,) * len(counts) + (CHUNK, CHUNK),
            dtype=stack.dtype,
            fill_value=0,
            compressors={"id": "blosc", "cname": "zstd", "clevel": 1, "shuffle": 1},
            chunk_key_encoding={"name": "v2", "separator": "/"},
        )
    # zarr would compress each chunk where it writes it, and workers may not see this folder.
    encode = partial(_encoded, *array.compressors)
    with closing(chunks_of(result, encode, path.parent, progress, executor)) as chunks:
        for level, plane, top, left, pages in chunks:
            frame, depth = stack.position(plane)
            for channel, page in enumerate(pages):
                index = {"T": frame, "C": channel, "Z": depth}
                index |= {"Y": top // CHUNK, "X": left // CHUNK}
                file = path.joinpath(str(level), *(str(index[axis]) for axis in axes))
                if not file.parent.exists():
                    file.parent.mkdir(parents=True)
                file.write_bytes(page)


def _encoded(codec: Any, values: Array) -> list[bytes]:
    return [bytes(codec.encode(np.ascontiguousarray(page))) for page in values]


def _metadata(result: Result, axes: str, n_levels: int) -> Json:
    described = [
        {"name": axis.lower(), "type": _TYPES.get(axis, "space")}
        | ({"unit": "micrometer"} if result.calibrated and axis in result.spacing else {})
        for axis in axes
    ]
    datasets = []
    for level in range(n_levels):
        scale = [float(result.spacing.get(a, 1)) * (2**level if a in "YX" else 1) for a in axes]
        steps = [{"type": "scale", "scale": scale}]
        datasets.append({"path": str(level), "coordinateTransformations": steps})
    pyramid = {"version": _VERSION, "name": result.layout.kind.value, "axes": described}
    metadata = {"multiscales": [pyramid | {"datasets": datasets}], RECORD_KEY: record_of(result)}
    if result.layout.kind.discrete:
        metadata["image-label"] = _image_label(result)
    elif classes := channel_classes(result):
        metadata["omero"] = _omero([(each.name, each.colour) for each in classes], 1)
    elif Hyperstack(result.layout).samples > 1:
        metadata["omero"] = _omero(list(_PRIMARIES), 255)
    return metadata


def _image_label(result: Result) -> Json:
    if not (classes := value_classes(result)):
        return {"version": _VERSION}
    return {
        "version": _VERSION,
        "colors": [
            {"label-value": int(c.id), "rgba": [*rgb_colour(c.colour), 255]} for c in classes
        ],
        "properties": [{"label-value": int(each.id), "name": each.name} for each in classes],
    }


def _omero(channels: list[tuple[str, str]], top: int) -> Json:
    window = {"min": 0, "max": top, "start": 0, "end": top}
    return {
        "version": _VERSION,
        "rdefs": {"model": "color"},
        "channels": [
            {"label": name, "color": colour[1:].upper(), "window": window, "active": True}
            for name, colour in channels
        ],
    }
