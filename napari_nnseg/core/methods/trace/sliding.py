"""A map from the scores of tiles that slide over a block."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...blocks import Block, Floats, Integers, Mask, Window


def tile_at(pixels: Floats, top: int, left: int, side: int) -> Floats:
    """Mirrored where the image is smaller than a tile."""
    tile = pixels[:, top : top + side, left : left + side]
    if tile.shape[1:] == (side, side):
        return tile
    return np.pad(tile, [(0, 0), *((0, side - size) for size in tile.shape[1:])], "symmetric")


def inside(starts: Integers, side: int, size: int) -> Integers:
    """Tiles are moved in from the image's edge, so one that fills the image stands alone."""
    return np.clip(starts, 0, max(size - side, 0))


class Stops(NamedTuple):
    """Where a tile stops on a block: centred every ``stride`` pixels, but within the image.

    Attributes
    ----------
    rows, columns : ndarray
        Their numbers, from 0 at the block's corner.
    tops, lefts : ndarray
        Where the tiles of each row and column start.
    """

    pixels: Floats
    side: int
    rows: Integers
    columns: Integers
    tops: Integers
    lefts: Integers

    @classmethod
    def around(cls, block: Block, side: int, stride: int, more: int) -> "Stops":
        """Those that the inner pixels lie between, and ``more`` on each side."""
        rows, columns = (
            np.arange(span.start // stride - more, (span.stop - 1) // stride + 2 + more)
            for span in block.inner
        )
        tops, lefts = (
            inside(numbers * stride - side // 2, side, size)
            for numbers, size in zip((rows, columns), block.pixels.shape[1:], strict=True)
        )
        return cls(block.pixels, side, rows, columns, tops, lefts)

    def scores(self, score: Callable[[list[Floats]], Floats], wanted: Mask) -> Floats:
        """(scores, wanted). Stops that share a tile, at the image's edge, are scored once."""
        width = self.pixels.shape[2]
        places = np.add.outer(self.tops * width, self.lefts)[wanted]
        corners, which = np.unique(places, return_inverse=True)
        starts = (divmod(corner, width) for corner in corners.tolist())
        tiles = [tile_at(self.pixels, top, left, self.side) for top, left in starts]
        return score(tiles)[:, which]

    def middles(self) -> Floats:
        """(channels, rows, columns): the mean of each tile's middle half, in both directions."""
        means, middle = self.pixels, np.arange(self.side // 4, self.side - self.side // 4)
        for axis, starts in ((1, self.tops), (2, self.lefts)):
            total = means.take(starts + middle[0], axis, mode="clip")
            for offset in middle[1:]:
                total += means.take(starts + offset, axis, mode="clip")
            means = total / np.float32(len(middle))
        return means


def interpolated(scores: Floats, inner: Window, stride: int) -> Floats:
    """(scores, rows, columns) of the inner pixels, from those of the stops around them."""
    for axis in (2, 1):
        span = inner[axis - 1]
        stop, past = np.divmod(np.arange(span.start, span.stop), stride)
        rises = np.diff(scores, axis=axis).take(stop - stop[0], axis)
        rises *= ((past + 0.5) / stride).astype(np.float32).reshape(-1, *[1] * (2 - axis))
        scores = np.add(scores.take(stop - stop[0], axis), rises, out=rises)
    return scores
