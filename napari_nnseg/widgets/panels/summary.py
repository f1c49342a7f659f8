"""The words that a dock has for a result."""

from ...pipeline.live import controller as live
from ...pipeline.live.objects import ObjectCanvas
from ...pipeline.model.model import Model
from ...pipeline.prediction.prediction import OBJECTS
from ...pipeline.training.validation import HeldOut
from ...study.objects import count_text
from ...study.wording import DRAFT, held_out_text, unfamiliar_text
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
        self._headline = self._unfamiliar = self._extent = self._said = ""

    def show(self, event: object) -> None:
        """Only what is new is said, so that a pan wipes no other message."""
        match event:
            case live.Ready(prediction, canvases, whole, notes):
                self._model, self._said = self._workspace.session.model, ""
                self._unfamiliar = ""
                count = len(prediction.model.ids)
                self._headline = f"{count} classes." if count > 1 else "Labelled."
                self._notes, self._extent = [*notes, *self._remarks()], "" if whole else _PREVIEW
                if isinstance(objects := canvases.get(OBJECTS), ObjectCanvas):
                    self._notes.insert(0, count_text(objects.measured))
                return  # The labels come first.
            case live.Drafted():
                self._said = DRAFT
                return self._status.say(DRAFT)
            case live.Shown(complete):
                self._extent = self._extent and (_PREVIEW if complete else _TOO_MUCH)
            case live.Compared(unfamiliar):
                self._unfamiliar = unfamiliar_text(unfamiliar)
            case live.Scored(scores):
                self._headline = self._scores(scores)
            case _:
                return
        text = "\n".join(
            filter(None, [self._headline, self._unfamiliar, *self._notes, self._extent])
        )
        if text != self._said:
            self._said = text
            self._status.say(text)

    def _remarks(self) -> list[str]:
        current, study = self._workspace.required(), self._workspace.study
        if study and study.approval(current.name):
            return ["Approved: these labels are frozen."]
        if current.marks and (axes := current.source.frame().spanned_by(current.marks.layer)):
            return [f"The marks have no {axes}, so they count on the plane that was in view."]
        return []

    def _scores(self, scores: HeldOut) -> str:
        assert self._model
        hint = "Draw two marks of a class to see its held-out accuracy."
        otherwise = hint if self._model.fitted.supervised else self._headline
        return held_out_text(scores, self._model.classes) or otherwise
