"""The report in headless Chromium, driven over a pipe. Skipped where there is no Chromium."""

import json
import shutil
import subprocess
import threading

import numpy as np
import pandas as pd
import pytest

import rfcore

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not (CHROMIUM and shutil.which("sh")), reason="needs Chromium")

NAME = "<script>document.title='ran'</script> $\\nope{ $"
LEVEL = "<img src=x onerror=f()>"
LABEL = '"><b>{{ 7 * 7 }} &amp;'


class Browser:
    """One tab. Chromium reads DevTools commands from descriptor 3, and answers on 4."""

    def __init__(self, profile):
        options = ["headless", "no-sandbox", "disable-gpu", "remote-debugging-pipe"]
        options += ["disable-background-networking", "no-proxy-server"]
        options += ["host-resolver-rules=MAP * ~NOTFOUND", f"user-data-dir={profile}"]
        command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", CHROMIUM]
        command += [*(f"--{option}" for option in options), "about:blank"]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.watchdog = threading.Timer(180, self.process.kill)
        self.watchdog.start()
        self.events, self.session, self.unread = [], {}, b""

    def open_tab(self):
        tab = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", **tab, flatten=True)
        for domain in ("Page", "Network", "Log", "Runtime"):
            self.call(f"{domain}.enable")

    def send(self, method, **params):
        message = {"id": 1, "method": method, "params": params} | self.session
        self.process.stdin.write(json.dumps(message).encode() + b"\0")
        self.process.stdin.flush()

    def receive(self):
        while b"\0" not in self.unread:
            chunk = self.process.stdout.read1()
            assert chunk, "Chromium ended"
            self.unread += chunk
        message, _, self.unread = self.unread.partition(b"\0")
        self.events.append(json.loads(message))
        return self.events[-1]

    def call(self, method, **params):
        self.send(method, **params)
        while "id" not in (message := self.receive()):
            pass
        return message["result"]

    def load(self, path):
        """Return the page's errors, and what it asked for beside itself and embedded data."""
        self.events.clear()
        self.call("Page.navigate", url=path.as_uri())
        while not self.named("Page.loadEventFired"):
            self.receive()
        self.evaluate("0")
        urls = {each["request"]["url"] for each in self.named("Network.requestWillBeSent")}
        requests = [url for url in urls - {path.as_uri()} if not url.startswith("data:")]
        return self.named("Log.entryAdded") + self.named("Runtime.exceptionThrown"), requests

    def named(self, method):
        return [event["params"] for event in self.events if event.get("method") == method]

    def evaluate(self, code):
        return self.call("Runtime.evaluate", expression=code, returnByValue=True)["result"]["value"]

    def close(self):
        self.process.communicate()  # it ends when its pipe closes
        self.watchdog.cancel()


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    browser = Browser(tmp_path_factory.mktemp("profile"))
    try:
        browser.open_tab()
        yield browser
    finally:
        browser.close()


@pytest.fixture(scope="module")
def report():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({NAME: rng.choice([LEVEL, "a\x00\ufffe列"], 200), "x": rng.random(200)})
    y = pd.Series(np.where((X[NAME] == LEVEL) & (X.x > 0.3), LABEL, "</pre>"), name="</title><i>")
    forest = rfcore.RandomForestClassifier(20, max_features=2, pos_label=LABEL, random_state=0)
    return rfcore.report(forest.fit(X, y), X, y)


def test_the_browser_would_notice_errors_and_requests(browser, tmp_path):
    (tmp_path / "bad.html").write_text(f"<script>f()</script>{LEVEL}")
    errors, requests = browser.load(tmp_path / "bad.html")
    assert any("exceptionDetails" in error for error in errors)
    assert requests == [(tmp_path / "x").as_uri()]


def test_the_page_loads_cleanly_and_names_stay_text(browser, report, tmp_path):
    report.save(tmp_path / "report.html")
    assert browser.load(tmp_path / "report.html") == ([], [])
    assert browser.evaluate("document.title") == "Report on a fitted RandomForestClassifier"
    assert browser.evaluate("document.querySelectorAll('script, b, i, [onerror]').length") == 0
    text = browser.evaluate("document.body.innerText")
    assert all(each in text for each in (NAME, LEVEL, LABEL, "</pre>", "</title><i>"))
    widths = browser.evaluate("[...document.images].map(image => image.naturalWidth)")
    assert len(widths) == 9
    assert min(widths) > 0  # each picture is well-formed SVG
    in_pictures = browser.evaluate(
        """[...document.images].map(image => new DOMParser().parseFromString(
            atob(image.src.split(",")[1]), "image/svg+xml").documentElement.textContent).join()"""
    )
    assert LEVEL in in_pictures
    assert NAME[-10:] in in_pictures


def test_it_fits_a_phone(browser, report, tmp_path):
    report.save(tmp_path / "report.html")
    size = {"width": 375, "height": 700, "deviceScaleFactor": 1, "mobile": False}
    browser.call("Emulation.setDeviceMetricsOverride", **size)
    browser.load(tmp_path / "report.html")
    assert browser.evaluate("document.documentElement.scrollWidth") <= 375


def test_a_notebook_gets_one_frame_with_the_whole_page(browser, report, tmp_path):
    path = tmp_path / "notebook.html"
    path.write_text(f'<meta charset="utf-8">{report._repr_html_()}', encoding="utf-8")
    assert browser.load(path) == ([], [])
    assert browser.evaluate("[...document.body.children].map(each => each.tagName)") == ["IFRAME"]
    assert browser.evaluate("document.body.firstChild.srcdoc").rstrip().endswith("</html>")
