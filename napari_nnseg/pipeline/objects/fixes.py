"""Splitting, merging, deleting and adding objects by hand.

A fix is a shape, and names no object. So it applies to whatever lies there after retraining.
"""

import math
from collections.abc import Sequence
from concurrent.futures import Executor

import numpy as np

from ...core.blocks import Integers, Mask, Window
from ...data.annotations import ADD, DELETE, MERGE, Shape
from ...data.coordinates import covering
from ...data.raster import covered, footprint
from ..tiling.mapping import reading_in_parallel
from ..tiling.result import Read
from ..tiling.stored import Packed, TileStore
from .components import PIECE, Pieces, components_of, pieces_of, runs_of
from .volumes import Box, Volume, within

#: An object is split within a box of at most about this many pixels around the line.
MAX_PIXELS = 32_000_000


def fix_objects(
    volume: Volume,
    store: TileStore,
    since: int,
    objects: Pieces,
    fixes: Sequence[Shape],
    executor: Executor | None = None,
) -> Pieces:
    """Apply fixes, in order, to the objects that ``store`` holds from the patch ``since`` on.

    Returns
    -------
    (n,) array of `PIECE`
        By the numbers that the store then has. Those that are gone have no pixels.
    """
    labels = objects["label"].tolist()

    def overlay(box: Box, parts: Integers, classes: list[int]) -> None:
        for tile, plane in zip(volume.tiles(box), parts, strict=True):
            numbers = range(len(labels) + 1, len(labels) + 1 + len(classes))
            store.add(tile, Packed.of(plane[np.newaxis]), numbers)
        labels.extend(classes)

    placed = [(fix, *place) for fix in fixes if (place := _place(volume, fix))]
    for fix, box, mask in placed:
        touched = np.setdiff1d(volume.read(store.read, box)[mask], 0)
        if fix.kind == ADD:
            overlay(box, mask.astype(np.uint8), [fix.class_id])
        elif fix.kind in (MERGE, DELETE):
            heirs = np.arange(1, len(labels) + 1)
            heirs[touched - 1] = touched[:1] if fix.kind == MERGE else 0
            store.renumber(heirs, since)
        else:
            for id in touched.tolist():
                around, parts = _split(volume, store, id, box, mask)
                overlay(around, parts, [labels[id - 1]] * int(parts.max()))
    return _recounted(volume, store, labels, executor) if placed else objects


def _place(volume: Volume, fix: Shape) -> tuple[Box, Mask] | None:
    """The box of a fix, one plane deep, and its pixels there. None if it lies elsewhere."""
    plane = dict(fix.on(volume.layout.sizes).plane)
    z = 0 if "Z" in volume.at else plane.pop("Z", 0)
    depth, height, width = volume.shape
    if any(plane.get(axis, 0) != volume.at.get(axis, 0) for axis in plane | volume.at):
        return None
    area = footprint(fix, (height / volume.full_shape[0], width / volume.full_shape[1]))
    window = covering(area.bounds, (height, width))
    if not 0 <= z < depth or any(span.stop <= span.start for span in window):
        return None
    return (slice(z, z + 1), *window), covered(area, window)[np.newaxis]


def _split(volume: Volume, store: TileStore, id: int, box: Box, line: Mask) -> tuple[Box, Integers]:
    """A box around an object, and its parts on either side of a line that runs through all Z."""
    from scipy import ndimage

    margin = 32
    while True:
        around = volume.grown(box, margin)
        mask = volume.read(store.read, around) == id
        cut_off = any(
            mask.take(end, axis).any()
            for axis, (span, size) in enumerate(zip(around, volume.shape, strict=True))
            for end, inside in ((0, span.start > 0), (-1, span.stop < size))
            if inside
        )
        if not cut_off or mask.size > MAX_PIXELS / 4:
            break
        margin *= 2
    rest = mask.copy()
    rest[:, *within(box, around)[1:]] &= ~line
    parts = components_of(rest)
    # A line along a ragged edge cuts off crumbs, which nobody meant to count.
    sizes = np.bincount(parts[rest], minlength=1)
    real = sizes >= max(sizes.max() / 50, 1)
    if real.sum() < 2:
        return box, np.zeros(line.shape, np.uint8)
    parts = np.where(real, np.cumsum(real), 0)[parts]
    nearest = ndimage.distance_transform_edt(parts == 0, volume.steps, False, True)
    return around, (parts[tuple(nearest)] * mask).astype(np.int32)


def _recounted(
    volume: Volume, store: TileStore, labels: list[int], executor: Executor | None
) -> Pieces:
    objects = np.zeros(len(labels), PIECE)
    objects["first"], objects["label"] = math.prod(volume.shape), labels
    jobs = (([volume.tile(*place)], (volume, *place)) for place in volume.places())
    for pieces in reading_in_parallel(_numbered_pieces, [store.read], jobs, executor):
        at = pieces["label"] - 1
        objects["pixels"][at] += pieces["pixels"]
        objects["first"][at] = np.minimum(objects["first"][at], pieces["first"])
    return objects


def _numbered_pieces(read: Read, place: tuple[Volume, int, Window]) -> Pieces:
    """Each object's part of a tile, with its number for a label."""
    volume, z, (rows, columns) = place
    numbers = read(volume.tile(z, (rows, columns)))
    runs = runs_of(numbers)
    members = np.unique(np.append(runs.values, 0), return_inverse=True)[1][:-1]
    origin = z, rows.start, columns.start
    return pieces_of(runs._replace(values=members), numbers, origin, volume.shape)
