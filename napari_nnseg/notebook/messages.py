"""What passes between the kernel and the browser.

A message is JSON with a ``type``. From the browser it names its ``view``, since one widget can be
shown several times, and the ``image`` that this shows. From the kernel it goes to every view,
unless it says which one it is ``to``.

| From the browser | Answer |
| --- | --- |
| hello | ``marks`` in full, ``settings``, ``study``, ``objects``, ``status``, ``where`` |
| ping | ``pong``, with the last command that was taken |
| look | an ``overlay`` now, and others as the result grows or changes |
| request | one ``answer``: a tile, contrast limits, an object, a histogram or a page of a list |
| bye | |

Commands change something. Each has an ``order``, which a later message confirms as ``done``.

| Command | Answer |
| --- | --- |
| edit | ``marks``, with only the shapes that changed |
| settings | ``settings`` |
| run, cancel | ``status`` |
| objects | ``objects``, and whatever else it changed |
| study | ``study``; for another image, a new scene |
"""

import itertools
import threading
from collections.abc import Callable
from typing import Any

Message = dict[str, Any]
#: A message and its pictures.
Answer = tuple[Message, list[bytes]]
#: It is called from any thread.
Send = Callable[[Message, list[bytes]], None]


class Link:
    """Jupyter loses messages when a connection drops, so they are counted both ways."""

    def __init__(self, send: Send) -> None:
        self._send, self._numbers, self._sending = send, itertools.count(1), threading.Lock()
        self._taken: dict[str, int] = {}
        self._told: dict[str, Message] = {}

    def send(self, message: Message, buffers: list[bytes]) -> None:
        """A view that finds a gap in the numbers says hello again."""
        with self._sending:
            self._send(message | {"number": next(self._numbers)}, buffers)

    def tell(self, message: Message, always: bool = False) -> None:
        """Send a message, unless the last of its type said the same."""
        if always or message != self._told.get(message["type"]):
            self._told[message["type"]] = message
            self.send(message, [])

    def forget_told(self) -> None:
        self._told.clear()

    def taken(self, view: str) -> int:
        """The order of a view's last command."""
        return self._taken.get(view, 0)

    def takes(self, view: str, order: int) -> bool:
        """Only the next command is taken. A view sends them again until they are confirmed."""
        if is_next := order == self.taken(view) + 1:
            self._taken[view] = order
        return is_next
