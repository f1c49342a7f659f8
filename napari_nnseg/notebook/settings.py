"""The widget's controls: the method, its options, and which output is shown."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from ..core.options import Options, option
from ..core.registry import METHODS, method_named
from ..pipeline.annotations import Annotations
from ..pipeline.image import Image
from ..pipeline.live.requests import Request, Training
from ..pipeline.prediction import LABELS, PROBABILITIES, UNCERTAINTY


@dataclass(frozen=True)
class Common(Options):
    """What `train` takes for every method."""

    downsample: float = option(
        1.0, "Work on pixels this many times as wide as the image's finest.", low=1, high=1024
    )
    match: bool = option(False, "Match brightness and stain when labelling other images.")
    seed: int = option(0, "The same seed gives the same model.", low=0, high=2**32 - 1)


class Settings:
    def __init__(self, method: str, values: Mapping[str, Any], live: bool) -> None:
        self.live, self.output = bool(live), LABELS
        self._common = Common()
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
        common = Common(**{name: own.pop(name) for name in vars(self._common)})
        self._options[self.method] = self._options[self.method].from_values(own)
        self._common = common

    def values(self) -> dict[str, Any]:
        return vars(self._options[self.method]) | vars(self._common)

    def request(self, image: Image, annotations: Annotations) -> Request:
        options = vars(self._options[self.method])
        training = Training((image,), (annotations,), self.method, options, **vars(self._common))
        return Request(training, image, (self.output,))

    def _outputs(self) -> list[str]:
        return [LABELS, PROBABILITIES, UNCERTAINTY, *method_named(self.method).extras]

    def describe(self) -> dict[str, Any]:
        kind = method_named(self.method)
        specs = (*kind.options.specs(), *Common.specs())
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
