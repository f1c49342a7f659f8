"""Triple features Θ∘P∘T of tiles, and their names."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ...blocks import Floats, Integers
from .examples import LARGEST_TILE, SMALLEST_TILE
from .functionals import OVER, TRACE, Bank, Over, along_lines
from .lines import chords, scanning_lines, segments, shrinking

# Lines are cut in groups. Larger ones leave the cache; in smaller ones, threads wait on Python's
# lock.
_GROUP_SAMPLES = 500_000
# A batch of tiles fills two groups, so that each has lines of more like length. With more, the C
# library gives memory back to the system after each batch, and faults it in again.
_BATCH_SAMPLES, _BATCH_PIXELS = 2 * _GROUP_SAMPLES, 2**22
# Lines nearer the rim than this share of the radius are too short to describe.
_REACH = 0.85


@dataclass(frozen=True)
class Scan:
    """One set of lines over a tile.

    Attributes
    ----------
    side : int
        The tile is first shrunk to this many pixels across.
    reach : float
        The outermost lines lie this share of the radius from the centre.
    """

    side: int
    n_angles: int
    n_offsets: int
    reach: float

    def __post_init__(self) -> None:
        counts = self.n_angles, self.n_offsets
        sized = 2 <= self.side <= LARGEST_TILE and 2 <= min(counts) <= max(counts) <= 64
        if not (sized and 0 < self.reach < 1):
            raise ValueError(f"{self} is out of range")

    def traces(self, planes: Floats, noise: float, names: tuple[str, ...]) -> Floats:
        """The trace transforms of (side × side, planes) squares, as (ρ, θ, T, planes)."""
        if self.side**2 != len(planes):
            planes = shrinking(math.isqrt(len(planes)), self.side) @ planes
        count = planes.shape[1]
        traces = np.empty((self.n_offsets, self.n_angles, len(names), count), np.float32)
        for chosen in self._groups(count):
            lines = scanning_lines(self.side, self.n_angles, self.n_offsets, self.reach, chosen)
            profiles = (lines.sampler @ planes).reshape(-1, len(lines.lengths), count)
            along = along_lines(segments(profiles, lines.lengths, noise))
            for at, name in enumerate(names):
                traces[chosen, :, at] = TRACE[name](*along).reshape(len(chosen), -1, count)
        return traces

    def _groups(self, n_planes: int) -> Iterator[tuple[int, ...]]:
        """Of ρ, to be cut together. Lines are padded to the longest, so like goes with like."""
        _, lengths = chords(self.side, self.n_offsets, self.reach)
        waiting = np.argsort(lengths, kind="stable").tolist()
        while waiting:
            room = _GROUP_SAMPLES // (lengths[waiting[-1]] * self.n_angles * n_planes)
            yield tuple(waiting[-max(room, 1) :])
            del waiting[-max(room, 1) :]


@dataclass(frozen=True)
class Triples:
    """Every combination of some functionals, for each scan of each plane.

    Attributes
    ----------
    mix : ndarray of shape (planes, channels)
    noise : float
        The greatest slope that is taken for noise.
    """

    mix: Floats
    planes: tuple[str, ...]
    scans: tuple[Scan, ...]
    noise: float
    bank: Bank

    def __post_init__(self) -> None:
        trace, diametric, circus = self.bank
        if unknown := {*trace} - {*TRACE} | {*diametric, *circus} - {*OVER}:
            raise ValueError(f"there is no functional {min(unknown)!r}")
        if len(self.mix) != len(self.planes) or not 0 < math.prod(self.shape) <= 200_000:
            raise ValueError(f"there cannot be {self.shape} features of {len(self.mix)} planes")

    @classmethod
    def standard(
        cls, mix: Floats, planes: tuple[str, ...], tile: int, scales: int, noise: float, bank: Bank
    ) -> Self:
        """With a scan for each of ``scales`` halvings of the tile."""
        sides = [round(tile / 2**halvings) for halvings in range(scales)]
        scans = tuple(
            Scan(side, 8, min(side // 2 | 1, 9), _REACH) for side in sides if side >= SMALLEST_TILE
        )
        # Interpolation leaves rounding errors on a flat tile, which must cut no line.
        return cls(mix, planes, scans, max(noise, 1e-3), bank)

    @property
    def _axes(self) -> tuple[Sequence, ...]:
        return self.planes, self.scans, *reversed(self.bank)

    @property
    def shape(self) -> tuple[int, ...]:
        """A tile's features, before they are laid in a row."""
        return tuple(len(axis) for axis in self._axes)

    def batches(self, tiles: Sequence[Floats]) -> Iterator[Floats]:
        """(tiles, features) for a few (channels, side, side) tiles at a time."""
        samples = max(scan.side * scan.n_angles * scan.n_offsets for scan in self.scans)
        most = _BATCH_PIXELS // tiles[0].size
        count = max(min(_BATCH_SAMPLES // (samples * len(self.planes)), most), 1)
        for start in range(0, len(tiles), count):
            yield self._of(tiles[start : start + count])

    def _of(self, tiles: Sequence[Floats]) -> Floats:
        size = tiles[0][0].size
        # Planes a power of two apart would evict one another from the cache as they are transposed.
        mixed = np.empty((len(tiles), len(self.mix), size + 16), np.float32)[..., :size]
        # Tile by tile, so that rounding, and with it the cuts, cannot depend on the batch.
        np.matmul(self.mix, np.reshape(tiles, (len(tiles), -1, size)), out=mixed)
        planes = mixed.reshape(-1, size).T.copy()
        over_rho = (
            Over(scan.traces(planes, self.noise, self.bank.trace), wraps=False)
            for scan in self.scans
        )
        diametric = np.array(
            [[OVER[name](each) for name in self.bank.diametric] for each in over_rho]
        )
        over_theta = Over(np.ascontiguousarray(np.moveaxis(diametric, 2, 0)), wraps=True)
        features = np.stack([OVER[name](over_theta) for name in self.bank.circus], axis=1)
        return features.reshape(-1, planes.shape[1]).T.reshape(len(tiles), -1)

    def described(self, numbers: Integers) -> dict[str, list[str]]:
        """Columns that name some features. No two features have the same row."""
        planes, scans, *triples = (
            [axis[at] for at in chosen]
            for axis, chosen in zip(self._axes, np.unravel_index(numbers, self.shape), strict=True)
        )
        return {
            "feature": [
                f"{circus} ∘ {diametric} ∘ {trace} ({plane}, {scan.side} px)"
                for plane, scan, circus, diametric, trace in zip(
                    planes, scans, *triples, strict=True
                )
            ],
            "group": ["geometric" if t.startswith("length") else "brightness" for t in triples[2]],
        }
