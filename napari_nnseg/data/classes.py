"""Classes: their ids, names and colours."""

import colorsys
import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from numbers import Integral
from typing import NamedTuple

#: Methods number classes in a byte, and TIFF and PNG hold ids in 32 bits at most.
MAX_CLASSES = 255
MAX_CLASS_ID = 2**31 - 1

# Okabe and Ito's colours, which colour-blind people can tell apart.
_PALETTE = ("#e69f00", "#56b4e9", "#009e73", "#f0e442", "#0072b2", "#d55e00", "#cc79a7")


class LabelClass(NamedTuple):
    """A class of pixels: its id in label images, its name and its colour."""

    id: int
    name: str
    #: "#rrggbb".
    colour: str

    @property
    def ignored(self) -> bool:
        """Left out of shares and object tables. As in QuPath, a name that ends in * says so."""
        return self.name.endswith("*")


@lru_cache(maxsize=4096)
def default_class(id: int, name: str | None = None) -> LabelClass:
    """The class that an id has until the user names or colours it."""
    if 1 <= id <= len(_PALETTE):
        colour = _PALETTE[id - 1]
    else:
        # Steps of the golden ratio keep successive hues far apart.
        rgb = colorsys.hsv_to_rgb(id * 0.618034 % 1, 0.55 + 0.2 * (id % 3), 0.95 - 0.2 * (id % 2))
        colour = hex_colour(round(255 * part) for part in rgb)
    return LabelClass(int(id), str(id) if name is None else name, colour)


def hex_colour(rgb: Iterable[int]) -> str:
    """Red, green and blue from 0 to 255 as "#rrggbb"."""
    return "#" + bytes(rgb).hex()


def rgb_colour(colour: str) -> tuple[int, ...]:
    """ "#rrggbb" as red, green and blue from 0 to 255."""
    return tuple(bytes.fromhex(colour[1:]))


def ids_for_names(names: Iterable[str], taken: Iterable[int] = ()) -> dict[str, int]:
    """A name that is a number is its own id. The others get the free ids, in order."""
    unique, used = list(dict.fromkeys(names)), set(taken)
    numbers = {
        name: int(name)
        for name in unique
        if re.fullmatch("[1-9][0-9]{0,8}", name) and int(name) not in used
    }
    used |= set(numbers.values())
    free = (id for id in range(1, len(unique) + len(used) + 1) if id not in used)
    return {name: numbers.get(name) or next(free) for name in unique}


def check_classes(classes: Sequence[LabelClass]) -> None:
    """Refuse classes whose ids, names or colours could not be saved."""
    for id, name, colour in classes:
        if not isinstance(name, str):
            raise ValueError(f"A class's name is text; class {id} has {name!r}.")
        if not isinstance(id, Integral) or not 1 <= int(id) <= MAX_CLASS_ID:
            raise ValueError(f"Class ids run from 1 to {MAX_CLASS_ID}; {name!r} has {id}.")
        if not isinstance(colour, str) or not re.fullmatch("#[0-9a-fA-F]{6}", colour):
            raise ValueError(f'A colour is written "#rrggbb"; {name!r} has {colour!r}.')
    if len({each.id for each in classes}) < len(classes):
        raise ValueError("Two classes have the same id. Give each its own.")


def check_class_count(count: int) -> None:
    """Refuse more than `MAX_CLASSES`."""
    if count > MAX_CLASSES:
        raise ValueError(
            f"The annotations have {count} classes, and the limit is {MAX_CLASSES}. Give all marks "
            "of a class one value; a picture, or one number per object, will not do."
        )


def merged_classes(
    lists: Sequence[Sequence[LabelClass]],
) -> tuple[tuple[LabelClass, ...], list[dict[int, int]]]:
    """One list of classes for several images, and for each image a map from its ids to those.

    Files number their classes independently, so a name means the same class wherever it stands.
    A class that is named only by its id joins the class of that id.

    Returns
    -------
    classes : tuple of LabelClass
        In order of id.
    maps : list of dict
        For each image, the merged id by its own.
    """
    merged: dict[int, LabelClass] = {}
    maps: list[dict[int, int]] = [{} for _ in lists]
    entries = [(each, ids) for classes, ids in zip(lists, maps, strict=True) for each in classes]
    reserved = {each.id for each, _ in entries}
    for each, ids in sorted(entries, key=lambda entry: entry[0].name == str(entry[0].id)):
        namesakes = (id for id, known in merged.items() if known.name == each.name)
        id = next((id for id in namesakes if id not in ids.values()), each.id)
        if id in merged and each.name not in (merged[id].name, str(id)):
            id = max(reserved | merged.keys()) + 1
        if id not in merged:
            clash = each.colour in (known.colour for known in merged.values()) and id != each.id
            merged[id] = default_class(id, each.name) if clash else each._replace(id=id)
        ids[each.id] = id
    return tuple(sorted(merged.values())), maps
