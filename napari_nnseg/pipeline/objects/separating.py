"""Cutting a volume's labels into a model's objects, a box at a time.

The boxes are fixed by the volume's shape, so no tile size has a say. Each is cut with a margin of
some objects' widths, and two parts join where both boxes find no cut at their seam. So even one
unbroken sheet of cells takes bounded memory.
"""

from collections.abc import Iterable, Iterator
from concurrent.futures import Executor
from functools import partial
from typing import NamedTuple

import numpy as np

from ...core.blocks import Array, Floats, Integers
from ...core.method import Progress
from ..tiling.mapping import reading_in_parallel
from ..tiling.result import Read, Separable
from ..tiling.stored import Packed, TileStore
from .components import Joiner, Pieces, pieces_of, runs_of
from .volumes import Box, Volume, within

# In diameters, and at the least and the most in pixels.
_MARGIN, _LEAST_MARGIN, _MOST_MARGIN = 2.0, 16, 512


class _Parts(NamedTuple):
    """Those of one box, numbered from 1."""

    planes: list[Packed]
    pieces: Pieces
    #: By seam, the numbers beside it whose parts go on across it.
    faces: dict[tuple[int, ...], Integers]


def separate(
    volume: Volume,
    labels: Read | None,
    separable: Separable,
    store: TileStore,
    progress: Progress,
    executor: Executor | None = None,
) -> Pieces:
    """Add a volume's objects to ``store``, numbered from 1 in no particular order.

    With no ``labels``, they are the model's own, which come in one pass with the guides.

    Returns
    -------
    (n,) array of `PIECE`
    """
    boxes = volume.boxes(margin_of(separable))
    joiner, since = Joiner(), len(store)
    jobs = ((volume.tiles(outer), (volume, core, outer)) for core, outer in boxes)
    work, sources = (_cut_given, [labels]) if labels else (_cut_own, [])
    found = reading_in_parallel(partial(work, separable), sources, jobs, executor)
    for done, (parts, (core, _)) in enumerate(zip(found, boxes, strict=True), start=1):
        before = joiner.take(parts.pieces)
        for seam, face in parts.faces.items():
            joiner.meet(seam, face, before)
        for tile, plane in zip(volume.tiles(core), parts.planes, strict=True):
            store.add(tile, plane, range(before + 1, before + 1 + len(parts.pieces)))
        progress(done / len(boxes))
    objects, owners = joiner.joined()
    store.renumber(owners + 1, since)
    return objects


def margin_of(separable: Separable) -> int:
    """The pixels around a box that have a say in its cuts."""
    widest = max(each.diameter for each in separable.recipe.separations(separable.zoom))
    return round(min(max(_MARGIN * widest, _LEAST_MARGIN), _MOST_MARGIN))


def _cut_own(separable: Separable, job: tuple[Volume, Box, Box]) -> _Parts:
    labels, guides = zip(*map(separable.guided, job[0].tiles(job[2])), strict=True)
    return _cut_box(separable, np.concatenate(labels), guides, job)


def _cut_given(separable: Separable, read: Read, job: tuple[Volume, Box, Box]) -> _Parts:
    volume, _, outer = job
    guides = (separable.guided(tile)[1] for tile in volume.tiles(outer))
    return _cut_box(separable, volume.read(read, outer), guides, job)


def _cut_box(
    separable: Separable, labels: Array, guides: Iterable[Floats], job: tuple[Volume, Box, Box]
) -> _Parts:
    """``guides`` has each plane's, and is not read where there are no objects."""
    (volume, core, outer), ids = job, separable.recipe.ids
    numbers, classes = np.zeros(labels.shape, np.int32), np.zeros(1, np.int64)
    free, inner = ~np.isin(labels, ids, kind="sort"), within(core, outer)
    if not free.all():
        by_class = np.stack(list(guides), axis=1)
        axes = np.s_[:] if len(labels) > 1 else 0
        separations = separable.recipe.separations(separable.zoom)
        for id, separation, own_guides in zip(ids, separations, by_class, strict=True):
            steps = volume.steps[-labels[axes].ndim :]
            parts = separation.parts(labels[axes] == id, own_guides[axes], steps, free[axes])
            np.add(parts, len(classes) - 1, out=numbers[axes], where=parts != 0)
            classes = np.append(classes, np.full(parts.max(), id))
    runs = runs_of(numbers[inner])
    used = np.bincount(runs.values, minlength=len(classes)) > 0
    used[0] = False
    renumbered = (np.cumsum(used) * used).astype(np.min_scalar_type(used.sum()))
    runs = runs._replace(values=renumbered[runs.values])
    pieces = pieces_of(runs, labels[inner], [span.start for span in core], volume.shape)
    pieces["label"] = classes[used]
    own = runs.values.repeat(runs.lengths).reshape(labels[inner].shape)
    faces = {seam: renumbered[face] for seam, face in _faces(numbers, core, inner)}
    return _Parts([Packed.of(plane[np.newaxis]) for plane in own], pieces, faces)


def _faces(numbers: Integers, core: Box, inner: Box) -> Iterator[tuple[tuple[int, ...], Integers]]:
    for axis, span in enumerate(inner):
        ends = (span.start, -1, core[axis].start), (span.stop - 1, 1, core[axis].stop)
        for last, outwards, position in ends:
            if 0 <= last + outwards < numbers.shape[axis]:
                own, beyond = (
                    numbers[(*inner[:axis], at, *inner[axis + 1 :])]
                    for at in (last, last + outwards)
                )
                corner = [position if at == axis else each.start for at, each in enumerate(core)]
                yield (axis, *corner), own * (own == beyond)
