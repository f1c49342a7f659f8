"""The method: its training, and its answer for a block."""

import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...blocks import Block, Context, Floats, Integers, TrainingSet
from ...method import Method, Progress, Report
from ...nn.network import Adam, Backpropagation, Network
from ...objects.separation import Separation
from ...options import Options, option
from ...scores import one_hot, softmax, winners
from ..adaptive import Adaptive
from .augmentation import SIDE, Patches, patches_of, softened
from .outlines import RIM, Targets, outlines_in
from .regularity import is_irregular
from .windows import Windows

# A typical object's inner radius, in squares of the grid.
_RADIUS = 5
# The squares' possible sides. They align with `adaptive`'s cells, and the margin sets the last.
_STEPS = 1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64
_TRAINING_MARGIN = 192
# Examples are drawn in so many lots at once, each of so many patterns.
_LOTS, _PATTERNS = 2, 20_000
_BATCH, _HIDDEN = 256, (64, 32)
# The shares of the patterns that lie in objects, on their rims, and in the other classes.
_SHARES = 0.55, 0.25, 0.2
_RATE, _DECAY = 0.004, 1e-3
# What a wrong class costs against a wrong depth, and on a rim against elsewhere.
_CLASS_WEIGHT, _RIM_WEIGHT = 0.5, 0.4
# Patterns are labelled this many at a time, which the processor's cache holds.
_STRIP = 2048


@dataclass(frozen=True)
class CellsOptions(Options):
    """The options of `Cells`."""

    batches: int = option(
        500, "How long to train. More may help with dozens of outlines.", low=10, high=20_000
    )


@dataclass(frozen=True)
class Cells(Method):
    """Learns from whole outlines how deep within its cell each pixel lies.

    Attributes
    ----------
    network : Network
        Its outputs are each class against the rest, and then the depth.
    diameters : tuple of float
        By class, that of a typical outline in pixels; 0 for the classes that are no objects.
    roundness : float
        That of a typical outline.
    irregular : tuple of bool
        By class, whether its objects have any shape and size.
    classes : Adaptive
        A second opinion on the classes. It sees colour and texture better, and errs elsewhere.
    its_share, least_probability : float
        Its weight in the mean of the two's log probabilities, which are taken of at least this.
    its_power : float
        The depth is multiplied by this power of its probability of an object.
    object_bias : float
        Added to the scores of objects, since training shows them more often than they occur.
    """

    title = "Cells"
    summary = "Learns to tell touching cells apart from a few whole outlines, and some background."
    options = CellsOptions
    outlined = True

    windows: Windows
    network: Network
    diameters: tuple[float, ...]
    n_outlines: int
    roundness: float
    irregular: tuple[bool, ...]
    classes: Adaptive
    its_share: float = 0.4
    least_probability: float = 0.02
    its_power: float = 0.75
    object_bias: float = -0.8

    @classmethod
    def training_context(cls, options: CellsOptions) -> Context:
        return Context(_TRAINING_MARGIN, Adaptive.training_context(options).alignment)

    @classmethod
    def fit(
        cls, data: TrainingSet, options: CellsOptions, rng: np.random.Generator, progress: Progress
    ) -> Self:
        objects = data.objects or (data.n_classes,)
        by_crop = [outlines_in(crop, objects) for crop in data.crops]
        outlines = [each for found in by_crop for each in found]
        radius = float(np.median([each.depth.max() for each in outlines]))
        step = min(_STEPS, key=lambda step: abs(step - radius / _RADIUS))
        windows = Windows.of(data.crops, step)
        targets = [Targets.of(*pair, radius) for pair in zip(data.crops, by_crop, strict=True)]
        pictures = [softened(windows.components(crop.pixels), step) for crop in data.crops]
        areas = (
            [each.mask.sum() for each in outlines if each.number == number] or [0]
            for number in range(1, data.n_classes + 1)
        )
        diameters = tuple(2 * math.sqrt(np.median(each) / math.pi) for each in areas)

        def drawn(rng: np.random.Generator) -> tuple[Floats, Floats, Floats]:
            patches = patches_of(pictures, targets, objects, step, radius, rng)
            return _examples(patches, windows, data.n_classes, objects, rng)

        def second_opinion() -> tuple[tuple[bool, ...], Adaptive]:
            method = Adaptive.fit(data, Options(), rng, lambda _: None)
            irregular = (
                diameter > 0 and is_irregular(method, data.crops, number, diameter)
                for number, diameter in enumerate(diameters, start=1)
            )
            return tuple(irregular), method

        own, *for_lots = rng.spawn(1 + _LOTS)
        with ThreadPoolExecutor(_LOTS, "nnseg") as threads:
            lots = threads.map(drawn, for_lots)
            patterns, wanted, weights = map(np.concatenate, zip(*lots, strict=True))
            second = threads.submit(second_opinion)  # The network takes longer, and tells progress.
            network = _trained(patterns, wanted, weights, options.batches, own, progress)
        roundness = float(np.median([each.roundness for each in outlines]))
        return cls(windows, network, diameters, len(outlines), roundness, *second.result())

    @property
    def context(self) -> Context:
        # One more square, to interpolate from.
        (margin, alignment), step = self.classes.context, self.windows.step
        return Context(max(margin, (self.windows.margin + 1) * step), math.lcm(alignment, step))

    def classify(self, block: Block) -> tuple[Integers, Floats]:
        scores = self._scores_and_relief(block)[0]
        return winners(scores), softmax(scores, axis=0)

    def labels_and_relief(self, block: Block) -> tuple[Integers, Floats]:
        scores, relief = self._scores_and_relief(block)
        return winners(scores), relief

    def separation(self, number: int) -> Separation:
        diameter = self.diameters[number - 1]
        weights = {"valley": 0.0, "excess": 0.6, "size": 0.2, "halo": 0.0, "misfit": 0.0}
        # The depth dips here and there along a rod, so it takes a deeper neck to cut one.
        neck = 0.3 + 0.7 * max(0.8 - self.roundness, 0)
        usual = Separation(diameter, neck, learned=True, least_peak=0.5, smallest=0.07, **weights)
        return usual.irregular() if self.irregular[number - 1] else usual

    def report(self) -> Report:
        return Report((f"Learned from {self.n_outlines} outline(s).",))

    def _scores_and_relief(self, block: Block) -> tuple[Floats, Floats]:
        outputs, second = self._outputs(block), self.classes.classify(block)[1]
        first = outputs[:-1] / (outputs[:-1].sum(axis=0) + np.float32(1e-6))
        own, its = (np.log(each.clip(self.least_probability)) for each in (first, second))
        scores, objects = own + self.its_share * (its - own), np.flatnonzero(self.diameters)
        scores[objects] += self.object_bias
        return scores, outputs[-1] * second[objects].sum(axis=0) ** self.its_power

    def _outputs(self, block: Block) -> Floats:
        """(outputs, rows, columns), interpolated between the squares' middles."""
        step, margin = self.windows.step, self.windows.margin
        squares = _averaged(self.windows.components(block.pixels), step)
        rows, columns = (
            slice(max(span.start // step - 1, 0), min(-(-span.stop // step) + 1, size))
            for span, size in zip(block.inner, squares.shape[1:], strict=True)
        )
        padded = Block(squares, (rows, columns)).padded(margin)
        values, offsets = self.windows.planes(padded)
        height, width = rows.stop - rows.start, padded.shape[2]
        # Whole padded rows, so that each input of a strip is one run of values.
        first, count = margin * (width + 1), height * width - 2 * margin
        outputs = np.zeros((len(self.diameters) + 1, height * width), np.float32)
        for start in range(0, count, _STRIP):
            length = min(_STRIP, count - start)
            patterns = sliding_window_view(values, length)[offsets + first + start]
            outputs[:, start : start + length] = self.network.outputs(patterns)[0]
        outputs = outputs.reshape(-1, height, width)[..., : width - 2 * margin]
        for axis, (span, read) in enumerate(zip(block.inner, (rows, columns), strict=True), 1):
            place = (np.arange(span.start, span.stop) + 0.5) / step - 0.5 - read.start
            before = np.floor(place).astype(int)
            share = (place - before).astype(np.float32).reshape(-1, *[1] * (2 - axis))
            low, high = (outputs.take(before + at, axis, mode="clip") for at in (0, 1))
            outputs = low + share * (high - low)
        return outputs


def _averaged(planes: Floats, step: int) -> Floats:
    padded = np.pad(
        planes, [(0, 0), *((0, -size % step) for size in planes.shape[1:])], "symmetric"
    )
    rows = sum(padded[:, at::step] for at in range(step))
    return np.sum([np.asarray(rows)[:, :, at::step] for at in range(step)], 0) / np.float32(step**2)


def _examples(
    patches: Patches,
    windows: Windows,
    n_classes: int,
    objects: tuple[int, ...],
    rng: np.random.Generator,
) -> tuple[Floats, Floats, Floats]:
    """(patterns, inputs), and (patterns, outputs) of targets and of weights."""
    # Nearer the patch's edge, the blurs would see its mirror image.
    edge = windows.reach + 4
    usable = patches.classes * np.pad(np.ones((SIDE - 2 * edge,) * 2, bool), edge)
    others = [number for number in range(1, n_classes + 1) if number not in objects]
    chosen = []
    for numbers, share in zip((objects, [RIM], others), _SHARES, strict=True):
        for number in numbers:
            if len(pool := np.flatnonzero(usable == number)):
                chosen.append(rng.choice(pool, math.ceil(_PATTERNS * share / len(numbers))))
    # In the order of memory, which makes gathering their windows several times quicker.
    at = np.sort(np.concatenate(chosen))
    classes = usable.ravel()[at]
    targets = np.vstack([one_hot(classes, n_classes), patches.depth.ravel()[at].clip(0, 1)])
    for number in others:
        targets[number - 1, classes == RIM] = 1 / len(others)
    weights = np.ones_like(targets)
    weights[:-1] = np.where(classes == RIM, _RIM_WEIGHT, 1) * _CLASS_WEIGHT / 2
    values, offsets = windows.planes(patches.squares)
    patterns = np.empty((len(at), len(offsets)), np.float32)
    for start in range(0, len(at), _BATCH):  # The index of them all would outgrow the cache.
        part = slice(start, start + _BATCH)
        values.take(at[part, np.newaxis] + offsets, out=patterns[part], mode="clip")
    return patterns, targets.T, weights.T


def _trained(
    patterns: Floats,
    targets: Floats,
    weights: Floats,
    batches: int,
    rng: np.random.Generator,
    progress: Progress,
) -> Network:
    centre, spread = patterns[::9].mean(axis=0), patterns[::9].std(axis=0) + np.float32(1e-3)
    patterns -= centre
    patterns *= 1 / spread
    start = Network.random([len(centre), *_HIDDEN, targets.shape[1]], 1, "relu", "sigmoid", rng)
    trainer = Backpropagation(start, Adam(_RATE), _DECAY)
    for batch, part in enumerate(rng.integers(len(patterns), size=(batches, _BATCH))):
        progress(0.25 + 0.75 * batch / batches)
        trainer.rule.rate = _RATE * min(1, 2 * (1 - batch / batches))
        trainer.step(patterns[part].T, targets[part].T, weights[part].T / np.float32(_BATCH))
    return trainer.network.on_raw_inputs(trainer.network.weights[0] / spread, centre[:, np.newaxis])
