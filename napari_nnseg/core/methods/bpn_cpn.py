"""BPNn-CPN: small networks vote on each pixel, and a CPN reads the windows of their vote."""

from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from ..blocks import Block, Context, Floats, Integers, TrainingSet
from ..features.patterns import gathered, pattern_size, patterns_at, window_positions
from ..folds import FOLDS, folds, shares_by_mark
from ..method import Extra, Method, Progress, Report
from ..options import AUTO, option
from ..outputs import OutputKind
from ..progress import part_of
from ..scores import classified, winners
from .bpn.networks import NetworkOptions, WindowNetworks
from .bpn.training import trained_networks
from .competition import Competition, class_means
from .sample import Sample, flat_centres

# The numbers of networks that "auto" tries; the default is the one that the paper found best.
_CANDIDATES = (1, 2, 4, 6)
_PAPERS_BEST = 4
# The second stage takes means, for which so many patterns a class are plenty.
_PER_CLASS = 1024
# So many values stay near the processor's cache.
_CHUNK_VALUES = 400_000
_TIE_BREAK = 1e-4


@dataclass(frozen=True)
class BpnCpnOptions(NetworkOptions):
    """The settings of ``bpn-cpn``."""

    hidden: int = option(32, "Hidden units in each network.", low=1, high=400, basic=True)
    n: int | str = option(
        _PAPERS_BEST,
        "Networks that vote: 1 or an even number. auto tries 1, 2, 4 and 6 on held-out marks.",
        low=1,
        high=16,
        auto=True,
        basic=True,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.n, int) and self.n > 1 and self.n % 2:
            raise ValueError(f'n must be 1, an even number or "{AUTO}"; got {self.n}.')


@dataclass(frozen=True)
class BpnCpn(Method):
    """Window networks, and a competitive layer on the windows of their vote.

    Attributes
    ----------
    notes : tuple of str
        How n was chosen, if it was not given.
    """

    title = "BPNn-CPN"
    summary = "Small networks vote on each pixel, and a second stage cleans up their vote."
    options = BpnCpnOptions
    extras: ClassVar = {
        "semi-segmented": Extra(
            OutputKind.PER_CLASS, "The networks' vote; tied classes share a pixel."
        )
    }

    networks: WindowNetworks
    layer: Competition
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if len(self.layer.weights) != self.networks.network.biases[-1].shape[1]:
            raise ValueError("its two stages have different classes")

    @classmethod
    def training_context(cls, options: BpnCpnOptions) -> Context:
        return Context(2 * (options.window // 2))

    @classmethod
    def fit(
        cls, data: TrainingSet, options: BpnCpnOptions, rng: np.random.Generator, progress: Progress
    ) -> Self:
        n, notes, start = options.n, [], 0.0
        if isinstance(n, str):
            start = FOLDS / (FOLDS + 1)
            scores = _held_out_scores(data, options, rng, part_of(progress, 0, start))
            n = max(scores, key=scores.__getitem__, default=_PAPERS_BEST)
            found = ", ".join(f"{score:.1%} with {each}" for each, score in scores.items())
            notes.append(
                f"Chose n = {n}: accuracy on held-out marks was {found}."
                if scores
                else f"Used n = {n}: choosing it needs a class with two separate marks."
            )
        sample, networks = _first_stage(data, options, n, rng, part_of(progress, start, 1))
        voted = partial(_voted_patterns, networks=networks, counts=(n,), progress=progress)
        windows = sample.collect(voted)
        return cls(networks, _second_stage(windows[..., 0], sample, options.window), tuple(notes))

    @property
    def context(self) -> Context:
        return Context(self.networks.window // 2 + self.layer.window // 2)

    def labels(self, block: Block) -> Integers:
        return self.layer.winners(self._semi_segmented(block, self.layer.window // 2))

    def classify(self, block: Block) -> tuple[Integers, Floats]:
        return classified(self.layer.scores(self._semi_segmented(block, self.layer.window // 2)))

    def extra(self, name: str, block: Block) -> Floats:
        return self._semi_segmented(block, 0).pixels

    def report(self) -> Report:
        return Report((*self.notes, self.networks.why_stopped()), self.networks.errors)

    def _semi_segmented(self, block: Block, margin: int) -> Block:
        """The vote on the block's inner pixels, and on ``margin`` more where the image has them."""
        outer, inner = [], []
        for span, size in zip(block.inner, block.pixels.shape[1:], strict=True):
            start = max(span.start - margin, 0)
            outer.append(slice(start, min(span.stop + margin, size)))
            inner.append(slice(span.start - start, span.stop - start))
        wider = Block(block.pixels, (outer[0], outer[1]))
        choices = np.concatenate([winners(s) for _, s in self.networks.scores(wider)], axis=1)
        return Block(majority(choices, len(self.layer.weights)), (inner[0], inner[1]))


def majority(choices: Integers, n_classes: int) -> Floats:
    """A plane per class from each member's labels: 1 for most votes, shared equally in a tie."""
    votes = np.array([(choices == k + 1).sum(0, dtype=np.uint8) for k in range(n_classes)])
    leading = votes == votes.max(0)
    return np.divide(leading, leading.sum(0, dtype=np.uint8), dtype=np.float32)


def _first_stage(
    data: TrainingSet, options: BpnCpnOptions, n: int, rng: np.random.Generator, progress: Progress
) -> tuple[Sample, WindowNetworks]:
    """The networks, and the training positions from which to build the second stage."""
    size = pattern_size(options.window, max(data.n_channels, data.n_classes))
    sample = Sample.of(data.crops, options.patterns, size, rng)
    patterns = sample.collect(partial(patterns_at, window=options.window))
    networks = trained_networks(patterns, sample.classes, n, options, rng, progress)
    return sample.thinned(_PER_CLASS, rng), networks


def _second_stage(windows: Floats, sample: Sample, window: int) -> Competition:
    layer = Competition.euclidean(window, class_means(windows, sample.classes), windows)
    # Votes often tie exactly. The first class is to win then, whichever way a tile's sums round.
    handicaps = _TIE_BREAK * np.arange(len(layer.biases), dtype=np.float32)
    return replace(layer, biases=layer.biases - handicaps[:, None])


def _voted_patterns(
    pixels: Floats,
    centres: Integers,
    networks: WindowNetworks,
    counts: tuple[int, ...],
    progress: Progress,
) -> Floats:
    """(values, centres, counts): windows of the vote of the first so many networks.

    The networks see only the pixels in those windows, which are few of a crop's.
    """
    positions = window_positions(pixels.shape[1:], centres, networks.window)
    needed = np.zeros(pixels[0].size, bool)
    needed[positions] = True
    voters = np.flatnonzero(needed)
    numbering = np.empty(len(needed), np.intp)
    numbering[voters] = np.arange(len(voters))
    network = networks.network
    step = _CHUNK_VALUES // (network.weights[0].shape[2] + network.biases[0].size)
    parts = []
    for start in range(0, len(voters), step):
        progress(1.0)  # Brief, but for very wide windows; the call lets those be cancelled.
        patterns = patterns_at(pixels, voters[start : start + step], networks.window)
        parts.append(winners(network.scores(patterns).swapaxes(0, 1)))
    choices = np.concatenate(parts, axis=1)
    n_classes = network.weights[-1].shape[1]
    places = numbering[positions]
    return np.stack([gathered(majority(choices[:n], n_classes), places) for n in counts], axis=-1)


def _held_out_scores(
    data: TrainingSet, options: BpnCpnOptions, rng: np.random.Generator, progress: Progress
) -> dict[int, float]:
    """By n, the mean over classes of the accuracy on their held-out marks."""
    shares: dict[int, dict[int, list[float]]] = {}
    for fold, (kept, held) in enumerate(folds(data)):
        # The networks learn independently, so one training serves every n.
        report = part_of(progress, fold / FOLDS, (fold + 1) / FOLDS)
        sample, networks = _first_stage(kept, options, max(_CANDIDATES), rng, report)
        voted = partial(_voted_patterns, networks=networks, counts=_CANDIDATES, progress=report)
        windows = np.moveaxis(sample.collect(voted), -1, 0)
        layers = [_second_stage(each, sample, options.window) for each in windows]
        budget = sum(map(len, sample.centres))
        for crop, chosen in zip(data.crops, _thinned(data, held, budget, rng), strict=True):
            if not len(chosen):
                continue
            rows, columns, classes, groups = (each[chosen] for each in crop.marked)
            windows = np.moveaxis(voted(crop.pixels, flat_centres(crop, rows, columns)), -1, 0)
            for n, layer, patterns in zip(_CANDIDATES, layers, windows, strict=True):
                right = layer.winners_of(patterns) == classes + 1
                for index, share in shares_by_mark(right, classes, groups):
                    shares.setdefault(n, {}).setdefault(index, []).append(share)
    return {n: float(np.mean([*map(np.mean, each.values())])) for n, each in shares.items()}


def _thinned(
    data: TrainingSet, held: list[NDArray[np.bool_]], budget: int, rng: np.random.Generator
) -> list[Integers]:
    """Per crop, some of its held-out pixels: about ``budget`` in all, and as many of each mark."""
    chosen = [np.flatnonzero(each) for each in held]
    groups = [crop.marked.groups[at] for crop, at in zip(data.crops, chosen, strict=True)]
    sizes = [np.bincount(each) for each in groups]
    per_mark = budget / sum(np.count_nonzero(each) for each in sizes)
    return [
        at[rng.random(len(at)) * size[group] < per_mark]
        for at, group, size in zip(chosen, groups, sizes, strict=True)
    ]
