"""OME-Zarr, versions 0.1 to 0.5."""

import json
from dataclasses import replace
from itertools import count, takewhile
from pathlib import Path
from typing import Any

import numpy as np
import zarr

from ...data.axes import axes_from_names
from ...data.classes import hex_colour
from ..refusals import Refused
from ..xml_files import parse_xml, read_bytes
from .formats import is_zarr, split_name
from .series import RECORD_KEY, UNKNOWN, Series, Sizes, described, is_side_picture, squeezed


def read(path: Path) -> list[Series]:
    """The images in a Zarr store. No pixels are read."""
    try:
        root = zarr.open(store=path, mode="r")
    except FileNotFoundError:
        raise ValueError("it has neither zarr.json nor .zattrs") from None
    if isinstance(root, zarr.Array):
        names = getattr(root.metadata, "dimension_names", None) or ()
        axes = axes_from_names(names) or UNKNOWN * root.ndim
        return [Series((root,), axes)]
    metadata = _ome(root)
    if "multiscales" in metadata:
        return [_image(root)]
    if "plate" in metadata:
        raise Refused(
            f"it is a whole plate, which a batch or a study takes. Open one of its wells, such as "
            f"{wells(path)[0]}."
        )
    if "well" in metadata:
        inside = [image["path"] for image in metadata["well"]["images"]]
    else:  # As bioformats2raw lays out the series of a file.
        inside = list(takewhile(root.__contains__, map(str, count())))
    if not inside or isinstance(root[inside[0]], zarr.Array):
        raise Refused("it is a Zarr group with no OME-Zarr image. Open an array or image in it.")
    found = [_image(root[name]) for name in inside]
    if (listed := path / "OME" / "METADATA.ome.xml").exists():
        names = [each.get("Name", "") for each in parse_xml(read_bytes(listed)).findall("{*}Image")]
        if len(names) == len(found):
            found = [
                replace(each, name=name or each.name)
                for each, name in zip(found, names, strict=True)
            ]
    return [each for each in found if not is_side_picture(each)] or found


def wells(path: Path) -> list[Path]:
    """The wells of a plate; none for any other store."""
    listed = _ome(zarr.open(store=path, mode="r")).get("plate", {}).get("wells", ())
    return [path / well["path"] for well in listed]


def store_name(path: Path) -> str:
    """What to call a store. A well's own folder is called only by its column."""
    *_, plate, row, column = ("", "", *(place := path.resolve()).parts)
    if is_zarr(place.parent) and is_zarr(place.parent.parent):
        stem, suffix = split_name(plate)
        return f"{stem}_{row}_{column}{suffix or '.zarr'}"
    return path.name or place.name


def _ome(group: Any) -> dict[str, Any]:
    """From 0.5 on, the metadata has a key of its own."""
    return dict(group.attrs.get("ome", group.attrs))


def _image(group: Any) -> Series:
    metadata = _ome(group)
    # Further entries are other pyramids of the same image.
    pyramid = metadata["multiscales"][0]
    arrays = [group[dataset["path"]] for dataset in pyramid["datasets"]]
    # Up to 0.2 there are always five axes; in 0.3 they are bare names.
    axes = [
        {"name": axis} if isinstance(axis, str) else axis for axis in pyramid.get("axes", "tczyx")
    ]
    letters = [_letter(axis) for axis in axes]
    scale = np.ones(len(letters))
    for owner in (pyramid["datasets"][0], pyramid):
        for step in owner.get("coordinateTransformations", ()):
            scale *= step.get("scale", 1)
    sizes: Sizes = {
        a: (step, axis.get("unit")) for a, step, axis in zip(letters, scale, axes, strict=True)
    }
    channels, label = metadata.get("omero", {}).get("channels", ()), metadata.get("image-label", {})
    series = Series(
        tuple(arrays),
        "".join(letters),
        name=str(pyramid.get("name") or ""),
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
    return described(squeezed(series), sizes, [each.get("label") or "" for each in channels])


def _letter(axis: dict[str, Any]) -> str:
    name = str(axis["name"]).upper()
    by_type = {"time": "T", "channel": "C"}.get(axis.get("type", ""))
    return by_type or (name if name in tuple("TCZYX") else UNKNOWN)
