"""The report in the system's Chromium. Skipped without it, or without Playwright."""

import shutil

import numpy as np
import pandas as pd
import pytest

import rfcore

playwright = pytest.importorskip("playwright.sync_api")
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")

NAME = "<script>document.title='ran'</script> $\\nope{ $"
LEVEL = "<img src=x onerror=f()>"
LABEL = '"><b>{{ 7 * 7 }} &amp;'


@pytest.fixture(scope="module")
def browser():
    with playwright.sync_playwright() as driver:
        offline = ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND"]
        yield driver.chromium.launch(executable_path=CHROMIUM, args=offline)


@pytest.fixture
def page(browser):
    with browser.new_page() as page:
        yield page


def load(page, path):
    """Return the page's errors, and what it asked for beside itself and embedded data."""
    errors, urls = [], []
    page.on("console", lambda message: errors.append(message.text))
    page.on("pageerror", lambda error: errors.append(error.message))
    page.on("request", lambda request: urls.append(request.url))
    page.goto(path.as_uri())
    return errors, [url for url in urls if url != path.as_uri() and not url.startswith("data:")]


@pytest.fixture(scope="module")
def report():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({NAME: rng.choice([LEVEL, "a\x00\ufffe列"], 200), "x": rng.random(200)})
    y = pd.Series(np.where((X[NAME] == LEVEL) & (X.x > 0.3), LABEL, "</pre>"), name="</title><i>")
    forest = rfcore.RandomForestClassifier(20, max_features=2, pos_label=LABEL, random_state=0)
    return rfcore.report(forest.fit(X, y), X, y)


def test_the_browser_would_notice_errors_and_requests(page, tmp_path):
    (tmp_path / "bad.html").write_text(f"<script>f()</script>{LEVEL}")
    errors, requests = load(page, tmp_path / "bad.html")
    assert "f is not defined" in errors
    assert requests == [(tmp_path / "x").as_uri()]


def test_the_page_loads_cleanly_and_names_stay_text(page, report, tmp_path):
    report.save(tmp_path / "report.html")
    assert load(page, tmp_path / "report.html") == ([], [])
    assert page.evaluate("document.title") == "Report on a fitted RandomForestClassifier"
    assert page.evaluate("document.querySelectorAll('script, b, i, [onerror]').length") == 0
    text = page.evaluate("document.body.innerText")
    assert all(each in text for each in (NAME, LEVEL, LABEL, "</pre>", "</title><i>"))
    widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
    assert len(widths) == 9
    assert min(widths) > 0  # each picture is well-formed SVG
    in_pictures = page.evaluate(
        """[...document.images].map(image => new DOMParser().parseFromString(
            atob(image.src.split(",")[1]), "image/svg+xml").documentElement.textContent).join()"""
    )
    assert LEVEL in in_pictures
    assert NAME[-10:] in in_pictures


def test_it_fits_a_phone(page, report, tmp_path):
    report.save(tmp_path / "report.html")
    page.set_viewport_size({"width": 375, "height": 700})
    load(page, tmp_path / "report.html")
    assert page.evaluate("document.documentElement.scrollWidth") <= 375


def test_a_notebook_gets_one_frame_with_the_whole_page(page, report, tmp_path):
    path = tmp_path / "notebook.html"
    path.write_text(f'<meta charset="utf-8">{report._repr_html_()}', encoding="utf-8")
    assert load(page, path) == ([], [])
    assert page.evaluate("[...document.body.children].map(each => each.tagName)") == ["IFRAME"]
    assert page.evaluate("document.body.firstChild.srcdoc").rstrip().endswith("</html>")
