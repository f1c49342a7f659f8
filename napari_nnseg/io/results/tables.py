"""Tables as CSV files that spreadsheets open unchanged."""

import codecs
from concurrent.futures import Executor
from contextlib import closing
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from ...pipeline.atomic import replacing
from ...pipeline.tiling.tiles import in_parallel

if TYPE_CHECKING:
    import pandas as pd

_SEPARATORS = {".csv": ",", ".tsv": "\t"}
# A spreadsheet runs a cell that starts with one of these as a formula, even if it is quoted.
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
# Of one item of work. A slide's objects take about as long to print as to measure.
_CELLS = 200_000


def write_table(
    table: "pd.DataFrame",
    path: str | PathLike[str],
    overwrite: bool = False,
    executor: Executor | None = None,
) -> None:
    """Write a table for a spreadsheet. Text that would run as a formula gets an apostrophe.

    Parameters
    ----------
    table : DataFrame
    path : path
        Ends in .csv or .tsv.
    overwrite : bool
        Replace a file that is there.
    executor : Executor, optional
        Turns the rows of a large table into text.
    """
    import pandas as pd

    check_table_path(path, overwrite)
    if not isinstance(table.index, pd.RangeIndex) and any(table.index.names):
        table = table.reset_index()
    table, step = table.rename(columns=_as_text), max(_CELLS // (table.shape[1] or 1), 1)
    parts = ((table.iloc[at : at + step], at == 0) for at in range(0, len(table) or 1, step))
    work = partial(_printed, _SEPARATORS[Path(path).suffix.lower()])
    # Printing holds Python's lock, so threads would only take turns.
    shared = executor and len(table) > step
    texts = in_parallel(work, parts, executor) if shared else (work(each) for each in parts)
    with replacing(path) as draft, draft.open("wb") as file, closing(texts):
        file.write(codecs.BOM_UTF8)  # Without it, Excel garbles accents.
        file.writelines(texts)


def _printed(separator: str, part: tuple["pd.DataFrame", bool]) -> bytes:
    rows, with_headings = part[0].copy(), part[1]
    for heading in rows.select_dtypes(exclude=["number", "bool"]):
        rows[heading] = rows[heading].map(_as_text)
    text = rows.to_csv(
        sep=separator,
        index=False,
        header=with_headings,
        lineterminator="\r\n",
        float_format="%.12g",
    )
    return text.encode(errors="backslashreplace")


def check_table_path(path: str | PathLike[str], overwrite: bool) -> None:
    """Raise now what `write_table` would, for use before the work."""
    if Path(path).suffix.lower() not in _SEPARATORS:
        raise ValueError(f"A table is written as .csv or .tsv; got {path}.")
    if not overwrite and Path(path).expanduser().exists():
        raise ValueError(f"{path} exists. Choose another name, or use the option overwrite.")


def _as_text(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_STARTS) else value
