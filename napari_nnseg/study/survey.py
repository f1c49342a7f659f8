"""What a front end does with a study in the background: its list of images, and approvals."""

import logging
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

from psygnal import Signal

from ..core.method import Progress
from ..pipeline.errors import message_for
from ..pipeline.live.runner import Dispatch, Run, Runner
from .coverage import next_to_mark
from .folder import Approval
from .parts import APPROVED, CLASSES, CORRECTIONS, IMAGES, MARKS, SETUP, Part
from .results import Results, Row
from .study import Study
from .tables import priority, review_row
from .thumbnails import overlay_file, plain_file

# In seconds. The image in view comes first, and marks are often drawn in quick succession.
_PAUSE, _HELD_POLL = 1.0, 0.05


class Survey:
    """Labels every image after each edit. Use it from the thread that ``dispatch`` leads to.

    Attributes
    ----------
    rows : dict
        By name, `review_row` or an ``error``, for the images that are up to date. Never stale.
    pictures : dict
        By name, a picture with the labels if those are up to date, or else without.
    approving : dict
        By name, the snapshot and the work of each image whose labels are being frozen.
    """

    #: With the name of an image whose row, picture or state has changed; "" for all.
    updated = Signal(str)
    #: Every image is up to date.
    finished = Signal()
    #: With what went wrong in approving an image.
    failed = Signal(str)

    def __init__(self, study: Study, dispatch: Dispatch) -> None:
        self.study, self._dispatch, self._runner = study, dispatch, Runner(dispatch)
        self.rows: dict[str, Row] = {}
        self.pictures: dict[str, Path] = {}
        self.approving: dict[str, tuple[Study, Future[Approval]]] = {}
        self.busy = False
        self._suggestion: str | None = None
        #: While this is set, the survey waits, so that the image in view has the processor.
        self.held = False
        self._plain: dict[str, Path] = {}
        self._approver = ThreadPoolExecutor(1, "nnseg-approve")
        study.changed.connect(self._on_change)
        self._start(0)

    def close(self) -> None:
        """Approvals that were asked for are still made."""
        self.study.changed.disconnect(self._on_change)
        self._runner.cancel()
        self._approver.shutdown(wait=False)

    def finish_approvals(self) -> None:
        """Wait for them and record them, for a program that will dispatch nothing more."""
        for name, (then, future) in self.approving.items():
            try:
                # A study of its own, since those who listen to ours may have lost their windows.
                Study(self.study.path).accept(name, future.result(), then)
            except (ValueError, OSError) as error:
                logging.getLogger("napari_nnseg").error(_not_approved(name, error))

    def is_approved(self, name: str) -> bool:
        return name in self.approving or bool(self.study.approval(name))

    def ranked(self) -> list[str]:
        """As `Study.review`, as far as it is known."""
        approved, rows = {*self.study.approved(), *self.approving}, self.rows
        return sorted(
            self.study.images,
            key=lambda n: (n in approved, "error" in rows.get(n, {}), -priority(rows.get(n, {}))),
        )

    def suggestion(self) -> str | None:
        """As `Study.suggest`; None while that is being worked out."""
        return None if self._suggestion in self.approving else self._suggestion

    def approve(self, name: str) -> None:
        """Freeze the labels as they are now, whatever is drawn meanwhile."""
        if not self.is_approved(name):
            self.study.corrections(name)
            then = self.study.snapshot()
            future = self._approver.submit(lambda: Results(then).freeze(name))
            self.approving[name] = then, future
            future.add_done_callback(lambda _: self._dispatch(partial(self._accept, name)))
            self.updated.emit(name)

    def _accept(self, name: str) -> None:
        then, future = self.approving.pop(name)
        try:
            self.study.accept(name, future.result(), then)
        except (ValueError, OSError) as error:
            self.failed.emit(_not_approved(name, error))
        self.updated.emit(name)

    def _on_change(self, parts: set[Part]) -> None:
        stale = {part.image for part in parts if part.kind in (CORRECTIONS, APPROVED)}
        if parts & {CLASSES, IMAGES}:
            stale = set(self.rows)
        elif SETUP in parts or any(part.kind == MARKS for part in parts):
            stale |= self.rows.keys() - set(self.study.approved())
        elif not stale:
            return
        for name in stale & self.rows.keys():
            del self.rows[name]
            self.pictures.pop(name, None)
        self.pictures = self._plain | self.pictures
        self._start(_PAUSE)
        self.updated.emit("")

    def _start(self, delay: float) -> None:
        self.busy, self._suggestion = True, None
        work = partial(self._work, self.study.snapshot(), set(self.rows), set(self._plain))
        self._runner.start(work, lambda error: self._end(), delay)

    def _work(self, study: Study, known: set[str], pictured: set[str], run: Run) -> None:
        def check(_share: float = 0) -> None:
            while self.held and not run.stopped.wait(_HELD_POLL):
                pass
            run.check()

        check()
        results = Results(study, check)
        names = [name for name in study.images if name not in known]
        try:
            trained = bool(results.model)
        except ValueError:  # The live result says why.
            trained = False
        for name in names:
            check()
            with suppress(ValueError):
                if name not in pictured:
                    run.post(partial(self._show, name, None, plain_file(results, name)))
            try:
                if trained or study.approval(name):
                    run.post(partial(self._show, name, *_surveyed(results, name, check)))
                else:
                    study.check(name)
            except (ValueError, OSError) as error:
                run.post(partial(self._show, name, {"error": message_for(error)}, None))
        run.post(partial(self._end, next_to_mark(results, check)))

    def _show(self, name: str, row: Row | None, picture: Path | None) -> None:
        if row is not None:
            self.rows[name] = row
        elif picture:
            self._plain[name] = picture
        if picture:
            self.pictures[name] = picture
        self.updated.emit(name)

    def _end(self, suggestion: str | None = None) -> None:
        self.busy, self._suggestion = False, suggestion
        self.finished.emit()


def _not_approved(name: str, error: Exception) -> str:
    return f"{name} was not approved. {message_for(error)}"


def _surveyed(results: Results, name: str, check: Progress) -> tuple[Row, Path | None]:
    row = review_row(results, name, check)
    with suppress(ValueError):  # Approved labels outlast their image's file.
        return row, overlay_file(results, name, check)
    return row, None
