"""Running tiles and files on a dask.distributed cluster."""

import math
import pickle
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future
from contextlib import contextmanager
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from ..._version import __version__
from ...pipeline.backbone.sharing import send_weights
from ...pipeline.recipe import Recipe
from ...pipeline.tiling.blas import one_blas_thread

if TYPE_CHECKING:
    from distributed import Client


class Cluster(Executor):
    """An executor that sends its work, with the model inside, once rather than with each item."""

    #: Of a result. A task costs the client and the scheduler more than a quick method's small tile.
    task_bytes = 2**21

    def __init__(self, client: "Client") -> None:
        self._client, self._executor = client, client.get_executor(pure=False)
        self._work: Callable[..., Any] | None = None
        self._sent: Any = None
        self._threads, self._counted_at = 1, -math.inf

    @property
    def threads(self) -> int:
        """Counted again every second, since workers come and go."""
        if time.monotonic() - self._counted_at > 1:
            self._threads = max(sum(self._client.nthreads().values()), 1)
            self._counted_at = time.monotonic()
        return self._threads

    @property
    def ahead(self) -> int:
        """Enough items under way that no thread waits for the network."""
        return 4 * self.threads

    def submit(self, work: Callable[..., Any], /, *item: Any, **named: Any) -> Future[Any]:
        with warnings.catch_warnings():
            # dask's advice is to scatter, but what is scattered is lost if its worker dies.
            warnings.filterwarnings("ignore", "Sending large graph")
            if work is not self._work:
                self._sent = self._client.submit(pickle.loads, pickle.dumps(work), pure=False)
                self._work = work
            given = SimpleNamespace(item=item, named=named)
            return self._executor.submit(_nnseg, self._sent, given)

    def can_open(self, value: object) -> bool:
        """Whether all workers can open the files that ``value`` is pickled as."""
        return all(self._client.run(_opens, pickle.dumps(value)).values())

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._work = self._sent = None
        self._executor.shutdown(wait)


def _nnseg(work: Callable[..., Any], given: SimpleNamespace) -> Any:
    """In a namespace, the arguments are not searched by dask for tasks and keys."""
    with one_blas_thread():
        return work(*given.item, **given.named)


def _opens(content: bytes) -> bool:
    try:
        pickle.loads(content)
    except (OSError, ValueError):
        return False
    return True


@contextmanager
def active_cluster(model: Recipe | None = None) -> Iterator[Cluster | None]:
    """The cluster of the active ``distributed.Client``, if there is one, ready for the model."""
    try:
        client = sys.modules["distributed"].default_client()
    except (KeyError, ValueError):
        client = None
    if client is None:
        yield None
        return
    _check_workers(client)
    if model:
        send_weights(model.fitted)
    cluster = Cluster(client)
    try:
        yield cluster
    finally:
        cluster.shutdown(wait=False)


def _check_workers(client: "Client") -> None:
    for worker, found in client.run(_version, on_error="return").items():
        if isinstance(found, ImportError) or (isinstance(found, str) and found != __version__):
            raise ValueError(
                f"The worker at {worker} does not have napari-nnseg {__version__} ({found}). "
                "Install that version on every worker."
            )


def _version() -> str:
    return __version__


def connect(address: str) -> "Client":
    """A client, which is the active one until it is closed."""
    try:
        from distributed import Client
    except ImportError:
        raise ValueError("A cluster needs: pip install distributed") from None
    try:
        return Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise ValueError(
            f"No dask scheduler answers at {address} ({error}). Check the address, such as "
            "tcp://HOST:8786."
        ) from error
