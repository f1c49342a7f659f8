"""Arrays that stay in their files until they are sliced."""

import math
import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ...core.blocks import Array, Window
from ...data.arrays import Sliceable, gaps_of
from ...data.windows import Plane


class LazyArray(ABC):
    """As much of an array as napari, dask and the pipeline need. Safe in threads."""

    shape: tuple[int, ...]
    dtype: np.dtype
    #: Of the same shape, and True where the microscope took no data. None if it took all.
    gaps: Sliceable | None = None

    @abstractmethod
    def read(self, spans: Sequence[range]) -> Array:
        """The values. There is a span for each axis; none is empty or runs backwards."""

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self.shape)

    @property
    def size(self) -> int:
        """The number of values."""
        return math.prod(self.shape)

    def __len__(self) -> int:
        return self.shape[0]

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.shape} {self.dtype}>"

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self[...], dtype)

    def __getitem__(self, index: Any) -> Any:
        parts = list(index) if isinstance(index, tuple) else [index]
        gap = next((at for at, part in enumerate(parts) if part is ...), len(parts))
        before, after = parts[:gap], parts[gap + 1 :]
        parts = before + [slice(None)] * (self.ndim - len(before) - len(after)) + after
        if len(parts) > self.ndim:
            raise IndexError(f"{len(parts)} indices are too many for shape {self.shape}.")
        spans, picks = zip(*map(_span, parts, self.shape), strict=True)
        if not all(spans):
            return np.empty([len(span) for span in spans], self.dtype)[picks]
        return self.read(spans)[picks]


def _span(part: int | slice, size: int) -> tuple[range, int | slice]:
    """What to read along an axis, and what then to take from that."""
    if isinstance(part, slice):
        span = range(size)[part]
        return (span, slice(None)) if span.step > 0 else (span[::-1], slice(None, None, -1))
    at = range(size)[operator.index(part)]
    return range(at, at + 1), 0


def as_slices(spans: Sequence[range]) -> tuple[slice, ...]:
    """Spans as an index into an array."""
    return tuple(slice(span.start, span.stop, span.step) for span in spans)


class Stacked(LazyArray):
    """Arrays of one shape, along a new first axis."""

    def __init__(self, arrays: Sequence[Sliceable]) -> None:
        self.arrays = arrays
        self.shape, self.dtype = (len(arrays), *arrays[0].shape), arrays[0].dtype
        gaps = list(map(gaps_of, arrays))
        if any(each is not None for each in gaps):
            none = np.broadcast_to(False, arrays[0].shape)
            self.gaps = Stacked([none if each is None else each for each in gaps])

    def read(self, spans: Sequence[range]) -> Array:
        return np.stack([self.arrays[at][as_slices(spans[1:])] for at in spans[0]])


class View(LazyArray):
    """An array with only the axes of ``order``, in that order. The rest are held at ``at``."""

    def __init__(self, data: Sliceable, order: Sequence[int], at: int = 0) -> None:
        self._data, self._order, self._at = data, order, at
        self.shape, self.dtype = tuple(data.shape[axis] for axis in order), np.dtype(data.dtype)
        if (gaps := gaps_of(data)) is not None:
            self.gaps = View(gaps, order, at)

    def read(self, spans: Sequence[range]) -> Array:
        index = dict(zip(self._order, as_slices(spans), strict=True))
        parts = tuple(index.get(axis, self._at) for axis in range(len(self._data.shape)))
        return np.asarray(self._data[parts]).transpose(np.argsort(np.argsort(self._order)))


class Planes(LazyArray):
    """An array that a library gives a plane at a time.

    Parameters
    ----------
    shape : tuple of int
    dtype : dtype
    y : int
        The axis of the rows. The columns come next, and then perhaps colours.
    read_plane : callable
        From an index along the axes before ``y``, and a window, to (rows, columns, ...) values.
    """

    def __init__(
        self,
        shape: Sequence[int],
        dtype: DTypeLike,
        y: int,
        read_plane: Callable[[Plane, Window], Array],
    ) -> None:
        self.shape, self.dtype = tuple(shape), np.dtype(dtype)
        self._y, self._read_plane = y, read_plane

    def read(self, spans: Sequence[range]) -> Array:
        y, result = self._y, np.empty(tuple(map(len, spans)), self.dtype)
        rows, columns = spans[y : y + 2]
        window = slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1)
        taken = np.s_[:: rows.step, :: columns.step] + as_slices(spans[y + 2 :])
        for plane, at in zip(
            result.reshape(-1, *result.shape[y:]), product(*spans[:y]), strict=True
        ):
            plane[:] = self._read_plane(at, window)[taken]
        return result


class Raw(LazyArray):
    """Values that lie in a file as they would in memory, from the byte ``offset`` on."""

    def __init__(
        self,
        path: Path,
        offset: int,
        shape: Sequence[int],
        dtype: np.dtype,
        strides: Sequence[int] | None = None,
    ) -> None:
        self.shape, self.dtype = tuple(shape), dtype.newbyteorder("=")
        self._path, self._layout = path, (self.shape, dtype)
        self._offset, self._strides = offset, strides
        reach = (
            np.dot(np.subtract(shape, 1), strides) if strides else (self.size - 1) * dtype.itemsize
        )
        check_length(offset + int(reach) + dtype.itemsize, path.stat().st_size)

    def read(self, spans: Sequence[range]) -> Array:
        # Mapped afresh, so that what has been read does not stay in this process's memory.
        mapped = np.memmap(self._path, mode="r")
        values = np.ndarray(*self._layout, mapped, self._offset, self._strides)
        return np.array(values[as_slices(spans)], self.dtype)


def check_length(needed: int, length: int) -> None:
    """Refuse a file that has fewer bytes than its header says."""
    if needed > length:
        raise ValueError(f"it is cut short, at {length:,} of {needed:,} bytes")
