"""Choosing and cutting the crops that a method learns from."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from ...core.blocks import Context, Crop, Integers, Window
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
from ..backbone.encoding import CachedBackbone
from ..feature_cache import FeatureCache
from ..preprocessing.intensity import Scale
from ..preprocessing.reader import Reader, Stack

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
    order: Iterable[int],
    rng: np.random.Generator,
) -> tuple[list[Site], bool]:
    """The marked part of each cell while the budget lasts, and whether that was all of them.

    Which cells that is depends on the ``order`` in which the images are taken.
    """
    by_class: dict[int, list[_Cell]] = {}
    for number in order:
        for cell, ids in sorted(cells[number].items()):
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
    shapes : ndarray or None
        As `Crop.shapes`.
    """

    site: Site
    reader: Reader
    stack: Stack
    inner: Window
    marks: Integers
    shapes: Integers | None = None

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

    @property
    def outer(self) -> Window:
        """The window of the grid that was read, until the crop is trimmed."""
        (rows, columns), inner = self.site.tile.window, self.inner
        corner = rows.start - inner[0].start, columns.start - inner[1].start
        return shifted(whole(self.stack.values.shape), *corner)

    def with_shapes(self, marks: Marks) -> "RawCrop":
        """Knowing which shape is which, so that outlines that touch stay apart."""
        shapes = np.zeros(shape_of(self.outer), np.int32)
        found = marks.shapes_in(Tile(self.site.tile.plane, self.outer))
        for number, (_, box, mask) in enumerate(found, start=1):
            shapes[box][mask] = number
        return replace(self, shapes=shapes)

    @cached_property
    def samples(self) -> dict[int, tuple[Integers, Integers]]:
        """By class number, the rows and columns in the stack of a few thousand marked pixels."""
        if self.site.ids is None and self.stack.missing is None:
            return {}
        flat, found = np.flatnonzero(self.marks != 0), {}
        numbers = self.marks.ravel()[flat]
        for number in np.flatnonzero(np.bincount(numbers)).tolist():
            chosen = flat[numbers == number]
            rows, columns = np.divmod(chosen[:: len(chosen) // 4096 + 1], self.marks.shape[1])
            found[number] = rows + self.inner[0].start, columns + self.inner[1].start
        return found

    def crop(self, scale: Scale, image: int, cache: FeatureCache | None) -> Crop:
        """On the scale that a method sees."""
        pixels = self.reader.pixels(self.stack, scale)
        return Crop(
            pixels,
            self.inner,
            self.marks,
            image,
            self.shapes,
            cache=cache,
            backbone=CachedBackbone(),
        )
