"""The classes of one training, and the numbers by which a method knows them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from ...data.annotations import Annotations
from ...data.classes import LabelClass, check_class_count, default_class, merged_classes
from ...data.marks import NO_CLASS


@dataclass(frozen=True)
class ClassNumbers:
    """The classes of all the training images together.

    Attributes
    ----------
    ids : tuple of int
        The id behind each number, from 1. Empty where marks only say where to learn.
    numbers : tuple
        For each image, from its own ids to those numbers; 0 leaves a mark out.
    named : bool
        The method is told the classes of the marks.
    """

    classes: tuple[LabelClass, ...]
    ids: tuple[int, ...]
    numbers: tuple[dict[int, int], ...]
    named: bool

    @classmethod
    def of(cls, given: Sequence[Annotations], found: Sequence[set[int]], supervised: bool) -> Self:
        """``found`` has the ids that are marked on each image."""
        lists = [tuple(sorted(each)) for each in map(_classes, given, found)]
        # Where images number their classes differently, the commonest and fullest list decides.
        counts = Counter(lists)
        distinct = sorted(counts, key=lambda each: (-counts[each], -len(each), each))
        classes, maps = merged_classes(distinct)
        by_list = dict(zip(distinct, maps, strict=True))
        id_maps = [by_list[each] for each in lists]
        check_class_count(len(classes))
        marked = [
            {id: id_map[id] for id in ids - {NO_CLASS}}
            for id_map, ids in zip(id_maps, found, strict=True)
        ]
        ids = sorted({id for each in marked for id in each.values()})
        # To an unsupervised method, marks of one class only say where to learn.
        named = supervised or len(ids) > 1
        numbers = tuple(
            {own: ids.index(id) + 1 for own, id in each.items()} | {NO_CLASS: int(not named)}
            for each in marked
        )
        return cls(classes, tuple(ids) if named else (), numbers, named)

    def names(self, ids: Sequence[int]) -> list[str]:
        """The names of those classes, by id."""
        return [each.name for each in self.classes if each.id in ids]


def _classes(annotations: Annotations, found: set[int]) -> tuple[LabelClass, ...]:
    unlisted = found - {NO_CLASS, *(each.id for each in annotations.classes)}
    check_class_count(len(unlisted))
    return (*annotations.classes, *map(default_class, sorted(unlisted)))
