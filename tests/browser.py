"""Headless Chromium, driven through a pipe, so that one start serves many pages and layouts."""

import json
import os
import shutil
import subprocess
from contextlib import contextmanager

FLAGS = [
    *("headless", "disable-gpu", "disable-quic", "no-first-run", "disable-sync"),
    *("disable-background-networking", "disable-component-update", "remote-debugging-pipe"),
    *["no-sandbox"] * (os.geteuid() == 0),
]
# Each cell of the constraints, by observation, then by column, and then by parameter or title.
CONSTRAINTS = """Object.fromEntries([...document.querySelectorAll("#results details")].map(fold => {
  const columns = {};
  for (const cell of fold.querySelectorAll("tbody td")) {
    const title = cell.parentElement.cells[0];
    const column = cell.closest("table").rows[0].cells[cell.cellIndex].textContent;
    if (column !== cell.dataset.column) throw Error(`${column} has another name on a phone`);
    (columns[column] ??= {})[title.title || title.textContent] = cell.textContent;
  }
  return [fold.querySelector("h3").textContent, columns];
}))"""


class Browser:
    def __init__(self, process):
        self._process, self._calls, self._unread, self._session = process, 0, b"", {}
        self.events = []
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", **target, flatten=True)
        for domain in ("Page", "Network", "Runtime"):
            self.call(f"{domain}.enable")

    def open(self, path, width=1280, media="screen", scheme="light"):
        size = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **size)
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.call("Emulation.setEmulatedMedia", media=media, features=features)
        self.events.clear()
        self.call("Page.navigate", url=path.as_uri())
        while not self.heard("Page.loadEventFired"):
            self.events.append(self._receive())
        assert not self.heard("Runtime.exceptionThrown")
        return self

    def value(self, script):
        options = {"returnByValue": True, "awaitPromise": True, "userGesture": True}
        answer = self.call("Runtime.evaluate", expression=script, **options)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def each(self, selector, expression="e.textContent"):
        return self.value(f"[...document.querySelectorAll({selector!r})].map(e => {expression})")

    def heard(self, name):
        return [event["params"] for event in self.events if event.get("method") == name]

    def call(self, method, **params):
        self._calls += 1
        message = {"id": self._calls, "method": method, "params": params, **self._session}
        self._process.stdin.write(json.dumps(message).encode() + b"\0")
        self._process.stdin.flush()
        while (answer := self._receive()).get("id") != self._calls:
            self.events.append(answer)
        assert "error" not in answer, answer
        return answer["result"]

    def _receive(self):
        while b"\0" not in self._unread:
            more = self._process.stdout.read1(2**20)
            assert more, "Chromium has ended"
            self._unread += more
        message, _, self._unread = self._unread.partition(b"\0")
        return json.loads(message)


@contextmanager
def chromium(profile, needs):
    needs(program := shutil.which("chromium"), "chromium is not installed")
    # It listens on descriptor 3 and answers on 4, and ends when those are closed.
    line = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", program]
    line += [f"--{flag}" for flag in (*FLAGS, f"user-data-dir={profile}")]
    with subprocess.Popen(line, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            yield Browser(process)
        finally:
            process.terminate()
