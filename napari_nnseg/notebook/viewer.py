"""The widget that users hold: its results for the next cell, and its link to the browser."""

from pathlib import Path
from typing import Any

import anywidget
import traitlets

from ..data.annotations import Annotations
from ..data.image import Image
from ..pipeline.model.model import Model
from .session import Session
from .settings import Settings
from .tiles import is_lazy

_BROWSER = Path(__file__).with_name("browser")
_MODULES = {path.name: path.read_text("utf-8") for path in _BROWSER.glob("*.js")}


class Viewer(anywidget.AnyWidget):
    """Made by `annotate`."""

    _esm = _MODULES["loader.js"]
    _css = (_BROWSER / "style.css").read_text("utf-8")
    _modules = traitlets.Dict(_MODULES).tag(sync=True)
    _scene = traitlets.Dict().tag(sync=True)

    def __init__(self, image: Image, annotations: Any, settings: Settings, height: int) -> None:
        self._session = Session(image, annotations, settings, self.send)
        self._labelled: tuple[Model, Any] | None = None
        super().__init__(_scene=self._session.scene() | {"height": height})
        self.on_msg(lambda _, message, __: self._session.receive(message))
        self._session.start()

    @property
    def annotations(self) -> Annotations:
        """What is drawn. Set it to anything that `train` takes; Undo brings back the old marks."""
        return self._session.sketch.annotations

    @annotations.setter
    def annotations(self, marks: Any) -> None:
        self._session.replace_annotations(marks)

    @property
    def method(self) -> str:
        return self._session.settings.method

    @property
    def options(self) -> dict[str, Any]:
        """The other controls, as keywords for `train` and `segment`."""
        return self._session.settings.values()

    @property
    def model(self) -> Model:
        """Trained on the marks and controls as they are now. Waits for training, or raises."""
        return self._session.model()

    @property
    def labels(self) -> Any:
        """The whole image labelled by `model`: a new array, or a dask array for a lazy image."""
        model, image = self.model, self._session.image
        if self._labelled is None or self._labelled[0] is not model:
            self._labelled = model, model.predict(image, lazy=is_lazy(image))
        return self._labelled[1].copy()

    def close(self) -> None:
        """Stop the work and remove the widget from the page. Its results can still be read."""
        # Garbage collection also closes a widget whose arguments were refused.
        if hasattr(self, "_session"):
            self._session.close()
        super().close()

    def __repr__(self) -> str:
        image = self._session.image
        return f"<Viewer of {image.axes} {image.shape}; {len(self.annotations.shapes)} shapes>"
