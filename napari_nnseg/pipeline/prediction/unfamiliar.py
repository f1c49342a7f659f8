"""How far an image is unlike what a model learned from."""

import numpy as np

from ...core.blocks import Floats
from ...core.features.pyramid import pooled
from ...data.annotations import Annotations
from ...data.marks import Marks
from ...data.windows import Tile, grown, overlap, relative, shape_of, shifted, whole
from ..familiarity import Familiarity
from ..preprocessing.intensity import Scale
from ..preprocessing.reader import Reader, Stack
from ..preprocessing.resolution import Grid

# An image of up to this many pixels is read whole. Of a larger one, pieces hold as many in all.
_SAMPLE = 1_048_576
# Pieces of this side make 64 places in a sample, which fixes a share to within about 6 points.
_SIDE = 128
# Pieces that turn out to hold no specimen are replaced, until this many have been tried.
_MAX_PIECES = 512


def novelty(familiarity: Familiarity, reader: Reader, scale: Scale, tile: Tile) -> Floats:
    """(rows, columns) for a tile of the grid: 0 where it is familiar, and 1 where it is not."""
    outer = grown(tile.window, familiarity.context, reader.grid.shape)
    pixels = _scaled(reader.read_plane(tile.plane, outer), scale)
    return familiarity.novelty(pixels, relative(tile.window, outer))


def unfamiliar_share(
    familiarity: Familiarity, reader: Reader, scale: Scale, within: Annotations | None
) -> float:
    """The share of the specimen in unfamiliar cells, from a sample; 0 if there is no specimen."""
    grid, level = reader.grid, familiarity.extractor.level
    regions = Marks(within, grid.image, grid.shape, regions=True) if within else None
    unfamiliar = specimen = read = 0.0
    for tile in _pieces(grid, regions):
        stack = reader.read_plane(*tile)
        counted = np.ones(shape_of(tile.window), bool) if stack.missing is None else ~stack.missing
        if regions:
            counted &= regions.ids(tile) != 0
        if counted.any():
            beyond = [(0, -size % (1 << level)) for size in counted.shape]
            weights = pooled(np.pad(counted, beyond)[np.newaxis].astype(np.float32), level)[0]
            unfamiliar += float(weights[familiarity.distances(_scaled(stack, scale)) > 1].sum())
            specimen += float(weights.sum())
            if (read := read + counted.size) >= _SAMPLE:
                break
    return min(unfamiliar / specimen, 1.0) if specimen else 0.0


def _pieces(grid: Grid, regions: Marks | None) -> list[Tile]:
    """In an order by chance, which is always the same."""
    planes, everything = list(grid.image.planes()), whole(grid.shape)
    if len(planes) * grid.shape[0] * grid.shape[1] <= _SAMPLE:
        return [Tile(plane, everything) for plane in planes]
    if not regions:
        return [Tile(*each) for each in grid.overview(_SIDE, _MAX_PIECES, in_order=False)]
    corners = sorted({(top, left) for _, top, left in regions.cells(_SIDE)})
    total = len(corners) * len(planes)
    chosen = np.random.default_rng(0).choice(total, min(total, _MAX_PIECES), replace=False)
    return [
        Tile(planes[plane], overlap(shifted(whole((_SIDE, _SIDE)), *corners[at]), everything))
        for plane, at in zip(*np.divmod(chosen, len(corners) or 1), strict=True)
    ]


def _scaled(stack: Stack, scale: Scale) -> Floats:
    return scale.applied(stack.values, np.empty(stack.values.shape, np.float32))
