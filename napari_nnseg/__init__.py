"""Draw a few rectangles on an image and get labels.

Each public name is imported on first use, so that importing the package costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .io.annotation_files import read_annotations as read_annotations
    from .io.annotation_files import write_annotations as write_annotations
    from .io.batch import predict_files as predict_files
    from .io.images import read_image as read_image
    from .io.outputs import write_labels as write_labels
    from .io.tables import write_table as write_table
    from .notebook.widget import annotate as annotate
    from .pipeline.annotations import Annotations as Annotations
    from .pipeline.annotations import Shape as Shape
    from .pipeline.classes import LabelClass as LabelClass
    from .pipeline.measurements import class_areas as class_areas
    from .pipeline.model import Model as Model
    from .pipeline.model import load as load
    from .pipeline.objects import measure_objects as measure_objects
    from .pipeline.training import segment as segment
    from .pipeline.training import train as train

__version__ = "0.1.0"

_HOMES = {
    "Annotations": "pipeline.annotations",
    "LabelClass": "pipeline.classes",
    "Model": "pipeline.model",
    "Shape": "pipeline.annotations",
    "annotate": "notebook.widget",
    "class_areas": "pipeline.measurements",
    "load": "pipeline.model",
    "measure_objects": "pipeline.objects",
    "predict_files": "io.batch",
    "read_annotations": "io.annotation_files",
    "read_image": "io.images",
    "segment": "pipeline.training",
    "train": "pipeline.training",
    "write_annotations": "io.annotation_files",
    "write_labels": "io.outputs",
    "write_table": "io.tables",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
