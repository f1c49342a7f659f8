"""Many examples from a few outlines: patches that are turned, stretched, relit and crowded."""

from collections.abc import Collection, Sequence
from copy import deepcopy
from typing import NamedTuple

import numpy as np

from ...blocks import Floats, Integers
from .outlines import RIM, Targets

#: In squares of the grid.
SIDE = 64
# In each lot of examples.
_PATCHES = 80
# Of the patches, this share is centred on objects, and this share gets further ones pasted in.
_ON_OBJECTS, _CROWDED = 0.8, 0.8
# The logarithms of size, of one axis against the other and of contrast vary by up to this much.
_SIZE, _STRETCH, _GAIN = 0.3, 0.15, 0.35
_BRIGHTNESS = 0.01
# A pasted object lies this many inner radii from the patch's middle, and covers little of others.
_DISTANCES, _OVERLAP = (1.6, 2.6), 0.3


class Patches(NamedTuple):
    """(components, patches, SIDE, SIDE); the others, as in `Targets`, lack the first axis."""

    squares: Floats
    classes: Integers
    depth: Floats


def softened(components: Floats, step: int) -> Floats:
    """(components, rows, columns), with about the blur that averaging over a square gives."""
    from scipy import ndimage

    return ndimage.gaussian_filter(components, 0.3 * step * (step > 1), axes=(1, 2))


def patches_of(
    pictures: Sequence[Floats],
    targets: Sequence[Targets],
    objects: Collection[int],
    step: int,
    radius: float,
    rng: np.random.Generator,
) -> Patches:
    """``pictures`` has each crop's `softened` components. ``radius`` is a typical inner one."""
    from scipy import ndimage

    crops, centres = _centres(targets, objects, rng)
    places = _grids(len(crops), step, rng) + centres[..., np.newaxis, np.newaxis]
    squares = np.empty((len(pictures[0]), *places.shape[1:]), np.float32)
    classes, depth = np.empty(places.shape[1:], np.int16), np.empty(places.shape[1:], np.float32)
    for crop in np.unique(crops):
        own, at = crops == crop, places[:, crops == crop]
        squares[:, own] = [
            ndimage.map_coordinates(p, at, order=1, mode="reflect") for p in pictures[crop]
        ]
        classes[own] = ndimage.map_coordinates(targets[crop].classes, at, order=0, mode="reflect")
        depth[own] = ndimage.map_coordinates(targets[crop].depth, at, order=1, mode="reflect")
    inside = np.isin(classes, list(objects))
    ground = (classes != 0) & (classes != RIM) & ~inside
    level = np.median(squares[:, ground | ~ground.any()], axis=1).reshape(-1, 1, 1, 1)
    gains = np.exp(rng.uniform(-_GAIN, _GAIN, (len(crops), 1, 1)))
    squares[:] = (squares - level) * gains + rng.normal(
        level, _BRIGHTNESS, (*squares.shape[:2], 1, 1)
    )
    patches = Patches(squares, classes, depth)
    _crowd(patches, inside, radius / step, rng)
    return patches


def _centres(
    targets: Sequence[Targets], objects: Collection[int], rng: np.random.Generator
) -> tuple[Integers, Integers]:
    """For each patch, its crop; and its (2, patches) row and column. Each class gets some."""
    marked = [np.nonzero((each.classes != 0) & (each.classes != RIM)) for each in targets]
    crops = np.repeat(np.arange(len(targets)), [len(rows) for rows, _ in marked])
    classes = np.concatenate([each.classes[at] for each, at in zip(targets, marked, strict=True)])
    weights = np.concatenate([each.attention[at] for each, at in zip(targets, marked, strict=True)])
    numbers, chosen = np.unique(classes), []
    n_objects = np.isin(numbers, list(objects)).sum()
    for number in numbers:
        own = np.flatnonzero(classes == number)
        share = (
            _ON_OBJECTS / n_objects
            if number in objects
            else (1 - _ON_OBJECTS) / (len(numbers) - n_objects)
        )
        odds = weights[own].astype(float) + 1e-12
        chosen.append(rng.choice(own, max(round(share * _PATCHES), 2), p=odds / odds.sum()))
    order = rng.permutation(np.concatenate(chosen))
    return crops[order], np.concatenate(marked, axis=1)[:, order]


def _grids(count: int, step: int, rng: np.random.Generator) -> Floats:
    """(2, count, SIDE, SIDE): rows and columns of pixels, from each patch's middle."""
    angles = rng.uniform(0, 2 * np.pi, count)
    turns = np.array([[np.cos(angles), -np.sin(angles)], [np.sin(angles), np.cos(angles)]])
    sizes = step * np.exp(
        rng.uniform(-_SIZE, _SIZE, count) + rng.uniform(-_STRETCH, _STRETCH, (2, count))
    )
    sizes[1] *= rng.choice([-1, 1], count)
    square = (np.indices((SIDE, SIDE)) - SIDE // 2).reshape(2, -1).astype(float)
    return ((turns * sizes).transpose(0, 2, 1) @ square).reshape(2, count, SIDE, SIDE)


def _crowd(patches: Patches, inside: np.ndarray, radius: float, rng: np.random.Generator) -> None:
    """Paste objects against others, since those that users outline mostly lie free."""
    sources, masks = deepcopy(patches), inside.copy()
    # An edge is soft over about two squares.
    opacities = (0.5 + 0.6 * radius * sources.depth).clip(0, 1)
    targets = np.arange(round(_CROWDED * len(masks))).repeat(2)
    others, angles = (
        rng.integers(len(masks), size=len(targets)),
        rng.uniform(0, 2 * np.pi, len(targets)),
    )
    shifts = np.array([np.cos(angles), np.sin(angles)]) * rng.uniform(*_DISTANCES, len(targets))
    steps = (shifts.T * radius).round().clip(-SIDE // 2, SIDE // 2).astype(int).tolist()
    for target, other, (down, right) in zip(targets, others, steps, strict=True):
        here = int(target), _overlap(down), _overlap(right)
        there = int(other), _overlap(-down), _overlap(-right)
        mask, own = masks[there], inside[here]
        shared, *sizes = map(np.count_nonzero, (mask & own, mask, inside[target]))
        if not sizes[0] or shared > _OVERLAP * min(sizes):
            continue
        squares, depth = patches.squares[:, *here], sources.depth[there]
        squares += opacities[there] * (sources.squares[:, *there] - squares)
        patches.depth[here] = np.where(mask, depth, np.minimum(patches.depth[here], -depth))
        np.copyto(patches.classes[here], sources.classes[there], where=mask)
        own |= mask


def _overlap(shift: int) -> slice:
    return slice(max(shift, 0), SIDE + min(shift, 0))
