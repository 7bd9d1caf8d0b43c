"""Brute-force references for growth. They compare gains, so ties cannot fail a test."""

from functools import partial
from importlib import import_module
from types import SimpleNamespace

import numpy as np
from sklearn.base import is_classifier

from rfcore._base.builds import builds_of
from rfcore._base.processor import usable_suffixes
from rfcore._base.threads import Workers
from rfcore._fit.resolving import resolve_rules
from rfcore._fit.training import read_data
from rfcore._grow import bagging
from rfcore._grow.growth import Brancher, Crew, Grower
from rfcore._model.trees import TREE_ARRAYS

TOLERANCE = 1e-9  # of the node's impurity: the meaning of "exact"


def side_costs(criterion, y, weights, members):
    """Weight x impurity of each set of rows; `members` is sets x rows of bool."""
    w = members * weights.astype(np.longdouble)
    total = w.sum(axis=1)
    costs = []
    for column in y.reshape(len(y), -1).T:
        if criterion in ("gini", "entropy"):
            classes = np.unique(column)
            own = np.stack([w[:, column == c].sum(axis=1) for c in classes])
            rest = np.stack([w[:, column != c].sum(axis=1) for c in classes])
            odds = np.divide(rest, own, out=np.zeros_like(own), where=own > 0)
            terms = rest / total if criterion == "gini" else np.log1p(odds) / np.log(2)
            costs.append((own * terms).sum(axis=0))
            continue
        column = column.astype(np.longdouble)
        if criterion == "absolute_error":
            costs.append((w @ abs(column[:, None] - column)).min(axis=1))
        elif criterion == "squared_error":
            column = column - column[weights.argmax()]
            costs.append((w * (column - (w @ column / total)[:, None]) ** 2).sum(axis=1))
        else:
            mean = w @ column / total
            own = w @ (column * np.log(np.where(column > 0, column, 1)))
            safe = np.where(mean > 0, mean, 1)
            costs.append(np.where(mean > 0, own - total * mean * np.log(safe), np.inf))
    return np.mean(costs, axis=0)


def all_splits(column):
    """Every left side that a threshold and a side for gaps can give."""
    gaps = np.isnan(column)
    left = column <= np.unique(column[~gaps])[:, None]
    return np.concatenate([left, left | gaps]) if gaps.any() else left


def least_cost(criterion, X, y, weights, min_leaf=1, min_weight=0):
    best = np.inf
    for column in X.T:
        left = all_splits(column)
        allowed = np.minimum(left.sum(axis=1), (~left).sum(axis=1)) >= min_leaf
        left = left[allowed & (np.minimum(left @ weights, ~left @ weights) >= min_weight)]
        if len(left):
            costs = side_costs(criterion, y, weights, left) + side_costs(
                criterion, y, weights, ~left
            )
            best = min(best, costs.min())
    return best


def split_of_node(forest, X, y, sample_weight=None, path="auto", seed=0, bounds=(-np.inf, np.inf)):
    """Search one node, the root of an unfitted forest's tree, by one of `_splitter.PATHS`.

    Returns None for a leaf, or the fields of `Grower.split_root`. Its `left` and `right` hold each
    row's number of draws on that side.
    """
    settings = forest._settings()
    data = read_data(settings, X, y, sample_weight)
    with Workers(1) as workers:
        rules = resolve_rules(settings, data.schema, data.targets)
        problem = bagging.TreeBuilder(data, workers).problem_for(rules)
        sampler, splitter = data.sampling.sampler, partial(bagging.make_splitter, path=path)
        grower = Grower(Brancher(problem, splitter, sampler.most_rows, Crew(1)), sampler, 1)
        split = grower.split_root(seed, *bounds)
    return split and SimpleNamespace(**split)


def assert_node_split_is_best(forest, X, y, sample_weight=None, path="auto", seed=0):
    """For an unfitted forest with all columns as candidates, and dense or sparse numbers."""
    split = split_of_node(forest, X, y, sample_weight, path, seed)
    assert split is not None
    weights = (split.left + split.right).astype(float)
    if sample_weight is not None and not forest.bootstrap:
        weights *= sample_weight
    rows = np.flatnonzero(weights)
    X = X.toarray() if hasattr(X, "toarray") else X
    X, y, weights, left = X[rows], y[rows], weights[rows], split.left[rows] > 0
    cells = X[:, split.column]
    routed = np.where(np.isnan(cells), split.missing_left, cells <= split.threshold)
    np.testing.assert_array_equal(routed, left)
    whole, *parts = side_costs(forest.criterion, y, weights, np.stack([left | ~left, left, ~left]))
    limits = forest.min_samples_leaf, forest.min_weight_fraction_leaf * weights.sum()
    assert min(left.sum(), (~left).sum()) >= limits[0]
    assert sum(parts) <= least_cost(forest.criterion, X, y, weights, *limits) + TOLERANCE * whole
    return split, float(whole - sum(parts))


def tree_weights(forest, index, n_rows, sample_weight=None):
    if forest.bootstrap:
        return np.bincount(forest.estimators_samples_[index], minlength=n_rows).astype(float)
    return np.ones(n_rows) if sample_weight is None else sample_weight


def nodes_with_rows(tree, X, rows):
    """Yield (node, its rows, which of them go left or None), by the documented routing rule."""
    pending = [(0, rows)]
    while pending:
        node, rows = pending.pop()
        left = None
        if tree.children_left[node] >= 0:
            cells = X[rows, tree.feature[node]].astype(float)
            gaps_left = bool(tree.missing_go_to_left[node])
            left = np.where(np.isnan(cells), gaps_left, cells <= tree.threshold[node])
            pending += [(tree.children_left[node], rows[left])]
            pending += [(tree.children_right[node], rows[~left])]
        yield node, rows, left


def assert_every_split_is_best(forest, X, y, sample_weight=None):
    """For a fitted forest with all columns as candidates. Also checks leaves and importances."""
    criterion, importances = forest.criterion, []
    for index, view in enumerate(forest.estimators_):
        tree, weights = view.tree_, tree_weights(forest, index, len(X), sample_weight)
        limits = forest.min_samples_leaf, forest.min_weight_fraction_leaf * weights.sum()
        decrease = np.zeros(X.shape[1])
        for node, rows, left in nodes_with_rows(tree, X, np.flatnonzero(weights)):
            assert tree.n_node_samples[node] == len(rows)
            labels, w = y[rows], weights[rows]
            if (labels == labels[0]).all():
                assert left is None
                continue
            if left is None:
                assert (
                    forest.max_depth or least_cost(criterion, X[rows], labels, w, *limits) == np.inf
                )
                _assert_leaf_value(forest, tree.value[node], labels, w)
                continue
            sides = np.stack([np.ones_like(left), left, ~left])
            whole, *parts = side_costs(criterion, labels, w, sides)
            assert min(left.sum(), (~left).sum()) >= limits[0]
            assert (
                sum(parts) <= least_cost(criterion, X[rows], labels, w, *limits) + TOLERANCE * whole
            )
            decrease[tree.feature[node]] += whole - sum(parts)
        importances.append(decrease)
    # A tree whose splits gain nothing has only rounding to share out.
    if all(each.sum() > 1e-9 * np.ptp(y) ** 2 for each in importances):
        expected = np.mean([each / each.sum() for each in importances], axis=0)
        np.testing.assert_allclose(forest.feature_importances_, expected, atol=1e-7)


def _assert_leaf_value(forest, value, labels, weights):
    if labels.ndim > 1 or forest.criterion == "absolute_error":
        return
    if is_classifier(forest):
        expected = [weights[labels == c].sum() / weights.sum() for c in forest.classes_]
    else:
        expected = [np.average(labels, weights=weights)]
    np.testing.assert_allclose(value[0], expected, rtol=1e-9, atol=1e-12 * abs(labels).max())


def assert_same_trees(first, second):
    for name in TREE_ARRAYS:
        a, b = getattr(first._model.trees, name), getattr(second._model.trees, name)
        assert a.shape == b.shape, name
        assert a.tobytes() == b.tobytes(), name


def use_build(monkeypatch, suffix):
    """Let fits search with the build of this suffix, or else with the next narrower one."""
    wanted = usable_suffixes()[usable_suffixes().index(suffix) :]
    for name, search in ("_PLAIN_SEARCH", "_splitter_plain"), ("_SEARCH", "_splitter"):
        search = f"rfcore.{search}"
        build = next(search + each for each in wanted if search + each in builds_of(search))
        monkeypatch.setattr(bagging, name, import_module(build))
