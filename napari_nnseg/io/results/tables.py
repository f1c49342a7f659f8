"""Tables as CSV files that spreadsheets open unchanged."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from ...pipeline.atomic import replacing

if TYPE_CHECKING:
    import pandas as pd

_SEPARATORS = {".csv": ",", ".tsv": "\t"}
# A spreadsheet runs a cell that starts with one of these as a formula, even if it is quoted.
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_table(table: "pd.DataFrame", path: str | PathLike[str], overwrite: bool = False) -> None:
    """Write a table for a spreadsheet. Text that would run as a formula gets an apostrophe.

    Parameters
    ----------
    table : DataFrame
    path : path
        Ends in .csv or .tsv.
    overwrite : bool
        Replace a file that is there.
    """
    import pandas as pd

    check_table_path(path, overwrite)
    if not isinstance(table.index, pd.RangeIndex) and any(table.index.names):
        table = table.reset_index()
    table = table.rename(columns=_as_text)
    for heading in table.select_dtypes(exclude=["number", "bool"]):
        table[heading] = table[heading].map(_as_text)
    separator = _SEPARATORS[Path(path).suffix.lower()]
    with replacing(path) as draft:
        # Without the byte order mark, Excel garbles accents.
        table.to_csv(
            draft,
            sep=separator,
            index=False,
            encoding="utf-8-sig",
            errors="backslashreplace",
            lineterminator="\r\n",
            float_format="%.12g",
        )


def check_table_path(path: str | PathLike[str], overwrite: bool) -> None:
    """Raise now what `write_table` would, for use before the work."""
    if Path(path).suffix.lower() not in _SEPARATORS:
        raise ValueError(f"A table is written as .csv or .tsv; got {path}.")
    if not overwrite and Path(path).expanduser().exists():
        raise ValueError(f"{path} exists. Choose another name, or use the option overwrite.")


def _as_text(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_STARTS) else value
