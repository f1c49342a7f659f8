"""Summing up what the training images held, as a `Familiarity`."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...core.blocks import Array, Context, Floats, Integers, Mask
from ...data.windows import grown, relative
from ..familiarity import LEVEL, CellFeatures, Familiarity, nearest_distances
from ..preprocessing.intensity import Scale
from ..preprocessing.recipe import Preprocessing
from .crops import RawCrop

_SIDE = 1 << LEVEL
# The specimen this far around the marks counts as seen, even if the method looks less far.
_SURROUNDINGS = Context(128)
# The marked cells that are drawn for one image, and as many from anywhere. Of more images, the
# square root of their number times as many.
_CELLS = 256
_MAX_CROPS, _MAX_PROTOTYPES = 64, 1024
# Logarithms of ratios: exposure, tint, and coarse and fine contrast. Focus moves the last most.
_TOLERANCES = 0.25, 0.1, 0.35, 0.8
# Of the training range. It keeps noise on a black background from being a wide range of colours.
_LIFT = 0.1
_CONTRAST_FLOOR = 0.01
# A cell with less relative contrast than this is bare: glass, or an empty background.
_BARE = 0.012
# Prototypes closer than this are one.
_GRAIN = 0.4


def fit_familiarity(
    images: Sequence[Sequence[RawCrop]],
    scales: Sequence[Scale],
    preprocessing: Preprocessing,
    context: Context,
) -> Familiarity:
    """Keep prototypes of the marked cells, and of the specimen around them.

    A model labels unmarked tissue from what it shares with the marks. Bare cells share nothing,
    so they count as seen only where they are marked, or have the usual colour of a class.

    Parameters
    ----------
    images : sequence of sequence of RawCrop
        The crops of each training image.
    scales : sequence of Scale
        One for each image.
    preprocessing : Preprocessing
    context : Context
        What the crops have around their marks.

    Returns
    -------
    Familiarity
    """
    crops = [(crop, scale) for own, scale in zip(images, scales, strict=True) for crop in own]
    some = crops[:: len(crops) // (_MAX_CROPS + 1) + 1]
    count = int(_CELLS * min(len(images), _MAX_CROPS) ** 0.5 / len(some)) + 1
    rng, parts, flags = np.random.default_rng(0), [], []
    for crop, scale in some:
        cells, marked = _cells(_with_surroundings(crop, context, preprocessing), count, rng)
        parts.append(_scaled(cells, scale))
        flags.append(marked)
    scale = preprocessing.scale
    black = (np.clip(scale.offset / scale.spread, 0, 1) + _LIFT).astype(np.float32)
    light, tint, *grain = _TOLERANCES
    # The channels of fluorescence drift apart, each as far as the brightness does.
    tint = tint if preprocessing.rgb else light * len(black) ** 0.5
    extractor = CellFeatures(LEVEL, black, _CONTRAST_FLOOR, (light, tint, grain[0], grain[1]))
    features = extractor.features(np.concatenate(parts, axis=1))[..., 0]

    bare = features[-2] * grain[0] < np.log(_BARE + _CONTRAST_FLOOR)
    kept = np.concatenate(flags) | ~bare
    if not kept.all():
        usual = extractor.features(_class_colours(crops))[:-2, :, 0]
        kept |= nearest_distances(features[:-2], usual) < 0.5
    features = features[:, kept]
    # With many channels, even cells of one image lie far apart.
    apart = nearest_distances(features[:, :: features.shape[1] // 64 + 1], features, rank=1)
    radius = max(1.0, 2 * float(np.sort(np.nan_to_num(apart, posinf=0))[len(apart) * 3 // 4]))
    return Familiarity(extractor, _distinct(features, _GRAIN * radius), radius, 0.3)


def _with_surroundings(crop: RawCrop, context: Context, preprocessing: Preprocessing) -> RawCrop:
    if context.margin >= _SURROUNDINGS.margin or crop.outer != grown(
        crop.site.tile.window, context, crop.reader.grid.shape
    ):
        return crop  # Wide enough, or trimmed to its specimen.
    (plane, window), reader = crop.site.tile, preprocessing.reader(crop.reader.grid.image)
    if (outer := grown(window, _SURROUNDINGS, reader.grid.shape)) == crop.outer:
        return crop
    return replace(crop, stack=reader.read_plane(plane, outer), inner=relative(window, outer))


def _cells(crop: RawCrop, count: int, rng: np.random.Generator) -> tuple[Array, Mask]:
    """(channels, cells × side, side) one under another, and which of them are marked."""
    values, missing = crop.stack.values, crop.stack.missing
    if min(values.shape[1:]) < _SIDE:
        widths = [(0, 0), *((0, max(_SIDE - size, 0)) for size in values.shape[1:])]
        values, missing = np.pad(values, widths, "symmetric"), None
    last = np.array(values.shape[1:])[:, np.newaxis] - _SIDE
    marked = _marked_places(crop, count, rng) - _SIDE // 2
    anywhere = (rng.random((2, count)) * (last + 1)).astype(np.intp)
    if missing is not None:
        anywhere = anywhere[:, ~missing[*(anywhere + _SIDE // 2)]]
    corners = np.hstack([marked.clip(0, last), anywhere])
    cells = np.stack([sliding_window_view(each, (_SIDE, _SIDE))[*corners] for each in values])
    return cells.reshape(len(values), -1, _SIDE), np.arange(corners.shape[1]) < marked.shape[1]


def _marked_places(crop: RawCrop, count: int, rng: np.random.Generator) -> Integers:
    """(2, places): one marked pixel in each of ``count`` cells, so that small marks count too."""
    places = np.hstack([np.array(each) for each in crop.samples.values()])
    cells = (places[0] >> LEVEL) * crop.stack.values.shape[2] + (places[1] >> LEVEL)
    sizes = np.unique(cells, return_counts=True)[1]
    middle = np.argsort(cells, kind="stable")[np.cumsum(sizes) - sizes // 2 - 1]
    return places[:, rng.permutation(middle)[:count]]


def _class_colours(crops: Sequence[tuple[RawCrop, Scale]]) -> Floats:
    """Flat cells, one under another, of the median colour of each class in some of the crops."""
    colours = [
        _scaled(np.median(crop.stack.values[:, rows[::8], columns[::8]], 1)[:, None, None], scale)
        for crop, scale in crops[:: len(crops) // _MAX_CROPS + 1]
        for rows, columns in crop.samples.values()
    ]
    return np.concatenate(colours, axis=1).repeat(_SIDE, 1).repeat(_SIDE, 2)


def _scaled(values: Array, scale: Scale) -> Floats:
    return scale.applied(values, np.empty(values.shape, np.float32))


def _distinct(features: Floats, step: float) -> Floats:
    """One of the columns in each box of a lattice, which coarsens until they are few enough."""
    while True:
        boxes = np.ascontiguousarray(np.floor(features.T / step), np.int16)
        _, first = np.unique(boxes.view(f"V{2 * len(features)}"), return_index=True)
        if len(first) <= _MAX_PROTOTYPES or step > 4:
            return np.ascontiguousarray(
                features[:, first[:: len(first) // (_MAX_PROTOTYPES + 1) + 1]]
            )
        step *= 1.5
