"""The .nnseg file: a zip of one JSON recipe and NumPy arrays. See docs/formats.md."""

import io
import json
import zipfile
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_type_hints

import numpy as np
from numpy.typing import NDArray

from ...core.blocks import Block
from ...core.registry import method_named
from ...data.classes import check_classes
from ...data.image import MAX_CHANNELS
from ...data.windows import whole
from ..atomic import replacing
from .serialising import Arrays, flattened, rebuilt

if TYPE_CHECKING:
    from .model import Model

FORMAT, FORMAT_VERSION = "nnseg-model", 1
MAX_BYTES = 256 * 2**20
MAX_RECIPE_BYTES = 16 * 2**20
MAX_ARRAYS = 4096
MAX_CONTEXT = 2048
_RECIPE = "model.json"
_KEYS = {"preprocessing": "intake"}


class _Refused(ValueError):
    """A sound file that this version will not open."""


def write_model(path: str | PathLike[str], parts: Mapping[str, Any]) -> None:
    arrays: Arrays = {}
    recipe = {"format": FORMAT, "version": FORMAT_VERSION}
    parts = {_KEYS.get(name, name): part for name, part in parts.items()}
    recipe |= {name: flattened(part, arrays, name) for name, part in parts.items()}
    with replacing(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        # A bare ZipInfo has a fixed date, so equal models make equal files.
        archive.writestr(zipfile.ZipInfo(_RECIPE), json.dumps(recipe, indent=1, allow_nan=False))
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w") as member:
                np.save(member, np.asarray(array, order="C"), allow_pickle=False)


def read_model(path: str | PathLike[str], model_class: "type[Model]") -> "Model":
    try:
        recipe, arrays = _read_archive(Path(path).expanduser())
        hints = get_type_hints(model_class) | {"fitted": method_named(recipe["method"])}
        model = model_class(
            **{k: rebuilt(hint, recipe[_KEYS.get(k, k)], arrays) for k, hint in hints.items()}
        )
        _try_out(model)
    except _Refused as error:
        raise ValueError(f"Cannot open {path}: {error}") from None
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise ValueError(f"Cannot open {path}: {error.strerror}. Check the path.") from error
    except Exception as error:  # Damage can surface as almost any error, from zipfile to NumPy.
        raise ValueError(
            f"{path} is damaged, or is not an nnseg model ({error}). Copy it again, or train "
            "and save the model again."
        ) from error
    return model


def _read_archive(path: Path) -> tuple[dict[str, Any], Arrays]:
    too_large = _Refused(
        f"it is past the limits of a model file ({MAX_BYTES >> 20} MB unpacked, {MAX_ARRAYS} "
        f"arrays, a {MAX_RECIPE_BYTES >> 20} MB recipe). Check that it is the right file."
    )
    if path.stat().st_size > MAX_BYTES:
        raise too_large
    with zipfile.ZipFile(path) as archive:
        members = archive.infolist()
        if (
            len(members) > MAX_ARRAYS
            or sum(member.file_size for member in members) > MAX_BYTES
            or archive.getinfo(_RECIPE).file_size > MAX_RECIPE_BYTES
        ):
            raise too_large
        recipe = json.loads(_unpacked(archive, archive.getinfo(_RECIPE)))
        if recipe["format"] != FORMAT:
            raise ValueError(f"its format is {recipe['format']!r}")
        if recipe["version"] > FORMAT_VERSION:
            raise _Refused(
                f"it has format version {recipe['version']}, and this napari-nnseg reads up to "
                f"{FORMAT_VERSION}. Upgrade napari-nnseg."
            )
        return recipe, {
            member.filename.removesuffix(".npy"): _array(_unpacked(archive, member))
            for member in members
            if member.filename.endswith(".npy")
        }


def _unpacked(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError("it uses an unknown compression")
    with archive.open(member) as file:
        # With a size, no more than that is ever unpacked, whatever the stream holds.
        return file.read(member.file_size + 1)


def _array(content: bytes) -> NDArray[Any]:
    """Unlike ``np.load``, this allocates nothing on the header's word."""
    file = io.BytesIO(content)
    np.lib.format.read_magic(file)
    shape, by_columns, dtype = np.lib.format.read_array_header_1_0(file)
    if dtype.kind not in "buif" or by_columns:
        raise ValueError(f"an array holds {dtype}")
    array = np.frombuffer(content, dtype, offset=file.tell()).reshape(shape).copy()
    if np.isnan(array).any():
        raise ValueError("an array holds NaN")
    return array


def _try_out(model: "Model") -> None:
    """Parts that do not fit together should fail now, and not halfway through a batch."""
    preprocessing, (margin, alignment) = model.preprocessing, model.fitted.context
    check_classes(model.classes)
    listed = [each.id for each in model.classes]
    sound = (
        0 <= margin <= MAX_CONTEXT
        and 1 <= alignment <= MAX_CONTEXT
        and 1 <= preprocessing.n_channels <= MAX_CHANNELS
        and np.dtype(preprocessing.dtype).kind in "buif"
        and preprocessing.scale.offset.shape
        == preprocessing.scale.spread.shape
        == (preprocessing.n_channels,)
        and (preprocessing.scale.spread > 0).all()
        and len(preprocessing.match_quantiles) in (0, 2)
        and all(0 <= share <= 1 for share in preprocessing.match_quantiles)
        and 0.5 <= preprocessing.downsample <= 2048
        and all(
            size is None or size > 0
            for size in (preprocessing.pixel_size, preprocessing.plane_spacing)
        )
        and len(preprocessing.depth_sigmas) <= 8
        and all(0 < sigma <= 64 for sigma in preprocessing.depth_sigmas)
        and listed == sorted(listed)
        and list(model.ids) == sorted(set(model.ids) & set(listed))
    )
    if not sound:
        raise ValueError("a setting is out of range")
    pixels = np.zeros((preprocessing.block_channels, 4, 4), np.float32)
    block = Block(pixels, whole(pixels.shape))
    model.fitted.labels(block)
    if model.fitted.probabilities(block).shape != (len(model.ids), 4, 4):
        raise ValueError("its classes do not match its parameters")
