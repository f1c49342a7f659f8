"""HDF5 datasets, and Imaris files, through h5py."""

import json
from functools import lru_cache, partial
from itertools import count, takewhile
from pathlib import Path

import h5py
import hdf5plugin  # noqa: F401 (registers the compressions that Imaris and detectors use)

from ....core.blocks import Array, Window
from ....data.axes import axes_from_names
from ....data.windows import Plane
from ..arrays import Planes
from ..series import UNKNOWN, Series, Sizes, described, squeezed, unless_default

# For each open dataset. A chunk spans several planes, and would be unpacked again for each.
_CHUNK_CACHE_BYTES = 32 * 2**20
_OPEN_DATASETS = 8


def read(path: Path) -> list[Series]:
    """An Imaris file's image, or else each dataset of numbers that has rows and columns."""
    file = h5py.File(path, "r", rdcc_nbytes=_CHUNK_CACHE_BYTES, locking=False)
    if "DataSet/ResolutionLevel 0" in file:
        return [_imaris(file)]
    found = []

    def note(_: str, item: h5py.HLObject) -> None:
        if (
            isinstance(item, h5py.Dataset)
            and item.dtype.kind in "buif"
            and item.ndim > 1
            and item.size
        ):
            found.append(_dataset(item))

    file.visititems(note)
    return found


def _text(value: object) -> str:
    """Imaris stores text as an array of single letters."""
    value = value.tobytes() if hasattr(value, "tobytes") else value
    return value.decode("utf-8", "replace").rstrip("\0") if isinstance(value, bytes) else str(value)


def _dataset(data: h5py.Dataset) -> Series:
    names = [dimension.label for dimension in data.dims]
    if "axistags" in data.attrs:  # As ilastik writes them.
        names = [axis["key"] for axis in json.loads(_text(data.attrs["axistags"]))["axes"]]
    axes = axes_from_names(names) if len(names) == data.ndim else None
    steps = data.attrs.get("element_size_um", ())  # As Fiji writes it.
    sizes: Sizes = {axis: (step, "µm") for axis, step in zip("XYZ", steps[::-1], strict=False)}
    # Datasets that are alike are more often an image and its labels than two positions.
    series = Series((data,), axes or UNKNOWN * data.ndim, name=data.name[1:], stackable=False)
    return described(squeezed(series) if axes else series, sizes)


def _numbered(group: h5py.Group, name: str) -> int:
    """How many of "name 0", "name 1", ... a group holds."""
    return sum(1 for _ in takewhile(lambda at: f"{name} {at}" in group, count()))


def _imaris(file: h5py.File) -> Series:
    @lru_cache(_OPEN_DATASETS)
    def channel(level: int, frame: int, index: int) -> h5py.Dataset:
        return file[f"DataSet/ResolutionLevel {level}/TimePoint {frame}/Channel {index}/Data"]

    def read_plane(level: int, index: Plane, window: Window) -> Array:
        return channel(level, *index[:2])[index[2], *window]

    finest = file["DataSet/ResolutionLevel 0"]
    leading = _numbered(finest, "TimePoint"), _numbered(finest["TimePoint 0"], "Channel")
    levels: list[Planes] = []
    for level in range(_numbered(file["DataSet"], "ResolutionLevel")):
        # The datasets are padded to whole chunks.
        data = channel(level, 0, 0)
        shape = [int(_text(data.parent.attrs[f"ImageSize{axis}"])) for axis in "ZYX"]
        # A level with fewer planes would shift marks along Z.
        if not levels or shape[0] == levels[0].shape[2]:
            levels.append(Planes((*leading, *shape), data.dtype, 3, partial(read_plane, level)))

    def info(group: str, key: str) -> str:
        found = file.get(f"DataSetInfo/{group}")
        return "" if found is None else _text(found.attrs.get(key, ""))

    # Imaris writes the micro sign in Latin-1.
    unit, sizes = info("Image", "Unit").replace("\ufffd", "µ") or "µm", Sizes()
    for at, (axis, size) in enumerate(zip("XYZ", levels[0].shape[::-1], strict=False)):
        low, high = (float(info("Image", f"Ext{end}{at}") or 0) for end in ("Min", "Max"))
        sizes[axis] = abs(high - low) / size, unit
    names = [info(f"Channel {at}", "Name") for at in range(leading[1])]
    names = [] if "(name not specified)" in names else names
    return described(squeezed(Series(tuple(levels), "TCZYX")), unless_default(sizes), names)
