"""Similar rows and quantiles, against the definition and against the prediction."""

import os
import subprocess
import sys
from fractions import Fraction
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csc_array, csr_array

from rfcore import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from rfcore._uncertainty import neighbours

pytestmark = pytest.mark.filterwarnings("ignore:.*(out of bag|out-of-bag|never saw|unseen)")

N = 240
RANDOM = np.random.default_rng(5)
WEIGHTS = RANDOM.exponential(size=N) * (RANDOM.random(N) > 0.1)
GROUPS = RANDOM.integers(40, size=N)


def numbers(seed=0, n=N):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 4)).round(1)
    y = X[:, 0] + X[:, 1] * X[:, 2] + rng.normal(size=n)
    X[rng.random(X.shape) < 0.1] = np.nan
    return X, y


def table(seed=0):
    """With thin levels, whose rows are grown in other leaves than they are routed to."""
    X, y = numbers(seed)
    rng = np.random.default_rng(seed)
    town, kind = rng.integers(60, size=N), rng.choice(np.array(["a", "b", None]), N)
    frame = pd.DataFrame(X).add_prefix("x").assign(town=pd.Categorical(town), kind=kind)
    return frame, y + town % 3


def sparse(seed=0):
    X, y = numbers(seed)
    return (csc_array if seed else csr_array)(np.where(X < 0, 0, X)), y


def repeated(seed=0):
    X, y = numbers(seed)
    return np.sign(X[:, :2]), y.round()


def kept(kind=RandomForestRegressor, n_trees=12, **options):
    return kind(n_trees, **{"keep_rows": True, "random_state": 0, "n_jobs": 1} | options)


def all_weights(forest, X, n=N):
    indices, weights = forest.similar_rows(X, n)
    dense = np.zeros((len(indices), n + 1))
    np.put_along_axis(dense, indices, weights, axis=1)
    return dense[:, :n]


def exact_weights(forest, X, X_new):
    """The definition, in fractions, for a table without categories."""
    leaves, reached = forest.apply(X), forest.apply(X_new)
    weights = np.full((len(reached), len(leaves)), Fraction(0))
    for tree, drawn in enumerate(forest.estimators_samples_):
        for row, leaf in enumerate(reached[:, tree]):
            inside = drawn[leaves[drawn, tree] == leaf]
            for each in inside:
                weights[row, each] += Fraction(1, len(inside) * len(forest))
    return weights


def test_one_tree_by_hand():
    X, y = [[0], [0], [0], [1], [1]], [3, 1, 2, 10, 20]
    forest = kept(n_trees=1, bootstrap=False).fit(X, y, sample_weight=[1, 2, 1, 3, 1])
    similar = forest.similar_rows([[0], [1]], 4)
    assert_array_equal(similar.indices, [[1, 0, 2, -1], [3, 4, -1, -1]])
    assert_array_equal(similar.weights, [[0.5, 0.25, 0.25, 0], [0.75, 0.25, 0, 0]])
    quantiles = forest.predict_quantiles([[0], [1]], [1, 0, 0.5, 0.51, 0.75, 0.76, 0.5])
    assert_array_equal(quantiles, [[3, 1, 1, 2, 2, 3, 1], [20, 10, 10, 10, 10, 20, 10]])
    assert forest.predict_quantiles([[0]], 0.5).shape == (1, 1)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    st.sampled_from([RandomForestRegressor, ExtraTreesRegressor]),
    st.integers(0, 99),
    st.integers(1, 70),
    st.integers(1, 10),
    st.sampled_from([1, 3, 20]),
    st.sampled_from([0, 0.05]),
    st.integers(1, 80),
)
def test_weights_and_quantiles_equal_the_definition(kind, seed, n, n_trees, leaf, alpha, k):
    (X, y), X_new = numbers(seed, n), numbers(seed + 1, 5)[0]
    y = y.round()
    forest = kept(kind, n_trees, bootstrap=True, min_samples_leaf=leaf, ccp_alpha=alpha).fit(X, y)
    exact = exact_weights(forest, X, X_new)
    found = all_weights(forest, X_new, n)
    assert_allclose(found, exact.astype(float), atol=1e-15)
    similar = forest.similar_rows(X_new, k)
    for row, weights in enumerate(found):
        order = np.argsort(-weights, kind="stable")[: min(k, np.count_nonzero(weights))]
        assert similar.indices[row].tolist() == [*order, *[-1] * (k - len(order))]
        assert similar.weights[row].tolist() == [*weights[order], *[0] * (k - len(order))]
    levels = [Fraction(i, 20) for i in range(21)]  # many fall exactly on a step
    expected = [
        [min(t for t in y[w > 0] if w[y <= t].sum() >= level) for level in levels] for w in exact
    ]
    assert_array_equal(forest.predict_quantiles(X_new, levels), expected)


OPTIONS = {
    "plain": ({}, {}),
    "weights": ({}, {"sample_weight": WEIGHTS}),
    "weights on all rows": ({"bootstrap": False}, {"sample_weight": WEIGHTS}),
    "groups": ({}, {"groups": GROUPS}),
    "weights within groups": ({}, {"groups": GROUPS, "sample_weight": WEIGHTS}),
    "distinct": ({"replace": False}, {}),
    "hundreds of draws of a row": ({"max_samples": 300 * N}, {}),
    "pruned": ({"ccp_alpha": 0.01}, {}),
    "best first": ({"max_leaf_nodes": 9}, {}),
    "tuned": ({"min_samples_leaf": "oob", "max_features": "oob"}, {}),
}
CLASS_OPTIONS = {
    "balanced draws": ({"class_sampling": "balanced"}, {}),
    "balanced groups": ({"class_sampling": "balanced"}, {"groups": GROUPS}),
    "balanced trees": ({"class_weight": "balanced_subsample"}, {}),
    "entropy": ({"criterion": "entropy"}, {}),
}


@pytest.mark.parametrize("make", [table, sparse, repeated])
@pytest.mark.parametrize("case", OPTIONS)
@pytest.mark.parametrize("kind", [RandomForestRegressor, ExtraTreesRegressor])
def test_weights_reproduce_the_prediction(kind, case, make):
    (X, y), X_new, (options, arguments) = make(), make(1)[0], OPTIONS[case]
    forest = kept(kind, **{"bootstrap": True} | options).fit(X, y, **arguments)
    weights = all_weights(forest, X_new)
    assert_allclose(weights.sum(axis=1), 1)
    assert_allclose(weights @ y, forest.predict(X_new), atol=1e-9)
    assert not weights[:, arguments.get("sample_weight", np.ones(N)) == 0].any()


@pytest.mark.parametrize("make", [table, repeated])
@pytest.mark.parametrize("case", OPTIONS | CLASS_OPTIONS)
@pytest.mark.parametrize("kind", [RandomForestClassifier, ExtraTreesClassifier])
def test_weights_reproduce_the_probabilities(kind, case, make):
    (X, y), X_new, (options, arguments) = make(), make(1)[0], (OPTIONS | CLASS_OPTIONS)[case]
    labels = np.digitize(y, [0, 1.5])
    forest = kept(kind, **{"bootstrap": True, "min_samples_leaf": 3} | options)
    forest.fit(X, labels, **arguments)
    shares = all_weights(forest, X_new) @ np.eye(3)[labels]
    assert_allclose(shares, forest.predict_proba(X_new), atol=1e-9)


def test_a_long_table():
    X, y = numbers(n=40_000)
    forest = kept(n_trees=2, min_samples_leaf=5).fit(X, y)
    indices, weights = forest.similar_rows(X[:200], 300)
    assert_allclose((weights * y[indices]).sum(axis=1), forest.predict(X[:200]), atol=1e-9)


@pytest.mark.parametrize("options", [{"calibration": "oob"}, {"voting": "hard"}])
def test_later_steps_leave_the_weights_alone(options):
    X, y = table()
    plain, other = (
        kept(RandomForestClassifier, min_samples_leaf=4, **each).fit(X, y > 1)
        for each in ({}, options)
    )
    assert_array_equal(all_weights(plain, X), all_weights(other, X))


@pytest.mark.parametrize("criterion", ["squared_error", "absolute_error", "poisson"])
def test_each_output_has_its_own_quantiles(criterion):
    X, y = table()
    Y, levels = np.c_[np.exp(y / 3), y**2], [0.123456, 0.876543]
    forest = kept(criterion=criterion, min_samples_leaf=4).fit(X, Y)
    found, weights = forest.predict_quantiles(X, levels), all_weights(forest, X)
    assert found.shape == (N, 2, 2)
    for k, targets in enumerate(Y.T):
        order = targets.argsort()
        below = weights[:, order].cumsum(axis=1)
        for j, level in enumerate(levels):
            assert_array_equal(found[:, j, k], targets[order][(below < level).sum(axis=1)])


def test_the_extremes_are_reached_however_light():
    forest = kept(n_trees=1, bootstrap=False).fit([[0]] * 3, [1, 2, 3], [1e-30, 1, 1e-30])
    assert forest.predict_quantiles([[0]], [0, 0.5, 1]).tolist() == [[1, 2, 3]]


@pytest.mark.parametrize("make", [table, sparse])
def test_the_same_bits_for_any_threads_and_batches(make):
    X, y = make()

    def answers(forest, rows):
        quantiles = forest.predict_quantiles(rows, [0.1, 0.5])
        return np.c_[*forest.similar_rows(rows), quantiles, forest.predict_interval(rows)]

    one, three = (kept(n_trees=50, min_samples_leaf=9, n_jobs=n).fit(X, y) for n in (1, 3))
    assert_array_equal(answers(one, X), answers(three, X))
    assert_array_equal(answers(one, X)[7:8], answers(three, X[7:8]))


INTERRUPTED = """
import os, signal, threading, numpy as np, rfcore
signal.signal(signal.SIGINT, signal.default_int_handler)
X = np.random.default_rng(0).integers(2, size=(100_000, 20))  # large leaves, in many combinations
forest = rfcore.RandomForestRegressor(20, max_depth=1, max_features=1, keep_rows=True, n_jobs=1)
forest.set_params(bootstrap=False, random_state=0)
forest.fit(X, np.arange(len(X)))
threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
try:
    forest.{call}
except KeyboardInterrupt:
    print("stopped", sum("rfcore" in each.name for each in threading.enumerate()))
"""


@pytest.mark.skipif(os.name != "posix", reason="sends a POSIX signal")
@pytest.mark.parametrize("call", ["similar_rows(X)", "predict_quantiles(X, 0.5)"])
def test_ctrl_c_stops_inside_a_block(call):
    command = [sys.executable, "-c", INTERRUPTED.format(call=call)]  # a block would take minutes
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert done.stdout.split() == ["stopped", "0"], done.stderr


def test_rows_that_share_their_leaves_are_pooled_once(monkeypatch):
    rng = np.random.default_rng(0)
    X, y = rng.integers(2, size=(900, 3)), rng.normal(size=900)
    forest = RandomForestRegressor(5, keep_rows=True, random_state=0).fit(X, y)

    def answers():
        return [forest.predict_quantiles(X, [0.1, 0.9]), *forest.similar_rows(X)]

    with monkeypatch.context() as patch:
        patch.setattr(neighbours, "_SHARED_LEAF", len(X) + 1)
        expected = answers()
    index, pooled = neighbours._index_of(forest._model), []

    def counting(method):
        return lambda router, nodes, *rest: (
            pooled.append(len(nodes)) or method(router, nodes, *rest)
        )

    spy = SimpleNamespace(
        largest_leaf=index.largest_leaf,
        quantiles=counting(index.quantiles),
        heaviest=counting(index.heaviest),
    )
    monkeypatch.setattr(neighbours, "_index_of", lambda _: spy)
    monkeypatch.setattr(neighbours, "_BLOCK_LEAVES", 100)
    for found, wanted in zip(answers(), expected, strict=True):
        assert_array_equal(found, wanted)
    assert sum(pooled) == 2 * 8
