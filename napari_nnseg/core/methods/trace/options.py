"""The settings of the trace method."""

from dataclasses import dataclass

from ...options import AUTO, Options, option
from .examples import LARGEST_TILE, SMALLEST_TILE


@dataclass(frozen=True)
class TraceOptions(Options):
    """The settings of ``trace``."""

    tile: int | str = option(
        AUTO,
        "The side of a tile, in pixels. Larger tiles see more texture and blur boundaries. "
        "Auto follows the size of the rectangles, or of the training tiles.",
        low=SMALLEST_TILE,
        high=LARGEST_TILE,
        auto=True,
        basic=True,
    )
    rule: str = option(
        "discriminant",
        "How features decide a class: a linear discriminant, or the published weighted distance "
        "to each class's mean.",
        choices=("discriminant", "published"),
        basic=True,
    )
    selection: str = option(
        AUTO,
        "How features are chosen: those that average over many lines (steady), or by the paper's "
        "weights. Auto is steady for the discriminant, and statistical for the published rule.",
        choices=(AUTO, "steady", "statistical", "clustering", "clustering-product"),
    )
    keep: int | str = option(
        AUTO,
        "Keep this many of the best features. Auto keeps those of weight 0.5 or more, as "
        "published, or all the steady ones.",
        low=1,
        high=100_000,
        auto=True,
    )
    scales: int = option(
        4, "Scan each tile at this many sizes, each half the last. The paper has 1.", low=1, high=5
    )
    grey: bool = option(False, "Scan the mean of the channels, as the paper does.")
    noise: float = option(
        0.03,
        "A change between pixels under this share of the standard deviation cuts no line.",
        low=0.0,
        high=2.0,
        step=0.01,
    )
    steps: int = option(
        2,
        "A sliding tile stops this many times in its own width. More is finer and slower.",
        low=2,
        high=8,
        adjustable=True,
    )

    @property
    def chosen_selection(self) -> str:
        """``selection``, with "auto" resolved."""
        if self.selection != AUTO:
            return self.selection
        return "statistical" if self.rule == "published" else "steady"
