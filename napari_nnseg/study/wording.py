"""The sentences that every front end has for how far a model can be trusted."""

from collections.abc import Sequence

from ..data.classes import LabelClass
from ..pipeline.training.validation import HeldOut

#: An image is flagged from this share of unfamiliar pixels on.
UNFAMILIAR = 0.25


def held_out_text(scores: HeldOut, classes: Sequence[LabelClass]) -> str:
    """Empty where there is no score."""
    shares = [f"{c.name} {scores.accuracy[c.id]:.0%}" for c in classes if c.id in scores.accuracy]
    if not shares:
        return ""
    if not scores.by_image:
        return f"Held-out accuracy: {', '.join(shares)}."
    text = f"Held-out accuracy, on images left out: {', '.join(shares)}."
    if not scores.share_error:
        return text
    points = 100 * max(scores.share_error.values())
    return f"{text} Their shares were off by {points:.0f} points, for the worst class."


def unfamiliar_text(share: float | None) -> str:
    """Empty where the model cannot tell."""
    if share is None:
        return ""
    advice = " Check its labels, and mark it too." if share >= UNFAMILIAR else ""
    return f"Unfamiliar: {share:.0%} of this image is unlike what the model learned from.{advice}"
