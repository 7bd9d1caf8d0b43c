"""Splits on categories against brute force."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracle import TOLERANCE, least_cost, side_costs

from rfcore import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)

SEEDS = st.integers(0, 2**32 - 1)


def quick(n_examples):
    return settings(max_examples=n_examples, deadline=None, derandomize=True)


def draw_codes(rng, n_rows, level_counts, gaps=False):
    """Every level occurs if the rows allow it, so a code is also the place of its score."""
    columns = [rng.permutation(np.arange(n_rows) % count) for count in level_counts]
    X = np.column_stack(columns).astype(float)
    if gaps:
        X = np.vstack([X, np.where(rng.random((n_rows // 4, X.shape[1])) < 0.7, np.nan, 0)])
    return X


def as_scores(forest, X, n_categories):
    """The table as the first tree sees it."""
    trees, seen = forest._model.trees, X.copy()
    for j in range(n_categories):
        present = ~np.isnan(X[:, j])
        seen[present, j] = trees.scores_of(0)[trees.score_start[j] + X[present, j].astype(int)]
    return seen


def assert_splits_are_best(forest, X, n_categories, y, weights):
    """At every node of the first tree, among all cuts in that tree's orders."""
    seen, criterion = as_scores(forest, X, n_categories), forest.criterion
    tree, path = forest.estimators_[0].tree_, forest.decision_path(X)[0].toarray().astype(bool)
    for node in range(tree.node_count):
        rows = np.flatnonzero(path[:, node] & (weights > 0))
        assert tree.n_node_samples[node] == len(rows)
        if tree.children_left[node] >= 0:
            left = path[rows, tree.children_left[node]]
            sides = np.stack([np.ones_like(left), left, ~left])
            whole, *parts = side_costs(criterion, y[rows], weights[rows], sides)
            best = least_cost(criterion, seen[rows], y[rows], weights[rows])
            assert sum(parts) <= best + TOLERANCE * whole
        elif (y[rows] != y[rows[0]]).any():
            assert least_cost(criterion, seen[rows], y[rows], weights[rows]) == np.inf


@quick(40)
@given(SEEDS, st.integers(2, 8), st.booleans(), st.booleans(), st.booleans())
def test_a_stump_finds_the_best_subset_of_few_levels(seed, n_levels, classifies, weighted, second):
    """The second of two columns shares its pass over the rows with the first."""
    rng = np.random.default_rng(seed)
    shares = rng.dirichlet(np.ones(n_levels))
    level = np.r_[np.arange(n_levels), rng.choice(n_levels, 300, p=shares)]
    y = rng.normal(size=n_levels)[level] + rng.standard_t(2, len(level))
    y = (y > np.median(y)).astype(int) if classifies else y
    weights = rng.lognormal(size=len(y)) * (1 + 9 * (y > 0)) if weighted else np.ones(len(y))
    X = np.column_stack([np.zeros(len(y))] * second + [level])
    stump = (RandomForestClassifier if classifies else RandomForestRegressor)(
        1, max_depth=1, max_features=None, bootstrap=False, random_state=seed
    )
    stump.set_params(categorical_features=list(range(X.shape[1]))).fit(X, y, weights)

    def costs(left):
        return sum(side_costs(stump.criterion, y, weights, side) for side in (left, ~left))

    subsets = np.arange(1, 2**n_levels - 1)[:, None] >> level & 1 == 1
    assert costs(stump.apply(X).T == 1)[0] <= costs(subsets).min() * (1 + 1e-6)


@quick(25)
@given(
    SEEDS,
    st.lists(st.integers(1, 8), min_size=1, max_size=11),
    st.sampled_from(["gini", "entropy", "squared_error"]),
    st.sampled_from([1, 1, 2]),
    st.booleans(),
    st.booleans(),
)
def test_every_split_among_few_levels_is_best(seed, counts, criterion, n_outputs, gaps, bootstrap):
    rng = np.random.default_rng(seed)
    X = draw_codes(rng, 120, counts, gaps)
    X = np.c_[X, rng.integers(20, size=len(X))]
    y = rng.integers(3, size=(len(X), n_outputs)).squeeze()
    kind = RandomForestRegressor if criterion == "squared_error" else RandomForestClassifier
    forest = kind(1, criterion=criterion, max_features=None, bootstrap=bootstrap, random_state=seed)
    forest.set_params(categorical_features=list(range(len(counts)))).fit(X, y)
    weights = np.bincount(forest.estimators_samples_[0], minlength=len(X)).astype(float)
    assert_splits_are_best(forest, X, len(counts), y, weights)


@pytest.mark.parametrize("kind", [RandomForestClassifier, RandomForestRegressor])
@pytest.mark.parametrize("seed", range(3))
def test_every_split_is_best_beside_levels_in_code_order(kind, seed):
    """Each level holds both targets equally often, so no tree finds effects or makes folds."""
    rng, counts = np.random.default_rng(seed), [30, 3, 9, 8]
    X = np.vstack([draw_codes(rng, 90, counts), draw_codes(rng, 90, counts)])
    X, y = np.c_[X, rng.integers(5, size=180)], np.repeat([0, 1], 90)
    forest = kind(1, max_features=None, bootstrap=False, categorical_features=[0, 1, 2, 3])
    assert_splits_are_best(forest.set_params(random_state=seed).fit(X, y), X, 4, y, np.ones(180))


@pytest.mark.parametrize("n_rows", [60, 1200])
@pytest.mark.parametrize("seed", range(3))
def test_folds_of_levels_without_noise_stay_together(n_rows, seed):
    """A level's other folds then have its own mean, in nodes of any size."""
    rng = np.random.default_rng(seed)
    X = draw_codes(rng, n_rows, [10, 3])
    y = rng.permutation(10)[X[:, 0].astype(int)] ** 2.0
    forest = RandomForestRegressor(1, bootstrap=False, categorical_features=[0, 1])
    assert_splits_are_best(forest.set_params(random_state=seed).fit(X, y), X, 2, y, np.ones(n_rows))


@quick(150)
@given(
    SEEDS,
    st.sampled_from(
        [RandomForestClassifier, RandomForestRegressor, ExtraTreesClassifier, ExtraTreesRegressor]
    ),
    st.sampled_from([1, 2, 5, 40, 300]),
    st.lists(st.sampled_from([1, 2, 8, 9, 16, 17, 200]), min_size=1, max_size=4),
    st.sampled_from([1e-80, 1, 1e90]),
    st.sampled_from([0, 1, 60]),
    st.sampled_from([1, 3]),
    st.booleans(),
)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_scores_are_finite_at_the_extremes(
    seed, kind, n_rows, counts, scale, weight_digits, n_outputs, gaps
):
    rng = np.random.default_rng(seed)
    X = draw_codes(rng, n_rows, counts, gaps)
    y = np.nan_to_num(X[:, :1]) % 5 + rng.standard_cauchy((len(X), n_outputs)) * rng.integers(2)
    y = y.round() % 40 if "Classifier" in kind.__name__ else y * scale
    weights = 10.0 ** -(2 * weight_digits * rng.random(len(X)).round(1))
    weights[0] = 1
    forest = kind(3, categorical_features=list(range(len(counts))), random_state=seed)
    forest.fit(X, y if n_outputs > 1 else y[:, 0], weights)
    assert all(np.isfinite(forest._model.trees.scores_of(tree)).all() for tree in range(3))
    assert np.isfinite(forest.predict(X)).all()
