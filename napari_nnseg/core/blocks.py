"""The pieces of an image that a method is given, to learn from and to label."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Protocol, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

#: Of any number type, such as an image's own.
Array = NDArray[Any]
Floats = NDArray[np.float32]
Integers = NDArray[np.integer]
Mask = NDArray[np.bool_]
Window = tuple[slice, slice]
Features = TypeVar("Features", covariant=True)


class Extractor(Protocol[Features]):
    """A frozen dataclass whose features depend only on its fields and on the pixels."""

    def features(self, pixels: Floats) -> Features:
        """An array or a tuple of arrays, from (channels, rows, columns)."""


class Encoder(Protocol):
    """A frozen dataclass that gives a picture's features by a pretrained network."""

    @property
    def weights(self) -> str:
        """The SHA-256 of the network's file."""

    def encoded(self, network: Any, picture: Array) -> Array:
        """Depends only on the fields and on the picture."""


#: Finds an encoder's network, and gives the features of each picture. It reports the share done.
Backbone = Callable[[Encoder, Sequence[Array], Callable[[float], None] | None], list[Array]]


class Context(NamedTuple):
    """What a block needs for its result to equal the whole image's.

    Attributes
    ----------
    margin : int
        Pixels needed on each side of the ones to label.
    alignment : int
        The block starts at a multiple of this in the image, as pyramids and grids require.
    """

    margin: int = 0
    alignment: int = 1


@dataclass(frozen=True)
class Block:
    """Part of one plane: the pixels to label, and the context around them.

    The context is clipped to the image. So wherever the block ends less than the margin away
    from ``inner``, the image ends there too, and a method mirrors or clamps at the block's edge.

    Attributes
    ----------
    pixels : ndarray of shape (channels, rows, columns)
        Finite, read-only. The training images span about 0 to 1.
    inner : Window
        The rows and columns to label, with explicit starts and stops. Need not be aligned.
    cache : callable
        Gives an extractor's features of some pixels, from memory if it can.
    backbone : callable
        Runs pretrained networks, which only the caller can read from their files.
    """

    pixels: Floats
    inner: Window
    cache: Callable[[Extractor, Floats], Any] | None = field(default=None, kw_only=True)
    backbone: Backbone | None = field(default=None, kw_only=True)

    @property
    def shape(self) -> tuple[int, int]:
        """The shape of the result."""
        rows, columns = self.inner
        return rows.stop - rows.start, columns.stop - columns.start

    def features(self, extractor: Extractor[Features]) -> Features:
        """The features of all the block's pixels, context included.

        Parameters
        ----------
        extractor : Extractor

        Returns
        -------
        ndarray or tuple of ndarray
            What the extractor gives. It may be shared through the cache, so never change it.
        """
        return self.cache(extractor, self.pixels) if self.cache else extractor.features(self.pixels)

    def trimmed(self, context: Context) -> tuple[Self, Window]:
        """With no more than this context, whose alignment must divide the block's own.

        Returns
        -------
        block : Block
        window : Window
            Where that lies in this block.
        """
        kept, inner, (margin, step) = [], [], context
        for span, size in zip(self.inner, self.pixels.shape[1:], strict=True):
            start = max((span.start - margin) // step * step, 0)
            kept.append(slice(start, min(-(-(span.stop + margin) // step) * step, size)))
            inner.append(slice(span.start - start, span.stop - start))
        pixels = np.ascontiguousarray(self.pixels[:, *kept])
        pixels.flags.writeable = False
        return replace(self, pixels=pixels, inner=(inner[0], inner[1])), (kept[0], kept[1])

    def padded(self, radius: int) -> Floats:
        """The inner pixels and exactly ``radius`` more on each side, mirrored past the image.

        Parameters
        ----------
        radius : int

        Returns
        -------
        ndarray of shape (channels, rows + 2 radius, columns + 2 radius)
        """
        kept, missing = [slice(None)], [(0, 0)]
        for span, size in zip(self.inner, self.pixels.shape[1:], strict=True):
            start, stop = span.start - radius, span.stop + radius
            kept.append(slice(max(start, 0), stop))
            missing.append((max(-start, 0), max(stop - size, 0)))
        pixels = self.pixels[tuple(kept)]
        return np.pad(pixels, missing, mode="symmetric") if np.any(missing) else pixels


class Marked(NamedTuple):
    """The marked pixels of a crop, one entry each, in the coordinates of its ``marks``.

    Attributes
    ----------
    classes : ndarray
        0 to n_classes - 1.
    groups : ndarray
        Which connected mark (a rectangle, a stroke) the pixel is in, from 0 within the crop.
    """

    rows: Integers
    columns: Integers
    classes: Integers
    groups: Integers


@dataclass(frozen=True)
class Crop(Block):
    """A block to learn from.

    Attributes
    ----------
    marks : ndarray
        Shaped like the inner pixels. 0 is unmarked, and k is the k-th class. Where there are no
        classes, 1 marks the pixels to learn from.
    image : int
        Which training image it comes from, from 0. Images are numbered by their content, and an
        image's crops stand together.
    shapes : ndarray or None
        For a method that is ``outlined``: at each pixel, context included, 0 or the number of the
        uppermost shape there.
    """

    marks: Integers
    image: int = 0
    shapes: Integers | None = None

    @cached_property
    def marked(self) -> Marked:
        """The marked pixels, row by row."""
        from scipy import ndimage

        rows, columns = np.divmod(np.flatnonzero(self.marks != 0), self.marks.shape[1])
        classes = self.marks[rows, columns].astype(np.intp) - 1
        groups, count = np.zeros(len(rows), np.intp), 0
        for index in np.flatnonzero(np.bincount(classes)):
            chosen = classes == index
            ys, xs = rows[chosen], columns[chosen]
            # Closing up empty rows and columns keeps what touches, and leaves little to scan.
            ys, xs = _closed_up(ys), _closed_up(xs)
            mask = np.zeros((ys.max() + 1, xs.max() + 1), bool)
            mask[ys, xs] = True
            numbers, found = ndimage.label(mask, np.ones((3, 3)))
            groups[chosen] = numbers[ys, xs] + (count - 1)
            count += found
        return Marked(rows, columns, classes, groups)


def _closed_up(positions: Integers) -> Integers:
    """Shrink every run of unused positions to one."""
    used = np.bincount(positions) > 0
    used[1:] |= used[:-1].copy()
    return np.cumsum(used.view(np.uint8), dtype=np.intp)[positions]


@dataclass(frozen=True)
class TrainingSet:
    """Everything a method learns from. Each class has at least one marked pixel.

    Attributes
    ----------
    n_classes : int
        0 where the marks carry no classes.
    offset : ndarray
        Per channel, the image's own value is ``offset + spread * pixel``. For the published
        rules that depend on true black. Red, green and blue share one offset and one spread.
    rgb : bool
        The first three channels are red, green and blue.
    objects : tuple of int
        The numbers, from 1, of the classes that are objects.
    copies : int
        How often the image's channels occur: once, and once more for each blur along Z.
    """

    crops: tuple[Crop, ...]
    n_classes: int
    offset: NDArray[np.float64]
    spread: NDArray[np.float64]
    rgb: bool = False
    objects: tuple[int, ...] = ()
    copies: int = field(default=1, kw_only=True)

    @property
    def n_channels(self) -> int:
        """The channels of each crop's pixels."""
        return len(self.offset)
