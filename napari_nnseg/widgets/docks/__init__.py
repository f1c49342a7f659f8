"""The docks. Each method's has the method's name here, with "_" for "-"."""

from functools import cache

from ...core.registry import METHODS


@cache
def __getattr__(name: str) -> type:
    if (method := name.replace("_", "-")) not in METHODS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from .method import MethodDock

    return type(MethodDock.__name__, (MethodDock,), {"method": method, "__module__": __name__})
