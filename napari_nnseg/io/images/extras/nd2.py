"""Nikon ND2, through nd2."""

import threading
import weakref
from functools import partial
from pathlib import Path

import nd2
import numpy as np

from ....core.blocks import Array, Window
from ....data.windows import Plane
from ..arrays import Planes
from ..series import Series, Sizes, described, unless_default


class _Frames:
    """The frames of an open file, each (channels, rows, columns, colours)."""

    def __init__(self, path: Path) -> None:
        self.file = file = nd2.ND2File(path)
        weakref.finalize(self, file.close)
        self.sizes = dict(file.sizes)
        self._loops = {axis: size for axis, size in self.sizes.items() if axis not in "CYXS"}
        self._lock = threading.Lock()
        self._shape = [self.sizes.get(axis, 1) for axis in "CYXS"]

    def read(self, position: int, axes: list[str], index: Plane, window: Window) -> Array:
        at = dict(zip(axes, index, strict=True)) | {"P": position}
        frame = np.ravel_multi_index(
            [at[axis] for axis in self._loops] or [0], [*self._loops.values()] or [1]
        )
        with self._lock:  # The library does not promise to be safe in threads.
            values = (
                self.file.read_frame(frame).reshape(self._shape)[at.get("C", 0), *window].copy()
            )
        # Nikon stores blue first, but for the old files that hold JPEG 2000.
        return (
            values[..., :: 1 if self.file.is_legacy else -1]
            if "S" in self.sizes
            else values[..., 0]
        )


def read(path: Path) -> list[Series]:
    """Each position of the stage."""
    frames = _Frames(path)
    file, sizes = frames.file, frames.sizes
    counted = sorted((axis for axis in sizes if axis not in "PYXS"), key="TCZ".find)
    axes = "".join(counted) + "YX" + "S" * ("S" in sizes)
    channels = file.metadata.channels or []
    # Where an axis was not calibrated, the library gives 1.
    steps: Sizes = unless_default(
        {a: (s, "µm") for a, s in zip("XYZ", file.voxel_size(), strict=True)}
    )
    if channels:
        volume = channels[0].volume
        known = zip("XYZ", volume.axesCalibration, volume.axesCalibrated, strict=True)
        steps = {axis: (step, "µm") for axis, step, calibrated in known if calibrated}
    names = [
        point.name
        for loop in file.experiment
        if loop.type == "XYPosLoop"
        for point in loop.parameters.points
    ]
    found = []
    for position in range(sizes.get("P", 1)):
        shape = [sizes.get(axis, 1) for axis in axes]
        planes = Planes(shape, file.dtype, len(counted), partial(frames.read, position, counted))
        series = Series((planes,), axes, name=(position < len(names) and names[position]) or "")
        found.append(described(series, steps, [each.channel.name for each in channels]))
    return found
