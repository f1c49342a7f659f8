"""What a front end's controls for kinds show and do."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from ..core.blocks import Array
from ..core.method import Progress
from ..core.objects.kinds import Kinds, Threshold
from ..data.annotations import Shape
from ..pipeline.model.model import Model
from .document import Document
from .objects import Taught, examples_of, kinds_from

if TYPE_CHECKING:
    import pandas as pd

_NO_MEASUREMENTS = ("object", "class_id", "region")
_BINS = 48


def measurements(table: "pd.DataFrame") -> list[str]:
    """The columns of a table of objects that a threshold can apply to."""
    return [each for each in table.select_dtypes("number") if each not in _NO_MEASUREMENTS]


def first_measurement(document: Document, names: Sequence[str]) -> str | None:
    """The one to show until the user chooses: that of the threshold, or else a mean intensity."""
    if rule := threshold_of(document):
        return rule.column
    return next((name for name in names if name.startswith("mean_")), None)


def histogram(values: Array) -> tuple[Array, Array]:
    """The counts of the finite values, and the edges of their bins."""
    return np.histogram(values[np.isfinite(values)], _BINS)


def threshold_of(document: Document) -> Threshold | None:
    """None where objects are sorted by example, or not at all."""
    kinds = document.setup.current_kinds()
    return kinds.threshold if kinds else None


def set_threshold(document: Document, column: str | None, value: float) -> None:
    """Call the objects positive from this value of a measurement on, and the others negative."""
    if not column:
        raise ValueError("A threshold needs the table of objects. Tick objects on a class.")
    document.use_kinds(Kinds(("negative", "positive"), Threshold(column, float(value))))


def examples_text(document: Document) -> str:
    """Such as "Examples: 2 bright, 3 dim."; nothing where there are none."""
    counts = _counts(examples_of(document))
    listed = ", ".join(f"{count} {name}" for name, count in sorted(counts.items()))
    return listed and f"Examples: {listed}." + " Add a second kind." * (len(counts) < 2)


class ExampleWatcher:
    """Notices when a document's examples of kinds have changed, by a click or by undo."""

    def __init__(self, document: Document) -> None:
        self.document, self._learned = document, examples_of(document)

    def changed(self) -> bool:
        """Whether they differ from those of the last `job`."""
        return examples_of(self.document) != self._learned

    def job(self, model: Model | None) -> Callable[[Progress], Kinds] | None:
        """What to run for `Document.use_kinds`, once for each change.

        Where too few examples are left, the rule that they gave is dropped at once.
        """
        if not (model and model.objects and self.changed()):
            return None
        document = self.document
        examples = self._learned = examples_of(document)
        if len(_counts(examples)) > 1:
            images = [Taught(document.image(name), document.corrections(name)) for name in examples]
            return partial(kinds_from, model, images)
        if not threshold_of(document):
            document.use_kinds(None)
        return None


def _counts(examples: Mapping[str, Sequence[Shape]]) -> Counter[str]:
    return Counter(shape.name for shapes in examples.values() for shape in shapes)
