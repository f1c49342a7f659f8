"""Cutting objects that touch apart, at their necks.

Each pixel's depth is its distance from the object's outline. A watershed gives each peak of depth
its basin, and basins merge again unless the pass between them is clearly lower than both peaks.
"""

from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import Executor
from functools import partial

import numpy as np
from numpy.typing import NDArray

from ...core.blocks import Integers
from ...core.method import Progress
from ...data.windows import Tile
from ..tiling.mapping import reading_in_parallel
from ..tiling.result import Read, Result
from ..tiling.stored import Packed, TileStore
from .components import Pieces, components_of, pieces_of, runs_of
from .tally import tally_of
from .volumes import Volume

#: An object whose box holds more pixels than this stays whole.
MAX_SPLIT_PIXELS = 8_000_000
# Small objects are split together, in boxes of about this size, to spread the cost of a call.
_GROUP_PIXELS = 1_000_000
# A neck is narrower than the smaller body by this share of its radius, and by more than the
# pixel that a jagged outline accounts for.
_NECK_SHARE, _NECK_PIXELS = 0.1, 1.0
# A few small holes are flaws in a body, such as nucleoli. More are the gaps in a sheet of cells.
_FLAW_COUNT, _FLAW_SHARE = 3, 0.15


def split_objects(
    volume: Volume,
    store: TileStore,
    since: int,
    objects: Pieces,
    progress: Progress,
    executor: Executor | None = None,
) -> Pieces:
    """Cut a volume's objects into parts. Each is read whole, so tiles have no say in the cuts.

    Parameters
    ----------
    volume : Volume
    store : TileStore
        Holds the objects, numbered from 1; and afterwards the parts, likewise.
    since : int
        The volume's first patch in the store.
    objects : (n,) array of `PIECE`
    progress : callable
    executor : Executor, optional

    Returns
    -------
    (n_parts,) array of `PIECE`
    """
    ids = Result(volume.layout, store.read, volume.tile_shape, (), {}, False, volume.shape[1:])
    tiles = [volume.tile(*place) for place in volume.places()]
    tally = tally_of(ids, len(objects), "ZYX", tiles=tiles, details=True, executor=executor)
    low, high = (
        np.stack([tally[end, axis] for axis in "ZYX"], axis=1).astype(np.int64)
        - (volume.at.get("Z", 0), 0, 0)
        for end in ("min", "max")
    )
    low, high = np.maximum(low - 1, 0), np.minimum(high + 2, volume.shape)
    sizes = np.prod(high - low, axis=1)
    too_large = sizes > MAX_SPLIT_PIXELS
    groups = [np.array([each]) for each in np.flatnonzero((sizes > _GROUP_PIXELS) & ~too_large)]
    groups += neighbours(np.flatnonzero((sizes <= _GROUP_PIXELS) & ~too_large), low, high)
    boxes = ((low[each].min(axis=0), high[each].max(axis=0), each + 1) for each in groups)
    jobs = ((_planes(volume, *box[:2]), box) for box in boxes)
    found, patches, count = [objects[too_large]], [], too_large.sum()
    found[0]["unsplit"] = True
    # The distance transform holds Python's lock, so more threads would only cost memory.
    work, ahead = partial(_split_box, volume), getattr(executor, "ahead", 2)
    for planes, parts in reading_in_parallel(work, [store.read], jobs, executor, ahead):
        parts["label"] = objects["label"][parts["label"] - 1]
        patches += [(*plane, range(count + 1, count + 1 + len(parts))) for plane in planes]
        progress(len(found) / len(groups))
        found.append(parts)
        count += len(parts)
    store.renumber(np.cumsum(too_large) * too_large, since)
    for patch in patches:
        store.add(*patch)
    return np.concatenate(found)


def neighbours(members: Integers, low: Integers, high: Integers) -> Iterator[Integers]:
    """Groups of objects that share a box small enough to work on at once."""
    if not len(members):
        return
    extent = high[members].max(axis=0) - low[members].min(axis=0)
    if len(members) == 1 or np.prod(extent) <= 2 * _GROUP_PIXELS:
        yield members
        return
    centres = low[members] + high[members]
    order = np.argsort(centres[:, np.ptp(centres, axis=0).argmax()], kind="stable")
    for half in np.array_split(members[order], 2):
        yield from neighbours(half, low, high)


def _planes(volume: Volume, low: Integers, high: Integers) -> list[Tile]:
    return volume.tiles(tuple(map(slice, low.tolist(), high.tolist())))


def _split_box(
    volume: Volume, read: Read, job: tuple[Integers, Integers, Integers]
) -> tuple[list[tuple[Tile, Packed]], Pieces]:
    """Each plane of the members' parts, and the parts with their member's id for a label."""
    from scipy import ndimage

    low, high, members = job
    tiles = _planes(volume, low, high)
    ids = np.concatenate([read(tile) for tile in tiles])
    sets = _sets_apart(ids, members)[ids]
    steps = np.array([volume.spacing.get(axis, volume.spacing.get("X", 1)) for axis in "ZYX"])
    numbers, count = np.zeros(ids.shape, np.int32), 0
    for number, box in enumerate(ndimage.find_objects(sets), start=1):
        box = tuple(slice(max(span.start - 1, 0), span.stop + 1) for span in box)
        mask = sets[box] == number
        parts = cut_at_necks(mask, steps / steps[1:].max())
        numbers[box][mask] = parts[mask] + count
        count += int(parts.max())
    planes = [(tile, Packed.of(numbers[z : z + 1])) for z, tile in enumerate(tiles)]
    return planes, pieces_of(runs_of(numbers), ids, low.tolist(), volume.shape)


def _sets_apart(ids: Integers, members: Integers) -> Integers:
    """By id, a set for each member, from 1. No two in a set touch, so a set is cut in one go."""
    touching = defaultdict(list)
    for one, other in np.unique(_contacts(ids)[0], axis=1).T.tolist():
        touching[one].append(other)
        touching[other].append(one)
    sets = np.zeros(ids.max() + 1, np.int32)
    for member in members.tolist():
        taken = {sets[other] for other in touching[member]}
        sets[member] = next(number for number in range(1, len(taken) + 2) if number not in taken)
    return sets


def _contacts(numbers: Integers) -> tuple[Integers, Integers]:
    """Where two numbers other than 0 share a side: (2, n) numbers, and (2, n) flat indices."""
    places = []
    for axis in range(numbers.ndim):
        one, other = (numbers[(slice(None),) * axis + (s,)] for s in (np.s_[:-1], np.s_[1:]))
        index = np.nonzero((one != other) & (one != 0) & (other != 0))
        flat = np.ravel_multi_index(index, numbers.shape)
        places.append([flat, flat + int(np.prod(numbers.shape[axis + 1 :]))])
    both = np.concatenate(places, axis=1)
    return numbers.ravel()[both], both


def cut_at_necks(mask: NDArray[np.bool_], steps: NDArray[np.float64]) -> Integers:
    """The parts of a (Z, Y, X) mask, numbered from 1. ``steps`` is the distance between pixels."""
    from scipy import ndimage
    from skimage.segmentation import watershed

    inside = mask if len(mask) > 1 else mask[0]
    if (solid := _without_flaws(inside)).all():
        return components_of(mask)
    depth = ndimage.distance_transform_edt(solid, steps[-inside.ndim :])
    basins = watershed(-depth, mask=solid)
    peaks = np.zeros(basins.max() + 1)
    np.maximum.at(peaks, basins.ravel(), depth.ravel())
    pairs, places = _contacts(basins)
    passes = depth.ravel()[places].min(axis=0)
    order = np.argsort(-passes, kind="stable")
    # Of the contacts between two basins, only the highest matters.
    keys = pairs.min(axis=0).astype(np.int64) * len(peaks) + pairs.max(axis=0)
    order = order[np.sort(np.unique(keys[order], return_index=True)[1])]
    owners = _merged(peaks.tolist(), pairs[:, order].T.tolist(), passes[order].tolist())
    return components_of(np.array(owners, np.int32)[basins] * inside).reshape(mask.shape)


def _without_flaws(mask: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Left open, a hole would look like a pair of necks."""
    gaps = components_of(~mask)
    enclosed = np.arange(gaps.max() + 1) > 0
    for axis in range(gaps.ndim):
        enclosed[gaps.take([0, -1], axis)] = False
    if not enclosed.any():
        return mask
    runs, bodies = runs_of(gaps), components_of(mask).ravel()
    holes, first_runs = np.unique(runs.values, return_index=True)
    holes, first_runs = holes[enclosed[holes]], first_runs[enclosed[holes]]
    owners = bodies[runs.starts[first_runs] - 1]
    small = (
        np.bincount(runs.values, runs.lengths)[holes] <= _FLAW_SHARE * np.bincount(bodies)[owners]
    )
    enclosed[holes] = small & (np.bincount(owners)[owners] <= _FLAW_COUNT)
    return mask | enclosed[gaps]


def _merged(peaks: list[float], pairs: list[list[int]], passes: list[float]) -> list[int]:
    """For each basin, the highest one of its part. The passes come highest first."""
    owners = list(range(len(peaks)))

    def owner(basin: int) -> int:
        while owners[basin] != basin:
            owners[basin] = basin = owners[owners[basin]]
        return basin

    for pair, height in zip(pairs, passes, strict=True):
        lower, higher = sorted(map(owner, pair), key=peaks.__getitem__)
        if peaks[lower] - height <= max(_NECK_SHARE * peaks[lower], _NECK_PIXELS):
            owners[lower] = higher
    return [owner(basin) for basin in range(len(peaks))]
