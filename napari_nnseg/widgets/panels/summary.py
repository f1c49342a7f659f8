"""The words that a dock has for a result."""

from collections.abc import Mapping

from ...pipeline.live import controller as live
from ...pipeline.model.model import Model
from ..workspace import Workspace
from .status import Status

_PREVIEW = "Only what is in view is labelled. Files > Result saves it all."
_TOO_MUCH = (
    "Only the middle of so large a view is labelled. Zoom in, or work at a lower resolution."
)


class Summary:
    def __init__(self, workspace: Workspace, status: Status) -> None:
        self._workspace, self._status = workspace, status
        self._model: Model | None = None
        self._notes: list[str] = []
        self._headline = self._extent = self._said = ""

    def show(self, event: object) -> None:
        """Only what is new is said, so that a pan wipes no other message."""
        match event:
            case live.Ready(prediction, _, whole, notes):
                self._model, self._said = self._workspace.session.model, ""
                count = len(prediction.model.ids)
                self._headline = f"{count} classes." if count > 1 else "Labelled."
                self._notes, self._extent = [*notes, *self._remarks()], "" if whole else _PREVIEW
                return  # The labels come first.
            case live.Shown(complete):
                self._extent = self._extent and (_PREVIEW if complete else _TOO_MUCH)
            case live.Scored(accuracy):
                self._headline = self._scores(accuracy)
            case _:
                return
        text = "\n".join([self._headline, *self._notes, self._extent]).strip()
        if text != self._said:
            self._said = text
            self._status.say(text)

    def _remarks(self) -> list[str]:
        current, remarks = self._workspace.required(), []
        if any(each.corrected for each in current.overlays.values()):
            remarks.append("Your painting is kept in a layer of its own, marked (corrected).")
        if current.marks and (axes := current.source.frame().spanned_by(current.marks.layer)):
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
