"""Redraws pictures: the main race's, the guides' by running their code, and the report's."""

import argparse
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


def run_guide(folder: Path, page: Path = GUIDE) -> dict[str, Any]:
    """Write the pictures to `folder`, and return the page's variables."""
    variables: dict[str, Any] = {"__name__": "guide"}
    for code, picture in BLOCK.findall(page.read_text(encoding="utf-8")):
        exec(compile(code, page.name, "exec"), variables)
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


def first_race(markdown: str) -> list[dict[str, str]]:
    """The rows of the first table that has fit ratios, each by column title."""
    table = re.findall(r"^\|.*Fit vs scikit-learn.*\n(?:\|.*\n)+", markdown, re.MULTILINE)[0]
    lines = [[cell.strip(" *×") for cell in line.split("|")[1:-1]] for line in table.splitlines()]
    return [dict(zip(lines[0], line, strict=True)) for line in lines[2:] if line[0] != "Worst"]


def draw_race(markdown: str, path: Path) -> None:
    *rows, mean = first_race(markdown)
    rows = [*sorted(rows, key=lambda row: -float(row["Fit vs scikit-learn"])), mean]
    names = [row[""] for row in rows[:-1]] + ["geometric mean"]
    peers = [peer for peer in ("scikit-learn", "oneDAL") if f"Fit vs {peer}" in mean]
    figure, axes = pyplot.subplots(
        1, len(peers), figsize=(9, 4.2), sharex=True, sharey=True, squeeze=False, layout="tight"
    )
    for ax, peer in zip(axes[0], peers, strict=True):
        ratios = [float(row[f"Fit vs {peer}"]) for row in rows]
        bars = ax.barh(names, ratios, color=["#7aa6d2"] * (len(rows) - 1) + ["#1f4e79"])
        ax.bar_label(bars, fmt="{:.1f}×", padding=3)
        ax.axvline(1, color="black", linewidth=0.8, linestyle=":")
        ax.set_title(f"Times as fast to fit as {peer}", loc="left")
        ax.set_xticks([1], ["same speed"])
        ax.spines[["top", "right", "bottom"]].set_visible(False)
        ax.margins(0.14, 0.02)
    axes[0, 0].invert_yaxis()
    figure.savefig(path, dpi=100, metadata={"Software": None})
    pyplot.close(figure)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--race", type=Path, help="draw only the race, from this Markdown file")
    source, images = parser.parse_args().race, GUIDE.parent / "images"
    draw_race((source or GUIDE.with_name("benchmarks.md")).read_text("utf-8"), images / "race.png")
    if not source:
        run_guide(images, GUIDE.with_name("survival.md"))
        guide = run_guide(images)
        draw_report(rfcore.report(guide["forest"], guide["X"], guide["y"]), images / "report.png")
