"""What a front end asks for, and when the last model will do for it."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from ...core.objects.kinds import Kinds
from ...core.registry import DEFAULT_METHOD, method_named
from ...data.annotations import Annotations
from ...data.classes import LabelClass, merged_classes
from ...data.image import Image
from ..model.model import Model
from ..prediction.prediction import LABELS, output_kinds
from ..tiling.result import Result
from ..training.job import TrainingJob
from ..training.settings import TrainingSettings


@dataclass(frozen=True)
class Training:
    """The arguments of `prepare`. Images and painted marks are compared by identity."""

    images: tuple[Image, ...]
    annotations: tuple[Annotations | None, ...]
    method: str = DEFAULT_METHOD
    options: Mapping[str, Any] = field(default_factory=dict)
    settings: TrainingSettings = field(default_factory=TrainingSettings)
    kinds: Kinds | None = None


@dataclass(frozen=True)
class Request:
    """What a front end wants to show."""

    #: What to learn from, or a model to use as it is.
    source: Training | Model
    image: Image
    outputs: tuple[str, ...] = (LABELS,)
    within: Annotations | None = None
    #: Labels that were approved, to show in place of the model's.
    frozen: Result | None = None
    #: Those of the image, which its objects follow.
    corrections: Annotations | None = None

    @property
    def offered(self) -> list[str]:
        """The outputs that its model will have."""
        source, method = self.source, method_named(self.source.method)
        own = source.objects if isinstance(source, Model) else source.settings.objects
        return list(output_kinds(method, method.outlined or bool(own and method.supervised)))


def reused(
    job: TrainingJob, model: Model, old: Training, new: Training
) -> tuple[TrainingJob, Model] | None:
    """What ``new`` would give, if only the list of classes or an adjustable option differs."""
    specs = method_named(new.method).options.specs()
    adjustable = {s.name: new.options.get(s.name, s.default) for s in specs if s.adjustable}
    of_objects = new.settings.adjustments()
    before, now = (
        replace(
            each,
            annotations=(),
            options={**each.options, **adjustable},
            settings=replace(each.settings, **of_objects),  # type: ignore[arg-type]
            kinds=None,
        )
        for each in (old, new)
    )
    # Training again reports a bad value in the usual way.
    with suppress(ValueError):
        if before == now and (classes := _classes_for_same_marks(job, old, new)) is not None:
            if not model.fitted.own_classes():
                model = replace(model, classes=classes)
            if model.objects:
                model = model.adjusted(**of_objects).sorting(new.kinds)
            return replace(job, classes=classes), model.adjusted(**adjustable)
    return None


def _classes_for_same_marks(
    job: TrainingJob, old: Training, new: Training
) -> tuple[LabelClass, ...] | None:
    if old.annotations == new.annotations:
        return job.classes
    before, now = ([each or Annotations() for each in t.annotations] for t in (old, new))
    if any(
        a.painted is not b.painted or a.shapes != b.shapes for a, b in zip(before, now, strict=True)
    ):
        return None
    (listed, old_ids), (classes, new_ids) = (
        merged_classes([each.classes for each in marks]) for marks in (before, now)
    )
    # Names join the classes of several images, and paint may hold ids that no list has.
    same_ids = all(a.items() <= b.items() for a, b in zip(old_ids, new_ids, strict=True))
    return classes if same_ids and listed == job.classes else None
