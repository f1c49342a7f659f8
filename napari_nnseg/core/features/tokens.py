"""A vision transformer's features of any block, from windows that overlap.

A token describes one cell, as seen from within one window. The windows lie on two grids, half a
window apart both ways, and each fades out toward its edges. So no cell depends on where a block
was cut, and no window's edge shows.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple, Self

import numpy as np

from ..blocks import Array, Block, Context, Floats, TrainingSet, Window
from ..nn.transformer import VisionTransformer
from .pyramid import aligned

#: The SHA-256 of DINOv2-small's file.
DINOV2_SMALL = "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1"
# The intensity scale spans at least so many steps of a picture, and under twice as many.
_STEPS = 128
# No whole number, nor a mean of a few, lies this near to a step. Rounding errors then cross none.
_ROUNDING = 0.437
# As shares of the scale: a window with less contrast is blank, and none is stretched from less.
_LEAST_CONTRAST = 0.02


@dataclass(frozen=True)
class WindowEncoder:
    """Gives the tokens of one window.

    Attributes
    ----------
    weights : str
        The SHA-256 of the network's file.
    level : int
        A cell is 2 ** level pixels wide.
    floor : float
        In a picture's steps, the contrast below which it is no longer stretched.
    """

    weights: str
    level: int
    floor: float

    def encoded(self, network: VisionTransformer, picture: Array) -> Array:
        """(rows, columns, width) float16, from 1 to 3 channels of whole numbers."""
        values = aligned(picture.astype(np.float32), 1 << self.level)
        down, across = (_shrinking(n, (n >> self.level) * network.patch) for n in values.shape[1:])
        values = down @ values @ across.T
        # Each window sets its own white balance and exposure, so that drift does not reach it.
        values -= values.mean((1, 2), keepdims=True)
        values /= np.hypot(values.std(), np.float32(self.floor))
        return network(values[np.arange(3) % len(values)]).astype(np.float16)


class Tokens(NamedTuple):
    """What one window gave.

    Attributes
    ----------
    cells : Window
        Where it lies, clipped to the block.
    values : ndarray of shape (rows, columns, planes)
    fade : ndarray of shape (rows, columns)
        How much each cell counts.
    """

    cells: Window
    values: Array
    fade: Floats


@dataclass(frozen=True)
class TokenFeatures:
    """Cuts a block into windows, and has each encoded.

    Attributes
    ----------
    side : int
        Of a window, in cells.
    channels : tuple of int
        The one to three that the network sees.
    gain, shift : ndarray of shape (channels,)
        A picture is ``floor(gain * pixel + shift)``. That undoes the intensity scale, so a picture
        stays the same, and its tokens stay cached, when more marks change the scale.
    blank : float
        A window in which no channel has this standard deviation is not encoded.
    """

    encoder: WindowEncoder
    side: int
    channels: tuple[int, ...]
    gain: Floats
    shift: Floats
    blank: float

    def __post_init__(self) -> None:
        if not (self.side in range(2, 65, 2) and 1 <= len(self.channels) == len(self.gain) <= 3):
            raise ValueError(f"No window has {self.side} cells of the channels {self.channels}.")

    @classmethod
    def of(cls, data: TrainingSet, channels: Sequence[int], level: int, side: int) -> Self:
        """For the intensity scale of some crops."""
        offset, spread = data.offset[list(channels)], data.spread[list(channels)]
        step = np.exp2(np.floor(np.log2(spread / _STEPS)))
        gain, shift = np.array([spread / step, offset / step % 1 + _ROUNDING], np.float32)
        encoder = WindowEncoder(DINOV2_SMALL, level, 2 * _STEPS * _LEAST_CONTRAST)
        return cls(encoder, side, tuple(channels), gain, shift, _LEAST_CONTRAST)

    @property
    def level(self) -> int:
        """A cell is 2 ** level pixels wide."""
        return self.encoder.level

    @staticmethod
    def context(level: int, side: int, rim: int) -> Context:
        """For the cells under a block's inner pixels, and ``rim`` more on each side."""
        return Context(side // 2 + rim << level, side << level)

    def cells(self, block: Block, rim: int) -> Window:
        """The cells under the inner pixels, and ``rim`` more on each side as far as the block's."""
        rows, columns = (
            slice(
                max((span.start >> self.level) - rim, 0),
                min(-(-span.stop >> self.level) + rim, -(-size >> self.level)),
            )
            for span, size in zip(block.inner, block.pixels.shape[1:], strict=True)
        )
        return rows, columns

    def tokens(
        self, block: Block, cells: Window, progress: Callable[[float], None] | None = None
    ) -> list[Tokens]:
        """Of each window that holds some of these cells, and is not blank."""
        places, pictures = [], []
        for window, fade in self._windows(block, cells):
            rows, columns = (slice(s.start << self.level, s.stop << self.level) for s in window)
            planes = [block.pixels[channel, rows, columns] for channel in self.channels]
            if any(plane[::3, ::3].std() >= self.blank for plane in planes):
                places.append((window, fade))
                pictures.append(self._picture(planes))
        if not pictures:
            return []
        if block.backbone is None:
            raise ValueError("Pretrained features need a block with a backbone.")
        found = zip(places, block.backbone(self.encoder, pictures, progress), strict=True)
        return [Tokens(window, values, fade) for (window, fade), values in found]

    def blended(self, windows: Iterable[Tokens], cells: Window, n_planes: int) -> Floats:
        """The windows' values, weighted by their fades. A blank window counts as zeros.

        Returns
        -------
        ndarray of shape (rows, columns, n_planes)
        """
        total = np.zeros((*(span.stop - span.start for span in cells), n_planes), np.float32)
        for each in windows:
            ours, theirs = shared(cells, each.cells)
            total[ours] += each.values[theirs] * each.fade[theirs][..., np.newaxis]
        return total

    def _windows(self, block: Block, cells: Window) -> Iterator[tuple[Window, Floats]]:
        side, limits = self.side, [-(-size >> self.level) for size in block.pixels.shape[1:]]
        rising = np.arange(side, dtype=np.float32) + 0.5
        tent = np.outer(*[np.minimum(rising, side - rising)] * 2)
        fade = tent / (tent + np.roll(tent, side // 2, (0, 1)))
        for offset in (0, side // 2):
            starts = (range(s.start - (s.start + offset) % side, s.stop, side) for s in cells)
            for top, left in product(*starts):
                window = slice(top, top + side), slice(left, left + side)
                inside, kept = shared((slice(0, limits[0]), slice(0, limits[1])), window)
                yield inside, fade[kept]

    def _picture(self, planes: Sequence[Floats]) -> Array:
        picture = np.empty((len(planes), *planes[0].shape), np.int16)
        for plane, gain, shift, out in zip(planes, self.gain, self.shift, picture, strict=True):
            steps = plane * gain
            steps += shift
            np.floor(steps, out=out, casting="unsafe")
            out -= out[0, 0]
        return picture


def shared(first: Window, second: Window) -> tuple[Window, Window]:
    """The part that two windows have in common, counted from the corner of each."""
    spans = [
        (max(a.start, b.start), min(a.stop, b.stop)) for a, b in zip(first, second, strict=True)
    ]

    def within(window: Window) -> Window:
        rows, columns = (
            slice(start - own.start, stop - own.start)
            for (start, stop), own in zip(spans, window, strict=True)
        )
        return rows, columns

    return within(first), within(second)


def _shrinking(old: int, new: int) -> Floats:
    """The (new, old) matrix that resamples an axis with a triangle wide enough not to alias."""
    gaps = np.subtract.outer(np.arange(new) + 0.5, (np.arange(old) + 0.5) * new / old)
    weights = np.maximum(1 - np.abs(gaps) * min(old / new, 1), 0)
    return (weights / weights.sum(1, keepdims=True)).astype(np.float32)
