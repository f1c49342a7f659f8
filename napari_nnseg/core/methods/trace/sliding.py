"""A map from the scores of tiles that slide over a block."""

from collections.abc import Callable

import numpy as np

from ...blocks import Block, Floats, Integers


def tile_at(pixels: Floats, top: int, left: int, side: int) -> Floats:
    """Mirrored where the image is smaller than a tile."""
    tile = pixels[:, top : top + side, left : left + side]
    if tile.shape[1:] == (side, side):
        return tile
    return np.pad(tile, [(0, 0), *((0, side - size) for size in tile.shape[1:])], "symmetric")


def inside(starts: Integers, side: int, size: int) -> Integers:
    """Tiles are moved in from the image's edge, so one that fills the image stands alone."""
    return np.clip(starts, 0, max(size - side, 0))


def slide(block: Block, side: int, stride: int, score: Callable[[list[Floats]], Floats]) -> Floats:
    """(scores, rows, columns), interpolated between tiles centred every ``stride`` pixels."""
    starts, tiles_at_nodes = [], []
    for span, size in zip(block.inner, block.pixels.shape[1:], strict=True):
        nodes = np.arange(span.start // stride, (span.stop - 1) // stride + 2)
        found, which = np.unique(
            inside(nodes * stride - side // 2, side, size), return_inverse=True
        )
        starts.append(found)
        tiles_at_nodes.append(which)
    tops, lefts = starts
    scores = score([tile_at(block.pixels, top, left, side) for top in tops for left in lefts])
    scores = scores.reshape(-1, len(tops), len(lefts))
    for axis in (2, 1):
        span, which = block.inner[axis - 1], tiles_at_nodes[axis - 1]
        node, past = np.divmod(np.arange(span.start, span.stop), stride)
        before, after = (scores.take(which[node - node[0] + step], axis) for step in (0, 1))
        after -= before
        after *= ((past + 0.5) / stride).astype(np.float32).reshape(-1, *[1] * (2 - axis))
        scores = np.add(before, after, out=before)
    return scores
