"""Arithmetic on windows: pairs of slices with explicit starts and stops."""

from typing import NamedTuple

import numpy as np

from ..core.blocks import Array, Context, Window

#: An index along each of an image's `plane_axes`.
Plane = tuple[int, ...]


class Tile(NamedTuple):
    """A window of one plane."""

    plane: Plane
    window: Window


def whole(shape: tuple[int, ...]) -> Window:
    """The window that covers the last two axes of ``shape``."""
    return slice(0, shape[-2]), slice(0, shape[-1])


def shape_of(window: Window) -> tuple[int, int]:
    """(rows, columns) of a window."""
    rows, columns = window
    return max(rows.stop - rows.start, 0), max(columns.stop - columns.start, 0)


def area(window: Window) -> int:
    """The number of pixels in a window."""
    height, width = shape_of(window)
    return height * width


def overlap(first: Window, second: Window) -> Window:
    """The window that two share; it is empty if they are apart."""
    rows, columns = (
        slice(max(a.start, b.start), max(a.start, b.start, min(a.stop, b.stop)))
        for a, b in zip(first, second, strict=True)
    )
    return rows, columns


def shifted(window: Window, down: int, right: int) -> Window:
    """The same window, moved."""
    rows, columns = window
    return slice(rows.start + down, rows.stop + down), slice(
        columns.start + right, columns.stop + right
    )


def relative(window: Window, outer: Window) -> Window:
    """``window`` as an index into an array that holds ``outer``."""
    return shifted(window, -outer[0].start, -outer[1].start)


def grown(window: Window, context: Context, shape: tuple[int, int]) -> Window:
    """With the margin, out to multiples of the alignment, and clipped to the plane."""
    margin, step = context
    rows, columns = (
        slice((span.start - margin) // step * step, -(-(span.stop + margin) // step) * step)
        for span in window
    )
    return overlap((rows, columns), whole(shape))


def around_nonzero(values: Array) -> Window | None:
    """The least window that holds every value but 0."""
    rows = np.flatnonzero(values.any(axis=1))
    if not len(rows):
        return None
    columns = np.flatnonzero(values[rows[0] : rows[-1] + 1].any(axis=0))
    return slice(int(rows[0]), int(rows[-1]) + 1), slice(int(columns[0]), int(columns[-1]) + 1)


def split(window: Window, tile_shape: tuple[int, int]) -> list[Window]:
    """Row by row. The last tiles are cut short."""
    if 0 in shape_of(window):
        return []
    rows, columns = (
        [slice(at, min(at + size, span.stop)) for at in range(span.start, span.stop, size)]
        for span, size in zip(window, tile_shape, strict=True)
    )
    return [(row, column) for row in rows for column in columns]
