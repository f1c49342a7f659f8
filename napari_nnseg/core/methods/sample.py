"""A bounded sample of the marked pixels, in which no class crowds out another."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ..blocks import Crop, Floats, Integers

# The patterns of one sample stay under about 130 MB.
_MAX_VALUES = 2**24


@dataclass(frozen=True)
class Sample:
    """Marked pixels to learn from.

    Attributes
    ----------
    centres : tuple of ndarray
        Per crop, flat positions in a plane of its pixels.
    classes : ndarray
        From 0, crop after crop.
    """

    crops: tuple[Crop, ...]
    centres: tuple[Integers, ...]
    classes: Integers

    @classmethod
    def of(cls, crops: Sequence[Crop], limit: int, size: int, rng: np.random.Generator) -> Self:
        """At most ``limit`` pixels, an equal allowance per class, for patterns of ``size``."""
        marked = [_by_class(crop) for crop in crops]
        numbers = sorted(set().union(*marked))
        allowance = max(min(limit, _MAX_VALUES // size) // len(numbers), 1)
        for number in numbers:
            owners = [each for each in marked if number in each]
            starts = np.cumsum([0, *(len(each[number]) for each in owners)])
            chosen = np.arange(min(starts[-1], allowance))
            if starts[-1] > allowance:
                chosen = np.sort(rng.choice(starts[-1], allowance, replace=False, shuffle=False))
            parts = np.split(chosen, np.searchsorted(chosen, starts[1:-1]))
            for each, start, part in zip(owners, starts, parts, strict=False):
                every = isinstance(each[number], range)
                each[number] = part - start if every else np.take(each[number], part - start)
        kept, centres, classes = [], [], []
        for crop, each in zip(crops, marked, strict=True):
            if counts := [len(part) for part in each.values() if len(part)]:
                rows, columns = np.divmod(np.concatenate([*each.values()]), crop.shape[1])
                kept.append(crop)
                centres.append(flat_centres(crop, rows, columns))
                classes.append(np.repeat([k - 1 for k in each if len(each[k])], counts))
        return cls(tuple(kept), tuple(centres), np.concatenate(classes))

    def thinned(self, per_class: int, rng: np.random.Generator) -> Self:
        """About ``per_class`` pixels of each class that has more."""
        kept = rng.random(len(self.classes)) * np.bincount(self.classes)[self.classes] < per_class
        masks = np.split(kept, np.cumsum([len(each) for each in self.centres[:-1]], dtype=int))
        used = [at for at, mask in enumerate(masks) if mask.any()]
        crops, centres = (
            (self.crops[at] for at in used),
            (self.centres[at][masks[at]] for at in used),
        )
        return type(self)(tuple(crops), tuple(centres), self.classes[kept])

    def collect(self, patterns: Callable[[Floats, Integers], Floats]) -> Floats:
        """(values, patterns), given what makes patterns of a crop's pixels and centres."""
        pairs = zip(self.crops, self.centres, strict=True)
        return np.concatenate([patterns(crop.pixels, centres) for crop, centres in pairs], axis=1)


def flat_centres(crop: Crop, rows: Integers, columns: Integers) -> Integers:
    """From places in a crop's marks to flat positions in a plane of its pixels."""
    return (rows + crop.inner[0].start) * crop.pixels.shape[2] + columns + crop.inner[1].start


def _by_class(crop: Crop) -> dict[int, Integers | range]:
    """Flat positions in the marks."""
    marks = crop.marks.ravel()
    if 0 < marks.min() == marks.max():
        return {int(marks[0]): range(marks.size)}
    flat = np.flatnonzero(marks != 0)
    numbers = marks[flat]
    return {int(k): flat[numbers == k] for k in np.flatnonzero(np.bincount(numbers))}
