"""Features of pixels: colour, gradient magnitude and Hessian eigenvalues at a few scales."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ...blocks import Context, Floats, TrainingSet
from ...features.filters import gradient_and_hessian
from ...features.pyramid import aligned, blurred, doubled, filtered, mixed, pooled, strips
from .channels import components, relevance
from .drift import Changes, Drift
from .normalisation import BASE_LEVEL, Centring, WhiteBalance, in_series
from .sampling import Examples, Places

# A line one pixel wide keeps half its contrast among its neighbours, and one of two pixels 3/4.
_KEPT_CONTRAST = 0.8
_N_DERIVATIVES = 3
# Cells 8 pixels wide. Wider features would tell the few marks apart by chance.
_TOP_LEVEL = 3
# Before the logarithm, this share of the median light is added, or it would stretch the noise of a
# dark ground. At least this share of the dimmest objects' light is, or their halos would join them.
_SHARE_OF_GROUND, _SHARE_OF_OBJECTS = 0.6, 0.25
# A colour picture whose median is above this share of its range has a bright field.
_BRIGHT_FIELD = 0.3
# Focus changes the finest derivatives by about this share, and each octave up a third as much.
_DEFOCUS = 0.2


@dataclass(frozen=True)
class DerivativeFeatures:
    """Mixtures of the channels' roots or logarithms, and filters of the first mixture.

    Attributes
    ----------
    level, top_level : int
        The level of the grid that the features lie on, and of the coarsest that they come from.
    offset : ndarray of shape (channels,)
        Added to a pixel before its root or logarithm is taken.
    mixture : ndarray of shape (components, channels)
    log_floor : float or None
        If given, the logarithm is taken, of no less than this. It keeps dim objects apart from the
        ground beside very bright ones.
    filtered : bool
        If not, the components are the only features.
    """

    level: int
    top_level: int
    offset: Floats
    mixture: Floats
    log_floor: float | None = None
    filtered: bool = True
    white_balance: WhiteBalance | None = None
    centring: Centring | None = None

    def __post_init__(self) -> None:
        if not 0 <= self.level <= self.top_level <= 6:
            raise ValueError(f"Levels run from 0 to 6; got {self.level} and {self.top_level}.")

    @classmethod
    def of_colours(
        cls, data: TrainingSet, examples: Examples, around: Places, drift: Drift
    ) -> Self:
        """The components of single pixels."""
        pixels = [crop.pixels for crop in data.crops]
        usual = around.read(pixels)
        marked = examples.places.read(pixels) - drift.black
        dimmest = np.max([np.quantile(marked[k > 0], 0.1, axis=0) for k in examples.targets.T], 0)
        # A power of two, so that one more mark seldom changes it, and cached features stay of use.
        least = _SHARE_OF_OBJECTS * np.exp2(np.round(np.log2(np.maximum(dimmest, 0.01))))
        lift = np.maximum(_SHARE_OF_GROUND * (np.median(usual, axis=0) - drift.black), least)
        offset = (lift - drift.black).astype(np.float32)
        # What is far darker than any training pixel counts as only a little darker.
        floor = 0.75 * float(offset.min())
        channels = cls(0, 2, offset, np.eye(len(offset), dtype="f4"), floor, False)
        mixture, _ = components(channels.toned(usual.T).T, relevance(pixels, examples))
        return replace(channels, mixture=mixture)

    def with_filters(
        self, data: TrainingSet, examples: Examples, around: Places, drift: Drift
    ) -> Self:
        """At half resolution, unless a class is too thin for that."""
        pixels, white = [crop.pixels for crop in data.crops], None
        if data.rgb and drift.strength == 1 and np.median(around.read(pixels)) > _BRIGHT_FIELD:
            means = (pooled(aligned(each, 1 << BASE_LEVEL), BASE_LEVEL) for each in pixels)
            white = WhiteBalance.fit(list(map(self.toned, means)))
        level = 0 if _lost_by_halving(pixels, examples) else 1
        return replace(self, level=level, top_level=_TOP_LEVEL, filtered=True, white_balance=white)

    def halved(self, times: int = 1) -> Self:
        """The same features of the image at half its size."""
        return replace(self, level=self.level + times, top_level=self.top_level + times)

    @property
    def context(self) -> Context:
        if not self.filtered:
            return Context(0, 1 << self.top_level)
        wide = [each.context for each in (self.white_balance, self.centring) if each]
        return in_series(*wide, Context(4 << self.top_level, 1 << self.top_level))

    @property
    def octaves(self) -> Floats:
        """For each feature, how many levels above the grid it comes from; -1 if it is unblurred."""
        if not self.filtered:
            return np.full(len(self.mixture), -1, np.float32)
        levels = np.arange(self.top_level - self.level + 1, dtype=np.float32)
        return np.append(levels.repeat(len(self.mixture) + _N_DERIVATIVES), np.float32(-1))

    @property
    def coarse(self) -> tuple[int, ...]:
        """The features from levels above the grid; all, if there are none such."""
        return tuple(np.flatnonzero(self.octaves >= min(self.octaves.max(), 1)).tolist())

    def toned(self, values: Floats) -> Floats:
        """The root or logarithm of (channels, ...) pixel values."""
        lifted = values.reshape(len(values), -1) + self.offset[:, np.newaxis]
        np.maximum(lifted, np.full(lifted.shape[1], self.log_floor or 0, np.float32), out=lifted)
        return (np.log if self.log_floor else np.sqrt)(lifted, out=lifted).reshape(values.shape)

    def features(self, pixels: Floats) -> Floats:
        """Per level the blurred components and the first's derivatives; then that unblurred."""
        cells = pooled(aligned(pixels, 1 << self.top_level), self.level)
        toned = self.toned(cells)
        planes = mixed(self.mixture, toned)
        if self.white_balance:
            planes -= self.white_balance.offsets(toned, self.level, self.mixture)
        if self.centring:
            self.centring.standardise(planes, self.level)
        if not self.filtered:
            return planes
        features = np.empty((len(self.octaves), *planes.shape[1:]), np.float32)
        features[-1] = planes[0]
        _fill(features[:-1], planes)
        return features

    def colours(self, features: Floats) -> Floats:
        """The features that are the components at the finest level."""
        return features[: len(self.mixture)]

    def drifted(self, patterns: Floats, colours: Floats, changes: Changes) -> Floats:
        """(examples, features) as they would be after a change of light and focus.

        ``colours`` is (examples, channels). Near them, the change is taken to be linear.
        """

        def components_of(values: Floats) -> Floats:
            return self.toned(values.T).T @ self.mixture.T

        def both(values: Floats) -> tuple[Floats, Floats]:
            return components_of(values), components_of(changes.applied(values))

        (before, after), (brighter, brighter_after) = both(colours), both(colours + 0.1)
        slope = ((brighter_after - after) / (brighter - before + 1e-6))[:, :1].clip(0.25, 4)
        if self.white_balance:
            white, white_after = both(np.ones_like(colours))
            before -= self.white_balance.weight * white
            after -= self.white_balance.weight * white_after
        shift = after - slope * before
        if self.centring:
            kept = 1 - self.centring.weight
            shift, slope = kept * (after - before), slope**kept
        drifted, count = patterns * slope, len(self.mixture)
        blur = _DEFOCUS * changes.defocus
        drifted[:, -1:] += shift[:, :1] + blur * (drifted[:, :1] - drifted[:, -1:])
        for octave, start in enumerate(range(0, len(self.octaves) - 1, count + _N_DERIVATIVES)):
            drifted[:, start : start + count] += shift
            drifted[:, start + count : start + count + _N_DERIVATIVES] *= np.exp(-blur / 3**octave)
        return drifted


def _fill(features: Floats, planes: Floats) -> None:
    count = len(planes)
    smooth = blurred(planes, out=features[:count])
    for rows in strips(smooth):
        for at, plane in enumerate(filtered(gradient_and_hessian, smooth[:1], rows), start=count):
            features[at, rows] = plane[0]
    if len(rest := features[count + _N_DERIVATIVES :]):
        half = pooled(smooth)
        coarser = np.empty((len(rest), *half.shape[1:]), np.float32)
        _fill(coarser, half)
        for at in range(len(rest)):
            doubled(coarser[at : at + 1], out=rest[at : at + 1])


def _lost_by_halving(pixels: Sequence[Floats], examples: Examples) -> bool:
    """Whether two classes lose much of their contrast among their neighbours, as hairlines do."""
    marked = examples.places.read(pixels)
    own, near = examples.means(marked), examples.means(examples.places.mean_around(pixels))
    before, after = own[:, np.newaxis] - own, near[:, np.newaxis] - near
    # Classes that barely differ in colour have no contrast to lose.
    slack = 0.1 * marked.var(0).sum() + 1e-9
    return bool(
        np.any((before * after).sum(-1) + slack < _KEPT_CONTRAST * ((before**2).sum(-1) + slack))
    )
