"""An order of the training images that goes by their content, so that the user's has no effect."""

from collections.abc import Mapping, Sequence
from itertools import groupby

from ...data.windows import Plane, overlap, shifted, whole
from ..feature_cache import content_digest
from ..preprocessing.reader import Reader
from .crops import RawCrop

# Pieces of this side tell images apart, and are quick to read.
_SIDE = 64


def by_content(raw_crops: Sequence[RawCrop]) -> list[list[RawCrop]]:
    """The crops of each image, the images in order of a digest of them."""
    images = [list(group) for _, group in groupby(raw_crops, lambda each: each.site.image)]
    if len(images) < 2:
        return images
    return sorted(
        images, key=lambda crops: [content_digest(each.stack.values, each.marks) for each in crops]
    )


def by_first_cell(
    readers: Sequence[Reader], cells: Sequence[Mapping[tuple[Plane, int, int], set[int]]]
) -> list[int]:
    """The positions of the marked images, in an order that is known before crops are read."""

    def key(number: int) -> tuple[list[tuple[Plane, int, int]], bytes]:
        grid, (plane, top, left) = readers[number].grid, min(cells[number])
        corner = overlap(shifted(whole((_SIDE, _SIDE)), top, left), whole(grid.shape))
        pieces = grid.read(plane, corner), grid.read(*grid.overview(_SIDE, 1)[0])
        return sorted(cells[number]), content_digest(*pieces)

    return sorted((number for number, found in enumerate(cells) if found), key=key)
