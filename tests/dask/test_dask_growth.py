"""What a fit on partitions grows, held against the rows themselves. Its tasks run in-process."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracle import nodes_with_rows, side_costs, tree_weights
from problems import TASKS, extra_trees_for, forest_for, make_problem

import rfcore
from rfcore import RandomForestClassifier, RandomForestRegressor
from rfcore._base.threads import Workers
from rfcore._fit.oob import out_of_bag_figures

pytest.importorskip("distributed")
in_process = pytest.importorskip("dask_in_process")
fit_in_parts = in_process.fit_in_parts

pytestmark = [
    pytest.mark.filterwarnings("error"),
    pytest.mark.filterwarnings("ignore:.*never out of bag"),
]


@pytest.fixture(autouse=True)
def small_groves(monkeypatch):
    """Small tables then have tops of several rounds, each shared by several trees."""
    for name, value in {"_LEAST_CAPACITY": 1, "_GROVES": 2, "_UNITS_PER_CHOICE": 0}.items():
        monkeypatch.setattr(f"rfcore.dask._growing.{name}", value)


def assert_nodes_hold_their_rows(forest, X, y, sample_weight=None, tolerance=1e-9):
    """Counts, weights, impurities and importances are those of all rows of each tree's bag."""
    importances = []
    for index, view in enumerate(forest):
        tree, weights = view.tree_, tree_weights(forest, index, len(X), sample_weight)
        decrease = np.zeros(X.shape[1])
        for node, rows, left in nodes_with_rows(tree, X, np.flatnonzero(weights)):
            assert tree.n_node_samples[node] == len(rows) >= forest.min_samples_leaf_
            assert np.isclose(tree.weighted_n_node_samples[node], weights[rows].sum())
            if left is not None:
                sides = np.stack([left | ~left, left, ~left])
                whole, *parts = side_costs(forest.criterion, y[rows], weights[rows], sides)
                decrease[tree.feature[node]] += whole - sum(parts)
        importances.append(decrease / (decrease.sum() or 1))
    assert_allclose(forest.feature_importances_, np.mean(importances, axis=0), atol=tolerance)


def leaves_of(tree):
    return tree.tree_.children_left < 0


@pytest.mark.parametrize("kind", [forest_for, extra_trees_for])
@pytest.mark.parametrize("task", TASKS)
def test_every_node_holds_all_its_rows_and_no_task_many(kind, task):
    X, y = make_problem(task, 600, gaps=0.1)
    order, tasks = y.argsort(), in_process.Eager()
    X, y = X[order], y[order]
    forest = fit_in_parts(kind(task, n_estimators=3, min_samples_split=12), X, y, 12, tasks=tasks)
    assert_nodes_hold_their_rows(forest, X, y, tolerance=1e-3 if "absolute" in task else 1e-9)
    assert tasks.most_rows < 80
    assert_array_equal(pickle.loads(pickle.dumps(forest)).predict(X), forest.predict(X))


@pytest.mark.parametrize(
    ("options", "arguments"),
    [
        ({"max_samples": 0.3}, {}),
        ({"max_samples": 5}, {}),
        ({"max_samples": 200_000, "max_depth": 5}, {}),
        ({"replace": False}, {}),
        ({"class_weight": "balanced"}, {"sample_weight": np.arange(600) % 3}),
        ({"class_sampling": "balanced"}, {}),
        ({"min_samples_leaf": 4}, {"groups": np.arange(600) % 50}),
    ],
)
def test_trees_grow_on_the_bags_of_a_local_fit(monkeypatch, options, arguments):
    monkeypatch.setattr("rfcore.dask._bags._BLOCK_ROWS", 250)
    X, y = make_problem("seven classes", 600)
    local = forest_for("two classes", n_estimators=4, **options).fit(X, y > 5, **arguments)
    forest = fit_in_parts(local, X, y > 5, 10, **arguments)
    for own, other in zip(forest.estimators_samples_, local.estimators_samples_, strict=True):
        assert_array_equal(own, other)
    if options.get("max_samples") != 5:  # which can leave a tree without a split
        assert_nodes_hold_their_rows(forest, X, (y > 5) * 1)
    for own, other in zip(forest, local, strict=True):
        assert_allclose(own.tree_.value[0], other.tree_.value[0])


@pytest.mark.parametrize("bootstrap", [True, False])
def test_classes_are_balanced_over_the_whole_tree(bootstrap):
    X, y = make_problem("seven classes", 600)
    y = np.c_[y > 4, y % 3]
    options = {"class_weight": "balanced_subsample", "bootstrap": bootstrap}
    local = forest_for("entropy", n_estimators=4, **options).fit(X, y)
    for own, other in zip(fit_in_parts(local, X, y, 8), local, strict=True):
        assert_allclose(own.tree_.value[0], other.tree_.value[0])
        assert_allclose(*(each.tree_.weighted_n_node_samples[0] for each in (own, other)))


@pytest.mark.parametrize("task", ["regression", "seven classes"])
@pytest.mark.parametrize(
    "options",
    [
        {"min_samples_leaf": 0.01},
        {"min_samples_leaf": 0.1},
        {"min_samples_split": 0.15},
        {"min_weight_fraction_leaf": 0.02},
        {"max_depth": 2},
        {"max_depth": 6},
        {"max_leaf_nodes": 5},
        {"max_leaf_nodes": 60, "ccp_alpha": 0.003},
        {"min_impurity_decrease": 0.002},
        {"ccp_alpha": 0.002},
    ],
    ids=str,
)
def test_limits_mean_what_they_mean_in_a_local_fit(task, options):
    X, y = make_problem(task, 4000, noise=0.3)
    local = forest_for(task, n_estimators=4, max_features=None, **options).fit(X, y)
    forest = fit_in_parts(local, X, y, 8)
    sizes = [np.mean([leaves_of(tree).sum() for tree in each]) for each in (forest, local)]
    assert 0.7 < sizes[0] / sizes[1] < 1.3
    assert forest.score(X, y) > local.score(X, y) - 0.06
    for view in forest:
        tree, leaves = view.tree_, leaves_of(view)
        rows, weights = tree.n_node_samples, tree.weighted_n_node_samples / 4000
        assert rows.min() >= 4000 * options.get("min_samples_leaf", 0)
        assert rows[~leaves].min() >= 4000 * options.get("min_samples_split", 0)
        assert weights.min() >= options.get("min_weight_fraction_leaf", 0) - 1e-12
        assert tree.max_depth <= options.get("max_depth", 4000)
        assert leaves.sum() <= options.get("max_leaf_nodes", 4000)
        losses, left = weights * tree.impurity, tree.children_left[~leaves]
        gains = losses[~leaves] - losses[left] - losses[left + 1]
        assert gains.min() >= options.get("min_impurity_decrease", 0) - 1e-9
        is_last = leaves[left] & leaves[left + 1]
        assert gains[is_last].min() >= options.get("ccp_alpha", 0) - 1e-9


@pytest.mark.parametrize("task", ["regression", "two classes", "absolute error"])
def test_constraints_hold_across_the_subtrees(task):
    X, y = make_problem(task, 800, spans=(0, 0, 0))
    forest = fit_in_parts(forest_for(task, n_estimators=3, monotonic_cst=[1, -1, 0]), X, y, 16)
    predict = forest.predict_proba if task == "two classes" else forest.predict
    for column, sign in (0, 1), (1, -1):
        rows = X[:40].repeat(50, axis=0)
        rows[:, column] = np.tile(np.linspace(-0.5, 0.5, 50), 40)
        steps = np.diff(predict(rows).reshape(40, 50, -1)[..., -1]) * sign
        assert steps.min() > -1e-12
    assert forest.score(X, y) > 0.1


def test_a_rare_class_that_no_sample_holds_is_found():
    X, y = np.random.default_rng(0).random((6000, 3)), np.zeros(6000, int)
    y[[17, 18, 4000]] = 1
    forest = RandomForestClassifier(2, bootstrap=False, random_state=0)
    assert_array_equal(fit_in_parts(forest, X, y, 30).predict_proba(X)[:, 1], y)


@pytest.mark.parametrize("task", ["regression", "poisson", "absolute error", "two classes"])
def test_equal_rows_stay_where_they_are_and_the_few_others_are_split_off(task):
    rng, tasks = np.random.default_rng(0), in_process.Eager()
    X, y = np.zeros((6000, 2)), rng.integers(2, size=6000) * 1.0
    if task != "two classes":
        y += rng.random(6000)
    X[:5, 1] = 1 + np.arange(5)  # a skewed column
    local = forest_for(task, n_estimators=2, bootstrap=False).fit(X, y)
    forest = fit_in_parts(local, X, y, 30, tasks=tasks)
    assert tasks.most_rows < 700  # a sample of about a tenth
    predict = "predict_proba" if task == "two classes" else "predict"
    tolerance = 0.01 if task == "absolute error" else 1e-12
    assert_allclose(*(getattr(each, predict)(X[:9]) for each in (forest, local)), atol=tolerance)
    assert forest[0].tree_.n_node_samples[0] == 6000


@pytest.mark.parametrize("n_levels", [4, 60])
@pytest.mark.parametrize("n_classes", [0, 2, 4])
def test_levels_are_ordered_by_all_rows(n_levels, n_classes):
    rng = np.random.default_rng(0)
    codes, effects = (
        np.arange(3000) * n_levels // 3000,
        (rng.permutation(n_levels) + 0.5) / n_levels,
    )
    X = pd.DataFrame({"level": pd.Categorical(codes), "noise": rng.random(3000)})
    X.loc[::50, "level"] = None
    y = effects[codes] + rng.normal(0, 0.02, 3000) + 1e6 * (not n_classes)
    y = (y.clip(0, 0.99) * n_classes).astype(int) if n_classes else y
    kind = RandomForestClassifier if n_classes else RandomForestRegressor
    local = kind(4, max_depth=4, max_features=None, random_state=0).fit(X, y)
    forest = fit_in_parts(local, X, y, 10)  # each partition has only a few of the levels
    assert forest.score(X, y) > local.score(X, y) - 0.03 > 0.8


def test_out_of_bag_figures_are_those_of_the_same_trees_in_memory(monkeypatch):
    monkeypatch.setattr("rfcore.dask._oob._MOST_TREES", 5)
    X, y = make_problem("two classes", 501, gaps=0.1)
    options = {"categorical_features": [2], "calibration": "oob", "decision_threshold": "oob"}
    forest = fit_in_parts(forest_for("two classes", n_estimators=12, **options), X, y, 7)
    model = forest._model
    with Workers(1) as workers:
        wanted = out_of_bag_figures(model, forest._read(X), model.task.read(y, 501), workers)
    assert_array_equal(forest.oob_decision_function_, wanted.means)
    assert_allclose(forest.oob_error_curve_, wanted.error_curve)
    assert forest.oob_score_ == wanted.score
    assert np.mean(wanted.means.argmax(axis=1) == y) > 0.55
    # Both refuse rows that are not those of the fit.
    assert rfcore.importance.oob_permutation_importance(forest, X, y).importances_mean.max() > 0


def test_a_leaf_size_is_chosen_out_of_bag():
    X, y = make_problem("regression", 400, noise=3)
    forest = fit_in_parts(forest_for("regression", n_estimators=8, min_samples_leaf="oob"), X, y, 3)
    assert forest.min_samples_leaf_ > 1
    assert_nodes_hold_their_rows(forest, X, y)


@pytest.mark.parametrize("leak", ["copies", "groups", "levels"])
def test_noise_scores_no_better_than_chance_out_of_bag(monkeypatch, leak):
    monkeypatch.setattr("rfcore.dask._growing._UNITS_PER_CHOICE", 200)
    rng, owners = np.random.default_rng(0), np.tile(np.arange(300), 3)
    X, y = rng.random((300, 3))[owners], rng.integers(2, size=300)[owners]
    if leak != "copies":
        X[:, 0], X[:, 1] = rng.random(900), owners
    named = [1] if leak == "levels" else None
    forest = RandomForestClassifier(12, oob_score=True, categorical_features=named, random_state=0)
    forest = fit_in_parts(forest, X, y, 6, groups=None if leak == "copies" else owners)
    assert forest.score(X, y) > 0.9
    assert forest.oob_score_ < 0.58


@pytest.mark.parametrize("n_copies", [90, 300, 700])
@pytest.mark.parametrize("form", ["person{}@example.org", "person{0}a person{0}b of this town"])
def test_copies_in_other_partitions_do_not_make_a_name_recur(form, n_copies):
    rng, rows = np.random.default_rng(0), np.arange(300 + n_copies) % 300
    X = pd.DataFrame({"x": rng.random(300), "who": map(form.format, range(300))}).iloc[rows]
    local = RandomForestRegressor(1).fit(X, y := rng.random(300)[rows])
    forest = fit_in_parts(local, X, y, 5)
    assert forest._model.schema == local._model.schema
    assert b"person" not in pickle.dumps(forest)


def test_a_named_time_column_gets_the_forward_check_of_a_local_fit():
    rng = np.random.default_rng(0)
    X = rng.random((900, 2))
    y = 2 * X[:, 0] + X[:, 1] + rng.normal(0, 0.05, 900)  # a trend, which no forest carries on
    local = RandomForestRegressor(10, oob_score=True, time_feature=0, random_state=0).fit(X, y)
    forest = fit_in_parts(local, X, y, 3)
    assert forest.forward_score_ == pytest.approx(local.forward_score_, abs=0.05)
    assert forest.forward_score_ < forest.oob_score_ - 0.1


def test_shapley_values_start_from_the_mean_of_all_rows():
    X, y = make_problem("regression", 600)
    X, y = X[y.argsort()], np.sort(y)
    forest = fit_in_parts(forest_for("regression", n_estimators=2, bootstrap=False), X, y, 6)
    shares = rfcore.importance.shap_values(forest, X[::60])
    assert_allclose(shares.base_values, y.mean())
    assert_allclose(shares.values.sum(axis=1) + y.mean(), forest.predict(X[::60]))


def test_dates_and_words_are_read_and_checked_as_in_a_local_fit():
    rng, n = np.random.default_rng(0), 1200
    when = pd.date_range("2024-01-01", periods=n, freq="5h")
    words = rng.choice([f"word{chr(97 + k)}" for k in range(26)], (n, 6))
    shop = rng.choice(list("abc"), n)
    X = pd.DataFrame({"when": when, "note": list(map(" ".join, words)), "shop": shop})
    y = (when.day_of_week > 4) + (words == "wordb").any(axis=1) * 1.0 + (shop == "b")
    y += rng.normal(0, 0.1, n)
    local = RandomForestRegressor(8, min_samples_leaf=5, oob_score=True, random_state=0).fit(X, y)
    forest = fit_in_parts(local, X, y, 4)
    assert forest._model.schema == local._model.schema
    assert forest._model.runs[0].digest == local._model.runs[0].digest
    assert forest.feature_kinds_ == ["datetime", "text", "category"]
    assert forest.time_feature_ == local.time_feature_
    for name in "oob_score_", "forward_score_":
        assert getattr(forest, name) == pytest.approx(getattr(local, name), abs=0.02)


@pytest.mark.parametrize("early", [True, False])
def test_a_forest_too_large_for_the_client_is_refused(monkeypatch, early):
    monkeypatch.setattr("rfcore.dask._room.free_bytes", lambda: 2_000_000)
    if not early:  # the first grove tells what the trial missed
        monkeypatch.setattr("rfcore.dask._room.Room.check_by_trial", lambda *_: None)
    X, y = make_problem("regression", 3000)
    forest, tasks = forest_for("regression", n_estimators=20), in_process.Eager()
    with pytest.raises(ValueError, match=r"on the client.*min_samples_leaf, to \d") as caught:
        fit_in_parts(forest, X, y, 3, tasks=tasks)
    assert (tasks.most_rows == 0) == early
    advised = int(str(caught.value).split("to ")[-1].split()[0])
    assert len(fit_in_parts(forest.set_params(min_samples_leaf=advised), X, y, 3)) == 20
    # Trees that stay small are not refused for what they might have been.
    assert len(fit_in_parts(forest.set_params(min_samples_leaf=1), X, X[:, 0], 3)) == 20
