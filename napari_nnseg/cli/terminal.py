"""Messages, tables and progress bars."""

import errno
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, TextIO

if TYPE_CHECKING:
    import pandas as pd


def flag_of(name: str) -> str:
    # --objects asks for their table.
    name = "count" if name == "objects" else name
    return "--" + name.replace("_", "-")


def say(text: str, file: TextIO | None = None) -> None:
    """Names in files may hold control codes, or letters that the terminal cannot encode."""
    file = file or sys.stdout
    text = re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", text)
    encoding = getattr(file, "encoding", None) or "utf-8"
    text = text.encode(encoding, "backslashreplace").decode(encoding)
    write = sys.modules["tqdm"].tqdm.write if "tqdm" in sys.modules else print  # Above any bar.
    try:
        write(text, file=file)
        file.flush()
    except OSError as error:  # After `nnseg train ... | head`, the model must still be saved.
        if error.errno not in (errno.EPIPE, errno.EINVAL):  # The second is Windows' closed pipe.
            raise
        os.dup2(os.open(os.devnull, os.O_WRONLY), file.fileno())


def complain(text: str) -> None:
    say(f"nnseg: {' '.join(text.split())}", sys.stderr)


def show_table(table: "pd.DataFrame") -> None:
    if not len(table):
        say("The table has no rows.")
        return
    numbers = {"na_rep": "", "float_format": lambda value: f"{value:.6g}"}
    say(table.to_string(index=False, **numbers))


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[float], None]]:
    """Shown on a terminal only."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from tqdm import tqdm

    layout = "{desc} {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"
    with tqdm(desc=title, total=1000, bar_format=layout, leave=False, miniters=0) as bar:
        yield lambda share: bar.update(round(1000 * share) - bar.n)
