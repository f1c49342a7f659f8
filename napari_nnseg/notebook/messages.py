"""What passes between the kernel and the browser.

A message is JSON with a ``type``. From the browser it names its ``view``, since one widget can be
shown several times, and the ``image`` that this shows.
 From the kernel it goes to every view, unless it says which one it is ``to``.

| From the browser | Answer |
| --- | --- |
| hello | ``marks`` in full, ``settings``, ``study``, ``status``; each view says where it looks |
| edit | ``marks``, with only the shapes that changed |
| settings | ``settings`` |
| run, cancel | ``status`` |
| look | an ``overlay`` now, and others as the result grows or changes |
| request | one ``answer``: a tile, or contrast limits |
| go, approve, reopen, restore, dismiss, keep | ``study``; for another image, a new scene |
| bye | |
"""

from collections.abc import Callable
from typing import Any

Message = dict[str, Any]
#: Takes a message and its pictures. It is called from any thread.
Send = Callable[[Message, list[bytes]], None]
