"""OME-Zarr, versions 0.1 to 0.5."""

import json
from collections.abc import Sequence
from itertools import count, takewhile
from pathlib import Path
from typing import Any

import numpy as np
import zarr

from ...core.blocks import Array
from ...data.axes import axes_from_names
from ...data.classes import hex_colour
from ..refusals import Refused, reading
from .arrays import LazyArray, as_slices
from .series import RECORD_KEY, UNKNOWN, Series, spacing_from


class ZarrArray(LazyArray):
    """Has only the ``kept`` axes; the others are of length 1, as OME-Zarr often pads to five."""

    def __init__(self, path: Path, array: Any, kept: Sequence[int]) -> None:
        self._path, self._array, self._kept = path, array, kept
        self.shape, self.dtype = tuple(array.shape[axis] for axis in kept), np.dtype(array.dtype)

    def read(self, spans: Sequence[range]) -> Array:
        index = dict(zip(self._kept, as_slices(spans), strict=True))
        with reading(self._path, "an OME-Zarr image"):
            # A chunk that is not there reads as zeros, and so would a store that has gone.
            self._path.stat()
            return self._array[tuple(index.get(axis, 0) for axis in range(self._array.ndim))]


def read_zarr(path: Path) -> list[Series]:
    """The images in a Zarr store. No pixels are read."""
    try:
        root = zarr.open(store=path, mode="r")
    except FileNotFoundError:
        raise ValueError("it has neither zarr.json nor .zattrs") from None
    if isinstance(root, zarr.Array):
        names = getattr(root.metadata, "dimension_names", None) or ()
        axes = axes_from_names(names) or UNKNOWN * root.ndim
        return [Series((ZarrArray(path, root, range(root.ndim)),), axes)]
    metadata = _ome(root)
    if "multiscales" in metadata:
        return _images(path, root)
    if "plate" in metadata:
        well = path / metadata["plate"]["wells"][0]["path"]
        raise Refused(f"it is a whole plate. Open one of its wells, such as {well}.")
    if "well" in metadata:
        inside = [image["path"] for image in metadata["well"]["images"]]
    else:  # As bioformats2raw lays out the series of a file.
        inside = list(takewhile(root.__contains__, map(str, count())))
    if not inside or isinstance(root[inside[0]], zarr.Array):
        raise Refused("it is a Zarr group with no OME-Zarr image. Open an array or image in it.")
    return [series for name in inside for series in _images(path, root[name])]


def _ome(group: Any) -> dict[str, Any]:
    """From 0.5 on, the metadata has a key of its own."""
    return dict(group.attrs.get("ome", group.attrs))


def _images(path: Path, group: Any) -> list[Series]:
    metadata = _ome(group)
    # Further entries are other pyramids of the same image.
    pyramid = metadata["multiscales"][0]
    arrays = [group[dataset["path"]] for dataset in pyramid["datasets"]]
    # Up to 0.2 there are always five axes; in 0.3 they are bare names.
    described = [
        {"name": axis} if isinstance(axis, str) else axis for axis in pyramid.get("axes", "tczyx")
    ]
    letters = [_letter(axis) for axis in described]
    sizes = zip(letters, arrays[0].shape, strict=True)
    kept = [at for at, (letter, size) in enumerate(sizes) if size > 1 or letter in "YX"]
    scale = np.ones(len(letters))
    for owner in (pyramid["datasets"][0], pyramid):
        for step in owner.get("coordinateTransformations", ()):
            scale *= step.get("scale", 1)
    spacing, calibrated = spacing_from(
        {letters[at]: (scale[at], described[at].get("unit")) for at in kept if letters[at] in "ZYX"}
    )
    channels, label = metadata.get("omero", {}).get("channels", ()), metadata.get("image-label", {})
    series = Series(
        tuple(ZarrArray(path, array, kept) for array in arrays),
        "".join(letters[at] for at in kept),
        spacing,
        calibrated,
        name=str(pyramid.get("name") or ""),
        channel_names=tuple(str(channel.get("label") or "") for channel in channels),
        record=json.dumps({RECORD_KEY: group.attrs.get(RECORD_KEY)}),
        colours={
            int(each["label-value"]): hex_colour(map(int, each["rgba"][:3]))
            for each in label.get("colors", ())
            if each.get("rgba")
        },
        names={
            int(each["label-value"]): str(name)
            for each in label.get("properties", ())
            if (name := each.get("name") or each.get("class"))
        },
    )
    return [series]


def _letter(axis: dict[str, Any]) -> str:
    name = str(axis["name"]).upper()
    by_type = {"time": "T", "channel": "C"}.get(axis.get("type", ""))
    return by_type or (name if name in tuple("TCZYX") else UNKNOWN)
