"""Which planes of a tile are scanned."""

from itertools import zip_longest

import numpy as np

from ...blocks import Floats, TrainingSet
from .examples import Examples
from .selection import best, rescaled, statistical_weights

#: Time and memory grow with each plane, and so does the chance of a feature that fits by luck.
MAX_PLANES = 6


def choose_planes(
    data: TrainingSet, examples: Examples, grey: bool
) -> tuple[Floats, tuple[str, ...]]:
    """A (planes, channels) mix that gives each plane a spread of 1, and the planes' names."""
    count = data.n_channels
    if grey or count == 1:
        mix, names = np.ones((1, count), np.float32), ["grey"]
    else:
        chosen = list(range(count)) if count <= MAX_PLANES else _telling_channels(examples)
        mix = np.eye(count, dtype=np.float32)[chosen]
        colours = ("red", "green", "blue") if data.rgb else ()
        names = [colours[at] if at < len(colours) else f"channel {at + 1}" for at in chosen]
    sample = np.hstack([mix @ _thinned(tile, 8).reshape(count, -1) for tile in examples.tiles])
    spread = sample.std(axis=1, keepdims=True)
    return mix / np.maximum(spread, np.float32(0.01)), tuple(names)


def _thinned(tile: Floats, about: int) -> Floats:
    step = max(tile.shape[-1] // about, 1)
    return tile[:, ::step, ::step]


def _telling_channels(examples: Examples) -> list[int]:
    """Each class in turn takes a channel that sets it apart, at least half as well as its best."""
    summaries = np.array([_summary(tile) for tile in examples.tiles])
    flat = summaries.reshape(len(summaries), -1)
    merits = [
        statistical_weights(flat, (examples.labels == label).astype(int))
        .reshape(summaries.shape[1:])
        .max(axis=0)
        for label in np.unique(examples.labels)
    ]
    rankings = [best(rescaled(each), None).tolist() for each in merits]
    by_turn = (at for turn in zip_longest(*rankings) for at in turn if at is not None)
    return sorted(list(dict.fromkeys(by_turn))[:MAX_PLANES])


def _summary(tile: Floats) -> list[Floats]:
    """Each channel's level, spread, and roughness from one pixel to the next."""
    pixels, step = _thinned(tile, 24), max(tile.shape[-1] // 24, 1)
    beside = tile[:, 1::step, 1::step]
    changes = beside - pixels[:, : beside.shape[1], : beside.shape[2]]
    return [pixels.mean((1, 2)), pixels.std((1, 2)), np.abs(changes).mean((1, 2))]
