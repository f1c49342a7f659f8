"""Choosing the command, and turning whatever stops it into one line and an exit code."""

import argparse
import os
import signal
import sys
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from typing import Any, NoReturn

from .._version import __version__
from ..pipeline.errors import is_expected, message_for
from .terminal import complain, say

#: Each is a module with ``add_arguments(parser, words)`` and ``run(arguments)``.
COMMANDS = {
    "demo": "segment a sample and open it in napari",
    "segment": "learn from one image's annotations and write its labels",
    "train": "learn from images or from folders of tiles, and save a model",
    "kinds": "have a model or a study sort its objects, by a threshold or by examples",
    "predict": "label files or folders with a model, and write a table of areas",
    "study": "keep images, marks and results together, and get one table and a report",
    "classify": "give each whole tile one class, in a table",
    "measure": "tabulate the areas and objects in a label file",
}
FAILED, MISUSED, INTERRUPTED = 1, 2, 130


class Parser(argparse.ArgumentParser):
    def print_help(self, file: Any = None) -> None:
        """Help has Greek letters, which a pipe on Windows cannot encode."""
        say(self.format_help().rstrip(), file)

    def error(self, message: str) -> NoReturn:
        self.exit(MISUSED, f"{self.prog}: {message.rstrip('.')}. See {self.prog} --help.\n")


def main(words: Sequence[str] | None = None) -> int:
    """Run ``nnseg`` with these arguments, or the process's own, and return its exit code."""
    words = [str(word) for word in (sys.argv[1:] if words is None else words)]
    try:
        with _stopping_tidily(), warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: complain(str(message))
            return _run(words)
    except SystemExit as stop:
        return int(stop.code or 0)
    except KeyboardInterrupt:
        complain("Stopped. Finished files are kept, and nothing is half-written.")
        return INTERRUPTED
    except Exception as error:
        if os.environ.get("NNSEG_TRACEBACK"):
            raise
        hint = "" if is_expected(error) else " (NNSEG_TRACEBACK=1 shows where.)"
        complain(message_for(error) + hint)
        return FAILED


def _run(words: list[str]) -> int:
    if not words or words[0] not in COMMANDS:
        _top_parser().parse_args(words or ["--help"])
        return MISUSED
    name, *rest = words
    command = import_module(f"{__package__}.{name}")
    parser = Parser(f"nnseg {name}", description=command.__doc__, allow_abbrev=False)
    command.add_arguments(parser, rest)
    return command.run(parser.parse_intermixed_args(rest)) or 0


def _top_parser() -> Parser:
    parser = Parser(
        "nnseg",
        description="Draw a few rectangles on an image and get labels.",
        epilog="nnseg COMMAND --help lists a command's options.",
    )
    parser.add_argument("--version", action="version", version=f"napari-nnseg {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        commands.add_parser(name, help=summary)
    return parser


@contextmanager
def _stopping_tidily() -> Iterator[None]:
    """A job scheduler's SIGTERM acts as Ctrl-C, so that drafts are cleared away."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)
