"""Triple features Θ∘P∘T of tiles, and their names."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from ..blocks import Floats
from .functionals import CIRCUS, DIAMETRIC, OVER, TRACE, Over, along_lines
from .lines import scanning_lines, segments


def _shrinking(side: int, smaller: int) -> Floats:
    """(smaller, side): the share of each new pixel that each old one covers."""
    bounds = np.arange(smaller + 1)[:, None] * side / smaller
    covered = np.diff(np.clip(bounds - np.arange(side), 0, 1), axis=0)
    return (covered * smaller / side).astype(np.float32)


@dataclass(frozen=True)
class Scan:
    """One way to scan a tile."""

    #: The tile is shrunk to this many pixels across.
    side: int
    n_angles: int
    n_offsets: int

    def traces(self, planes: Floats, noise: Floats, names: tuple[str, ...]) -> Floats:
        """The trace transforms of square planes, as (ρ, θ, T, planes)."""
        if self.side < planes.shape[-1]:
            shrinking = _shrinking(planes.shape[-1], self.side)
            planes = shrinking @ planes @ shrinking.T
        lines = scanning_lines(self.side, self.n_angles, self.n_offsets)
        profiles = (lines.sampler @ planes.reshape(len(planes), -1).T).T
        along = along_lines(segments(np.ascontiguousarray(profiles), lines.starts, noise))
        traces = np.stack([TRACE[name](*along) for name in names])
        return np.ascontiguousarray(
            traces.reshape(len(names), -1, self.n_angles, self.n_offsets).T.swapaxes(2, 3)
        )


@dataclass(frozen=True)
class Triples:
    """Every combination of some functionals, for each scan of each plane."""

    scans: tuple[Scan, ...]
    #: Per plane, the greatest slope that is taken for noise.
    noise: Floats
    trace: tuple[str, ...] = tuple(TRACE)
    diametric: tuple[str, ...] = DIAMETRIC
    circus: tuple[str, ...] = CIRCUS

    def of(self, tiles: Floats) -> Floats:
        """From (tiles, planes, side, side) to (tiles, features)."""
        planes, noise = tiles.reshape(-1, *tiles.shape[2:]), np.tile(self.noise, len(tiles))
        features = []
        for scan in self.scans:
            over_rho = Over(scan.traces(planes, noise, self.trace), wraps=False)
            over_theta = Over(np.stack([OVER[p](over_rho) for p in self.diametric], 1), wraps=True)
            features.append([OVER[name](over_theta) for name in self.circus])
        return np.array(features).reshape(-1, len(planes)).T.reshape(len(tiles), -1)

    def names(self, planes: tuple[str, ...]) -> list[str]:
        parts = product(planes, self.scans, self.circus, self.diametric, self.trace)
        return [f"{c} ∘ {p} ∘ {t} ({plane}, {scan.side} px)" for plane, scan, c, p, t in parts]
