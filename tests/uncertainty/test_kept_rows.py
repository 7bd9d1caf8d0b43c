"""Kept rows through files, warm starts and merges, and what is refused."""

import copy
import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from stored import from_state, numbers, table, thirds

import rfcore
from rfcore import RandomForestClassifier, RandomForestRegressor

pytestmark = pytest.mark.filterwarnings("ignore:.*never out of bag")

X, Y = table()
CALLS = {
    "similar_rows": lambda forest: np.c_[*forest.similar_rows(X)],
    "predict_quantiles": lambda forest: forest.predict_quantiles(X, [0.1, 0.9]),
    "predict_interval": lambda forest: forest.predict_interval(X),
    "predict_set": lambda forest: forest.predict_set(X),
}


def kept(kind=RandomForestRegressor, n_trees=20, **options):
    return kind(n_trees, **{"keep_rows": True, "random_state": 0, "n_jobs": 1} | options)


def answers(forest):
    found = {}
    for name, call in CALLS.items():
        try:
            found[name] = call(forest).tobytes() if hasattr(forest, name) else None
        except ValueError as error:
            found[name] = str(error)
    return found


@pytest.mark.parametrize(
    ("forest", "y", "weights"),
    [
        (kept(), Y, None),
        (kept(min_samples_leaf=3), np.c_[Y, Y**2], None),
        (kept(bootstrap=False, max_depth=2), Y, np.linspace(0, 1, len(Y))),
        (kept(), np.zeros(len(Y)), None),
        (kept(RandomForestClassifier, class_weight="balanced_subsample"), thirds(Y), None),
        (kept(RandomForestClassifier), np.c_[Y > 0, Y > 1], None),
    ],
)
def test_files_and_pickles_give_the_same_bits(forest, y, weights, tmp_path):
    expected = answers(forest.fit(X, y, weights))
    forest.save(tmp_path / "forest")
    assert answers(rfcore.load(tmp_path / "forest")) == expected
    assert answers(pickle.loads(pickle.dumps(forest))) == expected


def test_keeping_changes_no_tree_and_turns_the_oob_figures_on():
    forest, plain = kept().fit(X, Y), kept(keep_rows=False, oob_score=True).fit(X, Y)
    assert_array_equal(forest.predict(X), plain.predict(X))
    assert forest.oob_score_ == plain.oob_score_
    assert plain.__getstate__()["_model"]["bagging"]["kept_rows"] is None


def test_the_caller_may_change_y_afterwards():
    y = Y.copy()
    expected = answers(forest := kept().fit(X, y))
    y[:] = 0
    assert answers(forest) == expected


def entries(state):
    """Each dict with one of its keys, but not those of the spread's trees."""
    for name, value in state.items():
        yield state, name
        if isinstance(value, dict) and name != "spread":
            yield from entries(value)


@pytest.mark.parametrize(
    ("kind", "y"), [(RandomForestRegressor, Y), (RandomForestClassifier, Y > 0)]
)
def test_every_damaged_entry_is_refused(kind, y):
    state, n_refused = copy.deepcopy(kept(kind).fit(X, y).__getstate__()), 0
    model = state["_model"]
    for part, name in [*entries(model["bagging"]["kept_rows"]), *entries(model["margins"])]:
        whole = part[name]
        damages = [] if whole is None else ["text"]
        if isinstance(whole, np.ndarray) and whole.size:
            damages += [np.full(whole.shape, np.nan), whole[None]]
            damages += [np.full(whole.shape, -1e300)] * (name not in ("limits", "bounds"))
            damages += [whole[1:]] * (name != "oob_spread")
        damages += {
            "member_rows": lambda rows: [np.full_like(rows, len(y))],
            "member_weights": lambda weights: [weights * 0, weights * np.inf],
            "values": lambda values: [values[::-1]],
            "ranks": lambda values: [values[::-1]],
            "limits": lambda ends: [ends[::-1]],
        }.get(name, lambda _: [])(whole)
        for part[name] in damages:
            with pytest.raises(ValueError, match=r"is damaged.*(kept_rows|margins)"):
                from_state(kind, state)
            n_refused += 1
        part[name] = whole
    assert n_refused > 20


@pytest.mark.parametrize("bootstrap", [True, False])
def test_a_warm_start_equals_one_fit(bootstrap):
    forest = kept(n_trees=7, warm_start=True, bootstrap=bootstrap, max_features=2).fit(X, Y)
    answers(forest)
    forest = pickle.loads(pickle.dumps(forest)).set_params(n_estimators=20).fit(X, Y)
    whole = kept(bootstrap=bootstrap, max_features=2).fit(X, Y)
    assert answers(forest) == answers(whole)


@pytest.mark.parametrize("bootstrap", [True, False])
def test_a_warm_start_on_other_rows_is_refused_and_the_fit_stays(bootstrap):
    forest = kept(warm_start=True, bootstrap=bootstrap).fit(X, Y)
    expected = answers(forest)
    with pytest.raises(ValueError, match=r"keep_rows=True needs the rows.*warm_start=False"):
        forest.set_params(n_estimators=30).fit(X, Y[::-1])
    assert answers(forest) == expected


def test_a_warm_start_can_stop_keeping_but_not_start():
    forest = kept(warm_start=True).fit(X, Y)
    forest.set_params(n_estimators=21, keep_rows=False).fit(X, Y)
    assert "keep_rows=True" in answers(forest)["similar_rows"]
    with pytest.raises(ValueError, match="cannot turn keep_rows on"):
        forest.set_params(n_estimators=22, keep_rows=True).fit(X, Y)


def test_partial_fit_is_refused_and_merge_drops_the_rows():
    forest = kept().fit(X, Y)
    with pytest.raises(ValueError, match="keep_rows=False"):
        forest.partial_fit(X, Y)
    merged = pickle.loads(pickle.dumps(rfcore.merge([forest, forest])))
    assert not merged.keep_rows
    assert "merge" in answers(merged)["similar_rows"]
    forest.set_params(keep_rows=False).partial_fit(X, Y)
    assert "partial_fit" in answers(forest)["similar_rows"]


@pytest.mark.parametrize("name", CALLS)
def test_a_method_says_what_it_needs(name):
    kind = RandomForestClassifier if name == "predict_set" else RandomForestRegressor
    with pytest.raises(ValueError, match="not fitted"):
        CALLS[name](kept(kind))
    with pytest.raises(ValueError, match=f"{name} needs the training rows.*keep_rows=True"):
        CALLS[name](kept(kind, keep_rows=False).fit(X, Y > 0).set_params(keep_rows=True))
    if name in ("predict_set", "predict_interval"):
        with pytest.raises(ValueError, match=f"{name} .*bootstrap=True"):
            CALLS[name](kept(kind, bootstrap=False).fit(X, Y > 0))
        with pytest.raises(ValueError, match=f"{name} needs one output.*for each"):
            CALLS[name](kept(kind).fit(X, np.c_[Y > 0, Y > 1]))


def test_bad_arguments_name_the_remedy():
    X, y = numbers()
    regressor, classifier = kept().fit(X, y), kept(RandomForestClassifier).fit(X, y > 0)
    for quantiles in (-0.1, [0.5, 95], [np.nan], [], "median", None, [[0.5]], [[0.1], 0.5]):
        with pytest.raises((TypeError, ValueError), match=r"quantiles .*Pass shares from 0 to 1"):
            regressor.predict_quantiles(X, quantiles)
    for coverage in (0, 1, 90, -0.5, np.nan, "0.9", [0.9], None, True):
        for method in (regressor.predict_interval, classifier.predict_set):
            with pytest.raises((TypeError, ValueError), match=r"coverage .*such as 0\.9"):
                method(X, coverage)
    for k in (0, -1, 2.5, None, True):
        with pytest.raises((TypeError, ValueError), match=r"k .*(1 or more|Pass an int)"):
            regressor.similar_rows(X, k)
    with pytest.raises(ValueError, match="features"):
        regressor.similar_rows(X[:, :2])
