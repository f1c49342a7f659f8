"""Small squares to learn from, as (channels, patches, rows, columns)."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ...blocks import Block, Crop, Floats

#: The side of the part of a patch that is learned from; context lies around it.
SIDE = 16


def picture_patches(
    crops: Sequence[Crop], count: int, margin: int, rng: np.random.Generator
) -> tuple[Floats, NDArray[np.bool_]]:
    """Patches around random marked pixels, and which of their inner pixels are marked."""
    sizes = np.array([np.count_nonzero(crop.marks) for crop in crops])
    pixels = np.empty((len(crops[0].pixels), count, *[SIDE + 2 * margin] * 2), np.float32)
    marked, slots = np.zeros((count, SIDE, SIDE), bool), iter(rng.permutation(count))
    for crop, share in zip(crops, rng.multinomial(count, sizes / sizes.sum()), strict=True):
        if not share:
            continue
        height, width = crop.marks.shape
        top, left = (span.start for span in crop.inner)
        for centre in rng.choice(np.flatnonzero(crop.marks), share).tolist():
            y = max(min(centre // width - SIDE // 2, height - SIDE), 0)
            x = max(min(centre % width - SIDE // 2, width - SIDE), 0)
            window = slice(top + y, top + y + SIDE), slice(left + x, left + x + SIDE)
            marks, slot = crop.marks[y : y + SIDE, x : x + SIDE], next(slots)
            pixels[:, slot] = Block(crop.pixels, window).padded(margin)
            marked[slot, : len(marks), : marks.shape[1]] = marks
    return pixels, marked


def drawn_patches(contrast: Floats, count: int, side: int, rng: np.random.Generator) -> Floats:
    """Plain discs of many sizes and contrasts, since a picture may have few edges to teach."""
    y, x = np.indices((side, side), np.float32) - side / 2
    levels = rng.uniform(0.2, 0.8, (len(contrast), count, 1, 1))
    patches = np.broadcast_to(levels, (*levels.shape[:2], side, side)).astype(np.float32)
    for _ in range(2):
        radius, angle, gap, softness, step = rng.random((5, count, 1, 1), np.float32)
        radius, angle = 4 * 10**radius, 2 * np.pi * angle
        away = radius + (gap - 0.5) * side
        depth = radius - np.hypot(y - away * np.sin(angle), x - away * np.cos(angle))
        disc = np.clip(0.5 + depth / (1 + softness**2), 0, 1) * 1.2 * 5**step
        # Half of the discs show in every channel, and the rest in one.
        shown = np.arange(len(contrast))[:, None] == rng.integers(len(contrast), size=count)
        shown = (shown | (rng.random(count) < 0.5)) * rng.choice([-1, 1], count)
        patches += (shown * contrast[:, None]).astype(np.float32)[..., None, None] * disc
    return patches


def add_noise(
    patches: Floats, kind: str, own: Floats, contrast: Floats, rng: np.random.Generator
) -> None:
    """In place. Some patches stay clean, and some get the picture's ``own`` level of noise back."""
    count = patches.shape[1]
    if kind == "none":
        return
    lot = rng.random(count)
    speckled = (lot > 0.7) if kind == "both" else (lot > 0.35) & (kind == "salt-and-pepper")
    grainy = (lot > 0.35) & ~speckled
    levels = np.outer(own, lot > 0.1)
    levels[:, grainy] = np.outer(contrast, rng.uniform(0.15, 0.9, np.count_nonzero(grainy)))
    grain = rng.standard_normal(patches.shape, np.float32)
    patches += np.multiply(grain, levels[..., None, None], out=grain)
    chosen = patches[:, speckled]
    draws = rng.random(chosen.shape, np.float32)
    shares = rng.uniform(0.01, 0.075, (chosen.shape[1], 1, 1))
    chosen[draws < shares], chosen[draws > 1 - shares] = 0, 1
    patches[:, speckled] = chosen
