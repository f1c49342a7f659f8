"""One background job at a time: debounced, cancellable, and the newest wins."""

import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

from ..errors import is_expected

#: Runs a callable on the front end's own thread. It is called from any thread.
Dispatch = Callable[[Callable[[], None]], None]


class Cancelled(BaseException):
    """Unwinds a job that nobody wants any more. Not an Exception, so that no handler keeps it."""


@dataclass
class Run:
    """What a job is given to talk to the front end."""

    dispatch: Dispatch
    stopped: threading.Event = field(default_factory=threading.Event)

    def check(self) -> None:
        if self.stopped.is_set():
            raise Cancelled

    def post(self, callback: Callable[[], None]) -> None:
        """Call back on the front end's thread, unless the job has been replaced by then."""
        self.check()
        self.dispatch(lambda: None if self.stopped.is_set() else callback())


class Runner:
    def __init__(self, dispatch: Dispatch) -> None:
        self._dispatch = dispatch
        self._run = Run(dispatch)
        self._thread: threading.Thread | None = None
        self._working = threading.Lock()

    def start(
        self, job: Callable[[Run], None], failed: Callable[[Exception], None], delay: float = 0.0
    ) -> None:
        """Cancel the current job, and run this one unless another comes within ``delay`` s."""
        self.cancel()
        run = self._run = Run(self._dispatch)

        def work() -> None:
            run.stopped.wait(delay)
            with self._working, suppress(Cancelled):
                run.check()
                try:
                    job(run)
                except Exception as error:
                    if not is_expected(error):
                        logging.getLogger("napari_nnseg").exception("Unexpected error")
                    run.post(partial(failed, error))

        self._thread = threading.Thread(target=work, name="nnseg-job", daemon=True)
        self._thread.start()

    def cancel(self) -> None:
        """Returns at once. Nothing more from the job reaches the front end."""
        self._run.stopped.set()

    def wait(self, timeout: float | None = None) -> None:
        """Block until the newest job has ended. What it posted may still be on its way."""
        if self._thread:
            self._thread.join(timeout)
