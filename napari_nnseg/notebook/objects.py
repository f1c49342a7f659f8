"""The kernel's half of the panel of objects: its tools, kinds and table."""

from collections.abc import Sequence
from typing import Any
from uuid import uuid4

import numpy as np

from ..pipeline.live.objects import ObjectCanvas
from ..pipeline.live.runner import Dispatch
from ..pipeline.measuring.objects import Measured
from ..pipeline.model.model import Model
from ..study import kinds
from ..study.document import Document
from ..study.object_tools import FIND, PREVIEW, centre_of, outline_in, use_tool
from ..study.objects import Points, adjust, count_text, forget_kinds
from .jobs import Job
from .messages import Link, Message
from .outlines import outline
from .pages import page_of


class Objects:
    """Those of the image on show. Call it with the labeller's lock held."""

    #: The methods that a browser may call as commands, and those that answer its requests.
    ALLOWED = ("use", "adjust", "set_threshold", "clear_kinds", "measure")
    ASKED = ("find", "locate", "histogram", "rows")

    def __init__(self, document: Document, link: Link, dispatch: Dispatch) -> None:
        self.document, self._link = document, link
        self.examples = kinds.ExampleWatcher(document)
        self._learning, self._measuring = Job(dispatch, self.tell), Job(dispatch, self.tell)
        self._name, self._version = "", ""
        self._canvas: ObjectCanvas | None = None
        self._measured: Measured | None = None

    @property
    def learning(self) -> bool:
        return self._learning.share is not None

    def show(self, name: str, canvas: ObjectCanvas | None) -> None:
        if canvas is not self._canvas:
            self._measuring.cancel()
            self._name, self._canvas = name, canvas
            self._fill(canvas.measured if canvas else None)

    def learn(self, model: Model | None) -> None:
        """Learn the kinds again if their examples have changed."""
        if job := self.examples.job(model):
            self._learning.start(job, self.document.use_kinds)

    def close(self) -> None:
        self._measuring.cancel()

    def tell(self) -> None:
        document, measured, rule = self.document, self._measured, kinds.threshold_of(self.document)
        names = kinds.measurements(measured.table) if measured else []
        text = count_text(measured) or (PREVIEW if self._canvas else "There are no objects yet.")
        if (share := self._measuring.share) is not None:
            text = f"Measuring: {share:.0%}"
        message = {
            "type": "objects",
            "version": self._version,
            "text": f"{text} Learning kinds…" if self.learning else text,
            "problem": self._learning.problem or self._measuring.problem,
            "unmeasured": bool(self._canvas and not measured and share is None),
            "measurements": names,
            "measurement": kinds.first_measurement(document, names),
            "sorted": bool(measured and "kind" in measured.table),
            "threshold": rule and vars(rule),
            "examples": kinds.examples_text(document) if self._canvas else "",
        }
        self._link.tell(message)

    def use(
        self, tool: str, points: Points, plane: Sequence[int], class_id: int, kind: str
    ) -> None:
        canvas = self._shown()
        named = self._named(plane)
        use_tool(self.document, self._name, canvas, tool, points, named, class_id, kind)

    def adjust(self, **values: Any) -> None:
        adjust(self.document, **values)

    def set_threshold(self, column: str, value: float) -> None:
        self._learning.cancel()
        kinds.set_threshold(self.document, column, value)

    def clear_kinds(self) -> None:
        self._learning.cancel()
        forget_kinds(self.document)

    def measure(self) -> None:
        self._measuring.start(self._shown().everything, self._fill)

    def find(self, point: Sequence[float], plane: Sequence[int]) -> Message:
        """The object at a point. In a preview it has no row."""
        canvas = self._shown()
        found = use_tool(self.document, self._name, canvas, FIND, [point], self._named(plane))
        assert found
        number, shape = found
        position = number - 1 if canvas.measured else None
        return {"position": position, "outline": outline(shape, canvas.prediction.image)}

    def locate(self, position: int, version: str) -> Message:
        """The object of a row."""
        if not (self._measured and version == self._version):
            raise ValueError("The objects have just changed. Click the row again.")
        plane, _, _ = centre_of(self._measured, position + 1)
        shape = outline_in(self._measured, position + 1, plane)
        return {"position": position, "outline": outline(shape, self._shown().prediction.image)}

    def histogram(self, column: str) -> Message:
        known = self._measured and column in self._measured.table
        values = self._measured.table[column] if self._measured and known else ()
        counts, edges = kinds.histogram(np.asarray(values, float))
        return {"counts": counts.tolist(), "low": float(edges[0]), "high": float(edges[-1])}

    def rows(self, **which: Any) -> Message:
        return page_of(self._measured.table, **which) if self._measured else {}

    def _shown(self) -> ObjectCanvas:
        if self._canvas is None:
            raise ValueError("There are no objects yet. Tick objects on a class, and mark it.")
        return self._canvas

    def _named(self, plane: Sequence[int]) -> dict[str, int]:
        return dict(zip(self._shown().layout.plane_axes, plane, strict=True))

    def _fill(self, measured: Measured | None) -> None:
        self._measured, self._version = measured, uuid4().hex
        self.tell()
