"""All that a model holds about objects."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..blocks import Block, Floats, Integers
from ..method import Method
from .kinds import Kinds
from .separation import Separation
from .sizing import Contrast

# No border has this much reason to be a cut.
_NEVER = 1e9


@dataclass(frozen=True)
class ObjectClass:
    """A class whose pixels make objects.

    Attributes
    ----------
    separation : Separation
        As training worked it out.
    contrast : Contrast or None
        None where the method gives the relief.
    """

    id: int
    separation: Separation
    contrast: Contrast | None


@dataclass(frozen=True)
class ObjectRecipe:
    """Lengths are in pixels of the full-size training image. See `ObjectSettings` for the rest."""

    classes: tuple[ObjectClass, ...]
    diameter: float = 0.0
    splitting: float = 0.5
    around: tuple[int, ...] = ()
    ring: float = 0.0
    kinds: Kinds | None = None

    @property
    def ids(self) -> list[int]:
        """Of the classes."""
        return [each.id for each in self.classes]

    def guided(self, fitted: Method, ids: Sequence[int], block: Block) -> tuple[Integers, Floats]:
        """Labels, and each class's relief and doubt, in one pass.

        ``ids`` are those of the method's classes.

        Returns
        -------
        labels : ndarray of shape (rows, columns)
        guides : ndarray of shape (classes of objects, 2, rows, columns)
        """
        guides = np.zeros((len(self.classes), 2, *block.shape), np.float32)
        if not all(each.contrast for each in self.classes):
            labels, guides[:, 0] = fitted.labels_and_relief(block)
            return labels, guides
        labels, probabilities = fitted.classify(block)
        for each, (relief, doubt) in zip(self.classes, guides, strict=True):
            assert each.contrast
            relief[:], number = each.contrast.relief(block.padded(0)), ids.index(each.id) + 1
            # Where the method found another class, only a correction can have put this one.
            doubt[:] = (1 - probabilities[number - 1]) * (labels == number)
        return labels, guides

    def separations(self, zoom: float = 1.0) -> list[Separation]:
        """Each class's, as adjusted, for an image with ``zoom`` times as many pixels each way."""
        factor = (1 / self.splitting - 1) ** 2 if self.splitting else _NEVER
        return [
            replace(
                each.separation,
                diameter=(self.diameter or each.separation.diameter) * zoom,
                threshold=each.separation.threshold * factor,
                misfit=each.separation.misfit * min(factor, 1),
            )
            for each in self.classes
        ]
