"""Calls from any thread, run on Qt's."""

from collections.abc import Callable
from functools import cache

from qtpy.QtCore import QObject, Qt, Signal

from ..pipeline.live.runner import Dispatch


class _Mailbox(QObject):
    posted = Signal(object)

    def deliver(self, callback: Callable[[], None]) -> None:
        callback()


@cache
def dispatcher() -> Dispatch:
    """Ask for it on Qt's thread."""
    mailbox = _Mailbox()
    mailbox.posted.connect(mailbox.deliver, Qt.ConnectionType.QueuedConnection)
    return lambda callback: mailbox.posted.emit(callback)
