"""Work in the background whose progress or failure the browser is told of."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

from ..core.method import Progress
from ..pipeline.errors import message_for
from ..pipeline.live.controller import throttled
from ..pipeline.live.runner import Dispatch, Run, Runner

Value = TypeVar("Value")


class Job:
    """One piece of work at a time; a new one replaces it."""

    def __init__(self, dispatch: Dispatch, changed: Callable[[], None]) -> None:
        """``changed`` is called when `share` or `problem` has a new value."""
        self._runner, self._changed = Runner(dispatch), changed
        #: How much is done; None while there is no work.
        self.share: float | None = None
        #: Why the last work failed, or nothing.
        self.problem = ""

    def start(self, work: Callable[[Progress], Value], done: Callable[[Value], None]) -> None:
        def finish(value: Value) -> None:
            self.share = None
            try:
                done(value)
            except ValueError as error:
                self.problem = message_for(error)
            self._changed()

        def run_it(run: Run) -> None:
            run.post(partial(finish, work(throttled(run, self._report))))

        self._runner.start(run_it, lambda error: self._report(None, message_for(error)))
        self._report(0)

    def cancel(self) -> None:
        self._runner.cancel()
        self.share, self.problem = None, ""

    def _report(self, share: float | None, problem: str = "") -> None:
        self.share, self.problem = share, problem
        self._changed()
