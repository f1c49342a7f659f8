"""A private JupyterLab on loopback, driven in a browser. The benchmark uses it too."""

import ast
import base64
import io
import json
import os
import secrets
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import nbformat
import numpy as np
import PIL.Image
from jupyter_client import BlockingKernelClient
from playwright.sync_api import sync_playwright

from .firefox import firefox_page

#: Seconds that any one step may take. Nothing waits this long unless it has failed.
PATIENCE = 120
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
_FLAGS = (
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
)
_SETTINGS = {
    "@jupyterlab/apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    "@jupyterlab/extensionmanager-extension/plugin": {"enabled": False},
    "@jupyterlab/docmanager-extension/plugin": {"autosave": False},
}


# A network that can stall: it then swallows all that passes between the page and the kernel.
_NETWORK = """{
  window.network = { stalled: false, sockets: [] };
  window.WebSocket = class extends WebSocket {
    constructor(url, ...more) {
      super(url, ...more);
      this.toKernel = String(url).includes("/kernels/");
      if (this.toKernel) network.sockets.push(this);
      this.addEventListener("message", (event) => this.stalled && event.stopImmediatePropagation());
    }
    get stalled() {
      return this.toKernel && network.stalled;
    }
    send(data) {
      if (!this.stalled) super.send(data);
    }
  };
}"""


@contextmanager
def open_notebook(folder, window=(1200, 900), firefox=False):
    """An empty notebook with a running kernel, whose working folder is ``folder``."""
    folder, faults = Path(folder), []
    kernel = {"name": "python3", "display_name": "Python 3"}
    cells = [nbformat.v4.new_code_cell()]
    book = nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernel})
    nbformat.write(book, folder / "book.ipynb")
    with (
        _server(folder) as (address, token),
        firefox_page(folder, window, PATIENCE)
        if firefox
        else _chromium_page(window, address, faults) as page,
    ):
        notebook = Notebook(page, folder, faults)
        page.goto(f"{address}doc/tree/book.ipynb?token={token}")
        notebook.connect()
        try:
            yield notebook
        finally:
            notebook.client.stop_channels()


@contextmanager
def _chromium_page(window, address, faults):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=_FLAGS)
        page = browser.new_page(viewport={"width": window[0], "height": window[1]})
        page.set_default_timeout(PATIENCE * 1000)
        page.add_init_script(_NETWORK)
        own = (address, "blob:", "data:")
        page.on("request", lambda r: r.url.startswith(own) or faults.append(r.url))
        page.on("pageerror", lambda e: "blob:" in (e.stack or "") and faults.append(e.stack))
        page.on("dialog", lambda dialog: dialog.accept())
        try:
            yield page
        finally:
            browser.close()


def _private_jupyter(folder):
    """Environment variables that keep Jupyter and unsaved marks out of the user's own folders."""
    names = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
    names += ("JUPYTERLAB_SETTINGS_DIR", "JUPYTERLAB_WORKSPACES_DIR")
    names += ("NNSEG_DATA",)
    return {name: str(folder / ".jupyter" / name) for name in names}


@contextmanager
def _server(folder):
    token, folders = secrets.token_hex(16), _private_jupyter(folder)
    for name, values in _SETTINGS.items():
        path = Path(folders["JUPYTERLAB_SETTINGS_DIR"], f"{name}.jupyterlab-settings")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(values))
    command = [
        *(sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root"),
        *("--ip=127.0.0.1", "--port=0", f"--ServerApp.root_dir={folder}"),
        *("--LabApp.expose_app_in_browser=True", "--LabApp.extension_manager=readonly"),
        "--LabApp.news_url=",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--ServerApp.jpserver_extensions=jupyter_lsp=False",
    ]
    environment = os.environ | folders | {"JUPYTER_TOKEN": token}
    log = folder / "server.log"
    with log.open("w") as output:
        server = subprocess.Popen(command, env=environment, stdout=output, stderr=output)
    try:
        deadline = time.monotonic() + PATIENCE
        # The server writes this page once it listens, after the file that has its address.
        runtime = Path(folders["JUPYTER_RUNTIME_DIR"])
        while not list(runtime.glob("jpserver-*-open.html")):
            if server.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"JupyterLab did not start:\n{log.read_text()}")
            time.sleep(0.05)
        port = json.loads(next(runtime.glob("jpserver-*.json")).read_text())["port"]
        yield f"http://127.0.0.1:{port}/", token
    finally:
        server.terminate()
        server.wait(PATIENCE)


class Notebook:
    def __init__(self, page, folder, faults):
        self.page, self.folder = page, folder
        #: Errors in the widget's scripts, and requests to anywhere but our server.
        self.faults = faults

    def wait_for_kernel(self):
        self.page.wait_for_function(
            """() => {
              window.panel = window.jupyterapp?.shell.currentWidget;
              const kernel = panel?.sessionContext?.session?.kernel;
              return kernel?.connectionStatus === "connected" && kernel.status === "idle";
            }"""
        )
        self.page.evaluate("jupyterapp.restored.then(() => jupyterapp.shell.collapseLeft())")
        self.page.wait_for_function("!document.querySelector('#jupyterlab-splash')")

    def connect(self):
        self.wait_for_kernel()
        kernel = self.page.evaluate("panel.sessionContext.session.kernel.id")
        runtime = _private_jupyter(self.folder)["JUPYTER_RUNTIME_DIR"]
        self.client = BlockingKernelClient(connection_file=f"{runtime}/kernel-{kernel}.json")
        self.client.load_connection_file()
        self.client.start_channels(iopub=False, stdin=False, hb=False, control=False)

    def command(self, name, **arguments):
        self.page.evaluate(
            "async ([name, args]) => void await jupyterapp.commands.execute(name, args)",
            [name, arguments],
        )

    def run_all(self, *sources):
        """Replace the notebook's cells, run them as the menu does, and return its widgets."""
        self.page.evaluate(
            """sources => {
              const cells = panel.content.model.sharedModel;
              const old = cells.cells.length;
              cells.insertCells(old, sources.map(source => (
                {cell_type: "code", source, metadata: {trusted: true}}
              )));
              cells.deleteCellRange(0, old);
            }""",
            sources,
        )
        self.command("notebook:run-all-cells")
        outputs = [output for cell in self.cells() for output in cell.get("outputs", ())]
        for output in outputs:
            if output["output_type"] == "error":
                raise RuntimeError("\n".join(output["traceback"]))
        self.page.evaluate("panel.content.activeCellIndex = 0; panel.content.scrollToItem(0)")
        count = sum(
            "application/vnd.jupyter.widget-view+json" in o.get("data", ()) for o in outputs
        )
        return [Widget(self.page, position) for position in range(count)]

    def cells(self):
        return self.page.evaluate("panel.content.model.toJSON().cells")

    def value(self, expression):
        """An expression's value in the kernel, by way of JSON."""
        dumped = f"__import__('json').dumps(({expression}))"
        reply = self.client.execute(
            "", silent=True, user_expressions={"it": dumped}, reply=True, timeout=PATIENCE
        )
        result = reply["content"]["user_expressions"]["it"]
        if result["status"] != "ok":
            raise RuntimeError(f"{result['ename']}: {result['evalue']}")
        return json.loads(ast.literal_eval(result["data"]["text/plain"]))

    @contextmanager
    def busy(self):
        """Inside, another cell is running."""
        (flag := self.folder / "busy").touch()
        cell = "import os, time\nwhile os.path.exists('busy'): time.sleep(0.02)"
        self.page.evaluate(
            "code => void panel.sessionContext.session.kernel.requestExecute({code})", cell
        )
        try:
            yield
        finally:
            flag.unlink()

    @contextmanager
    def stalled(self, drop=True):
        """Inside, messages are lost. Then the connection drops, and Jupyter makes a new one."""
        self.page.evaluate("network.stalled = true")
        try:
            yield
        finally:
            close = "network.sockets.splice(0).forEach(each => each.close(4000));" * drop
            self.page.evaluate(f"() => {{ {close} network.stalled = false; }}")

    def restart(self):
        self.page.evaluate("panel.sessionContext.restartKernel()")
        self.client.stop_channels()
        self.connect()

    def reload(self):
        self.page.reload()
        self.wait_for_kernel()

    def theme(self, name):
        self.command("apputils:change-theme", theme=f"JupyterLab {name}")
        self.page.locator(f"body[data-jp-theme-name='JupyterLab {name}']").wait_for(
            state="attached"
        )
        self.page.locator("#jupyterlab-splash").wait_for(state="detached")


class Widget:
    """One view, used as a person would. Points are (x, y) on the image."""

    def __init__(self, page, position):
        self.page, self._position = page, position
        self._root = f"document.querySelectorAll('.nnseg')[{position}]"
        self._canvas = f"{self._root}.querySelector('canvas')"

    # Locators are Playwright's. All else also works in Firefox.
    @property
    def root(self):
        return self.page.locator(".nnseg").nth(self._position)

    @property
    def canvas(self):
        return self.root.locator("canvas")

    @property
    def status(self):
        return self.root.get_by_role("status")

    def wait(self, **flags):
        """Until the view's data attributes have these values, with all its edits in the kernel."""
        self.frame()
        flags = {name: str(value).lower() for name, value in ({"saved": True} | flags).items()}
        holds = f"([name, value]) => {self._root}?.dataset[name] === value"
        self.page.wait_for_function(f"flags => Object.entries(flags).every({holds})", arg=flags)
        return self

    def says(self, text):
        """Until the status holds this text."""
        status = f"{self._root}?.querySelector('[role=status]')?.textContent"
        self.page.wait_for_function(f"text => {status}?.includes(text)", arg=text)
        return self

    @contextmanager
    def changing(self):
        """Around a use of the controls: waits until the kernel has taken it."""
        before = self.wait().root.get_attribute("data-revision")
        yield
        self.root.and_(self.page.locator(f':not([data-revision="{before}"])')).wait_for()

    def frame(self):
        self.page.evaluate("new Promise(requestAnimationFrame)")

    def button(self, name):
        return self.root.get_by_role("button", name=name, exact=True)

    def control(self, label):
        return self.root.locator(f'[aria-label="{label}"]')

    def bounds(self):
        self.frame()
        return np.array(self.page.evaluate(f"{self._canvas}.dataset.bounds").split(","), float)

    def _shares(self, points):
        bounds = self.bounds()
        return (np.array(points) - bounds[:2]) / (bounds[2:] - bounds[:2])

    def on_page(self, *points):
        self.page.evaluate(f"{self._canvas}.scrollIntoView({{block: 'nearest'}})")
        shares = self._shares(points)
        box = self.page.evaluate(f"{self._canvas}.getBoundingClientRect().toJSON()")
        return (shares * (box["width"], box["height"]) + (box["x"], box["y"])).tolist()

    def drag(self, *points, button="left"):
        """One point is a click."""
        first, *rest = self.on_page(*points)
        self.page.mouse.move(*first)
        self.page.mouse.down(button=button)
        for point in rest:
            self.page.mouse.move(*point, steps=2)
        self.page.mouse.up(button=button)

    def colours(self, *points):
        """The RGB that is drawn at each point."""
        shares = self._shares(points)
        data = self.page.evaluate(f"{self._canvas}.toDataURL()").partition(",")[2]
        picture = PIL.Image.open(io.BytesIO(base64.b64decode(data))).convert("RGB")
        return np.array([picture.getpixel(tuple(map(int, at * picture.size))) for at in shares])
