"""Where a dock says what is going on, and the work that it runs in the background."""

from collections.abc import Callable
from functools import partial, wraps
from typing import TypeVar

from magicgui.widgets import ProgressBar
from napari.utils import notifications
from qtpy.QtCore import Qt, QTimer

from ...core.method import Progress
from ...pipeline.errors import message_for
from ...pipeline.live import controller as live
from ...pipeline.live.runner import Run, Runner
from ...pipeline.training.job import NeedsMarks
from ..gui_thread import dispatcher
from ..session import Stale
from .layout import button, column, plain_label, row

T = TypeVar("T")
_STEPS = 1000
# In milliseconds. Quick work shows no bar, which would only flicker and take time to draw.
_DRAW_EVERY = 150


class Status:
    def __init__(self) -> None:
        self.label, self.bar = plain_label(), ProgressBar(max=_STEPS)
        self.cancel_button = button("Cancel", "Stop the work in progress.", self.cancel)
        self.native = column(row(self.bar, self.cancel_button), self.label)
        # So that the controls below do not jump at each edit.
        self.label.setMinimumHeight(2 * self.label.fontMetrics().lineSpacing() + 4)
        self.label.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.failed = False
        #: Stops whatever else the dock has going on.
        self.cancelled: Callable[[], None] = lambda: None
        self._runner = Runner(dispatcher())
        #: What the dock's own task is doing, and what the live result is.
        self._task = self._stage = ""
        self._progress = "", 0.0
        self._timer = QTimer(self.native, singleShot=True)
        self._timer.timeout.connect(self._draw_now)
        self._draw_now()

    @property
    def text(self) -> str:
        return self.label.text()

    @property
    def busy(self) -> bool:
        return bool(self._task or self._stage)

    def say(self, text: str, failed: bool = False) -> None:
        if failed != self.failed:
            self.label.setStyleSheet("color: #e5534b;" if failed else "")
        self.failed = failed
        self.label.setText(text)

    def fail(self, error: Exception) -> None:
        self.say(message_for(error), failed=not isinstance(error, NeedsMarks))

    def guarded(self, action: Callable[..., object]) -> Callable[..., None]:
        """``action``, with any complaint about the input shown here."""

        @wraps(action)
        def call(*arguments: object) -> None:
            try:
                action(*arguments)
            except ValueError as error:
                self.fail(error)

        return call

    def working(self, stage: str, share: float = 0.0) -> None:
        self._stage = stage
        if not self._task:
            self._draw(stage, share)

    def follow(self, event: live.Event | Stale) -> None:
        """Show how the live result is getting on."""
        match event:
            case live.Working(stage, share):
                self.working(stage, share)
            case live.Idle():
                self.working("")
            case live.Failed(message, needs_marks):
                self.say(message, failed=not needs_marks)
            case Stale():
                self.say("Press Run to bring the labels up to date.")

    def start(self, title: str, work: Callable[[Progress], T], done: Callable[[T], object]) -> None:
        """Run ``work`` in the background, and give its result to ``done`` on Qt's thread."""
        self.start_job(title, lambda progress, _: work(progress), done)

    def start_job(
        self, title: str, work: Callable[[Progress, Run], T], done: Callable[[T], object]
    ) -> None:
        """As `start`, for work that posts results on its way."""
        if self._task:
            raise ValueError(f"{self._task} is still going on. Wait for it, or press Cancel.")

        def job(run: Run) -> None:
            result = work(live.throttled(run, partial(self._draw, title)), run)
            run.post(partial(self._end, self.guarded(done), result))

        self._task = title
        self._draw(title, 0)
        self._runner.start(job, partial(self._task_failed, title))

    def cancel(self) -> None:
        self._runner.cancel()
        self.cancelled()
        self._end(self.say, "Cancelled.")

    def close(self) -> None:
        self._runner.cancel()

    def abandon(self) -> None:
        """The dock is going, so napari must say what it leaves undone."""
        if self._task:
            notifications.show_warning(f"{self._task} did not finish, as its dock was closed.")
        self.close()

    def _task_failed(self, title: str, error: Exception) -> None:
        self._end(self.fail, error)
        if self._stage:  # The live result is about to take the message's place.
            notifications.show_warning(f"{title} failed. {self.text}")

    def _end(self, show: Callable[[T], None], outcome: T) -> None:
        self._task = ""
        self.working(self._stage)
        show(outcome)

    def _draw(self, stage: str, share: float) -> None:
        self._progress = stage, share
        if not stage:
            self._timer.stop()
            self._draw_now()
        elif not self._timer.isActive():
            self._timer.start(_DRAW_EVERY)

    def _draw_now(self) -> None:
        stage, share = self._progress
        self.bar.value = round(min(max(share, 0), 1) * _STEPS)
        self.bar.native.setFormat(f"{stage} %p%" if stage else "")
        self.cancel_button.enabled = bool(stage)
