"""Images that were saved as a file for each channel, field, plane or time point."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import NamedTuple

from ..refusals import Refused
from .arrays import Stacked
from .formats import split_name
from .series import Series, alike

# In the order of the axes that they become.
_AXES = {"field": "P", "t": "T", "channel": "C", "z": "Z"}
# MetaXpress ends each file's name in a GUID of its own.
_GUID = re.compile("[0-9A-F]{8}(-[0-9A-F]{4}){3}-[0-9A-F]{12}", re.IGNORECASE)
#: As MetaMorph, Leica, Opera, Cellomics and ImageJ name channels.
USUAL_PATTERNS = ("_w{channel}", "_ch{channel}", "-ch{channel}", "d{channel}", "C{channel}-")


def natural_order(name: str) -> tuple[list[int | str], str]:
    """A key that sorts "b2" before "b10"."""
    parts = re.split("([0-9]+)", name.casefold())
    return [int(part) if at % 2 else part for at, part in enumerate(parts)], name


class FileSet(NamedTuple):
    """The files of one image."""

    #: Their name, without the part that the pattern matched.
    name: str
    #: Those that the files are stacked along, such as "PC".
    axes: str
    #: Each file, in order, with what its name says for each of those axes.
    parts: tuple[tuple[Path, tuple[str, ...]], ...]

    def joined(self, found: Sequence[Series]) -> Series:
        """One series, from that of each file."""
        first, (leader, _) = found[0], self.parts[0]
        for series, (file, _) in zip(found, self.parts, strict=True):
            if not alike(first, series):
                raise Refused(
                    f"{file.name} differs from {leader.name} in its shape, number type or pixel "
                    "size, so they are not one image. Check the option file_pattern."
                )
        if shared := set(self.axes) & set(first.axes):
            raise Refused(
                f"its files each have an axis {min(shared)} already. Check the option file_pattern."
            )
        places = [place for _, place in self.parts]
        along = [sorted(set(values), key=natural_order) for values in zip(*places, strict=True)]
        if places != (expected := list(product(*along))):
            absent = sorted(set(expected) - set(places))
            fault = f"none for {', '.join(absent[0])}" if absent else "two for the same place"
            raise Refused(
                f"among the files of {self.name} there is {fault}. Check that it is complete."
            )
        levels = [list(level) for level in zip(*(each.levels for each in found), strict=True)]
        for size in reversed([len(values) for values in along]):
            levels = [
                [Stacked(level[at : at + size]) for at in range(0, len(level), size)]
                for level in levels
            ]
        names = tuple(along[self.axes.index("C")]) if "C" in self.axes else first.channel_names
        stacked = tuple(level[0] for level in levels)
        return replace(first, levels=stacked, axes=self.axes + first.axes, channel_names=names)


class FilePattern:
    """The part of a name that tells one image's files apart, such as "_s{field}_w{channel}"."""

    def __init__(self, text: str) -> None:
        pieces = re.split(r"\{(\w*)\}", str(text))
        self._texts, self._keys = pieces[::2], pieces[1::2]
        distinct = len(set(self._keys) & _AXES.keys()) == len(self._keys) > 0
        if not distinct or not all(self._texts[1:-1]) or not any(self._texts):
            raise ValueError(
                "The option file_pattern is the part of the names that differs, with {channel}, "
                '{field}, {z} or {t} after some text, such as "_w{channel}" or '
                f'"_s{{field}}_w{{channel}}"; got {text!r}.'
            )
        self._axes = "".join(axis for key, axis in _AXES.items() if key in self._keys)
        # A channel is a number if it can be, or else a word.
        number = "[0-9]+" if self._texts[-1] or self._keys[-1] != "channel" else "[0-9]+(?![^-_. ])"
        self._expressions = [self._expression(number), self._expression("[^_]+")]

    def _expression(self, channel: str) -> re.Pattern[str]:
        groups = [f"(?P<{key}>{channel if key == 'channel' else '[0-9]+'})" for key in self._keys]
        middle = "".join(re.escape(a) + b for a, b in zip(self._texts, [*groups, ""], strict=True))
        return re.compile(f"(?P<before>.*){middle}(?P<after>.*)", re.DOTALL)

    def _parsed(self, file: Path) -> tuple[str, tuple[str, ...]] | None:
        stem, suffix = split_name(file.name)
        matches = (each.fullmatch(_GUID.sub("", stem)) for each in self._expressions)
        if not (found := next(filter(None, matches), None)):
            return None
        # With the letters before it, as in "w1".
        values = {
            key: re.split(r"[\W_]", text)[-1] + found[key]
            for key, text in zip(self._keys, self._texts, strict=False)
        }
        # A separator that ends the pattern also parts what is left.
        between = re.sub("[^-_. ]", "", self._texts[-1])[:1]
        rest = (found["before"] + between + found["after"]).strip("-_. ")
        rest = rest or file.absolute().parent.name
        return rest + suffix, tuple(values[key] for key in _AXES if key in values)

    def sets(self, files: Iterable[Path]) -> dict[Path, FileSet]:
        """The set of each file that the pattern matches. A set's files are in one folder."""
        parts = defaultdict(list)
        for file in files:
            if parsed := self._parsed(file):
                parts[file.parent, parsed[0]].append((file, parsed[1]))
        found: dict[Path, FileSet] = {}
        for (_, name), members in parts.items():
            members.sort(key=lambda member: list(map(natural_order, member[1])))
            found |= dict.fromkeys(dict(members), FileSet(name, self._axes, tuple(members)))
        return found
