"""A linear probe: from tokens to what each class's score gains or loses in each cell."""

from dataclasses import dataclass

import numpy as np

from ...blocks import Block, Context, Floats, Window
from ...features.pyramid import Level, aligned, doubled, pooled
from ...features.tokens import TokenFeatures, Tokens, shared
from ..adaptive.log_odds import among, from_probabilities, to_probabilities

#: Interpolating twice, to the log odds' grid and on to pixels, reads no more cells than this.
RIM = 2


@dataclass(frozen=True)
class Probe:
    """Predicts how far each class's share of a cell lies from its usual share.

    Attributes
    ----------
    classes : tuple of int
        Those that it tells apart, from 0. What they hold together stays as it was.
    centring : float
        The share of a window's mean token that is taken from its tokens. It is mostly the slide's
        own look, which says nothing of the classes unless they fill whole windows.
    slopes : ndarray of shape (width, classes)
    intercepts : ndarray of shape (classes,)
    usual : ndarray of shape (classes,)
        The mean shares that the sharp features gave around the marks.
    discount : float
        How much of the sharp features' own departure from ``usual`` is taken from the prediction.
        Where both agree, little is then left to move an outline.
    trust : ndarray of shape (classes,)
        The log odds that a whole share adds.
    skill : ndarray of shape (classes,)
        The correlation of the prediction with the shares, where it had not learned from them.
    """

    features: TokenFeatures
    classes: tuple[int, ...]
    centring: float
    slopes: Floats
    intercepts: Floats
    usual: Floats
    discount: float
    trust: Floats
    skill: Floats

    def __post_init__(self) -> None:
        each = self.slopes.shape[1:], self.intercepts.shape, self.usual.shape, self.trust.shape
        if set(each) != {(len(self.classes),)}:
            raise ValueError(f"The probe's parts do not fit its {len(self.classes)} classes.")

    @property
    def context(self) -> Context:
        """What the windows need."""
        return self.features.context(self.features.level, self.features.side, RIM)

    def joined(
        self, odds: Level, part: Window, block: Block, windows: list[Tokens] | None = None
    ) -> Level:
        """Add the probe's scores to the sharp features' log odds, for the block's inner pixels.

        Parameters
        ----------
        odds : Level
            Of ``part`` of the block, which starts on a cell. They may be overwritten.
        windows : list of Tokens, optional
            The block's, if they are at hand.
        """
        features, count = self.features, len(self.classes)
        cells = features.cells(block, RIM)
        if not (windows := features.tokens(block, cells) if windows is None else windows):
            return odds
        shares = cell_shares(odds, self.classes, features.level)
        ours, theirs = shared(in_cells(part, features.level), cells)
        scored = (each._replace(values=self._predicted(each.values)) for each in windows)
        predicted, seen = np.split(features.blended(scored, cells, count + 1)[theirs], [count], 2)
        scores = np.zeros_like(shares)
        scores[ours] = self.trust * (predicted - self.discount * seen * (shares[ours] - self.usual))
        gains = np.ascontiguousarray(np.moveaxis(scores[..., 1:] - scores[..., :1], 2, 0))
        planes, level = odds
        gains = doubled(gains, features.level - level)[:, : planes.shape[1], : planes.shape[2]]
        if count > len(planes):
            planes += gains
            return odds
        chances, chosen = to_probabilities(planes), list(self.classes)
        within = to_probabilities(among(planes, self.classes) + gains)
        chances[chosen] = chances[chosen].sum(0) * within
        return Level(from_probabilities(chances), level)

    def _predicted(self, tokens: Floats) -> Floats:
        """With a last plane of ones, which blends to how much of a cell was not blank."""
        predicted = (
            centred(tokens.astype(np.float32) @ self.slopes, self.centring) + self.intercepts
        )
        return np.dstack([predicted, np.ones_like(predicted[..., 0])])


def centred(values: Floats, share: float) -> Floats:
    """(rows, columns, planes), less a share of their mean."""
    return values - share * values.mean((0, 1))


def cell_shares(odds: Level, classes: tuple[int, ...], level: int) -> Floats:
    """(rows, columns, classes): how these classes share each cell of ``level`` among them."""
    times = level - odds.level
    chances = to_probabilities(among(odds.planes, classes))
    return np.moveaxis(pooled(aligned(chances, 1 << times), times), 0, 2)


def in_cells(window: Window, level: int) -> Window:
    """The cells that a window of pixels touches."""
    rows, columns = (slice(span.start >> level, -(-span.stop >> level)) for span in window)
    return rows, columns
