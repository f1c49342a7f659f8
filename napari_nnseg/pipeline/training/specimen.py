"""Deciding from the marks what is padding, and taking it out of the crops."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from ...core.blocks import Array, Context, Crop, Mask
from ...data.windows import around_nonzero, grown, overlap, relative
from ..preprocessing.padding import (
    BLACK_SIDE,
    MIRROR_REACH,
    Padding,
    black_squares,
    either,
    mirrored_into,
)
from ..preprocessing.reader import Stack
from ..preprocessing.recipe import has_transparency
from .crops import RawCrop

# Black is like a class if a quarter of the class is darker than this share of the brightest.
_DARK = 0.2


def without_padding(
    raw_crops: Sequence[RawCrop], named: bool, alignment: int
) -> tuple[list[RawCrop], Padding]:
    """Cut crops down to their specimen, and mirror it into the padding that is left.

    Parameters
    ----------
    raw_crops : sequence of RawCrop
    named : bool
        The marks have classes. Otherwise nothing tells black padding from a black background.
    alignment : int
        As in the method's `Context`.

    Returns
    -------
    raw_crops : list of RawCrop
    padding : Padding
        Black or transparency is specimen if a mark lies mostly on it, and black also if a class
        is dark, as the background of fluorescence is.
    """
    side = BLACK_SIDE if named else 0
    black = [black_squares(each.stack.values, side) for each in raw_crops]
    clear = [_transparent(each) for each in raw_crops]
    transparent = not any(map(_is_marked, raw_crops, clear))
    if side and (
        any(map(_is_marked, raw_crops, black))
        or _has_dark_class(raw_crops, list(map(either, black, clear)))
    ):
        side = 0
    masks = [
        either(b if side else None, c if transparent else None, _gaps(each))
        for b, c, each in zip(black, clear, raw_crops, strict=True)
    ]
    kept = [each for each in map(partial(_trimmed, alignment=alignment), raw_crops, masks) if each]
    return kept, Padding(transparent, side, MIRROR_REACH)


def _gaps(raw_crop: RawCrop) -> Mask | None:
    grid = raw_crop.reader.grid
    return grid.mask(grid.image.gaps, raw_crop.site.tile.plane, raw_crop.outer)


def _transparent(raw_crop: RawCrop) -> Mask | None:
    grid = raw_crop.reader.grid
    mask = grid.mask(grid.image.transparent, raw_crop.site.tile.plane, raw_crop.outer)
    return mask if mask is None or not mask.all() or has_transparency(grid) else None


def _is_marked(raw_crop: RawCrop, mask: Mask | None) -> bool:
    """Whether a mark lies mostly on the mask. One that only strays onto it was not meant to."""
    if mask is None or raw_crop.site.ids is None or not raw_crop.marks[mask[raw_crop.inner]].any():
        return False
    rows, columns, _, groups = Crop(np.empty(0, np.float32), raw_crop.inner, raw_crop.marks).marked
    covered = np.bincount(groups, mask[raw_crop.inner][rows, columns])
    return bool((2 * covered >= np.bincount(groups)).any())


def _has_dark_class(raw_crops: Sequence[RawCrop], masks: Sequence[Mask | None]) -> bool:
    by_class: dict[int, list[Array]] = {}
    for each, mask in zip(raw_crops, masks, strict=True):
        for number, (rows, columns) in each.samples.items():
            kept = np.s_[:: len(rows) // 256 + 1] if mask is None else ~mask[rows, columns]
            by_class.setdefault(number, []).append(each.stack.values[:, rows[kept], columns[kept]])
    joined = (np.abs(np.hstack(parts).astype(float)) for parts in by_class.values())
    classes = [np.sort(each) for each in joined if each.size]
    top = np.max([each[:, each.shape[1] * 9 // 10] for each in classes], axis=0, initial=0)
    return any((each[:, each.shape[1] // 4] <= _DARK * top).all() for each in classes)


def _trimmed(raw_crop: RawCrop, absent: Mask | None, alignment: int) -> RawCrop | None:
    """None if no marked pixel is left."""
    if absent is None:
        return raw_crop
    stack, marks = raw_crop.stack, raw_crop.marks * ~absent[raw_crop.inner]
    if not marks.any() or not (box := around_nonzero(~absent)):
        return None
    # On the grid that prediction will use, or a method's memory of the marks would not match.
    box = grown(box, Context(0, alignment), absent.shape)
    inner, planes = overlap(raw_crop.inner, box), [each[:, *box] for each in stack.planes]
    missing = None if stack.missing is None else stack.missing[box]
    if (absent := absent[box]).any():
        planes = [mirrored_into(each, absent, math.inf)[0] for each in planes]
        missing = either(missing, absent)
    stack = Stack(planes, stack.centre, missing)
    marks = marks[relative(inner, raw_crop.inner)]
    shapes = None if raw_crop.shapes is None else raw_crop.shapes[box]
    return replace(raw_crop, stack=stack, inner=relative(inner, box), marks=marks, shapes=shapes)
