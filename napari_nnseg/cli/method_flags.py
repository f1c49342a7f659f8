"""A flag for each option of a method, from its `Option` spec."""

from argparse import SUPPRESS, ArgumentParser, BooleanOptionalAction, Namespace, _ArgumentGroup
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ..core.options import Option
from ..core.registry import DEFAULT_METHOD, METHODS, method_named
from ..pipeline.objects.settings import ObjectSettings
from .terminal import flag_of

_PREFIX = "option "


def add_method_flags(
    parser: ArgumentParser, words: Sequence[str], default: str | None = None
) -> None:
    """``--method``, and the options of the method that ``words`` choose."""
    default = default or DEFAULT_METHOD
    early = type(parser)(parser.prog, add_help=False, allow_abbrev=False)
    for each in (early, parser):
        each.add_argument(
            "-m",
            "--method",
            choices=METHODS,
            default=default,
            metavar="NAME",
            help=f"{', '.join(METHODS)} (default: {default}); add --help for its options",
        )
    name = early.parse_known_args(words)[0].method
    method = method_named(name)
    extras = "".join(f" --result {key}: {each.help}" for key, each in method.extras.items())
    group = parser.add_argument_group(f"options of {name}", method.summary + extras)
    for spec in method.options.specs():
        add_flag(group, spec)
    for word in words:
        if word.startswith("--") and word != "--":
            _refuse_if_foreign(parser, word.partition("=")[0], name)


def _refuse_if_foreign(parser: ArgumentParser, flag: str, chosen: str) -> None:
    if flag in parser._option_string_actions:
        return
    owners = [
        name
        for name in METHODS
        if any(flag == flag_of(spec.name) for spec in method_named(name).options.specs())
    ]
    if owners:
        parser.error(f"{flag} is an option of --method {' or '.join(owners)}, not of {chosen}")


def add_adjustable_flags(parser: ArgumentParser) -> None:
    """Those of every method, since the model is not open yet."""
    group = parser.add_argument_group("options that change a model without training it again")
    found: dict[str, dict[str, Option]] = {}
    for name in METHODS:
        for spec in method_named(name).options.specs():
            if spec.adjustable:
                found.setdefault(spec.name, {})[name] = spec
    for specs in found.values():
        first = next(iter(specs.values()))
        add_flag(group, first, f"{', '.join(specs)}: {first.help}")
    for spec in ObjectSettings.specs():
        if spec.adjustable:
            add_flag(group, spec, f"objects: {spec.help}")


def add_flag(group: _ArgumentGroup, spec: Option, help: str = "") -> None:
    """Add the flag of one option. `given_options` reads it."""
    rule = "" if spec.kind == "bool" else f"{spec.rule}; "
    help = help or f"{spec.help} ({rule}default: {'all' if spec.default == () else spec.default})"
    kind: dict[str, Any] = {"action": BooleanOptionalAction}
    if spec.kind != "bool":
        choice = spec.kind in ("choice", "names")
        kind = {"type": str if choice else _number, "metavar": "NAME" if choice else "N"}
    help = help.replace("%", "%%")
    group.add_argument(
        flag_of(spec.name), dest=_PREFIX + spec.name, default=SUPPRESS, help=help, **kind
    )


def _number(word: str) -> int | float | str:
    """Other words pass, for the option itself to accept ("auto") or to refuse with its rule."""
    for kind in (int, float):
        with suppress(ValueError):
            return kind(word)
    return word


def given_options(arguments: Namespace, specs: Sequence[Option] = ()) -> dict[str, Any]:
    """The values of the flags that were given. A bad one is refused by the name of its flag."""
    given = {
        key.removeprefix(_PREFIX): value
        for key, value in vars(arguments).items()
        if key.startswith(_PREFIX)
    }
    for spec in specs:
        if spec.name in given:
            given[spec.name] = replace(spec, name=flag_of(spec.name)).checked(given[spec.name])
    return given
