"""Halving, doubling and blurring of (planes, rows, columns) stacks, clamped at their edges."""

import numpy as np

from ..blocks import Floats


def bordered(planes: Floats) -> Floats:
    return np.pad(planes, ((0, 0), (1, 1), (1, 1)), mode="edge")


def blurred(planes: Floats) -> Floats:
    wide = bordered(planes)
    rows = wide[:, :-2] + 2 * wide[:, 1:-1] + wide[:, 2:]
    return (rows[..., :-2] + 2 * rows[..., 1:-1] + rows[..., 2:]) / 16


def halved(planes: Floats) -> Floats:
    _, height, width = planes.shape
    even = np.pad(planes, ((0, 0), (0, height % 2), (0, width % 2)), mode="edge")
    rows = even[:, ::2] + even[:, 1::2]
    return (rows[..., ::2] + rows[..., 1::2]) / 4


def doubled(planes: Floats, shape: tuple[int, ...]) -> Floats:
    return blurred(planes.repeat(2, 1).repeat(2, 2)[:, : shape[0], : shape[1]])
