"""Results as OME-Zarr 0.4, the version that most programs open."""

from collections import deque
from contextlib import closing
from pathlib import Path
from typing import Any

import zarr

from ...data.classes import rgb_colour
from ...pipeline.tiling.result import Result
from ...pipeline.tiling.tiles import in_parallel
from ..images.series import RECORD_KEY
from .hyperstack import Hyperstack, Json, channel_classes, record_of, value_classes
from .pyramids import CHUNK, Chunk, Stream, chunks_of, level_shapes

_VERSION = "0.4"
_TYPES = {"T": "time", "C": "channel"}
_PRIMARIES = (("red", "#ff0000"), ("green", "#00ff00"), ("blue", "#0000ff"))


def write_ome_zarr(result: Result, path: Path, stream: Stream) -> None:
    """Write a pyramid, in one pass over the result."""
    stack, shapes = Hyperstack(result.layout), level_shapes(result.layout.plane_shape)
    counts = {"T": stack.counts[0], "C": result.layout.depth, "Z": stack.counts[1]}
    counts = {axis: count for axis, count in counts.items() if count > 1}
    axes = "".join(counts) + "YX"
    metadata = _metadata(result, axes, len(shapes))
    group: Any = zarr.create_group(path, zarr_format=2, attributes=metadata)
    levels = [
        group.create_array(
            str(level),
            shape=(*counts.values(), *shape),
            chunks=(1,) * len(counts) + (CHUNK, CHUNK),
            dtype=stack.dtype,
            fill_value=0,
            compressors={"id": "blosc", "cname": "zstd", "clevel": 1, "shuffle": 1},
            chunk_key_encoding={"name": "v2", "separator": "/"},
            # Looking for empty chunks takes longer than compressing them.
            config={"write_empty_chunks": True},
        )
        for level, shape in enumerate(shapes)
    ]

    def store(chunk: Chunk) -> None:
        frame, depth = stack.position(chunk.plane)
        index = dict(zip("TCZYX", (frame, slice(None), depth, *chunk.window), strict=True))
        values = chunk.values if "C" in axes else chunk.values[0]
        levels[chunk.level][tuple(index[axis] for axis in axes)] = values

    with closing(chunks_of(result, stream)) as chunks:
        deque(in_parallel(store, chunks), maxlen=0)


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
