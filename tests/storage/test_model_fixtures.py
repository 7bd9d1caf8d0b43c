"""Every release opens the files and pickles of every format version. Needs only NumPy."""

import json
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import rfcore
from rfcore._storage.versions import FORMAT_VERSION

FIXTURES = Path(__file__).parents[1] / "fixtures"
PATHS = [
    path
    for version in range(1, FORMAT_VERSION + 1)
    for path in sorted((FIXTURES / f"format-{version}").iterdir())
    if path.suffix != ".json"
]


@pytest.mark.parametrize("path", PATHS, ids=lambda path: f"{path.parent.name}-{path.name}")
def test_a_fixture_opens(path):
    forest = rfcore.load(path) if path.suffix == ".rfcore" else pickle.loads(path.read_bytes())
    expected = json.loads(path.with_suffix(".json").read_bytes())
    assert forest.get_params().items() >= expected["parameters"].items()
    is_plain = path.stem.endswith(("narrow", "wide"))
    if is_plain:
        assert forest._model.router.narrow == ("narrow" in path.stem)
    for method, result in expected["results"].items():
        found = np.asarray(getattr(forest, method)(expected["rows"]))
        if method == "predict_survival_function":
            found = np.array([curve.y for curve in found])
        if is_plain or found.dtype.kind != "f":
            assert found.tolist() == result
        else:  # logarithms differ between platforms in their last bits
            assert_allclose(found, result, rtol=1e-11)
    for attribute, figure in expected["figures"].items():
        assert_allclose(getattr(forest, attribute), figure, rtol=1e-14)
    if "first_sample" in expected:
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
