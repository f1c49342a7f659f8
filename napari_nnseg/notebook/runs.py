"""Labels as runs of one colour, which are quicker than a PNG both to make and to draw."""

import numpy as np
import PIL.Image

from ..study.pictures import encoded
from .messages import Answer

# Shorter runs than this, on average, would make the message large for a slow connection.
_LEAST_RUN = 32


def packed(picture: PIL.Image.Image) -> Answer:
    """What runs.js needs to know, and the picture's bytes: runs if they suit it, or else a PNG.

    A run is a little-endian uint32: where it ends in reading order, times 256, plus its colour's
    position in the ``palette``.
    """
    if picture.mode == "P" and picture.width * picture.height < 2**24:
        indices = np.asarray(picture).ravel()
        ends = np.append(np.flatnonzero(indices[1:] != indices[:-1]) + 1, indices.size)
        if len(ends) * _LEAST_RUN <= indices.size:
            runs = (ends << 8 | indices[ends - 1]).astype("<u4")
            return {"size": picture.size, "palette": picture.getpalette("RGBA")}, [runs.tobytes()]
    return {}, [encoded(picture)]
