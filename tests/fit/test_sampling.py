"""Distinct draws, balanced classes and groups."""

import pickle
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import sklearn
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import chisquare
from sklearn.model_selection import GroupKFold, cross_val_predict, cross_val_score
from stored import from_state

import rfcore
from rfcore import RandomForestClassifier, RandomForestRegressor, metrics
from rfcore._model.sampler import tree_seeds
from rfcore._model.sampling import Sampling

N = 120
RNG = np.random.default_rng(0)
X = RNG.normal(size=(N, 3))
LABELS = RNG.permutation(np.repeat([0, 1, 2], [80, 30, 10]))
GROUPS = RNG.permutation(np.arange(N) // 6)
BALANCED = {"class_sampling": "balanced"}


def fit(trees=40, weights=None, groups=None, **options):
    forest = RandomForestClassifier(trees, random_state=0, n_jobs=1, **options)
    return forest.fit(X, LABELS, weights, groups=groups)


def counts_of(forest):
    return np.array([np.bincount(rows, minlength=N) for rows in forest.estimators_samples_])


def draws(sampling, n_trees):
    rows = map(sampling.sampler.rows, tree_seeds(0, 0, n_trees))
    return np.array([np.bincount(each, minlength=sampling.n_rows) for each in rows])


@pytest.mark.parametrize(("max_samples", "expected"), [(None, 76), (0.5, 60), (7, 7), (1.0, N)])
def test_distinct_rows(max_samples, expected):
    counts = counts_of(fit(replace=False, max_samples=max_samples))
    assert counts.max() == 1
    assert set(counts.sum(axis=1)) == {expected}


def test_every_subset_is_equally_likely():
    drawn = [tuple(np.flatnonzero(each)) for each in draws(Sampling(6, 3, None, False), 4000)]
    assert chisquare([drawn.count(each) for each in combinations(range(6), 3)]).pvalue > 0.01


def test_distinct_rows_come_in_proportion_to_their_weights_up_to_always():
    weights = np.repeat([0, 1e-300, 1, 3, 1e30], [10, 10, 100, 100, 10])
    sampling = Sampling(230, 90, weights, False)
    expected = np.repeat([0, 0, 0.2, 0.6, 1], [10, 10, 100, 100, 10])
    assert_allclose(draws(sampling, 2000).mean(axis=0), expected, atol=0.04)
    assert_allclose(sampling.out_of_bag_chances(), 1 - expected, atol=1e-12)


def test_very_uneven_weights_still_give_every_distinct_row():
    weights = 2.0 ** -np.arange(0, 1070, 10)
    assert (draws(Sampling(107, 107, weights, False), 3) == 1).all()


@pytest.mark.parametrize(
    ("options", "each"),
    [
        ({}, 10),
        ({"replace": False}, 6),
        ({"max_samples": 0.5}, 5),
        ({"max_samples": 2.0}, 20),
        ({"max_samples": 14}, 4),
    ],
)
def test_balanced_classes(options, each):
    counts = counts_of(fit(**BALANCED, **options))
    assert {tuple(np.bincount(LABELS, row)) for row in counts} == {(each,) * 3}
    assert (counts == 0).any(axis=0).all() or each == 20  # every row can be out of bag


def test_weights_are_the_odds_within_each_class():
    weights = np.where(LABELS == 0, 1 + 2 * (X[:, 0] > 0), X[:, 0] > -1)
    means = counts_of(fit(1000, weights, **BALANCED)).mean(axis=0)
    rarest = weights[LABELS == 2].sum()
    assert_allclose(means, rarest * weights / np.bincount(LABELS, weights)[LABELS], atol=0.13)


@pytest.mark.parametrize(
    ("options", "n_groups"),
    [({}, 20), ({"replace": False}, 13), ({"max_samples": 0.25}, 5), ({"max_samples": 30}, 30)],
)
def test_whole_groups(options, n_groups):
    for counts in counts_of(fit(groups=GROUPS, **options)):
        by_group = counts[GROUPS.argsort()].reshape(20, 6)
        assert (by_group == by_group[:, :1]).all()
        assert by_group[:, 0].sum() == n_groups


def test_a_group_has_the_mean_odds_of_its_rows_and_they_keep_their_weights():
    groups, weights = np.array([0, 0, 0, 1]), np.array([0, 1, 5, 6.0])
    forest = RandomForestRegressor(2000, max_samples=1, random_state=0)
    forest.fit(np.zeros((4, 1)), [99, 0, 6, 100], weights, groups=groups)
    values = np.array([tree.tree_.value.item() for tree in forest])
    assert_allclose(np.unique(values), [5, 100])
    assert np.mean(values < 50) == pytest.approx(2 / 8, abs=0.03)


def test_the_type_of_group_labels_is_no_matter():
    expected = counts_of(fit(groups=GROUPS))
    for labels in (
        -GROUPS / 7,
        [f"shop {g}" for g in GROUPS],
        [(g % 3, str(g)) for g in GROUPS],
        [str(g) if g % 2 else int(g) for g in GROUPS],
        pd.Series(GROUPS, dtype="category"),
        pd.DataFrame({"day": GROUPS.astype("M8[D]")}),
        pd.PeriodIndex.from_ordinals(GROUPS, freq="M"),
        2**62 + GROUPS,
    ):
        assert_array_equal(counts_of(fit(groups=labels)), expected)


@settings(max_examples=30, derandomize=True, deadline=None)
@given(replace=st.booleans(), balanced=st.booleans(), grouped=st.booleans(), weighed=st.booleans())
def test_out_of_bag_predictions_by_brute_force(replace, balanced, grouped, weighed):
    weights = 1 + (X[:, 1] > 0) / 4 if weighed else None
    groups = GROUPS if grouped else None
    forest = fit(
        60, weights, groups, replace=replace, oob_score=True, **BALANCED if balanced else {}
    )
    counts = counts_of(forest)
    if balanced:
        assert all(len(set(np.bincount(LABELS, row)) - {0}) == 1 for row in counts)
    # Balancing comes after the draw of groups, and frees none of their rows.
    out = (counts_of(fit(60, weights, groups, replace=replace)) if grouped else counts) == 0
    assert not counts[out].any()
    shares = np.array([tree.predict_proba(X) for tree in forest])
    expected = (shares * out[..., None]).sum(axis=0) / out.sum(axis=0)[:, None]
    assert_allclose(forest.oob_decision_function_, expected, atol=1e-12)
    if not balanced:  # those draws would tell the labels
        assert_array_equal(counts_of(pickle.loads(pickle.dumps(forest))), counts)


def test_balanced_subsample_keeps_the_weights_within_groups():
    forest = RandomForestClassifier(20, class_weight="balanced_subsample", min_samples_leaf=2)
    x, y = np.tile([0, 0, 1, 1], 2)[:, None], np.tile([0, 1, 0, 1], 2)
    forest.fit(x, y, np.tile([3, 1, 1, 3], 2), groups=np.arange(8) // 4)
    assert_allclose(forest.predict_proba([[0], [1]]), [[0.75, 0.25], [0.25, 0.75]])


@pytest.mark.parametrize("as_column", [False, True])
def test_grouped_figures_tell_the_truth_about_unseen_groups(as_column):
    rng = np.random.default_rng(0)
    city = np.arange(60).repeat(15)
    table = pd.DataFrame({"size": rng.normal(size=900), "north": rng.random(60)[city]})
    y = table["size"] + rng.normal(size=60)[city] + rng.normal(size=900) / 4
    if as_column:
        table["city"] = pd.Categorical(city)
    forest = RandomForestRegressor(60, max_features=1, min_samples_leaf=3, random_state=0)
    truth = metrics.r2_score(y, cross_val_predict(forest, table, y, groups=city, cv=GroupKFold(8)))
    forest.set_params(oob_score=True)
    assert forest.fit(table, y).oob_score_ > truth + 0.3
    assert forest.fit(table, y, groups=city).oob_score_ == pytest.approx(truth, abs=0.1)
    found = rfcore.importance.oob_permutation_importance(forest, table, y, random_state=0)
    assert found.importances_mean[1:].max() < found.importances_mean[0] / 5


def test_routed_groups_go_to_the_splitter_alone_unless_requested():
    forest = RandomForestClassifier(3, random_state=0)
    expected = cross_val_score(forest, X, LABELS, groups=GROUPS, cv=GroupKFold(2))
    with sklearn.config_context(enable_metadata_routing=True):
        routed = {"params": {"groups": GROUPS}, "cv": GroupKFold(2)}
        assert_array_equal(cross_val_score(forest, X, LABELS, **routed), expected)
        forest.set_fit_request(groups=True)
        assert (cross_val_score(forest, X, LABELS, **routed) != expected).any()


@pytest.mark.parametrize(
    ("options", "groups", "message"),
    [
        ({}, GROUPS[1:], "one label per row"),
        ({}, np.c_[GROUPS, GROUPS], "join several columns"),
        ({}, np.where(GROUPS == 3, np.nan, GROUPS), "missing value in row"),
        ({}, [None, *GROUPS[1:]], "missing value in row 0"),
        ({}, pd.array([pd.NA, *GROUPS[1:]], "string"), "missing value in row 0"),
        ({}, pd.Series([[g] for g in GROUPS]), "cannot be a label"),
        ({}, np.zeros(N), "only one group.*finer groups"),
        ({"replace": False, "max_samples": 1.0}, GROUPS, "draws all 20 groups.*Lower"),
        ({"replace": False, "max_samples": 21}, GROUPS, "21 distinct draws from 20 groups"),
        ({"max_samples": 2**30}, GROUPS, "the limit is.*Lower max_samples"),
        ({"bootstrap": False}, GROUPS, "Set bootstrap=True, or leave groups out"),
        ({"bootstrap": False, "replace": False}, None, "replace needs bootstrap=True"),
        ({"bootstrap": False, **BALANCED}, None, "class_sampling needs bootstrap=True"),
        ({"replace": False, "max_samples": N + 1}, None, "121 distinct.*replace=True"),
        ({"replace": False, "max_samples": 33, **BALANCED}, None, "10 rows in the rarest class"),
        ({"max_samples": 2, **BALANCED}, None, "Raise it to 3"),
        ({"class_weight": "balanced", **BALANCED}, None, "class_sampling.*class_weight"),
        ({"class_sampling": "even"}, None, "'class_sampling' parameter"),
        ({"warm_start": True, "oob_score": True, "n_estimators": 4}, GROUPS, "and groups"),
    ],
)
def test_bad_input_names_the_remedy_and_keeps_the_earlier_fit(options, groups, message):
    forest = fit(3)
    before = forest.predict_proba(X)
    with pytest.raises(ValueError, match=message):
        forest.set_params(**options).fit(X, LABELS, groups=groups)
    assert_array_equal(forest.predict_proba(X), before)


def test_balancing_refuses_several_outputs():
    with pytest.raises(ValueError, match="needs one output"):
        RandomForestClassifier(**BALANCED).fit(X, np.c_[LABELS, LABELS])


@pytest.mark.parametrize(
    "damage",
    [
        {"groups": np.arange(N, dtype=np.uint8)[::-1]},
        {"groups": np.zeros(N, np.uint8), "replace": False, "draws": 2},
        {"replace": False, "draws": N + 1},
        {"replace": False, "draws": 0},
        {"replace": False, "draws": 2, "odds": np.eye(N)[0]},
        {"classes": LABELS.astype(np.uint8), "draws": 4},
        {"classes": LABELS.astype(np.uint8), "draws": 33, "replace": False},
    ],
)
def test_stored_draws_that_cannot_be_made_are_refused(damage):
    state = fit(2).__getstate__()
    state["_model"]["runs"][0] |= damage
    with pytest.raises(ValueError, match="draws cannot be made"):
        from_state(RandomForestClassifier, state)


def test_rows_far_lighter_than_their_group_still_fill_a_bag():
    """Their weight over the group's odds underflows, and balancing keeps little else."""
    y = np.tile(np.r_[np.zeros(99, int), 1], 4)
    weights = np.tile(np.r_[1e30, np.full(99, 1e-300)], 4)
    X, groups = y[:, None], np.repeat(np.arange(4), 100)
    forest = RandomForestClassifier(5, class_sampling="balanced", random_state=0)
    forest.fit(X, y, weights, groups=groups)
    assert_array_equal(forest.predict_proba([[0], [1]]), np.eye(2))
