"""A result on the axes that image files have: T, Z, C, Y and X, in that order."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...core.outputs import OutputKind
from ...data.classes import LabelClass
from ...data.windows import Plane
from ...pipeline.tiling.result import Layout, Result
from ..images.series import RECORD_KEY

RECORD_VERSION = 1
#: A JSON object, or a library's keywords.
Json = dict[str, Any]


@dataclass(frozen=True)
class Hyperstack:
    """Every axis that counts planes, but for Z, is folded into T. Classes become channels."""

    layout: Layout

    @property
    def _folded(self) -> dict[str, int]:
        return {axis: self.layout.sizes[axis] for axis in self.layout.plane_axes if axis != "Z"}

    @property
    def samples(self) -> int:
        """3 for a picture in colour, which is stored as one channel."""
        coloured = "S" in self.layout.axes and self.layout.depth == 3
        return 3 if coloured and self.dtype == np.uint8 else 1

    @property
    def dtype(self) -> np.dtype:
        """Image files have no booleans, half floats or 64-bit integers."""
        dtype, wide = self.layout.dtype, "f8" if self.layout.kind is OutputKind.PICTURE else "u4"
        instead = {"bool": "u1", "float16": "f4", "int64": wide, "uint64": wide}
        return np.dtype(instead.get(dtype.name, dtype))

    @property
    def counts(self) -> tuple[int, int, int]:
        """Along T, Z and C."""
        frames, slices = math.prod(self._folded.values()), self.layout.sizes.get("Z", 1)
        return frames, slices, self.layout.depth // self.samples

    def position(self, plane: Plane) -> tuple[int, int]:
        """Along T and Z."""
        at, frame = dict(zip(self.layout.plane_axes, plane, strict=True)), 0
        for axis, size in self._folded.items():
            frame = frame * size + at[axis]
        return frame, at.get("Z", 0)

    def planes(self) -> list[Plane]:
        """In the file's order."""
        sizes = (self.layout.sizes[axis] for axis in self.layout.plane_axes)
        return sorted(np.ndindex(*sizes), key=self.position)


def value_classes(result: Result) -> Sequence[LabelClass]:
    """The classes whose ids the pixels hold."""
    return result.classes if result.layout.kind is OutputKind.LABELS else ()


def channel_classes(result: Result) -> Sequence[LabelClass]:
    """The classes that the channels stand for."""
    return result.classes if result.layout.kind is OutputKind.PER_CLASS else ()


def record_of(result: Result) -> Json:
    """What `read_labels` needs, and the formats have no place for."""
    classes = value_classes(result) or channel_classes(result)
    return {
        "version": RECORD_VERSION,
        "kind": result.layout.kind.value,
        "axes": result.layout.axes,
        "shape": [int(size) for size in result.layout.shape],
        "full_shape": [int(size) for size in result.full_shape],
        "spacing": {axis: float(distance) for axis, distance in result.spacing.items()},
        "calibrated": result.calibrated,
        "classes": [each._replace(id=int(each.id))._asdict() for each in classes],
    }


def record_text(result: Result) -> str:
    """`record_of` as the JSON that TIFF and PNG files carry."""
    return json.dumps({RECORD_KEY: record_of(result)})
