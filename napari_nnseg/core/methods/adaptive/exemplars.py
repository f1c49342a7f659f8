"""A memory of the marked places that the networks get wrong, by what they look like.

Corrections are small marks on atypical places. A network that bent to each would spoil the rest
of the image, so they are learned by radial basis functions, which reach only places that look
alike both up close and in their surroundings.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from ...blocks import Context, Crop, Floats, Integers
from ...features.pyramid import Level, blurred, surroundings
from .log_odds import with_first

# A patch is so many cells of the features' grid each way.
_SIDE = 4
# Past this many patches, those that are most wrong are kept.
_MAX_PATCHES = 1024
# A patch reaches at most this share of the crops' patches, of a sample of this many.
_SHARE_REACHED, _N_COMPARED = 0.003, 2048
# Mean squared distances of standardised features: the most that a patch reaches, and a cell.
_CONTEXT_REACH, _DETAIL_REACH = 0.25, 0.1
# A patch with less reach looks just like many others, and cannot be learned without them.
_LEAST_REACH = 2e-3
# A pixel takes at least 9/16 of its own cell's score. Its class should then lead by this much.
_OWN_SHARE, _LEAD = 9 / 16, 1.0
# Of more marked pixels in a crop than this, a sample is checked.
_MAX_CHECKED = 200_000
# So many distances are held at once.
_CHUNK_VALUES = 2**20


@dataclass(frozen=True)
class Exemplars:
    """Cells, in patches of 4 × 4, that add to their class's score where features are like theirs.

    Attributes
    ----------
    gain : ndarray of shape (features,)
        Makes the features' spreads 1.
    coarse : tuple of int
        The features that describe a patch's surroundings.
    contexts : ndarray of shape (patches, 2 × coarse)
        Their means near each patch, and further out.
    reaches : ndarray of shape (patches,)
        The squared distance from its context at which a patch stops counting.
    classes : ndarray of shape (patches,)
        From 0.
    details : ndarray of shape (patches, 16, features)
    detail_reach : float
        The squared distance from its details at which a cell stops counting.
    boosts : ndarray of shape (patches, 16)
        What each cell adds at no distance; 0 for one that was right.
    """

    gain: Floats
    coarse: tuple[int, ...]
    contexts: Floats
    reaches: Floats
    classes: Integers
    details: Floats
    detail_reach: float
    boosts: Floats

    @classmethod
    def fit(
        cls,
        crops: Sequence[Crop],
        grids: Sequence[Floats],
        odds: Sequence[Level],
        coarse: tuple[int, ...],
    ) -> Self | None:
        """From each crop's features, and the log odds on their grid. None if all marks hold."""
        marked = [_MarkedPatches.of(*pair) for pair in zip(crops, odds, strict=True)]
        needs = [each.needs(field) for each, field in zip(marked, odds, strict=True)]
        if not any(each.any() for each in needs):
            return None
        usual = np.hstack([grid[:, ::8, ::8].reshape(len(grid), -1) for grid in grids])
        gain = 1 / (usual.std(1) + np.float32(0.01))
        contexts = [_contexts(grid, gain, coarse) for grid in grids]

        def remembered() -> Self | None:
            sizes = np.concatenate([each.sum(1) for each in needs])
            least = np.sort(sizes)[-_MAX_PATCHES - 1] if len(sizes) > _MAX_PATCHES else 0
            parts = []
            for each, need, grid, context in zip(marked, needs, grids, contexts, strict=True):
                at = each.indices[wrong := need.sum(1) > least]
                details = _details(grid, at, gain)
                parts.append((context.T[at], each.classes[wrong], details, need[wrong]))
            own, classes, details, boosts = map(np.concatenate, zip(*parts, strict=True))
            reaches = _reaches(own, np.hstack(contexts))
            if not (kept := reaches > _LEAST_REACH).any():
                return None
            own, details = np.ascontiguousarray(own[kept]), np.ascontiguousarray(details[kept])
            patches = own, reaches[kept], classes[kept], details
            return cls(gain, coarse, *patches, _DETAIL_REACH * len(gain), boosts[kept])

        # Exemplars can turn marked pixels of other classes nearby, which a second pass mends.
        first, again = remembered(), False
        for each, need, (planes, level), grid in zip(marked, needs, odds, grids, strict=True):
            if (
                first
                and (more := each.needs(Level(first.applied(planes.copy(), grid), level))).any()
            ):
                need += more
                again = True
        return remembered() if again else first

    @staticmethod
    def context(level: int) -> Context:
        """Beyond what the features on ``level`` need."""
        return Context(6 * _SIDE << level, 2 * _SIDE << level)

    def applied(self, odds: Floats, features: Floats) -> Floats:
        """Overwrites (classes - 1, rows, columns) log odds, which lie on the features' grid."""
        contexts = _contexts(features, self.gain, self.coarse)
        extra: dict[int, Floats] = defaultdict(lambda: np.zeros(odds[0].size, np.float32))
        step, pairs_at_once = _CHUNK_VALUES // len(self.contexts) + 1, _CHUNK_VALUES // _SIDE**4
        for start in range(0, contexts.shape[1], step):
            distances = _squared_distances(self.contexts, contexts[:, start : start + step])
            near = np.flatnonzero(distances < self.reaches[:, np.newaxis])
            for pairs in np.split(near, range(pairs_at_once, len(near), pairs_at_once)):
                ours, theirs = np.divmod(pairs, distances.shape[1])
                boosts = self._boosts(ours, _details(features, theirs + start, self.gain))
                boosts *= (1 - distances.ravel()[pairs] / self.reaches[ours])[:, np.newaxis]
                cells, classes = _cells(theirs + start, odds.shape[2]), self.classes[ours]
                for number in np.unique(classes).tolist():
                    own = classes == number
                    np.maximum.at(extra[number], cells[own].ravel(), boosts[own].ravel())
        for number, plane in extra.items():
            if number:
                odds[number - 1] += plane.reshape(odds.shape[1:])
            else:
                odds -= plane.reshape(odds.shape[1:])
        return odds

    def _boosts(self, patches: Integers, details: Floats) -> Floats:
        """(patches, 16): for each cell of ``details``, the most that a cell of its patch adds."""
        likeness = 1 - _squared_distances(self.details[patches], details.mT) / self.detail_reach
        return (likeness.clip(0) * self.boosts[patches, :, np.newaxis]).max(1)


class _MarkedPatches(NamedTuple):
    """A crop's marked pixels, in a group for each patch and class."""

    #: (2, pixels): rows and columns in the crop.
    places: Integers
    #: Each pixel's group.
    members: Integers
    #: Each group's patch and class.
    indices: Integers
    classes: Integers

    @classmethod
    def of(cls, crop: Crop, odds: Level) -> Self:
        rows, columns, classes, _ = (a[:: len(a) // _MAX_CHECKED + 1] for a in crop.marked)
        places = np.array([rows + crop.inner[0].start, columns + crop.inner[1].start])
        down, across = (places >> odds.level) // _SIDE
        n_classes, patches = len(odds.planes) + 1, down * (odds.planes.shape[2] // _SIDE) + across
        keys, members = np.unique(patches * n_classes + classes, return_inverse=True)
        return cls(places, members, *np.divmod(keys, n_classes))

    def needs(self, odds: Level) -> Floats:
        """(groups, 16): what each cell must add to its class's score for its pixels to be right."""
        scores = with_first(odds.at_points(*self.places))
        deficits = scores.max(0) - scores[self.classes[self.members], np.arange(len(self.members))]
        wrong, needs = deficits > 0, np.zeros((len(self.classes), _SIDE**2), np.float32)
        down, across = (self.places[:, wrong] >> odds.level) % _SIDE
        cells = self.members[wrong], down * _SIDE + across
        np.maximum.at(needs, cells, (deficits[wrong] + _LEAD) / _OWN_SHARE)
        return needs


def _contexts(features: Floats, gain: Floats, coarse: tuple[int, ...]) -> Floats:
    """(values, patches): the coarse features' means near each patch, and further out."""
    middles = features[list(coarse), _SIDE // 2 :: _SIDE, _SIDE // 2 :: _SIDE]
    near = blurred(middles * gain[list(coarse), np.newaxis, np.newaxis])
    return np.concatenate([near, surroundings(near, 1)]).reshape(2 * len(near), -1)


def _reaches(contexts: Floats, others: Floats) -> Floats:
    distances = _squared_distances(contexts, others[:, :: others.shape[1] // _N_COMPARED + 1])
    rank = min(int(_SHARE_REACHED * distances.shape[1]) + 1, distances.shape[1] - 1)
    return np.minimum(np.partition(distances, rank)[:, rank], _CONTEXT_REACH * len(others))


def _cells(patches: Integers, width: int) -> Integers:
    """(patches, 16) flat indices into a grid that is ``width`` cells wide."""
    rows, columns = np.divmod(patches, width // _SIDE)
    within = np.add.outer(np.arange(_SIDE) * width, np.arange(_SIDE)).ravel()
    return np.add.outer(_SIDE * (rows * width + columns), within)


def _details(features: Floats, patches: Integers, gain: Floats) -> Floats:
    """(patches, 16, features)."""
    flat = features.reshape(len(features), -1)
    return np.moveaxis(flat.take(_cells(patches, features.shape[2]), 1), 0, -1) * gain


def _squared_distances(rows: Floats, columns: Floats) -> Floats:
    distances = (-2 * rows) @ columns
    distances += np.square(rows).sum(-1, keepdims=True)
    distances += np.square(columns).sum(-2, keepdims=True)
    return distances
