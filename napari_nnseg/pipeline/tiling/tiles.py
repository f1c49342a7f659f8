"""The one tiler: how planes are cut, and how work on the pieces is run."""

import math
import os
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import partial
from itertools import islice
from typing import TypeVar

from .blas import one_blas_thread

Item = TypeVar("Item")
Result = TypeVar("Result")

#: The sides of tiles are multiples of this, which suits every method's alignment.
TILE_STEP = 128
# A block's float32 pixels stay under about 100 MB, however many channels it has.
_BLOCK_VALUES = 24_000_000
# Past this, Python's lock and the memory of blocks in flight cost more than threads gain.
_MAX_THREADS = 8
_WAIT_SECONDS = 0.25


def thread_count() -> int:
    """One for each core that this process may use, up to a limit."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, _MAX_THREADS)


def tile_side(margin: int, n_channels: int) -> int:
    """Small enough for the processor's cache, unless a wide margin would then be most of it."""
    wanted = min(max(512, 24 * margin), 1536)
    affordable = max(math.isqrt(_BLOCK_VALUES // n_channels) - 2 * margin, TILE_STEP)
    return min(wanted, affordable) // TILE_STEP * TILE_STEP


def even_tile_shape(shape: tuple[int, int], side: int, least_count: int = 1) -> tuple[int, int]:
    """Tiles of about equal size, no larger than ``side``², and enough to occupy the threads."""
    counts = [math.ceil(size / side) for size in shape]
    # Tiles come out smaller than they may be. Fewer and wider ones have less margin.
    counts[1] = min(
        counts[1], math.ceil(shape[1] / min(side**2 * counts[0] / shape[0], 1.5 * side))
    )
    while math.prod(counts) < least_count:
        longer = int(shape[1] / counts[1] > shape[0] / counts[0])
        if shape[longer] / counts[longer] < 3 * TILE_STEP:
            break
        counts[longer] += 1
    height, width = (
        math.ceil(size / count / TILE_STEP) * TILE_STEP
        for size, count in zip(shape, counts, strict=True)
    )
    return height, width


def reaching(executor: Executor | None, value: object) -> Executor | None:
    """The executor, unless it says that its workers cannot open the files behind ``value``."""
    return executor if getattr(executor, "can_open", lambda _: True)(value) else None


def in_parallel(
    work: Callable[[Item], Result],
    items: Iterable[Item],
    executor: Executor | None = None,
    ahead: int | None = None,
    bundle: int = 1,
) -> Generator[Result]:
    """``map`` on a thread per core, or on ``executor``, in order.

    A task takes ``bundle`` items. Only ``ahead`` tasks are ever waiting, which bounds memory; an
    executor may have its own ``ahead``. Closing the iterator drops the work that has not begun.
    """
    waiting: deque[Future[list[Result]]] = deque()
    task, rest = partial(_each, work), iter(items)
    with ExitStack() as stack:
        if executor is None:
            stack.enter_context(one_blas_thread())
            executor = stack.enter_context(ThreadPoolExecutor(thread_count(), "nnseg"))
        try:
            while some := list(islice(rest, bundle)):
                waiting.append(executor.submit(task, some))
                if len(waiting) >= (ahead or getattr(executor, "ahead", 2 * thread_count())):
                    yield from _first_result(waiting)
            while waiting:
                yield from _first_result(waiting)
        finally:
            for future in waiting:
                future.cancel()


def _each(work: Callable[[Item], Result], items: list[Item]) -> list[Result]:
    return [work(item) for item in items]


def _first_result(waiting: deque[Future[Result]]) -> Result:
    # On Windows, Ctrl-C does not end a wait, and a cluster with no workers never answers.
    while not waiting[0].done():
        with suppress(TimeoutError):
            waiting[0].exception(_WAIT_SECONDS)
    return waiting.popleft().result()
