"""Knows which widgets a later run of their cell has replaced.

A notebook's file names the widget of the run that was last saved. So after a reload the page can
show one that still works, while the user's variable holds a newer one.
"""

import sys
from collections.abc import Callable
from weakref import WeakMethod

#: By cell, its latest run that made widgets, and how to tell each of them that it is replaced.
_latest: dict[str, tuple[str, list[WeakMethod[Callable[[], None]]]]] = {}


def on_rerun(replaced: Callable[[], None]) -> None:
    """Have this method called when a later run of the running cell makes a widget."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if not (request := getattr(shell, "parent_header", None)):
        return
    # Not every front end names its cells.
    cell = request.get("metadata", {}).get("cellId") or request["content"].get("code", "")
    run, widgets = _latest.get(cell, ("", []))
    if run != (run := request["header"]["msg_id"]):
        for tell in filter(None, (each() for each in widgets)):
            tell()
        widgets = []
    _latest[cell] = run, [*widgets, WeakMethod(replaced)]
