"""NIfTI, through nibabel."""

import math
from pathlib import Path
from typing import Any

import nibabel
import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured

from ....core.blocks import Array, Window
from ....data.windows import Plane
from ...refusals import Refused
from ..arrays import Planes, check_length
from ..series import Series, Sizes, described, squeezed, unless_default

#: A gzipped file cannot be read in parts, so it is held whole.
MAX_GZIP_BYTES = 2**32


def read(path: Path) -> list[Series]:
    """The file's first axis is X, as in ITK. Its slope is applied, and its affine is not."""
    path = path if ".nii" in path.name.lower() else path.resolve()  # nibabel goes by the name.
    image: Any = nibabel.load(path, mmap=False)
    stored, size = image.dataobj, math.prod(image.shape) * image.get_data_dtype().itemsize
    if path.suffix.lower() != ".gz":
        check_length(stored.offset + size, path.stat().st_size)
    elif size > MAX_GZIP_BYTES:
        raise Refused(f"it holds more than {MAX_GZIP_BYTES >> 30} GB. Unpack it to a .nii file.")
    else:
        stored = np.asarray(stored)

    def read_plane(index: Plane, window: Window) -> Array:
        values = stored[*window[::-1], *index[::-1]].T
        return structured_to_unstructured(values) if values.dtype.names else values

    y = len(image.shape) - 2
    pixel = read_plane((0,) * y, np.s_[:1, :1])
    data = Planes(image.shape[::-1] + pixel.shape[2:], pixel.dtype.newbyteorder("="), y, read_plane)
    unit, _ = image.header.get_xyzt_units()
    sizes: Sizes = {
        a: (step, unit) for a, step in zip("XYZ", image.header.get_zooms(), strict=False)
    }
    series = squeezed(Series((data,), "VUCTZYX"[-y - 2 :] + "S" * (pixel.ndim > 2)))
    # Libraries fill in 1 mm. Only someone who means it sets microns.
    return [described(series, sizes if unit == "micron" else unless_default(sizes))]
