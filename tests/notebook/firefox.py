"""Stock Firefox, which Playwright cannot drive: as much of its `Page` as `lab` needs, over BiDi."""

import itertools
import json
import shutil
import subprocess
import time
from contextlib import closing, contextmanager

import websocket

FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
# WebDriver's codes.
_KEYS = {"Shift": "\ue008", "Control": "\ue009", "Enter": "\ue006"}
_BUTTONS = {"left": 0, "middle": 1}


@contextmanager
def firefox_page(folder, window, patience):
    """Under remote control, Firefox turns off its own updates and reports."""
    (profile := folder / "firefox").mkdir()
    command = [FIREFOX, "--headless", "--no-remote", "--remote-debugging-port=0"]
    with (folder / "firefox.log").open("w") as log:
        browser = subprocess.Popen([*command, "--profile", profile], stdout=log, stderr=log)
    try:
        file = profile / "WebDriverBiDiServer.json"
        _until(lambda: file.exists() and file.read_text().rstrip().endswith("}"), patience)
        address = f"ws://127.0.0.1:{json.loads(file.read_text())['ws_port']}/session"
        with closing(websocket.create_connection(address, patience, suppress_origin=True)) as link:
            yield Page(link, window, patience)
    finally:
        browser.terminate()
        browser.wait(patience)


def _until(condition, patience):
    deadline = time.monotonic() + patience
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"Firefox did not get there in {patience} s.")
        time.sleep(0.05)


class Page:
    def __init__(self, link, window, patience):
        self._link, self._patience, self._ids = link, patience, itertools.count(1)
        self.mouse = self.keyboard = self
        self._call("session.new", capabilities={})
        self._context = self._call("browsingContext.create", type="tab")["context"]
        size = dict(zip(("width", "height"), window, strict=True))
        self._call("browsingContext.setViewport", context=self._context, viewport=size)

    def goto(self, url):
        self._call("browsingContext.navigate", context=self._context, url=url, wait="complete")

    def evaluate(self, script, arg=None):
        expression = f"""(async () => {{
          const value = (0, eval)({json.dumps(script)});
          const result = typeof value === "function" ? value({json.dumps(arg)}) : value;
          return JSON.stringify((await result) ?? null);
        }})()"""
        target = {"context": self._context}
        reply = self._call(
            "script.evaluate", expression=expression, target=target, awaitPromise=True
        )
        if reply["type"] != "success":
            raise RuntimeError(reply["exceptionDetails"]["text"])
        return json.loads(reply["result"]["value"])

    def wait_for_function(self, script, arg=None):
        _until(lambda: self.evaluate(script, arg), self._patience)

    def move(self, x, y, steps=1):
        self._act("pointer", {"type": "pointerMove", "x": x, "y": y})

    def down(self, button):
        self._act("pointer", {"type": "pointerDown", "button": _BUTTONS[button]})

    def up(self, button):
        self._act("pointer", {"type": "pointerUp", "button": _BUTTONS[button]})

    def press(self, chord):
        keys = [_KEYS.get(each, each) for each in chord.split("+")]
        downs = [{"type": "keyDown", "value": key} for key in keys]
        self._act("key", *downs, *({"type": "keyUp", "value": key} for key in keys[::-1]))

    def type(self, text):
        for letter in text:
            self.press(letter)

    def _act(self, device, *actions):
        source = {"type": device, "id": device, "actions": actions}
        self._call("input.performActions", context=self._context, actions=[source])

    def _call(self, method, **parameters):
        id = next(self._ids)
        self._link.send(json.dumps({"id": id, "method": method, "params": parameters}))
        while (reply := json.loads(self._link.recv())).get("id") != id:
            pass
        if reply["type"] != "success":
            raise RuntimeError(f"{method}: {reply['message']}")
        return reply["result"]
