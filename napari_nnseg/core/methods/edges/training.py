"""Noisy patterns with clean answers, and the network that learns them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...blocks import Floats, TrainingSet
from ...method import Progress
from ...nn.network import Backpropagation, Momentum, Network
from ...options import AUTO
from . import teacher
from .features import FORMS, SPECKS, Inputs
from .options import EdgeOptions
from .patches import SIDE, add_noise, drawn_patches, picture_patches

#: Room for the teacher's cleaning and then the widest feature.
MARGIN = teacher.RADIUS - 1 + max(each.radius for form in FORMS.values() for each in form)
_BATCH = 512
# The paper's rate is for one pattern at a time. A batch moves as far as this many patterns would;
# at about 100, units start to stick at 0 or 1.
_PATTERNS_PER_STEP = 16


class Patterns(NamedTuple):
    """Training pixels, and the teacher's answer for each.

    Attributes
    ----------
    values : ndarray of shape (features, patterns)
    """

    inputs: Inputs
    values: Floats
    is_edge: NDArray[np.bool_]


def make_patterns(data: TrainingSet, options: EdgeOptions, rng: np.random.Generator) -> Patterns:
    """From noisy copies of patches of the image, and of drawn discs."""
    count = int(np.clip(1200 // data.n_channels, 96, 400))
    originals, marked = picture_patches(data.crops, count, MARGIN, rng)
    inner = np.s_[..., MARGIN:-MARGIN, MARGIN:-MARGIN]
    patches = teacher.despeckled(originals)
    noise = teacher.noise_level(patches[inner])
    patches = teacher.cleaned(patches, noise)
    if options.contrast == AUTO:
        strengths = teacher.kirsch_strength(patches)[inner][:, marked]
        contrast = teacher.natural_contrast(strengths, noise)
        if data.rgb:  # One scale, so that a nearly empty colour does not count for more.
            contrast[:] = contrast.max()
    else:
        contrast = np.full(data.n_channels, int(options.contrast) / 100, np.float32)

    drawn = drawn_patches(contrast, count, patches.shape[-1], rng)
    lessons = ((patches, teacher.softened(contrast, noise)), (drawn, contrast))
    edges = np.concatenate([teacher.kirsch_edges(*lesson) for lesson in lessons])
    patches = np.concatenate([patches, drawn], axis=1)
    marked = np.concatenate([marked, np.ones((count, SIDE, SIDE), bool)])
    add_noise(patches, options.noise, noise, contrast, rng)
    # Only the picture itself has its true noise, which is seldom as plain as any that is added.
    untouched = count if options.noise == "none" else count // 4
    patches[:, :untouched] = originals[:, :untouched]

    inputs = Inputs(FORMS[options.features], contrast, *SPECKS)
    few_at_a_time = np.array_split(patches, 16, axis=1)
    values = np.concatenate([_features_of(each, inputs) for each in few_at_a_time], axis=1)
    return Patterns(inputs, values[inner][:, marked], edges[inner][marked])


def _features_of(patches: Floats, inputs: Inputs) -> Floats:
    # Stacked, the patches are one tall picture; the rows put around it are those that it loses.
    tall = patches.reshape(len(patches), -1, patches.shape[-1])
    values = inputs.of(np.pad(tall, ((0, 0), (inputs.radius, inputs.radius), (0, 0))))
    return values.reshape(-1, *patches.shape[1:])


def learn(
    patterns: Patterns, options: EdgeOptions, rng: np.random.Generator, progress: Progress
) -> tuple[Network, Floats]:
    """The network, and its mean squared error at each step."""
    mean = patterns.values.mean(axis=1, keepdims=True)
    spread = np.maximum(patterns.values.std(axis=1, keepdims=True), np.float32(0.01))
    order = rng.permutation(len(patterns.is_edge))
    values, is_edge = ((patterns.values - mean) / spread)[:, order], patterns.is_edge[order]
    targets = np.array([is_edge, ~is_edge][: options.output_units], np.float32)
    # Steps shrink over the second half, or the last few batches would decide what is an edge.
    paces = np.minimum(np.linspace(2, 0, options.iterations, endpoint=False, dtype="f4"), 1)
    importance = np.full(_BATCH, _PATTERNS_PER_STEP / _BATCH, np.float32)

    sizes = (len(values), options.first_layer, options.second_layer, options.output_units)
    start = Network.random([size for size in sizes if size], 1, "logistic", "logistic", rng)
    learner = Backpropagation(start, Momentum(options.rate, options.momentum))
    errors = np.empty(options.iterations, np.float32)
    for step, first in enumerate(rng.integers(len(order) - _BATCH, size=options.iterations)):
        batch = np.s_[..., first : first + _BATCH]
        outputs = learner.step(values[batch], targets[batch], importance * paces[step])
        errors[step] = np.square(outputs - targets[batch]).mean()
        progress(step / options.iterations)

    return learner.network.on_raw_inputs(learner.network.weights[0] / spread.T, mean), errors
