"""Matching brightness and stain: each image's own intensity scale."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ...core.blocks import Array, Window
from ...data.windows import Plane
from .channels import called
from .intensity import Scale, robust_range, white_balanced
from .reader import Reader

Doubles = NDArray[np.float64]


class Cells(NamedTuple):
    """Statistics of the 8×8 cells of some pieces of an image, each of shape (channels, cells).

    Attributes
    ----------
    means, deviations : ndarray
    noise : ndarray
        The deviation that white noise would have, to differ as much between neighbouring pixels.
    relief : ndarray
        How far each mean is from the mean of the cells two steps away, on either side. Even
        shading has none.
    """

    means: Doubles
    deviations: Doubles
    noise: Doubles
    relief: Doubles

    @classmethod
    def of(cls, pieces: Sequence[Array]) -> Self:
        """From (channels, rows, columns) pieces. Cells with a missing pixel are left out."""
        parts = [np.empty((4, len(pieces[0]), 0))]
        for piece in (each for each in pieces if min(each.shape[1:]) >= 8):
            rows, columns = (size // 8 for size in piece.shape[1:])
            cells = piece[:, : 8 * rows, : 8 * columns].reshape(len(piece), rows, 8, columns, 8)
            # Every second row is plenty.
            cells = cells[:, :, ::2].transpose(2, 4, 0, 1, 3).astype(np.float64, order="C")
            with np.errstate(invalid="ignore"):
                means = cells.mean((0, 1))
                steps = np.abs(np.diff(cells, axis=1)).mean((0, 1)) * (np.pi**0.5 / 2)
                wide = np.pad(means, ((0, 0), (2, 2), (2, 2)), "edge")
                around = (
                    wide[:, 4:, 2:-2] + wide[:, :-4, 2:-2] + wide[:, 2:-2, 4:] + wide[:, 2:-2, :-4]
                )
                found = np.array([means, cells.std((0, 1)), steps, np.abs(means - around / 4)])
            parts.append(found[..., np.isfinite(found).all((0, 1))])
        return cls(*np.concatenate(parts, axis=-1))

    def busy_share(self, least: Doubles) -> Doubles:
        """Per channel, the share of cells whose relief is above the noise, and above ``least``."""
        floor = np.maximum(np.median(self.noise, axis=1), least)
        return (self.relief > floor[:, np.newaxis]).mean(axis=1)

    def background(self) -> tuple[Doubles, Doubles]:
        """Per channel, the mean and the root mean square of the flattest quarter of the cells."""
        flattest = np.argsort(self.deviations, axis=1)[:, : self.means.shape[1] // 4 + 1]
        mean = np.median(np.take_along_axis(self.means, flattest, 1), axis=1)
        return mean, np.hypot(mean, np.quantile(self.deviations, 0.25, axis=1))


@dataclass(frozen=True)
class EmptyField:
    """The scale of an image with so little in it that its quantiles lie in the background.

    Stretching those would make objects of the noise. The background tells the exposure instead.

    Attributes
    ----------
    position : ndarray of shape (channels,)
        Where the training image's background lay, on the scale of 0 to 1.
    ratio : ndarray of shape (channels,)
        Its spread, over the root mean square of its background.
    narrow, relief, share : float
        A channel is empty if its quantiles are closer than ``narrow`` of the spread that this
        predicts, and under ``share`` of its cells stand out by more than ``relief`` of it.
    """

    position: Doubles
    ratio: Doubles
    narrow: float
    relief: float
    share: float

    @classmethod
    def fit(cls, images: Sequence[tuple[Cells, Scale]], rgb: bool) -> Self | None:
        """From the training image that holds the most, with the scale that its quantiles give."""
        if not (images := [each for each in images if each[0].means.size]):
            return None
        cells, scale = max(images, key=lambda each: each[0].busy_share(0.02 * each[1].spread).sum())
        mean, level = cells.background()
        if rgb and mean.max() > np.max(scale.offset + scale.spread) / 3:
            mean = level = scale.offset + scale.spread  # In bright field, an empty field is white.
        ratio = scale.spread / np.maximum(level, 1e-3 * scale.spread)
        return cls((mean - scale.offset) / scale.spread, ratio, 0.6, 0.02, 0.05)

    def corrected(self, scale: Scale, found: Doubles, pieces: Sequence[Array], rgb: bool) -> Scale:
        """``scale``, but for the empty channels. ``found`` has the (2, channels) quantiles."""
        # No background is brighter than this, so most images need no closer look.
        if (found[1] - found[0] >= self.narrow * self.ratio * np.abs(found).max(axis=0)).all():
            return scale
        if not (cells := Cells.of(pieces)).means.size:
            return scale
        mean, level = cells.background()
        spread = self.ratio * level
        empty = found[1] - found[0] <= self.narrow * spread
        empty &= cells.busy_share(self.relief * spread) < self.share
        empty = empty.all() if rgb else empty
        spread = np.where(empty & (spread > 0), spread, scale.spread)
        offset = np.where(empty, mean - self.position * spread, scale.offset)
        return replace(scale, offset=offset, spread=spread)


@dataclass(frozen=True)
class Matching:
    """How an image's own intensity scale is found.

    Attributes
    ----------
    quantiles : (float, float)
        These two become 0 and 1.
    n_pixels, n_pieces, piece_side : int
        They are taken of so many pixels, from so many squares of that side.
    empty_field : EmptyField or None
        Takes over where an image is nearly empty.
    """

    quantiles: tuple[float, float]
    n_pixels: int
    n_pieces: int
    piece_side: int
    empty_field: EmptyField | None = None

    def __post_init__(self) -> None:
        (low, high), counts = (
            self.quantiles,
            (self.n_pixels >> 10, self.n_pieces, self.piece_side >> 4),
        )
        if not (0 <= low < high <= 1 and 1 <= min(counts) <= max(counts) <= 256):
            raise ValueError(f"{self} is out of range")

    def fitted(self, readers: Sequence[Reader], rgb: bool, reach: float) -> Self:
        """With an `EmptyField` for these training images."""
        # The few images that are looked at bound the time that thousands of tiles take.
        some = readers[:: len(readers) // 16 + 1]
        images = [(Cells.of(self._pieces(each)), self.scale(each, rgb, reach)) for each in some]
        return replace(self, empty_field=EmptyField.fit(images, rgb))

    def scale(self, reader: Reader, rgb: bool, reach: float) -> Scale:
        """The image's own scale."""
        pieces = self._pieces(reader)
        if not len(found := robust_range(pieces, self.quantiles, self.n_pixels)):
            if any(np.isfinite(reader.grid.read(*each)).any() for each in self._windows(reader)):
                return Scale.spanning([np.zeros((2, len(pieces[0])))], False, reach)  # All padding.
            name = called(reader.grid.image)
            raise ValueError(f"No brightness to match: {name} has no finite values.")
        scale = Scale.spanning([white_balanced(found) if rgb else found], False, reach)
        return self.empty_field.corrected(scale, found, pieces, rgb) if self.empty_field else scale

    def _windows(self, reader: Reader) -> list[tuple[Plane, Window]]:
        return reader.grid.overview(self.piece_side, self.n_pieces)

    def _pieces(self, reader: Reader) -> list[Array]:
        return [reader.specimen(*each) for each in self._windows(reader)]
