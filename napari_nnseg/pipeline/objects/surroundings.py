"""The cell around each object: the pixels of some classes that it reaches first, or a ring."""

from concurrent.futures import Executor
from dataclasses import replace
from functools import partial

import numpy as np

from ...core.method import Progress
from ..tiling.mapping import reading_in_parallel
from ..tiling.result import Read, Result, Separable
from ..tiling.stored import Packed, TileStore
from .volumes import Box, Volume, volumes_of, within

# With no ring to limit it, a cell reaches this many of its object's diameters, within these bounds.
_REACH, _LEAST_REACH, _MOST_REACH = 4, 32, 512


def surroundings(
    ids: Result,
    labels: Result,
    separable: Separable,
    progress: Progress | None = None,
    executor: Executor | None = None,
) -> Result:
    """Share the pixels around objects out among them.

    Returns
    -------
    Result
        Like ``ids``: the number of the object that each pixel surrounds, and 0 on the objects.
    """
    recipe, zoom = separable.recipe, separable.zoom
    widest = max(each.diameter for each in recipe.separations(zoom))
    reach = recipe.ring * zoom or min(max(_REACH * widest, _LEAST_REACH), _MOST_REACH)
    classes = (*recipe.around, *recipe.ids) if recipe.around else ()
    store = TileStore(ids.tile_shape)
    jobs = [(volume, *box) for volume in volumes_of(labels) for box in volume.boxes(reach + 1)]
    work, placed = partial(_grow, classes, reach), ((job[0].tiles(job[2]), job) for job in jobs)
    found = reading_in_parallel(work, [ids.compute, labels.compute], placed, executor)
    for done, (planes, (volume, core, _)) in enumerate(zip(found, jobs, strict=True), start=1):
        for tile, plane in zip(volume.tiles(core), planes, strict=True):
            store.add(tile, plane)
        if progress:
            progress(done / len(jobs))
    return replace(ids, compute=store.read)


def _grow(
    classes: tuple[int, ...], reach: float, ids: Read, labels: Read, job: tuple[Volume, Box, Box]
) -> list[Packed]:
    from scipy import ndimage
    from skimage.segmentation import watershed

    volume, core, outer = job
    grown = seeds = volume.read(ids, outer)
    if seeds.any():
        held = volume.read(labels, outer)
        distance, nearest = ndimage.distance_transform_edt(seeds == 0, volume.steps, True, True)
        near = distance <= reach + 1e-6
        if classes:
            open_to = (near & np.isin(held, classes)) | (seeds != 0)
            grown = watershed(distance, seeds, mask=open_to).astype(seeds.dtype)
        else:
            grown = seeds[tuple(nearest)] * (near & (held != 0))
    return [Packed.of(plane[np.newaxis]) for plane in (grown * (seeds == 0))[within(core, outer)]]
