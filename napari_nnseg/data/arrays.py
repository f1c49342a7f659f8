"""The type of an array that is read a window at a time."""

from typing import Any, Protocol

import numpy as np


class Sliceable(Protocol):
    """An array that may be larger than memory: NumPy's, dask's, zarr's or a file's."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    @property
    def dtype(self) -> np.dtype: ...

    def __getitem__(self, index: Any, /) -> Any: ...


def gaps_of(data: Sliceable) -> Sliceable | None:
    """Shaped like ``data``, and True where its file has no data; or None if it has all."""
    return getattr(data, "gaps", None)
