"""Labelling one image of a study, on this machine or on a worker."""

from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple
from uuid import uuid4

import numpy as np

from ..core.blocks import Array
from ..core.method import Progress
from ..data.image import Image
from ..data.windows import Tile, split, whole
from ..io.results.label_files import read_labels
from ..pipeline.errors import is_expected
from ..pipeline.model.model import Model
from ..pipeline.prediction.prediction import LABELS, UNCERTAINTY, Prediction
from ..pipeline.tiling.result import Read, Result
from ..pipeline.tiling.stored import stored

if TYPE_CHECKING:
    import dask.array as da

# Uncertainty is averaged over this many squares of this side, spread evenly over the image.
_SAMPLES, _SAMPLE_SIDE = 6, 512


class Doubt(NamedTuple):
    """How little a model's labels for one image should be trusted."""

    #: From 0 to 1; None where the model cannot tell.
    unfamiliar: float | None
    #: The mean, from 0 to 1, over a sample of the labelled pixels.
    uncertainty: float
    #: In micrometres, where the image has no pixel size and was taken to have the model's.
    assumed_pixel_size: float | None = None


def doubt_of(prediction: Prediction) -> Doubt:
    windows = split(whole(prediction.plane_shape), (_SAMPLE_SIDE, _SAMPLE_SIDE))
    planes = list(prediction.image.planes())
    count, total, pixels = len(planes) * len(windows), 0.0, 0
    for at in sorted({(2 * n + 1) * count // (2 * _SAMPLES) for n in range(_SAMPLES)}):
        tile = Tile(planes[at // len(windows)], windows[at % len(windows)])
        labels, uncertainty = prediction.compute_together(tile, (LABELS, UNCERTAINTY))
        total += float(uncertainty[labels != 0].sum(dtype=float))
        pixels += int(np.count_nonzero(labels))
    mean = round(total / max(pixels, 1), 6)
    return Doubt(prediction.unfamiliar(), mean, prediction.assumed_pixel_size)


def label(
    model: Model, image: Image, progress: Progress | None = None, executor: Executor | None = None
) -> tuple[Result, Doubt]:
    """An image's labels, computed now and kept compressed."""
    prediction = model.on(image)
    return stored(prediction.result(), progress, executor), doubt_of(prediction)


def label_on_worker(model: Model, image: Image) -> tuple[Result, Doubt] | None:
    """As `label`, on one thread. None if it fails: the caller then tries, and reports why."""
    try:
        with ThreadPoolExecutor(1) as thread:
            return label(model, image, executor=thread)
    except Exception as error:
        if not is_expected(error):
            raise
        return None


def kept_labels(file: Path, model: Model, image: Image) -> Result | None:
    """An image's labels from a file of the cache, or None if it is not there."""
    try:
        labels = read_labels(file)
    except ValueError:
        return None
    return replace(labels, classes=model.classes, compute=_KeptTiles(labels.compute, model, image))


@dataclass(eq=False)
class _KeptTiles:
    """Reads the file for as long as it is there, and from then on asks the model."""

    read: Read
    model: Model
    image: Image

    def __call__(self, tile: Tile) -> Array:
        with suppress(ValueError):
            return self.read(tile)
        return self._afresh.compute(tile)

    @cached_property
    def _afresh(self) -> Result:
        return self.model.on(self.image).result()


def lazily(labels: Result) -> "da.Array":
    """Labels as a dask array with a chunk for each tile."""
    import dask.array as da

    layout = labels.layout
    sides = dict(zip("YX", labels.tile_shape, strict=True))
    chunks = da.core.normalize_chunks([sides.get(axis, 1) for axis in layout.axes], layout.shape)

    def compute(block_info: dict[None, dict[str, list[tuple[int, int]]]]) -> Array:
        spans = dict(zip(layout.axes, block_info[None]["array-location"], strict=True))
        plane = tuple(spans[axis][0] for axis in layout.plane_axes)
        tile = Tile(plane, (slice(*spans["Y"]), slice(*spans["X"])))
        return layout.placed(tile, labels.compute(tile))[1]

    name = f"nnseg-study-{uuid4().hex}"
    return da.map_blocks(
        compute, chunks=chunks, meta=np.empty((0,) * len(chunks), layout.dtype), name=name
    )
