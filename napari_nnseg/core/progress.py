"""One progress callback over work that has several steps."""

from .method import Progress


def part_of(progress: Progress | None, start: float, stop: float) -> Progress:
    """For a step that takes the whole from the share ``start`` to ``stop``."""
    if progress is None:
        return lambda _: None
    return lambda share: progress(start + share * (stop - start))
