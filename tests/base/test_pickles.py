"""Whatever a release could pickle opens whole, and new pickles name only paths that will stay."""

import copy
import inspect
import io
import json
import pickle
import runpy
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest

import rfcore

FIXTURES = Path(__file__).parents[1] / "fixtures"
RELEASED = sorted(FIXTURES.glob("objects-*/*.pickle"))
SCRIPT = runpy.run_path(str(FIXTURES / "released_objects.py"))
PUBLIC = ["rfcore", *(f"rfcore.{name}" for name in ("metrics", "importance", "plot", "dask"))]
STABLE = {*PUBLIC, "rfcore.ensemble", "rfcore._pickled"}


def assert_holds(found, expected, where=""):
    """All that is expected is there; a later release may have added entries."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_holds(found[key], value, f"{where}.{key}")
    elif isinstance(expected, list):
        for one, other in zip(found, expected, strict=True):
            assert_holds(one, other, where)
    elif isinstance(expected, float):
        assert found == pytest.approx(expected, rel=1e-13, nan_ok=True), where
    else:
        assert found == expected, where


def modules_named_by(thing):
    named = set()

    class Recorder(pickle.Unpickler):
        def find_class(self, module, name):
            named.add(module)
            return super().find_class(module, name)

    Recorder(io.BytesIO(pickle.dumps(thing))).load()
    return {module for module in named if module.partition(".")[0] == "rfcore"}


@pytest.fixture(scope="module")
def objects():
    found = SCRIPT["objects"]()
    del found["methods"]  # a method without its object names the class that defines it
    return found


@pytest.mark.parametrize("path", RELEASED, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_released_objects_open_whole_and_can_be_pickled_again(path):
    expected = json.loads(path.with_name("expected.json").read_bytes())
    found = pickle.loads(path.read_bytes())
    for each in (found, pickle.loads(pickle.dumps(found))):
        assert_holds(SCRIPT["describe_all"](each), expected)
    assert "Out-of-bag report: " in repr(found["class report"])
    assert type(found["class arrays"]) is type(found["class view"].tree_)
    leaves = found["numbers regressor"].apply(SCRIPT["NUMBERS"])[:, 1]
    assert found["numbers arrays"].apply(SCRIPT["NUMBERS"]).tolist() == leaves.tolist()


def test_a_released_pickle_needs_no_import_of_rfcore_or_scikit_learn():
    script = (
        "import pickle, sys; sys.modules['sklearn'] = None; "
        "print(pickle.load(open(sys.argv[1], 'rb'))['class report'])"
    )
    home = Path(rfcore.__file__).parents[1]
    command = [sys.executable, "-c", script, RELEASED[0]]
    result = subprocess.run(command, cwd=home, capture_output=True, text=True)
    assert "accuracy" in result.stdout, result.stderr


def test_new_objects_survive_pickling_and_copying(objects):
    expected = SCRIPT["describe_all"](objects)
    for twin in (pickle.loads(pickle.dumps(objects)), copy.deepcopy(objects)):
        assert_holds(SCRIPT["describe_all"](twin), expected)


def test_new_pickles_name_only_stable_paths(objects):
    unstable = {name: modules_named_by(thing) - STABLE for name, thing in objects.items()}
    assert {name: modules for name, modules in unstable.items() if modules} == {}


@pytest.mark.parametrize("name", PUBLIC)
def test_public_names_are_pickled_by_stable_paths(name):
    module = import_module(name)
    things = [getattr(module, each) for each in module.__all__]
    assert modules_named_by([each for each in things if not inspect.ismodule(each)]) <= STABLE


@pytest.mark.parametrize("name", ["class view", "class arrays", "class report"])
def test_a_pickle_from_a_newer_release_is_refused(objects, name):
    restore, (state,) = objects[name].__reduce__()
    with pytest.raises(ValueError, match="newer rfcore"):
        restore(state | {"version": 99})


def test_damaged_tree_arrays_are_refused(objects):
    restore, (state,) = objects["class arrays"].__reduce__()
    state["tree"]["split_distance"] = np.full_like(state["tree"]["split_distance"], 99)
    with pytest.raises(ValueError, match="pickled tree is damaged"):
        restore(state)


def test_extra_trees_auto_forests_and_their_results_are_pickled_by_stable_paths():
    X, y = SCRIPT["TABLE"], SCRIPT["LABELS"]
    forest = rfcore.ExtraTreesClassifier(
        30, bootstrap=True, keep_rows=True, calibration="oob", random_state=0
    ).fit(X, y)
    auto = rfcore.AutoForestRegressor(random_state=0, n_jobs=1).fit(X, SCRIPT["TARGETS"])
    things = {
        "forest": forest,
        "view": forest[0],
        "similar rows": forest.similar_rows(X),
        "dependence": rfcore.importance.partial_dependence(forest, X, ["town"]),
        "report": rfcore.report(forest, X, y),
        "auto": auto,
        "summary": auto.summary_,
        "shap": rfcore.importance.shap_values(auto, X),
    }
    unstable = {name: modules_named_by(thing) - STABLE for name, thing in things.items()}
    assert {name: modules for name, modules in unstable.items() if modules} == {}
