"""The words that a dock has for a result."""

from collections.abc import Mapping

from ...pipeline.live import controller as live
from ...pipeline.recipe import Recipe
from ..workspace import Workspace

_PREVIEW = "Only what is in view is labelled. Files > Result saves it all."
_TOO_MUCH = (
    "Only the middle of so large a view is labelled. Zoom in, or work at a lower resolution."
)


class Summary:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._model: Recipe | None = None
        self._notes: list[str] = []
        self._headline = self._extent = self._said = ""

    def after(self, event: live.Event) -> str:
        """Empty if there is nothing new to say, so that a pan wipes no other message."""
        match event:
            case live.Ready(prediction, _, whole, notes):
                self._model, self._said = prediction.model, ""
                count = len(prediction.model.ids)
                self._headline = f"{count} classes." if count > 1 else "Labelled."
                self._notes, self._extent = [*notes, *self._remarks()], "" if whole else _PREVIEW
                return ""  # The labels come first.
            case live.Shown(complete):
                self._extent = self._extent and (_PREVIEW if complete else _TOO_MUCH)
            case live.Scored(accuracy):
                self._headline = self._scores(accuracy)
            case _:
                return ""
        before, self._said = (
            self._said,
            "\n".join([self._headline, *self._notes, self._extent]).strip(),
        )
        return "" if self._said == before else self._said

    def _remarks(self) -> list[str]:
        subject, remarks = self._workspace.required(), []
        if any(each.corrected for each in subject.overlays.values()):
            remarks.append("Your painting is kept in a layer of its own, marked (corrected).")
        if subject.marks and (axes := subject.source.frame().spanned_by(subject.marks.layer)):
            remarks.append(
                f"The marks have no {axes}, so they count on the plane that was in view."
            )
        return remarks

    def _scores(self, accuracy: Mapping[int, float]) -> str:
        assert self._model
        if accuracy:
            shares = (
                f"{c.name} {accuracy[c.id]:.0%}" for c in self._model.classes if c.id in accuracy
            )
            return "Held-out accuracy: " + ", ".join(shares)
        if self._model.fitted.supervised:
            return "Draw two marks of a class to see its held-out accuracy."
        return self._headline
