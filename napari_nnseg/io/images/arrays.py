"""Arrays that stay in their files until they are sliced."""

import math
import operator
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...core.blocks import Array
from ...data.arrays import Sliceable


class LazyArray(ABC):
    """As much of an array as napari, dask and the pipeline need. Safe in threads."""

    shape: tuple[int, ...]
    dtype: np.dtype

    @abstractmethod
    def read(self, spans: Sequence[range]) -> Array:
        """A new array. There is a span for each axis; none is empty or runs backwards."""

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

    def read(self, spans: Sequence[range]) -> Array:
        return np.stack([self.arrays[at][as_slices(spans[1:])] for at in spans[0]])
