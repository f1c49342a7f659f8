"""What `adaptive` learned, and how its parts together give log odds."""

from dataclasses import dataclass

from ...blocks import Block, Context, Floats
from ...features.pyramid import Level, doubled
from .exemplars import Exemplars
from .log_odds import among, from_probabilities, to_probabilities
from .pixel_stage import PixelStage
from .texture_stage import TextureStage


@dataclass(frozen=True)
class Stages:
    """Either stage may be missing, but not both.

    Attributes
    ----------
    broad : tuple of int
        The classes that ``texture_stage`` tells apart, from 0.
    errors : ndarray
        As `TrainingRun.errors`.
    pixel_weight : float
        How much the first stage's log odds count among the broad classes, beside the second's.
    join_level : int
        The level on which the two are joined, and on which the exemplars lie.
    """

    pixel_stage: PixelStage | None
    texture_stage: TextureStage | None
    broad: tuple[int, ...]
    errors: Floats
    pixel_weight: float = 0.0
    join_level: int = 0
    exemplars: Exemplars | None = None

    def __post_init__(self) -> None:
        if not (self.pixel_stage or self.texture_stage):
            raise ValueError("An adaptive model needs at least one of its two stages.")
        n_classes = self._stages[0].n_classes
        n_broad = self.texture_stage.n_classes if self.texture_stage else 0
        if len(self.broad) != n_broad or len(set(self.broad) & set(range(n_classes))) != n_broad:
            raise ValueError(f"{n_broad} of {n_classes} classes must be broad; got {self.broad}.")
        if not 0 <= self.join_level <= min(stage.extractor.level for stage in self._stages):
            raise ValueError(f"The stages cannot be joined on level {self.join_level}.")

    @property
    def _stages(self) -> list[PixelStage | TextureStage]:
        return [stage for stage in (self.pixel_stage, self.texture_stage) if stage]

    @property
    def context(self) -> Context:
        contexts = [stage.context for stage in self._stages]
        if self.pixel_stage and self.exemplars:
            margin, alignment = Exemplars.context(self.join_level)
            contexts.append(Context(self.pixel_stage.extractor.context.margin + margin, alignment))
        return Context(*map(max, zip(*contexts, strict=True)))

    def odds(self, block: Block) -> Level:
        """Each class's log odds against the first, for all the block's pixels."""
        first, second = self.pixel_stage, self.texture_stage
        textures = second.odds(block.features(second.extractor)) if second else None
        if not first:
            assert textures
            return textures
        odds = first.odds(features := block.features(first.extractor))
        if textures:
            odds = self.joined(odds, textures)
        if self.exemplars:
            self.exemplars.applied(odds.planes, features)
        return odds

    def joined(self, pixels: Level, textures: Level) -> Level:
        """What the first stage leaves to the broad classes, the two share out among them."""
        first, second = (doubled(e.planes, e.level - self.join_level) for e in (pixels, textures))
        second = second[:, : first.shape[1], : first.shape[2]]
        second = second + self.pixel_weight * among(first, self.broad)
        if len(second) == len(first):
            return Level(second, self.join_level)
        shares, broad = to_probabilities(first), list(self.broad)
        shares[broad] = shares[broad].sum(0) * to_probabilities(second)
        return Level(from_probabilities(shares), self.join_level)
