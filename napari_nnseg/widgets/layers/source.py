"""Image layers as an `Image`."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from napari import Viewer, layers

from ...data.annotations import Annotations
from ...data.axes import CHANNEL_AXES, axes_from_names, checked_axes, suggested_axes
from ...data.image import Image
from ...io.images.arrays import Stacked
from .geometry import Frame, PaintOnImage, placement, spacing_of, to_world
from .regions import regions_of

#: In a layer's metadata: the letters of its axes, from its file or from the user.
AXES = "nnseg_axes"
#: In a layer's metadata: the names that its file gives the channels in it.
CHANNELS = "nnseg_channels"
#: In the metadata of a layer that shows a result: which output it is.
OUTPUT = "nnseg_output"


class Source:
    """One image layer, or several that are the channels of one image."""

    def __init__(self, viewer: Viewer, layer: layers.Image) -> None:
        self.viewer, self.layer = viewer, layer
        self.channels = split_channels(viewer.layers, layer)
        #: The file that it was opened from.
        self.path = Path(layer.source.path) if layer.source.path else None
        self._image: tuple[Any, Image] | None = None

    @property
    def axes(self) -> str:
        """Of the layer's own array."""
        layer, shape = self.layer, tuple(self.layer.data.shape)
        if len(stored := layer.metadata.get(AXES, "")) == len(shape):
            return stored
        named = axes_from_names(layer.axis_labels)
        if layer.rgb:
            return f"{named}S" if named else suggested_axes((*shape[:-1], 3))
        if len(self.channels) > 1 and layer.ndim <= 4:
            return named or "TZYX"[-layer.ndim :]
        return named or suggested_axes(shape).replace("S", "C")

    @axes.setter
    def axes(self, letters: str) -> None:
        letters = checked_axes(letters, tuple(self.layer.data.shape))
        if self.layer.rgb and letters[-1] not in CHANNEL_AXES:
            raise ValueError(
                "napari shows this layer in colour, so its last axis is S (RGB) or C (channels). "
                "If it is neither, add the image with rgb=False."
            )
        self.layer.metadata[AXES] = letters

    @property
    def dims(self) -> str:
        return self.axes[: self.layer.ndim]

    @property
    def label_dims(self) -> str:
        """Of a layer laid on the image. With no leading channel axis, it shows on all channels."""
        return self.dims.lstrip(CHANNEL_AXES)

    def frame(self) -> Frame:
        return Frame.of(self.viewer, self.layer, self.dims)

    def placement(self, shown: str, shape: Sequence[int] | None = None) -> dict[str, Any]:
        """For a layer whose planes have ``shape``, by default the image's."""
        sizes = dict(zip(self.axes, self.layer.data.shape, strict=True))
        coarser = {a: sizes[a] / size for a, size in zip("YX", shape or (), strict=False)}
        return placement(self.layer, self.dims, shown, coarser)

    def image(self) -> Image:
        """The same object until something changes, so that the live controller keeps its model."""
        axes, (spacing, calibrated) = self.axes, spacing_of(self.layer, self.dims)
        state = [id(each.data) for each in self.channels], axes, spacing, calibrated
        if self._image is None or self._image[0] != state:
            pyramids = [tuple(c.data) if c.multiscale else (c.data,) for c in self.channels]
            # An xarray's own data is the NumPy or dask array that it labels.
            pyramids = [tuple(a.data if hasattr(a, "dims") else a for a in p) for p in pyramids]
            levels = pyramids[0]
            if len(pyramids) > 1:
                if "C" in axes:
                    raise ValueError(
                        f"The layers are the channels, so their axes ({axes}) cannot include C. "
                        "Correct the axes, or tick one layer under Layers."
                    )
                levels, axes = tuple(map(Stacked, zip(*pyramids, strict=False))), "C" + axes
            names = self._channel_names()
            sizes = dict(zip(axes, levels[0].shape, strict=True))
            names = names if len(names) == sizes.get("C", 1) else ()
            self._image = state, Image(levels, axes, spacing, calibrated, self.layer.name, names)
        return self._image[1]

    def _channel_names(self) -> tuple[str, ...]:
        """A file's own, or those that the user gave the layers; never those that were made up."""
        if self.path or CHANNELS in self.layer.metadata:
            return tuple(name for c in self.channels for name in c.metadata.get(CHANNELS, ()))
        names = tuple(each.name for each in self.channels)
        made_up = any(re.search(r"\[\d+\]$", name) for name in names)
        return () if made_up or len(names) == 1 else names

    def regions(self, layer: layers.Layer | None) -> Annotations | None:
        """Any Shapes or Labels layer as regions."""
        if layer is None:
            return None
        frame = self.frame()
        if isinstance(layer, layers.Shapes):
            return regions_of(layer, frame)
        return Annotations(painted=PaintOnImage(layer, frame, self.image(), regions=True))

    def forget(self) -> None:
        self._image = None


def set_visible(layer: layers.Layer, visible: bool) -> None:
    """napari takes the tool out of the user's hand if a layer that shows is told to show."""
    if layer.visible != visible:
        layer.visible = visible


def could_be_channels(first: layers.Image, second: layers.Layer) -> bool:
    return (
        isinstance(second, layers.Image)
        and OUTPUT not in second.metadata
        and (first.rgb, first.dtype) == (second.rgb, second.dtype)
        and np.array_equal(first.level_shapes, second.level_shapes)
        and np.allclose(to_world(first), to_world(second))
    )


def split_channels(
    viewer_layers: Sequence[layers.Layer], layer: layers.Image
) -> list[layers.Image]:
    """The layers that napari split from one array with this one: all but the first add light."""
    runs: list[list[layers.Image]] = []
    for each in viewer_layers:
        if isinstance(each, layers.Image):
            additive = each.blending == "additive" and not each.rgb
            if runs and additive and could_be_channels(runs[-1][0], each):
                runs[-1].append(each)
            else:
                runs.append([each])
    return next(run for run in runs if layer in run)
