"""The intensity scale that a model learns on."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...core.blocks import Array, Crop
from ...data.windows import Plane, area, whole
from ..preprocessing.intensity import Scale, at_limit, robust_range
from ..preprocessing.reader import Reader
from ..preprocessing.recipe import Preprocessing
from ..preprocessing.units import check_range
from .crops import RawCrop

# Hot and dead pixels lie beyond these quantiles.
_TAILS = 0.001, 0.999
# The marked planes are read whole, for a steady scale, if they have no more pixels than this.
_WHOLE_PIXELS = 8_500_000
# A steady scale is used if its ends are within this share of the spread from the marks' own.
_SLACK = 0.25


def scaled(
    preprocessing: Preprocessing, images: Sequence[Sequence[RawCrop]], steady: bool
) -> tuple[Preprocessing, list[Scale]]:
    """Find the intensity scale.

    Parameters
    ----------
    preprocessing : Preprocessing
    images : sequence of sequence of RawCrop
        The crops of each training image.
    steady : bool
        Prefer a scale that most changes of the marks leave as it is.

    Returns
    -------
    preprocessing : Preprocessing
        With its scale.
    scales : list of Scale
        For each image. They differ only where brightness is matched.
    """
    readers = [preprocessing.reader(crops[0].reader.grid.image) for crops in images]
    if matching := preprocessing.matching:
        matching = matching.fitted(readers, preprocessing.rgb, preprocessing.scale.reach)
        preprocessing = replace(preprocessing, matching=matching)
        scales = [preprocessing.scale_for(reader) for reader in readers]
        return replace(preprocessing, scale=scales[0]), scales
    scale = _spanning([each for crops in images for each in crops], preprocessing.rgb)
    for reader, crops in zip(readers, images, strict=True):
        # Images must share their units. An image of one class may really be that dark.
        if len(images) > 1 and len(set[int]().union(*(each.samples for each in crops))) > 1:
            check_range(reader, scale)
    if steady:
        planes = [
            (reader, plane)
            for reader, crops in zip(readers, images, strict=True)
            for plane in sorted({each.site.tile.plane for each in crops})
        ]
        scale = _of_planes(planes, scale, preprocessing.rgb) or _rounded(scale)
    return replace(preprocessing, scale=scale), [scale] * len(readers)


def _spanning(raw_crops: Sequence[RawCrop], shared: bool) -> Scale:
    """Wide enough for the crops and for each class, however rare; hot pixels apart."""
    by_class: dict[int, list[Array]] = {}
    for each in raw_crops:
        for number, places in each.samples.items():
            by_class.setdefault(number, []).append(each.stack.values[:, np.newaxis, *places])
    ranges = [robust_range(pieces, (0.01, 0.99)) for pieces in by_class.values()]
    planes = [each.stack.values for each in raw_crops]
    return Scale.spanning([robust_range(planes, _TAILS), *ranges], shared)


def _of_planes(planes: Sequence[tuple[Reader, Plane]], near: Scale, shared: bool) -> Scale | None:
    """That of the whole marked planes, if they are quick to read and it is ``near`` the marks'."""
    grids = [reader.grid for reader, _ in planes]
    resampled = any(grid.shape != grid.level_shape for grid in grids)
    if resampled or sum(area(whole(grid.shape)) for grid in grids) > _WHOLE_PIXELS:
        return None
    pieces = [reader.specimen(plane, whole(reader.grid.shape)) for reader, plane in planes]
    if not len(found := robust_range(pieces, _TAILS)):
        return None
    scale = Scale.spanning([found], shared)
    shift = scale.offset - near.offset
    gaps = np.abs([shift, shift + scale.spread - near.spread])
    return scale if (gaps <= _SLACK * near.spread).all() else None


def _rounded(scale: Scale) -> Scale:
    """To the nearest of four spreads an octave, and an offset in sixteenths of that."""
    spread = 2 ** (np.rint(4 * np.log2(scale.spread)) / 4)
    return replace(scale, offset=np.rint(16 * scale.offset / spread) * spread / 16, spread=spread)


def clipped_marks(crops: Sequence[Crop]) -> list[int]:
    """The marks whose pixels are mostly out of their scale's reach."""
    clipped, total = np.zeros((2, 256), int)
    for crop in crops:
        total += np.bincount(crop.marks.ravel(), minlength=256)
        clipped += np.bincount(crop.marks[at_limit(crop.pixels[:, *crop.inner])], minlength=256)
    return (np.flatnonzero(2 * clipped[1:] > total[1:]) + 1).tolist()
