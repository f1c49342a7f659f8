"""The one labelling of objects: numbers from 1 in reading order, the same for any tiling.

`cut` works on one tile, anywhere. `join` takes a volume's cut tiles and keeps them, compressed,
with the number of the object that each piece belongs to. `find_objects` runs both now, and
`lazy_objects` as dask tasks.
"""

import math
from collections.abc import Iterable
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from numbers import Real
from typing import NamedTuple

import numpy as np

from ...core.blocks import Array, Window
from ...core.method import Progress
from ...core.outputs import OutputKind
from ...core.progress import part_of
from ..tiling.mapping import reading_in_parallel
from ..tiling.result import Read, Result, Separable
from ..tiling.stored import Packed, TileStore, bundle_of
from .components import PIECE, Joiner, Pieces, Rim, connected_runs, pieces_of
from .fixes import fix_objects
from .separating import separate
from .splitting import split_objects
from .volumes import Volume, volumes_of

ID_TYPE = np.dtype(np.uint32)
# Splitting takes most of the time, where it is asked for.
_JOINING_SHARE = 0.2


@dataclass(frozen=True)
class Numbering:
    """How labels become objects: pixels of one label that share sides, in a plane or through Z."""

    #: Objects with fewer pixels (voxels, in a stack) of the full-size image are left out.
    min_size: float = 0
    #: Cut objects at their narrow necks.
    split: bool = False
    #: Labels that make no objects.
    ignored: frozenset[int] = frozenset()
    #: Start from 1 again in each volume. Otherwise the numbers run on, as the rows of a table do.
    restart: bool = False
    #: A model's own objects, which take the place of components and of ``split``. `find_objects`
    #: takes them from the labels.
    separable: Separable | None = None

    def __post_init__(self) -> None:
        if not (isinstance(self.min_size, Real) and 0 <= float(self.min_size) < math.inf):
            raise ValueError(
                f"min_size must be a number of pixels, 0 or more; got {self.min_size!r}."
            )


class Objects(NamedTuple):
    """Numbered objects."""

    #: 0, or the number of the object at each pixel. Any window of it is quick to read.
    ids: Result
    #: Each volume, with its objects in the order of their numbers.
    found: list[tuple[Volume, Pieces]]


def find_objects(
    labels: Result,
    numbering: Numbering,
    progress: Progress | None = None,
    executor: Executor | None = None,
) -> Objects:
    """Compute labels, once and now, and number their objects in bounded memory.

    Parameters
    ----------
    labels : Result
        Class ids, or a mask.
    numbering : Numbering
    progress : callable, optional
        Called with the share that is done.
    executor : Executor, optional
        Computes and cuts the tiles.

    Returns
    -------
    Objects
    """
    numbering = replace(numbering, separable=labels.objects)
    volumes, store, before, found = volumes_of(labels), TileStore(labels.tile_shape), 0, []
    jobs = (([volume.tile(*at)], (volume, *at)) for volume in volumes for at in volume.places())
    work = partial(_cut_computed, numbering)
    cuts = reading_in_parallel(
        work, [labels.compute], jobs, executor, None, bundle_of(labels, executor)
    )
    own = labels.objects and labels.objects.source is labels.compute
    with closing(cuts):
        for index, volume in enumerate(volumes):
            part = part_of(progress, index / len(volumes), (index + 1) / len(volumes))
            objects = join(numbering, volume, None if own else cuts, store, before, part, executor)
            found.append((volume, objects))
            before += 0 if numbering.restart else len(objects)
    layout = labels.layout._replace(kind=OutputKind.OBJECTS, dtype=ID_TYPE)
    classes = labels.classes if labels.layout.kind is OutputKind.OBJECTS else ()
    ids = replace(labels, layout=layout, compute=store.read, classes=classes, objects=None)
    return Objects(ids, found)


class Cut(NamedTuple):
    """One tile, cut into pieces that are numbered from 1."""

    numbers: Packed
    rim: Rim
    pieces: Pieces


def _cut_computed(numbering: Numbering, compute: Read, place: tuple[Volume, int, Window]) -> Cut:
    volume, z, window = place
    return cut(numbering, volume, z, window, compute(volume.tile(z, window)))


def cut(numbering: Numbering, volume: Volume, z: int, window: Window, labels: Array) -> Cut:
    """Cut the (1, rows, columns) ``labels`` of one of the volume's places into pieces."""
    if numbering.separable:  # That needs the neighbouring tiles, so these are only kept.
        return Cut(Packed.of(labels), Rim.of(labels[0]), np.zeros(0, PIECE))
    for id in numbering.ignored:
        labels = labels * (labels != id)
    runs = connected_runs(labels[0])
    pieces = pieces_of(runs, labels, (z, window[0].start, window[1].start), volume.shape)
    kept = np.append(
        False, (volume.reach(pieces["pixels"], numbering.min_size)) | (volume.shape[0] > 1)
    )
    # Specks that cannot grow past this tile go now, or a noisy slide's would fill the memory.
    if not kept[1:].all():
        rim = np.concatenate(Rim.of(runs.values.repeat(runs.lengths).reshape(labels.shape[1:])))
        kept[rim] = rim != 0
    renumbered = (np.cumsum(kept) * kept).astype(np.min_scalar_type(kept.sum()))
    numbers = renumbered[runs.values].repeat(runs.lengths).reshape(labels.shape)
    return Cut(Packed.of(numbers), Rim.of(numbers[0]), pieces.compress(kept[1:]))


def join(
    numbering: Numbering,
    volume: Volume,
    cuts: Iterable[Cut] | None,
    store: TileStore,
    before: int,
    progress: Progress,
    executor: Executor | None = None,
) -> Pieces:
    """Number one volume's objects from ``before + 1``, and put the numbers in ``store``.

    One item is taken from ``cuts`` for each of the volume's places. A model's own labels need none.

    Returns
    -------
    (n,) array of `PIECE`
        In the order of their numbers.
    """
    since, cutting = len(store), part_of(progress, _JOINING_SHARE, 1)

    def in_order(objects: Pieces, before: int) -> Pieces:
        kept = volume.reach(objects["pixels"], numbering.min_size) & (objects["pixels"] > 0)
        for id in numbering.ignored:
            kept &= objects["label"] != id
        order = np.flatnonzero(kept)
        order = order[np.argsort(objects["first"][order], kind="stable")]
        ids = np.zeros(len(objects), ID_TYPE)
        ids[order] = np.arange(len(order)) + before + 1
        store.renumber(ids, since)
        return objects.take(order)

    if separable := numbering.separable:
        labels = None if cuts is None else _kept(volume, cuts, part_of(progress, 0, _JOINING_SHARE))
        objects = separate(volume, labels, separable, store, cutting, executor)
        objects = fix_objects(volume, store, since, objects, separable.fixes, executor)
        return in_order(objects, before)
    assert cuts is not None
    joining = part_of(progress, 0, _JOINING_SHARE if numbering.split else 1)
    objects = _components(volume, cuts, store, joining)
    if numbering.split:
        objects = split_objects(volume, store, since, in_order(objects, 0), cutting, executor)
    return in_order(objects, before)


def _kept(volume: Volume, cuts: Iterable[Cut], progress: Progress) -> Read:
    labels, places = TileStore(volume.tile_shape), volume.places()
    for place, each in zip(places, cuts, strict=False):
        labels.add(volume.tile(*place), each.numbers)
        progress(len(labels) / len(places))
    return labels.read


def _components(
    volume: Volume, cuts: Iterable[Cut], store: TileStore, progress: Progress
) -> Pieces:
    """Join the pieces, and store them by the numbers of their objects, from 1."""
    joiner, places, since = Joiner(), volume.places(), len(store)
    for (z, window), (numbers, rim, pieces) in zip(places, cuts, strict=False):
        start = joiner.add(tile := volume.tile(z, window), rim, pieces)
        if seams := [seam for seam in (z, z + 1) if 0 < seam < volume.shape[0]]:
            face = numbers.unpacked()
            for seam in seams:
                joiner.meet(("Z", seam), face, start)
        store.add(tile, numbers, range(start + 1, start + 1 + len(pieces)))
        progress((len(store) - since) / len(places))
    objects, owners = joiner.joined()
    store.renumber(owners + 1, since)
    return objects
