"""Zeiss CZI, Nikon ND2 and Leica LIF, through bioio."""

import threading
from collections.abc import Sequence
from functools import lru_cache
from importlib import import_module
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from ...core.blocks import Array
from ..refusals import Refused, reading
from .arrays import LazyArray, as_slices
from .series import Series, spacing_from

# The vendors' libraries do not promise to be safe in threads.
_lock = threading.Lock()


class VendorArray(LazyArray):
    """The current scene of a bioio image, without its axes of length 1. Pickled as its path."""

    def __init__(self, path: Path, image: Any) -> None:
        self._source = path, image.current_scene_index, path.stat().st_mtime_ns
        order, data = image.dims.order, image.dask_data
        kept = [size > 1 or axis in "YX" for axis, size in zip(order, data.shape, strict=True)]
        self.axes = "".join(axis for axis, keep in zip(order, kept, strict=True) if keep)
        if "S" in order and path.suffix.lower() == ".czi":  # Zeiss stores blue first.
            data = data[..., [2, 1, 0]]
        self._data = data[tuple(slice(None) if keep else 0 for keep in kept)]
        self.shape, self.dtype = self._data.shape, np.dtype(data.dtype)

    def __reduce__(self) -> tuple[Any, ...]:
        return _reopened, self._source

    def read(self, spans: Sequence[range]) -> Array:
        with reading(self._source[0], "a microscope's image"), _lock:
            return np.asarray(self._data[as_slices(spans)].compute(scheduler="synchronous"))


def read_vendor(path: Path) -> list[Series]:
    """Each scene of a file. No pixels are read."""
    image, found = _opened(path), []
    for scene, name in enumerate(image.scenes):
        image.set_scene(scene)
        _check_complete(image)
        array, sizes = VendorArray(path, image), image.physical_pixel_sizes
        spacing, _ = spacing_from({a: (getattr(sizes, a), "µm") for a in "ZYX" if a in array.axes})
        channels = tuple(map(str, image.channel_names))
        found.append(Series((array,), array.axes, spacing, name=name, channel_names=channels))
    return found


def _check_complete(image: Any) -> None:
    """Along an axis that it has no place for, bioio would give only the first plane."""
    stored = dict(image.reader.dims.items())
    lost = [
        axis for axis, size in stored.items() if size > 1 and axis not in image.dims.order + "M"
    ]
    # bioio knows a CZI's scenes only by their descriptions.
    described = image.reader.metadata
    undescribed = isinstance(described, Element) and described.find(".//Scenes/Scene") is None
    if undescribed and int(described.findtext(".//Image/SizeS") or 1) > 1:
        lost.append("scenes")
    if lost:
        raise Refused(
            f"bioio would read only part of it (the first along {', '.join(lost)}). Export it as "
            "OME-TIFF from the microscope's software."
        )


def _opened(path: Path) -> Any:
    kind = path.suffix[1:].lower()
    try:
        bioio, plugin = import_module("bioio"), import_module(f"bioio_{kind}")
    except ImportError as error:
        raise Refused(
            f"{kind.upper()} files need bioio and bioio-{kind} ({error}). Install them with: "
            f"pip install bioio bioio-{kind}"
        ) from error
    # By default a chunk is a whole stack; and a CZI's colours (A), if apart, all read as blue.
    chunks = {"czi": "YXSA", "lif": "YXS"}.get(kind)
    options = {"chunk_dims": list(chunks)} if chunks else {}
    return bioio.BioImage(path, reader=plugin.Reader, **options)


@lru_cache(16)
def _reopened(path: Path, scene: int, date: int) -> VendorArray:
    with reading(path, "a microscope's image"):
        image = _opened(path)
        image.set_scene(scene)
        return VendorArray(path, image)
