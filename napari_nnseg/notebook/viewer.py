"""The widget that users hold: its results for the next cell, and its link to the browser."""

from pathlib import Path
from typing import Any
from uuid import uuid4

import anywidget
import traitlets

from ..data.annotations import Annotations, AnnotationsLike
from ..pipeline.model.model import Model
from ..pipeline.prediction.corrections import corrected
from ..pipeline.tiling.result import Result
from ..study.labelling import lazily
from ..study.study import Study
from .backend import Backend
from .reruns import on_rerun
from .storage import Storage
from .tiles import is_lazy

_BROWSER = Path(__file__).with_name("browser")
_MODULES = {path.name: path.read_text("utf-8") for path in _BROWSER.glob("*.js")}


class Viewer(anywidget.AnyWidget):
    """Made by `annotate`."""

    _esm = _MODULES["loader.js"]
    _css = (_BROWSER / "style.css").read_text("utf-8")
    _modules = traitlets.Dict(_MODULES).tag(sync=True)
    _scene = traitlets.Dict().tag(sync=True)
    _comm_id = traitlets.Unicode().tag(sync=True)
    _replaced = traitlets.Bool().tag(sync=True)

    def __init__(self, storage: Storage, live: bool, height: int) -> None:
        self._backend = Backend(storage, live, self.send, self._rebuild)
        self._labelled: tuple[Model, Any] | None = None
        scene, id = self._backend.scene() | {"height": height}, uuid4().hex
        super().__init__(_scene=scene, _comm_id=id, model_id=id)
        self.on_msg(lambda _, message, __: self._backend.receive(message))
        self._backend.start()
        on_rerun(self._replace)

    def _rebuild(self) -> None:
        before, self._scene = self._scene, self._scene | self._backend.scene()
        if self._scene == before:
            self.send_state("_scene")

    def _replace(self) -> None:
        self._replaced = True

    def _repr_mimebundle_(self, **keywords: Any) -> Any:
        # Whoever shows it again means this very widget.
        self._replaced = False
        return super()._repr_mimebundle_(**keywords)

    @property
    def study(self) -> Study | None:
        """The study that it shows, if any."""
        return self._backend.storage.study

    @property
    def image_name(self) -> str:
        """Of the image on show. In a study, set it to go to another."""
        return self._backend.name

    @image_name.setter
    def image_name(self, name: str) -> None:
        self._backend.go_to(name)

    @property
    def annotations(self) -> Annotations:
        """What is drawn. Set it to anything that `train` takes; Undo brings back the old marks."""
        return self._backend.document.marks(self._backend.name)

    @annotations.setter
    def annotations(self, marks: AnnotationsLike) -> None:
        self._backend.replace_annotations(marks)

    @property
    def method(self) -> str:
        return self._backend.document.setup.method

    @property
    def options(self) -> dict[str, Any]:
        """The other controls, as keywords for `train` and `segment`."""
        return self._backend.document.setup.values()

    @property
    def model(self) -> Model:
        """Trained on the marks and controls as they are now. Waits for training, or raises."""
        return self._backend.model()

    @property
    def labels(self) -> Any:
        """The whole image labelled by `model`: a new array, or a dask array for a lazy image."""
        if self.study:
            return self.study.labels(self.image_name)
        model, image = self.model, self._backend.image
        if self._backend.document.corrections(self.image_name).shapes:
            return lazily(self.result) if is_lazy(image) else self.result.array()
        if self._labelled is None or self._labelled[0] is not model:
            self._labelled = model, model.predict(image, lazy=is_lazy(image))
        return self._labelled[1].copy()

    @property
    def result(self) -> Result:
        """The labels with all corrections, for `measure_objects`, `write_objects` and the like."""
        if self.study:
            self._backend.wait_for_kinds()
            return self.study.result(self.image_name)
        corrections = self._backend.document.corrections(self.image_name)
        return corrected(self.model.on(self._backend.image).result(), corrections)

    def close(self) -> None:
        """Stop the work and remove the widget from the page. Its results can still be read."""
        # Garbage collection also closes a widget whose arguments were refused.
        if hasattr(self, "_backend"):
            self._backend.close()
        super().close()

    def __repr__(self) -> str:
        image = self._backend.image
        return f"<Viewer of {image.axes} {image.shape}; {len(self.annotations.shapes)} shapes>"
