"""Speaks to a widget as its browser does, with no browser."""

import io
import itertools
import json
import threading

import numpy as np
import PIL.Image


class StandIn:
    def __init__(self, viewer):
        self.viewer, self.heard = viewer, []
        self._news, self._serials = threading.Condition(), itertools.count(1)
        self._orders = itertools.count(1)

    def hear(self, message, buffers):
        message = json.loads(json.dumps(message, allow_nan=False))
        if "palette" in message:
            ends, colours = np.divmod(np.frombuffer(buffers[0], "<u4"), 256)
            pixels = np.reshape(message["palette"], (-1, 4))[colours.repeat(np.diff([0, *ends]))]
            message["picture"] = pixels.reshape(*message["size"][::-1], 4)
        elif buffers and buffers[0]:
            message["picture"] = np.array(PIL.Image.open(io.BytesIO(buffers[0])).convert("RGBA"))
        with self._news:
            self.heard.append(message)
            self._news.notify_all()

    def say(self, type, view="one", **fields):
        content = {"type": type, "view": view, **fields}
        data = {"method": "custom", "content": content}
        self.viewer.comm.handle_msg({"content": {"data": data}, "buffers": []})

    def last(self, type, **fields):
        """The newest message of this type with these values, once there is one."""

        def found():
            wanted = {"type": type, **fields}.items()
            return next(
                (m for m in self.heard[::-1] if all(m.get(k) == v for k, v in wanted)), None
            )

        return self.until(found)

    def until(self, condition):
        """Its value, once a message has made it true."""
        with self._news:
            value = self._news.wait_for(condition, 120)
            assert value, self.heard[-3:]
            return value

    def command(self, type, **fields):
        self.say(type, order=next(self._orders), **fields)

    def edit(self, edit, **fields):
        self.command("edit", edit=edit, **fields)

    def draw(self, key, class_id, box, plane=(), **more):
        self.edit("add_rectangle", key=key, class_id=class_id, plane=list(plane), box=box, **more)

    def ask(self, what, **fields):
        serial = next(self._serials)
        self.say("request", serial=serial, what=what, **fields)
        return self.last("answer", serial=serial)

    def request(self, what, plane=(), **fields):
        return self.ask(what, plane=list(plane), **fields)

    def look(self, bounds, step=1, plane=(), view="one", **more):
        grey = [[0, "#ffffff", 0, 255]]
        self.say("look", view, plane=list(plane), bounds=bounds, step=step, channels=grey, **more)

    def status(self, state):
        """For the newest edit."""
        return self.last("status", state=state, revision=self.last("status")["revision"])

    def overlay(self, **fields):
        """For the newest edit, with no gaps."""
        revision = self.last("status")["revision"]
        return self.last("overlay", complete=True, revision=revision, **fields)
