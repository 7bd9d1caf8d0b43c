"""Runs the code of the pages on metrics, importance and the report."""

import re
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot

from rfcore import RandomForestClassifier

matplotlib.use("Agg")
DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture
def run(tmp_path, monkeypatch):
    """The pages use the guide's table, for which a small one stands in."""
    monkeypatch.chdir(tmp_path)
    plans = ["monthly", "yearly", "family"] * 40
    X = pd.DataFrame({"plan": plans, "hours": np.random.default_rng(0).random(120)})
    y = np.where((X.plan == "monthly") & (X.hours < 0.5), "leaves", "stays")

    def run(page):
        variables = {"X": X, "y": y, "forest": RandomForestClassifier(20, random_state=0).fit(X, y)}
        for code in re.findall(r"```python\n(.*?)```", (DOCS / page).read_text("utf-8"), re.S):
            exec(code, variables)
        return variables

    yield run
    pyplot.close("all")


def test_the_metrics_page(run):
    variables = run("metrics.md")
    text = (DOCS / "metrics.md").read_text("utf-8")
    claims = re.findall(r"^(metrics.best_threshold.*)  # threshold (.*)", text, re.M)
    assert [eval(code, variables).threshold for code, _ in claims] == [0.3, 0.5]
    assert [said for _, said in claims] == ["0.3", "0.5"]


def test_the_importance_page(run):
    pytest.importorskip("shap")
    variables = run("importance.md")
    assert variables["by_plan"].grid[0].tolist() == ["family", "monthly", "yearly"]
    assert variables["both"].average.shape == (3, 20, 2)


def test_the_report_page(run, tmp_path):
    run("report.md")
    assert {path.name for path in tmp_path.iterdir()} == {"report.html", "why.png"}
