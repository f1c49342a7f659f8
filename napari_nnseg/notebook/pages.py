"""A table a page at a time, so that a million rows cost a browser nothing."""

from typing import TYPE_CHECKING

import numpy as np

from .messages import Message

if TYPE_CHECKING:
    import pandas as pd

ROWS = 50


def page_of(
    table: "pd.DataFrame",
    start: int = 0,
    sort: str | None = None,
    descending: bool = False,
    find: int | None = None,
) -> Message:
    """The rows from ``start`` on as text, or else the page with the row at position ``find``."""
    order = np.arange(len(table))
    if sort in table:
        values = table[sort].reset_index(drop=True)
        order = values.sort_values(ascending=not descending, kind="stable").index.to_numpy()
    if find is not None:
        start = int(np.argmax(order == find))
    start = page_start(start, len(table), ROWS)
    positions = order[start : start + ROWS]
    return {
        "columns": list(table.columns),
        "rows": [list(map(_text, row)) for row in table.iloc[positions].itertuples(index=False)],
        "positions": positions.tolist(),
        "start": start,
        "size": ROWS,
        "total": len(table),
    }


def page_start(at: int, total: int, size: int) -> int:
    """Of the page that has this position; of the last page, if the list has since got shorter."""
    return max(min(at, total - 1), 0) // size * size


def _text(value: object) -> str:
    import pandas as pd

    if pd.isna(value):
        return ""
    if isinstance(value, float):
        return f"{value:.4g}" if abs(value) < 1000 else f"{value:.0f}"
    return str(value)
