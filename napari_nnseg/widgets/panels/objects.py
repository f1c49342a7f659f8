"""The settings of a table of objects."""

from typing import Any

from magicgui.widgets import CheckBox, SpinBox

from .layout import AddField, form


class ObjectSettings:
    def __init__(self, add: AddField) -> None:
        self.min_size = SpinBox(
            max=10**9, tooltip="Objects with fewer pixels (voxels, in a stack) are left out."
        )
        self.split = CheckBox(
            text="Split touching objects", tooltip="Cut objects at their narrow necks."
        )
        add("min_size", self.min_size)
        add("split", self.split)
        self.native = form(("Smallest object", self.min_size), ("", self.split))

    def values(self) -> dict[str, Any]:
        return {"min_size": self.min_size.value, "split": self.split.value}
