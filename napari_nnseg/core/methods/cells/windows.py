"""What the network reads: windows at several spacings, on a grid that suits the cells' size."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ...blocks import Crop, Floats, Integers

# Further components of many channels hold mostly noise, and each costs time.
_COMPONENTS = 4
_SAMPLE = 50_000


@dataclass(frozen=True)
class Windows:
    """Channels become √((value − ``black``) × ``gain`` + ``root_offset``), and then components.

    The first component and its local contrast are read in 5 × 5 windows at each spacing. The
    others are read at the pixel, and in a 3 × 3 window at the second spacing.

    Attributes
    ----------
    step : int
        The width in pixels of a square of the grid. All other lengths are in squares.
    black, gain : ndarray of shape (channels, 1, 1)
    mixture : ndarray of shape (components, channels)
    contrast_sigma, contrast_floor : float
        Local contrast is the difference from a blur, over the floor plus its own blurred size.
    spacings : tuple of int
        Above 1, the planes are first blurred by half the spacing.
    """

    step: int
    black: Floats
    gain: Floats
    mixture: Floats
    root_offset: float = 0.02
    contrast_sigma: float = 2.5
    contrast_floor: float = 0.03
    spacings: tuple[int, ...] = (1, 2, 4)

    def __post_init__(self) -> None:
        if not (self.step >= 1 and min(self.spacings) >= 1 and self.contrast_floor > 0):
            raise ValueError("its windows are out of range")

    @classmethod
    def of(cls, crops: Sequence[Crop], step: int) -> Self:
        """With the range and the principal components of the crops."""
        flat = [crop.pixels.reshape(len(crop.pixels), -1) for crop in crops]
        stride = sum(each.shape[1] for each in flat) // _SAMPLE | 1
        sample = np.hstack([each[:, ::stride] for each in flat])[:, :, np.newaxis]
        black, white = np.percentile(sample, [0.1, 99.9], axis=1, keepdims=True).astype(np.float32)
        unmixed = cls(step, black, 1 / (white - black).clip(0.05), np.eye(len(black), dtype="f4"))
        roots = unmixed.components(sample)[..., 0]
        roots -= roots.mean(axis=1, keepdims=True)
        axes = np.linalg.eigh(roots @ roots.T)[1].T[::-1][:_COMPONENTS]
        mixture = axes / np.abs(axes[0]).sum()
        return cls(step, black, unmixed.gain, np.ascontiguousarray(mixture, np.float32))

    @property
    def reach(self) -> int:
        """Of the widest window, from its middle."""
        return 2 * max(self.spacings)

    @property
    def margin(self) -> int:
        """All that a square's pattern depends on."""
        return self.reach + _radius(max(self.spacings) / 2) + 2 * _radius(self.contrast_sigma)

    def components(self, pixels: Floats) -> Floats:
        """(components, rows, columns), from (channels, rows, columns)."""
        roots = np.sqrt(((pixels - self.black) * self.gain).clip(0) + np.float32(self.root_offset))
        return np.tensordot(self.mixture, roots, 1)

    def planes(self, squares: Floats) -> tuple[Floats, Integers]:
        """All that the windows are cut from.

        Parameters
        ----------
        squares : ndarray of shape (components, ..., rows, columns)

        Returns
        -------
        values : ndarray of shape (n,)
        offsets : ndarray of shape (inputs,)
            A square's pattern is the values at these plus its own flat position.
        """
        grey, colours = squares[0], squares[1:]
        detail = grey - _blurred(grey, self.contrast_sigma)
        size = np.sqrt(_blurred(detail * detail, self.contrast_sigma))
        both = grey, detail / (size + np.float32(self.contrast_floor))
        read = [(plane, spacing, 2) for spacing in self.spacings for plane in both]
        read += [(plane, *how) for plane in colours for how in ((1, 0), (self.spacings[1], 1))]
        planes, offsets = [], []
        for index, (plane, spacing, radius) in enumerate(read):
            planes.append(plane if spacing == 1 else _blurred(plane, spacing / 2))
            along = np.arange(-radius, radius + 1) * spacing
            offsets.append((along[:, None] * grey.shape[-1] + along).ravel() + index * grey.size)
        return np.ravel(planes), np.concatenate(offsets)


def _radius(sigma: float) -> int:
    return math.floor(2.5 * sigma + 0.5)


def _blurred(planes: Floats, sigma: float) -> Floats:
    from scipy import ndimage

    return ndimage.gaussian_filter(planes, sigma, radius=_radius(sigma), axes=(-2, -1))
