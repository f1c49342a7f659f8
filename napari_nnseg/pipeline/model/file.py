"""The .nnseg file: a zip of one JSON recipe and NumPy arrays. See docs/model-file.md."""

import hashlib
import io
import json
import zipfile
from os import PathLike
from pathlib import Path

import numpy as np

from ...core.blocks import Array, Block
from ...core.registry import METHODS, method_named
from ...data.classes import check_classes
from ...data.windows import whole
from ..recipe import Recipe
from ..serialising import Arrays, Json, Refused, flattened, rebuilt
from .upgrades import upgraded

FORMAT, FORMAT_VERSION = "nnseg-model", 2
#: Far above what any method saves, so that a wrong file is refused before it fills memory.
MAX_BYTES = 256 * 2**20
MAX_RECIPE_BYTES = 16 * 2**20
MAX_ARRAYS = 4096
MAX_CONTEXT = 2048
_RECIPE = "model.json"


def encoded(recipe: Recipe) -> bytes:
    """The content of a model's file. Equal models make equal files."""
    arrays: Arrays = {}
    document = {"format": FORMAT, "version": FORMAT_VERSION, **flattened(recipe, arrays)}
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr(_member(_RECIPE), json.dumps(document, indent=1, allow_nan=False))
        for name, array in arrays.items():
            with archive.open(_member(f"{name}.npy"), "w") as member:
                np.save(member, np.asarray(array, order="C"), allow_pickle=False)
    return file.getvalue()


def _member(name: str) -> zipfile.ZipInfo:
    """With a fixed date, and marked as Unix's on Windows too, so that digests agree."""
    member = zipfile.ZipInfo(name)
    member.create_system = 3
    return member


def read_recipe(path: str | PathLike[str]) -> tuple[Recipe, str]:
    """The recipe in a model file, upgraded to today's, and the file's SHA-256."""
    try:
        document, arrays, digest = _read_archive(Path(path).expanduser())
        if (kind := document.pop("format")) != FORMAT:
            raise ValueError(f"its format is {kind!r}")
        if (version := document.pop("version")) not in range(1, FORMAT_VERSION + 1):
            raise Refused.unknown(f"format version {version!r}")
        if (method := document["method"]) not in METHODS:
            raise Refused.unknown(f"the method {method!r}")
        document = upgraded(document, version)
        recipe = rebuilt(Recipe, document, arrays, {"fitted": method_named(method)})
        _try_out(recipe)
    except Refused as error:
        raise ValueError(f"Cannot open {path}: {error}") from None
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise ValueError(f"Cannot open {path}: {error.strerror}. Check the path.") from error
    except Exception as error:  # Damage can surface as almost any error, from zipfile to NumPy.
        raise ValueError(
            f"{path} is damaged, or is not an nnseg model ({error}). Copy it again, or train "
            "and save the model again."
        ) from error
    return recipe, digest


def _read_archive(path: Path) -> tuple[Json, Arrays, str]:
    too_large = Refused(
        f"it is past the limits of a model file ({MAX_BYTES >> 20} MB unpacked, {MAX_ARRAYS} "
        f"arrays, a {MAX_RECIPE_BYTES >> 20} MB recipe). Check that it is the right file."
    )
    if path.stat().st_size > MAX_BYTES:
        raise too_large
    with zipfile.ZipFile(io.BytesIO(content := path.read_bytes())) as archive:
        members = archive.infolist()
        if (
            len(members) > MAX_ARRAYS
            or sum(member.file_size for member in members) > MAX_BYTES
            or archive.getinfo(_RECIPE).file_size > MAX_RECIPE_BYTES
        ):
            raise too_large
        document = json.loads(_unpacked(archive, archive.getinfo(_RECIPE)))
        arrays = {
            member.filename.removesuffix(".npy"): _array(_unpacked(archive, member))
            for member in members
            if member.filename.endswith(".npy")
        }
    return document, arrays, hashlib.sha256(content).hexdigest()


def _unpacked(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError("it uses an unknown compression")
    with archive.open(member) as file:
        # With a size, no more than that is ever unpacked, whatever the stream holds.
        return file.read(member.file_size + 1)


def _array(content: bytes) -> Array:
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


def _try_out(recipe: Recipe) -> None:
    """Parts that do not fit together should fail now, and not halfway through a batch."""
    check_classes(recipe.classes)
    listed = [each.id for each in recipe.classes]
    if listed != sorted(listed) or list(recipe.ids) != sorted(set(recipe.ids) & set(listed)):
        raise ValueError("its classes are out of order")
    margin, alignment = recipe.fitted.context
    if not (0 <= margin <= MAX_CONTEXT and 1 <= alignment <= MAX_CONTEXT):
        raise ValueError("its context is out of range")
    pixels = np.zeros((recipe.preprocessing.block_channels, 4, 4), np.float32)
    if recipe.fitted.classify(Block(pixels, whole(pixels.shape)))[1].shape != (
        len(recipe.ids),
        4,
        4,
    ):
        raise ValueError("its classes do not match its parameters")
    if objects := recipe.objects:
        if not objects.ids or not set(objects.ids) <= set(recipe.ids):
            raise ValueError("its objects are of no class")
        objects.guided(recipe.fitted, recipe.ids, Block(pixels, whole(pixels.shape)))
    if recipe.familiarity:
        recipe.familiarity.novelty(pixels[: len(recipe.preprocessing.scale.offset)], whole((4, 4)))
