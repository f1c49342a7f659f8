"""The kinds of result that a method can give."""

from enum import Enum


class OutputKind(Enum):
    """What an output holds, and so how it is computed, shown and written.

    The values are the words that label files record.
    """

    #: (rows, columns) class ids; 0 is no class.
    LABELS = "labels"
    #: (rows, columns) numbers, one per object. A method gives a mask, which is then numbered.
    OBJECTS = "regions"
    #: (classes, rows, columns) floats from 0 to 1.
    PER_CLASS = "classes"
    #: (rows, columns) floats from 0 to 1.
    MAP = "map"
    #: (channels, rows, columns). A method gives it on the block's scale; users get their own units.
    PICTURE = "picture"

    @property
    def discrete(self) -> bool:
        """Its values are ids, which must never be averaged or compressed with loss."""
        return self in (OutputKind.LABELS, OutputKind.OBJECTS)
