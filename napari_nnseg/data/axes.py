"""What each axis of an array means."""

from collections.abc import Iterable

import numpy as np

from ..core.blocks import Array
from .arrays import Sliceable

CHANNEL_AXES = "CS"
#: The side of the corner by which an image that is too large to read is judged.
CORNER = 1024
_BY_NAME = {"time": "T", "channel": "C", "channels": "C", "rgb": "S", "row": "Y", "col": "X"}


def checked_axes(axes: str, shape: tuple[int, ...]) -> str:
    """``axes`` in capitals. Letters other than C, S, Y and X name axes that count planes.

    Returns
    -------
    str
        A letter for each entry of ``shape``.
    """
    letters = str(axes).strip().upper()
    if not (letters.isascii() and letters.isalpha()) or len(set(letters)) < len(letters):
        raise ValueError(f'axes must be different letters, such as "CYX" or "TZYX"; got {axes!r}.')
    if len(letters) != len(shape):
        raise ValueError(
            f"{letters!r} names {len(letters)} axes, but the image has {len(shape)}: its "
            f"shape is {shape}. Give one letter per axis, such as {suggested_axes(shape)!r}."
        )
    if not {"Y", "X"} <= set(letters):
        raise ValueError(f"axes must include Y and X; got {axes!r}.")
    if "S" in letters and shape[letters.index("S")] not in (3, 4):
        raise ValueError(
            f"S means RGB or RGBA, but that axis has {shape[letters.index('S')]} values. "
            "Call it C instead."
        )
    return letters


def suggested_axes(shape: tuple[int, ...]) -> str:
    """A likely reading of a shape, to show to a user who can correct it."""
    if len(shape) > 2 and shape[-1] == 3:
        return suggested_axes(shape[:-1]).replace("C", "Q") + "S"
    if len(shape) > 2 and shape[-1] <= 8 < min(shape[-3:-1]):
        return suggested_axes(shape[:-1]).replace("C", "Q") + "C"
    leading = shape[:-2]
    letters = list("ABDEFGPTZ"[9 - len(leading) :])
    few = [index for index, size in enumerate(leading) if 2 <= size <= 4]
    if few or len(leading) > 2:
        letters = letters[1:]
        letters.insert(few[-1] if few else len(leading) - 2, "C")
    return "".join(letters) + "YX"


def axes_from_names(names: Iterable[object]) -> str | None:
    """Axes from dimension names such as xarray's, if they all say what they are."""
    lowered = [str(name).lower() for name in names]
    letters = [_BY_NAME.get(name, name.upper()) for name in lowered]
    known = all(letter in tuple("TZCSYX") for letter in letters)
    return "".join(letters) if known and {"Y", "X"} <= set(letters) else None


def _is_cut_out(alpha: Array) -> bool:
    """Whether a fourth channel is only ever clear or opaque, as around a specimen's outline."""
    return alpha.dtype == np.uint8 and bool(((alpha == 0) | (alpha == 255)).all())


def evident_axes(data: Sliceable) -> str:
    """The axes of an array that declares none, where only one reading makes sense."""
    shape = tuple(data.shape)
    if len(shape) == 2:
        return "YX"
    if len(shape) == 3 and shape[-1] == 3:
        return "YXS"
    if len(shape) == 3 and shape[-1] == 4:
        last = np.asarray(
            data[..., 3] if isinstance(data, np.ndarray) else data[:CORNER, :CORNER, 3:4]
        )
        if last.size and (last.min() == last.max() or _is_cut_out(last)):
            return "YXS"
        raise ValueError(
            f"The last of the four channels of this {shape} image varies. Set the option axes "
            'to "YXC" if it is data, or to "YXS" if it is transparency.'
        )
    raise ValueError(
        f"The axes of an image of shape {shape} are not evident. Name them with T (time), Z, "
        f'C (channels), S (RGB), Y and X: set the option axes to "{suggested_axes(shape)}", say.'
    )
