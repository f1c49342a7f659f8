"""What a user says about objects, when training or afterwards."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace

from ...core.objects.recipe import ObjectRecipe
from ...core.options import Options, Value, option
from ...data.classes import LabelClass

_LATER = {"adjustable": True}


@dataclass(frozen=True)
class ObjectSettings(Options):
    """Lengths are in pixels of the training image, and follow the pixel size of others."""

    objects: tuple[int | str, ...] = option(
        (), "The classes whose pixels are objects to separate and count, by name or id."
    )
    diameter: float = option(
        0.0, "A typical object's width in pixels. 0 works it out.", low=0, high=4096, **_LATER
    )
    splitting: float = option(
        0.5, "How readily objects that touch are cut apart. 0 never cuts.", low=0, high=1, **_LATER
    )
    around: tuple[int | str, ...] = option(
        (), "The classes that make the cell around each object, such as cytoplasm.", **_LATER
    )
    ring: float = option(
        0.0, "Measure a ring of this many pixels around each object.", low=0, high=256, **_LATER
    )

    def adjustments(self) -> dict[str, Value]:
        """The values that need no training."""
        return {each.name: getattr(self, each.name) for each in fields(ObjectSettings)[1:]}


def adjusted(recipe: ObjectRecipe, classes: Sequence[LabelClass], **values: Value) -> ObjectRecipe:
    """With new values for some of `ObjectSettings.adjustments`."""
    settings = ObjectSettings.from_values(values)
    changes = {name: getattr(settings, name) for name in values}
    if "around" in changes:
        changes["around"] = class_ids(classes, settings.around, "around")
        if set(changes["around"]) & set(recipe.ids):
            raise ValueError(
                "The option around names a class of objects. Name the class that surrounds them, "
                "such as the cytoplasm, and leave that out of the option objects."
            )
    return replace(recipe, **changes)


def class_ids(
    classes: Sequence[LabelClass], choices: Iterable[int | str], setting: str
) -> tuple[int, ...]:
    """The ids, in order, of the classes that a setting names."""
    ids = set()
    for choice in map(str, choices):
        found = [each.id for each in classes if choice in (each.name, each.name.rstrip("*"))]
        if not (found := found or [each.id for each in classes if choice == str(each.id)]):
            names = ", ".join(f"{each.name!r} ({each.id})" for each in classes[:20])
            raise ValueError(
                f"There is no class {choice!r} for the option {setting}. The classes are {names}."
            )
        ids.update(found)
    return tuple(sorted(ids))
