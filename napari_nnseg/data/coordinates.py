"""The one place that converts coordinates.

Inside the package a point is (x, y) in pixels of the finest level, with whole numbers at pixel
corners, as in QuPath's GeoJSON, ImageJ's ROIs and a browser canvas. napari has (row, column), with
whole numbers at pixel centres.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..core.blocks import Integers, Window


def from_centres(points: ArrayLike) -> NDArray[np.float64]:
    """(n, 2) napari points as ours."""
    return np.asarray(points, float)[:, ::-1] + 0.5


def to_centres(points: ArrayLike) -> NDArray[np.float64]:
    """(n, 2) points of ours as napari's."""
    return np.asarray(points, float)[:, ::-1] - 0.5


def covering(bounds: ArrayLike, shape: tuple[int, int]) -> Window:
    """The pixels of a plane that (left, top, right, bottom) touches; empty if it is outside."""
    left, top, right, bottom = np.clip(bounds, 0, np.tile(shape[::-1], 2))
    return slice(int(top), int(np.ceil(bottom))), slice(int(left), int(np.ceil(right)))


def bounds_of(window: Window) -> tuple[int, int, int, int]:
    """(left, top, right, bottom)."""
    rows, columns = window
    return columns.start, rows.start, columns.stop, rows.stop


def nearest(positions: Integers, size: int, other_size: int) -> Integers:
    """The pixels under the centres of ``positions``, once an axis has ``other_size`` pixels."""
    return (2 * positions.astype(np.int64) + 1) * other_size // (2 * size)


def rescaled(window: Window, shape: tuple[int, int], other_shape: tuple[int, int]) -> Window:
    """The pixels that a window touches, once the plane has ``other_shape``."""
    rows, columns = (
        slice(span.start * other // size, -(-span.stop * other // size))
        for span, size, other in zip(window, shape, other_shape, strict=True)
    )
    return rows, columns
