"""How a model is to be made."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from ..core.objects.kinds import Kinds
from ..core.options import Options
from ..core.registry import DEFAULT_METHOD, method_named
from ..pipeline.model.model import Model
from ..pipeline.serialising import Arrays, flattened, rebuilt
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
    #: How a trained model sorts its objects: `Kinds` as JSON, so that equal rules compare equal.
    kinds: str = ""

    def current_kinds(self) -> Kinds | None:
        """Those of the model that is used as it is, or else those that training will give."""
        if self.model:
            return self.model.objects.kinds if self.model.objects else None
        if not self.kinds:
            return None
        rule, arrays = json.loads(self.kinds)
        return rebuilt(Kinds, rule, {name: np.array(each, "f4") for name, each in arrays.items()})

    def sorting(self, kinds: Kinds | None) -> Self:
        """A copy with these kinds, or with none."""
        if self.model:
            return replace(self, model=self.model.sorting(kinds))
        arrays: Arrays = {}
        rule = flattened(kinds, arrays)
        return replace(
            self, kinds=json.dumps([rule, arrays], default=np.ndarray.tolist) if kinds else ""
        )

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
        } | ({"kinds": json.loads(self.kinds)} if self.kinds else {})

    @classmethod
    def from_json(cls, content: Mapping[str, Any], model: Model | None = None) -> Self:
        """The reverse of `as_json`."""
        method_named(content["method"])
        options = {m: method_named(m).options.from_values(v) for m, v in content["options"].items()}
        settings = TrainingSettings.from_values(content["settings"])
        kinds = json.dumps(content["kinds"]) if content.get("kinds") else ""
        setup = cls(content["method"], settings, options, model, content["model_name"], kinds)
        setup.current_kinds()  # A damaged rule is refused now.
        return setup

    def changed(self, method: str | None = None, **values: Any) -> Self:
        """A copy with this method chosen, and these values for its options or the settings."""
        method = method or self.method
        common = {name: values.pop(name, old) for name, old in vars(self.settings).items()}
        own = method_named(method).options.from_values(self.options_of(method) | values)
        options = {**self.options, method: own} if values else self.options
        return replace(self, method=method, settings=TrainingSettings(**common), options=options)
