"""Typed options with help text, from which every front end builds its controls."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any, Literal, Self

AUTO = "auto"
#: What an option can hold.
Value = bool | int | float | str | tuple[int | str, ...]


@dataclass(frozen=True)
class Option:
    """One setting of a method.

    A number may take the values ``low``, ``low + step``, ... up to ``high`` (any value between
    them for a float), and also ``"auto"`` where ``auto`` is set.

    Attributes
    ----------
    basic : bool
        Shown without unfolding the advanced controls.
    adjustable : bool
        The fitted method has a field of the same name, so a change needs no retraining.
    """

    name: str
    default: Any
    help: str
    choices: tuple[str, ...] = ()
    low: float = 0
    high: float = 0
    step: float = 1
    auto: bool = False
    basic: bool = False
    adjustable: bool = False

    @property
    def kind(self) -> Literal["choice", "bool", "int", "float", "names"]:
        """What kind of control it needs."""
        if self.choices:
            return "choice"
        if isinstance(self.default, bool):
            return "bool"
        if isinstance(self.default, tuple):
            return "names"
        return "float" if isinstance(self.default, float) else "int"

    @property
    def rule(self) -> str:
        """The allowed values, in words."""
        span = f"from {self.low:g} to {self.high:g}"
        steps = f" in steps of {self.step:g}" if self.step != 1 else ""
        return {
            "choice": "one of " + ", ".join(self.choices),
            "bool": "True or False",
            "names": "names, or positions counted from 0",
            "int": f"a whole number {span}{steps}",
            "float": f"a number {span}",
        }[self.kind] + (f', or "{AUTO}"' if self.auto else "")

    def checked(self, value: object) -> Value:
        """Return ``value`` as a plain Python value, or refuse it."""
        if self.kind == "names":
            if (names := _names(value)) is not None:
                return names
        elif isinstance(value, str):
            if value in self.choices or (self.auto and value == AUTO):
                return value
        elif self.kind == "bool":
            if value in (True, False):
                return bool(value)
        elif self.kind != "choice" and isinstance(value, Real):
            number = int(value) if isinstance(value, Integral) else float(value)
            if self.low <= number <= self.high:
                if self.kind == "float":
                    return float(number)
                if (number - self.low) % self.step == 0:
                    return int(number)
        raise ValueError(f"{self.name} must be {self.rule}; got {value!r}.")


def _names(value: object) -> tuple[int | str, ...] | None:
    """From one name or position, several, or text with commas between them."""
    if isinstance(value, str):
        words = filter(None, map(str.strip, value.split(",")))
        return tuple(int(word) if word.isdecimal() else word for word in words)
    parts: list[Any] = (
        list(value) if isinstance(value, Iterable) else [] if value is None else [value]
    )
    if all(isinstance(each, str | Integral) and not isinstance(each, bool) for each in parts):
        return tuple(each if isinstance(each, str) else int(each) for each in parts)
    return None


def option(default: Value, help: str, **limits: object) -> Any:
    """Declare a field of an `Options` dataclass; the keywords are those of `Option`."""
    return field(default=default, metadata={"help": help, **limits})


@dataclass(frozen=True)
class Options:
    """Base of each method's options: a frozen dataclass whose fields come from `option`."""

    def __post_init__(self) -> None:
        for spec in self.specs():
            object.__setattr__(self, spec.name, spec.checked(getattr(self, spec.name)))

    @classmethod
    def specs(cls) -> tuple[Option, ...]:
        """The options, in the order of their fields."""
        return tuple(Option(each.name, each.default, **each.metadata) for each in fields(cls))

    @classmethod
    def from_values(cls, values: Mapping[str, object]) -> Self:
        """From values by name. An unknown name or a bad value raises ValueError."""
        names = [spec.name for spec in cls.specs()]
        for name in values:
            if name not in names:
                known = f"Its options are {', '.join(names)}" if names else "It has none"
                raise ValueError(f"This method has no option {name!r}. {known}.")
        return cls(**values)
