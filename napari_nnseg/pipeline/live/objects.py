"""The live canvas of a model's objects."""

from ...core.method import Progress
from ..measuring.objects import Measured, measured
from ..objects.preview import previewed
from ..prediction.corrections import corrected
from ..prediction.prediction import OBJECTS, Prediction
from .canvas import Canvas
from .requests import Request


class ObjectCanvas(Canvas):
    """Where the whole is computed, it has the table too. Of a slide it is only a preview.

    Attributes
    ----------
    labels : Result
        What the objects are made of, with the corrections.
    measured : Measured or None
    """

    def __init__(
        self, prediction: Prediction, request: Request, whole: bool, progress: Progress
    ) -> None:
        self.labels = request.frozen or corrected(prediction.result(), request.corrections)
        self.measured: Measured | None = None
        if whole:
            self.measured = measured(self.labels, prediction.image, progress=progress)
        ids = self.measured.objects.ids if self.measured else previewed(self.labels)
        super().__init__(prediction, OBJECTS, ids)

    def everything(self, progress: Progress) -> Measured:
        """All the objects and their table. For a slide, this is the pass over it."""
        return self.measured or measured(self.labels, self.prediction.image, progress=progress)
