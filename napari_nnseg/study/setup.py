"""How a model is to be made."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

from ..core.options import Options
from ..core.registry import DEFAULT_METHOD, method_named
from ..pipeline.model.model import Model
from ..pipeline.training.settings import TrainingSettings


@dataclass(frozen=True)
class Setup:
    """The method, its options and the training settings; or a model to use as it is."""

    method: str = DEFAULT_METHOD
    settings: TrainingSettings = field(default_factory=TrainingSettings)
    #: Of each method that was tried, so that trying another loses nothing.
    options: Mapping[str, Options] = field(default_factory=dict)
    #: Takes the place of training. The name says where it came from.
    model: Model | None = None
    model_name: str = ""

    def options_of(self, method: str | None = None) -> dict[str, Any]:
        """The value of each option of a method, by default the chosen one."""
        method = method or self.method
        return vars(self.options.get(method) or method_named(method).options())

    def values(self) -> dict[str, Any]:
        """The chosen method's options and the settings, as keywords for `train`."""
        return self.options_of() | vars(self.settings)

    def as_json(self) -> dict[str, Any]:
        """The model is given by its digest."""
        return {
            "method": self.method,
            "settings": vars(self.settings),
            "options": {method: vars(options) for method, options in self.options.items()},
            "model": self.model and self.model.digest,
            "model_name": self.model_name,
        }

    @classmethod
    def from_json(cls, content: Mapping[str, Any], model: Model | None = None) -> Self:
        """The reverse of `as_json`."""
        method_named(content["method"])
        options = {m: method_named(m).options.from_values(v) for m, v in content["options"].items()}
        settings = TrainingSettings.from_values(content["settings"])
        return cls(content["method"], settings, options, model, content["model_name"])

    def changed(self, method: str | None = None, **values: Any) -> Self:
        """A copy with this method chosen, and these values for its options or the settings."""
        method = method or self.method
        common = {name: values.pop(name, old) for name, old in vars(self.settings).items()}
        own = method_named(method).options.from_values(self.options_of(method) | values)
        options = {**self.options, method: own} if values else self.options
        return replace(self, method=method, settings=TrainingSettings(**common), options=options)
