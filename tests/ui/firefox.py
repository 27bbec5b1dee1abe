"""A system's own Firefox, driven over WebDriver BiDi. Playwright needs a build of its own."""

import json
import shutil
import subprocess
from contextlib import contextmanager
from itertools import count

from websockets.sync.client import connect

from tests.live import free_port, until

_FRUGAL = {
    "browser.newtabpage.enabled": False,
    "browser.newtab.preload": False,
    "dom.ipc.processPrelaunch.enabled": False,
    "layout.frame_rate": 10,
    "ui.prefersReducedMotion": 1,
}
_FIND = """(selector, text) => [...document.querySelectorAll(selector)].find(
    (each) => each.textContent.includes(text) && !each.closest("[inert], :disabled"))"""


@contextmanager
def firefox(profile):
    program, port = shutil.which("firefox-esr") or shutil.which("firefox"), free_port()
    assert program, "This test needs firefox on PATH."
    profile.mkdir()
    lines = [f'user_pref("{name}", {json.dumps(value)});' for name, value in _FRUGAL.items()]
    (profile / "user.js").write_text("\n".join(lines))
    command = [program, "--headless", "--no-remote", "--profile", profile]
    with (log := profile / "log").open("wb") as sink:
        process = subprocess.Popen(
            [*command, "--remote-debugging-port", str(port)], stdout=sink, stderr=sink
        )
    try:
        until(lambda: b"BiDi listening" in log.read_bytes(), 120)
        with connect(f"ws://127.0.0.1:{port}/session", proxy=None, ping_interval=None) as socket:
            yield Tab(socket)
    finally:
        process.terminate()
        process.wait()


class Tab:
    """An element is named by a CSS selector and some of its text, and is waited for."""

    def __init__(self, socket):
        self._socket, self._ids, self.errors = socket, count(), []
        self._send("session.new", capabilities={})
        self._send("session.subscribe", events=["log.entryAdded"])
        self._context = self._send("browsingContext.create", type="tab")["context"]
        self._here("browsingContext.setViewport", viewport={"width": 1280, "height": 800})

    def go(self, url):
        self._here("browsingContext.navigate", url=url, wait="complete")

    def reload(self):
        self._here("browsingContext.reload", wait="complete")

    def find(self, selector, text=""):
        found = until(lambda: self._call(_FIND, selector, text).get("sharedId"))
        return {"sharedId": found}

    def click(self, selector, text=""):
        element = self.find(selector, text)
        self._call("(element) => element.scrollIntoView({ block: 'center' })", element)
        move = {"type": "pointerMove", "x": 0, "y": 0}
        move["origin"] = {"type": "element", "element": element}
        presses = [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")]
        self._act("pointer", [move, *presses])

    def type_over(self, selector, text):
        self._call("(box) => { box.focus(); box.select(); }", self.find(selector))
        self._act("key", [{"type": t, "value": key} for key in text for t in ("keyDown", "keyUp")])

    def upload(self, selector, *paths):
        self._here("input.setFiles", element=self.find(selector), files=list(map(str, paths)))

    def style(self, selector, name):
        function = "(element, name) => getComputedStyle(element).getPropertyValue(name)"
        return self._call(function, self.find(selector), name)["value"]

    def _act(self, device, actions):
        self._here(
            "input.performActions", actions=[{"type": device, "id": device, "actions": actions}]
        )

    def _call(self, function, *arguments):
        values = [{"type": "string", "value": a} if isinstance(a, str) else a for a in arguments]
        return self._send(
            "script.callFunction",
            functionDeclaration=function,
            arguments=values,
            target={"context": self._context},
            awaitPromise=False,
        )["result"]

    def _here(self, method, **parameters):
        return self._send(method, context=self._context, **parameters)

    def _send(self, method, **parameters):
        asked = next(self._ids)
        self._socket.send(json.dumps({"id": asked, "method": method, "params": parameters}))
        while (message := json.loads(self._socket.recv(120))).get("id") != asked:
            if message["params"].get("level") == "error":
                self.errors.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]
