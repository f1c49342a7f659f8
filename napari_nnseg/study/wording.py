"""The sentences that every front end has for how far a model can be trusted."""

from collections.abc import Sequence

from ..core.features.tokens import DINOV2_SMALL
from ..core.registry import PRETRAINED
from ..data.classes import LabelClass
from ..pipeline.backbone.weights import SOURCES, at_hand
from ..pipeline.training.validation import HeldOut

#: An image is flagged from this share of unfamiliar pixels on.
UNFAMILIAR = 0.25
#: On images left out, a class's accuracy below the first or share error above the second is poor.
POOR_ACCURACY, POOR_SHARE_ERROR = 0.8, 0.1
DRAFT = "For now these are adaptive's labels. Pretrained features are being computed."


def held_out_text(scores: HeldOut, classes: Sequence[LabelClass]) -> str:
    """Empty where there is no score. Those of `pretrained` come with those of `adaptive`."""
    text = _scores_text(scores, classes)
    if not (text and (plain := scores.without_weights)):
        return text
    shares = (f"{c.name} {plain.accuracy[c.id]:.0%}" for c in classes if c.id in plain.accuracy)
    off = (
        f"; off by {100 * max(plain.share_error.values()):.0f} points" if plain.share_error else ""
    )
    return f"{text} With adaptive alone: {', '.join(shares)}{off}."


def offer_text(scores: HeldOut, method: str) -> str:
    """Empty unless the scores on images left out are poor, and `pretrained` is still to try."""
    poor = (
        min(scores.accuracy.values(), default=1) < POOR_ACCURACY
        or max(scores.share_error.values(), default=0) > POOR_SHARE_ERROR
    )
    if method == PRETRAINED or not (scores.by_image and poor):
        return ""
    cost = "" if at_hand() else f" It first downloads {SOURCES[DINOV2_SMALL].described}."
    return f"The method pretrained often carries better to unmarked images.{cost}"


def _scores_text(scores: HeldOut, classes: Sequence[LabelClass]) -> str:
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
