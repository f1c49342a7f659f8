"""Refusing an image whose values are plainly in other units than the model learned from."""

from typing import NamedTuple, Self

import numpy as np

from ...core.blocks import Array
from .channels import called
from .intensity import Scale, robust_range
from .reader import Reader

# Exposure and stain vary by less than this factor, and 12 bits against 16 by more than twice it.
_DRIFT = 3
_TOP_OF_12_BITS = 4095
# Integers are judged by this many pieces at most.
_PIECES = 32


class _Piece(NamedTuple):
    """The bulk of a piece's values, over all its channels."""

    low: float
    high: float
    #: It holds more than noise.
    structured: bool

    @classmethod
    def of(cls, values: Array) -> Self | None:
        found = robust_range([values], (0.01, 0.99), 2048)
        if not found.size or found.min() == found.max():
            return None
        # Neighbours in noise differ by more than a fifth of the bulk's width.
        with np.errstate(invalid="ignore"):
            steps = np.abs(np.diff(values[:, ::16].astype(float), axis=2))
        step = np.nan_to_num(steps, nan=0, posinf=0).mean((1, 2)) if steps.size else np.inf
        return cls(found.min(), found.max(), bool((np.ptp(found, axis=0) > 10 * step).any()))


def check_range(reader: Reader, scale: Scale) -> None:
    """Raise ValueError for 12 bits against 16, or for 0 to 1 against counts.

    An empty field is dim too, but keeps the level of its background. Mostly the first piece that
    is read settles it.
    """
    image = reader.grid.image
    if image.dtype.itemsize == 1:
        return
    floor, top = float(scale.offset.min()), float(np.max(scale.offset + scale.spread))
    floats, pieces = image.dtype.kind == "f", list[_Piece]()
    # One piece shows a camera's offset. Without one, a piece's brightest may be a chance.
    suited, needed = not floats, 1 if _has_offset(floor, top) else 3
    for count, at in enumerate(reader.grid.overview(256, 1024, in_order=False)):
        # Only a refusal is worth a longer search.
        if count >= (_PIECES if suited else 1024 if pieces else 256):
            break
        if piece := _Piece.of(values := reader.specimen(*at)):
            suited = suited or _same_convention(scale, values, piece)
            needed -= _plainly_alike(piece, floor, top)
            if suited and needed <= 0:
                return
            pieces.append(piece)
    if pieces and (not suited or _rescaled(pieces, floor, top)):
        low, high = min(each.low for each in pieces), max(each.high for each in pieces)
        raise ValueError(
            f"The model learned from values of {floor:.5g} to {top:.5g}, but {called(image)} is on "
            f"another scale, such as {low:.5g} to {high:.5g}. Rescale it, or train with the option "
            "match."
        )


def _same_convention(scale: Scale, values: Array, piece: _Piece) -> bool:
    """False for floats of 0 to 1 against counts, either way, or wholly out of reach."""
    top = np.max(scale.offset + scale.spread)
    reach = top + scale.reach * scale.spread.max()
    if top > 16 and piece.low >= 0 and piece.high <= 1:
        # Sparse spots on a dark ground lie outside the bulk. One hot pixel proves nothing.
        return bool(np.count_nonzero((values > top / 8) & (values < reach)) > 3)
    return ((piece.low + piece.high) / 2 if top < 2 < piece.high else piece.low) <= reach


def _has_offset(floor: float, top: float) -> bool:
    """Whether the darkest values were clear of 0, as a camera's are, and so show a gain."""
    return floor > top / 500


def _plainly_alike(piece: _Piece, floor: float, top: float) -> bool:
    if _has_offset(floor, top):
        return floor / _DRIFT < piece.low < floor * _DRIFT or top / _DRIFT < piece.high < 0.9 * top
    return top <= 0 or (piece.structured and top / _DRIFT < piece.high < top * _DRIFT)


def _rescaled(pieces: list[_Piece], floor: float, top: float) -> bool:
    """Whether both the background and what lies on it are many times brighter, or dimmer."""
    if not (highs := [each.high for each in pieces if each.structured]):
        return False
    low, high = min(each.low for each in pieces), max(highs)
    if not _has_offset(floor, top):
        # With no background to go by, a dim image may be a true negative, unless it has 12 bits.
        dimmer = max(each.high for each in pieces) <= _TOP_OF_12_BITS < top and high > top / 64
        return bool(np.median(highs) > 2 * _DRIFT * top) or (dimmer and high < top / 8)
    brighter = low > _DRIFT * floor and high > _DRIFT * top
    return brighter or (low < floor / _DRIFT and high < top / (2 * _DRIFT))
