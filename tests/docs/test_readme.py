"""Runs the README's example, and follows the links between the docs."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_examples_run(tmp_path, monkeypatch, capsys):
    blocks, names = re.findall(r"```python\n(.*?)```", PAGES[0].read_text("utf-8"), re.DOTALL), {}
    monkeypatch.chdir(tmp_path)
    for code, word in zip(blocks, ["precision", "text", "blend"], strict=True):
        exec(code, names)
        printed = capsys.readouterr().out
        assert word in printed
        assert float(printed.split()[-1]) > 0.9


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_pages(page):
    links = re.findall(r"\]\(([\w/.-]+)[#)]", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_headings(page):
    for name, anchor in re.findall(r"\]\(([\w/.-]*)#([\w-]+)\)", page.read_text("utf-8")):
        text = (page.parent / name if name else page).read_text("utf-8").lower()
        headings = [re.sub(r"[^\w -]", "", line) for line in re.findall(r"(?m)^#+ (.*)", text)]
        assert anchor in [heading.replace(" ", "-") for heading in headings]


def test_the_auto_forest_page(capsys):
    text, names = (ROOT / "docs" / "auto-forest.md").read_text("utf-8"), {}
    exec(re.search(r"```python\n(.*?)```", text, re.DOTALL)[1], names)
    out_of_bag, held_out = map(float, capsys.readouterr().out.split()[-2:])
    assert held_out > 0.9
    assert out_of_bag == pytest.approx(held_out, abs=0.02)
    for step in names["auto"].summary_.steps:
        assert step.name.startswith(("trial of", "on ")) or step.name in text
