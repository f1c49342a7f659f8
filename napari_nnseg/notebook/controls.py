"""The document's setup, as the browser needs it to build and fill its controls."""

from collections.abc import Iterable
from dataclasses import asdict

from ..core.options import Option
from ..core.registry import METHODS, method_named
from ..pipeline.objects.settings import ObjectSettings
from ..pipeline.training.settings import TrainingSettings
from ..study.document import Document
from ..study.objects import around_ids, object_ids
from .messages import Message


def describe_controls(document: Document) -> Message:
    setup = document.setup
    kind = method_named(setup.method)
    sizes = [spec for spec in ObjectSettings.specs() if spec.kind == "float"]
    sized = setup.model.objects if setup.model and setup.model.objects else setup.settings
    return {
        "methods": list(METHODS),
        "method": setup.method,
        "summary": kind.summary,
        "specs": _described((*kind.options.specs(), *TrainingSettings.general_specs())),
        "values": setup.values() | {spec.name: getattr(sized, spec.name) for spec in sizes},
        "objects": object_ids(document),
        "objectSpecs": _described(sizes),
        "around": around_ids(document),
    }


def _described(specs: Iterable[Option]) -> list[Message]:
    return [asdict(spec) | {"kind": spec.kind, "rule": spec.rule} for spec in specs]
