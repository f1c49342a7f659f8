"""MRC, the format of electron microscopes, through mrcfile."""

import warnings
from pathlib import Path

import mrcfile
import numpy as np
from mrcfile.utils import data_dtype_from_header, data_shape_from_header

from ..arrays import Raw
from ..series import UNKNOWN, Series, Sizes, described, unless_default

# IMOD signs the header at this byte. Its bytes are signed only if the next word is odd.
_IMOD_AT, _IMOD_STAMP = 152, 1146047817


def read(path: Path) -> list[Series]:
    """Rows are in the order in which they are stored."""
    # Microscopes often leave out parts of the header that the standard asks for.
    with (
        warnings.catch_warnings(action="ignore", category=RuntimeWarning),
        mrcfile.open(path, permissive=True, header_only=True) as file,
        np.errstate(all="ignore"),
    ):
        header, voxel = file.header, file.voxel_size
    dtype, shape = data_dtype_from_header(header), data_shape_from_header(header)
    stamp, flags = np.frombuffer(header.tobytes(), header.nx.dtype, 2, _IMOD_AT)
    if dtype == np.int8 and stamp == _IMOD_STAMP and not flags & 1:
        dtype = np.dtype(np.uint8)
    data = Raw(path, header.nbytes + int(header.nsymbt), shape, dtype)
    # The header says which of the cell's axes the columns, rows and sections run along.
    along = [int(header[key]) for key in ("mapc", "mapr", "maps")]
    along = along if sorted(along) == [1, 2, 3] else [1, 2, 3]
    sizes: Sizes = {
        axis: (voxel.item()[at - 1], "Å") for axis, at in zip("XYZ", along, strict=True)
    }
    # Space group 0 is a stack of pictures: a tilt series, a film, or a volume from an old program.
    axes = ("TZYX" if header.ispg else UNKNOWN + "YX")[-len(shape) :]
    return [described(Series((data,), axes), unless_default(sizes))]
