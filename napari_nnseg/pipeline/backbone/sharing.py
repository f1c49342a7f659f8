"""Giving weights to a dask cluster, whose workers may have neither the file nor a network."""

import sys
from typing import Any
from weakref import WeakKeyDictionary

from ...core.method import Method
from .weights import adopt, content

_sent: WeakKeyDictionary[Any, set[str]] = WeakKeyDictionary()


def send_weights(fitted: Method) -> None:
    """To every worker of the active ``distributed.Client``, and to those that join it later."""
    if not (digest := fitted.needed_weights):
        return
    try:
        client = sys.modules["distributed"].default_client()
    except (KeyError, ValueError):
        return
    from distributed import WorkerPlugin

    class Weights(WorkerPlugin):
        def __init__(self, digest: str) -> None:
            self.name, self.idempotent = f"nnseg-weights-{digest[:12]}", True
            self.file = digest, content(digest)

        def setup(self, worker: object) -> None:
            adopt(*self.file)

    if digest not in (sent := _sent.setdefault(client, set())):
        client.register_plugin(Weights(digest))
        sent.add(digest)
