"""Work on the tiles of results, done where the executor runs it: on threads or on a cluster.

What computes a result goes to the workers once. Of a result that is stored here, each item takes
along only the compressed patches that it reads.
"""

from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import Executor
from contextlib import closing
from functools import partial
from typing import Any, TypeVar

from ...core.blocks import Context
from ...core.method import Progress
from ...data.windows import Tile, grown
from .result import Read, Result
from .stored import Excerpt, bundle_of, store_of
from .tiles import in_parallel

Found = TypeVar("Found")


def reading_in_parallel(
    work: Callable[..., Found],
    sources: Sequence[Read],
    jobs: Iterable[tuple[Sequence[Tile], Any]],
    executor: Executor | None = None,
    ahead: int | None = None,
    bundle: int = 1,
) -> Generator[Found]:
    """``work(*sources, item)`` for each job, as `in_parallel` runs it.

    A job is the tiles within which the work reads the sources, and its item.
    """
    stores = [store_of(each) for each in sources]
    computed = [each if s is None else None for each, s in zip(sources, stores, strict=True)]
    items = (
        ([None if each is None else each.excerpt(tiles) for each in stores], item)
        for tiles, item in jobs
    )
    return in_parallel(partial(_with_sources, work, computed), items, executor, ahead, bundle)


def _with_sources(
    work: Callable[..., Found], computed: list[Read | None], job: tuple[list[Excerpt | None], Any]
) -> Found:
    excerpts, item = job
    pairs = zip(excerpts, computed, strict=True)
    return work(*(compute if held is None else held.read for held, compute in pairs), item)


def mapped(
    result: Result,
    work: Callable[[Read, Tile], Found],
    progress: Progress | None = None,
    executor: Executor | None = None,
    tiles: Sequence[Tile] | None = None,
    margin: int = 0,
) -> Generator[tuple[Tile, Found]]:
    """As `Result.stream`, with ``work(read, tile)`` for each tile.

    The work may read the result up to ``margin`` pixels around its tile. It must not hold a
    stored result itself, or all of that is sent to each worker.
    """
    tiles, shape = result.tiles() if tiles is None else tiles, result.layout.plane_shape
    jobs = (([Tile(t.plane, grown(t.window, Context(margin), shape))], t) for t in tiles)
    results = reading_in_parallel(
        work, [result.compute], jobs, executor, None, bundle_of(result, executor)
    )
    with closing(results):
        for done, (found, tile) in enumerate(zip(results, tiles, strict=True), start=1):
            yield tile, found
            if progress:
                progress(done / len(tiles))
