"""Runs the code of docs/outliers.md and docs/imputation.md, and checks what its comments say."""

import re
from pathlib import Path
from types import SimpleNamespace

from numpy.testing import assert_allclose


def run_page(name):
    text, names = (Path(__file__).parents[2] / "docs" / name).read_text("utf-8"), {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", text, re.S)), names)
    return SimpleNamespace(**names)


def test_the_outliers_page():
    page = run_page("outliers.md")
    assert (page.labels == -1).sum() == 50
    assert page.labels[:3].tolist() == [-1] * 3
    assert page.blamed.tolist() == ["amount", "way", "country"]


def test_the_imputation_page():
    page = run_page("imputation.md")
    assert page.filled.dtypes.equals(page.homes.dtypes)
    assert page.filled.notna().all(axis=None)
    assert page.filled.mask(page.gappy.isna()).equals(page.gappy)
    assert_allclose(page.errors, [0.2, 0.2, 0.4, 1], atol=0.07)
    assert (page.new_home[0]["rooms"], page.new_home[0]["kind"]) == (6, "house")
