"""Dataclasses and named tuples to JSON and named arrays, and back by their type hints."""

import math
from collections.abc import Mapping
from types import NoneType, UnionType
from typing import Any, Self, Union, get_args, get_origin, get_type_hints

import numpy as np

from ..core.blocks import Array

Arrays = dict[str, Array]
Json = dict[str, Any]


class Refused(ValueError):
    """A sound file that this release will not open."""

    @classmethod
    def unknown(cls, what: str) -> Self:
        """For something that only a later release knows."""
        return cls(f"it has {what}, which this napari-nnseg does not know. Upgrade napari-nnseg.")


def flattened(value: Any, arrays: Arrays, name: str = "") -> Any:
    """``value`` as JSON, in which each array is the name that it now has in ``arrays``."""
    if isinstance(value, np.ndarray):
        arrays[name] = value
        return name
    if keys := getattr(value, "__match_args__", ()):  # The fields of a dataclass or named tuple.
        value = {key: getattr(value, key) for key in keys}
    if isinstance(value, Mapping):
        return {k: flattened(part, arrays, f"{name}.{k}".lstrip(".")) for k, part in value.items()}
    if isinstance(value, tuple):
        return [flattened(part, arrays, f"{name}.{at}") for at, part in enumerate(value)]
    return value.item() if isinstance(value, np.generic) else value


def rebuilt(hint: Any, value: Any, arrays: Arrays, types: Mapping[str, type] | None = None) -> Any:
    """The inverse of `flattened`. Only the hints decide what is built, never the file.

    ``types`` replaces the hints of some fields. A field that has a default may be absent, which is
    how fields are added without a new version of the format.
    """
    # Newer NumPy declares NDArray with a type statement, whose value is what it stands for.
    hint = getattr(hint, "__value__", hint)
    origin, arguments = get_origin(hint) or hint, get_args(hint)
    if origin in (Union, UnionType):
        (hint,) = (each for each in arguments if each is not NoneType)
        return None if value is None else rebuilt(hint, value, arrays)
    if origin is np.ndarray:
        return arrays[_checked(value, str)]
    if origin is tuple:
        parts = _checked(value, list)
        hints = [arguments[0]] * len(parts) if arguments[-1] is ... else arguments
        return tuple(rebuilt(*pair, arrays) for pair in zip(hints, parts, strict=True))
    if origin is Mapping:
        return {k: _checked(v, bool, int, float, str) for k, v in _checked(value, dict).items()}
    if origin in (bool, int, float, str):
        return origin(_checked(value, *((int, float) if origin is float else (origin,))))
    types = {**get_type_hints(origin), **(types or {})}
    if unknown := _checked(value, dict).keys() - set(origin.__match_args__):
        raise Refused.unknown(f"the key {min(unknown)!r}")
    return origin(**{key: rebuilt(types[key], part, arrays) for key, part in value.items()})


def _checked(value: Any, *types: type) -> Any:
    if type(value) not in types or (type(value) is float and not math.isfinite(value)):
        raise ValueError(f"expected {types[-1].__name__}, found {str(value)[:40]!r}")
    return value
