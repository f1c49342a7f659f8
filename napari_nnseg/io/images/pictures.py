"""PNG, JPEG and the like, as a picture viewer shows them."""

import warnings
from pathlib import Path

import numpy as np
import PIL.Image
from numpy.typing import ArrayLike
from PIL import ImageOps, ImageSequence

from ...core.blocks import Array
from ...data.classes import hex_colour
from ..refusals import Refused
from .formats import IMAGE_SUFFIXES, is_image
from .series import RECORD_KEY, Series

#: Pillow's own limit, here for all frames together.
MAX_PIXELS = 178_956_970
# Left to choose, Pillow would also hand PostScript to another program.
_FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "GIF", "WEBP", "JPEG2000", "PPM")
_TOO_LARGE = (
    f"it has more than {MAX_PIXELS:,} pixels, the limit for formats that must be read whole. "
    "Save it as a tiled TIFF."
)


def read(path: Path, indices: bool = False) -> list[Series]:
    """With ``indices``, a palette is not applied."""
    with _opened(path) as picture:
        # A phone's JPEG may carry previews and depth maps as further frames.
        count = 1 if picture.format == "MPO" else getattr(picture, "n_frames", 1)
        if count * picture.width * picture.height > MAX_PIXELS:
            raise Refused(_TOO_LARGE)
        colours = {}
        if count > 1:
            values = np.array([each.convert("RGB") for each in ImageSequence.Iterator(picture)])
        elif picture.format == "PNG" and picture.mode in ("RGB", "RGBA", "LA") and _is_deep(path):
            values = _deep_png(path)
        elif indices and picture.mode in ("P", "1"):
            values = np.array(picture).astype(np.uint8)
            colours = palette_colours(np.reshape(picture.getpalette() or [], (-1, 3)))
        else:
            ImageOps.exif_transpose(picture, in_place=True)
            values = np.array(picture.convert(_shown_mode(picture)))
        axes = {2: "YX", 3: "YXS", 4: "TYXS"}[values.ndim]
        return [Series((values,), axes, record=picture.info.get(RECORD_KEY, ""), colours=colours)]


def palette_colours(palette: ArrayLike) -> dict[int, str]:
    """From (entries, 3) bytes. A palette of greys says nothing about classes."""
    entries = np.asarray(palette, np.uint8)
    return {} if _is_grey(entries) else dict(enumerate(map(hex_colour, entries.tolist())))


def _is_grey(colours: Array) -> bool:
    return bool((colours == colours[:, :1]).all())


def _opened(path: Path) -> PIL.Image.Image:
    try:
        with warnings.catch_warnings(action="ignore", category=PIL.Image.DecompressionBombWarning):
            return PIL.Image.open(path, formats=_FORMATS)
    except PIL.Image.DecompressionBombError:
        raise Refused(_TOO_LARGE) from None
    except PIL.UnidentifiedImageError:
        if is_image(path):
            raise ValueError("it does not begin as any known picture format does") from None
        raise Refused(
            f"its name ends in none of {', '.join(IMAGE_SUFFIXES)}, and it begins as none of them "
            "do. If it is an image, export it as OME-TIFF."
        ) from None


def _shown_mode(picture: PIL.Image.Image) -> str:
    if picture.mode in ("P", "PA"):
        if _is_grey(np.reshape(picture.getpalette() or [], (-1, 3))):
            picture.info.pop("transparency", None)
            return "L"
        return "RGBA" if picture.has_transparency_data else "RGB"
    if picture.mode in ("1", "LA"):
        return "L"
    return picture.mode if picture.mode in ("L", "F", "RGBA") or picture.mode[0] == "I" else "RGB"


def _is_deep(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(25)[24] == 16  # The bit depth, in a PNG's header.


def _deep_png(path: Path) -> Array:
    """Pillow would keep only 8 of the 16 bits."""
    import imagecodecs

    values = imagecodecs.png_decode(path.read_bytes())
    return values[..., 0] if values.shape[-1] == 2 else values
