"""Cutting objects that touch apart, at their necks.

Each pixel's depth is its distance from the object's outline. A watershed gives each peak of depth
its basin, and basins merge again unless the pass between them is clearly lower than both peaks.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...core.blocks import Integers
from ...core.method import Progress
from ..measuring.tally import Tally, chosen, stacked, tally_of
from ..measuring.volumes import Volume
from ..tiling.tiles import in_parallel
from .components import pieces_of, runs_of

#: An object whose box holds more pixels than this stays whole.
MAX_SPLIT_PIXELS = 8_000_000
_GROUP_PIXELS = 1_000_000
# A neck is narrower than the smaller body by this share of its radius, and by more than the
# pixel that a jagged outline accounts for.
_NECK_SHARE, _NECK_PIXELS = 0.1, 1.0
# A few small holes are flaws in a body, such as nucleoli. More are the gaps in a sheet of cells.
_FLAW_COUNT, _FLAW_SHARE = 3, 0.15


def split_objects(volume: Volume, objects: Tally, progress: Progress) -> Tally:
    """Each object is read again whole, so the tiles that found it have no say in the cuts."""
    low, high = (
        np.stack([objects[end, axis] for axis in "ZYX"], axis=1).astype(np.int64)
        for end in ("min", "max")
    )
    low, high = np.maximum(low - 1, 0), np.minimum(high + 2, volume.shape)
    sizes = np.prod(high - low, axis=1)
    too_large = sizes > MAX_SPLIT_PIXELS
    groups = [np.array([each]) for each in np.flatnonzero((sizes > _GROUP_PIXELS) & ~too_large)]
    groups += _neighbours(np.flatnonzero((sizes <= _GROUP_PIXELS) & ~too_large), low, high)
    firsts = objects["min", "first"].astype(np.int64)
    jobs = ((low[each].min(axis=0), high[each].max(axis=0), firsts[each]) for each in groups)
    tallies = [chosen(objects, too_large)]
    # The distance transform holds Python's lock, so more at once would only cost memory.
    for done, tally in enumerate(in_parallel(partial(_split_box, volume), jobs, ahead=2), 1):
        tallies.append(tally)
        progress(done / len(groups))
    parts = stacked(tallies)
    parts["max", "unsplit"] = 1.0 * (np.arange(len(parts["min", "first"])) < too_large.sum())
    return chosen(parts, np.argsort(parts["min", "first"]))


def _neighbours(members: Integers, low: Integers, high: Integers) -> Iterator[Integers]:
    """Groups of objects that share a box small enough to work on at once."""
    if not len(members):
        return
    extent = high[members].max(axis=0) - low[members].min(axis=0)
    if np.prod(extent) <= 2 * _GROUP_PIXELS:
        yield members
        return
    centres = low[members] + high[members]
    order = np.argsort(centres[:, np.ptp(centres, axis=0).argmax()], kind="stable")
    for half in np.array_split(members[order], 2):
        yield from _neighbours(half, low, high)


def _split_box(volume: Volume, job: tuple[Integers, Integers, Integers]) -> Tally:
    from scipy import ndimage

    low, high, firsts = job
    (near, top, left), (far, bottom, right) = low.tolist(), high.tolist()
    depths, window = range(near, far), (slice(top, bottom), slice(left, right))
    labels = volume.labels(depths, window)
    found, count = pieces_of(labels)
    seeds = tuple(np.unravel_index(firsts, volume.shape) - low[:, np.newaxis])
    wanted = np.zeros(count + 1, np.int32)
    wanted[found[seeds]] = _sets_apart(found, count, found[seeds])
    sets = wanted[found]

    spacing = volume.result.spacing
    steps = np.array([spacing.get(axis, spacing.get("X", 1)) for axis in "ZYX"])
    numbers, count = np.zeros(labels.shape, np.int32), 0
    for number, box in enumerate(ndimage.find_objects(sets), start=1):
        box = tuple(slice(max(span.start - 1, 0), span.stop + 1) for span in box)
        mask = sets[box] == number
        parts = cut_at_necks(mask, steps / steps[1:].max())
        numbers[box][mask] = parts[mask] + count
        count += int(parts.max())
    return tally_of(
        numbers, count, labels, volume.channels(depths, window), low.tolist(), volume.shape
    )


def _sets_apart(found: Integers, count: int, members: Integers) -> Integers:
    """A set for each member, from 1, with no two in a set that touch. A set is cut in one go."""
    touching: list[set[int]] = [set() for _ in range(count + 1)]
    for one, other in np.unique(_contacts(found)[0], axis=1).T.tolist():
        touching[one].add(other)
        touching[other].add(one)
    sets: dict[int, int] = {}
    for member in members.tolist():
        taken = {sets.get(other) for other in touching[member]}
        sets[member] = next(number for number in range(1, len(taken) + 2) if number not in taken)
    return np.array(list(sets.values()))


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


def cut_at_necks(mask: NDArray[np.bool_], steps: NDArray[Any]) -> Integers:
    """The parts of a (Z, Y, X) mask, numbered from 1. ``steps`` is the distance between pixels."""
    from scipy import ndimage
    from skimage.segmentation import watershed

    inside = mask if len(mask) > 1 else mask[0]
    if (solid := _without_flaws(inside)).all():
        return pieces_of(mask)[0]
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
    return pieces_of(np.array(owners, np.int32)[basins] * inside)[0].reshape(mask.shape)


def _without_flaws(mask: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Left open, a hole would look like a pair of necks."""
    gaps, count = pieces_of(~mask)
    enclosed = np.arange(count + 1) > 0
    for axis in range(gaps.ndim):
        enclosed[gaps.take([0, -1], axis)] = False
    if not enclosed.any():
        return mask
    runs, bodies = runs_of(gaps), pieces_of(mask)[0].ravel()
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
