"""Just enough of the DevTools protocol to open a page in headless Chromium and watch it."""

import base64
import json
import shutil
import subprocess
import time
from contextlib import contextmanager
from itertools import count

from websockets.sync.client import connect

CHROMIUM = next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
)
_FLAGS = [
    "--headless",
    "--no-sandbox",
    "--disable-gpu",
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-proxy-server",
    "--remote-debugging-port=0",
]


class Tab:
    def __init__(self, socket):
        self.socket, self.numbers, self.events, self.session = socket, count(1), [], {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", **target, flatten=True)
        for domain in ("Page", "Network", "Log", "Runtime"):
            self.call(f"{domain}.enable")

    def call(self, method, **params):
        number = next(self.numbers)
        self.socket.send(
            json.dumps({"id": number, "method": method, "params": params, **self.session})
        )
        while (message := json.loads(self.socket.recv(120))).get("id") != number:
            self.events.append(message)
        assert "error" not in message, message
        return message["result"]

    def open(self, path, width):
        metrics = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **metrics)
        self.events.clear()
        self.call("Page.navigate", url=path.as_uri())
        while not self.seen("Page.loadEventFired"):
            self.events.append(json.loads(self.socket.recv(120)))

    def seen(self, *methods):
        return [event["params"] for event in self.events if event.get("method") in methods]

    def ask(self, expression):
        return self.call("Runtime.evaluate", expression=expression, returnByValue=True)["result"][
            "value"
        ]

    def screenshot(self, width, top, height):
        clip = {"x": 0, "y": top, "width": width, "height": height, "scale": 1}
        found = self.call("Page.captureScreenshot", clip=clip, captureBeyondViewport=True)
        return base64.b64decode(found["data"])


@contextmanager
def chromium(profile):
    command = [CHROMIUM, *_FLAGS, f"--user-data-dir={profile}"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            address, deadline = profile / "DevToolsActivePort", time.monotonic() + 120
            while not (address.exists() and len(lines := address.read_text().split()) == 2):
                assert process.poll() is None and time.monotonic() < deadline, (
                    "Chromium did not start"
                )
                time.sleep(0.1)
            url = f"ws://127.0.0.1:{lines[0]}{lines[1]}"
            with connect(url, max_size=None, proxy=None, open_timeout=120) as socket:
                yield Tab(socket)
        finally:
            process.terminate()
