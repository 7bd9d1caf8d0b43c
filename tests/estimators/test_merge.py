"""A merged forest predicts the mean of its parts, weighted by their trees."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from problems import column, one_tree
from stored import CASES, everything, fitted, numbers, table, thirds, tree_arrays

from rfcore import (
    AutoForestRegressor,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
    merge,
)


def mean_of(parts, result):
    return np.average([result(part) for part in parts], axis=0, weights=list(map(len, parts)))


def shares(forest, X, classes, output=None):
    own, values = forest.classes_, forest.predict_proba(X)
    if output is not None:
        own, values = own[output], values[output]
    return pd.DataFrame(values, columns=own).reindex(columns=classes, fill_value=0.0).to_numpy()


@pytest.mark.parametrize("case", [case for case in CASES if case != "calibrated"])
def test_a_forest_merged_with_itself_predicts_the_same(case):
    forest, X, _ = fitted(case)
    before, merged = everything(forest, X), merge(iter([forest, forest]))
    assert_array_equal(merged.apply(X), np.tile(forest.apply(X), 2))
    method = "predict_proba" if hasattr(forest, "classes_") else "predict"
    assert_allclose(np.hstack(getattr(merged, method)(X)), np.hstack(getattr(forest, method)(X)))
    changed = {"n_estimators": 2 * len(forest), "keep_rows": False}
    assert merged.get_params() == forest.get_params() | changed
    assert everything(forest, X) == before


@pytest.mark.filterwarnings("ignore::rfcore.DataWarning")  # each part lacks some towns
def test_levels_are_united_by_value():
    X, y = table()
    towns = (["Hell", "Ås"], ["Bø"], ["Bø", "Ås", None])
    rows = [np.resize(np.flatnonzero(X.town.isin(own)), 40) for own in towns]  # for equal says
    parts = [
        RandomForestRegressor(2 + k, random_state=k).fit(X.iloc[own], y[own])
        for k, own in enumerate(rows)
    ]
    merged = pickle.loads(pickle.dumps(merge(parts)))
    X.loc[:5, "town"] = "unseen"
    assert merged.categories_[1].tolist() == ["Bø", "Hell", "Ås"]
    assert_allclose(merged.predict(X), mean_of(parts, lambda part: part.predict(X)))
    assert_allclose(merged.feature_importances_, mean_of(parts, lambda f: f.feature_importances_))
    assert_array_equal(merged.estimators_samples_[2], parts[1].estimators_samples_[0])


@pytest.mark.parametrize("voting", ["soft", "hard"])
@pytest.mark.parametrize("monotonic_cst", [None, [1, 0, 0, 0]])
def test_classes_are_united_by_value(voting, monotonic_cst):
    X, y = numbers()
    options = {"voting": voting, "monotonic_cst": monotonic_cst, "max_depth": 2, "random_state": 0}
    parts = [
        RandomForestClassifier(2 + k, **options).fit(X, np.where(y > 0, *pair))
        for k, pair in enumerate([("b", "d"), ("d", "aa"), ("c", "c")])
    ]
    merged, classes = merge(parts), ["aa", "b", "c", "d"]
    assert merged.classes_.tolist() == classes
    assert_allclose(merged.predict_proba(X), mean_of(parts, lambda f: shares(f, X, classes)))
    assert_array_equal(merged[0].tree_.value[..., [1, 3]], parts[0][0].tree_.value)


def test_each_output_unites_its_own_classes():
    X, y = numbers()
    parts = [
        RandomForestClassifier(3, max_depth=2).fit(X, np.c_[(y > 0) + k, (y > 1) * (5 - k)])
        for k in (0, 1)
    ]
    merged = merge(parts)
    for k, classes in enumerate([[0, 1, 2], [0, 4, 5]]):
        expected = mean_of(parts, lambda part, k=k, classes=classes: shares(part, X, classes, k))
        assert_allclose(merged.predict_proba(X)[k], expected)


def test_trees_keep_their_precision_and_their_criterion():
    parts, X = [fitted("narrow")[0]], numbers()[0]
    parts.append(RandomForestClassifier(2).fit(X, thirds(numbers()[1])))
    merged = merge(parts)
    assert_array_equal(merged.apply(X), np.hstack([part.apply(X) for part in parts]))
    for tree, original in zip(merged, [*parts[0], *parts[1]], strict=True):
        np.testing.assert_equal(tree_arrays(tree), tree_arrays(original))


def test_an_unseen_ordered_level_goes_to_the_mean_of_the_parts_places():
    def ordered(cells):
        return pd.DataFrame({"size": pd.Categorical(list(cells), list("abcde"), ordered=True)})

    parts = [one_tree(RandomForestRegressor).fit(ordered(c), [0, 1]) for c in ("ab", "de")]
    assert merge(parts).predict([{"size": "z"}]) == merge(parts).predict([{"size": "c"}]) == 0.5


def test_oob_figures_are_stale():
    merged = merge([fitted("tuned")[0]])
    for name in ("oob_score_", "oob_error_", "oob_decision_function_", "oob_report_"):
        with pytest.raises(AttributeError, match="merge has joined"):
            getattr(merged, name)
    assert merged.decision_threshold_ == fitted("tuned")[0].decision_threshold_


def test_a_merged_forest_grows_on_with_fresh_seeds():
    forest, X, y = fitted("monotonic")
    merged = merge([forest]).set_params(warm_start=True, n_estimators=5).fit(X, y)
    merged.set_params(n_estimators=2).partial_fit(X, y)
    assert len({rows.tobytes() for rows in merged.estimators_samples_}) == 7
    assert merged.monotonic_cst is not forest.monotonic_cst


def small(X=((0,), (1,)), y=(0, 1), **options):
    return one_tree(**options).fit(X, np.asarray(y))


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        ({}, {"kind": RandomForestRegressor}, "different tasks"),
        ({}, {"y": [[0, 1], [1, 0]]}, "different numbers of outputs"),
        ({}, {"voting": "hard"}, "different voting"),
        ({}, {"decision_threshold": 0.3}, "different decision thresholds"),
        ({"decision_threshold": 0.3}, {"decision_threshold": 0.3, "pos_label": 0}, "pos_label"),
        ({"decision_threshold": 0.3}, {"decision_threshold": 0.3, "y": [1, 2]}, "two classes"),
        ({}, {"y": ["a", "b"]}, "mix numbers and text"),
        ({}, {"y": np.uint64([2**63, 2**63 + 1])}, "Give all labels one dtype"),
        ({}, {"X": np.eye(2)}, "different columns"),
        ({"X": [{"a": 0}, {"a": 1}]}, {"X": [{"b": 0}, {"b": 1}]}, "'a' in one and 'b'"),
        ({"categorical_features": [0]}, {"X": [["a"], ["b"]]}, "mix of numbers .* and text"),
    ],
)
def test_forests_that_disagree_are_refused(first, second, message):
    with pytest.raises(ValueError, match=message):
        merge([small(**first), small(**second)])


def test_only_fitted_forests_are_taken():
    with pytest.raises(ValueError, match="is empty"):
        merge([])
    with pytest.raises(TypeError, match="single forest"):
        merge(small())
    with pytest.raises(TypeError, match="holds a ndarray"):
        merge([small(), column([0])])
    with pytest.raises(ValueError, match="not fitted"):
        merge([small(), one_tree()])


def test_a_column_of_gaps_must_be_declared_a_category():
    gaps, text = [{"town": None}] * 2, small([{"town": "a"}, {"town": "b"}])
    with pytest.raises(ValueError, match=r"'town'.*categorical_features.*only gaps"):
        merge([small(gaps), text])
    merged = merge([small(gaps, categorical_features=["town"]), text])
    assert merged.predict_proba([{"town": "b"}]).tolist() == [[0.25, 0.75]]


def test_random_forests_and_extra_trees_mix():
    X, y = table()
    parts = [ExtraTreesRegressor(2).fit(X, y), RandomForestRegressor(3).fit(X, y)]
    merged = merge(parts)
    assert type(merged) is ExtraTreesRegressor
    assert_allclose(merged.predict(X), mean_of(parts, lambda part: part.predict(X)))


@pytest.mark.filterwarnings("ignore::rfcore.DataWarning")  # each part knows few of the levels
def test_forests_with_levels_of_their_own_merge_in_linear_size():
    rng, y = np.random.default_rng(0), np.arange(60) % 6
    tables = [pd.DataFrame({"shop": rng.integers(10**9, size=6)[y]}) for _ in range(60)]
    options = {"categorical_features": ["shop"], "random_state": 0}
    parts = [RandomForestRegressor(2, **options).fit(X, y) for X in tables]
    half, whole = merge(parts[:30]), merge(parts)
    assert len(pickle.dumps(whole)) < 2.2 * len(pickle.dumps(half))
    X = pd.concat([each[:6] for each in tables])
    assert_array_equal(whole.apply(X), np.hstack([part.apply(X) for part in parts]))


def test_an_auto_forest_is_refused_by_name():
    with pytest.raises(TypeError, match="merge cannot take an AutoForestRegressor"):
        merge([RandomForestRegressor(1).fit(*numbers()), AutoForestRegressor()])
