"""Any Labels layer as a result to measure."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from napari.layers import Labels

from ...core.method import Progress
from ...data.annotations import Annotations
from ...data.classes import LabelClass
from ...data.image import Image
from ...pipeline.tiling.result import Result
from .geometry import PaintOnImage
from .marks import LEGEND
from .overlay import Overlay
from .source import Source


class Labelling(NamedTuple):
    layer: Labels
    source: Source
    image: Image
    corrections: Annotations
    #: If the layer shows a model's result.
    overlay: Overlay | None

    @property
    def classes(self) -> tuple[LabelClass, ...]:
        if self.overlay:
            return self.overlay.classes
        return tuple(self.layer.metadata.get(LEGEND, {}).values())

    def result(self, ignored: set[int]) -> Callable[[Progress], Result]:
        """What gives the result on any thread, with just these classes marked as ignored."""
        classes = tuple(
            each._replace(name=each.name.removesuffix("*") + "*" * (each.id in ignored))
            for each in self.classes
        )
        if self.overlay:
            get = self.overlay.result(self.corrections, self.image)
            return lambda progress: replace(get(progress), classes=classes)
        image = self.image
        seen = PaintOnImage(self.layer, self.source.frame(), image, regions=True)
        labels = Image((seen,), image.label_axes, image.spacing, image.calibrated)
        return lambda _: Result.of_labels(labels, classes)
