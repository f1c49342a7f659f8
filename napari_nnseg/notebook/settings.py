"""The widget's controls: the method, its options, and which output is shown."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from ..core.options import Options
from ..core.registry import METHODS, method_named
from ..data.annotations import Annotations
from ..data.image import Image
from ..pipeline.live.requests import Request, Training
from ..pipeline.prediction.prediction import LABELS, PROBABILITIES, UNCERTAINTY
from ..pipeline.training.settings import TrainingSettings


class Settings:
    def __init__(self, method: str, values: Mapping[str, Any], live: bool) -> None:
        self.live, self.output = bool(live), LABELS
        self._common = TrainingSettings()
        #: By method, so that trying another one loses nothing.
        self._options: dict[str, Options] = {}
        self.choose_method(method)
        self.change(values)

    def choose_method(self, name: str) -> None:
        self._options.setdefault(name, method_named(name).options())
        self.method = name
        if self.output not in self._outputs():
            self.output = LABELS

    def change(self, values: Mapping[str, Any]) -> None:
        """All of ``values`` or, if one is refused, none."""
        own = self.values() | dict(values)
        common = TrainingSettings(**{name: own.pop(name) for name in vars(self._common)})
        self._options[self.method] = self._options[self.method].from_values(own)
        self._common = common

    def values(self) -> dict[str, Any]:
        return vars(self._options[self.method]) | vars(self._common)

    def request(self, image: Image, annotations: Annotations) -> Request:
        options = vars(self._options[self.method])
        training = Training((image,), (annotations,), self.method, options, self._common)
        return Request(training, image, (self.output,))

    def _outputs(self) -> list[str]:
        return [LABELS, PROBABILITIES, UNCERTAINTY, *method_named(self.method).extras]

    def describe(self) -> dict[str, Any]:
        kind = method_named(self.method)
        specs = (*kind.options.specs(), *TrainingSettings.specs())
        return {
            "methods": list(METHODS),
            "method": self.method,
            "summary": kind.summary,
            "specs": [asdict(spec) | {"kind": spec.kind, "rule": spec.rule} for spec in specs],
            "values": self.values(),
            "outputs": self._outputs(),
            "output": self.output,
            "live": self.live,
        }
