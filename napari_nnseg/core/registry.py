"""The methods by name. Each is imported when it is first asked for."""

from importlib import import_module

from .method import Method

DEFAULT_METHOD = "adaptive"
#: The one method that needs a download.
PRETRAINED = "pretrained"

METHODS = {
    "adaptive": "adaptive:Adaptive",
    "pretrained": "pretrained:Pretrained",
    "cells": "cells:Cells",
    "bpn": "bpn:Bpn",
    "cpn": "cpn:Cpn",
    "bpn-cpn": "bpn_cpn:BpnCpn",
    "kohonen": "kohonen:Kohonen",
    "svd": "svd:SvdCodes",
    "edges": "edges:Edges",
    "trace": "trace:Trace",
}


def method_named(name: str) -> type[Method]:
    """The class of a method.

    Parameters
    ----------
    name : str
        A key of `METHODS`.

    Returns
    -------
    type of Method

    Raises
    ------
    ValueError
        If there is none of that name.
    """
    if name not in METHODS:
        raise ValueError(f"There is no method {name!r}. Choose one of {', '.join(METHODS)}.")
    module, _, attribute = METHODS[name].partition(":")
    return getattr(import_module(f"{__package__}.methods.{module}"), attribute)
