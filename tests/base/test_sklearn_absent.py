"""The forests where neither scikit-learn nor SciPy is installed."""

import subprocess
import sys
from pathlib import Path

import rfcore

SCRIPT = """
import pickle, sys
sys.modules["sklearn"] = sys.modules["scipy"] = None  # so that importing them fails

import pytest
from rfcore import RandomForestClassifier, RandomForestRegressor

X, y = [[i, "ab"[i % 2]] for i in range(8)], [0, 0, 0, 0, 1, 1, 1, 1]
for kind in RandomForestClassifier, RandomForestRegressor:
    forest = kind(3, bootstrap=False)
    with pytest.raises(ValueError, match="not fitted"):
        forest.predict(X)
    assert not hasattr(forest, "estimators_")
    assert forest.set_params(max_depth=4) is forest
    assert repr(forest) == f"{kind.__name__}(bootstrap=False, max_depth=4, n_estimators=3)"
    with pytest.raises(ValueError, match="Invalid parameter 'depth'"):
        forest.set_params(max_depth=9, depth=1)
    copy = kind(**forest.get_params())
    assert copy.max_depth == 4
    copy.set_params(max_features=None).fit(X, y)
    assert copy.predict(X).tolist() == y and copy.score(X, y) == 1
    assert pickle.loads(pickle.dumps(copy)).predict(X).tolist() == y
    assert copy.estimators_[0].tree_.n_node_samples.tolist() == [8, 4, 4]
    with pytest.warns(UserWarning, match="column-vector"):
        copy.fit([row[:1] for row in X], [[each] for each in y])
    with pytest.raises(ImportError, match="sklearn"):
        copy.to_sklearn()
    with pytest.raises(ImportError, match="scipy"):
        copy.decision_path([[0]])
"""


def test_the_forests_work_alone():
    home = Path(rfcore.__file__).parents[1]
    result = subprocess.run(
        [sys.executable, "-c", SCRIPT], cwd=home, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
