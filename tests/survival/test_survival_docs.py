"""Runs the code of docs/survival.md, and checks what its text says of the results."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import matplotlib
import pytest

matplotlib.use("Agg")

IMAGES = Path(__file__).parents[2] / "docs" / "images"


def test_the_survival_page(tmp_path):
    run_guide = runpy.run_path(str(IMAGES / "draw.py"))["run_guide"]
    page = SimpleNamespace(**run_guide(tmp_path, IMAGES.parent / "survival.md"))
    assert [path.name for path in tmp_path.iterdir()] == ["survival.png"]
    scores = page.forest.oob_score_, page.forest.score(page.X[2000:], page.y[2000:])
    assert scores == pytest.approx((0.7, 0.7), abs=0.045)
    early, late = (page.chances[::2] - page.chances[1::2]).T  # surgery over drugs
    assert early.max() < 0 < late.min()
    assert page.error < 0.2
    age, ward, therapy = page.why.importances_mean
    assert min(age, therapy) > 3 * abs(ward)
