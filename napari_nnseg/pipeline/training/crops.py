"""Choosing and cutting the crops that a method learns from."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from ...core.blocks import Array, Context, Crop, Integers, Window
from ...data.marks import Marks, ids_among
from ...data.windows import (
    Plane,
    Tile,
    area,
    around_nonzero,
    grown,
    overlap,
    relative,
    shape_of,
    shifted,
    whole,
)
from ..feature_cache import FeatureCache
from ..preprocessing.intensity import Scale, at_limit, robust_range
from ..preprocessing.recipe import Reader, Stack

# The crops of one training stay under about 600 MB as float32, however many channels they have.
_MAX_VALUES = 150_000_000
# Which image, and the plane, top and left of a square of it.
_Cell = tuple[int, Plane, int, int]


class Site(NamedTuple):
    """A place to learn from, before its pixels are read.

    Attributes
    ----------
    image : int
        Which of the training images.
    ids : ndarray or None
        Class ids, shaped like the tile; None to learn from every pixel.
    """

    image: int
    tile: Tile
    ids: Integers | None


def pixel_budget(wanted: int, n_channels: int) -> int:
    """How many pixels the crops may hold."""
    return min(wanted, _MAX_VALUES // n_channels)


def cell_side(n_channels: int) -> int:
    """Marks in one cell share a crop, and so share its margin."""
    return 1024 if n_channels <= 12 else 512


def unmarked_sites(readers: Sequence[Reader], budget: int) -> list[Site]:
    """The whole of every image, or as many pieces from all over them as the budget allows."""
    share, sites = budget // len(readers), []
    for number, reader in enumerate(readers):
        grid = reader.grid
        planes = list(grid.image.planes())
        if len(planes) * area(whole(grid.shape)) <= share:
            pieces = [(plane, whole(grid.shape)) for plane in planes]
        else:
            piece = area(overlap(whole((256, 256)), whole(grid.shape)))
            pieces = grid.overview(256, max(min(share, 8_000_000) // piece, 1))
        sites += [Site(number, Tile(*piece), None) for piece in pieces]
    return sites


def marked_sites(
    marks: Sequence[Marks],
    cells: Sequence[Mapping[tuple[Plane, int, int], set[int]]],
    side: int,
    context: Context,
    budget: int,
    rng: np.random.Generator,
) -> tuple[list[Site], bool]:
    """The marked part of each cell while the budget lasts, and whether that was all of them."""
    by_class: dict[int, list[_Cell]] = {}
    for number, found in enumerate(cells):
        for cell, ids in sorted(found.items()):
            for id in ids:
                by_class.setdefault(id, []).append((number, *cell))
    # The classes take turns, so that a rare one is never crowded out.
    queues = [
        [each[at] for at in rng.permutation(len(each))] for _, each in sorted(by_class.items())
    ]
    sites: dict[_Cell, Site | None] = {}
    for turn, round_ in enumerate(zip_longest(*queues)):
        for cell in round_:
            if cell is None or cell in sites:
                continue
            if budget <= 0 and turn > 0:
                return _in_order(sites), False
            number, plane, top, left = cell
            shape = marks[number].shape
            window = overlap(shifted(whole((side, side)), top, left), whole(shape))
            ids = marks[number].ids(Tile(plane, window))
            sites[cell] = None
            if tight := around_nonzero(ids):
                tile = Tile(plane, shifted(tight, top, left))
                sites[cell] = Site(number, tile, ids[tight].copy())
                budget -= area(grown(tile.window, context, shape))
    return _in_order(sites), True


def _in_order(sites: Mapping[_Cell, Site | None]) -> list[Site]:
    return [site for cell in sorted(sites) if (site := sites[cell])]


@dataclass(frozen=True)
class RawCrop:
    """A site with its pixels, still in the image's units.

    Attributes
    ----------
    marks : ndarray
        As `Crop.marks`.
    """

    site: Site
    reader: Reader
    stack: Stack
    inner: Window
    marks: Integers

    @classmethod
    def of(
        cls, site: Site, reader: Reader, context: Context, numbers: Mapping[int, int]
    ) -> "RawCrop":
        """``numbers`` maps the site's class ids to marks; other ids are dropped."""
        outer = grown(site.tile.window, context, reader.grid.shape)
        stack, inner = reader.read(site.tile.plane, outer), relative(site.tile.window, outer)
        if site.ids is None:
            marks = np.broadcast_to(np.uint8(1), shape_of(inner))
        else:
            marks = np.zeros(site.ids.shape, np.uint8)
            for id in ids_among(site.ids):
                marks[site.ids == id] = numbers.get(id, 0)
        if stack.missing is not None:
            marks = marks * ~stack.missing[inner]
        return cls(site, reader, stack, inner, marks)

    def crop(self, scale: Scale, cache: FeatureCache | None) -> Crop:
        """On the scale that a method sees."""
        return Crop(self.reader.pixels(self.stack, scale), self.inner, self.marks, cache=cache)


def clipped_marks(crops: Sequence[Crop]) -> list[int]:
    """The marks whose pixels are mostly out of their scale's reach."""
    clipped, total = np.zeros((2, 256), int)
    for crop in crops:
        total += np.bincount(crop.marks.ravel(), minlength=256)
        clipped += np.bincount(crop.marks[at_limit(crop.pixels[:, *crop.inner])], minlength=256)
    return (np.flatnonzero(2 * clipped[1:] > total[1:]) + 1).tolist()


def training_scale(raw_crops: Sequence[RawCrop], shared: bool) -> Scale:
    """Wide enough for the crops and for each class, however rare; hot pixels apart."""
    planes = [each.stack.planes[each.stack.centre] for each in raw_crops]
    by_class: dict[int, list[Array]] = {}
    for raw_crop, values in zip(raw_crops, planes, strict=True):
        for number, marked in _marked_values(raw_crop, values):
            by_class.setdefault(number, []).append(marked)
    ranges = [robust_range(pieces, (0.01, 0.99)) for pieces in by_class.values()]
    return Scale.spanning([robust_range(planes, (0.001, 0.999)), *ranges], shared)


def _marked_values(raw_crop: RawCrop, values: Array) -> Iterator[tuple[int, Array]]:
    if raw_crop.site.ids is None and raw_crop.stack.missing is None:
        return
    flat = np.flatnonzero(raw_crop.marks != 0)
    numbers = raw_crop.marks.ravel()[flat]
    for number in np.flatnonzero(np.bincount(numbers)).tolist():
        chosen = flat[numbers == number]
        rows, columns = np.divmod(chosen[:: len(chosen) // 4096 + 1], raw_crop.marks.shape[1])
        yield number, values[:, *raw_crop.inner][:, np.newaxis, rows, columns]
