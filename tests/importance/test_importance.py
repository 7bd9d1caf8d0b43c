import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from problems import TASKS, forest_for, make_problem
from scipy import sparse
from sklearn import metrics

from rfcore import (
    ExtraTreesClassifier,
    RandomForestClassifier,
    RandomForestRegressor,
    merge,
)
from rfcore._tasks import Classification
from rfcore.importance import _permutation, oob_impurity_importance, oob_permutation_importance
from rfcore.importance._rerouting import shuffle
from rfcore.importance._tree_losses import add_decreases


def permutation(forest, X, y, **options):
    return oob_permutation_importance(forest, X, y, **{"random_state": 0} | options)


BOTH = pytest.mark.parametrize("importance", [permutation, oob_impurity_importance])


def held_out(forest, n_rows, weights=None):
    rows = np.arange(n_rows) if weights is None else np.flatnonzero(weights)
    return [np.setdiff1d(rows, drawn) for drawn in forest.estimators_samples_]


def minus_squared_loss(forest, tree, X, y):
    if isinstance(forest, RandomForestRegressor):
        return -metrics.mean_squared_error(y, tree.predict(X))
    shares = tree.predict_proba(X)
    if forest.voting == "hard":
        shares = np.eye(shares.shape[1])[shares.argmax(axis=1)]
    errors = (shares - (y[:, None] == forest.classes_)) ** 2
    return -errors.sum(axis=1).mean() / (2 if forest.n_classes_ == 2 else 1)


def assert_matches_rewalking(forest, X, y, score=minus_squared_loss, weights=None, **options):
    """Predict whole shuffled copies, with the random order fixed as the reverse one."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_permutation, "shuffle", lambda rows, _: np.copyto(rows, rows[::-1]))
        result = permutation(forest, X, y, **options)
    groups = options.get("groups", {j: [j] for j in range(X.shape[1])})
    expected = np.empty((len(groups), len(forest)))
    for t, (tree, rows) in enumerate(zip(forest, held_out(forest, len(y), weights), strict=True)):
        baseline = score(forest, tree, X[rows], y[rows])
        for g, columns in enumerate(groups.values()):
            shuffled = X[rows]
            shuffled[:, columns] = np.roll(shuffled[:, columns], -1, axis=0)
            expected[g, t] = baseline - score(forest, tree, shuffled, y[rows])
    assert expected.any()
    assert_allclose(result.importances, expected, atol=1e-12)
    assert_allclose(result.importances_mean, expected.mean(axis=1), atol=1e-12)
    assert_allclose(result.importances_std, expected.std(axis=1), atol=1e-12)


def decreases_by_definition(tree, n_columns, X, targets):
    """Sum (child's value - node's value) * (y - mean y in the node) along each row's path."""
    nodes, sums = tree.tree_, np.zeros(n_columns)
    values = nodes.value.reshape(nodes.node_count, -1)
    below = np.eye(nodes.node_count, dtype=bool)[tree.apply(X)]
    for node in np.flatnonzero(nodes.children_left >= 0)[::-1]:
        children = [nodes.children_left[node], nodes.children_right[node]]
        below[:, node] = below[:, children].any(axis=1)
        for child in children:
            if below[:, child].any():
                centred = targets[below[:, child]] - targets[below[:, node]].mean(axis=0)
                sums[nodes.feature[node]] += centred.sum(axis=0) @ (values[child] - values[node])
    return sums / len(X)


@settings(derandomize=True, deadline=None, max_examples=25)
@given(
    task=st.sampled_from(list(TASKS)),
    seed=st.integers(0, 1000),
    gaps=st.sampled_from([0, 0.2]),
    dtype=st.sampled_from([np.float32, np.float64]),
    categories=st.sampled_from([[], [1, 2]]),
    leaf=st.sampled_from([1, 4]),
)
def test_permutation_matches_rewalking(task, seed, gaps, dtype, categories, leaf):
    X, y = make_problem(task, 90, gaps=gaps, seed=seed)
    options = {"categorical_features": categories, "min_samples_leaf": leaf}
    forest = forest_for(task, n_estimators=3, **options).fit(X.astype(dtype), y)
    assert_matches_rewalking(forest, X.astype(dtype), y)


def test_permutation_follows_hard_votes_and_leaves_out_rows_without_weight():
    X, y = make_problem("seven classes", 150)
    weights = np.arange(150) % 3 > 0
    forest = forest_for("seven classes", n_estimators=4, voting="hard", min_samples_leaf=5)
    assert_matches_rewalking(forest.fit(X, y, weights), X, y, weights=weights)


def test_many_detours_a_row():
    X = np.random.default_rng(0).random((1500, 30))
    y = X.sum(axis=1)
    forest = RandomForestRegressor(1, max_features=1, random_state=0).fit(X, y)
    assert_matches_rewalking(forest, X, y)


def sklearn_score(name, truth, shares, threshold=None, positive=1):
    if name in ("roc_auc", "average_precision"):
        classes = [positive] if shares.shape[1] == 2 else np.unique(truth)
        return np.mean(
            [getattr(metrics, f"{name}_score")(truth == k, shares[:, k]) for k in classes]
        )
    if name.startswith("neg_"):
        loss = metrics.log_loss if name == "neg_log_loss" else metrics.brier_score_loss
        return -loss(truth, shares, labels=np.arange(shares.shape[1]))
    decided = shares.argmax(axis=1)
    if threshold is not None:
        decided = np.where(shares[:, positive] >= threshold, positive, 1 - positive)
    if name.endswith("accuracy"):
        return getattr(metrics, f"{name}_score")(truth, decided)
    name, _, average = name.partition("_")
    options = {"average": average} if average else {"pos_label": positive}
    return getattr(metrics, f"{name}_score")(truth, decided, zero_division=0, **options)


@pytest.mark.parametrize("name", Classification.metrics)
def test_named_scorings_follow_the_threshold_and_positive_class(name):
    X, y = make_problem("two classes", 150, spans=(5, 0, 0))
    options = {"min_samples_leaf": 5, "decision_threshold": 0.3, "pos_label": 0}
    forest = forest_for("two classes", n_estimators=2, **options).fit(X, y)

    def score(_, tree, X, y):
        return sklearn_score(name, y, tree.predict_proba(X), 0.3, 0)

    assert_matches_rewalking(forest, X, y, score, scoring=name)


@pytest.mark.filterwarnings("ignore:y_pred contains classes not in y_true")
@pytest.mark.parametrize(
    "name", [name for name in Classification.metrics if name not in ("precision", "recall", "f1")]
)
def test_named_scorings_with_classes_that_a_tree_never_sees_out_of_bag(name):
    X, y = make_problem("seven classes", 28, spans=(5, 0, 0))
    forest = forest_for("seven classes", n_estimators=3).fit(X, y)

    def score(_, tree, X, y):
        return sklearn_score(name, y, tree.predict_proba(X))

    assert any(len(set(y[rows])) < 7 for rows in held_out(forest, 28))
    assert_matches_rewalking(forest, X, y, score, scoring=name)


@pytest.mark.parametrize("scoring", [None, "r2"])
def test_several_real_outputs(scoring):
    X, y = make_problem("regression", 100)
    y = np.c_[y, 10 * X[:, 3]]
    forest = forest_for("regression", n_estimators=3).fit(X, y)

    def r2(_, tree, X, y):
        return metrics.r2_score(y, tree.predict(X))

    assert_matches_rewalking(forest, X, y, r2 if scoring else minus_squared_loss, scoring=scoring)


@pytest.mark.parametrize(
    "scoring", [None, "accuracy", "f1_macro", "precision_weighted", "recall_macro"]
)
def test_several_labels(scoring):
    X, y = make_problem("two classes", 100)
    y = np.c_[y, X[:, 3] > 0, X[:, 1] > 2]
    forest = forest_for("two classes", n_estimators=3, min_samples_leaf=3).fit(X, y)

    def score(_, tree, X, y):
        if scoring is None:
            return -np.mean((np.array(tree.predict_proba(X))[:, :, 1].T - y) ** 2)
        name, _, average = scoring.partition("_")
        options = {"average": average, "zero_division": 0} if average else {}
        return getattr(metrics, f"{name}_score")(y, tree.predict(X), **options)

    assert_matches_rewalking(forest, X, y, score, scoring=scoring)


def test_groups_are_shuffled_together_and_may_overlap():
    X, y = make_problem("regression", 120, gaps=0.1)
    forest = forest_for("regression", n_estimators=3, categorical_features=[1]).fit(X, y)
    groups = {"a": [0, 1], "b": [3], "c": [1, 3, 4], "all": [0, 1, 2, 3, 4]}
    assert_matches_rewalking(forest, X, y, groups=groups)


def test_groups_by_name_find_what_twin_columns_hide():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.random((300, 2)), columns=["a", "noise"]).assign(twin=lambda X: X["a"])
    forest = RandomForestRegressor(30, random_state=0).fit(X, X["a"])
    result = permutation(forest, X, X["a"], groups={"both": ["a", "twin"], "one": "a", "same": 0})
    assert result.feature_names == ["both", "one", "same"]
    both, one, same = result.importances_mean
    assert both == pytest.approx(2 * X["a"].var(), rel=0.1)
    assert one == same < 0.6 * both


def test_every_order_is_as_likely():
    orders = np.tile(np.arange(3, dtype=np.uint32), (3000, 1))
    for seed, order in enumerate(orders):
        shuffle(order, seed)
    assert_allclose(np.unique(orders, axis=0, return_counts=True)[1], [500] * 6, atol=75)


@pytest.mark.parametrize("task", ["two classes", "seven classes", "entropy", "regression"])
def test_impurity_matches_its_definition(task):
    X, y = make_problem(task, 120, gaps=0.1)
    weights = np.arange(120) % 4 > 0
    forest = forest_for(task, n_estimators=3, categorical_features=[1], min_samples_leaf=2)
    forest.fit(X, y, weights)
    targets = y[:, None] if task == "regression" else np.eye(TASKS[task][1])[y]
    expected = [
        decreases_by_definition(tree, 5, X[rows], targets[rows])
        for tree, rows in zip(forest, held_out(forest, 120, weights), strict=True)
    ]
    assert_allclose(oob_impurity_importance(forest, X, y).importances.T, expected, atol=1e-12)


@pytest.mark.parametrize("task", ["seven classes", "regression"])
def test_on_the_rows_in_the_bag_it_is_the_plain_decrease(task):
    X, y = make_problem(task, 200)
    forest = forest_for(task, n_estimators=1).fit(X, y)
    model, rows, sums = forest._model, forest.estimators_samples_[0].astype(np.uint32), np.zeros(5)
    reached = forest.apply(X[rows])[:, 0].astype(np.uint32)
    truth = y[:, None].astype(float if task == "regression" else np.int32)
    outputs, stop = np.zeros(model.trees.width, np.int32), np.zeros(1, np.uint8)
    add_decreases(
        model.router,
        0,
        model.trees.leaf_weight,
        reached,
        rows,
        np.ones(len(rows)),
        truth,
        outputs,
        sums,
        stop,
    )
    assert_allclose(sums / sums.sum(), forest.feature_importances_)


@pytest.mark.parametrize("task", ["two classes", "regression"])
def test_impurity_is_a_mean_over_outputs(task):
    X, y = make_problem(task, 100)
    y = np.c_[y, X[:, 3] > 0]
    forest = forest_for(task, n_estimators=1).fit(X, y)
    targets = y if task == "regression" else np.eye(2)[y].reshape(100, 4)
    (rows,) = held_out(forest, 100)
    expected = decreases_by_definition(forest[0], 5, X[rows], targets[rows]) / 2
    assert_allclose(oob_impurity_importance(forest, X, y).importances_mean, expected, atol=1e-12)


def test_impurity_ignores_the_voting_rule():
    X, y = make_problem("two classes", 100)
    soft, hard = (
        forest_for("two classes", n_estimators=3, max_depth=3, voting=voting).fit(X, y)
        for voting in ("soft", "hard")
    )
    assert_array_equal(*(oob_impurity_importance(f, X, y).importances for f in (soft, hard)))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("categories", [[], [1, 2]])
def test_a_weak_two_valued_signal_beats_noise_with_many_values(seed, categories):
    rng = np.random.default_rng(seed)
    X = np.c_[rng.integers(0, [2, 4, 20], (1000, 3)), rng.random(1000)]
    y = rng.random(1000) < 0.35 + 0.3 * X[:, 0]
    forest = RandomForestClassifier(random_state=0, categorical_features=categories).fit(X, y)
    assert forest.feature_importances_.argmax() == 3
    assert permutation(forest, X, y).importances_mean.argmax() == 0
    assert oob_impurity_importance(forest, X, y).importances_mean.argmax() == 0


@BOTH
@pytest.mark.parametrize("task", ["two classes", "entropy", "regression", "absolute error"])
def test_noise_scores_zero_on_average_however_many_values(importance, task):
    means = []
    for seed in range(40):
        X, y = make_problem(task, 150, spans=(2, 4, 20, 0), seed=seed)
        y = np.random.default_rng(seed).permutation(y)
        forest = forest_for(task, n_estimators=5, categorical_features=[2], random_state=seed)
        means.append(importance(forest.fit(X, y), X, y).importances_mean)
    assert (np.abs(np.mean(means, axis=0)) < 3.5 * np.std(means, axis=0) / np.sqrt(40)).all()


@BOTH
def test_a_huge_offset_changes_nothing(importance):
    X = np.random.default_rng(0).integers(0, 4, (200, 2)).astype(float)
    y = X[:, 0] + 4 * (X[:, 1] > 1)
    near, far = (
        importance(forest_for("regression", n_estimators=3).fit(X, y + offset), X, y + offset)
        for offset in (0, 1e9)
    )
    assert_allclose(near.importances, far.importances, rtol=1e-5)


@BOTH
def test_threads_layouts_and_sparse_forms_give_the_same_bits(importance):
    X, y = make_problem("seven classes", 3000, spans=(2, 2, 3, 0, 5), gaps=0.05)
    forest = forest_for("seven classes", n_estimators=40, max_depth=8).fit(X, y)
    expected = importance(forest, X, y).importances
    for n_jobs, form in [(3, np.array), (2, np.asfortranarray), (2, sparse.csr_array)]:
        forest.set_params(n_jobs=n_jobs)
        assert_array_equal(importance(forest, form(X), y).importances, expected)
    assert_array_equal(importance(forest, sparse.csc_matrix(X), y).importances, expected)


@BOTH
def test_a_wide_sparse_matrix_stays_sparse(importance):
    y = np.arange(2000) % 2
    X = sparse.hstack([y[:, None], sparse.random_array((2000, 49_999), density=1e-4, rng=0)])
    forest = RandomForestClassifier(3, max_features=None, random_state=0, n_jobs=1).fit(X, y)
    tracemalloc.start()
    result = importance(forest, X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30e6  # dense, it has 400 MB
    assert result.importances_mean[0] == pytest.approx(0.5, abs=0.05)
    assert not result.importances[1:].any()


@BOTH
def test_tables_with_text_are_matched_by_name(importance):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"noise": rng.random(200), "pet": rng.choice(["ant", "bee", None], 200)})
    y = np.where(X["pet"] == "ant", "small", "large")
    forest = RandomForestClassifier(10, random_state=0).fit(X, y)
    result = importance(forest, X, y)
    assert result.feature_names == ["noise", "pet"]
    assert result.importances_mean[1] > 10 * abs(result.importances_mean[0])
    assert_array_equal(importance(forest, X[["pet", "noise"]], y).importances, result.importances)


def test_the_seed_fixes_the_shuffles():
    X, y = make_problem("regression", 60)
    forest = forest_for("regression", n_estimators=3).fit(X, y)
    generators = [np.random.default_rng(1), np.random.default_rng(1)]
    a, b, c, d = (
        permutation(forest, X, y, random_state=r).importances for r in [*generators, 1, 2]
    )
    assert_array_equal(a, b)
    assert not np.array_equal(c, d)


def test_a_warm_start_uses_each_runs_own_bags():
    X, y = make_problem("regression", 80)
    forest = forest_for("regression", n_estimators=2, warm_start=True).fit(X, y)
    forest.set_params(n_estimators=4, max_samples=0.4).fit(X, y)
    assert_matches_rewalking(forest, X, y)


def test_forests_merged_from_the_same_rows():
    X, y = make_problem("entropy", 80, gaps=0.1)
    options = {"n_estimators": 2, "categorical_features": [1]}
    forests = [forest_for("entropy", random_state=seed, **options).fit(X, y) for seed in (0, 1)]
    assert_matches_rewalking(merge(forests), X, y)


def test_trees_that_cannot_be_scored_are_left_out():
    X, y = np.arange(30.0)[:, None], np.arange(30) > 27
    forest = RandomForestClassifier(20, random_state=0).fit(X, y)
    result = permutation(forest, X, y, scoring="roc_auc")
    lacks_positives = [not y[rows].any() for rows in held_out(forest, 30)]
    assert any(lacks_positives)
    assert_array_equal(np.isnan(result.importances[0]), lacks_positives)
    assert_allclose(result.importances_mean, np.nanmean(result.importances))


@pytest.mark.parametrize(
    ("kind", "options", "grouped"),
    [
        (ExtraTreesClassifier, {"bootstrap": True, "categorical_features": [1]}, False),
        (RandomForestClassifier, {"replace": False}, False),
        (RandomForestClassifier, {"class_sampling": "balanced"}, False),
        (RandomForestClassifier, {"calibration": "oob", "min_samples_leaf": 3}, False),
        (RandomForestClassifier, {}, True),
        (RandomForestClassifier, {"class_sampling": "balanced"}, True),
    ],
)
@pytest.mark.filterwarnings("ignore:.*never out of bag")
def test_every_kind_of_sampling_is_scored_on_the_right_rows(kind, options, grouped, monkeypatch):
    X, y = make_problem("two classes", 150)
    groups = np.arange(150) // 10 if grouped else np.arange(150)
    forest = kind(4, random_state=0, **options).fit(X, y, groups=groups if grouped else None)
    # Balancing skips some rows of a drawn group, and those are not out of bag.
    rows = [np.flatnonzero(~np.isin(groups, groups[drawn])) for drawn in forest.estimators_samples_]
    monkeypatch.setitem(globals(), "held_out", lambda *_: rows)
    assert_matches_rewalking(forest, X, y)
    expected = [
        decreases_by_definition(tree, X.shape[1], X[part], np.eye(2)[y[part]])
        for tree, part in zip(forest, rows, strict=True)
    ]
    assert_allclose(oob_impurity_importance(forest, X, y).importances.T, expected, atol=1e-12)


def test_the_threshold_meets_calibrated_shares():
    X, y = make_problem("two classes", 300, spans=(5, 0, 0))
    options = {"calibration": "oob", "decision_threshold": 0.3, "pos_label": 1}
    forest = RandomForestClassifier(20, min_samples_leaf=20, random_state=0, **options).fit(X, y)

    def score(forest, tree, X, y):
        return sklearn_score("f1", y, forest._model.link.apply(tree.predict_proba(X)), 0.3)

    assert_matches_rewalking(forest, X, y, score, scoring="f1")


@BOTH
def test_a_column_that_names_the_group_earns_nothing_on_unseen_groups(importance):
    rng = np.random.default_rng(0)
    groups = np.arange(1500) // 10
    X = np.c_[rng.permutation(150)[groups], rng.normal(size=1500)]
    y = rng.normal(size=150)[groups] + X[:, 1]
    by_row = importance(RandomForestRegressor(20, random_state=0).fit(X, y), X, y)
    by_group = importance(RandomForestRegressor(20, random_state=0).fit(X, y, groups=groups), X, y)
    assert abs(by_group.importances_mean[0]) < 0.25 * by_row.importances_mean[0]


def test_a_scoring_of_the_common_class_is_refused_unless_it_was_named():
    X = np.random.default_rng(0).normal(size=(200, 2))
    y = np.where(X[:, 0] > 1.3, "leaves", "stays")
    with pytest.raises(ValueError, match="pos_label='leaves'"):
        permutation(RandomForestClassifier(3).fit(X, y), X, y, scoring="f1")
    permutation(RandomForestClassifier(3, pos_label="stays").fit(X, y), X, y, scoring="f1")


@BOTH
@pytest.mark.parametrize("scale", [2.0**320, 2.0**-320])
def test_the_deviation_follows_the_unit_of_extreme_targets(importance, scale):
    X = np.random.default_rng(0).random((60, 2))
    plain, scaled = (
        importance(RandomForestRegressor(4, random_state=0).fit(X, y), X, y).importances_std
        for y in (X[:, 0], scale * X[:, 0])
    )
    assert_allclose(scaled / scale**2, plain, rtol=1e-6)
