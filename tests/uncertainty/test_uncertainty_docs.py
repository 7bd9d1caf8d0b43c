"""Runs the code of docs/uncertainty.md and docs/onnx.md."""

import re
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose


def run_page(name):
    text, names = (Path(__file__).parents[2] / "docs" / name).read_text("utf-8"), {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", text, re.S)), names)
    return SimpleNamespace(**names)


def test_the_uncertainty_page():
    page = run_page("uncertainty.md")
    assert 0.8 < np.mean((page.lower <= page.y_new) & (page.y_new <= page.upper)) < 0.98
    assert page.sets[np.arange(len(page.sets)), page.grapes[1::2]].mean() > 0.8


def test_the_onnx_page(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = run_page("onnx.md")
    same_rows = pd.DataFrame({"income": [None, 40e3], "town": ["Ås", None]})
    assert_allclose(page.probabilities, page.forest.predict_proba(same_rows))
    assert page.label.tolist() == ["leaves", "stays"]
