"""Draw a few rectangles on an image and get labels.

Each public name is imported on first use, so that importing the package costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ._version import __version__ as __version__

if TYPE_CHECKING:
    from .data.annotations import Annotations as Annotations
    from .data.annotations import Shape as Shape
    from .data.classes import LabelClass as LabelClass
    from .io.annotations.files import read_annotations as read_annotations
    from .io.annotations.files import write_annotations as write_annotations
    from .io.images.opening import read_image as read_image
    from .io.results.exports import write_result as write_result
    from .io.results.label_files import read_labels as read_labels
    from .io.results.outputs import write_labels as write_labels
    from .io.results.outputs import write_objects as write_objects
    from .io.results.tables import write_table as write_table
    from .notebook.widget import annotate as annotate
    from .pipeline.measuring.areas import class_areas as class_areas
    from .pipeline.measuring.objects import measure_objects as measure_objects
    from .pipeline.model.model import Model as Model
    from .pipeline.model.model import load as load
    from .pipeline.scripting import segment as segment
    from .pipeline.scripting import train as train
    from .study.batch.running import predict_files as predict_files
    from .study.study import Study as Study

_HOMES = {
    "Annotations": "data.annotations",
    "LabelClass": "data.classes",
    "Model": "pipeline.model.model",
    "Shape": "data.annotations",
    "Study": "study.study",
    "annotate": "notebook.widget",
    "class_areas": "pipeline.measuring.areas",
    "load": "pipeline.model.model",
    "measure_objects": "pipeline.measuring.objects",
    "predict_files": "study.batch.running",
    "read_annotations": "io.annotations.files",
    "read_image": "io.images.opening",
    "read_labels": "io.results.label_files",
    "segment": "pipeline.scripting",
    "train": "pipeline.scripting",
    "write_annotations": "io.annotations.files",
    "write_labels": "io.results.outputs",
    "write_objects": "io.results.outputs",
    "write_result": "io.results.exports",
    "write_table": "io.results.tables",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
