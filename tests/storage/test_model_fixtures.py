"""Every release opens the files and pickles of every format version. Needs only NumPy."""

import json
import pickle
import subprocess
import sys
from pathlib import Path

import pytest
from numpy.testing import assert_allclose

import rfcore
from rfcore._storage.versions import FORMAT_VERSION

FIXTURES = Path(__file__).parents[1] / "fixtures"
PATHS = [
    FIXTURES / f"format-{version}" / f"{task}-{nodes}.{suffix}"
    for version in range(1, FORMAT_VERSION)
    for task in ("classifier", "regressor")
    for nodes in ("narrow", "wide")
    for suffix in ("rfcore", "pickle")
]


@pytest.mark.parametrize("path", PATHS, ids=lambda path: f"{path.parent.name}-{path.name}")
def test_a_fixture_opens(path):
    forest = rfcore.load(path) if path.suffix == ".rfcore" else pickle.loads(path.read_bytes())
    expected = json.loads(path.with_suffix(".json").read_bytes())
    assert forest.get_params().items() >= expected["parameters"].items()
    assert forest._model.router.narrow == ("narrow" in path.stem)
    for method, result in expected["results"].items():
        assert getattr(forest, method)(expected["rows"]).tolist() == result
    for attribute, figure in expected["figures"].items():
        assert_allclose(getattr(forest, attribute), figure, rtol=1e-14)
    assert forest.estimators_samples_[0].tolist() == expected["first_sample"]


SCRIPT = """
import runpy, sys
sys.modules.update(dict.fromkeys(["sklearn", "scipy", "pandas"]))  # so that importing them fails
tests = runpy.run_path(sys.argv[1])
for path in tests["PATHS"]:
    tests["test_a_fixture_opens"](path)
"""


def test_the_fixtures_open_without_optional_libraries():
    home = Path(rfcore.__file__).parents[1]
    command = [sys.executable, "-c", SCRIPT, __file__]
    result = subprocess.run(command, cwd=home, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
