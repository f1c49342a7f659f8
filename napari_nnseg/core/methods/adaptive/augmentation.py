"""Examples of what the marks seldom show: small objects, boundaries, and other lighting."""

from collections.abc import Sequence

import numpy as np

from ...blocks import Floats, Integers
from .derivatives import DerivativeFeatures
from .drift import Drift
from .sampling import Examples

# The shares of the examples that are changed in each way.
_SHRUNK, _BORROWED, _PASTED = 0.3, 0.4, 0.1
# A mosaic has this many bricks each way, of this many pixels.
_BRICKS, _BRICK = 16, 6


def augmented(
    patterns: Floats,
    examples: Examples,
    pixels: Sequence[Floats],
    halves: Sequence[Floats],
    extractor: DerivativeFeatures,
    drift: Drift,
    rng: np.random.Generator,
) -> tuple[Floats, Floats]:
    """The first stage's (examples, features) patterns, changed at random, and their targets.

    ``halves`` is empty, or has the features of each crop at half its size.
    """
    places, column = examples.places, (len(patterns), 1)
    # Rectangles fit in the large objects, so some examples come from the image at half its size.
    if halves:
        small = places.read(halves, extractor.level + 1)
        patterns = np.where(rng.random(column) < _SHRUNK, small, patterns)

    # Beside a boundary, the coarser features are partly those of something else.
    coarser = (rng.random(column) < _BORROWED) & (extractor.octaves >= rng.integers(3, size=column))
    others = patterns[rng.permutation(len(patterns))]
    patterns = patterns + rng.random(column, np.float32) * coarser * (others - patterns)

    colours, targets = places.read(pixels), examples.targets.copy()
    if targets.shape[1] > 2:
        replaced = rng.permutation(len(patterns))[: int(_PASTED * len(patterns))]
        patterns[replaced], sources = _from_mosaic(colours, len(replaced), extractor, rng)
        colours[replaced], targets[replaced] = colours[sources], targets[sources]
    return extractor.drifted(patterns, colours, drift.draw(len(patterns), rng)), targets


def _from_mosaic(
    colours: Floats, count: int, extractor: DerivativeFeatures, rng: np.random.Generator
) -> tuple[Floats, Integers]:
    """Patterns from a wall of the examples' colours, and the example behind each.

    Where two classes meet, filters give the values in between. Without these, they would be
    taken for a third class that lies there.
    """
    rows, columns = np.indices((_BRICKS * _BRICK,) * 2)
    # Each course starts at another offset, so that edges also fall within cells.
    across = (columns + rows // _BRICK * (_BRICK // 2 + 1)) // _BRICK % _BRICKS
    sources = rng.integers(len(colours), size=(_BRICKS, _BRICKS))[rows // _BRICK, across]
    features = extractor.features(np.ascontiguousarray(np.moveaxis(colours[sources], -1, 0)))
    rows, columns = rng.integers(len(sources), size=(2, count))
    return features[:, rows >> extractor.level, columns >> extractor.level].T, sources[
        rows, columns
    ]
