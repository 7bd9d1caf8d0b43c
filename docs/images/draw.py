"""Redraws the guide's pictures by running its code, and the report's with Chromium."""

import re
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from matplotlib import pyplot
from PIL import Image

import rfcore

GUIDE = Path(__file__).resolve().parents[1] / "guide.md"
BLOCK = re.compile(r"```python\n(.*?)```\n(?:\n!\[[^\]]*\]\(images/([^)]+)\))?", re.DOTALL)
PAGE_WIDTH = 1010
PAGE_HEIGHT = 1380


def run_guide(folder: Path) -> dict[str, Any]:
    """Write the pictures to `folder`, and return the guide's variables."""
    variables: dict[str, Any] = {"__name__": "guide"}
    for code, picture in BLOCK.findall(GUIDE.read_text(encoding="utf-8")):
        exec(compile(code, GUIDE.name, "exec"), variables)
        if picture:
            pyplot.savefig(folder / picture, dpi=80, metadata={"Software": None})
            pyplot.close()
    return variables


def draw_report(report: Any, path: Path) -> None:
    """Photograph the top of the page, and set it in two columns."""
    with tempfile.TemporaryDirectory() as folder:
        page, shot = Path(folder, "report.html"), Path(folder, "report.png")
        report.save(page)
        options = ["headless", "no-sandbox", "disable-gpu", "hide-scrollbars", "no-proxy-server"]
        options += ["disable-background-networking", "host-resolver-rules=MAP * ~NOTFOUND"]
        options += [f"user-data-dir={folder}", f"screenshot={shot}"]
        options += [f"window-size={PAGE_WIDTH},{3 * PAGE_HEIGHT}"]
        command = ["chromium", *(f"--{option}" for option in options), page.as_uri()]
        subprocess.run(command, check=True, capture_output=True)
        whole = Image.open(shot).convert("RGB")
    picture, top = Image.new("RGB", (2 * PAGE_WIDTH, PAGE_HEIGHT), "white"), 0
    for left in (0, PAGE_WIDTH):
        bottom = top + PAGE_HEIGHT
        while whole.crop((0, bottom - 16, PAGE_WIDTH, bottom)).getextrema()[0][0] < 255:
            bottom -= 1  # up to a blank band, so that no line or plot is cut
        picture.paste(whole.crop((0, top, PAGE_WIDTH, bottom)), (left, 0))
        top = bottom - 16
    picture.thumbnail((1300, 1300), Image.Resampling.LANCZOS)
    picture.quantize(256).save(path, optimize=True)


if __name__ == "__main__":
    guide = run_guide(GUIDE.parent / "images")
    report = rfcore.report(guide["forest"], guide["X"], guide["y"])
    draw_report(report, GUIDE.parent / "images" / "report.png")
