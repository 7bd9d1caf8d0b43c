"""Every accumulator on every path of the general search, against brute force and each other."""

from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracle import (
    TOLERANCE,
    all_splits,
    assert_every_split_is_best,
    assert_node_split_is_best,
    assert_same_trees,
    side_costs,
    split_of_node,
    use_build,
)
from problems import column, make_problem
from scipy import sparse

import rfcore
from rfcore._grow import bagging

# Criterion, and each output's classes. They reach every layout of a row's tally.
CASES = {
    "gini, two classes": ("gini", [2]),
    "gini, nine classes": ("gini", [9]),
    "gini, five labels": ("gini", [2] * 5),
    "gini, mixed outputs": ("gini", [3, 2]),
    "gini, outputs of many classes": ("gini", [9, 8]),
    "entropy, two classes": ("entropy", [2]),
    "entropy, nine classes": ("entropy", [9]),
    "entropy, mixed outputs": ("entropy", [2, 12]),
    "squared error": ("squared_error", [0]),
    "squared error, six outputs": ("squared_error", [0] * 6),
    "poisson": ("poisson", [0]),
    "poisson, two outputs": ("poisson", [0] * 2),
    "absolute error": ("absolute_error", [0]),
    "absolute error, two outputs": ("absolute_error", [0] * 2),
}
CONSTRAINABLE = [name for name, (_, classes) in CASES.items() if classes in ([0], [2])]
WEIGHTS = {
    "none": lambda rng, n: None,
    "real": lambda rng, n: rng.uniform(0.1, 2, n),
    "tenths": lambda rng, n: np.full(n, 0.1),
    "skewed": lambda rng, n: rng.lognormal(0, 4, n),
    "far apart": lambda rng, n: 10 ** rng.uniform(-14, 0, n),
}


def make_case(case, n_rows, spans=(2, 5, 40, 0, 0), gaps=0.1, noise=1.0, seed=0):
    criterion, class_counts = CASES[case]
    X, signal = make_problem("regression", n_rows, spans, gaps, noise, seed)
    rng, outputs = np.random.default_rng(seed), []
    for k, n_classes in enumerate(class_counts):
        y = signal + k * noise * rng.normal(size=n_rows)
        if n_classes:
            y = y.argsort().argsort() * n_classes // n_rows
        elif criterion == "poisson":
            y = rng.poisson(np.exp(np.clip(y, -3, 3))) + (np.arange(n_rows) < 2.0)
        outputs.append(y)
    return X, np.column_stack(outputs).squeeze()


def forest_of(case, kind="RandomForest", **options):
    criterion, class_counts = CASES[case]
    name = kind + ("Classifier" if class_counts[0] else "Regressor")
    shared = {"n_estimators": 1, "max_features": None, "bootstrap": False, "random_state": 0}
    return getattr(rfcore, name)(criterion=criterion, n_jobs=1, **shared | options)


def check_node(case, X, y, weights=None, **options):
    """The paths that round give the very same split, and the two-sided scan one as good."""
    forest = forest_of(case, **options)
    expected, decrease = assert_node_split_is_best(forest, X, y, weights, "histograms")
    drawn = (expected.left + expected.right) * (1.0 if weights is None else weights)
    whole = float(side_costs(forest.criterion, y, drawn, np.ones((1, len(y)), bool))[0])
    for table, path in (X, "auto"), (X, "sorting"), (sparse.csc_array(X), "auto"):
        np.testing.assert_equal(
            vars(split_of_node(forest, table, y, weights, path)), vars(expected)
        )
    for split in expected, split_of_node(forest, X, y, weights, "two-sided"):
        assert split.decrease == pytest.approx(decrease, rel=0, abs=TOLERANCE * whole)


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("weighing", WEIGHTS)
def test_one_node(case, weighing):
    for seed, (n_rows, spans) in enumerate([(25, (2, 0, 3) * 3), (110, (0, 40)), (60, (2, 2))]):
        X, y = make_case(case, n_rows, spans, gaps=0.1 * (seed < 2), seed=seed)
        check_node(case, X, y, WEIGHTS[weighing](np.random.default_rng(seed), n_rows))


@settings(max_examples=80, deadline=None, derandomize=True)
@given(
    case=st.sampled_from(list(CASES)),
    n_rows=st.integers(40, 140),
    spans=st.lists(st.sampled_from([0, 1, 2, 3, 10, 60]), max_size=3),
    gaps=st.sampled_from([0, 0.3]),
    weighing=st.sampled_from(["none", "real", "tenths"]),
    min_leaf=st.integers(1, 6),
    least_share=st.sampled_from([0, 0.013, 0.213]),
    seed=st.integers(0, 10**6),
)
def test_any_node_under_limits(case, n_rows, spans, gaps, weighing, min_leaf, least_share, seed):
    X, y = make_case(case, n_rows, [*spans, 0], gaps, seed=seed)
    weights = WEIGHTS[weighing](np.random.default_rng(seed), n_rows)
    check_node(case, X, y, weights, min_samples_leaf=min_leaf, min_weight_fraction_leaf=least_share)


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("draws", [8191, 8192, 3_000_000])
def test_rows_drawn_very_often(case, draws):
    options = {"bootstrap": True, "max_samples": draws, "min_weight_fraction_leaf": 1e-9}
    check_node(case, *make_case(case, 60, (5, 0)), **options)


@pytest.mark.parametrize("case", CASES)
def test_whole_trees(case):
    X, y = make_case(case, 80, (2, 7, 0))
    weights = WEIGHTS["skewed"](np.random.default_rng(0), 80)
    assert_every_split_is_best(forest_of(case).fit(X, y, weights), X, y, weights)


def fit_by(monkeypatch, splitter, forest, *data):
    with monkeypatch.context() as patch:
        patch.setattr(bagging, "make_splitter", splitter)
        return forest.fit(*data)


def bounds_options(case):
    yield {"min_weight_fraction_leaf": 1e-9, "bootstrap": True}
    yield {"min_samples_leaf": 3, "min_weight_fraction_leaf": 0.002}
    if case in CONSTRAINABLE:
        yield {"monotonic_cst": [1, 0, -1, 0, 0, 0, 1, 0, 0]}


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("noise", [0.05, 20])
def test_paths_and_builds_grow_the_same_trees(case, noise, monkeypatch):
    """The sparse sweep scores every threshold, so this holds each bound on a bin to account."""
    X, y = make_case(case, 1200, (0, 2, 0, 40, 0, 5, 300, 2, 0), 0.05, noise)
    X[:, 4] *= X[:, 4] > 0.2
    if case.startswith("squared"):
        y = y**3  # heavy tails put the best split next to an outlier
    weights = WEIGHTS["skewed" if noise < 1 else "real"](np.random.default_rng(1), len(y))
    splitters = [
        partial(bagging.make_splitter, path=path) for path in ("auto", "sorting", "histograms")
    ]
    for options in bounds_options(case):
        make = partial(forest_of, case, max_features=6, **options)
        expected = make().fit(sparse.csc_array(X), y, weights)
        for splitter in splitters:
            assert_same_trees(fit_by(monkeypatch, splitter, make(), X, y, weights), expected)
        with monkeypatch.context() as patch:
            use_build(patch, "")
            assert_same_trees(make().fit(X, y, weights), expected)


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("kind", ["RandomForest", "ExtraTrees"])
def test_categories_and_random_thresholds_match_the_two_sided_scan(case, kind):
    X, y = make_case(case, 300, (4, 30, 0))
    weights = WEIGHTS["real"](np.random.default_rng(2), len(y))
    forest = forest_of(case, kind, categorical_features=[0, 1], min_samples_leaf=2)
    found, expected = (split_of_node(forest, X, y, weights, p) for p in ("auto", "two-sided"))
    assert found.decrease == pytest.approx(expected.decrease, rel=1e-9)
    sides = np.stack([np.ones(len(y), bool), found.left > 0, found.right > 0])
    whole, *parts = side_costs(forest.criterion, y, weights, sides)
    assert found.decrease == pytest.approx(float(whole - sum(parts)), rel=1e-9)


def side_value(criterion, y, weights):
    if criterion != "absolute_error":
        return np.average(y, weights=weights)
    order = y.argsort()
    return y[order][np.searchsorted(weights[order].cumsum(), weights.sum() / 2)]


@pytest.mark.parametrize("case", CONSTRAINABLE)
@pytest.mark.parametrize("path", ["sorting", "histograms", "two-sided"])
@pytest.mark.parametrize("seed", range(3))
def test_constrained_node(case, path, seed):
    X, y = make_case(case, 100, (0, 6, 0), seed=seed)
    weights = WEIGHTS["real"](np.random.default_rng(seed), len(y))
    criterion, directions = CASES[case][0], [1, -1, -1]
    lower, upper = side_value(criterion, y, weights) + np.array([-0.31, 0.17]) * y.std()
    allowed = []
    for cells, direction in zip(X.T, directions, strict=True):
        for left in [*all_splits(cells), np.isnan(cells)]:
            if left.any() and not left.all():
                a, b = (side_value(criterion, y[side], weights[side]) for side in (left, ~left))
                if (b - a) * direction >= 0 and lower <= min(a, b) and max(a, b) <= upper:
                    allowed.append(left)
    cost = partial(side_costs, criterion, y, weights)
    best = cost(np.ones((1, len(y)), bool)) - cost(np.array(allowed)) - cost(~np.array(allowed))
    forest = forest_of(case, monotonic_cst=directions)
    split = split_of_node(forest, X, y, weights, path, bounds=(lower, upper))
    assert split.decrease == pytest.approx(float(best.max()), rel=1e-9, abs=1e-9)


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("light", [1e-5, 1e-7, 1e-9, 1e-12])
def test_only_the_light_rows_differ(case, light):
    X, y = make_case(case, 90, (0, 20))
    heavy = np.arange(90) % 3 == 0
    y[heavy] = y[0]
    weights = WEIGHTS["real"](np.random.default_rng(0), 90) * np.where(heavy, 1, light)
    forest = forest_of(case)
    split = split_of_node(forest, X, y, weights)
    expected = split_of_node(forest, X, y, weights, "two-sided")
    np.testing.assert_array_equal(split.left, expected.left)
    assert split.decrease == pytest.approx(expected.decrease, rel=1e-8, abs=0)


@pytest.mark.parametrize(
    "case", ["squared error", "poisson", "absolute error", "gini, two classes"]
)
@pytest.mark.parametrize("n_rows", [20, 20_000])
def test_a_leaf_of_just_the_least_weight_is_allowed(case, n_rows):
    y = 1 + (np.arange(n_rows) < n_rows // 20)
    forest = forest_of(case, min_weight_fraction_leaf=0.05)
    for weight in 0.1, 0.3, 1 / 7:
        split = split_of_node(forest, column(range(n_rows)), y, np.full(n_rows, weight))
        assert split.left.sum() == n_rows // 20


@pytest.mark.parametrize("path", ["sorting", "histograms", "two-sided"])
def test_poisson_gain_of_huge_counts(path):
    """Each side is 2 from the mean, and the deviance of so small a step is step**2 / (2 mean)."""
    y = 1e12 + np.array([0, 1, 4, 5])
    split = split_of_node(forest_of("poisson"), column(range(4)), y, path=path)
    assert split.threshold == 1.5
    assert split.decrease == pytest.approx(4 * 2**2 / 2e12, rel=1e-9, abs=0)


@pytest.mark.parametrize("path", ["sorting", "histograms", "two-sided"])
def test_poisson_tells_a_tiny_rate_from_none(path):
    forest, X = forest_of("poisson"), column(range(4))
    assert split_of_node(forest, X, [0, 1e-30, 5, 5], path=path).threshold == 1.5
    assert split_of_node(forest, X, [0, 0, 5, 5], path=path).threshold == 2.5
    assert split_of_node(forest, X, [0, 0, 0, 5], path=path) is None


@pytest.mark.parametrize("case", [name for name in CASES if len(CASES[name][1]) == 1])
def test_a_split_that_changes_nothing_earns_nothing(case):
    y = np.tile([1, 2, 2] if CASES[case][1][0] else [0.1, 0.7, 0.3], 3)
    weights = np.tile([0.1, 0.2, 0.7], 3)
    assert split_of_node(forest_of(case), column(np.arange(9) // 3), y, weights).decrease == 0


def test_medians_that_swing_past_many_light_rows():
    """Heavy rows alternate between the extremes, which hands the column to the two-sided scan."""
    rng, rows = np.random.default_rng(0), np.arange(2000)
    y = rng.normal(size=2000) + np.tile([100, 0, -100, 0], 500)
    X, weights = np.c_[rows, rng.integers(5, size=2000)], np.tile([10_000.0, 1], 1000)
    forest = forest_of("absolute error")
    for table in X, X[:, :1]:
        found, expected = (
            split_of_node(forest, table, y, weights, path) for path in ("auto", "two-sided")
        )
        assert found.decrease == pytest.approx(expected.decrease, rel=1e-6)


@pytest.mark.parametrize(("criterion", "n_terms"), [("entropy", 600), ("squared_error", 500)])
def test_tallies_wider_than_a_tile(criterion, n_terms):
    X, signal = make_problem("regression", 1200, (0, 20))
    if criterion == "entropy":
        forest, y = forest_of("entropy, nine classes"), signal.argsort().argsort() % n_terms
    else:
        forest, y = forest_of("squared error"), np.sin(np.outer(signal, np.arange(n_terms)))
    dense, stored = (split_of_node(forest, table, y) for table in (X, sparse.csc_array(X)))
    np.testing.assert_equal(vars(dense), vars(stored))
    assert dense.decrease == pytest.approx(split_of_node(forest, X, y, path="two-sided").decrease)


@pytest.mark.parametrize("path", ["auto", "two-sided"])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_median_right_at_a_monotonic_bound_is_valid(path, sign, monkeypatch):
    """The bound is 0.1, midway between 0 and 0.2, and 0.7 + (0.1 - 0.7) falls short of it."""
    monkeypatch.setattr(bagging, "make_splitter", partial(bagging.make_splitter, path=path))
    counts = [100, 10, 10, 2, 3]
    X = np.repeat([[0, 0], [1, 0], [2, 0], [1, 1], [2, 1]], counts, axis=0)
    y = sign * np.repeat([0, 0.2, 0.2, 0.1, 0.7], counts)
    options = {"criterion": "absolute_error", "bootstrap": False, "monotonic_cst": [sign, 0]}
    forest = rfcore.RandomForestRegressor(1, random_state=0, **options).fit(X, y)
    assert forest.predict([[1, 1], [2, 1]]) == pytest.approx([sign * 0.1, sign * 0.7])
